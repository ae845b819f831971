"""A plan in the making. One that cannot be finished is journalled too, for the next round."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from graphlemon.engine.results import Result
from graphlemon.factory.artifacts import Benchmark
from graphlemon.factory.benchmark_files import add_benchmark
from graphlemon.factory.drawn_graphs import GIVEN
from graphlemon.factory.outputs import Aim, Plan, Planned
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.nodes import finished, last_try


@dataclass
class Draft:
    plan: Plan
    commit: str
    """Where the Benchmark's files are."""
    owed: set[str]
    """The artifacts that must still be written, or written again."""
    aim: Aim = "planned"
    problems: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)

    def owe(self, names: Iterable[str]) -> None:
        """The BRD is never revised, and a small task gains no SDD."""
        self.owed |= {*names} & {"prd", "benchmark", *(["sdd"] if self.plan.sdd else [])}

    def take(self, name: str, result: Result) -> None:
        self.plan = Plan.model_validate({**dict(self.plan), name: result.output})
        self.owed.discard(name)
        if name == "benchmark" and result.commit:
            self.commit = result.commit

    async def gather(self, scope: TaskScope) -> None:
        """Takes in what this visit's nodes have written."""
        tried = last_try(scope, "benchmark")
        answer = Benchmark.model_validate(tried.output) if tried else None
        disputed = answer and answer.status == "prd_wrong"
        for name in GIVEN:
            if (result := finished(scope, name)) and not (disputed and name == "benchmark"):
                self.take(name, result)
        if answer and tried and tried.commit and "benchmark" in self.owed:
            if disputed:
                self.problems.append(f"The tester says that the PRD is wrong: {answer.objection}")
            await self._keep_tests(scope, answer, tried.commit)

    async def _keep_tests(self, scope: TaskScope, answer: Benchmark, commit: str) -> None:
        """The next tester goes on from them, and they are cut from what others are told."""
        added = await scope.sealed.added(scope.base, commit)
        if files := [path for path in added if path in answer.files] or added:
            kept = Benchmark(files=files, command=answer.command, tests=answer.tests)
            self.plan, self.commit = self.plan.model_copy(update={"benchmark": kept}), commit

    async def output(self, scope: TaskScope) -> Planned:
        """Its commit holds the Benchmark's files and none of the tester's scratch work."""
        plan, commit = self.plan, scope.base
        if plan.benchmark:
            commit = await add_benchmark(scope, commit, self.commit, plan.benchmark.files)
        if self.problems:
            return Planned(
                verdict="untestable" if self.owed == {"benchmark"} else "stuck",
                **dict(plan),
                commit=commit,
                said=self.said,
                problem="\n".join(self.problems),
                owed=sorted({"prd", *self.owed}),
                aim=self.aim,
            )
        stood = [(one.prd, one.sdd) for one in scope.history.all(Planned) if not one.owed]
        verdict = self.aim if stood[-1:] == [(plan.prd, plan.sdd)] else "planned"
        return Planned(verdict=verdict, **dict(plan), commit=commit, said=self.said)
