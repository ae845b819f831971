"""The checks in a job that has failed in CI. They come from the repository's files alone."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from pydantic import BaseModel

from graphlemon.project.ci.actions import ONLY_GITHUB
from graphlemon.project.ci.expressions import UNKNOWN
from graphlemon.project.ci.jobs import Ci, CiJob, CiStep
from graphlemon.project.ci.reading import read_ci
from graphlemon.project.ci.variants import ON_MAC, system_of
from graphlemon.project.learning import programs
from graphlemon.project.learning.job_steps import WHY_NOT, exports, steps_of
from graphlemon.project.learning.purposes import Purpose
from graphlemon.project.learning.written_commands import commands_in
from graphlemon.project.stacks import Tree
from graphlemon.project.statements import grouped, statements
from graphlemon.project.steps import NotRun, Project, Step

FROM_RED_CI = ", learnt from red CI"
"""It ends the source of each such step."""
_MAY_HAVE_ANOTHER_WAY = (ONLY_GITHUB, UNKNOWN.why, WHY_NOT[Purpose.BOUND])
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")


class Origin(BaseModel, frozen=True):
    """Where a job's commands are written."""

    source: str
    """That of a job which the rules read, or else the file that holds `commands`."""
    commands: tuple[str, ...] = ()
    """Those that an agent has picked."""
    folder: str = ""


class Offer(NamedTuple):
    checks: list[Step]
    installs: list[Step]
    not_run: list[NotRun]


@dataclass(frozen=True)
class CiFiles:
    tree: Tree
    ci: Ci
    python: str

    @classmethod
    async def read(cls, tree: Tree, path: str) -> Self:
        """`path` is the PATH of jobs."""
        machine = await programs.versions_here(tree, path)
        return cls(tree, await read_ci(tree, machine), machine.get("python", ""))

    def origins(self, name: str) -> list[Origin]:
        """The jobs that a forge may call by this name."""
        return [
            Origin(source=x.source) for x in self.ci.jobs if _is_called(name, x.source, x.title)
        ]

    async def offer(self, origin: Origin) -> Offer:
        """It is empty if the files no longer have the job, or do not bear out its commands."""
        job = next((job for job in self.ci.jobs if job.source == origin.source), None)
        if origin.commands and not await self.unwritten(origin):
            job = CiJob(origin.source, (CiStep("\n".join(origin.commands), folder=origin.folder),))
        if job is None:
            return Offer([], [], [])
        found = await steps_of(self.tree, job, self.python, has_failed=True)
        source = {"source": job.source + FROM_RED_CI}
        own = [one.model_copy(update=source) for one in found.steps if one.source == job.source]
        # The lines of a job with tests leave its variables to the run, which may have another's.
        variables = exports(job.env) if found.tests else []
        checks = [_as_check(one, variables) for one in own if one.role in ("test", "check")]
        return Offer(checks, [x.for_checks() for x in own if x.role == "setup"], found.not_run)

    async def unwritten(self, origin: Origin) -> list[str]:
        """Those of an agent's commands that their file does not have."""
        written = await commands_in(self.tree, origin.source, origin.folder)
        return [one for one in origin.commands if one.strip() not in written]

    def out_of_reach(self, name: str) -> str:
        """Why no command here could stand for the job, if its name or its file says so."""
        if (system := system_of(name)) not in ("Linux", "macOS" * ON_MAC):
            return f"it runs on {system}"
        whole = (one for one in self.ci.not_run if one.what == "the job")
        return next((one.why for one in whole if _is_called(name, one.source, "")), "")


def has_another_way(left: NotRun) -> bool:
    """Whether some command of the repository's own might do what this step of CI does."""
    return left.why in _MAY_HAVE_ANOTHER_WAY


def with_check(project: Project, check: Step, installs: list[Step]) -> Project:
    """It takes nothing away, and adds nothing twice."""
    new = [one for one in (*installs, check) if one.from_root not in project.lines(one.role)]
    left = (_without(one, check) for one in project.not_run)
    not_run = tuple(one for one in left if one.what)
    return project.model_copy(update={"steps": (*project.steps, *new), "not_run": not_run})


def _without(left: NotRun, check: Step) -> NotRun:
    """What is left to CI of one job is a list of commands, of which the check may be one."""
    if left.source != check.source.removesuffix(FROM_RED_CI):
        return left
    own = NotRun.of(statements(check.line)[-1], "", "").what
    others = (one for one in re.split(r"(?<=`), (?=`)", left.what) if one != own)
    return left.model_copy(update={"what": ", ".join(others)})


def _as_check(step: Step, variables: list[str]) -> Step:
    line = " && ".join([*variables, grouped(step.line)]) if variables else step.line
    return step.model_copy(update={"role": "check", "line": line})


def _is_called(name: str, source: str, title: str) -> bool:
    """Gitea puts the workflow before a job's name, and both forges a variant's values after it."""
    id = source.partition(": ")[2].rpartition(" / ")[2].partition(" (")[0]
    texts = _EXPRESSION.split(title)
    # A title that is all expressions would fit every name.
    patterns = [re.escape(id), *[".*".join(map(re.escape, texts))] * any(map(str.strip, texts))]
    return bool(re.fullmatch(rf"(?i)(.* / )?({'|'.join(patterns)})( \(.*\))?", name))
