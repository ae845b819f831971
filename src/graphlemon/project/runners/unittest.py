"""unittest, which is read from the log that it prints with -v, or that the hook copies."""

import json
import re
from collections import defaultdict

from graphlemon.project.reports.causes import of_traceback
from graphlemon.project.reports.outcomes import Outcome, Report, Status, failure, joined
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks.python import PYTHON, PYTHON_HOOK

_TITLE = r"(?P<name>[\w.]++) \((?P<owner>[\w.<>]++)\)"
# Before 3.11, a test with a failed subtest leaves its line open for the next test.
_START = re.compile(rf"(?<![\w.])(?<!  ){_TITLE}(?:\n(?!\S+ \(\S+\) \.\.\. ).*?)? \.\.\. ")
_VERDICT = re.compile(r"(ok|skipped ['\"].*|expected failure|unexpected success)$", re.M)
_FAILURE = re.compile(rf"(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_TITLE}")
_RULE = re.compile(r"^={70}\n(?=FAIL: |ERROR: |UNEXPECTED SUCCESS: )", re.M)
_END = re.compile(r"^-{70}\nRan (\d+) tests? in .*", re.M)
_UNLOADED = re.compile(r"ERROR: (setUp(Class|Module) |\S+ \(unittest\.loader\.)")
_DASHES, _ENDED = "-" * 70 + "\n", "The run ended here."
_STATUS: dict[str, Status] = {"ok": "passed", "unexpected success": "failed"}


def _read_log(text: str) -> Report:
    *finished, unfinished = _END.split(text)
    runs = [
        _read_run(log, finished=True) if count != "0" or _RULE.search(log) else []
        for log, count in zip(finished[::2], finished[1::2], strict=True)
    ]
    return joined(*runs, _read_run(unfinished, finished=False))


def _read_run(log: str, *, finished: bool) -> Report:
    progress, *failures = _RULE.split(log)
    starts = [start for start in _START.finditer(progress) if "." in start["owner"] or finished]
    if not starts and not progress.lstrip().startswith("ERROR"):
        return None  # Without -v only failures have names, which would read as "none passes".
    accounts: dict[str, list[str]] = defaultdict(list)
    for text in failures:
        if title := _FAILURE.match(text):
            accounts[_id(title, text)].append(text)
    outcomes = []
    ends = [start.start() for start in starts[1:]] + [len(progress)]
    for start, end in zip(starts, ends, strict=False):
        said = progress[start.end() : end]
        verdicts = [found[1]] if (found := _VERDICT.match(said)) else _VERDICT.findall(said)
        if not finished and start is starts[-1]:
            outcomes.append(failure(_id(start), f"{_ENDED}\n{said}", _ENDED, unloaded=True))
        elif verdicts and (verdicts[-1] == "ok" or _id(start) not in accounts):
            outcomes.append(Outcome(_id(start), _STATUS.get(verdicts[-1], "skipped"), said))
        elif not finished:
            outcomes.append(failure(_id(start), said, ""))
    return outcomes + [_failed(*account) for account in accounts.items()] or None


def _failed(test_id: str, accounts: list[str]) -> Outcome:
    """A subtest's values follow its title."""
    causes = tuple(
        f"{of_traceback(text.partition(_DASHES)[2])}\n{_FAILURE.sub('', text.splitlines()[0])}"
        for text in accounts
    )
    unloaded = any(map(_UNLOADED.match, accounts))
    return Outcome(test_id, "failed", "\n".join(accounts), causes, unloaded)


def _id(title: re.Match[str], account: str = "") -> str:
    name, owner = title["name"], title["owner"]
    if owner.startswith("unittest.loader."):
        is_module = "Failed to import test module" in account or "ModuleSkipped" in owner
        return name.replace(".", "/") + ".py" if is_module else name
    if name in ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule"):
        return owner
    return owner if owner.endswith("." + name) and owner.count(".") > 1 else f"{owner}.{name}"


RUNNER = Runner(
    name="unittest",
    recognises=lambda program, arguments: program == "unittest",
    report_flags="-vv",  # It means `-v`, and the hook can tell it from the project's own.
    fail_fast_flags=("-f", "--failfast"),
    hooks=(PYTHON_HOOK,),
    is_complete_unaided=lambda command: " -v" in command or " --verbos" in command,
    read_output=lambda stdout, stderr: joined(_read_log(stdout), _read_log(stderr)),
    read_hook_file=_read_log,
    result_lines=r".*\) \.\.\. |(FAILED|skipped)\b|Ran \d+ test|[-=]{70}$|(FAIL|ERROR): \w+ \(",
    cannot_start="Start directory is not importable",
    narrowing=Narrowing(value=json.dumps, reports_unloaded=True),
    guarded=Guarded(
        modules="unittest|doctest", test_detection=r"""["']unittest["'] (not )?in sys\.modules"""
    ),
    stack=PYTHON,
)
