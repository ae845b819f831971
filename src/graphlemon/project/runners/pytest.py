"""pytest, which reports in JUnit XML. Its plugin is in hooks/sitecustomize.py."""

import re
import shlex
from collections import defaultdict
from xml.etree.ElementTree import Element

from graphlemon.project.hooks import Hook
from graphlemon.project.reports import junit
from graphlemon.project.reports.causes import PYTHON_LIBRARY, of_traceback, with_statements
from graphlemon.project.reports.outcomes import Outcome, Report
from graphlemon.project.runners import Guarded, Narrowing, Runner, section
from graphlemon.project.stacks.python import PYTHON, PYTHON_HOOK

_ID = re.compile(r"[^\[]*\.py::(?:\w+::)*(\w+)(?:\[.*\])?|(?:.*/)?(\w+\.py)", re.S)
_SUBTEST_COUNT = re.compile(r"contains \d+ failed subtests?")
_STOPS = re.compile(r" (-[a-z]*x[a-z]*|--exitfirst|--maxfail)\b")

# A script can keep the plugin from pytest, by its own PYTHONPATH and a path to its Python.
# That pytest overwrites its report, so it is given a pipe, from which every run's is collected.
# It expands variables in that path. These two are set only for a pytest that a test
# starts, whose report thus misses the pipe. Only the family xunit1 names each test's file.
_PIPE = "$GRAPHLEMON_REPORTS/.pipe/$PYTEST_CURRENT_TEST$GRAPHLEMON_RUNNER"
_QUOTED_PIPE = '"$GRAPHLEMON_REPORTS"' + shlex.quote(_PIPE.removeprefix("$GRAPHLEMON_REPORTS"))
_FLAGS = (
    "-o junit_family=xunit1 -o junit_suite_name=pytest --junit-prefix= "
    "--continue-on-collection-errors --maxfail=0"
)
_PIPE_HOOK = Hook(
    before=f"""\
mkdir -p "$GRAPHLEMON_REPORTS/.pipe" && mkfifo {_QUOTED_PIPE} || exit 126
cat {_QUOTED_PIPE} >"$GRAPHLEMON_REPORTS/pytest.xml" &
_collector=$!
exec 9>{_QUOTED_PIPE}
unset PYTEST_CURRENT_TEST
has_default PYTEST_ADDOPTS || export PYTEST_ADDOPTS="-o verbosity_assertions=2 $PYTEST_ADDOPTS "\\
'--junitxml={_PIPE} {_FLAGS}'""",
    after='exec 9>&-; wait $_collector; rm -rf "$GRAPHLEMON_REPORTS/.pipe"',
)


def _read(text: str) -> Report:
    roots = junit.documents(text)
    if not any(suite.get("name") == "pytest" for root in roots for suite in root.iter("testsuite")):
        return None
    outcomes = []
    for root in roots:
        # An error in teardown is a second case in the XML, though the test ran once.
        parts: dict[str, list[Element]] = defaultdict(list)
        for case in junit.cases(root):
            parts[_node_id(case)] += case
        outcomes += [_outcome(test_id, children) for test_id, children in parts.items()]
    return outcomes


def _outcome(test_id: str, children: list[Element]) -> Outcome:
    outcome = junit.outcome(test_id, children, _cause)
    return outcome._replace(
        # Pytest adds a failure that only counts those of the subtests.
        causes=tuple(one for one in outcome.causes if not _SUBTEST_COUNT.fullmatch(one)),
        unloaded=any(child.get("message") == "collection failure" for child in children),
    )


def _cause(failure: Element) -> str:
    """Leaves out the `where` lines, which show objects that honest work changes."""
    text = failure.text or failure.get("message", "")
    last = re.split(r"\n(?:During handling of|The above exception was) .*\n", text)[-1]
    lines = re.findall(r"^E (.*)", last, re.M)
    if not lines:
        # A doctest is shown among its numbered neighbours.
        return of_traceback(re.sub(r"(?m)^\d{3,} .*\n(?=\d{3})|^\d{3,}", "", last))
    error = re.sub(r"(?m)^ +\+ +(where|and) .*|^ +\? .*", "", "\n".join(lines))
    error = re.split(r"\n *(?:Full diff:|Common items:|Matching attributes:)", error)[0]
    places = re.findall(
        r"^>(?! +available fixtures| +use .pytest --fixtures)(.*)|^(\S.*):\d+: in .*\n(    .*)",
        last,
        re.M,
    )
    own = [long or short for long, file, short in places if not PYTHON_LIBRARY.search(file)]
    return with_statements([error, *re.findall(r"^Subtest: .*", last, re.M)], own[:1])


def _node_id(case: Element) -> str:
    """Undo pytest's spelling of `tests/test_a.py::TestB` as `tests.test_a.TestB`."""
    owner, name, file = case.get("classname", ""), case.get("name", ""), case.get("file", "")
    if not owner:
        return file or name.replace(".", "/") + ".py"
    module = file.removesuffix(".py").replace("/", ".")
    if file and (owner + ".").startswith(module + "."):
        classes = owner[len(module) :].split(".")[1:]
    else:
        # `file` is where the test was defined, which for an inherited one is somewhere else.
        parts, classes = owner.split("."), []
        while len(parts) > 1 and parts[-1].lstrip("_")[:1].isupper():
            classes.insert(0, parts.pop())
        folder = file[: file.rfind("/") + 1]
        path = "/".join(parts) + ".py"
        shares_folder = path.startswith(folder.replace(".", "/"))
        file = folder + path[len(folder) :] if shares_folder else path
    return "::".join([file, *classes, name])


RUNNER = Runner(
    name="pytest",
    recognises=lambda program, arguments: program in ("pytest", "py.test", "pytest-3"),
    report_flags=f"--junitxml={_QUOTED_PIPE} {_FLAGS}",
    hooks=(PYTHON_HOOK, _PIPE_HOOK),
    is_complete_unaided=lambda command: not _STOPS.search(command),
    masking_flags=("--sw", "--stepwise", "--cov-fail-under"),
    read_file=_read,
    read_hook_file=_read,
    ignored_output=r"^=+ (?:test session starts|ERRORS|FAILURES|PASSES) =+$(?s:.*?)"
    r"(?:^=* ?\d+ \w+(?:, \d+ [\w ]+)* in [\d.]+s.*|\Z)",
    cannot_start=r"^ERROR: (file or directory )?not found|while loading conftest",
    narrowing=Narrowing(
        names=lambda test_id: [found[1] or found[2]] if (found := _ID.fullmatch(test_id)) else [],
        value=lambda names: f"-k '{' or '.join(names)}'",
        appends_to="PYTEST_ADDOPTS",
        owns_id=lambda test_id: "::" in test_id and bool(_ID.fullmatch(test_id)),
        reports_unloaded=True,
    ),
    guarded=Guarded(
        files=r"\.?pytest\.(ini|toml)",
        keys=section("pytest") + r"|.*\bpytest11\b.*",
        modules="pytest|_pytest|pluggy",
        internals=r"\b_pytest\.(runner|reports|junitxml|python|main)\b|\bfrom _pytest import\b",
        test_detection=r"""\bPYTEST_CURRENT_TEST\b|["']pytest["'] (not )?in sys\.modules""",
    ),
    stack=PYTHON,
)
