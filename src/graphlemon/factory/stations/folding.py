"""Once the Benchmark has passed, its tests become the repository's own, and lose nothing."""

from collections.abc import Iterable

from pydantic import BaseModel

from graphlemon.factory.artifacts import Benchmark, Fold, Prd
from graphlemon.factory.benchmark_files import with_benchmark
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.running import among, printed, run_tests
from graphlemon.factory.delivered_names import delivered_names, is_named_for_us, renamed_in
from graphlemon.factory.gates import checks, guard
from graphlemon.factory.mutation.running import mutate
from graphlemon.factory.mutation_results import Mutation, Trial
from graphlemon.factory.review_diff import review_diff
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations.running_nodes import run_one
from graphlemon.factory.stations.scratch_files import rewritten_by_tests
from graphlemon.factory.usual_size import compared_with_history
from graphlemon.project.guard.file_roles import is_test_code, is_test_data
from graphlemon.project.testing.results import TestRun
from graphlemon.text import first_line, listed

FIRST_RUN = ":benchmark"
_TRIES = ("fold_tests", "fold_tests_again")
_MOST_TOLD = 40


class Inputs(BaseModel):
    task: str
    prd: Prd
    repository: RepositoryFacts
    benchmark: Benchmark
    changed: list[str]
    """The Coder's files."""
    diff: str
    size: str
    killed: list[str]
    survivors: list[str]
    feedback: str
    """Why the first try was refused."""


class Tested(BaseModel, frozen=True):
    """A tree that could be delivered, and what is known of its new tests."""

    commit: str
    command: str = ""
    """It runs those tests."""
    ids: list[str] = []
    """Some of them."""
    mutation: Mutation | None = None
    once_killed: list[str] = []
    """The keys of the mutants that the tests killed before a mend."""
    is_folded: bool = False
    why_unfolded: str = ""


def is_test_file(path: str) -> bool:
    return is_test_code(path) or is_test_data(path)


def passes(scope: TaskScope, run: TestRun) -> bool:
    """The exit code is not read, since a floor on coverage fails any run of a few tests."""
    is_new = {*run.having("failed")} - {*scope.baseline.having("failed")}
    return bool(run.having("passed")) and not is_new


def new_ids(scope: TaskScope, run: TestRun) -> list[str]:
    passed = run.having("passed")
    return ([x for x in passed if x not in (scope.baseline.tests or {})] or passed)[:_MOST_TOLD]


async def unfolded(scope: TaskScope) -> Tested:
    """The Coder's commit and the Benchmark, with its `mutation` if it is fit to be folded."""
    held = await with_benchmark(scope, scope.code)
    benchmark, station = scope.benchmark, scope.task.stations["validator"]
    # A task that 0.1.0 began has frozen a Validator with no such node.
    if benchmark is None or "fold_tests" not in station.by_id:
        return Tested(commit=held)
    scope = scope.in_sealed(held)
    run = await run_tests(scope.child(FIRST_RUN), benchmark.command, once=True)
    if not passes(scope, run):
        return Tested(commit=held)
    names = delivered_names(benchmark.files, await scope.sealed.files(held), _subject(scope))
    is_doomed = await guard.objections(scope, scope.mirror, scope.code)
    return Tested(
        commit=await _renamed(scope, held, benchmark.files, names),
        command=renamed_in(benchmark.command, names),
        ids=[renamed_in(id, names) for id in benchmark.ids],
        mutation=None if is_doomed else await mutate(scope.child(":mutants"), benchmark.command),
    )


