"""One pass over one run, in a process that the service has started for it.

The service holds the other end of stdin. When that closes, on purpose or because the service was
killed, the run stops as it does on Ctrl-C. A supervisor would signal the run's commands as well,
and their deaths could be journalled as their results.
"""

import os
import signal
import sys
import threading
import time

from graphlemon.errors import GraphlemonError
from graphlemon.process.garbage_collection import collect_less_often

HELD_UP = os.EX_TEMPFAIL
"""The exit code for a trouble that is not the run's own, such as a full disk."""
_GRACE_SECONDS = 20


def main(run_id: str, *, by_force: bool) -> None:
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_stop_when_closed, args=(pipe,), daemon=True).start()
    collect_less_often()
    # These are slow to import, and a stop must be heard meanwhile.
    from graphlemon.runs.interruption import wait_for
    from graphlemon.service.passes import make_pass

    try:
        wait_for(lambda: make_pass(run_id, by_force=by_force))
    except KeyboardInterrupt:
        pass
    except (GraphlemonError, OSError) as error:
        print(f"{run_id}: {error}", file=sys.stderr)
        sys.exit(HELD_UP)


def _stop_when_closed(pipe: int) -> None:
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)  # A `call` node has blocked the event loop.


if __name__ == "__main__":
    main(sys.argv[1], by_force="--by-force" in sys.argv)
