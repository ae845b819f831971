"""A plan in the making. One that cannot be finished is journalled too, for the next round."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.factory.benchmark import add_benchmark
from graphlemon.factory.case import Case
from graphlemon.factory.drawing import GIVEN
from graphlemon.factory.stations import finished, last_try
from graphlemon.graph.data import Json


@dataclass
class Draft:
    artifacts: dict[str, Json]
    commit: str
    """Where the Benchmark's files are."""
    owed: set[str]
    """The artifacts that must still be written, or written again."""
    aim: str = "planned"
    """The verdict, if the PRD and the SDD come out as the Coder has had them."""
    problems: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, plan: Json, aim: str) -> "Draft":
        artifacts = {name: plan[name] for name in GIVEN}
        return cls(artifacts, plan["commit"], set(plan.get("owed", ())), aim)

    def owe(self, names: Iterable[str]) -> None:
        """The BRD is never revised, and a small task gains no SDD."""
        self.owed |= {*names} & {"prd", "benchmark", *(["sdd"] if self.artifacts["sdd"] else [])}

    def take(self, name: str, result: Result) -> None:
        self.artifacts[name] = result.output
        self.owed.discard(name)
        if name == "benchmark" and result.commit:
            self.commit = result.commit

    async def gather(self, scope: Scope, case: Case) -> None:
        """Takes in what this visit's nodes have written."""
        tried = last_try(scope, "benchmark")
        disputed = tried and tried.output.get("status") == "prd_wrong"
        for name in GIVEN:
            if (result := finished(scope, name)) and not (disputed and name == "benchmark"):
                self.take(name, result)
        if tried and "benchmark" in self.owed:
            if disputed:
                objection = tried.output.get("objection", "")
                self.problems.append(f"The tester says that the PRD is wrong: {objection}")
            await self._keep_tests(case, tried)

    async def _keep_tests(self, case: Case, tried: Result) -> None:
        """The next tester goes on from them, and they are cut from what others are told."""
        assert tried.commit is not None
        changes = await case.sealed.changes(case.base, tried.commit)
        added = [one.path for one in changes if one.status == "A"]
        if files := [path for path in added if path in tried.output["files"]] or added:
            kept = {key: tried.output[key] for key in ("command", "tests")}
            self.artifacts["benchmark"], self.commit = {"files": files, **kept}, tried.commit

    async def output(self, scope: Scope, case: Case) -> Json:
        """Its commit holds the Benchmark's files and none of the tester's scratch work."""
        commit = case.base
        if benchmark := self.artifacts["benchmark"]:
            commit = await add_benchmark(scope, case, commit, self.commit, benchmark["files"])
        plan = {**self.artifacts, "commit": commit, "said": self.said}
        if self.problems:
            return {
                "verdict": "untestable" if self.owed == {"benchmark"} else "stuck",
                **plan,
                "problem": "\n".join(self.problems),
                "owed": sorted({"prd", *self.owed}),
                "aim": self.aim,
            }
        standing = [one for one in case.outputs("planner") if "owed" not in one]
        same = standing and all(standing[-1][name] == plan[name] for name in ("prd", "sdd"))
        return {"verdict": self.aim if same else "planned", **plan}
