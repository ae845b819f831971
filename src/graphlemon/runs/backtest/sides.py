"""A side's work on one case: a run of its own, which this process drives.

Each step first looks whether it has happened, so the node can be killed anywhere and run again.
"""

from functools import partial

from pydantic import BaseModel

from graphlemon.engine.results import Waiting
from graphlemon.engine.steps import failure
from graphlemon.factory.backtest import graph, plain_agent
from graphlemon.factory.backtest.records import Attempt, Case, Side
from graphlemon.factory.reporting.report import Report
from graphlemon.journal import Event, Failure, RunJournal, RunRecord, Status
from graphlemon.journal.ledger import SMALLEST_SHARE
from graphlemon.runs.backtest.endings import Ending, ending_of, seconds_at_work
from graphlemon.runs.backtest.scope import BacktestScope
from graphlemon.runs.backtest.side_specs import new_spec, settings_of
from graphlemon.runs.driver import Watcher
from graphlemon.runs.spec import Spec
from graphlemon.text import head

_LONGEST_ACCOUNT = 2000
_MOST_CRASHES = 2


class Worked(BaseModel, frozen=True):
    attempt: Attempt
    delivered: str | None
    """The commit to judge, in the side's repository."""


async def work_on(scope: BacktestScope, run_id: str, case: Case, side: Side) -> Worked:
    ending = await _finish(scope, run_id, case, side)
    run, rows = scope.journal.run(run_id), scope.journal.nodes(run_id)
    account = _account(run, ending, side)
    attempt = Attempt.model_validate(
        account
        | {
            "commit": case.commit,
            "side": side.name,
            "run": run_id,
            "said": head(str(account["said"]), _LONGEST_ACCOUNT),
            "dollars": sum(row.cost_usd for row in rows),
            "seconds": seconds_at_work(rows),
            "agent_calls": len({row.path for row in rows if row.conversation}),
        }
    )
    if ending == "done":
        return Worked(attempt=attempt, delivered=run.commit or case.parent)
    # A task that gives up leaves its work on a branch, as a plain agent that gives up does.
    repository = Spec.model_validate(scope.journal.spec(run_id)).repository
    unmerged = ("--sort=-committerdate", "--format=%(objectname)", f"--no-merged={case.parent}")
    tips = (await repository.git.text("for-each-ref", *unmerged, "refs/heads")).split()
    return Worked(attempt=attempt, delivered=next(iter(tips), None))


def _account(run: RunRecord, ending: Ending, side: Side) -> dict[str, object]:
    if ending == "spent":
        return {"called_done": False, "said": f"It spent its ${side.budget:g} before it finished."}
    if ending == "asks":
        return {"called_done": False, "said": f"It asked for a person: {run.waits[0].error}"}
    if ending == "failed":
        where, why = run.failures[0]
        return {"called_done": False, "said": f"It failed at {where}: {why}"}
    if side.name == "plain":
        answer = plain_agent.Answer.model_validate(run.result)
        return {"called_done": answer.done, "said": answer.summary}
    report = Report.model_validate(run.result)
    said = [report.account or report.summary or "", *map(str, report.concerns)]
    return {"called_done": True, "readiness": report.readiness, "said": "\n".join(said)}


async def _finish(scope: BacktestScope, run_id: str, case: Case, side: Side) -> Ending:
    """Raises unless the run has got as far as this side ever will."""
    journal = scope.journal
    is_new = not journal.has(run_id)
    if not is_new and _is_final(scope, run_id, side, ending := _ending(scope, run_id)):
        return ending
    async with scope.turns, scope.budget.held(run_id, side.budget) as budget:
        if is_new:
            _require_working_sides(scope)
        if budget - scope.budget.spent_by(run_id) < SMALLEST_SHARE and budget < side.budget:
            raise _out_of_budget(scope)
        await _make_a_pass(scope, run_id, case, side, budget)
    run, ending = journal.run(run_id), _ending(scope, run_id)
    if is_new:  # Or two cases that always crash would keep every resume from the rest.
        scope.crashes[side.name] = scope.crashes[side.name] + 1 if ending == "crashed" else 0
    if _is_final(scope, run_id, side, ending):
        return ending
    if ending == "spent":
        raise _out_of_budget(scope)
    if ending == "waits":
        scope.run.journal.run.parked = run.parked
        raise Waiting(waits=[Failure(scope.path, run.waits[0].error)])
    why = run.failures[0].error if run.failures else f"It is {run.status}."
    raise failure(scope, f"{why}\nSee: graphlemon show {run_id}", retry=False)


def _require_working_sides(scope: BacktestScope) -> None:
    """A case counts only with all its sides, so one mistyped model would waste the whole budget."""
    for side in scope.backtest.sides:
        if scope.crashes[side.name] >= _MOST_CRASHES:
            why = (
                f"{side.label} has crashed on {_MOST_CRASHES} cases in a row, so nothing more is "
                "started. Mend the cause and resume."
            )
            raise Waiting(waits=[Failure(scope.path, why)])


def _ending(scope: BacktestScope, run_id: str) -> Ending:
    return ending_of(scope.journal.run(run_id), scope.journal.events(run_id))


def _is_final(scope: BacktestScope, run_id: str, side: Side, ending: Ending) -> bool:
    """A side that got less than its whole budget has not lost by spending that."""
    if ending == "spent":
        return bool(scope.journal.spec(run_id)["settings"]["budget"] >= side.budget)
    return ending in ("done", "asks", "failed")


async def _make_a_pass(
    scope: BacktestScope, run_id: str, case: Case, side: Side, budget: float
) -> None:
    journal = scope.journal
    if not journal.has(run_id):
        spec = await new_spec(scope, run_id, case, side)
        record = spec.record(run_id, case.subject, Status.INTERRUPTED)
        with journal.create(record, spec.frozen(), known=scope.run.journal.secrets.values):
            pass
    elif journal.backtests.of(run_id) != scope.run.id:
        why = f"Another run has taken the id {run_id}. Free it: graphlemon gc --forget {run_id}"
        raise failure(scope, why, retry=False)
    with journal.claim(run_id) as owned:
        spec = Spec.model_validate(journal.spec(run_id))
        # A resume may have brought a budget, a script or settings for the sandbox.
        settings = settings_of(scope, case, side, budget)
        spec = spec.replaced(settings=settings, script=scope.spec.script)
        is_service = scope.run.admission.unattended
        watcher = Watcher(partial(_pass_on, scope, owned), is_service=is_service)
        await scope.go_on(journal, owned, spec, watcher)


def _pass_on(scope: BacktestScope, side: RunJournal, event: Event) -> None:
    """Shows in the backtest's progress where a side is, and what it has cost."""
    if event.type == "run_held":
        scope.run.journal.note(event.type, None, **event.data)
    data = event.data or {}
    is_at_a_station = event.type == "node_start" and data.get("kind") == "station"
    if is_at_a_station or data.get("cost_usd"):
        spent, place = sum(x.cost_usd for x in side.rows()), event.path if is_at_a_station else None
        scope.run.journal.note("side_moved", scope.path, side=side.run.id, move=place, spent=spent)


def _out_of_budget(scope: BacktestScope) -> Waiting:
    why = (
        f"The budget of ${scope.budget.ceiling:g}, for all its cases, is spent. "
        "Resume with a larger --budget."
    )
    return Waiting(waits=[Failure(graph.BUDGET_WAIT, why)])
