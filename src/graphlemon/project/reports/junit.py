"""Reading JUnit XML."""

import re
from collections.abc import Callable
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphlemon.project.reports.causes import of_javascript
from graphlemon.project.reports.outcomes import Outcome, Report

_BETWEEN_DOCUMENTS = re.compile(r"(?<=>)(?=<\?xml [^>]*>\s*<testsuite)")


def read_junit(text: str) -> Report:
    if not (roots := documents(text)):
        return None
    return [outcome(_id(case), [*case], _cause) for root in roots for case in cases(root)]


def documents(text: str) -> list[Element]:
    """The root of one document, or of several in a row. A malformed one is left out."""
    roots = []
    for part in _BETWEEN_DOCUMENTS.split(text):
        with suppress(ElementTree.ParseError, ValueError):
            roots.append(ElementTree.fromstring(part.strip()))
    return [root for root in roots if root.tag in ("testsuites", "testsuite")]


def cases(root: Element) -> list[Element]:
    """An interrupted run can leave a nameless case, with no failure in it."""
    return [case for case in root.iter("testcase") if case.get("name")]


def outcome(test_id: str, children: list[Element], cause: Callable[[Element], str]) -> Outcome:
    """The outcome that a case's `children` give. `cause` reads one failure or error among them."""
    failures = [child for child in children if child.tag in ("failure", "error")]
    if not failures:
        skipped = any(child.tag == "skipped" for child in children)
        return Outcome(test_id, "skipped" if skipped else "passed")
    message = "\n".join(child.text or child.get("message", "") for child in failures)
    return Outcome(test_id, "failed", message, tuple(map(cause, failures)))


def _cause(failure: Element) -> str:
    """Java and C# write their stacks as JavaScript does."""
    text = re.sub(r"\n\s+\.\.\. \d+ more", "", failure.text or "")
    return "\n".join([failure.get("type", ""), failure.get("message", ""), of_javascript(text)])


def _id(case: Element) -> str:
    owner, name = case.get("classname", ""), case.get("name", "")
    return name if owner in ("", name) else f"{owner}::{name}"
