"""A pass over a run with nobody present, where what stops it must be left in the journal.

A run that finds no sandbox waits, and goes on by itself once that is mended.
"""

import logging
from contextlib import suppress
from pathlib import Path

from graphlemon.agents.protocol import NoLogin
from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.journal import ENDED, Cause, Failure, Journal, Owned, RunRecord, Status
from graphlemon.process.orphans import supervising
from graphlemon.process.probe import sandbox_problem
from graphlemon.runs.current_settings import SANDBOX_WAIT, with_current_sandbox
from graphlemon.runs.deployment import LOCAL, deployment_of
from graphlemon.runs.driver import Watcher, conclude
from graphlemon.runs.executor_setup import ANY_LOGIN
from graphlemon.runs.launching import go_on
from graphlemon.runs.sandboxing import NoSandbox
from graphlemon.runs.spec import Spec
from graphlemon.settings import home_folder, load_home_settings, load_settings

log = logging.getLogger(__name__)


async def make_pass(run_id: str, *, by_force: bool) -> None:
    home = home_folder()
    load_home_settings(home)  # A mistake in these is no fault of this run's.
    with (
        Journal(home) as journal,
        supervising(home),
        suppress(Owned),
        journal.claim(run_id, by_force=by_force) as owned,
    ):
        # It may have been cancelled, stopped or finished by hand since it was chosen.
        if owned.run.status in ENDED or not journal.queue.has(run_id):
            return
        spec = Spec.model_validate(journal.spec(run_id))
        await deployment_of(journal, owned.run).enter(home, spec)
        try:
            await go_on(journal, owned, spec, Watcher(is_service=True))
        except NoLogin as error:
            journal.holds.begin(ANY_LOGIN, Cause.LOGIN, str(error))
            owned.run.parked = Cause.LOGIN
            conclude(owned, Status.WAITING, waits=[Failure("", str(error))])
        except NoSandbox as error:
            owned.run.parked = None
            conclude(owned, Status.WAITING, waits=[Failure(SANDBOX_WAIT, str(error))])
        except BadInput as error:
            conclude(owned, Status.FAILED, [Failure("", str(error))])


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
        if not _lacks_sandbox(run) or (run.repo or run.id) in refused:
            continue
        try:
            stored = journal.spec(run.id)
            spec, _ = await with_current_sandbox(journal, Spec.model_validate(stored), LOCAL)
            await LOCAL.require_sandbox(journal.home, spec)
            with journal.claim(run.id) as owned:
                if _lacks_sandbox(owned.run) and journal.spec(run.id) == stored:
                    owned.save_spec(spec.frozen())
                    conclude(owned, Status.QUEUED)
        except GraphlemonError:
            refused.add(run.repo or run.id)


def _lacks_sandbox(run: RunRecord) -> bool:
    return any(wait.path == SANDBOX_WAIT for wait in run.waits)
