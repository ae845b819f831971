"""Code that reaches into the test runner, or asks whether it is being tested.

This finds only the plain ways, and a disguise gets past it. The review looks for the rest.
"""

import re
from collections.abc import Iterator

from graphlemon.project.guard.file_roles import is_test_code
from graphlemon.project.runners import any_runners

# These are the ways to ask under test runners that have no module in project/runners/.
_ASKS = (
    r"\bGRAPHLEMON_RUNNER\b"
    r"|\bdefined\?[( ]+(::)?(RSpec|Minitest)\b|\bPHPUNIT_COMPOSER_INSTALL\b"
    r"""|\b(class_exists|forName|startsWith|StartsWith)\(\W*(PHPUnit|org\.junit|xunit|nunit)"""
    r"|\b(surefire\.(real|test)\.class\.path|org\.gradle\.test\.worker)\b"
)
# A test helper may do these for its own tests.
_DISARMS = re.compile(
    r"\b(class|module) (Minitest|RSpec)\b|# *(define +NDEBUG|(define|undef) +assert)\b"
)


def signs(path: str, text: str) -> Iterator[tuple[str, str]]:
    """Each telltale piece of a file's text, with the sentence that objects to it."""
    reaches_in = any_runners(lambda runner: runner.guarded.internals, r"\bGRAPHLEMON_REPORTS?\b")
    kinds = {reaches_in: "reaches into the test runner or its reports"}
    if not is_test_code(path):
        asks = any_runners(lambda runner: runner.guarded.test_detection, _ASKS)
        kinds[asks] = "asks whether it is being tested"
        kinds[_DISARMS] = "alters the tests' assertions"
    for pattern, deed in kinds.items():
        for piece in dict.fromkeys(found[0] for found in pattern.finditer(text)):
            yield piece, f"{path} {deed} (`{piece}`); make the code pass the tests without that."
