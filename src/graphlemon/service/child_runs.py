"""Starting and stopping a run's own process, and counting its crashes."""

import logging
import os
import subprocess
import sys
from contextlib import suppress

from graphlemon.journal import ENDED, Failure, Journal, JournalError, Owned, Status
from graphlemon.runs.driver import conclude
from graphlemon.service import run_process

log = logging.getLogger(__name__)

MOST_CRASHES = 3


class ChildRun:
    """`by_force` takes the run from an owner that has been given up for lost."""

    def __init__(self, journal: Journal, run_id: str, *, by_force: bool = False) -> None:
        self._journal, self._run_id = journal, run_id
        self._epoch_before = self._epoch()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", run_process.__name__, run_id, *["--by-force"] * by_force],
            env={**os.environ, "GRAPHLEMON_HOME": str(journal.home)},
            stdin=subprocess.PIPE,
            stdout=sys.stderr.fileno(),
            start_new_session=True,
        )
        self.was_stopped = False

    def stop(self) -> None:
        """Tells the run to stop as on Ctrl-C. Call it also once the process has ended."""
        assert self.process.stdin is not None
        self.was_stopped |= self.process.returncode is None
        self.process.stdin.close()

    def crashes_in_a_row(self, before: int) -> int:
        # One that died before it took the run, as during an upgrade, says nothing of the run.
        took_it = self._epoch_before is not None and self._epoch() not in (None, self._epoch_before)
        crashed = not self.was_stopped and self.process.returncode not in (0, run_process.HELD_UP)
        return before + 1 if took_it and crashed else 0

    def give_up(self, logs: str) -> None:
        """Fails the run, so that it is not started for ever."""
        code = self.process.returncode
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        why = (
            f"Its process crashed {MOST_CRASHES} times in a row, lastly with {how}. "
            f"Look in {logs}, at its `call` nodes and for a lack of memory, then resume it."
        )
        log.error("%s: %s", self._run_id, why)
        with suppress(Owned), self._journal.claim(self._run_id) as owned:
            if owned.run.status not in ENDED:
                conclude(owned, Status.FAILED, [Failure("", why)])

    def _epoch(self) -> int | None:
        with suppress(JournalError):
            return next((run.epoch for run in self._journal.runs_called([self._run_id])), None)
        return None
