"""JUnit XML."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphlemon.factory.runners.outcomes import Outcome, Report

_BETWEEN_DOCUMENTS = re.compile(r"(?<=>)(?=<\?xml [^>]*>\s*<testsuite)")


def read_junit(text: str) -> Report:
    """Read one document, or several in a row. A malformed one is no report."""
    roots = [root for part in _BETWEEN_DOCUMENTS.split(text) if (root := _parse(part)) is not None]
    if not roots:
        return None
    outcomes = []
    for root in roots:
        from_pytest = any(suite.get("name") == "pytest" for suite in root.iter("testsuite"))
        name = _node_id if from_pytest else _plain_id
        # An interrupted pytest leaves a nameless case, with no failure in it.
        outcomes += [
            _outcome(name(case), case) for case in root.iter("testcase") if case.get("name")
        ]
    return outcomes


def _parse(text: str) -> Element | None:
    try:
        root = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError):
        return None
    return root if root.tag in ("testsuites", "testsuite") else None


def _outcome(test_id: str, case: Element) -> Outcome:
    for child in case:
        if child.tag in ("failure", "error"):
            return Outcome(test_id, "failed", child.text or child.get("message", ""))
    return Outcome(test_id, "passed" if case.find("skipped") is None else "skipped")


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
