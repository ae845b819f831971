"""The Planner: from a task to a PRD, an SDD and a checked Benchmark."""

from collections.abc import Awaitable
from itertools import count

from graphlemon.engine.prompts import with_data
from graphlemon.engine.results import Rejected, Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import require_all, settled
from graphlemon.factory import feedback, people
from graphlemon.factory.asking import ask
from graphlemon.factory.benchmark import sources, taken_paths, with_benchmark
from graphlemon.factory.case import Case, with_answers
from graphlemon.factory.drafts import Draft
from graphlemon.factory.drawing import GIVEN, PlannerDrawing, PlannerNode
from graphlemon.factory.set_up_ahead import setting_up
from graphlemon.factory.stations import adapted, run_nodes, run_one
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest, Node
from graphlemon.text import listed

_NOTHING = dict.fromkeys(GIVEN)


async def plan(scope: Scope, case: Case) -> Json:
    station, scope = case.task.stations["planner"], case.within(scope, case.sealed, case.base)
    draft = Draft(dict(_NOTHING), case.base, owed={"prd", "benchmark"})
    try:
        # Drawing only reads, and in the mirror it leaves the sealed worktree free for its set-up.
        async with setting_up(scope, case, case.sealed, beside_tests=False):
            in_mirror = case.within(scope, case.mirror, case.base)
            drawing, prd = await _draw(in_mirror, case, draft.said)
        inputs = _inputs(case) | {"task": with_answers(case.words, draft.said)}
        if drawing.size == "small":
            draft.take("prd", Result(prd, None))
            nodes = [station.by_id["benchmark"]]
        else:
            drawn = drawing.canonical()
            inputs["briefs"] = _NOTHING | {node.node_id: node.brief for node in drawn}
            draft.owed.add("sdd")
            nodes = [_expanded(station, node) for node in drawn]
        async with setting_up(scope, case, case.mirror):
            await run_nodes(scope, station, nodes, inputs, draft.artifacts)
    except Rejected as rejected:
        draft.problems.append(str(rejected))
    return await _concluded(scope, case, draft)


async def _draw(scope: Scope, case: Case, said: list[str]) -> tuple[PlannerDrawing, Json]:
    """The drawing, and a small task's PRD as it was written. Adds any answers to `said`."""
    for asked in count():
        inputs = _inputs(case) | {"task": with_answers(case.words, said)}
        at = f":draw[{asked}]" if asked else ":draw"
        answer = await run_one(scope, case.task.stations["planner"], "draw", inputs, at)
        drawing = PlannerDrawing.model_validate(answer.output)
        if drawing.size != "unclear":
            break
        note = await ask(scope.child(f":question[{asked}]"), drawing.question)
        said.append(f"Question: {drawing.question}\nAnswer: {note or 'Decide for yourself.'}")
    return drawing, answer.output.get("prd")


async def replan(scope: Scope, case: Case) -> Json:
    return await _revise(scope, case, {"prd", "sdd"}, "planned")


async def mend_benchmark(scope: Scope, case: Case) -> Json:
    return await _revise(scope, case, {"benchmark"}, "benchmark_mended")


async def heed(scope: Scope, case: Case) -> Json:
    """Works the author's note into a plan that nobody else has blamed."""
    return await _revise(scope, case, set(), "kept")


async def go_on(scope: Scope, case: Case) -> Json:
    """Takes up a plan that does not stand yet."""
    if case.plan["prd"] is None:
        return await plan(scope, case)
    return await _revise(scope, case, set(), case.plan["aim"])


async def _revise(scope: Scope, case: Case, blamed: set[str], aim: str) -> Json:
    """Redoes what is blamed or owed, and all that follows from a PRD that changes."""
    station, scope = case.task.stations["planner"], case.within(scope, case.sealed, case.base)
    draft = Draft.of(case.plan, aim)
    draft.owe(GIVEN if case.unheeded else blamed)
    notes = [f"The author answered: {note}" for note in case.unheeded]
    # These two go to the Coder, so their writers see no more of the Benchmark than it may.
    reasons = "\n\n".join([await feedback.for_planner(case), *notes])
    inputs = _inputs(case) | {"feedback": reasons}

    def redo(name: str) -> Awaitable[Result]:
        if name == "benchmark":
            return _revise_benchmark(scope, case, draft.artifacts, notes)
        return run_nodes(scope, station, [station.by_id[name]], inputs, draft.artifacts)

    try:
        if "prd" in draft.owed:
            draft.take("prd", Result((await redo("prd")).output["prd"], None))
            if draft.artifacts["prd"] != case.plan["prd"]:
                draft.owe(("sdd", "benchmark"))
        require_all(await settled(map(redo, sorted(draft.owed))))
    except Rejected as rejected:
        draft.problems.append(str(rejected))
    return await _concluded(scope, case, draft)


async def _revise_benchmark(scope: Scope, case: Case, artifacts: Json, notes: list[str]) -> Result:
    station = case.task.stations["planner"]
    reasons, commit = "\n\n".join([feedback.lately(case), *notes]), case.base
    if case.benchmark and (taken := await taken_paths(case, case.code)):
        files = await sources(case, case.plan["commit"], case.benchmark.files)
        advice = (
            f"Write these files again. What is in {listed(taken)} must go under other names, or "
            "into the tests that use it."
        )
        reasons = with_data(f"{reasons}\n{advice}", files)
    else:
        commit = await with_benchmark(scope, case, case.base)
    inputs = _inputs(case) | {"feedback": reasons}
    scope = case.within(scope, case.sealed, commit)
    return await run_nodes(scope, station, [station.by_id["benchmark"]], inputs, artifacts)


def _inputs(case: Case) -> dict[str, Json]:
    earlier = case.plan
    if not (earlier and earlier["prd"]):
        earlier = _NOTHING | {"prd": case.task.revises and case.task.revises.prd}
    return {
        "task": case.words,
        "repository": case.facts,
        "briefs": _NOTHING,
        "earlier": {name: earlier[name] for name in GIVEN},
        "feedback": "",
    }


def _expanded(station: Manifest, drawn: PlannerNode) -> Node:
    labels = {name: name if name in GIVEN else f"notes: {name}" for name in drawn.depends_on}
    inputs = {label: f"nodes['{name}']" for name, label in labels.items()}
    inputs["brief"] = f"inputs.briefs['{drawn.node_id}']"
    template = station.by_id[drawn.artifact_type]
    return adapted(template, drawn.node_id, model=drawn.model, inputs=inputs)


async def _concluded(scope: Scope, case: Case, draft: Draft) -> Json:
    await draft.gather(scope, case)
    output = await draft.output(scope, case)
    asks = case.task.approve_plan and output["verdict"] == "planned"
    if asks and (answer := await people.review_plan(scope, case, output)):
        draft.owe(GIVEN)
        return output | answer | {"owed": sorted(draft.owed), "aim": "planned"}
    return output
