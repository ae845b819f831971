"""Whether a new Benchmark is sound: it runs, covers the PRD, and fails before the change."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from graphlemon.factory.artifacts import Benchmark, Prd, Requirement, as_check
from graphlemon.factory.benchmark_files import add_benchmark, clashing, sources
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.running import NOT_STARTED, among, printed
from graphlemon.factory.commands.service_waits import run_tests_or_wait
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.scratch_files import rewritten_by_tests
from graphlemon.process.child import TIMED_OUT
from graphlemon.project.guard.inspection import violations
from graphlemon.project.runners.mocha import MOCHA_STOPPED
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.results import TestRun
from graphlemon.text import listed
from graphlemon.workspace import Export

# In these languages, tests of a function that does not exist yet fail without a report.
_COMPILED = (".go", ".rs", ".ts", ".tsx", ".java", ".kt", ".cs", ".c", ".cc", ".cpp", ".swift")
_NOT_PARSED = re.compile(
    # For Node, the import of a name that does not exist yet is a SyntaxError too.
    r"\b(SyntaxError|IndentationError|TabError)\b(?!.*(an export named|Named export) ')"
    r"|syntax error|invalid JS syntax|Transform failed with"
)
_IMPORT_LATE = " For it to run today, import what is new inside the tests that need it."
_JAVASCRIPT = re.compile(r".+\.[cm]?[jt]sx?")


async def check_benchmark(scope: TaskScope, output: Benchmark, prd: Prd) -> bool | str:
    benchmark = output
    assert scope.commit is not None
    if benchmark.status == "prd_wrong":  # No Benchmark comes of this: it goes back to the Planner.
        return bool(benchmark.objection.strip()) or "Say in `objection` what is wrong with the PRD."
    changes = {one.path: one.status for one in await scope.sealed.changes(scope.base, scope.commit)}
    # Only the Benchmark's own files are kept, so what its writer's test runs rewrote does no harm.
    changes = {path: changes[path] for path in sorted(changes.keys() - rewritten_by_tests(scope))}
    if objections := [*_file_objections(benchmark, changes), *_gaps(benchmark, prd)]:
        return as_check(objections)
    has_code = scope.code != scope.base
    if has_code and (taken := await clashing(scope, scope.code, scope.commit, benchmark.files)):
        return f"The Coder has files of its own at {listed(taken)}. Use other paths."
    commit = await add_benchmark(scope, scope.base, scope.commit, benchmark.files)
    commit = await formatted(scope, scope.sealed, scope.base, commit)
    export = Export(scope.repository, scope.sealed, scope.base, scope.run.journal.secrets)
    if objections := await export.objections(commit) or await violations(
        scope.sealed, scope.base, commit, superseded=[], may_change=[], commands=[]
    ):
        return as_check(objections)
    run = await run_tests_or_wait(scope.on(commit), benchmark.command)
    if objection := _run_objection(benchmark, run):
        return objection
    texts = await sources(scope, commit, benchmark.files)
    return as_check(
        objection
        for requirement in prd.proved_by("test")
        for objection in result_objections(requirement, benchmark, run, texts)
    )


def _file_objections(benchmark: Benchmark, changes: Mapping[str, str]) -> Iterator[str]:
    if not benchmark.files:
        yield "`files` is empty. List the Benchmark's files."
    if altered := [path for path, status in changes.items() if status != "A"]:
        yield f"The Benchmark is new files only. Put these back as they were: {listed(altered)}."
    if absent := [path for path in benchmark.files if path not in changes]:
        new = listed([path for path, status in changes.items() if status == "A"]) or "none"
        yield f"`files` names what is not a new file: {listed(absent)}. The new files are: {new}."


def _gaps(benchmark: Benchmark, prd: Prd) -> Iterator[str]:
    for requirement in prd.proved_by("test"):
        if not benchmark.ids_for(requirement):
            yield f"{requirement.id} has the proof `test`, and `tests` lists no test for it."
    known = [requirement.id for requirement in prd.requirements]
    for name in {one.requirement for one in benchmark.tests}.difference(known):
        yield f"`tests` names the requirement {name!r}, and the PRD has only: {listed(known)}."


def _run_objection(benchmark: Benchmark, run: TestRun) -> str | None:
    shown = printed(benchmark.command, run)
    messages = (run.messages.get(name, "") for name in _load_failures(benchmark, run))
    if any(map(_NOT_PARSED.search, messages)):
        return f"The Benchmark does not parse. {shown}"
    if not run.tests and not _uncompiled(benchmark, run):
        return f"The command must report each test's result, and it reported none. {shown}"
    return None


def _uncompiled(benchmark: Benchmark, run: TestRun) -> bool:
    """Whether a compiler may have stopped at what does not exist yet, and its whole package too."""
    return (
        any(PurePosixPath(path).suffix in _COMPILED for path in benchmark.files)
        and run.code not in (0, NOT_STARTED, TIMED_OUT, 127)
        and (not run.tests or bool(_load_failures(benchmark, run)))
    )


def _load_failures(benchmark: Benchmark, run: TestRun) -> list[str]:
    """Failures that belong to no listed test, as when a file imports what does not exist yet."""
    return [name for name in run.having("failed") if not among(name, benchmark.ids)]


def _in_unloaded_script(name: str, run: TestRun, texts: Mapping[str, str]) -> bool:
    """Node's runner and mocha put no file in an id, and mocha joins several titles into one."""
    unloaded = [*texts] if MOCHA_STOPPED in run.having("failed") else run.having("failed")
    scripts = [texts[file] for file in unloaded if file in texts and _JAVASCRIPT.fullmatch(file)]
    return any(all(word in script for word in name.split()) for script in scripts)


def result_objections(
    requirement: Requirement, benchmark: Benchmark, run: TestRun, texts: Mapping[str, str]
) -> Iterator[str]:
    source = "\n".join(texts.values())
    ids = benchmark.ids_for(requirement)
    unskipped = [id for id in ids if {*run.matching(id).values()} != {"skipped"}]
    if not unskipped:
        yield (
            f"Every test of {requirement.id} is skipped here, and a skipped test proves nothing: "
            f"{listed(ids)}. Give it one that runs. If none can, answer `prd_wrong`."
        )
    for id in unskipped:
        found = run.matching(id)
        statuses = {status for reported, status in found.items() if matches(id, reported)}
        statuses.discard("skipped")
        name = re.split(r"::|\.| > |/", id.partition("[")[0])[-1]
        unloaded = "failed" in found.values() and not requirement.unchanged
        awaited = name in source and (unloaded or _uncompiled(benchmark, run))
        awaited |= not requirement.unchanged and _in_unloaded_script(name, run, texts)
        if not statuses and not awaited:
            reported = listed(list(run.tests or ())) or "nothing"
            hint = _IMPORT_LATE if MOCHA_STOPPED in run.having("failed") else ""
            yield f"{id} was not reported. The command reported: {reported}.{hint}"
        elif requirement.unchanged and "failed" in statuses:
            yield (
                f"{id} fails now, but the PRD marks {requirement.id} as `unchanged`. If it does "
                "not hold today, answer `prd_wrong`."
            )
        elif not requirement.unchanged and statuses == {"passed"}:
            yield (
                f"{id} passes before the change, so it cannot show {requirement.id}. Make it test "
                "what is new, or keep it in the file and leave it out of `tests`. If the "
                "whole requirement holds already, answer `prd_wrong`."
            )
