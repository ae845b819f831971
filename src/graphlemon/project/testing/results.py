"""What a test command did, test by test."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from graphlemon.project.reports.causes import TEMPORARY, steady
from graphlemon.project.reports.junit import read_junit
from graphlemon.project.reports.outcomes import Outcome, Report, Status, failure, joined
from graphlemon.project.reports.tap import TAP_LINES, read_tap
from graphlemon.project.runners import all_runners, any_runners
from graphlemon.project.testing.ids import Index, in_folder
from graphlemon.project.testing.instrumentation import ROOT_NOTE, RUNNER_NOTE, TEMPORARY_NOTE
from graphlemon.text import tail

# Among the cases of one id, a skipped one says least. `cases` shows if one of two stops running.
_WEAKEST_FIRST: list[Status] = ["skipped", "passed", "failed"]
RESULT_LINES = any_runners(lambda one: one.result_lines, r".*# graphlemon: \d+ ", TAP_LINES).pattern
"""Matches the start of each printed line that says which tests ran, and how they ended."""
_RUNNING_NOTE = "graphlemon was running these tests:\n"  # The hooks keep such a file up to date.
# A test may have left its last line open, and a tool such as pnpm puts a name before each line.
_MARK = re.compile(r"# graphlemon: (\d+) (?:starts (\w+) ?(.*)|ends)\n?")
_COLOUR = re.compile(r"\x1b(\[[\d;]*m|\(B)")
_STOPPED_EARLY = "It ended before it had run and reported every test."
_MESSAGE_LIMIT = 1200


class TestRun(BaseModel):
    """One run of a test command, as the journal stores it."""

    __test__: ClassVar[bool] = False
    # A slot, unlike a private attribute, is neither copied nor compared.
    __slots__ = ("_index",)
    model_config = ConfigDict(frozen=True)

    code: int
    tests: dict[str, Status] | None = None
    """It is None when nothing reported per test, and empty when there are no tests."""
    messages: dict[str, str] = {}
    causes: dict[str, list[str]] = {}
    """For each failed id, one text for each of its failures, which is the same in every run."""
    cases: dict[str, int] = {}
    """How many cases passed or failed under an id, if more than one did."""
    unloaded: list[str] = []
    """The failed ids that stand for other tests, which never ran."""
    runners: dict[str, str] = {}
    """For each failed id that can be run alone, the runner that reported it."""
    usual_runner: str = ""
    """The runner that reported most of the passed ids, if it is known."""
    other_runners: dict[str, str] = {}
    """The runner of each other passed id."""
    output: str = ""

    def runner_of(self, passed_id: str) -> str:
        return self.other_runners.get(passed_id, self.usual_runner)

    def having(self, status: Status) -> list[str]:
        return [name for name, reported in (self.tests or {}).items() if reported == status]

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


def read_results(
    code: int, stdout: str, stderr: str, reports: Sequence[str], *, folders: bool = True
) -> TestRun:
    """Every runner's results, from files and output, but not what a known runner's tests print.

    Args:
        code: The exit code of a line that `reporting` made.
        stdout: What it printed on standard output.
        stderr: What it printed on standard error.
        reports: The text of each file that it left in $GRAPHLEMON_REPORTS.
        folders: Whether an id starts with the folder that its runner ran in.
    """
    stdout, stderr, *files = (_cleaned(text, reports) for text in (stdout, stderr, *reports))
    filed = [_read_file(text, folders=folders) for text in files]
    outcomes = joined(*filed, *map(_read_printed, _sections(stdout, stderr)))
    if outcomes:  # With no other results, the lack of any says as much.
        for text, report in zip(files, filed, strict=True):
            if (start := _unfinished(text)) and not any(one.unloaded for one in report or []):
                name = " ".join(f"{start[2]} {start[3]} stopped early".split())
                outcomes.append(failure(name, _STOPPED_EARLY, unloaded=True))
    elif outcomes is None and says_no_tests(f"{stdout}\n{stderr}"):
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

    # No hook marks the results of a runner that is narrowed by a flag, so the line names it.
    flagged = _noted(RUNNER_NOTE, reports)
    ran = Counter(one.id for one in outcomes or [] if one.status != "skipped")
    passed = {x.id: _narrowing_runner([x], flagged) for x in outcomes or [] if x.status == "passed"}
    usual = next((name for name, _ in Counter(passed.values()).most_common(1)), "")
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
        runners={
            name: runner
            for name, cases in failures.items()
            if (runner := _narrowing_runner(cases, flagged))
        },
        usual_runner=usual,
        other_runners={name: runner for name, runner in passed.items() if runner != usual},
        output=f"{tail(_MARK.sub('', stdout))}\n{tail(_MARK.sub('', stderr))}".strip(),
    )


def unfinished_tests(stdout: str, reports: Sequence[str]) -> list[str]:
    """The tests that were under way when their command was stopped. See `read_results`."""
    notes = [_cleaned(text, reports) for text in _noted(_RUNNING_NOTE, reports)]
    names = [name for note in notes for name in note.split("\n") if name]
    names += [name for runner in all_runners().values() for name in runner.running_tests(stdout)]
    return list(dict.fromkeys(names))


def says_no_tests(output: str) -> bool:
    return bool(any_runners(lambda one: one.no_tests and f"^(?:{one.no_tests})").search(output))


def _narrowing_runner(cases: list[Outcome], flagged: list[str]) -> str:
    """The runner that reported all these cases of one id, if it can run them alone."""
    unmarked = flagged[0] if len(flagged) == 1 else ""
    name, *others = {one.runner or unmarked for one in cases}
    runner = all_runners().get(name)
    if others or not runner or not runner.narrowing:
        return ""
    is_unloaded = any(one.unloaded for one in cases)
    return name if runner.narrowing.reports_unloaded or not is_unloaded else ""


def _cleaned(text: str, reports: Sequence[str]) -> str:
    """Ids and causes must not depend on which worktree the tests ran in."""
    for root in _noted(ROOT_NOTE, reports):
        text = text.replace(f"file://{root}/", "").replace(f"{root}/", "")
        text = re.sub(rf"{re.escape(root)}(?![\w.-])", ".", text)
    return _COLOUR.sub("", text.removeprefix("\ufeff").replace("\r\n", "\n"))


def _noted(note: str, reports: Sequence[str]) -> list[str]:
    return [text.removeprefix(note) for text in reports if text.startswith(note)]


def _read_file(text: str, *, folders: bool) -> Report:
    if not (start := _MARK.match(text)):
        readers = [runner.read_file for runner in all_runners().values() if runner.read_file]
        readers.append(read_junit if text.lstrip().startswith("<") else read_tap)
        return next((found for read in readers if (found := read(text)) is not None), None)
    runner = all_runners().get(start[2])
    report = (
        runner.read_hook_file(_MARK.sub("", text)) if runner and runner.read_hook_file else None
    )
    folder = start[3].rpartition("/")[0] if folders else ""
    report = report and [one._replace(id=in_folder(folder, one.id)) for one in report]
    return _placed(report, start[2], start[3]) if report or not _unfinished(text) else None


def _unfinished(text: str) -> re.Match[str] | None:
    """The first line of a hook's file that lacks its last."""
    start = _MARK.match(text)
    return start if start and not text.endswith(" ends\n") else None


