"""Trying each mutant of a change against tests, within a bound of time."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from graphlemon.engine.results import Result
from graphlemon.engine.steps import step
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.mutation.changes import Changes, changes_of, commit_of
from graphlemon.factory.mutation.fates import fate_of, flaky_tests
from graphlemon.factory.mutation.related_tests import RelatedTests
from graphlemon.factory.mutation_results import Fate, Mutation, Trial
from graphlemon.factory.scope import TaskScope
from graphlemon.journal import NodeRecord
from graphlemon.project.mutation.mutants import Mutant
from graphlemon.project.mutation.proofs import runs_the_file
from graphlemon.project.mutation.reading import Kind
from graphlemon.project.stacks import Tree

MOST_TRIALS = 400
_MOST_UNTRIED = 100
_MOST_STRAY_TESTS = 100
_SLOWER, _HANG_SECONDS = 3, 15
_LONGEST_OVERHEAD = 10
_QUICK_SUITE_SECONDS = 5
_INTERPRETED = (".py", ".js", ".cjs", ".mjs", ".rb", ".php", ".sh")
_VERDICTS: tuple[Fate, ...] = ("killed", "survived")
_NO_COMMAND = "There was no command to try them against."
_NO_NARROWING = "The test command cannot run a few tests alone."
_TOO_MANY = f"At most {MOST_TRIALS} are tried."


async def mutate(scope: TaskScope, command: str, *, must_kill: Collection[str] = ()) -> Mutation:
    """Tries the change up to `scope.commit` against a command that has passed there.

    The trials whose keys are in `must_kill` go first, and have three times the bound.
    """

    async def work(scope: TaskScope) -> Mutation:
        is_on = command and scope.settings.mutation_seconds
        clean = await run_tests(scope.child("clean"), command, once=True) if is_on else None
        trials, line = await _Trials.of(scope, clean), command
        if clean and command.strip() == scope.commands.test.strip():
            line, clean = await _without_old_tests(scope, clean)
        for mutant in trials.in_turn(first=must_kill):
            if not line:
                trials.reasons.add(_NO_NARROWING if command else _NO_COMMAND)
            elif trials.has_time(3 if mutant.key in must_kill else 1) and clean:
                trials.fates[mutant.key] = await trials.run(mutant, line, clean)
        return trials.result(apart=must_kill)

    return await _journalled(scope, work, command, sorted(must_kill))


async def _without_old_tests(scope: TaskScope, suite: SuiteRun) -> tuple[str, SuiteRun]:
    """An agent may name the whole suite as its command. A slow one is narrowed, or not run."""
    related = RelatedTests(scope, suite)
    if len(lines := related.commands(await related.changed())) == 1:
        alone = await run_tests(scope.child("narrowed"), lines[0], once=True)
        if alone.having("passed") and not alone.having("failed"):
            return lines[0], alone
    return scope.commands.test if suite.seconds <= _QUICK_SUITE_SECONDS else "", suite


async def with_the_suite(scope: TaskScope, earlier: Mutation | None) -> Mutation:
    """Tries what `earlier` did not kill against the tests that bear on it, once the gates pass."""
    known = {one.key: one.fate for one in earlier.trials} if earlier else {}

    async def work(scope: TaskScope) -> Mutation:
        command, suite = scope.commands.test, SuiteRun(code=0, tests={})
        if command:
            suite = await run_tests(scope.child("suite"), command, once=True)
        trials = await _Trials.of(scope, suite)
        trials.fates |= {key: fate for key, fate in known.items() if fate in ("killed", "broken")}
        tiers = _Tiers(trials, suite, RelatedTests(scope, suite))
        for mutant in trials.in_turn(first={x for x in known if known[x] == "survived"}):
            fate = await tiers.fate(mutant) if trials.has_time() else "untried"
            trials.fates[mutant.key] = known.get(mutant.key, fate) if fate == "untried" else fate
        return trials.result()

    return await _journalled(scope, work, known)


async def _journalled(
    scope: TaskScope, work: Callable[[TaskScope], Awaitable[Mutation]], *definition: object
) -> Mutation:
    """One node holds all the runs, and a resume need not make the mutants again."""
    scope = scope.child("trials")

    async def stored(row: NodeRecord) -> Result:
        return Result((await work(scope)).model_dump(mode="json"), scope.commit)

    return Mutation.model_validate((await step(scope, "graph", definition, stored)).output)


@dataclass
class _Trials:
    """One pass over the mutants. They run one at a time, so that one worktree serves all."""

    scope: TaskScope
    changes: Changes
    flaky: set[str]
    fates: dict[str, Fate] = field(default_factory=dict)
    reasons: set[str] = field(default_factory=set)
    only_read: set[str] = field(default_factory=set)
    """The keys of the hunks that were killed by a command that may only read the code."""
    _spent: float = 0
    _runs: int = 0
    _commits: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def of(cls, scope: TaskScope, clean: SuiteRun | None) -> "_Trials":
        changes = await changes_of(scope, clean.set_up_rewritten if clean else ())
        return cls(scope, changes, flaky_tests(scope))

    def in_turn(self, first: Collection[str]) -> Iterator[Mutant]:
        count = 0
        for one in sorted(self.changes.mutants, key=lambda one: one.key not in first):
            is_wanted = one.key in first or not (
                one.is_spare and one.place in self._lines(*_VERDICTS)
            )
            if is_wanted and one.key not in self.fates:
                if (count := count + 1) > MOST_TRIALS:
                    self.reasons.add(_TOO_MANY)
                    return
                yield one

    def _lines(self, *fates: Fate) -> set[tuple[str, int]]:
        """The lines of which a mutant has met one of these fates. An undone hunk is of no line."""
        found = (one for one in self.changes.mutants if self.fates.get(one.key) in fates)
        return {one.place for one in found if one.edit.kind is not Kind.HUNK}

    def has_time(self, bounds: int = 1) -> bool:
        bound = self.scope.settings.mutation_seconds
        if self._spent >= bound * bounds:
            ran_out = f"The {bound:g} seconds of `mutation_seconds` ran out."
            self.reasons.add(ran_out if bound else "`mutation_seconds` is 0.")
        return self._spent < bound * bounds

    async def timed(self, name: str, run: Callable[[TaskScope], Awaitable[SuiteRun]]) -> SuiteRun:
        """Counts the time that the journal has, so that a resume makes the same choices."""
        place = self.scope.child(f"{name}[{self._runs}]")
        self._runs += 1
        ran, row = await run(place), self.scope.run.journal.last_attempt(place.path)
        assert row is not None
        assert row.ended_at is not None
        self._spent += min(row.ended_at - row.started_at, ran.seconds + _LONGEST_OVERHEAD)
        return ran

    async def run(self, mutant: Mutant, command: str, clean: SuiteRun) -> Fate:
        scope = self.scope
        if mutant.key not in self._commits:
            if not mutant.parses():
                return "broken"
            mode = self.changes.modes[mutant.path]
            self._commits[mutant.key] = await commit_of(scope, mutant, mode)
        # The clean run may have found all built already, and the baseline did not.
        build = 0 if mutant.path.endswith(_INTERPRETED) else scope.baseline.seconds
        seconds = (
            _SLOWER * clean.seconds + _HANG_SECONDS + min(build, scope.settings.mutation_seconds)
        )
        commit = self._commits[mutant.key]
        tests = partial(run_tests, command=command, seconds=seconds, is_mutant=True)
        ran = await self.timed("mutant", lambda place: tests(place.on(commit)))
        return fate_of(ran, clean, self.flaky, is_hunk=mutant.edit.kind is Kind.HUNK)

    def result(self, apart: Collection[str] = ()) -> Mutation:
        """What is untried is grouped by hunk or by file, but for the keys that are `apart`."""
        mutants, judged, pinned = (
            self.changes.mutants,
            self._lines(*_VERDICTS),
            self._lines("killed"),
        )
        fates = {one.key: self.fates.get(one.key, "untried") for one in mutants}
        kept = [
            x for x in mutants if x.key in self.fates or not x.is_spare or x.place not in judged
        ]
        untried = {(one.path, one.hunk) for one in kept if fates[one.key] == "untried"}
        groups: dict[object, list[Mutant]] = defaultdict(list)
        for one in kept:
            around = one.path, len(untried) <= _MOST_UNTRIED and one.hunk, one.place in pinned
            groups[
                around if fates[one.key] == "untried" and one.key not in apart else one.key
            ].append(one)
        trials = [
            _trial(x, fates[x[0].key], x[0].place in pinned, pins=x[0].key not in self.only_read)
            for x in groups.values()
        ]
        trials.sort(key=lambda one: (one.path, one.line))
        return Mutation(trials=trials, why_untried=" ".join(sorted(self.reasons)) * bool(untried))


def _trial(group: list[Mutant], fate: Fate, is_pinned: bool, *, pins: bool) -> Trial:
    first, is_group = group[0], len(group) > 1
    return Trial(
        key=first.key + "+" * is_group,
        path=first.path,
        line=min(one.line for one in group),
        last_line=max(one.last_line for one in group),
        change="these lines are changed" if is_group else first.edit.change,
        fate=fate,
        count=len(group),
        all_pinned=is_group and is_pinned,
        pins=pins,
    )


@dataclass
class _Tiers:
    """The commands that bear on each file: changed tests, related old tests, and then proofs."""

    trials: _Trials
    suite: SuiteRun
    related: RelatedTests
    _commands: dict[str, list[str | None]] = field(default_factory=dict)
    _clean: dict[str, SuiteRun] = field(default_factory=dict)
    _runs_file: dict[tuple[str, str], bool] = field(default_factory=dict)
    _can_narrow: bool = True

    async def fate(self, mutant: Mutant) -> Fate:
        has_run = is_short = False
        for command in await self._commands_for(mutant):
            if not self.trials.has_time():
                return "untried"
            if command is None or (clean := await self._clean_run(command)) is None:
                is_short = True
                continue
            only_reads = not clean.tests and not await self._runs(command, mutant.path)
            if only_reads and mutant.edit.kind is not Kind.HUNK:
                continue
            if (fate := await self.trials.run(mutant, command, clean)) != "survived":
                self.trials.only_read.update([mutant.key] if only_reads else [])
                return fate
            has_run |= not only_reads
        if is_short and not has_run:
            self.trials.reasons.add(_NO_NARROWING)
            return "untried"
        return "survived"

    async def _runs(self, proof: str, path: str) -> bool:
        """A linter or a build objects to many a mutant of code that nothing calls."""
        scope = self.trials.scope
        assert scope.commit is not None
        if (proof, path) not in self._runs_file and proof.strip() not in scope.checks:
            tree = await Tree.at(scope.sealed, scope.commit)
            self._runs_file[proof, path] = await runs_the_file(tree, proof, path)
        return self._runs_file.get((proof, path), False)

    @property
    def _proofs(self) -> list[str]:
        scope = self.trials.scope
        return [one.command for one in scope.prd.proved_by("command")]

    async def _commands_for(self, mutant: Mutant) -> list[str | None]:
        """None stands for tests that cannot be run alone."""
        if mutant.path not in self._commands:
            same = (one for one in self.trials.changes.mutants if one.path == mutant.path)
            changed = await self.related.changed()
            near = await self.related.near(mutant.path, mutant.source, {one.line for one in same})
            commands: list[str | None] = [None] if self.suite.tests is None else []
            for tests in filter(None, (changed, sorted({*near} - {*changed}, key=near.index))):
                commands += self.related.commands(tests) or [None]
            whole = self.trials.scope.commands.test
            commands += [one for one in self._proofs if one.strip() != whole.strip()]
            self._commands[mutant.path] = list(dict.fromkeys(commands))
        return self._commands[mutant.path]

    async def _clean_run(self, command: str) -> SuiteRun | None:
        """A test that needs the others fails alone, so each command first runs with no mutant."""
        is_proof = command in self._proofs
        if command not in self._clean and (is_proof or self._can_narrow):
            run = partial(run_tests, command=command, once=True)
            self._clean[command] = await self.trials.timed("clean", run)
        if (clean := self._clean.get(command)) is None or is_proof:
            return clean
        ran = len(clean.having("passed"))
        # A script may keep the choice from its runner.
        is_whole = ran >= max(len(self.suite.having("passed")), _MOST_STRAY_TESTS)
        if is_whole and clean.seconds > _HANG_SECONDS:
            self._can_narrow = False
        return clean if ran and self._can_narrow else None
