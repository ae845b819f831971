"""The Planner: from a task to a PRD, an SDD and a checked Benchmark."""

from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Final

from pydantic import BaseModel

from graphlemon.engine.parallel import run_children
from graphlemon.engine.prompts import with_data
from graphlemon.engine.results import Rejected, Result, require_all
from graphlemon.factory.artifacts import Benchmark
from graphlemon.factory.benchmark_files import add_benchmark, sources, taken_paths, with_benchmark
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.set_up_ahead import setting_up
from graphlemon.factory.demonstrations.running import demonstrate
from graphlemon.factory.drawn_graphs import GIVEN, PlannerGraph, PlannerNode
from graphlemon.factory.outputs import Aim, Plan, Planned
from graphlemon.factory.questions import ask
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations import feedback, nothing_to_do, person
from graphlemon.factory.stations.running_nodes import (
    adapted,
    finished,
    last_try,
    run_nodes,
    run_one,
)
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


@dataclass
class Draft:
    """A plan in the making. One that cannot be finished is journalled too, for the next round."""

    plan: Plan
    commit: str
    """Where the Benchmark's files are."""
    owed: set[str]
    """The artifacts that must still be written, or written again."""
    aim: Aim = "planned"
    problems: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)

    def owe(self, names: Iterable[str]) -> None:
        """The BRD is never revised, and a small task gains no SDD."""
        self.owed |= {*names} & {"prd", "benchmark", *(["sdd"] if self.plan.sdd else [])}

    def take(self, name: str, result: Result) -> None:
        self.plan = Plan.model_validate({**dict(self.plan), name: result.output})
        self.owed.discard(name)
        if name == "benchmark" and result.commit:
            self.commit = result.commit

    async def gather(self, scope: TaskScope) -> None:
        """Takes in what this visit's nodes have written."""
        tried = last_try(scope, "benchmark")
        answer = Benchmark.model_validate(tried.output) if tried else None
        disputed = answer and answer.status == "prd_wrong"
        for name in GIVEN:
            if (result := finished(scope, name)) and not (disputed and name == "benchmark"):
                self.take(name, result)
        if answer and tried and tried.commit and "benchmark" in self.owed:
            if disputed:
                self.problems.append(f"The tester says that the PRD is wrong: {answer.objection}")
            # The next tester goes on from its tests, and they are cut from what others are told.
            added = await scope.sealed.added(scope.base, tried.commit)
            if files := [path for path in added if path in answer.files] or added:
                kept = Benchmark(files=files, command=answer.command, tests=answer.tests)
                self.plan = self.plan.model_copy(update={"benchmark": kept})
                self.commit = tried.commit

    async def output(self, scope: TaskScope) -> Planned:
        """Its commit holds the Benchmark's files and none of the tester's scratch work."""
        plan, commit = self.plan, scope.base
        if plan.benchmark:
            commit = await add_benchmark(scope, commit, self.commit, plan.benchmark.files)
            commit = await formatted(scope, scope.sealed, scope.base, commit)
        planned = partial(Planned, **dict(plan), commit=commit, said=self.said)
        if self.problems:
            problem, owed = "\n".join(self.problems), sorted({"prd", *self.owed})
            verdict: Final = "untestable" if self.owed == {"benchmark"} else "stuck"
            return planned(verdict=verdict, problem=problem, owed=owed, aim=self.aim)
        stood = [(one.prd, one.sdd) for one in scope.history.all(Planned) if not one.owed]
        return planned(verdict=self.aim if stood[-1:] == [(plan.prd, plan.sdd)] else "planned")


async def plan(scope: TaskScope) -> Planned:
    station, scope = scope.task.stations["planner"], scope.in_sealed(scope.base)
    draft = Draft(Plan(), scope.base, owed={"prd", "benchmark"})
    try:
        # Drawing takes the worktree that the Coder will, so the two set-ups go side by side.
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
        await run_nodes(scope, "planner", nodes, inputs, draft.plan, only_sealed="benchmark")
    except Rejected as rejected:
        draft.problems.append(str(rejected))
    return await _concluded(scope, draft)


async def _draw(scope: TaskScope, said: list[str]) -> PlannerGraph:
    """Asks the author until the task is clear, and adds the answers to `said`."""
    for asked in count():
        inputs, at = _inputs(scope, said=said), f":draw[{asked}]" if asked else ":draw"
        answer = await run_one(scope, "planner", "draw", inputs, at)
        graph = PlannerGraph.model_validate(answer.output)
        if graph.size != "unclear":
            break
        note = await ask(scope.child(f":question[{asked}]"), graph.question)
        said.append(f"Question: {graph.question}\nAnswer: {note or 'Decide for yourself.'}")
    return graph


async def finish(scope: TaskScope) -> Planned:
    """Takes up a plan that does not stand yet."""
    if scope.plan.prd is None:
        return await plan(scope)
    return await _revise(scope, set(), scope.plan.aim)


async def _revise(scope: TaskScope, blamed: set[str], aim: Aim) -> Planned:
    """Redoes what is blamed or owed, and all that follows from a PRD that changes."""
    scope = scope.in_sealed(scope.base)
    draft = Draft(scope.plan.artifacts, scope.plan.commit, set(scope.plan.owed), aim)
    notes = [f"The author answered: {note}" for note in scope.history.unread_notes]
    draft.owe(GIVEN if notes else blamed)
    # These two go to the Coder, so their writers see no more of the Benchmark than it may.
    inputs = _inputs(scope, "\n\n".join([await feedback.for_planner(scope), *notes]))

    def redo(name: str) -> Awaitable[Result]:
        if name == "benchmark":
            return _revise_benchmark(scope, draft.plan, notes)
        return run_nodes(scope.in_mirror(scope.base), "planner", [name], inputs, draft.plan)

    try:
        if "prd" in draft.owed:
            draft.take("prd", Result((await redo("prd")).output["prd"], None))
            if draft.plan.prd != scope.plan.prd:
                draft.owe(("sdd", "benchmark"))
        require_all(await run_children(redo, sorted(draft.owed)))
    except Rejected as rejected:
        draft.problems.append(str(rejected))
    return await _concluded(scope, draft)


replan = partial(_revise, blamed={"prd", "sdd"}, aim="planned")
mend_benchmark = partial(_revise, blamed={"benchmark"}, aim="benchmark_mended")
# The author's note is worked into a plan that nobody else has blamed.
apply_notes = partial(_revise, blamed=set(), aim="kept")


async def _revise_benchmark(scope: TaskScope, plan: Plan, notes: list[str]) -> Result:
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
    inputs = _inputs(scope, reasons)
    return await run_nodes(scope.in_sealed(commit), "planner", ["benchmark"], inputs, plan)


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
    if planned.verdict != "planned":
        return planned
    if shown_by := await nothing_to_do.evidence(scope, planned):
        assert planned.prd is not None
        shown = await demonstrate(scope, planned.prd, after=False)
        found = {"verdict": "nothing_to_do", "shown_by": shown_by, "demonstrations": shown}
        return planned.model_copy(update=found)
    if not scope.task.approve_plan:
        return planned
    approved, note = await person.review_plan(scope, planned)
    if not note:
        return planned
    draft.owe(GIVEN)
    verdict, said = "noted" if approved else "sent_back", [*planned.said, note]
    problem = f"The author has read the plan, and says: {note}"
    changes = {"verdict": verdict, "problem": problem, "said": said, "owed": sorted(draft.owed)}
    return planned.model_copy(update=changes)
