"""A pass over a run with nobody present, where what stops it must be left in the journal."""

from contextlib import suppress

from graphlemon.agents.protocol import NoLogin
from graphlemon.errors import BadInput
from graphlemon.journal import ENDED, Cause, Failure, Journal, Owned, Status
from graphlemon.process import supervising
from graphlemon.runs.current_settings import SANDBOX_WAIT
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import Watcher, conclude, go_on
from graphlemon.runs.sandboxing import NoSandbox
from graphlemon.runs.spec import Spec
from graphlemon.runs.wiring import ANY_LOGIN
from graphlemon.settings import home_folder, load_home_settings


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
