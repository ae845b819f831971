"""What each station gives. The journal stores these, so a field may be added but never renamed."""

from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from graphlemon.factory.artifacts import Benchmark, Brd, PlannedCommit, Prd, Sdd, Skill, Sparse
from graphlemon.factory.command_results import CheckRun, CommandRun, SuiteRun
from graphlemon.factory.concerns import Concern, Doubt
from graphlemon.factory.demonstration_results import Demonstrated
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.mutation_results import Mutation
from graphlemon.factory.red_jobs import Reproduced
from graphlemon.factory.review_diff import Unread, sentences
from graphlemon.project.steps import Project

RootCause = Literal["code_defect", "test_defect", "requirement_gap", "skill_defect", "environment"]
OUTPUTS: dict[str, type["Output"]] = {}


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Output(Frozen):
    station: ClassVar[str]

    verdict: str
    """With the station, it decides where the task goes next."""
    problem: str = ""
    """Why the task cannot go straight on, for whoever works on it next."""
    said: list[str] = []
    """What the task's author said during this visit."""

    def __init_subclass__(cls, station: str) -> None:
        cls.station, OUTPUTS[station] = station, cls

    def stored(self) -> dict[str, object]:
        return self.model_dump(include=self.model_fields_set)


class Commands(Frozen):
    """The repository's shell lines. Either may be empty."""

    setup: str = ""
    test: str = ""


class Scaffolded(Output, station="scaffold"):
    verdict: Literal["laid", "stuck"]
    base: str
    commands: Commands
    stack: str = ""
    title: str = ""


class Baseline(Frozen):
    """How the suite and the checks stand before the change."""

    suite: SuiteRun
    checks: list[CheckRun]
    left_out: dict[str, str] = {}
    """The learnt checks that can judge no change, each with its reason. None is in `checks`."""

    @property
    def runs(self) -> list[CommandRun]:
        return [self.suite, *self.checks]


class Measured(Output, Baseline, station="baseline"):
    verdict: Literal["measured", "short", "measured_again", "clashed"]
    recent_commits: list[str]
    project: Project | None = None
    """The commands that were run, without the checks that were left out."""


class Learnt(Output, station="learning"):
    verdict: Literal["learnt", "no_tests"]
    project: Project
    red_jobs: list[Reproduced] = []


class Plan(Frozen):
    """The Planner's artifacts. A small task has no BRD and no SDD."""

    brd: Brd | None = None
    prd: Prd | None = None
    sdd: Sdd | None = None
    benchmark: Benchmark | None = None


Aim = Literal["planned", "benchmark_mended", "kept"]


class Planned(Output, Plan, station="planner"):
    verdict: Literal[Aim, "untestable", "stuck", "noted", "sent_back", "nothing_to_do"]
    commit: str
    """The sealed commit that holds the Benchmark's files."""
    owed: list[str] = []
    """The artifacts that must still be written. A plan that stands owes none."""
    aim: Aim = "planned"
    """The verdict once they are, if the PRD and the SDD are then as the Coder has had them."""
    shown_by: list[str] = []
    """With nothing to do: for each thing that the engine ran to see that, a sentence."""
    demonstrations: list[Demonstrated] = []
    """With nothing to do: how it works already."""

    @property
    def artifacts(self) -> Plan:
        return Plan(brd=self.brd, prd=self.prd, sdd=self.sdd, benchmark=self.benchmark)


class Coded(Output, station="coder"):
    verdict: Literal["built", "blocked", "clashed"]
    commit: str
    account: str
    dropped: list[str] = []
    """The scratch files and by-products that were left out of the commit."""
    caveats: list[str] = []


class Judgment(Frozen):
    juror: str
    category: str
    detail: str


class Vote(Sparse):
    """What a reviewer or a whole jury has decided."""

    category: str
    detail: str = ""
    judgments: list[Judgment] = []


Validation = Literal["passed", "failed", "broke_rules", "benchmark_at_fault"]


class Validated(Output, station="validator"):
    verdict: Validation
    commit: str
    gates: dict[str, GateResult]
    review: Vote | None = None
    changed: list[str] = []
    unread: list[Unread] = []
    confined: bool = True
    code: str = ""
    """The Coder's commit under `commit`, with any mends. It never holds the Benchmark."""
    why_unfolded: str = ""
    """Why the Benchmark's tests are delivered in files of their own, if they are."""
    tests: list[str] = []
    """The files of `commit` that hold the Benchmark's tests, or what was kept in their place."""
    mutation: Mutation | None = None
    demonstrations: list[Demonstrated] = []
    caveats: list[str] = []
    mended: list[Concern] = []
    """What the reviewer asked for, and got."""
    settled: list[Concern] = []
    """The caveats and survivors that the reviewer found harmless, each with the reason."""
    doubts: list[Doubt] = []
    """Those that are open after the review."""
    unreviewed: list[Doubt] = []
    """Those that this review could not settle, such as about the merge of the task's parents."""
    commits: list[PlannedCommit] = []
    """How the reviewer would commit `commit`. With none, it is one commit in the PRD's words."""

    @property
    def problems(self) -> list[Problem]:
        return [problem for gate in self.gates.values() for problem in gate.problems]

    def not_shown(self, *, only_grave: bool = False) -> list[str]:
        """What a pass leaves unverified.

        The grave part keeps a task from merging by itself. It leaves out what no gate could ever
        show, such as a suite that there is not.
        """
        found = []
        for gate in self.gates.values():
            if gate.status == "unverified" and not (only_grave and gate.empty):
                found += gate.notes
            found += gate.not_proved
        unread = [one for one in self.unread if one.needs_a_reader or not only_grave]
        return found + sentences(unread)


class Judged(Output, station="jury"):
    verdict: Literal[RootCause, "inconclusive"]
    root_cause_category: str
    root_cause_detail: str
    judgments: list[Judgment]


class Amended(Output, station="amendment"):
    verdict: Skill
    skill: Skill
    addition: str
    text: str
    """The whole skill, with the addition."""


class Answered(Output, station="person"):
    verdict: Literal["answered"]
    branch: str | None = None


class Approved(Output, station="approval"):
    verdict: Literal["approved", "noted"]
    branch: str
    approved: list[str] = []
    """The doubts that the person was shown, and accepted."""


class Landed(Output, station="landing"):
    verdict: Literal["landed", "behind"]
    branch: str | None = None
    commit: str | None = None
    words: str = ""
    """The task and all that its author has said since, from which a revision goes on."""
    commands: Commands = Commands()
    project: Project | None = None
    pull_request: str | None = None
    skills_branch: str | None = None
    merged: bool = False
    """Whether `branch` is the one that the task started from."""
    not_merged: str | None = None
    """Why `--land auto` has left the work as a branch, if it has."""


class Merged(Output, station="merge"):
    verdict: Literal["merged", "unmerged"]
    """With "unmerged", which only `--land auto` gives, the commits are those that it began with."""
    onto: str
    base: str
    commit: str
    resolved: bool
    """Whether an agent resolved a conflict, so that nobody has reviewed part of the commit."""
    over: str = ""
    """Where parents are carried into a task, the tip of its own branch that was merged."""
