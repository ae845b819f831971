"""`jury`: jurors that see nothing of one another, and a tally by code."""

from collections.abc import Mapping, Sequence

from graphlemon.engine import contracts
from graphlemon.engine.parallel import run_children
from graphlemon.engine.prompts import agent_keys, answer_schema, run_agent, with_data
from graphlemon.engine.results import Result, Stopped, Waiting, failures_of, stopped_by
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node
from graphlemon.graph.tally import Undecided, tally


async def run(scope: Scope, node: Node) -> Result:
    return await contracts.node_step(scope, node, _deliberate, timed=False)


def vote_schema(categories: Sequence[str], more: Mapping[str, Json] | None = None) -> Json:
    # The detail comes first, so that a model gives its reasons before it commits to a vote.
    detail = {"type": "string", "description": "What you found, and the evidence for it."}
    category = {"type": "string", "enum": list(categories)}
    more = more or {}
    fields = more.get("properties", {}) | {"detail": detail, "category": category}
    required = [*dict.fromkeys(["detail", "category", *more.get("required", [])])]
    vote = answer_schema(**fields) | {"required": required, "additionalProperties": False}
    return {**more, **vote}


async def _deliberate(scope: Scope, node: Node, inputs: dict[str, Json]) -> Result:
    jury = node.jury
    assert jury is not None
    question = render(jury.question, scope.names)
    if node.verify and (reasons := scope.names.get("rejection")):
        inputs = {**inputs, "why an earlier verdict was rejected": reasons}
    shared = with_data(question, inputs)
    briefs = {name: render(seat.brief, scope.names) for name, seat in jury.seats.items()}

    async def juror(name: str) -> Result:
        seat, brief = jury.seats[name], briefs[name]
        own = seat.model_dump(exclude_none=True, exclude={"brief"})
        # What all jurors share goes first, where prompt caching can apply.
        return await run_agent(
            scope.child(name).after(question, inputs, brief).but(seat=[*briefs].index(name)),
            f"{shared}\n\nYour perspective ({name}): {brief}\n\n"
            f"Vote for one of: {', '.join(jury.categories)}.",
            **{"profile": "juror"} | agent_keys(node) | own,
            output_schema=vote_schema(jury.categories, jury.juror_schema),
            retries=node.retries,
            # Each juror is timed alone, so queueing is not counted and a hung one is outvoted.
            timeout=node.timeout,
        )

    ends = dict(zip(briefs, await run_children(juror, list(briefs)), strict=True))
    stops = [end for end in ends.values() if isinstance(end, Stopped)]
    if any(isinstance(stop, Waiting) for stop in stops):
        raise stopped_by(stops)
    votes = {name: end.output if isinstance(end, Result) else None for name, end in ends.items()}
    try:
        verdict = tally(votes)
    except Undecided as undecided:
        raise stopped_by([failure(scope, str(undecided)), *stops]) from None
    if node.has("for_each"):
        verdict["item"] = scope.names["item"]
    return Result(verdict, scope.commit, failures_of(stops))
