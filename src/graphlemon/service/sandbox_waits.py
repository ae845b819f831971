"""A queued run that finds no sandbox waits, and goes on by itself once that is mended."""

import logging
from pathlib import Path

from graphlemon.errors import GraphlemonError
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.process import sandbox_problem
from graphlemon.runs.current_settings import SANDBOX_WAIT, with_current_sandbox
from graphlemon.runs.deployment import LOCAL
from graphlemon.runs.driver import conclude
from graphlemon.runs.spec import Spec
from graphlemon.settings import load_settings

log = logging.getLogger(__name__)

RETRY_SECONDS = 3


async def warn_if_bare(home: Path) -> None:
    """It goes on all the same, since some runs need no sandbox."""
    if load_settings(home, home, {}).sandbox != "off" and (problem := await sandbox_problem()):
        log.warning(
            'Runs that need a sandbox will wait, unless they have sandbox = "off". %s', problem
        )


async def release_waiting(journal: Journal) -> None:
    """A repository's runs share their settings, so where one must wait the rest are not tried."""
    waiting = (one.run_id for one in journal.queue.entries() if one.status == Status.WAITING)
    refused: set[str] = set()
    for run in map(journal.run, filter(journal.is_kept_here, waiting)):
        if _lacks_sandbox(run) and (run.repo or run.id) not in refused:
            try:
                await _release(journal, run.id)
            except GraphlemonError:
                refused.add(run.repo or run.id)


async def _release(journal: Journal, run_id: str) -> None:
    stored = journal.spec(run_id)
    spec, _ = await with_current_sandbox(journal, Spec.model_validate(stored), LOCAL)
    await LOCAL.require_sandbox(journal.home, spec)
    with journal.claim(run_id) as owned:
        if _lacks_sandbox(owned.run) and journal.spec(run_id) == stored:
            owned.save_spec(spec.frozen())
            conclude(owned, Status.QUEUED)


def _lacks_sandbox(run: RunRecord) -> bool:
    return any(wait.path == SANDBOX_WAIT for wait in run.waits)
