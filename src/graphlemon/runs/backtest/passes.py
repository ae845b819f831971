"""One pass over a backtest, and the functions that the nodes of its Work Graph call."""

import asyncio
from collections.abc import Callable
from math import ceil

from graphlemon import paths
from graphlemon.engine.call_functions import nesting
from graphlemon.engine.results import Result, Stopped
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.factory.backtest import graph
from graphlemon.factory.backtest.records import Attempt, BacktestResult, Selection, SideName
from graphlemon.graph.data import Json
from graphlemon.jobs.configured_addresses import tests_at_once
from graphlemon.journal import Journal
from graphlemon.retention.private_repositories import drop
from graphlemon.runs.backtest.budget import SharedBudget
from graphlemon.runs.backtest.judging import judge
from graphlemon.runs.backtest.requirements import require_sandbox
from graphlemon.runs.backtest.scope import BacktestScope
from graphlemon.runs.backtest.selection import select
from graphlemon.runs.backtest.sides import Worked, work_on
from graphlemon.runs.driver import GoOn
from graphlemon.runs.spec import Spec
from graphlemon.settings import load_home_settings
from graphlemon.status.backtests import words
from graphlemon.status.backtests.page import page_of, page_path
from graphlemon.status.backtests.table import table_of


async def run_backtest(root: Scope, journal: Journal, spec: Spec, go_on: GoOn) -> Result:
    assert spec.backtest is not None
    require_sandbox(spec)
    backtest_id, at_once = root.run.id, load_home_settings(journal.home).max_tasks
    if tests_at_once(spec.settings, spec.folder, sandboxed=True) == 1:
        at_once = 1  # The sides would meet in the user's database, and spoil each other's tests.

    def spending() -> dict[str, float]:
        return journal.browsing.costs(journal.backtests.sides(backtest_id))

    scope = BacktestScope(
        **vars(root.but(first_item=1)),  # As the table and the sides' ids number the cases.
        journal=journal,
        spec=spec,
        functions=_FUNCTIONS,
        go_on=go_on,
        budget=SharedBudget(spec.settings.budget, spending),
        turns=asyncio.Semaphore(at_once),
    )
    manifest = graph.manifest_of(spec.backtest, ceil(at_once / max(len(spec.backtest.sides), 1)))
    _publish(scope)
    try:
        await run_graph(scope, manifest, {})
    except Stopped as stop:
        stop.waits = list({wait.error: wait for wait in reversed(stop.waits)}.values())
        raise
    finally:
        _publish(scope)
    return Result(root.run.journal.run.result, None)


@nesting
async def _select(scope: BacktestScope) -> Json:
    return (await select(scope)).model_dump(mode="json")


@nesting
async def _work(scope: BacktestScope, index: int, side: SideName) -> Json:
    run_id, case = graph.run_of(scope.run.id, index + 1, side), _selection(scope).cases[index]
    return (await work_on(scope, run_id, case, scope.backtest.side(side))).model_dump(mode="json")


@nesting
async def _judge(scope: BacktestScope, index: int, side: SideName, worked: Json) -> Json:
    work, case = Worked.model_validate(worked), _selection(scope).cases[index]
    attempt = work.attempt
    if work.delivered:
        spec = Spec.model_validate(scope.journal.spec(attempt.run))
        async with scope.turns:
            judgement = await judge(scope, case, spec, work.delivered)
        attempt = attempt.model_copy(update={"judgement": judgement})
    told = f"{case.commit[:7]} {words.verdict(attempt).word}"
    scope.run.journal.note("side_judged", scope.path, side=attempt.run, move=told)
    return attempt.model_dump(mode="json")


@nesting
async def _record(scope: BacktestScope, attempt: Json) -> None:
    _publish(scope)
    await drop(scope.journal.home, scope.run.id, Attempt.model_validate(attempt).run)


_FUNCTIONS: dict[str, Callable[..., object]] = {
    graph.SELECT: _select,
    graph.WORK: _work,
    graph.JUDGE: _judge,
    graph.RECORD: _record,
}


def _output(scope: BacktestScope, path: str) -> Json:
    row = scope.run.journal.last_attempt(path)
    return row.output if row and row.stamp and not row.superseded else None


def _selection(scope: BacktestScope) -> Selection:
    return Selection.model_validate(_output(scope, graph.SELECTING) or {})


def _publish(scope: BacktestScope) -> None:
    """Makes what is known so far the run's result, and its page."""
    owned, found, sides = scope.run.journal, _selection(scope), scope.backtest.sides
    if _output(scope, graph.SELECTING) is None:
        return
    places = (
        paths.child(paths.item(graph.CASES, number), graph.judging_node(side.name))
        for number, _ in enumerate(found.cases, scope.first_item)
        for side in sides
    )
    result = BacktestResult(
        **dict(found),
        sides={side.name: side.label for side in sides},
        attempts=[Attempt.model_validate(x) for place in places if (x := _output(scope, place))],
        scripted=owned.run.scripted,
    )
    result = BacktestResult.model_validate(owned.secrets.hide_in(result.model_dump(mode="json")))
    table = table_of(result).model_dump(mode="json") if sides else None
    owned.run.result = result.model_dump(mode="json") | {"table": table}
    owned.save_run("backtest_tallied")
    if result.attempts:
        page = page_of(result, owned.run.title)
        page_path(scope.journal.home, scope.run.id).write_text(page, encoding="utf-8")
