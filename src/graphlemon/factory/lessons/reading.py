"""One agent reads a repository's unread corrections, and its conclusions become lessons."""

from contextlib import suppress
from functools import partial

from graphlemon.engine.kinds.agent import READING
from graphlemon.engine.prompts import run_agent
from graphlemon.engine.results import NodeFailed, Result, Waiting
from graphlemon.engine.steps import rule_failed, step
from graphlemon.errors import Fault
from graphlemon.factory.lessons.briefing import briefing, described, source_of
from graphlemon.factory.lessons.conclusions import Conclusions, Kept, keep, why_unfit
from graphlemon.factory.lessons.corrections import Correction, Corrections
from graphlemon.factory.lessons.held_back import held_back_tests
from graphlemon.factory.lessons.own_words import says_anything
from graphlemon.factory.lessons.store import Lessons
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.sealed_text import redact
from graphlemon.graph.schemas import Generated
from graphlemon.journal import Journal, JournalError, NodeRecord
from graphlemon.process.disk_space import DiskFull
from graphlemon.process.waiting import awake_timeout
from graphlemon.text import head

PROFILE = "correction-reader"
STEP, READER = "corrections", "reader"
MOST_AT_ONCE = 20

_AGENT_SECONDS = 300
_LONGEST_WAIT_SECONDS = 900
_MOST_ATTEMPTS = 4


def corrections_of(scope: TaskScope) -> Corrections:
    journal = scope.run.journal
    return Corrections(journal.memos, str(journal.run.repo), scripted=journal.run.scripted)


async def read_corrections(scope: TaskScope, journal: Journal) -> None:
    """With nothing unread it adds no row. It raises only what `stops_the_task`."""
    scope = scope.child(STEP).in_mirror(scope.base)
    if not (scope.run.journal.at(scope.path) or corrections_of(scope).unread()):
        return

    async def work(row: NodeRecord) -> Result:
        kept = Kept(failed=f"The corrections were not read within {_LONGEST_WAIT_SECONDS} s.")
        # Tasks that start together take turns, so that the first reads for them all.
        turn = scope.run.admission.turn(STEP, corrections_of(scope).name)
        with suppress(TimeoutError):
            async with awake_timeout(_LONGEST_WAIT_SECONDS), turn:
                kept = await _read(scope, journal, row)
        return Result(kept.model_dump(exclude_defaults=True), None)

    with suppress(NodeFailed):
        await step(scope, "graph", STEP, work)


def stops_the_task(scope: TaskScope, error: Exception) -> bool:
    """Whether the machine or the account has trouble, which the Planner would meet as well."""
    is_parked = isinstance(error, Waiting) and scope.run.journal.run.parked is not None
    return is_parked or isinstance(error, JournalError | DiskFull)


async def _read(scope: TaskScope, journal: Journal, row: NodeRecord) -> Kept:
    corrections, owned = corrections_of(scope), scope.run.journal
    unread = corrections.unread()
    # A resume keeps to what it began with, unless another task has read some of that meanwhile.
    batch = [one for one in unread if one.key in (row.inputs or {}).get(STEP, ())]
    if not batch or len(batch) < len(row.inputs[STEP]):
        batch = unread[-MOST_AT_ONCE:]
    row.inputs = {STEP: [one.key for one in batch]}
    owned.save(row)
    try:
        shown = {one: described(journal, one, owned.secrets) for one in batch}
        shown = {one: data for one, data in shown.items() if _says_anything(one, data)}
        kept = await _conclude(scope.after(row.inputs), journal, shown) if shown else Kept()
    except Exception as error:  # Or one odd correction could fail every later task.
        if stops_the_task(scope, error):
            raise
        # A spent budget that let no agent start is no fault of the corrections.
        if not isinstance(error, Waiting) or any(one.cost_usd for one in owned.rows()):
            corrections.count_failure(batch)
        return Kept(failed=scope.hide(head(str(error), 1000)))
    corrections.mark_read(one.key for one in batch)
    return kept


def _says_anything(correction: Correction, shown: dict[str, str]) -> bool:
    return says_anything(shown.get("words", "")) or (correction.kind == "edit" and "diff" in shown)


async def _conclude(
    scope: TaskScope, journal: Journal, shown: dict[Correction, dict[str, str]]
) -> Kept:
    owned, repo = scope.run.journal, str(scope.run.journal.run.repo)
    lessons = Lessons(owned.memos, repo, owned.secrets, scripted=owned.run.scripted)
    is_public = partial(scope.mirror.mentions, scope.base)
    unsealed = partial(redact, benchmark=await held_back_tests(journal, repo), is_public=is_public)
    fit = [{name: await unsealed(text) for name, text in one.items()} for one in shown.values()]
    told = briefing(fit, lessons.all())
    answer = Conclusions.model_validate((await _ask(scope.child(READER), told)).output)
    unfit = [await why_unfit(one, owned.secrets, unsealed) for one in answer.lessons]
    given = {number: source_of(journal, one) for number, one in enumerate(shown, 1)}
    with owned.memos.together():
        corrections_of(scope).mark_read(one.key for one in shown)
        return keep(answer, unfit, given, lessons)


async def _ask(scope: TaskScope, told: str) -> Result:
    # A request that always brings an outage would park the task on every pass.
    stopped = [row for row in scope.run.journal.at(scope.path) if row.attempt and row.error]
    last = scope.run.journal.last_attempt(scope.path)
    if len(stopped) >= _MOST_ATTEMPTS and not (last and last.stamp):
        raise rule_failed(scope, "agent", Fault(f"it stopped {len(stopped)} times with no answer."))
    return await run_agent(
        scope,
        told,
        description="Read people's corrections for lessons",
        profile=PROFILE,
        role="reader",
        tools=list(READING),  # Whatever a repository's own profile says.
        output_schema=Generated(Conclusions.model_json_schema()),
        timeout=_AGENT_SECONDS,
        retries=1,
    )
