"""A node as a display places it: in a tree, after some of its siblings, and in time."""

from dataclasses import dataclass, field

from graphlemon.graph.data import Json
from graphlemon.journal import Status


@dataclass(slots=True, eq=False)
class Place:
    path: str
    name: str
    """What the path adds to that of the node around it."""
    kind: str
    status: str = Status.PENDING
    start: float | None = None
    end: float | None = None
    cost: float = 0.0
    """With all that is inside it."""
    children: list["Place"] = field(default_factory=list)
    needs: list["Place"] = field(default_factory=list)
    graph: float | None = None
    """When the graph that declares it began. None for an item, a check, a juror and the like."""
    facts: dict[str, Json] = field(default_factory=dict)

    def as_json(self, parent: "Place | None") -> Json:
        """Without what is empty, since a run may have a great many."""
        data = {"path": self.path, "name": self.name, "kind": self.kind, "status": self.status}
        more = {"start": self.start, "end": self.end, "cost": round(self.cost, 6), **self.facts}
        more["needs"] = [need.path for need in self.needs]
        inside = {"parent": parent.path} if parent else {}
        return data | inside | {key: value for key, value in more.items() if value}
