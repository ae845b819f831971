"""`best_of`: one isolated try from each angle. Judges score them, and one commit flows on."""

from collections.abc import Awaitable
from functools import partial
from pathlib import Path

from graphlemon.engine import node_digests
from graphlemon.engine.parallel import run_children
from graphlemon.engine.prompts import agent_keys, answer_schema, run_agent, with_data
from graphlemon.engine.results import Result, Stopped, Waiting, failures_of, require_all, stopped_by
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, failure, step
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import ExpressionError, render, render_each
from graphlemon.graph.models import MAX_SEATS, BestOf, Node
from graphlemon.journal import NodeRecord
from graphlemon.text import head
from graphlemon.workspace import Store

_LONGEST_DIFF = 40_000
_SCORE = answer_schema(
    note={"type": "string", "description": "Its faults, and what is worth taking from it."},
    score={"type": "number", "minimum": 0, "maximum": 10},
)


def applies(node: Node) -> bool:
    return node.best_of is not None


async def run(scope: Scope, node: Node, body: Body) -> Result:
    work = partial(_try_each_angle, scope, node, body)
    return await step(scope, node.kind, node_digests.from_modifier(node, "best_of"), work)


async def _try_each_angle(scope: Scope, node: Node, body: Body, _: NodeRecord) -> Result:
    spec = node.best_of
    assert spec is not None
    angles = render_each(spec.angles, scope.names, most=MAX_SEATS)
    scope.run.size.expect(scope.path, len(angles))

    def one(index: int) -> Awaitable[Result]:
        angle = angles[index]
        return body(scope.child(f":angle[{index}]").seeing(angle=angle).after(angle))

    ends = await run_children(one, range(len(angles)))
    stops = [end for end in ends if isinstance(end, Stopped)]
    if any(isinstance(stop, Waiting) for stop in stops):
        raise stopped_by(stops)
    tries = {index: end for index, end in enumerate(ends) if isinstance(end, Result)}
    if not tries:
        raise stopped_by([failure(scope, "every one of its tries failed"), *stops])
    entries = {index: await _entry(scope, result) for index, result in tries.items()}
    judged = scope.after([result.stamp for result in tries.values()])
    cards = await _scorecards(judged, node, spec, entries) if len(tries) > 1 else []
    for index, entry in entries.items():
        marks = [card.output[f"try_{index}"] for card in cards]
        entry["angle"], entry["commit"] = angles[index], tries[index].commit
        entry["score"] = sum(mark["score"] for mark in marks) / len(marks) if marks else None
        entry["notes"] = [mark["note"] for mark in marks]
    # The sort is stable, so a tie goes to the first.
    best, *rest = ranking = sorted(entries.values(), key=lambda entry: -(entry["score"] or 0))
    others = [entry["output"] for entry in rest]
    output = {"winner": best["output"], "others": others, "ranking": ranking}
    return Result(output, best["commit"], failures_of([*stops, *tries.values()]))


async def _entry(scope: Scope, result: Result) -> Json:
    diff = ""
    if scope.store and scope.commit and result.commit and result.commit != scope.commit:
        diff = await Store(Path(scope.store)).diff(scope.commit, result.commit)
    return {"output": result.output, "diff": head(diff, _LONGEST_DIFF)}


async def _scorecards(scope: Scope, node: Node, spec: BestOf, entries: Json) -> list[Result]:
    criteria = render(spec.criteria, scope.names)
    schema = answer_schema(**{f"try_{index}": _SCORE for index in entries})
    keys = agent_keys(node) if node.kind != "agent" else {"model": node.model}
    try:
        render(node.model or "", scope.names)
    except ExpressionError:  # It reads `angle`: the tries differ by model, and no one is theirs.
        keys["model"] = None

    async def judge(seat: int) -> Result:
        # Each judge starts at another try, because models favour what they read first.
        order = list(entries)[seat % len(entries) :] + list(entries)[: seat % len(entries)]
        prompt = f"Score each try from 0 to 10 by these criteria.\n\n{criteria}"
        data = {
            f"try_{index} {part}": value
            for index in order
            for part, value in entries[index].items()
            if part == "output" or value
        }
        inner = scope.child(f":judge[{seat}]").after(criteria)
        briefing = with_data(prompt, data)
        return await run_agent(inner, briefing, **{"profile": "judge"} | keys, output_schema=schema)

    return require_all(await run_children(judge, range(spec.judges)))
