"""How a kind of node is declared: by a `Kind` on the type of its field in `Node`.

Validation, the editor's schema, the checker and diagrams all follow from that. The code that runs
the node is a layer above, in the module of `engine/kinds/` that is named for the key.
"""

from dataclasses import dataclass

from graphlemon.graph.static_types import UNKNOWN, StaticType

AGENT_KEYS = ("model", "effort", "profile", "skills", "tools")


@dataclass(frozen=True)
class Kind:
    templates: tuple[str, ...] = ()
    """The node's keys in which each text is a template."""
    expressions: tuple[str, ...] = ()
    """The node's keys that hold an expression."""
    own_keys: tuple[str, ...] = ()
    """The node's keys that may stand only beside a kind that names them."""
    output: StaticType = UNKNOWN
    """The type of its output, where the node has no output_schema."""
    uses_agents: bool = False
    """If so, it takes `AGENT_KEYS`, needs a login, and counts as at least one agent call."""
    edits_files: bool = False
    """If so, it is run again when it changes files outside its `writes`."""
    can_check: bool = False
    """Whether it may stand in `verify`, where by default it must give true or false."""
    brackets: tuple[str, str] = ("[", "]")
    """Its shape in a Mermaid diagram."""
