"""Before a revision for red CI is planned, its failure is found here, and the check is learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from pydantic import BaseModel

from graphlemon.engine.results import Rejected
from graphlemon.factory.artifacts import PickedJob, PickedJobs, as_check
from graphlemon.factory.commands.red_trials import keeps_the_tests, tried
from graphlemon.factory.outputs import Learnt
from graphlemon.factory.red_jobs import RedCi, Reproduced, with_logs
from graphlemon.factory.remembered_checks import LearntCheck, remember, remembered
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.running_nodes import run_one
from graphlemon.jobs import variables
from graphlemon.project.learning.failed_jobs import (
    FROM_RED_CI,
    CiFiles,
    Offer,
    Origin,
    has_another_way,
    with_check,
)
from graphlemon.project.learning.overrides import given_roles
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import Project, Step
from graphlemon.text import head

_MOST_LINES = 30
_UNREAD = "no file that graphlemon reads has its commands"


class Facts(BaseModel):
    base: str
    failed_jobs: dict[str, str]
    """Why the rules have found no command for each."""
    setup_command: str
    commands_that_passed: list[str]


class Inputs(BaseModel):
    task: str
    repository: Facts


@dataclass
class _Search:
    """The files are those of the base, which neither an agent nor a log has written."""

    scope: TaskScope
    red: RedCi
    files: CiFiles
    project: Project
    learnt: list[LearntCheck] = field(default_factory=list)
    _why_not: dict[str, str] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=count)

    @classmethod
    async def begin(cls, scope: TaskScope) -> "_Search":
        assert scope.red_ci is not None
        tree, root = await Tree.at(scope.mirror, scope.red_ci.base), scope.repository.root
        files = await CiFiles.read(tree, variables.path_of_jobs(root, scope.settings))
        return cls(scope, scope.red_ci, files, scope.project)

    def _place(self) -> TaskScope:
        return self.scope.child(f"try[{next(self._numbers)}]")

    def origins(self, job: str) -> list[Origin]:
        """What an agent has picked for this job before spares asking one again."""
        journal = self.scope.run.journal
        known = remembered(journal.memos, str(journal.run.repo), scripted=journal.run.scripted)
        picked = (one.origin for one in known if one.job == job)
        return [*dict.fromkeys([*self.files.origins(job), *picked])]

    async def by_the_gates(self, job: str, why_no_other: str) -> Reproduced:
        """With several jobs, a command stands only for the one that it was learnt from."""
        sources, is_alone = [x.source for x in self.origins(job)], not self.red.jobs[1:]
        steps = [*self.project.having("check"), *self.project.having("test")]
        own = (x for x in steps if is_alone or x.source.removesuffix(FROM_RED_CI) in sources)
        lines = [step.from_root for step in own]
        for line in (line for line in lines if line not in self._why_not):
            trial = await tried(self._place(), self.project, line, self.red.base)
            self._why_not[line] = trial.why_not
        shown = [line for line in lines if not self._why_not[line]]
        return Reproduced(job=job, lines=shown, why_not="" if shown else why_no_other)

    async def by_its_files(self, job: str, origins: Sequence[Origin]) -> Reproduced:
        shown, reasons = list[str](), list[str]()
        for origin in origins:
            offer = await self.files.offer(origin)
            reasons += [one.why for one in offer.not_run]
            for check in offer.checks:
                line = check.from_root
                if line not in self._why_not:
                    self._why_not[line] = await self._learn(job, origin, offer, check)
                if why := self._why_not[line]:
                    reasons.append(f"`{head(' '.join(line.split()), 80)}` {why}")
                else:
                    shown.append(line)
        why = self.files.out_of_reach(job) or "; ".join([*dict.fromkeys(reasons)][:3]) or _UNREAD
        return Reproduced(job=job, lines=shown, why_not="" if shown else self.scope.hide(why))

    async def _learn(self, job: str, origin: Origin, offer: Offer, check: Step) -> str:
        """Adds the check if it shows the failure, and else says why not."""
        line, project = check.from_root, with_check(self.project, check, [])
        if line in project.lines("test"):  # The gates have seen it pass on this commit.
            return "passes here"
        if len(self._why_not) >= _MOST_LINES:
            return f"was not tried, since at most {_MOST_LINES} commands are"
        trial = await tried(self._place(), project, line, self.red.base)
        whole = with_check(project, check, offer.installs)
        may_install = whole != project and "setup" not in given_roles(self.scope.settings)
        if installs := trial.lacks_a_tool and may_install:
            project, trial = whole, await tried(self._place(), whole, line, self.red.base)
            if not (trial.why_not or await keeps_the_tests(self._place(), self.project, whole)):
                return "needs installs that break the tests"
        if not trial.why_not and project.steps != self.project.steps:
            self.project = project
            self.learnt.append(LearntCheck(origin=origin, line=line, job=job, installs=installs))
        return trial.why_not

    async def needs_an_agent(self, job: str) -> bool:
        offers = [await self.files.offer(one) for one in self.origins(job)]
        offers = [one for one in offers if one.checks or one.not_run]
        is_open = not offers or any(has_another_way(x) for one in offers for x in one.not_run)
        return is_open and not self.files.out_of_reach(job)


async def reproduce(scope: TaskScope) -> Learnt:
    search = await _Search.begin(scope)
    names, journal = search.red.names, scope.run.journal
    found, why = dict[str, Reproduced](), _why_nothing_is_learnt(scope)
    if why or not search.red.gated:  # On a person's commit, the gates' own commands may fail.
        found = {job: await search.by_the_gates(job, why or _UNREAD) for job in names}
    if not why:
        for job in [x for x in names if not (x in found and found[x].lines)]:
            found[job] = await search.by_its_files(job, search.origins(job))
        unseen = [one for one in found.values() if one.why_not]
        short = [one for one in unseen if await search.needs_an_agent(one.job)]
        for pick in await _picked(scope, search.red, short) if short else []:
            if (one := await search.by_its_files(pick.job, [_origin(pick)])).lines:
                found[pick.job] = one
    for check in search.learnt:
        hidden = LearntCheck.model_validate(journal.secrets.hide_in(check.model_dump()))
        remember(journal.memos, str(journal.run.repo), hidden, scripted=journal.run.scripted)
    project = search.project
    return Learnt(
        verdict="learnt" if project.test else "no_tests",
        project=project,
        red_jobs=[*found.values()],
    )


def _why_nothing_is_learnt(scope: TaskScope) -> str | None:
    if "check" in given_roles(scope.settings):
        return "no check is learnt while the setting `checks` names them"
    return None if scope.run.executor.sandboxed else "there is no sandbox to try its commands in"


async def _picked(scope: TaskScope, red: RedCi, short: Sequence[Reproduced]) -> list[PickedJob]:
    facts = Facts(
        base=red.base,
        failed_jobs={one.job: one.why_not for one in short},
        setup_command=scope.project.setup,
        commands_that_passed=[*scope.project.lines("test"), *scope.checks],
    )
    inputs = Inputs(task=with_logs("CI has failed.", red), repository=facts)
    try:
        result = await run_one(scope.in_mirror(scope.start), "planner", "check_finder", inputs)
    except Rejected:
        return []
    return [x for x in PickedJobs.model_validate(result.output).jobs if x.job in facts.failed_jobs]


def _origin(pick: PickedJob) -> Origin:
    return Origin(source=pick.file, commands=tuple(pick.commands), folder=pick.folder)


async def check_picked_jobs(scope: TaskScope, output: PickedJobs) -> bool | str:
    search, objections = await _Search.begin(scope), list[str]()
    for pick in output.jobs:
        if pick.job not in search.red.names:
            objections.append(f"No failed job is called {pick.job!r}.")
        elif unwritten := await search.files.unwritten(_origin(pick)):
            objections.append(
                f"At the base, {pick.file} does not have `{unwritten[0]}` as a whole command for "
                f"the folder {pick.folder!r}. Copy it exactly, or leave the job out."
            )
        elif why := (await search.by_its_files(pick.job, [_origin(pick)])).why_not:
            objections.append(f"The commands for {pick.job!r} show nothing: {why}.")
    return as_check(objections)