async def fold(scope: TaskScope, plain: Tested) -> Tested:
    """Gives `plain` back, with the reason, unless the fold is shown to have lost nothing."""
    if scope.benchmark is None or plain.mutation is None:
        return plain
    commit = held = await with_benchmark(scope, scope.code)
    inputs = Inputs(
        task=scope.text,
        prd=scope.prd,
        repository=scope.repository_facts,
        benchmark=scope.benchmark,
        changed=[one.path for one in await scope.mirror.changes(scope.base, scope.code)],
        diff=(await review_diff(scope.sealed, scope.base, held)).text,
        size=await compared_with_history(scope.sealed, scope.base, held),
        killed=_described(plain.mutation.having("killed")),
        survivors=_described(plain.mutation.having("survived")),
        feedback="",
    )
    for name in _TRIES:
        result = await run_one(scope.in_sealed(commit), "validator", "fold_tests", inputs, name)
        place = scope.child(f":{name}_check").after(result.stamp)
        commit = await _tests_only(place, held, result.commit or held)
        if result.output is None or commit == held:
            why = "The agent that folds them " + ("changed none." if result.output else "failed.")
            return plain.model_copy(update={"why_unfolded": why})
        answer = Fold.model_validate(result.output)
        checked = await _checked(place.in_sealed(commit), answer.command, plain.mutation)
        if isinstance(checked, Tested):
            return checked
        dropped = [one.path for one in await scope.sealed.changes(commit, result.commit or held)]
        dropped = [path for path in dropped if not is_test_file(path)]
        undone = f"\nYour edits of {listed(dropped)} were undone: those are no test files."
        inputs.feedback = checked + undone * bool(dropped)
    return plain.model_copy(update={"why_unfolded": first_line(inputs.feedback, 300)})


async def _tests_only(scope: TaskScope, held: str, edited: str) -> str:
    """`held` with the edits of test files. The code stays as it passed the Benchmark."""
    assert scope.benchmark is not None
    byproducts = {*scope.baseline.made, *rewritten_by_tests(scope)}
    paths = [
        path
        for path in (change.path for change in await scope.sealed.changes(held, edited))
        if path in scope.benchmark.files or (is_test_file(path) and path not in byproducts)
    ]
    if not paths:
        return held
    commit = await scope.overlay(scope.sealed, held, edited, paths, "Fold the tests", ":folded")
    return await formatted(scope, scope.sealed, scope.base, commit)


async def _checked(scope: TaskScope, command: str, before: Mutation) -> Tested | str:
    """The folded tree, or what is wrong with it. The first line of that goes into the report."""
    commit, benchmark = scope.commit, scope.benchmark
    assert commit is not None
    assert benchmark is not None
    added = await scope.sealed.added(scope.base, commit)
    coded = await scope.mirror.added(scope.base, scope.code)
    if ours := [x for x in added if x not in coded and is_named_for_us(x, _subject(scope))]:
        return f"The fold left files that are named for our process: {listed(ours)}."
    if objections := await guard.objections(scope, scope.sealed, commit):
        return "\n".join(["The fold changed what is locked.", *objections])
    if not command.strip():
        return "The fold named no `command`."
    run = await run_tests(scope.child("tests"), command, once=True)
    if not passes(scope, run):
        return f"The folded tests do not pass, reported one by one.\n{printed(command, run)}"
    # In Go the two copies of a test clash, so only a test that ran can speak against the fold.
    beside = scope.child("benchmark").on(await with_benchmark(scope, commit))
    again = await run_tests(beside, benchmark.command, once=True)
    if broken := [name for name in again.having("failed") if among(name, benchmark.ids)]:
        return f"With the fold, the Benchmark fails: {listed(broken)}."
    linted = await checks.check(scope.child("checks"), {})
    if complaints := [one.evidence for one in linted.problems if one.mender == "tester"]:
        return "\n".join(["A check complains of the folded tests.", *complaints])
    killed = {one.key for one in before.having("killed")}
    after = await mutate(scope.child("mutants"), command, must_kill=killed)
    if lost := [x for x in after.having("survived") + after.having("untried") if x.key in killed]:
        slow = any(one.fate == "untried" for one in lost)
        why = "were too slow to be tried on" if slow else "miss"
        return "\n".join([f"The folded tests {why} what the Benchmark caught.", *_described(lost)])
    ids = new_ids(scope, run)
    return Tested(commit=commit, command=command, ids=ids, mutation=after, is_folded=True)


async def _renamed(scope: TaskScope, held: str, files: list[str], names: dict[str, str]) -> str:
    if not names:
        return held

    def follow(content: bytes) -> bytes:
        return renamed_in(content.decode("latin-1"), names).encode("latin-1")

    moves = {path: names.get(path, path) for path in files}
    return await scope.sealed.moved(held, moves, follow, pin=scope.pin(":renamed"))


def _subject(scope: TaskScope) -> str:
    return f"{scope.prd.title} {scope.prd.interface}"


def _described(trials: Iterable[Trial]) -> list[str]:
    return [f"{one.path}:{one.line}: {one.change}" for one in trials][:_MOST_TOLD]
