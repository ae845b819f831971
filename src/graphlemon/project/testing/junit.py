"""JUnit XML."""

import re
from collections import defaultdict
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphlemon.project.testing.causes import of_javascript, of_pytest
from graphlemon.project.testing.outcomes import Outcome, Report

_BETWEEN_DOCUMENTS = re.compile(r"(?<=>)(?=<\?xml [^>]*>\s*<testsuite)")
_SUBTEST_COUNT = re.compile(r"contains \d+ failed subtests?")


def read_junit(text: str) -> Report:
    """Read one document, or several in a row. A malformed one is no report."""
    roots = [root for part in _BETWEEN_DOCUMENTS.split(text) if (root := _parse(part)) is not None]
    if not roots:
        return None
    outcomes = []
    for root in roots:
        from_pytest = any(suite.get("name") == "pytest" for suite in root.iter("testsuite"))
        # An interrupted pytest leaves a nameless case, with no failure in it.
        cases = [case for case in root.iter("testcase") if case.get("name")]
        if from_pytest:
            outcomes += _pytest_outcomes(cases)
        else:
            outcomes += [_outcome(_plain_id(case), [*case], _plain_cause) for case in cases]
    return outcomes


def _parse(text: str) -> Element | None:
    try:
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError):
        return None
    return root if root.tag in ("testsuites", "testsuite") else None


def _pytest_outcomes(cases: list[Element]) -> list[Outcome]:
    """An error in teardown is a second case in the XML, though the test ran once."""
    parts: dict[str, list[Element]] = defaultdict(list)
    for case in cases:
        parts[_node_id(case)] += case
    return [_outcome(test_id, children, _pytest_cause) for test_id, children in parts.items()]


def _outcome(test_id: str, children: list[Element], cause: Callable[[Element], str]) -> Outcome:
    failures = [child for child in children if child.tag in ("failure", "error")]
    if not failures:
        skipped = any(child.tag == "skipped" for child in children)
        return Outcome(test_id, "skipped" if skipped else "passed")
    message = "\n".join(child.text or child.get("message", "") for child in failures)
    # Pytest adds a failure that only counts those of the subtests.
    own = [child for child in failures if not _SUBTEST_COUNT.fullmatch(child.text or "")]
    unloaded = any(child.get("message") == "collection failure" for child in failures)
    return Outcome(test_id, "failed", message, tuple(map(cause, own)), unloaded)


def _pytest_cause(failure: Element) -> str:
    return of_pytest(failure.text or failure.get("message", ""))


def _plain_cause(failure: Element) -> str:
    """Java and C# write their stacks as JavaScript does."""
    text = re.sub(r"\n\s+\.\.\. \d+ more", "", failure.text or "")
    return "\n".join([failure.get("type", ""), failure.get("message", ""), of_javascript(text)])


def _plain_id(case: Element) -> str:
    owner, name = case.get("classname", ""), case.get("name", "")
    return name if owner in ("", name) else f"{owner}::{name}"


def _node_id(case: Element) -> str:
    """Undo pytest's spelling of `tests/test_a.py::TestB` as `tests.test_a.TestB`."""
    owner, name, file = case.get("classname", ""), case.get("name", ""), case.get("file", "")
    if not owner:
        return file or name.replace(".", "/") + ".py"
    module = file.removesuffix(".py").replace("/", ".")
    if file and (owner + ".").startswith(module + "."):
        classes = owner[len(module) :].split(".")[1:]
    else:
        # `file` is where the test was defined, which for an inherited one is somewhere else.
        parts, classes = owner.split("."), []
        while len(parts) > 1 and parts[-1].lstrip("_")[:1].isupper():
            classes.insert(0, parts.pop())
        folder = file[: file.rfind("/") + 1]
        path = "/".join(parts) + ".py"
        shares_folder = path.startswith(folder.replace(".", "/"))
        file = folder + path[len(folder) :] if shares_folder else path
    return "::".join([file, *classes, name])
