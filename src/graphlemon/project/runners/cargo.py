"""`cargo test`, which is read from what it prints."""

import re

from graphlemon.project.hooks import Hook, called_by_path
from graphlemon.project.reports.outcomes import Outcome, Report, Status, failure
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks import Commands, Stack, Tree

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
_ID = re.compile(r"(?:\S+\.rs::)?((?:\w+::)*\w+)")
_SHIM = """
_part=before _run=run_marked _quiet=
for _word; do
  shift
  case $_part:$_word in
  before:test | before:t)
    set -- "$@" test --no-fail-fast
    _part=flags ;;
  before:-q | before:--quiet) _quiet=$_word ;;
  before:[!+-]*)
    set -- "$@" $_quiet "$_word"
    _part=other ;;
  flags:--no-fail-fast | flags:-q | flags:--quiet) ;;
  flags:--list | flags:--no-run | flags:--message-format*)
    set -- "$@" "$_word"
    _run=run_unmarked ;;
  *) set -- "$@" "$_word" ;;
  esac
done
[ $_part = flags ] || exec cargo "$@"
if [ -n "$GRAPHLEMON_ONLY_CARGO" ]; then
  case " $* " in *" -- "*) ;; *) set -- "$@" -- ;; esac
  set -- "$@" $GRAPHLEMON_ONLY_CARGO
fi
export CARGO_TERM_QUIET=false
$_run cargo "$@"
"""


def _read(stdout: str, stderr: str) -> Report:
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


def _running_tests(stdout: str) -> list[str]:
    begun = re.findall(r"(?m)^test (\S+) (?:has been running for over|\.\.\. \Z)", stdout)
    ended = set(re.findall(r"(?m)^test (\S+) \.\.\. (?:ok|FAILED)$", stdout))
    return [name for name in begun if name not in ended]


async def _detect(tree: Tree) -> Commands:
    if "Cargo.toml" not in tree.files:
        return Commands()
    # Otherwise a lock file that lacks a new dependency would be mended unseen, and delivered.
    locked = " --locked" if "Cargo.lock" in tree.files else ""
    return Commands(f"cargo fetch{locked}", "cargo test --workspace")


RUNNER = Runner(
    name="cargo",
    recognises=lambda program, arguments: program == "cargo" and "test" in arguments[:2],
    report_flags="--no-fail-fast",
    flags_after=lambda words: words.index("test"),
    conflicting_flags=("-q", "--quiet", "--no-fail-fast"),
    hooks=(Hook(shims={"cargo": _SHIM}, misses=called_by_path),),
    is_complete_unaided=lambda command: "--no-fail-fast" in command,
    read_output=_read,
    result_lines=r"test .* \.\.\. |test result: |running \d+ test| +(Running|Doc-tests) "
    r"|failures:$|(ok|FAILED|ignored)\b",
    running_tests=_running_tests,
    narrowing=Narrowing(lambda test_id: [found[1]] if (found := _ID.fullmatch(test_id)) else []),
    guarded=Guarded(
        files=r"nextest\.toml",
        keys=r"package\.autotests|workspace\.(exclude|default-.*)|profile\.test\..*"
        r"|(lib|bin\..*)\.(test|doctest|harness)|test\..*\.(test|harness|required-features)",
    ),
    stack=Stack(_detect, r"\bcargo ", priority=40, markers=r"Cargo\.toml"),
)
