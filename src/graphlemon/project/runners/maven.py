"""Maven, whose tests are read from Surefire's and Failsafe's files, and the rest from its log."""

import re
from xml.etree.ElementTree import Element

from graphlemon.project.hooks import Hook
from graphlemon.project.reports.junit import documents
from graphlemon.project.reports.outcomes import Outcome, Report, failure
from graphlemon.project.reports.stack_traces import compile_failures, method_id, thrown
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks import Commands, Stack, Tree, jvm

_RUNS_TESTS = re.compile(
    r"test|(prepare-)?package|(pre-|post-)?integration-test|verify|install|deploy"
    r"|.*(surefire|failsafe)[^:]*:(.*:)?(test|integration-test)(@.*)?"
)
_RUNS_NONE = re.compile(
    r"(-D|--define=)?(skipTests|maven\.test\.skip(\.exec)?)(=true)?|-[vh]|--?(version|help)"
)
_TAKES_VALUE = (
    r"-([DPTbflst]|pl|rf|g[st])|--(define|activate-profiles|threads|builder|file|log-file|projects"
    r"|resume-from|(global-)?(settings|toolchains)|color)"
)
_ERROR = re.compile(r"^[\d:.,T -]*\[ERROR\] ?(.*(?:\n  +\S.*)*)", re.M)
_GOAL = re.compile(r"Failed to execute goal (?:\S+?:(\S+?):\S+:(\S+) \(.*?\) )?on project (\S+): ")
_SOURCE = re.compile(r"(?:file://)?(\S.*?\.(?:java|kt|scala|groovy)): ?[\[(]?\d+")
_CRASH = re.compile(
    r"^(?:\[ERROR\] )?(?:\S+Exception: )?"
    r"((?:The forked VM terminated|There was (?:a timeout|an error) .*fork).*)",
    re.M,
)
_HAS_FAILURES = "graphlemon has read Maven's reports of failures."
_ADVICE = re.compile(r"-> \[Help|Please refer to|Command was|To see the full stack trace")
_INTEGRATION_TEST = re.compile(r"(^|\.)IT[A-Z]\w*\*?$|IT(Case)?\*?$")

# With --fail-at-end alone, a failing test would skip every module that depends on its own. The
# variable reaches a wrapper behind any script, and the exit code is put right afterwards.
_GO_ON = "-Dmaven.test.failure.ignore=true"
_BEFORE = f"""
has_default MAVEN_OPTS || export MAVEN_OPTS="$MAVEN_OPTS {_GO_ON}"
: >"$_hooks/began"
"""
# An earlier command's reports are older than `began`, by a date that no program can set. Copied
# samples and the builds that tests start are not this project's. What tests printed can be huge.
_AFTER = r"""
_number=0
find . \( -name .git -o -name node_modules -o -name .venv -o -path '*/target/*classes' \
  -o -path '*/target/*/target' \) -prune -o -name 'TEST-*.xml' -type f -cnewer "$_hooks/began" \
  \( -path '*/target/*reports/*' -o -path '*/surefire-*/*' -o -path '*/failsafe-*/*' \) \
  ! -path '*/junitreports/*' -print 2>/dev/null | while IFS= read -r _file; do
  {
    echo '# graphlemon: 0 starts maven'
    LC_ALL=C awk '/^ *<system-(out|err)><!\[CDATA\[/ { printed = 1 }
      !printed && !/^ *<property .*\/>$/
      /\]\]><\/system-(out|err)>$/ { printed = 0 }' "$_file"
    echo '# graphlemon: 0 ends'
  } >"$GRAPHLEMON_REPORTS/maven-$((_number += 1)).txt"
done
if grep -qsE '^ *<(failure|error)[ >/]' "$GRAPHLEMON_REPORTS"/maven-*.txt; then
  echo "graphlemon has read Maven's reports of failures." >&2
  [ $_code != 0 ] || _code=1
fi"""
# Older wrappers read ~/.mavenrc. Newer ones start what they find in their MAVEN_HOME.
_WITHOUT_DOWNLOAD = (
    "find ~/.m2/wrapper/ -name mvn -type l 2>/dev/null | while read -r link; do"
    ' rm -r "${link%/bin/mvn}"; done; bash ./mvnw -v || { own=$(command -v mvn) &&'
    """ echo 'case $0 in *mvnw) exec mvn "$@" ;; esac' >>~/.mavenrc &&"""
    r" bash -x ./mvnw -v 2>&1 | sed -n 's/^+ MAVEN_HOME=\(.*\/wrapper\/dists\/\)/\1/p' |"
    ' while read -r home; do mkdir -p "$home/bin" && ln -s "$own" "$home/bin/mvn"; done; }'
)


