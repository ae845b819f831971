"""`go test`, which is read from what it prints with -v or -json."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from graphlemon.project.hooks import Hook, called_by_path
from graphlemon.project.reports.outcomes import Outcome, Report, Status, failure
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks import Commands, Stack, Tree

_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t(\S+)(.*)")
_RUNNING = re.compile(r"=== (RUN|CONT|NAME) +(\S+)$")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
# What `t.Error` and its like say, or a panic. The rest is what the test printed, or a stack.
_SAID = re.compile(
    r"^( +)\S+\.go:\d+: .*(?:\n\1 +.*)*|^(?:panic|fatal error): .*|^got:\n(?s:.*)", re.M
)
_BUILD_ERRORS = re.compile(r"^\S+\.go:\d+:\d+: .*\n(?:\t.*\n)*", re.M)
_CRASH = re.compile(r"^(panic|fatal error): ", re.M)
_STATUS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_ID = re.compile(r"[^\s:]+(?<!\.py)(?<!\.rs)::((?:Test|Example|Fuzz)\w*)(?:/.*)?")

# These flags are for a `go` that is called by its path. They go into a copy of its settings, since
# a variable would outrank `go env -w` and a Makefile's `?=`.
_SETTINGS = r"""
if _settings=$(cd / && go env GOENV 2>/dev/null); then
  _flags="$(cd / && go env GOFLAGS) -test.v=true"
  { cat "$_settings" 2>/dev/null; printf '\nGOFLAGS=%s\n' "$_flags"; } >"$_hooks/go.env"
  export GOENV="$_hooks/go.env" ${GOFLAGS:+"GOFLAGS=$_flags"}
fi"""
_SHIM = """
if [ "$1 $2" = "test -C" ]; then # No flag may come before this one.
  _folder=$3
  shift 3
  set -- -C "$_folder" test "$@"
fi
_part=before _run=run_marked _previous=
for _word; do
  shift
  set -- "$@" "$_word"
  case $_part:$_word in
  before:test)
    set -- "$@" -v -failfast=false ${GRAPHLEMON_ONLY_GO:+"-run=$GRAPHLEMON_ONLY_GO"}
    _part=flags ;;
  before:[!+-]*) [ "$_previous" = -C ] || _part=other ;;
  flags:-failfast) set -- "$@" -failfast=false ;;
  flags:-json | flags:-list* | flags:--list) _run=run_unmarked ;;
  esac
  _previous=$_word
done
[ $_part = flags ] || exec go "$@"
$_run go "$@"
"""


@dataclass
class _Case:
    name: str
    status: Status | None = None  # Until it ends: it may crash or time out.
    said: list[str] = field(default_factory=list)


def _read(stdout: str, stderr: str) -> Report:
    outcomes: list[Outcome] = []
    cases: list[_Case] = []
    latest: dict[str, _Case] = {}  # With -count, a test runs several times.
    text = _as_text(stdout)
    current, reported = _Case(""), False
    for line in text.split("\n"):
        if found := _RUNNING.search(line) or _VERDICT.search(line):
            if found[1] == "RUN" or found[2] not in latest:
                cases.append(_Case(found[2]))
                latest[found[2]] = cases[-1]
            current = latest[found[2]]
            current.status = _STATUS.get(found[1], current.status)
        elif found := _PACKAGE.fullmatch(line):
            package = found[2]
            # Without -v, a package whose tests pass names none.
            reported |= bool(cases) or found[1] == "FAIL" or "[no test" in found[3]
            own = [_outcome(package, case) for case in cases]
            if found[1] == "FAIL" and all(one.status != "failed" for one in own):
                own.append(_package_failure(package, "\n".join(current.said), f"{stderr}\n{text}"))
            outcomes += own
            current, cases, latest = _Case(""), [], {}
        else:
            current.said.append(line)
    return outcomes if reported else None


def _outcome(package: str, case: _Case) -> Outcome:
    test_id, said = f"{package}::{case.name}", "\n".join(case.said)
    if case.status in ("passed", "skipped"):
        return Outcome(test_id, case.status)
    crashed = case.status is None or bool(_CRASH.search(said))
    return failure(test_id, said, _cause(said), unloaded=crashed)


def _package_failure(package: str, said: str, printed: str) -> Outcome:
    built = rf"^# {re.escape(package)}(?:_test)?(?: .*)?\n((?:(?!# |FAIL|ok  ).+\n)*)"
    errors = "".join(re.findall(built, printed, re.M))
    message = f"{said}\n{errors or ''.join(re.findall(_BUILD_ERRORS, printed))}"
    return failure(package, message, errors or _cause(said), unloaded=True)


def _cause(said: str) -> str:
    return "\n".join(found[0] for found in _SAID.finditer(said))


def _as_text(stdout: str) -> str:
    """With -json the same text comes in events, those of several packages mixed."""
    packages: dict[str, list[str]] = defaultdict(list)
    for line in stdout.split("\n"):
        package, text = "", line + "\n"
        if line.startswith(('{"Time"', '{"ImportPath"')):
            with suppress(ValueError):
                event = json.loads(line)
                package = event.get("Package") or event.get("ImportPath", "").split(" ")[0]
                text = event.get("Output", "")
        packages[str(package)].append(str(text))
    return "".join(text for texts in packages.values() for text in texts)


def _running_tests(stdout: str) -> list[str]:
    ended = set(re.findall(r"--- (?:PASS|FAIL|SKIP): (\S+)", stdout))
    return [name for name in re.findall(r"(?m)=== RUN +(\S+)$", stdout) if name not in ended]


async def _detect(tree: Tree) -> Commands:
    return Commands("go mod download", "go test ./...") if "go.mod" in tree.files else Commands()


RUNNER = Runner(
    name="go",
    recognises=lambda program, arguments: program == "go" and "test" in arguments[:2],
    report_flags="-v",
    flags_after=lambda words: 3 if words[2:3] == ["-C"] and words[3:] else words.index("test"),
    fail_fast_flags=("-failfast", "--failfast"),
    hooks=(Hook(before=_SETTINGS, shims={"go": _SHIM}, misses=called_by_path),),
    is_complete_unaided=lambda command: True,
    read_output=_read,
    result_lines=r".*=== (RUN|CONT|NAME) |.*--- (PASS|FAIL|SKIP): |(ok  |FAIL|\?   )\t"
    r'|.*"Output":"(ok|FAIL|\?) *\\t',
    no_tests="no packages to test$",
    running_tests=_running_tests,
    narrowing=Narrowing(
        names=lambda test_id: [found[1]] if (found := _ID.fullmatch(test_id)) else [],
        value=lambda names: f"^({'|'.join(names)})$",
        owns_id=lambda test_id: bool(_ID.fullmatch(test_id)),
    ),
    guarded=Guarded(test_detection=r"\btesting\.Testing\(\)"),
    stack=Stack(_detect, r"\bgo ", priority=30, markers=r"go\.mod"),
)
