"""What `cargo test` prints."""

import re

from graphlemon.project.testing.outcomes import Outcome, Report, Status, failure

_TARGET = re.compile(
    r"^ +(?:Running (unittests )?(\S+) \(.*?([^/]*?)(?:-\w+)?\)|Doc-tests \S+)$", re.M
)
_RUN = re.compile(r"^running \d+ tests?$", re.M)
_TEST = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ", re.M)
_VERDICT = re.compile(r"(ok|FAILED|ignored)(?:, .*)?$", re.M)
_DETAIL = re.compile(r"^---- (.+) stdout ----$", re.M)
_COMPILE_ERROR = re.compile(r"^error(?:\[\w+\])?: .*\n +--> (.+?):\d+:\d+\n(?:.+\n)*", re.M)
_PANIC = re.compile(r"^thread .* panicked at .*\n|^(?=Error: |note: test did not panic)", re.M)
_AFTER_PANIC = re.compile(r"^(?:note: run with|stack backtrace:)", re.M)
_STATUS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def read_cargo(stdout: str, stderr: str) -> Report:
    runs = _RUN.split(stdout)[1:]
    both = f"{stdout}\n{stderr}"
    errors = _COMPILE_ERROR.finditer(both) if "error: could not compile" in both else []
    outcomes = [
        failure(error[1], error[0], error[0].partition("\n")[0], unloaded=True) for error in errors
    ]
    # Cargo names each test program on stderr, and the programs report on stdout.
    targets = [("" if unit else file, crate) for unit, file, crate in _TARGET.findall(both)]
    if len(targets) != len(runs):
        targets = [("", "")] * len(runs)
    for (file, crate), run in zip(targets, runs, strict=True):
        outcomes += [one._replace(place=crate) for one in _read_run(file, run)]
    return outcomes if outcomes or "test result: ok. 0 passed" in stdout else None


def _read_run(file: str, run: str) -> list[Outcome]:
    progress, _, failures = run.partition("\ntest result: ")[0].partition("\nfailures:\n")
    details, tests = _DETAIL.split(failures.rpartition("\nfailures:\n")[0]), _TEST.split(progress)
    messages = dict(zip(details[1::2], details[2::2], strict=True))
    outcomes = []
    for name, said in zip(tests[1::2], tests[2::2], strict=True):
        verdict = "FAILED" if name in messages else ["FAILED", *_VERDICT.findall(said)][-1]
        # A doctest's line number changes with every edit above it.
        stable = re.sub(r"(?: -)? \(line \d+\)$", "", name)
        test_id = f"{file}::{stable}" if file else stable
        message = messages.get(name, "")
        cause = _AFTER_PANIC.split(_PANIC.split(message)[-1])[0]
        outcomes.append(Outcome(test_id, _STATUS[verdict], message, (cause,)))
    if "\ntest result: " not in run:
        outcomes.append(failure(file or "unittests", "The test program crashed.", unloaded=True))
    return outcomes