@dataclass
class _Section:
    """What one run of a runner printed, between the marks that the hooks put around it."""

    runner: str = ""  # It is empty for what no known runner printed.
    place: str = ""  # Its folder, and its tox environment or nox session.
    streams: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))


def _sections(stdout: str, stderr: str) -> list[_Section]:
    """Runs may overlap, as under `make -j`, and then each is given all that was printed."""
    unmarked = _Section()
    marked: dict[tuple[str, int], _Section] = defaultdict(_Section)
    for stream, text in enumerate((stdout, stderr)):
        running: dict[str, _Section] = {}
        runs: Counter[str] = Counter()
        at = 0
        for mark in [*_MARK.finditer(text), None]:
            for section in running.values() or [unmarked]:
                section.streams[stream].append(text[at : mark.start() if mark else None])
            if mark is None:
                break
            at, pid = mark.end(), mark[1]
            if not mark[2]:
                running.pop(pid, None)
            elif pid not in running:  # With `2>&1` each mark comes twice.
                runs[pid] += 1
                running[pid] = section = marked[pid, runs[pid]]
                section.runner, section.place = mark[2], mark[3].strip()
    return [unmarked, *marked.values()]


def _read_printed(section: _Section) -> Report:
    stdout, stderr = map("".join, section.streams)
    if not section.runner:
        rest = any_runners(lambda runner: runner.ignored_output).sub("", stdout)
        reports = (
            one.read_output(stdout if one.ignored_output else rest, stderr)
            for one in all_runners().values()
            if one.read_output
        )
        return joined(read_tap(rest), *reports)
    runner = all_runners().get(section.runner)
    if not runner or runner.read_hook_file:
        return None
    report = runner.read_output(stdout, stderr) if runner.read_output else read_tap(stdout)
    return _placed(report, runner.name, section.place)


def _placed(report: Report, runner: str, place: str) -> Report:
    return report and [
        one._replace(place=" ".join(f"{runner} {place} {one.place}".split()), runner=runner)
        for one in report
    ]
