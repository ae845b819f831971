"""The steps chosen so far from a repository's jobs, without running anything twice."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from graphlemon.project.ci.jobs import CiJob
from graphlemon.project.ci.pre_commit import PROGRAM
from graphlemon.project.learning.calls import Call, follow
from graphlemon.project.learning.formatters import formatting_line
from graphlemon.project.learning.installs import HIDE_VENV, READS_VENV, VENV
from graphlemon.project.learning.job_steps import WHY_NOT, JobSteps, exports
from graphlemon.project.learning.purposes import Purpose
from graphlemon.project.stacks import Commands, Stack, Tree
from graphlemon.project.stacks.python import PYTHON, setup_for_checks
from graphlemon.project.statements import grouped
from graphlemon.project.steps import NotRun, Step
from graphlemon.project.testing.detection import stacks_named

USUAL_FILES = "the project's files"
_SAME_RESULT = re.compile(
    r" (--cov(?!-fail)\S*|--coverage\S*|-cover\S*|-v+|--verbose|-q|--quiet)(?= |$)"
)
_HAS_OWN_ENVIRONMENT = re.compile(r"\b(tox|nox|hatch) ")
_NODE_INSTALL = re.compile(
    r"\b(npm|pnpm|bun) (ci|install|i)( --(?!prefix|global)\S+)*(; fi)?$|\byarn( install)?( -\S+)*$"
)
_MOST_CHECKS = 30
_TOOL = re.compile(r"(?:cargo|go) \S+|ruff[ -]format|\w*")


@dataclass
class Selection:
    tree: Tree
    steps: list[Step] = field(default_factory=list)
    """All but set-up."""
    not_run: list[NotRun] = field(default_factory=list)
    test_jobs: list[CiJob] = field(default_factory=list)
    """The jobs of CI whose tests were taken."""
    versions: dict[str, str] = field(default_factory=dict)
    tested: dict[tuple[str, Stack | None], CiJob | None] = field(default_factory=dict)
    """The job that tests each stack in each folder. A runner that is not known has no stack."""
    _for_tests: list[Step] = field(default_factory=list)
    _for_checks: list[Step] = field(default_factory=list)
    _test_commands: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def all_steps(self) -> list[Step]:
        steps = _distinct(self.steps)
        checks = [one for one in steps if one.role == "check"]
        extra, why = checks[_MOST_CHECKS:], f"at most {_MOST_CHECKS} checks are run"
        self.not_run += [NotRun.of(one.line, one.source, why) for one in extra]
        return [*self._setup(checks), *(one for one in steps if one not in extra)]

    def _setup(self, checks: list[Step]) -> list[Step]:
        setup, installed = [], set[str]()
        for step in _distinct([*self._for_tests, *(one.for_checks() for one in self._for_checks)]):
            if _NODE_INSTALL.search(step.line):
                if step.serves == "checks" and step.folder in installed:
                    continue  # One such as `npm ci --ignore-scripts` would undo the first.
                installed.add(step.folder)
            setup.append(step)
        for check in checks:
            if PROGRAM not in check.line and any(
                map(READS_VENV.search, [check.line, *check.calls])
            ):
                hide = Step(role="setup", line=HIDE_VENV, source=USUAL_FILES, folder=check.folder)
                setup.append(hide.for_checks())
        return _distinct(setup)

    async def take(self, found: JobSteps, *, tests: bool = True, checks: bool = True) -> None:
        setup = [one for one in found.steps if one.role == "setup"]
        calls, taken = iter(found.tests), list[Step]()
        for step in found.steps:
            if step.role == "test":
                taken += self._test(step, next(calls), found.job, setup) if tests else []
            elif step.role == "format" or (step.role == "check" and checks):
                is_binding = step.role == "check" and (step.in_ci or PROGRAM in step.line)
                taken += [step] if is_binding or await self._adds_something(step) else []
        if not taken:
            return
        first = next((step for step in taken if step.role == "test"), None)
        self.steps += taken
        self.versions = {**found.job.versions, **self.versions}
        self.test_jobs += [found.job] if first and first.in_ci else []
        for step in (one for one in taken if one.source == found.job.source):
            await self._set_up_as_usual(step, is_installed=found.installs)
        (self._for_tests if first else self._for_checks).extend(setup)

    async def take_usual(self, folder: str, stack: Stack | None, commands: Commands) -> None:
        """Takes a stack's own commands."""
        usual = Step(role="setup", line=commands.setup or "", source=USUAL_FILES, folder=folder)
        self._for_tests += [usual] if usual.line else []
        if commands.test:
            calls = await follow(self.tree, folder, commands.test)
            lines = tuple(line for call in calls for line in call.inner_lines())
            facts = {"role": "test", "line": commands.test, "calls": lines}
            self.steps.append(usual.model_copy(update=facts))
            self.tested[folder, stack] = None

    def _test(self, step: Step, call: Call, job: CiJob, setup: list[Step]) -> list[Step]:
        """The first job with some tests gives their step. Another way to run them is a check."""
        leaves = [one for one in call.leaves() if one.purpose is Purpose.TEST] or [call]
        command = step.folder, _SAME_RESULT.sub("", " ".join(one.said for one in leaves))
        variables = exports(job.env)
        if (earlier := self._test_commands.get(command)) is not None:
            if step.in_ci and variables and variables != earlier:
                why = "it runs the tests again, with other variables"
                self.not_run.append(NotRun.of(call.line, step.source, why))
            return []
        self._test_commands[command] = variables
        keys = {(one.folder, one.runner.stack if one.runner else None) for one in leaves}
        is_known = any(one.runner for one in leaves)
        # What an unknown runner runs may be the same tests as any other's in its folder.
        rivals = [x for x in self.tested if x in keys or (not is_known and x[0] == call.folder)]
        if all(self.tested[one] is job for one in rivals):
            self.tested |= dict.fromkeys(keys, job)
            return [step]
        if not step.in_ci:
            return []
        why = "it runs the tests again, with other packages"
        installs = {one.from_root for one in setup if one.line != VENV}
        if "fail-under" in command[1]:
            why = WHY_NOT[Purpose.COVERAGE]
        elif installs <= {one.from_root for one in self._for_tests}:
            line = " && ".join([*variables, grouped(step.line)]) if variables else step.line
            return [step.model_copy(update={"role": "check", "line": line})]
        self.not_run.append(NotRun.of(call.line, step.source, why))
        return []

    async def _set_up_as_usual(self, step: Step, *, is_installed: bool) -> None:
        """Adds the stack's own set-up, if the step's job has none."""
        part, lines = self.tree.within(step.folder), " ".join([step.line, *step.calls])
        goes = self._for_tests if step.role == "test" else self._for_checks
        if _HAS_OWN_ENVIRONMENT.search(step.line):
            # Agents still need an environment in which they can run one test quickly.
            is_wanted = step.role == "test" and "uv run" not in step.line
            stacks, goes = [PYTHON] * is_wanted, self._for_checks
        elif is_installed:
            return
        else:
            done = " ".join(x.line for x in [*self._for_tests, *goes] if x.folder == step.folder)
            done = re.sub(r"\b(uv|poetry|pdm) ", "python ", done)
            stacks = [one for one in stacks_named(lines) if not re.search(one.programs, done)]
        found = [(await stack.detect(part)).setup for stack in stacks]
        if step.role != "test" and not _HAS_OWN_ENVIRONMENT.search(step.line):
            found.append(await setup_for_checks(part, lines))
        for line in filter(None, found):
            goes.append(Step(role="setup", line=line, source=USUAL_FILES, folder=step.folder))

    async def _adds_something(self, step: Step) -> bool:
        """Whether it runs a program that no step does yet. What only formats is no check."""
        if step.role == "check" and all(map(_writes, step.calls or [step.line])):
            return False
        theirs = [await self._tools(one) for one in self.steps if one.role == step.role]
        return not (own := await self._tools(step)) or not own <= set().union(*theirs)

    async def _tools(self, step: Step) -> set[tuple[str, str]]:
        script = "\n".join(f"({line})" for line in step.calls or [step.from_root])
        calls = await follow(self.tree, "", script.replace(f"{PROGRAM} ", ""))
        leaves = (x for call in calls for x in call.leaves() if x.purpose <= Purpose.UNKNOWN)
        return {(x.folder, _TOOL.findall(x.said)[0].replace("-", " ")) for x in leaves}


def _writes(line: str) -> bool:
    command = line.rpartition(" && ")[2]
    writing = formatting_line(command) or command * command.endswith((" format", " fmt"))
    return (
        sorted(writing.split()) == sorted(re.sub(r" -w\b", " --write", command).split())
        or writing == command
    )


def _distinct(steps: Iterable[Step]) -> list[Step]:
    found: dict[tuple[str, str], Step] = {}
    for step in steps:
        if found.setdefault(key := (step.role, step.from_root), step).serves == "checks":
            found[key] = step
    return [*found.values()]
