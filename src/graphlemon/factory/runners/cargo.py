"""What `cargo test` prints."""

import re

from graphlemon.factory.runners.outcomes import Outcome, Report, Status

_TARGET = re.compile(r"^ +(?:Running (?:(unittests )?(\S+) \(.*\))|Doc-tests \S+)$", re.M)
_RUN = re.compile(r"^running \d+ tests?$", re.M)
_TEST = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. ", re.M)
_VERDICT = re.compile(r"(ok|FAILED|ignored)(?:, .*)?$", re.M)
_DETAIL = re.compile(r"^---- (.+) stdout ----$", re.M)
_COMPILE_ERROR = re.compile(r"^error(?:\[\w+\])?: .*\n +--> (.+?):\d+:\d+\n(?:.+\n)*", re.M)
_STATUS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def read_cargo(stdout: str, stderr: str) -> Report:
    runs = _RUN.split(stdout)[1:]
    both = f"{stdout}\n{stderr}"
    if not runs and "error: could not compile" in both:
        errors = _COMPILE_ERROR.finditer(both)
        return [Outcome(error[1], "failed", error[0]) for error in errors] or None
    # Cargo names each test program on stderr, and the programs report on stdout.
    files = ["" if unit else file for unit, file in _TARGET.findall(both)]
    if len(files) != len(runs):
        files = [""] * len(runs)
    outcomes = [
        outcome for file, run in zip(files, runs, strict=True) for outcome in _read_run(file, run)
    ]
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
        outcomes.append(Outcome(test_id, _STATUS[verdict], messages.get(name, "")))
    if "\ntest result: " not in run:
        outcomes.append(Outcome(file or "unittests", "failed", "The test program crashed."))
    return outcomes