def _recognises(program: str, arguments: list[str]) -> bool:
    given = jvm.arguments_of(("mvn", "mvnw"), program, arguments)
    if given is None or any(map(_RUNS_NONE.fullmatch, given)):
        return False
    goals = jvm.operands(given, _TAKES_VALUE)
    return not goals or any(map(_RUNS_TESTS.fullmatch, goals))  # A pom may have a default goal.


def _read_report(text: str) -> Report:
    if not (roots := documents(text)):
        return [failure("Surefire's report", "A report of tests is cut short.", unloaded=True)]
    return [_outcome(root, case) for root in roots for case in root.iter("testcase")]


def _outcome(suite: Element, case: Element) -> Outcome:
    owner = case.get("classname") or suite.get("name", "")
    test_id = method_id(owner, case.get("name", ""))
    for error in (child for child in case if child.tag in ("failure", "error")):
        return thrown(test_id, error.text or f"{error.get('type')}: {error.get('message')}")
    return Outcome(test_id, "passed" if case.find("skipped") is None else "skipped")


def _read_log(stdout: str, stderr: str) -> Report:
    """What stopped a module, so that its later steps and the modules that need it did not run."""
    log = f"{stdout}\n{stderr}"
    errors: list[str] = _ERROR.findall(log)
    outcomes = []
    for at, error in enumerate(errors):
        if not (goal := _GOAL.match(error)):
            continue
        if "compile" in (goal[2] or "").lower():
            sources = filter(None, map(_SOURCE.match, errors))
            # Maven says each error twice, and only the first has its details on the same entry.
            first = {one.string.partition("\n")[0]: one for one in reversed([*sources])}
            if first:
                outcomes += compile_failures([(one[1], one.string) for one in first.values()])
                continue
        said = _ADVICE.split("\n".join(errors[at:]))[0][goal.end() :].split("Failed to execute")[0]
        name = " ".join(filter(None, [goal[3], goal[1], goal[2]]))
        outcomes.append(failure(name, said.strip(), unloaded=True))
    # Told to ignore failures, Maven also passes these two, which are in no report.
    if errors and (crash := _CRASH.search(log)):
        outcomes.append(failure("Surefire's JVM", crash[1], unloaded=True))
    elif "There are test failures." in errors and _HAS_FAILURES not in log:
        said = "Tests failed, and no report of them is left in target/surefire-reports."
        outcomes.append(failure("Surefire's report", said, unloaded=True))
    return list(dict.fromkeys(outcomes)) or None


def _running_tests(stdout: str) -> list[str]:
    ended = set(re.findall(r"(?m)Tests run: .* in (\S+)$", stdout))
    begun = re.findall(r"(?m)^\[INFO\] Running ([\w.$]+)$", stdout)
    return [name for name in begun if name not in ended]


async def _detect(tree: Tree) -> Commands:
    if "pom.xml" not in tree.files:
        return Commands()
    # This only fills the cache. It fails where one module needs another that is not built yet.
    fetch = "-B -q dependency:go-offline || true"
    if {"mvnw", ".mvn/wrapper/maven-wrapper.properties"} <= tree.files:
        # A wrapper that was committed on Windows is not executable.
        return Commands(f"({_WITHOUT_DOWNLOAD}; bash ./mvnw {fetch})", "bash ./mvnw -B test")
    return Commands(f"(mvn {fetch})", "mvn -B test")


RUNNER = Runner(
    name="maven",
    recognises=_recognises,
    report_flags=f"--fail-at-end {_GO_ON}",
    fail_fast_flags=("-ff", "--fail-fast"),
    conflicting_flags=("-fae", "--fail-at-end"),
    hooks=(Hook(before=_BEFORE, after=_AFTER),),
    read_output=_read_log,
    read_hook_file=_read_report,
    result_lines=r".{0,40}\[.{0,8}ERROR.{0,4}\] |.*The forked VM terminated",
    no_tests=r"\[INFO\] No tests to run\.",
    cannot_start=r"The JAVA_HOME environment variable is not defined correctly"
    r"|\[ERROR\] .*(Non-resolvable \w+ POM|Plugin .* could not be resolved)",
    running_tests=_running_tests,
    narrowing=Narrowing(
        # Surefire would run an integration test too, before what it needs has been started.
        names=lambda test_id: [
            name for name in jvm.class_pattern(test_id) if not _INTEGRATION_TEST.search(name)
        ],
        value=lambda names: (
            f"-Dtest={','.join(names)} -DfailIfNoTests=false"
            " -Dsurefire.failIfNoSpecifiedTests=false"
        ),
        appends_to="MAVEN_OPTS",
    ),
    guarded=Guarded(files=r"(maven|jvm)\.config|mvnw"),
    stack=Stack(_detect, r"\bmvnw?\b", priority=42, markers=r"pom\.xml"),
)
