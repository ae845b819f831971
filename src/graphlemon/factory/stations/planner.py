"""The Planner: from a task to a PRD, an SDD and a checked Benchmark."""

from collections.abc import Awaitable, Sequence
from itertools import count

from pydantic import BaseModel

from graphlemon.engine.parallel import run_children
from graphlemon.engine.prompts import with_data
from graphlemon.engine.results import Rejected, Result, require_all
from graphlemon.factory.benchmark_files import sources, taken_paths, with_benchmark
from graphlemon.factory.commands.set_up_ahead import setting_up
from graphlemon.factory.drawn_graphs import GIVEN, PlannerGraph, PlannerNode
from graphlemon.factory.outputs import Aim, Plan, Planned
from graphlemon.factory.questions import ask
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations import feedback, person
from graphlemon.factory.stations.drafts import Draft
from graphlemon.factory.stations.nodes import adapted, run_nodes, run_one
from graphlemon.factory.task import with_answers
from graphlemon.graph.models import Manifest, Node
from graphlemon.text import listed


class Inputs(BaseModel):
    task: str
    repository: RepositoryFacts
    briefs: dict[str, str | None] = dict.fromkeys(GIVEN)
    """What the drawn graph tells each node."""
    earlier: Plan
    """The artifacts that are being revised."""
    feedback: str
    """Why the plan has come back. It is empty at first."""


async def plan(scope: TaskScope) -> Planned:
    station, scope = scope.task.stations["planner"], scope.in_sealed(scope.base)
    draft = Draft(Plan(), scope.base, owed={"prd", "benchmark"})
    try:
        # Drawing only reads, and in the mirror it leaves the sealed worktree free for its set-up.
        async with setting_up(scope, scope.sealed, beside_tests=False):
            graph = await _draw(scope.in_mirror(scope.base), draft.said)
        inputs = _inputs(scope, said=draft.said)
        if graph.size == "small":
            draft.take("prd", Result(graph.prd, None))
            nodes = [station.by_id["benchmark"]]
        else:
            drawn = graph.canonical()
            inputs.briefs |= {node.node_id: node.brief for node in drawn}
            draft.owed.add("sdd")
            nodes = [_expanded(station, node) for node in drawn]
        async with setting_up(scope, scope.mirror):
            await run_nodes(scope, station, nodes, inputs, draft.plan)
    except Rejected as rejected:
        draft.problems.append(str(rejected))
    return await _concluded(scope, draft)


async def _draw(scope: TaskScope, said: list[str]) -> PlannerGraph:
    """Asks the author until the task is clear, and adds the answers to `said`."""
    for asked in count():
        inputs, at = _inputs(scope, said=said), f":draw[{asked}]" if asked else ":draw"
        answer = await run_one(scope, scope.task.stations["planner"], "draw", inputs, at)
        graph = PlannerGraph.model_validate(answer.output)
        if graph.size != "unclear":
            break
        note = await ask(scope.child(f":question[{asked}]"), graph.question)
        said.append(f"Question: {graph.question}\nAnswer: {note or 'Decide for yourself.'}")
    return graph


async def replan(scope: TaskScope) -> Planned:
    return await _revise(scope, {"prd", "sdd"}, "planned")


async def mend_benchmark(scope: TaskScope) -> Planned:
    return await _revise(scope, {"benchmark"}, "benchmark_mended")


async def apply_notes(scope: TaskScope) -> Planned:
    """Works the author's note into a plan that nobody else has blamed."""
    return await _revise(scope, set(), "kept")


async def finish(scope: TaskScope) -> Planned:
    """Takes up a plan that does not stand yet."""
    if scope.plan.prd is None:
        return await plan(scope)
    return await _revise(scope, set(), scope.plan.aim)


async def _revise(scope: TaskScope, blamed: set[str], aim: Aim) -> Planned:
    """Redoes what is blamed or owed, and all that follows from a PRD that changes."""
    station, scope = scope.task.stations["planner"], scope.in_sealed(scope.base)
    draft = Draft(scope.plan.artifacts, scope.plan.commit, set(scope.plan.owed), aim)
    notes = [f"The author answered: {note}" for note in scope.history.unread_notes]
    draft.owe(GIVEN if notes else blamed)
    # These two go to the Coder, so their writers see no more of the Benchmark than it may.
    inputs = _inputs(scope, "\n\n".join([await feedback.for_planner(scope), *notes]))

    def redo(name: str) -> Awaitable[Result]:
        if name == "benchmark":
            return _revise_benchmark(scope, draft.plan, notes)
        return run_nodes(scope, station, [station.by_id[name]], inputs, draft.plan)

    try:
        if "prd" in draft.owed:
            draft.take("prd", Result((await redo("prd")).output["prd"], None))
            if draft.plan.prd != scope.plan.prd:
                draft.owe(("sdd", "benchmark"))
        require_all(await run_children(redo, sorted(draft.owed)))
    except Rejected as rejected:
        draft.problems.append(str(rejected))
    return await _concluded(scope, draft)


async def _revise_benchmark(scope: TaskScope, plan: Plan, notes: list[str]) -> Result:
    station = scope.task.stations["planner"]
    reasons, commit = "\n\n".join([feedback.lately(scope), *notes]), scope.base
    if scope.benchmark and (taken := await taken_paths(scope, scope.code)):
        files = await sources(scope, scope.plan.commit, scope.benchmark.files)
        advice = (
            f"Write these files again. What is in {listed(taken)} must go under other names, or "
            "into the tests that use it."
        )
        reasons = with_data(f"{reasons}\n{advice}", files)
    else:
        commit = await with_benchmark(scope, scope.base)
    nodes, inputs = [station.by_id["benchmark"]], _inputs(scope, reasons)
    return await run_nodes(scope.in_sealed(commit), station, nodes, inputs, plan)


def _inputs(scope: TaskScope, reasons: str = "", said: Sequence[str] = ()) -> Inputs:
    latest, revises = scope.history.latest(Planned), scope.task.revises
    delivered = Plan(prd=revises.prd if revises else None)
    return Inputs(
        task=with_answers(scope.text, said),
        repository=scope.repository_facts,
        earlier=latest.artifacts if latest and latest.prd else delivered,
        feedback=reasons,
    )


def _expanded(station: Manifest, drawn: PlannerNode) -> Node:
    labels = {name: name if name in GIVEN else f"notes: {name}" for name in drawn.depends_on}
    inputs = {label: f"nodes['{name}']" for name, label in labels.items()}
    inputs["brief"] = f"inputs.briefs['{drawn.node_id}']"
    template = station.by_id[drawn.artifact_type]
    return adapted(template, drawn.node_id, model=drawn.model, inputs=inputs)


async def _concluded(scope: TaskScope, draft: Draft) -> Planned:
    await draft.gather(scope)
    planned = await draft.output(scope)
    if not (scope.task.approve_plan and planned.verdict == "planned"):
        return planned
    approved, note = await person.review_plan(scope, planned)
    if not note:
        return planned
    draft.owe(GIVEN)
    return planned.model_copy(
        update={
            "verdict": "noted" if approved else "sent_back",
            "problem": f"The author has read the plan, and says: {note}",
            "said": [*planned.said, note],
            "owed": sorted(draft.owed),
        }
    )
