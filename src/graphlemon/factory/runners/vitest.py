"""What `vitest --reporter=tap --reporter=junit` prints.

Its TAP does not say why a hook failed, and a project's settings may send its XML to a file.
So results come from the first, and their messages from the second.
"""

import re

from graphlemon.factory.runners.junit import read_junit
from graphlemon.factory.runners.outcomes import Report
from graphlemon.factory.runners.tap import read_tap

_XML = re.compile(r"^(<testsuites .*\n(?:(?!</?testsuites).*\n)*+</testsuites>)", re.M)


def read_tap_and_vitest(stdout: str) -> Report:
    parts = _XML.split(stdout)
    messages = {
        outcome.id.replace("::", " > ", 1): outcome.message
        for xml in parts[1::2]
        for outcome in read_junit(xml) or []
    }
    tap = "".join(parts[::2])
    if messages:  # Before it, a reporter of the project's own may show what the tests logged.
        tap = tap[max(tap.find("TAP version "), 0) :]
    outcomes = read_tap(tap)
    return outcomes and [
        one._replace(message=messages.get(one.id) or one.message) for one in outcomes
    ]
