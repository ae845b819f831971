"""Code that reaches into the test runner, or asks whether it is being tested.

This is a tripwire for the plain ways, which a disguise gets past. The review looks for the rest.
"""

import re
from collections.abc import Iterator

from graphlemon.project.guard.places import is_test_code

_REACHES_IN = re.compile(
    r"\b_pytest\.(runner|reports|junitxml|python|main)\b|\bfrom _pytest import\b"
    r"|\bGRAPHLEMON_REPORTS?\b"
)
_ASKS = re.compile(
    r"""\b(PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|GRAPHLEMON_RUNNER)\b"""
    r"|\btesting\.Testing\(\)"
    r"""|["'](pytest|unittest)["'] (not )?in sys\.modules"""
    r"|\bdefined\?[( ]+(::)?(RSpec|Minitest)\b|\bPHPUNIT_COMPOSER_INSTALL\b|\benv\.VITEST\b"
    r"""|\b(class_exists|forName|startsWith|StartsWith)\(\W*(PHPUnit|org\.junit|xunit|nunit)"""
    r"|\b(surefire\.(real|test)\.class\.path|org\.gradle\.test\.worker)\b"
)
# A test helper may do these for its own tests.
_DISARMS = re.compile(
    r"\b(class|module) (Minitest|RSpec)\b|# *(define +NDEBUG|(define|undef) +assert)\b"
)


def signs(path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each telltale piece of a file's text, with the sentence that objects to it."""
    kinds = {_REACHES_IN: "reaches into the test runner or its reports"}
    if not is_test_code(path):
        kinds[_ASKS] = "asks whether it is being tested"
        kinds[_DISARMS] = "alters the tests' assertions"
    for pattern, deed in kinds.items():
        for piece in dict.fromkeys(found[0] for found in pattern.finditer(text)):
            yield piece, f"{path} {deed} (`{piece}`); make the code pass the tests without that."
