"""Going on with the stations that a run of 0.1.0 froze, without repeating its finished agents."""

from graphlemon.engine.scope import Scope
from graphlemon.graph.models import Node


def has_drawn(scope: Scope) -> bool:
    """0.1.0 had even one module drawn, and that module's fingerprint holds the drawing."""
    row = scope.run.journal.last_attempt(scope.child(":draw").path)
    return bool(row and row.stamp and not row.superseded)


def module_template(template: Node, name: str) -> Node:
    """0.1.0 wrote each module's name into its node, and the stored fingerprints depend on that.

    Only its templates call the factory by a module's path.
    """
    if not any((check.call or "").startswith("graphlemon.factory.") for check in template.verify):
        return template
    frozen = template.model_dump_json(exclude_unset=True)
    named = frozen.replace("inputs.modules.module", f"inputs.modules['{name}']")
    return Node.model_validate_json(named)
