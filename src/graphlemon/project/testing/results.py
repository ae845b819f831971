"""What a test command did, test by test."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from graphlemon.project.testing.cargo import read_cargo
from graphlemon.project.testing.causes import TEMPORARY, steady
from graphlemon.project.testing.go import read_go
from graphlemon.project.testing.ids import Index
from graphlemon.project.testing.javascript import read_javascript
from graphlemon.project.testing.jest import read_jest
from graphlemon.project.testing.junit import read_junit
from graphlemon.project.testing.mocha import read_mocha
from graphlemon.project.testing.outcomes import Outcome, Report, Status, failure, joined
from graphlemon.project.testing.sections import MARK, Section, sections
from graphlemon.project.testing.tap import read_tap
from graphlemon.project.testing.unittest_log import read_unittest
from graphlemon.project.testing.wrapping import ROOT_NOTE, TEMPORARY_NOTE
from graphlemon.text import tail

# Of the cases under one id, a skipped one says least. `cases` shows if one of two stops running.
_WEAKEST_FIRST: list[Status] = ["skipped", "passed", "failed"]
_FILE_READERS = {"pytest": read_junit, "unittest": read_unittest}
_PRINTED_READERS = {"go": read_go, "cargo": read_cargo}
# For a pytest that no hook reached, and so nothing marked.
_PYTEST_OUTPUT = re.compile(
    r"^=+ (?:test session starts|ERRORS|FAILURES|PASSES) =+$(?s:.*?)"
    r"(?:^=* ?\d+ \w+(?:, \d+ [\w ]+)* in [\d.]+s.*|\Z)",
    re.M,
)
_NO_TESTS = re.compile(
    r"^(No tests found, exiting|\W*Error: No test files found|no packages to test$)", re.M
)
RESULT_LINES = (
    r".*# graphlemon: \d+ | *(not )?ok( |$)|1\.\.\d|TAP version|Bail out!"
    r'|.*=== (RUN|CONT|NAME) |.*--- (PASS|FAIL|SKIP): |(FAIL|\?   )\t|.*"Output":"(ok|FAIL|\?) *\\t'
    r"|test .* \.\.\. |test result: |running \d+ test| +(Running|Doc-tests) |failures:$"
    r"|.*\) \.\.\. |(FAILED|ignored|skipped)\b|Ran \d+ test|[-=]{70}$|(FAIL|ERROR): \w+ \("
)
"""The lines of TAP, Go, cargo and unittest that say which tests ran, and how they ended."""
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
    runners: dict[str, str] = {}
    """For each failed id that can be run alone, the runner that reported it."""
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
    """Every runner's results, from files and output, but not what a known runner's tests print."""
    stdout, stderr, *files = (cleaned(text, reports) for text in (stdout, stderr, *reports))
    filed = [_read_file(text) for text in files]
    outcomes = joined(*filed, *map(_read_printed, sections(stdout, stderr)))
    if outcomes:  # With no other results, the lack of any says as much.
        outcomes += [
            _stopped(start)
            for text, report in zip(files, filed, strict=True)
            if (start := _unfinished(text)) and not any(one.unloaded for one in report or [])
        ]
    elif outcomes is None and _NO_TESTS.search(f"{stdout}\n{stderr}"):
        outcomes = []
    tests: dict[str, Status] = {}
    failures: dict[str, list[Outcome]] = defaultdict(list)
    for one in outcomes or []:
        tests[one.id] = max(tests.get(one.id, one.status), one.status, key=_WEAKEST_FIRST.index)
        if one.status == "failed":
            failures[one.id].append(one)
    temporary = sorted(_noted(TEMPORARY_NOTE, reports), key=len, reverse=True)

    def cause_of(text: str, place: str) -> str:
        text = (text.strip() or "It failed.") + (f"\n({place})" if place else "")
        for folder in filter(os.path.isabs, temporary):
            text = text.replace(folder.rstrip("/") + "/", TEMPORARY + "/")
        return steady(text)

    ran = Counter(one.id for one in outcomes or [] if one.status != "skipped")
    return TestRun(
        code=code,
        tests=None if outcomes is None else tests,
        messages={
            name: tail("\n".join(dict.fromkeys(one.message for one in cases)), _MESSAGE_LIMIT)
            for name, cases in failures.items()
        },
        causes={
            name: sorted(
                cause_of(cause, one.place) for one in cases for cause in one.causes or [""]
            )
            for name, cases in failures.items()
        },
        cases={name: count for name, count in ran.items() if count > 1},
        unloaded=[name for name, cases in failures.items() if any(one.unloaded for one in cases)],
        runners={name: runner for name, cases in failures.items() if (runner := _runner(cases))},
        output=f"{tail(MARK.sub('', stdout))}\n{tail(MARK.sub('', stderr))}".strip(),
    )


def _runner(cases: list[Outcome]) -> str:
    """Only Python's runners report a file that does not load, whichever tests are chosen."""
    runner = cases[0].runner
    can_be_chosen = runner in ("pytest", "unittest") or not any(one.unloaded for one in cases)
    return runner if can_be_chosen and all(one.runner == runner for one in cases) else ""


def cleaned(text: str, reports: Sequence[str]) -> str:
    """Ids and causes must not depend on which worktree the tests ran in."""
    for root in _noted(ROOT_NOTE, reports):
        text = text.replace(f"file://{root}/", "").replace(f"{root}/", "")
        text = re.sub(rf"{re.escape(root)}(?![\w.-])", ".", text)
    return _COLOUR.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"))


def _noted(note: str, reports: Sequence[str]) -> list[str]:
    return [text.removeprefix(note) for text in reports if text.startswith(note)]


def _read_file(text: str) -> Report:
    if not (start := MARK.match(text)):
        return read_junit(text) if text.lstrip().startswith("<") else read_tap(text)
    report = _FILE_READERS.get(start[2], read_javascript)(MARK.sub("", text))
    return _placed(report, start[2], start[3]) if report or not _unfinished(text) else None


def _unfinished(text: str) -> re.Match[str] | None:
    """The first line of a hook's file that lacks its last."""
    start = MARK.match(text)
    return start if start and not text.endswith(" ends\n") else None


def _stopped(start: re.Match[str]) -> Outcome:
    name = " ".join(f"{start[2]} {start[3]} stopped early".split())
    return failure(name, "It ended before it had run and reported every test.", unloaded=True)


def _read_printed(section: Section) -> Report:
    if section.runner:
        read = _PRINTED_READERS.get(section.runner)
        report = read(section.stdout, section.stderr) if read else None
        return _placed(report, section.runner, section.place)
    stdout, stderr = _PYTEST_OUTPUT.sub("", section.stdout), section.stderr
    return joined(
        *(read(stdout) for read in (read_tap, read_jest, read_unittest)),
        read_unittest(stderr),
        *(read(stdout, stderr) for read in (read_mocha, read_go, read_cargo)),
    )


def _placed(report: Report, runner: str, place: str) -> Report:
    return report and [
        one._replace(place=" ".join(f"{runner} {place} {one.place}".split()), runner=runner)
        for one in report
    ]
