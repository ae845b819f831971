"""A backtest and its sides in a few words, and without the diffs, for lists and polls."""

from graphlemon.factory.backtest.records import Attempt, BacktestResult
from graphlemon.graph.data import Json
from graphlemon.journal import ENDED, Journal, RunRecord
from graphlemon.status.backtests.table import attempts_by_case
from graphlemon.text import first_line


def in_brief(backtest: RunRecord) -> str:
    if (result := _result_of(backtest)) is None:
        return ""
    if not result.sides:
        return f"Cases found: {len(result.cases):,}. Passed over: {len(result.passed_over):,}."
    done = [own for own in _attempts(result).values() if len(own) == len(result.sides)]
    said = f"Cases done: {len(done):,} of {len(result.cases):,}."
    if not (done and backtest.status in ENDED):
        return said
    solved = [one.side for attempts in done for one in attempts if _verdict(one) == "solved"]
    scores = (f"{label} {solved.count(side):,}" for side, label in result.sides.items())
    return f"{said} Solved: {', '.join(scores)}."


def cases_of(backtest: RunRecord) -> Json:
    """Each case, with the run and the verdict of each side that has been judged."""
    attempts = _attempts(result := _result_of(backtest) or BacktestResult())
    return [
        case.model_dump(include={"commit", "subject", "date"})
        | {
            "sides": [
                {"label": result.sides[one.side], "run": one.run, "verdict": _verdict(one)}
                for one in attempts[case.commit]
            ]
        }
        for case in result.cases
    ]


def judged_sides(backtest: RunRecord) -> dict[str, Attempt]:
    """By the ids of their runs."""
    return {one.run: one for one in (_result_of(backtest) or BacktestResult()).attempts}


def why_stopped(journal: Journal, side: RunRecord, backtest_id: str) -> str:
    """A side's own reasons tell a person how to go on, which no person is to do."""
    for backtest in journal.runs_called([backtest_id]):
        if attempt := judged_sides(backtest).get(side.id):
            return f"It has stopped, and that is its result. {first_line(attempt.said, 400)}"
    return "It goes on only with its backtest."


def _result_of(backtest: RunRecord) -> BacktestResult | None:
    """So far. There is none until the cases are selected."""
    return BacktestResult.model_validate(backtest.result) if backtest.result else None


def _attempts(result: BacktestResult) -> dict[str, list[Attempt]]:
    return {x: [*filter(None, own.values())] for x, own in attempts_by_case(result).items()}


def _verdict(attempt: Attempt) -> str:
    return attempt.judgement.verdict if attempt.judgement else "stopped"
