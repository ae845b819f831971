"""Mermaid pictures of runs."""

from graphlemon.factory.backtest.graph import manifest_of
from graphlemon.factory.backtest.records import Backtest
from graphlemon.graph.mermaid import escape, mermaid
from graphlemon.graph.models import Manifest
from graphlemon.journal import Journal
from graphlemon.paths import is_within
from graphlemon.status.views import RunView, view_run


def picture(journal: Journal, run_id: str) -> str:
    view = view_run(journal, run_id)
    mark = '  scripted>"The model is scripted"]\n' if view.scripted else ""
    if view.kind in ("task", "merge"):
        return _stations(view) + mark
    if view.kind == "backlog":
        return _tasks(view) + mark
    if backtest := (spec := journal.spec(run_id)).get("backtest"):
        manifest = manifest_of(Backtest.model_validate(backtest), cases_at_once=1)
    else:
        manifest = Manifest.model_validate(spec["manifest"])
    return mermaid(manifest, {node.path: node.status for node in view.nodes}) + mark


def _tasks(view: RunView) -> str:
    """Draws a backlog as its tasks, each under those that it builds on."""
    if view.result is None:
        return f'flowchart TD\n  planner("{escape(f"No plan yet, {view.status}")}")\n'
    tasks, lines = view.result["tasks"], ["flowchart TD"]
    keys = {task["title"]: f"t{number}" for number, task in enumerate(tasks, 1)}
    for task in tasks:
        state = ", ".join(filter(None, [task.get("id"), task.get("status")]))
        label = "<br/>".join(map(escape, filter(None, [task["title"], state])))
        lines.append(f'  {keys[task["title"]]}["{label}"]')
    lines += [f"  {keys[one]} --> {keys[task['title']]}" for task in tasks for one in task["after"]]
    return "\n".join(lines) + "\n"


def _stations(view: RunView) -> str:
    """Draws a task as the stations that it went through, each with its agents."""
    lines, kind = ["flowchart TD"], "station" if view.kind == "task" else "graph"
    stations = [node for node in view.nodes if node.kind == kind]
    for number, station in enumerate(stations):
        lines.append(f'  subgraph s{number}["{escape(f"{station.path}, {station.status}")}"]')
        for index, node in enumerate(view.nodes):
            if node.kind == "agent" and node.attempts and is_within(node.path, station.path):
                label = f"{node.path.partition('/')[2]}, {node.status}"
                lines.append(f'    n{index}("{escape(label)}")')
        lines.append("  end")
    lines += [f"  s{number - 1} --> s{number}" for number in range(1, len(stations))]
    return "\n".join(lines) + "\n"
