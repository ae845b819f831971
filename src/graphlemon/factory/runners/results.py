"""What a test command did, test by test."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from graphlemon.factory.runners.cargo import read_cargo
from graphlemon.factory.runners.go import read_go
from graphlemon.factory.runners.ids import Index
from graphlemon.factory.runners.jest import read_jest
from graphlemon.factory.runners.junit import read_junit
from graphlemon.factory.runners.mocha import read_mocha
from graphlemon.factory.runners.outcomes import Outcome, Report, Status
from graphlemon.factory.runners.tap import read_tap
from graphlemon.factory.runners.unittest_log import read_unittest
from graphlemon.factory.runners.vitest import read_tap_and_vitest
from graphlemon.factory.runners.wrapping import ROOT_NOTE
from graphlemon.text import tail

_BEST_FIRST: list[Status] = ["passed", "skipped", "failed"]
_COLOUR = re.compile(r"\x1b(\[[\d;]*m|\(B)")
_MESSAGE_LIMIT = 1200


class TestRun(BaseModel):
    """`tests` is None when nothing reported per test, and empty when there are no tests."""

    __test__: ClassVar[bool] = False
    # A slot, unlike a private attribute, is neither copied nor compared.
    __slots__ = ("_index",)
    model_config = ConfigDict(frozen=True)

    code: int
    tests: dict[str, Status] | None = None
    messages: dict[str, str] = {}
    causes: dict[str, list[str]] = {}
    """For each failed id, one text for each of its failures, which is the same in every run."""
    cases: dict[str, int] = {}
    """How many cases passed or failed under an id, if more than one did."""
    unloaded: list[str] = []
    """The failed ids that stand for other tests, which never ran."""
    output: str = ""

    def matching(self, test_id: str) -> dict[str, Status]:
        """The reported tests that an id means.

        For a test that never ran because its file did not load, this is the file's entry.
        """
        tests = self.tests or {}
        index: Index | None = getattr(self, "_index", None)
        if index is None:
            object.__setattr__(self, "_index", index := Index(tests))
        found = index.find(test_id) or [
            holder for holder in index.around(test_id) if tests[holder] != "passed"
        ]
        return {reported: tests[reported] for reported in found}


def read_results(code: int, stdout: str, stderr: str, reports: Sequence[str]) -> TestRun:
    """Printed results count only when no file holds a report, because tests can print too."""
    roots = [text.removeprefix(ROOT_NOTE) for text in reports if text.startswith(ROOT_NOTE)]
    stdout, stderr, *files = (_clean(text, roots) for text in (stdout, stderr, *reports))
    outcomes = _joined([_read_file(text) for text in files])
    if outcomes is None:
        printed = [read_tap_and_vitest(stdout), read_jest(stdout), read_mocha(stdout, stderr)]
        printed += [read_unittest(stderr), read_unittest(stdout)]
        printed += [read_go(stdout, stderr), read_cargo(stdout, stderr)]
        outcomes = _joined(printed)
    worst: dict[str, Outcome] = {}
    for outcome in outcomes or []:
        earlier = worst.get(outcome.id, outcome)
        worst[outcome.id] = max(earlier, outcome, key=lambda one: _BEST_FIRST.index(one.status))
    ran = Counter(one.id for one in outcomes or [] if one.status != "skipped")
    failures = [one for one in outcomes or [] if one.status == "failed"]
    causes = defaultdict(list)
    for one in failures:
        causes[one.id].append(re.sub(r"\d+", "N", one.message.strip().split("\n")[-1]))
    return TestRun(
        causes={name: sorted(texts) for name, texts in causes.items()},
        cases={name: count for name, count in ran.items() if count > 1},
        unloaded=sorted({one.id for one in failures if one.unloaded}),
        code=code,
        tests=None if outcomes is None else {name: one.status for name, one in worst.items()},
        messages={
            name: tail(one.message, _MESSAGE_LIMIT)
            for name, one in worst.items()
            if one.status == "failed"
        },
        output=f"{tail(stdout)}\n{tail(stderr)}".strip(),
    )


def _clean(text: str, roots: list[str]) -> str:
    """Ids must not depend on which worktree the tests ran in."""
    for root in roots:
        text = text.replace(f"file://{root}/", "").replace(f"{root}/", "")
    return _COLOUR.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"))


def _read_file(text: str) -> Report:
    return read_junit(text) if text.lstrip().startswith("<") else read_tap(text)


def _joined(reports: list[Report]) -> Report:
    if all(report is None for report in reports):
        return None
    return [outcome for report in reports for outcome in report or []]
