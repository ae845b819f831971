"""Gradle, whose tests report to an init script. What else stops a task is read from its log."""

import json
import re
from contextlib import suppress
from itertools import pairwise

from graphlemon.project.hooks import Hook
from graphlemon.project.reports.outcomes import Outcome, Report, failure
from graphlemon.project.reports.stack_traces import compile_failures, method_id, thrown
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks import Commands, Stack, Tree, jvm

_BUILD_FILES = r"(build|settings)\.gradle(\.kts)?"
_ALL_TESTS = ("check", "build", "buildNeeded", "buildDependents")
_TEST_TASK = re.compile(
    r"(?!compile|assemble|clean|lint|checkstyle|pmd|spotbugs|detekt|ktlint|codenarc|format)"
    r"(test|\w+Tests?|test(?!Classes|Fixtures|Jar)[A-Z]\w*)"
)
_EXCLUDES = ("-x", "--exclude-task")
_TAKES_VALUE = (
    r"-[xpbcgIPD]|--(exclude-task|project-dir|init-script|tests|console|warning-mode|task"
    r"|configuration|include-build|gradle-user-home)"
)
_FAILED_TASK = re.compile(
    r"^\* What went wrong:\nExecution failed for task '(\S+)'.*\n((?s:.*?))(?=^\* |\Z)", re.M
)
_COMPILE_ERROR = re.compile(
    r"^(\S.*\.java):\d+: error: .*(?:\n.*\n\s*\^(?:\n +\S.*)*)?|^e: (?:file://)?(.+?\.kts?):.*",
    re.M,
)

# A job's GRADLE_USER_HOME is its own, and the script there reaches a wrapper behind any script.
_BEFORE = """
if [ -n "$GRADLE_USER_HOME" ] && mkdir -p "$GRADLE_USER_HOME/init.d"; then
  cp "$_hooks/graphlemon.gradle" "$GRADLE_USER_HOME/init.d/"
fi"""
# Failures are ignored so that the tasks which depend on tests still run.
_AFTER = r"""
[ -z "$GRADLE_USER_HOME" ] || rm -f "$GRADLE_USER_HOME/init.d/graphlemon.gradle"
if [ $_code = 0 ] && grep -qs '^\["FAILURE"' "$GRAPHLEMON_REPORTS"/gradle-*.txt; then _code=1; fi"""
# Gradle's downloads are on github.com, which is closed to jobs. A wrapper that failed has left a
# lock where it looks, so the user's copy of that version goes there, or else the machine's Gradle.
_WITHOUT_DOWNLOAD = (
    'dists=${GRADLE_USER_HOME:?}/wrapper/dists; for link in "$dists"/*/*/own; do'
    ' rm -f "$link" "${link%own}"*.ok; done; bash ./gradlew -v ||'
    ' for lock in "$dists"/*/*/*.lck; do to=${lock%/*};'
    ' own=$(realpath "$(command -v gradle)"); own=${own%/bin/*};'
    ' for home in ~/.gradle/wrapper/dists"${to#"$dists"}"/*/ "$own/libexec" "$own"; do'
    ' [ -e "${lock%lck}ok" ] || ! [ -x "$home/bin/gradle" ] ||'
    ' { ln -s "$(realpath "$home")" "$to/own" && touch "${lock%lck}ok"; }; done; done'
)
# Only set-up has the user's logins and fills the shared cache, and Gradle has no task for that.
_FETCH = (
    'echo \'allprojects { p -> p.tasks.register("fetchAll") { doLast {'
    " p.configurations.findAll { it.canBeResolved }.each { it.incoming.artifactView {"
    " lenient(true); componentFilter { it instanceof ModuleComponentIdentifier } }.files.files"
    """ } } } }' >"$TMPDIR/fetch.gradle" && { GRADLE -q -I "$TMPDIR/fetch.gradle" fetchAll"""
    ' --continue -Dorg.gradle.configuration-cache=false --project-cache-dir "$TMPDIR/g" || true; }'
)


def _recognises(program: str, arguments: list[str]) -> bool:
    given = jvm.arguments_of(("gradle", "gradlew"), program, arguments)
    if given is None or {"-m", "--dry-run", "--test-dry-run"}.intersection(given):
        return False
    words = [part for word in given for part in re.split(r"(?<=^--exclude-task)=", word)]
    excluded = {task for option, task in pairwise(words) if option in _EXCLUDES}
    names = {task.rpartition(":")[2] for task in jvm.operands(words, _TAKES_VALUE)} - excluded
    runs_all = names.intersection(_ALL_TESTS) and excluded.isdisjoint(("test", "check"))
    return bool(runs_all) or any(map(_TEST_TASK.fullmatch, names))


def _read_report(text: str) -> Report:
    outcomes = []
    for line in text.split("\n"):
        with suppress(ValueError, TypeError):  # A run that was stopped may leave half a line.
            result, owner, name, trace = map(str, json.loads(line))
            test_id = method_id(owner, name)
            if result == "FAILURE":
                outcomes.append(thrown(test_id, trace))
            else:
                outcomes.append(Outcome(test_id, "passed" if result == "SUCCESS" else "skipped"))
    return outcomes


def _read_log(stdout: str, stderr: str) -> Report:
    log = f"{stdout}\n{stderr}"
    errors = [(found[1] or found[2], found[0]) for found in _COMPILE_ERROR.finditer(log)]
    outcomes = []
    for task, said in _FAILED_TASK.findall(log):
        if errors and ":compile" in task:
            outcomes += compile_failures(errors)
        else:
            cause = re.sub(r"Executor \d+", "Executor", said)
            outcomes.append(failure(f"task {task}", said.strip(), cause, unloaded=True))
    return list(dict.fromkeys(outcomes)) or None


async def _detect(tree: Tree) -> Commands:
    if not any(re.fullmatch(_BUILD_FILES, path) for path in tree.files):
        return Commands()
    if {"gradlew", "gradle/wrapper/gradle-wrapper.jar"} <= tree.files:
        # A wrapper that was committed on Windows is not executable.
        setup = f"({_WITHOUT_DOWNLOAD}) && {_FETCH.replace('GRADLE', 'bash ./gradlew')}"
        return Commands(setup, "bash ./gradlew test")
    return Commands(_FETCH.replace("GRADLE", "gradle"), "gradle test")


RUNNER = Runner(
    name="gradle",
    recognises=_recognises,
    report_flags='--continue --init-script "$GRAPHLEMON_REPORTS/.hooks/graphlemon.gradle"',
    conflicting_flags=("--continue", "--no-continue"),
    hooks=(
        Hook(
            before=_BEFORE,
            after=_AFTER,
            files=("graphlemon.gradle",),
            misses=lambda program, command, scripts: "GRADLE_USER_HOME=" in scripts,
        ),
    ),
    read_output=_read_log,
    read_hook_file=_read_report,
    result_lines=r"\* What went wrong:|Execution failed for task |\S.*\.java:\d+: error: |e: ",
    no_tests=r"> Task \S*:test NO-SOURCE",
    cannot_start=r"ERROR: JAVA_HOME is |at org\.gradle\.wrapper\.Install\.createDist",
    narrowing=Narrowing(jvm.class_pattern),
    guarded=Guarded(files=r"gradlew|gradle-wrapper\.jar"),
    stack=Stack(_detect, r"\bgradlew?\b", priority=44, markers=_BUILD_FILES),
)
