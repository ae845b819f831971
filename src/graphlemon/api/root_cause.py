"""The root-cause jury by itself: over your own functions, or over agents."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from os import PathLike
from pathlib import Path

from graphlemon.api.graphs import run_graph
from graphlemon.errors import BadInput, Fault
from graphlemon.factory.stations.jury import CATEGORIES, Inputs, root_cause
from graphlemon.factory.stations.loading import load_stations
from graphlemon.graph.data import Json
from graphlemon.graph.tally import Undecided, tally
from graphlemon.library import Library
from graphlemon.settings import project_root

Vote = Mapping[str, Json]
Juror = Callable[[Json], Vote | Awaitable[Vote]]


async def judge_root_cause(evidence: Json, jurors: Mapping[str, Juror]) -> dict[str, Json]:
    """Calls the jurors at once, each with the evidence, for a `{category, detail}`.

    Gives `{root_cause_category, root_cause_detail, judgments}`. A juror that raises, or names no
    known category, keeps its seat; if no category then wins, this raises `Undecided`.

    Args:
        evidence: What is known of the failure, as JSON data.
        jurors: Functions by name, plain or async.
    """
    if not jurors:
        raise BadInput("There are no jurors. Give a mapping of names to functions.")

    async def vote(juror: Juror) -> Vote:
        answer = await asyncio.to_thread(juror, evidence)
        given = await answer if inspect.isawaitable(answer) else answer
        if given["category"] not in CATEGORIES:
            raise BadInput(f"{given['category']!r} is not one of: {', '.join(CATEGORIES)}.")
        return given

    ends = await asyncio.gather(*map(vote, jurors.values()), return_exceptions=True)
    votes = [None if isinstance(end, BaseException) else end for end in ends]
    try:
        return root_cause(tally(dict(zip(jurors, votes, strict=True))))
    except Undecided as undecided:
        raise undecided from next(end for end in ends if isinstance(end, BaseException))


async def judge_root_cause_via_work_graph(
    evidence: Json,
    *,
    cwd: str | PathLike[str] | None = None,
    budget: float | None = None,
    script: str | Path | None = None,
) -> dict[str, Json]:
    """Gives a verdict as `judge_root_cause` does, from the factory's three jurors.

    Args:
        evidence: What is known of the failure, as JSON data.
        cwd: The folder whose files the jurors may read; by default the current one.
        budget: The dollars that the run may spend, in place of the setting.
        script: A file that scripts the model, or "auto" for made-up answers.
    """
    project = project_root(Path(cwd or Path.cwd()))
    library = Library.load(project)
    station = load_stations(project, library)["jury"]
    jury = station.model_copy(update={"nodes": [station.by_id["root_cause"]]})
    inputs = Inputs.of(
        evidence if isinstance(evidence, Mapping) else {"evidence": evidence}, library
    )
    run = await run_graph(jury, inputs.model_dump(), cwd=cwd, budget=budget, script=script)
    if run.status != "done":
        causes = [one["error"] for one in run.failures] + [one["reason"] for one in run.waiting]
        raise Fault(f"{causes[0]} To go on: graphlemon resume {run.id}")
    return root_cause(run.result["root_cause"])
