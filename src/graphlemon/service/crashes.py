"""A run whose own process keeps crashing is failed, so that it is not started for ever."""

import logging
from contextlib import suppress

from graphlemon.journal import ENDED, Failure, Journal, Owned, Status
from graphlemon.runs.driver import conclude

log = logging.getLogger(__name__)

MOST_CRASHES = 3


def give_up(journal: Journal, run_id: str, code: int, logs: str) -> None:
    how = f"signal {-code}" if code < 0 else f"exit code {code}"
    why = (
        f"Its process crashed {MOST_CRASHES} times in a row, lastly with {how}. Look in {logs}, "
        "at its `call` nodes and for a lack of memory, then resume it."
    )
    log.error("%s: %s", run_id, why)
    with suppress(Owned), journal.claim(run_id) as owned:
        if owned.run.status not in ENDED:
            conclude(owned, Status.FAILED, [Failure("", why)])
