"""Having an agent draw a manifest that a person can read, edit and keep."""

from pathlib import Path

from graphlemon.api.graphs import run_graph
from graphlemon.engine.call_functions import nesting
from graphlemon.engine.kinds.agent import EDITING, READING, SHELL
from graphlemon.engine.kinds.plan import draw
from graphlemon.engine.prompts import with_data
from graphlemon.engine.scope import Scope
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.runs.driver import Watcher
from graphlemon.status.views import RunView


async def plan_graph(
    goal: str,
    *,
    budget: float | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
) -> RunView:
    """A run whose result is the drawn manifest, as data. The drawing itself is not run.

    Args:
        goal: What the graph should do, in words.
        budget: The dollars that the run may spend, in place of the setting.
        script: A file that scripts the model, or "auto" for made-up answers.
        watcher: Hears the run's events, and may answer its questions.
    """
    if not goal.strip():
        raise BadInput("The goal is empty. Say what the graph should do.")
    manifest = {
        "name": "plan",
        "inputs": {"goal": {"type": "string"}},
        "nodes": [
            {"node_id": "plan", "call": f"{__name__}:drawing", "inputs": {"goal": "inputs.goal"}}
        ],
        "result": "nodes.plan",
    }
    return await run_graph(manifest, {"goal": goal}, budget=budget, script=script, watcher=watcher)


@nesting
async def drawing(scope: Scope, goal: str) -> Json:
    """Stored runs call this by its module and name, so it can be neither moved nor renamed."""
    rights = {"tools": [*READING, *SHELL, *EDITING], "writes": ["**"], "commands": True}
    briefing = (
        "Draw a Work Graph that reaches this goal. A person will read it, keep it and run it "
        "again, so give it a `name` and a `description`, and turn what will differ between runs "
        f"into `inputs` with defaults.\n\n{goal}"
    )
    told = with_data(briefing, {"rights": rights})
    drawn = await draw(scope.child(":draw"), told, lambda _: [], role="planner")
    return drawn.output["manifest"]
