"""What must hold for a backtest to be a fair experiment."""

from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.factory.protected_settings import RIGHTS
from graphlemon.graph.data import Json
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.text import listed

_COMMANDS = ("setup", "test", "checks", "format", "parts")
_THE_SAME_FOR_ALL = (*RIGHTS, *_COMMANDS, "test_timeout", "node_budget")


def require_sandbox(spec: Spec) -> None:
    if spec.settings.sandbox == "off" and spec.needs_agents:
        raise BadInput(
            'The settings say sandbox = "off", so an agent could read each solution in your '
            "repository. Take that line out for a backtest. `graphlemon doctor` tries the sandbox."
        )


def changes_in(file: Path, present: Settings, compared: Settings) -> dict[str, Json]:
    """The settings in which a compared file differs from the present ones."""
    ours, theirs = (one.model_dump(mode="json") for one in (present, compared))
    changes = {name: value for name, value in theirs.items() if value != ours[name]}
    if fixed := [name for name in changes if name in _THE_SAME_FOR_ALL]:
        raise BadInput(
            f"{file}: every side of a backtest has the same {listed(fixed)}. Leave that out, and "
            "compare such settings as [models], `budget` or `mutation_seconds`."
        )
    if not changes:
        raise BadInput(
            f"{file} changes none of your settings, so there is nothing to compare. Put those "
            'that you want to try in it, as in: models.coder = "haiku"'
        )
    return changes
