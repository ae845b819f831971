"""CMake's ctest. It is read from what it prints, since make and Ninja call it by its path."""

import re

from graphlemon.project.hooks import Hook, called_by_path
from graphlemon.project.reports.outcomes import Outcome, Report, failure
from graphlemon.project.runners import Narrowing, Runner
from graphlemon.project.stacks import Commands, Evidence, Stack, Tree

_RUN = r"^Test project .*\n(?s:.*?)(?:^\d+% tests passed.*|(?=^Test project )|\Z)"
_RESULT = re.compile(
    r"^ *(?:\d+/(\d+) )? *(?:Test|MemCheck) +#(\d+): (.+?) \.*(?:   |\*\*\*)(\S.*?) +[\d.]+ sec$",
    re.M,
)
_START = re.compile(r"^ +Start +\d+: (.*)$", re.M)
_AFTER_OUTPUT = re.compile(rf"{_START.pattern}|^\d+% tests passed|^test \d+$", re.M)
# What test frameworks print of the cases that passed, and how many there were.
_NOISE = re.compile(r".*:(PASS|IGNORE)\b.*|\[[ =-]+(RUN|OK|PASSED)?[ =-]*\].*|\d+ Tests \d+ .*")
_BUILD_FAILED = re.compile(r"^(?:g?make\S*: \*\*\* \[|FAILED: ).*CMakeFiles/", re.M)
_COMPILE_ERROR = re.compile(r"^(\S.*?):\d+:(?:\d+:)? (?:fatal )?error: .*(?:\n +.*)*", re.M)
_LINK_ERROR = re.compile(r"^.*?((?:undefined (?:reference|symbol)|multiple definition).*)", re.M)
_CMAKE_ERROR = re.compile(r"^CMake Error(?: (?:at|in) (.+?):)?.*(?:\n+ +.*)*", re.M)
_TEST_OPTION = re.compile(
    r"^\s*option\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_?(?:UNIT_?)?TEST(?:S|ING)?"
    r"|[a-z\d]+_TEST(?:S|ING)?)\s",
    re.M | re.I,
)
_SHIM = """
_only=$GRAPHLEMON_ONLY_CTEST _run=run_marked
for _word; do
  shift
  case $_word in
  -Q | --quiet | --progress | --stop-on-failure) continue ;;
  -R* | --tests-regex*) _only= ;;
  -N | --show-only* | --version | --help* | --build-and-test) _run=run_unmarked ;;
  esac
  set -- "$@" "$_word"
done
$_run ctest "$@" ${_only:+-R "$_only"}
"""


def _read(stdout: str, stderr: str) -> Report:
    runs = re.findall(_RUN, stdout, re.M)
    outcomes = [outcome for run in runs for outcome in _read_run(run)]
    rest = f"{re.sub(_RUN, '', stdout, flags=re.M)}\n{stderr}"
    if _BUILD_FAILED.search(rest):
        outcomes += _build_failures(rest)
    # A script may configure again after an error.
    elif not outcomes and "Configuring incomplete, errors occurred" in rest:
        errors = _CMAKE_ERROR.finditer(rest)
        outcomes += [failure(one[1] or "CMakeLists.txt", one[0], unloaded=True) for one in errors]
    return outcomes or None


def _read_run(run: str) -> list[Outcome]:
    results = [*_RESULT.finditer(run)]
    by_number: dict[str, Outcome] = {}  # With --repeat, a test's last result counts.
    for result, following in zip(results, [*results[1:], None], strict=False):
        _, number, name, verdict = result.groups()
        printed = run[result.end() : following.start() if following else None]
        said = f"{verdict}\n{_AFTER_OUTPUT.split(printed)[0].strip()}"
        if verdict == "Passed":
            by_number[number] = Outcome(name, "passed")
        elif verdict in ("Skipped", "Not Run (Disabled)"):
            by_number[number] = Outcome(name, "skipped")
        else:
            lines = "\n".join(line for line in said.split("\n") if not _NOISE.fullmatch(line))
            by_number[number] = failure(name, lines, re.sub(r"\(\d+ ms.*?\)", "", lines))
    outcomes = [*by_number.values()]
    if len(outcomes) < max((int(result[1] or 0) for result in results), default=0):
        outcomes.append(failure("ctest stopped early", "Some tests did not run.", unloaded=True))
    return outcomes


def _build_failures(printed: str) -> list[Outcome]:
    errors = {one[0]: one[1] for one in _COMPILE_ERROR.finditer(printed)}
    if errors:
        return [
            failure(file, error, error.partition("\n")[0], unloaded=True)
            for error, file in errors.items()
        ]
    links = [*_LINK_ERROR.finditer(printed)]
    message = "\n".join(one[0] for one in links) or printed
    cause = "\n".join(sorted({one[1] for one in links}))
    return [failure("the build", message, cause, unloaded=True)]


def _running_tests(stdout: str) -> list[str]:
    ended = {result[3] for result in _RESULT.finditer(stdout)}
    return [name for name in _START.findall(stdout) if name not in ended]


def _any_of(names: list[str]) -> str:
    """CMake's patterns take a backslash only before what is special in them."""
    escaped = (re.sub(r"[\\^$.*+?()[\]|]", r"\\\g<0>", name) for name in names)
    return f"^({'|'.join(escaped)})$"


async def _detect(tree: Tree) -> Commands:
    text = await tree.text("CMakeLists.txt")
    if not re.search(r"^\s*project\s*\(", text, re.M | re.I):
        return Commands()  # Without this, it is a folder of a project further up.
    folder = "build"
    while any(path.partition("/")[0] == folder for path in tree.files):
        folder = f"cmake-{folder}"
    options = "".join(f" -D{name}=ON" for name in dict.fromkeys(_TEST_OPTION.findall(text)))
    test = (
        f'cmake -B {folder}{options} && cmake --build {folder} -j "$(getconf _NPROCESSORS_ONLN)"'
        f" && ctest --test-dir {folder} --output-on-failure"
    )
    has_tests = re.search(r"enable_testing|\bCTest\b", text, re.I)
    return Commands(None, test, Evidence.PROJECT_FILE if has_tests else Evidence.NO_TESTS_YET)


RUNNER = Runner(
    name="ctest",
    recognises=lambda program, arguments: (
        program == "ctest"
        or (program == "ninja" and "test" in arguments[-1:])
        or (program == "cmake" and bool(re.search(r" (--target|-t) test\b", " ".join(arguments))))
    ),
    fail_fast_flags=("--stop-on-failure",),
    hooks=(
        Hook(
            before="export CTEST_OUTPUT_ON_FAILURE=1", shims={"ctest": _SHIM}, misses=called_by_path
        ),
    ),
    is_complete_unaided=lambda command: True,
    read_output=_read,
    result_lines=r"Test project | *(\d+/\d+ )? *(Test|MemCheck) +#\d+: |\d+% tests passed",
    ignored_output=_RUN,
    no_tests="No tests were found!!!",
    running_tests=_running_tests,
    narrowing=Narrowing(value=_any_of),
    stack=Stack(_detect, r"\b(?:cmake|ctest)\b", priority=60, markers=r"CMakeLists\.txt"),
)
