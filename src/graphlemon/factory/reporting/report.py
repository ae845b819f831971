"""The report of a task, finished or not, as data read from the journal's rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from graphlemon import paths
from graphlemon.factory.artifacts import Prd, Requirement
from graphlemon.factory.feedback import problems_of
from graphlemon.factory.routes import MOVES
from graphlemon.factory.unverified import not_shown
from graphlemon.graph.data import Json
from graphlemon.journal import NodeRecord


class Visit(NamedTuple):
    station: str
    round: int
    output: Json


def visits_of(rows: Iterable[NodeRecord]) -> list[Visit]:
    """The finished visits to stations, in order."""
    done = (row for row in rows if row.kind == "station" and row.stamp and not row.superseded)
    ordered = sorted(done, key=lambda row: row.started_at)
    return [Visit(row.inputs["station"], row.inputs["round"], row.output) for row in ordered]


def report_of(task: str, standing: Iterable[NodeRecord]) -> Json:
    rows = sorted(standing, key=lambda row: row.started_at)
    visits = visits_of(rows)
    latest: dict[str, Json] = {}
    for station, _, output in visits:
        latest[station] = output
        if station in ("planner", "coder", "merge"):  # Results say nothing of what came after them.
            latest.pop("validator", None)
    plan, coding, validation = map(latest.get, ("planner", "coder", "validator"))
    landing = latest.get("landing", {})
    stations = {row.path: row for row in rows if row.kind == "station"}
    prd = Prd.model_validate(plan["prd"]) if plan and plan["prd"] else None
    return {
        "task": task,
        "title": prd and prd.title,
        "summary": prd and prd.summary,
        "assumptions": prd.assumptions if prd else [],
        "unlocked": prd.superseded_tests + prd.may_change if prd else [],
        "changed": validation["changed"] if validation else [],
        "unread": [one["path"] for one in (validation or {}).get("unread", ())],
        "dropped": [path for visit in visits for path in visit.output.get("dropped", ())],
        "acceptance_tests": plan["benchmark"]["files"] if plan and plan["benchmark"] else [],
        "requirements": [
            _requirement(one, validation) for one in (prd.requirements if prd else ())
        ],
        "gates": validation["gates"] if validation else {},
        "review": validation and validation["review"],
        "account": coding and coding["account"],
        "setbacks": list(_setbacks(visits)),
        "not_verified": list(_not_verified(prd, validation)),
        "skills_branch": landing.get("skills_branch"),
        "pull_request": landing.get("pull_request"),
        "stack": latest.get("scaffold", {}).get("stack"),
        "stations": [_spending(row, rows) for row in stations.values()],
    }


def _requirement(requirement: Requirement, validation: Json) -> Json:
    result = "not checked"
    if validation:
        gates, review = validation["gates"], validation["review"]
        if requirement.proof == "existing_suite":
            result = gates["suite"]["status"]
            if result == "passed" and requirement.id in gates["suite"].get("unproved", ()):
                result = "unverified"
        elif requirement.proof == "review" and review:
            result = "passed" if review["category"] == "pass" else "failed"
        elif requirement.id in (met := gates["acceptance"]["requirements"]):
            result = "passed" if met[requirement.id] else "failed"
    return {**requirement.model_dump(include={"id", "text", "proof"}), "result": result}


def _setbacks(visits: Sequence[Visit]) -> Iterator[Json]:
    """Each round that failed: how, and what was made of it."""
    for before, (station, number, output) in pairwise(visits):
        move = MOVES.get((station, output["verdict"]))
        if move and move.starts_round and output["verdict"] not in ("noted", "sent_back"):
            judged = station == "jury"
            verdict = {key: output[key] for key in output if judged and key != "verdict"}
            problems = _problems(before.output if judged else output)
            yield {"round": number, "problems": problems, "route": str(move.stage), **verdict}


def _problems(failed: Json) -> list[str]:
    if "gates" not in failed:
        return [failed.get("problem") or failed["account"]]
    summaries = [problem.summary for problem in problems_of(failed)]
    return summaries or [f"The review failed: {(failed['review'] or {}).get('detail', 'none ran')}"]


def _not_verified(prd: Prd | None, validation: Json) -> Iterator[str]:
    if not (prd and validation):
        yield "The latest work has not been through the gates."
        return
    yield from not_shown(validation)
    if read_only := [one.id for one in prd.proved_by("review")]:
        yield f"{', '.join(read_only)}: judged by a model's review, and by no test."
    if not validation["confined"]:
        yield "There was no sandbox, so the Coder could have reached the Benchmark."


def _spending(visit: NodeRecord, rows: Sequence[NodeRecord]) -> Json:
    inside = [row for row in rows if paths.is_within(row.path, visit.path)]
    return {
        "path": visit.path,
        "seconds": round(visit.ended_at - visit.started_at, 1) if visit.ended_at else None,
        "cost_usd": round(sum((row.cost_usd for row in inside), 0.0), 6),
        "agent_calls": len({row.path for row in inside if row.kind == "agent" and row.attempt}),
    }
