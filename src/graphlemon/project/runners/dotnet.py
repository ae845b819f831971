"""`dotnet test`, which is read from VSTest's TRX files, and from the compiler's errors."""

import re
import shlex
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphlemon.project.hooks import Hook, called_by_path
from graphlemon.project.reports.outcomes import Outcome, Report, failure
from graphlemon.project.reports.stack_traces import compile_failures, method_id, thrown
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks import Commands, Stack, Tree

_SOLUTION, _PROJECT = r"[^/]+\.slnx?", r"[^/]+\.(cs|fs|vb)proj"
_SKIPPED = ("NotExecuted", "Inconclusive")
_BUILD_ERROR = re.compile(
    r"^ *(?:\d+>)?((\S.*?)(?:\([\d,]+\))? ?: error [A-Za-z]+\d+: .*?)"
    r" \[.*\.(?:\w\wproj|slnx?)\b.*\]$",
    re.M,
)
_ID = re.compile(r"([\w.+]+)::(\w+)")

# MSBuild takes a variable for a property. Unlike a flag, this one does no harm to a project on
# Microsoft.Testing.Platform. The reader needs VSTest's messages in English.
_BEFORE = """
export VSTestLogger="trx%3BLogFilePrefix=graphlemon" DOTNET_CLI_UI_LANGUAGE=en
: >"$_hooks/dotnet-began"
"""
# The files go where the project keeps its results, since moving that folder would take its coverage
# along. Those of an earlier command are older than `dotnet-began`.
_AFTER = r"""
_number=0
find -H . "$_hooks"/results-* \( -name .git -o -name node_modules -o -name .venv \) -prune -o \
  -name 'graphlemon_*.trx' -type f -cnewer "$_hooks/dotnet-began" -print 2>/dev/null |
  while IFS= read -r _file; do
    [ ! -f "$_file" ] || {
      echo '# graphlemon: 0 starts dotnet' && cat "$_file" && echo '# graphlemon: 0 ends'
      rm "$_file"
    } >"$GRAPHLEMON_REPORTS/dotnet-$((_number += 1)).txt"
  done"""
# A logger of the line's own displaces the variable. With --no-build, the programs that an earlier
# command built would be tested in place of this commit.
_SHIM = """
[ "$1" = test ] || exec dotnet "$@"
_logger= _previous=
for _word; do
  case $_previous$_word in
  --results-directory*/*) ln -s "${_word#--results-directory[:=]}" "$_hooks/results-$$" ;;
  -l | -l[:=]* | --logger* | *.dll) _logger="trx;LogFilePrefix=graphlemon" ;;
  esac
  [ "$_word" = --results-directory ] && _previous=$_word || _previous=
done
for _word; do
  shift
  case $_word in
  --no-build) ;;
  --)
    set -- "$@" ${_logger:+--logger "$_logger"} --
    _logger= ;;
  *) set -- "$@" "$_word" ;;
  esac
done
run_unmarked dotnet "$@" ${_logger:+--logger "$_logger"}
"""


def _read_trx(text: str) -> Report:
    try:
        run = ElementTree.fromstring(text.lstrip("\ufeff"))
    except (ElementTree.ParseError, ValueError):
        return [failure("VSTest's report", "A report of tests is cut short.", unloaded=True)]
    ids = {
        test.get("id"): _id(method)
        for test in run.iterfind(".//{*}UnitTest")
        for method in test.iterfind("{*}TestMethod")
    }
    outcomes = [
        _outcome(ids.get(result.get("testId")) or result.get("testName", ""), result)
        for result in run.iterfind(".//{*}UnitTestResult")
        if result.find("{*}InnerResults") is None
    ]
    # xUnit repeats each failure as an error of the run, so only some of those mean more.
    errors = run.iterfind(".//{*}RunInfo[@outcome='Error']/{*}Text")
    said = "\n".join(error.text or "" for error in errors)
    is_red = run.find("{*}ResultSummary[@outcome='Failed']") is not None
    is_explained = any(one.status == "failed" for one in outcomes)
    if "run was aborted" in said or (is_red and not is_explained):
        outcomes.append(thrown("VSTest's host", said or "The run failed."))
    return outcomes


def _id(method: Element) -> str:
    owner = re.split(r"[,(]", method.get("className", ""))[0]
    return method_id(owner, method.get("name", "").removeprefix(f"{owner}."))


def _outcome(test_id: str, result: Element) -> Outcome:
    if (verdict := result.get("outcome")) in ("Passed", "Warning", *_SKIPPED):
        return Outcome(test_id, "skipped" if verdict in _SKIPPED else "passed")
    said = (result.findtext(f".//{{*}}ErrorInfo/{{*}}{tag}") for tag in ("Message", "StackTrace"))
    failed = thrown(test_id, "\n".join(filter(None, said)) or str(verdict))
    return failed._replace(message=f"{result.get('testName')}: {failed.message}")


def _read_log(stdout: str, stderr: str) -> Report:
    errors = _BUILD_ERROR.findall(f"{stdout}\n{stderr}")
    return compile_failures([(file, text) for text, file in errors]) or None


async def _detect(tree: Tree) -> Commands:
    solutions = sorted(path for path in tree.files if re.fullmatch(_SOLUTION, path))
    projects = sorted(path for path in tree.files if re.fullmatch(_PROJECT, path))
    if not (chosen := solutions or projects):
        return Commands()
    # It refuses to choose among several. The shortest name is usually that of the whole.
    named = min(chosen, key=lambda path: (not projects or "test" not in path.lower(), len(path)))
    target = f" {shlex.quote(f'./{named}')}" if len(solutions + projects) > 1 else ""
    return Commands(f"dotnet restore{target}", f"dotnet test{target}")


RUNNER = Runner(
    name="dotnet",
    recognises=lambda program, arguments: (
        program == "dotnet"
        and arguments[:1] == ["test"]
        and not {"-t", "--list-tests", "-h", "--help"}.intersection(arguments)
    ),
    conflicting_flags=("--no-build",),
    hooks=(Hook(before=_BEFORE, after=_AFTER, shims={"dotnet": _SHIM}, misses=called_by_path),),
    read_output=_read_log,
    read_hook_file=_read_trx,
    result_lines=r".*: error [A-Za-z]+\d+: ",
    no_tests="No test is available in ",
    cannot_start=r"A compatible \.NET SDK was not found|You must install or update \.NET",
    narrowing=Narrowing(
        names=lambda test_id: (
            [f"{found[1]}.{found[2]}"] if (found := _ID.fullmatch(test_id)) else []
        ),
        value=lambda names: "|".join(f"FullyQualifiedName~{name}" for name in names),
        appends_to="VSTestTestCaseFilter",
    ),
    guarded=Guarded(files=r".*\.runsettings|xunit\.runner\.json|testconfig\.json"),
    stack=Stack(_detect, r"\bdotnet ", priority=46, markers=f"{_SOLUTION}|{_PROJECT}"),
)
