"""The set-up, tests and checks of one job of CI, and what of it cannot be run here."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from graphlemon.jobs.variables import SHARES_SERVICES
from graphlemon.project.ci.jobs import OTHER_JOB, OTHER_REPOSITORY, CiJob, CiStep
from graphlemon.project.ci.pre_commit import CONFIG, read_hooks
from graphlemon.project.ci.services import own_variables
from graphlemon.project.learning import installs
from graphlemon.project.learning.calls import Call, follow
from graphlemon.project.learning.formatters import formatting_line
from graphlemon.project.learning.job_calls import calls_of
from graphlemon.project.learning.purposes import (
    Purpose,
    changes_a_database,
    reads_source_alone,
)
from graphlemon.project.stacks import Tree
from graphlemon.project.statements import apart, for_sh, grouped, in_turn
from graphlemon.project.steps import NotRun, Role, Step, in_folder
from graphlemon.workspace import disk

WHY_NOT = {
    Purpose.CONTAINER: "it needs containers",
    Purpose.BROWSER: "it needs a browser",
    Purpose.SYSTEM: "it changes the machine itself",
    Purpose.AUDIT: "its verdict does not depend on the change",
    Purpose.COVERAGE: "the acceptance tests are held back, so the figure would mislead",
    Purpose.BOUND: "it cannot be run apart from the rest of its script",
    Purpose.UNKNOWN: "graphlemon cannot tell what it does",
    Purpose.VARY: "it alters the project for this job alone",
}
_NOT_WORTH_NAMING = re.compile(r"apt(-get)? (-\S+ )*update|systemctl|service |rustup")
# What a step makes of the commit's name would differ between the base and the change.
_NAMES_THE_COMMIT = re.compile(r"\$\(git (describe|log|rev-parse (--short )?HEAD)")
_OF_ANOTHER_JOB = re.compile(r"\$|dist/|\.whl|\.tgz")
_INSTALLS_A_TOOL = re.compile(r" (-\w*g|--global)\b|\b(tool|pipx|go|cargo) install")
_FOR_CI_ALONE = re.compile(
    r"COLOR|OUTPUT_FORMAT|^(PIP|UV)_(?!.*LOCKED)|^(PATH|HOME|TOX_?ENV|SKIP)$"
)
_CONFIGURES = re.compile(r"cmake|meson|auto|configure|make$")
_NEEDS_NO_CARRYING = re.compile(
    r"(cargo|go) (\+\S+ )?build|(uv |poetry |hatch )?build\b|(mvn|gradle)w? (?!.*\binstall\b)"
)


@dataclass
class JobSteps:
    job: CiJob
    steps: list[Step] = field(default_factory=list)
    not_run: list[NotRun] = field(default_factory=list)
    tests: list[Call] = field(default_factory=list)
    """The command of each test step, in their order."""
    installs: bool = False
    """Whether it says how the project's dependencies are installed."""
    is_altered: bool = False
    """Whether its later commands work on something other than the project as it is."""


@dataclass(frozen=True)
class _Shell:
    """The statements of one script that later ones need, from the folder where it starts."""

    folder: str
    now: str
    """The folder that those statements end in."""
    lines: tuple[str, ...] = ()
    builds: tuple[str, ...] = ()
    """Those of the lines that make something."""

    def then(self, call: Call, *, builds: bool = False) -> "_Shell":
        line = re.sub(r"^source ", ". ", call.line)
        line = re.sub(r"^set .*pipefail.*", "set -o pipefail", line)
        line = re.sub(r"^mkdir (?!-)", "mkdir -p ", line)  # A build's folder may have been kept.
        parts = call.walk() if call.purpose not in (Purpose.TEST, Purpose.CONTEXT) else ()
        if any(changes_a_database(one.said, is_known=one.is_known) for one in parts):
            # A check that cannot be run must fail, so that it is named as left out.
            unless = '[ -z "${}" ] && ' if call.purpose is Purpose.CHECK else '[ -n "${}" ] || '
            line = unless.format(SHARES_SERVICES) + grouped(line)
        if call.folder != self.now:
            line = apart(in_folder(_path(call.folder, self.now), line))
        return replace(self, lines=(*self.lines, line), builds=(*self.builds, *[line] * builds))

    def line(self, *, with_builds: bool = True) -> str:
        kept = [one for one in self.lines if with_builds or one not in self.builds]
        return " && ".join(map(grouped, kept)) if kept[1:] else "".join(kept)


async def steps_of(
    tree: Tree, job: CiJob, python: str, *, in_ci: bool = True, has_failed: bool = False
) -> JobSteps:
    """`python` is the version that set-up will use.

    A job that `has_failed` gives a verdict, so its unknown programs count as checks.
    """
    scripts = await calls_of(tree, job, python)
    for _, calls in scripts if has_failed and not job.secret_variables else ():
        calls[:] = (
            replace(one, role=Purpose.CHECK) if one.purpose is Purpose.UNKNOWN else one
            for one in calls
        )
    reader = _Reader(tree, JobSteps(job), in_ci, [call for _, calls in scripts for call in calls])
    for step, calls in scripts:
        await reader.read(step, calls)
    return reader.found


def exports(env: Mapping[str, str]) -> list[str]:
    wanted = {name: value for name, value in env.items() if not _FOR_CI_ALONE.search(name)}
    settings = [f"{x}={shlex.quote(wanted[x])}" for x in wanted if re.fullmatch(r"[A-Za-z_]\w*", x)]
    return [f"export {' '.join(settings)}"] if settings else []


def _path(folder: str, start: str) -> str:
    return posixpath.relpath(f"/{folder}", f"/{start}") if folder != start else ""


@dataclass
class _Reader:
    tree: Tree
    found: JobSteps
    in_ci: bool
    calls: list[Call]
    """All of the job's that are still to be read."""
    earlier: list[_Shell] = field(default_factory=list)
    """The scripts so far that have made something."""

    def __post_init__(self) -> None:
        pips = [
            x.folder for x in self.calls if x.purpose <= Purpose.INSTALL and installs.needs_venv(x)
        ]
        self._venv = pips[-1] if pips else None
        has_tests = any(one.purpose is Purpose.TEST for one in self.calls)
        # A job with tests gives its variables to the whole run.
        self._env = {} if has_tests else self.found.job.env
        if self._venv is not None:
            self._add("setup", installs.VENV, self._venv)

    async def read(self, step: CiStep, calls: list[Call]) -> None:
        if step.problem:
            alters = step.problem in (OTHER_JOB, OTHER_REPOSITORY)
            self._skip(step.name or step.script, step.problem, alters=alters)
            return
        env = {} if self.found.is_altered else own_variables(self.found.job, step)
        shell = _Shell(step.folder, step.folder, tuple(exports(env)))
        if self.earlier and not self.tree.has_folder(step.folder):  # Such as CMake's `build`.
            above = [one for one in disk.parents(step.folder) if self.tree.has_folder(one)]
            start = max(above, key=len, default="")
            move = f"cd {shlex.quote(_path(step.folder, start))}"
            shell = replace(shell, folder=start, lines=(*shell.lines, move))
        for call in calls:
            del self.calls[0]
            shell = await self._take(call, shell, step)
        if shell.builds:
            self.earlier.append(shell)

    async def _take(self, call: Call, shell: _Shell, step: CiStep) -> _Shell:
        purpose, following = call.purpose, [one.purpose for one in self.calls]
        if purpose is Purpose.CONTEXT:
            self._add_formatters(call)
            return await self._moved(call, shell)
        if purpose is Purpose.HOOKS:
            await self._hooks(call, {**self.found.job.env, **step.env})
        elif purpose in WHY_NOT:
            if not _NOT_WORTH_NAMING.search(call.line):
                self._skip(call.line, WHY_NOT[purpose], alters=purpose is Purpose.VARY)
        elif purpose in (Purpose.PUBLISH, Purpose.NOTHING):
            pass
        elif self._needs_ci(call, shell):
            if purpose is not Purpose.INSTALL:
                self._skip(call.line, "it needs what only CI has")
        elif purpose is Purpose.INSTALL:
            await self._install(call, shell)
        elif self.found.is_altered and not self._suits_the_project(call):
            if purpose is not Purpose.PREPARE:
                self._skip(call.line, "it follows a step that cannot be run")
        else:
            return self._run(call, shell, purpose, following)
        return shell

    def _needs_ci(self, call: Call, shell: _Shell) -> bool:
        stamps = call.purpose is not Purpose.TEST and _NAMES_THE_COMMIT.search(call.line)
        folder = shell.now if call.purpose is Purpose.INSTALL else shell.folder
        return bool(stamps or not self.tree.has_folder(folder))

    def _suits_the_project(self, call: Call) -> bool:
        """Whether a command of an altered job would do for the project as it is, too."""
        is_its_own = bool(call.inner) or call.purpose is Purpose.TEST
        return is_its_own and not _OF_ANOTHER_JOB.search(call.line)

    async def _moved(self, call: Call, shell: _Shell) -> _Shell:
        now = (await follow(self.tree, call.folder, f"{call.line}\n:"))[-1].folder
        if now != shell.now and not shell.builds and self.tree.has_folder(now):
            return replace(shell, folder=now, now=now)
        return replace(shell.then(call), now=now)

    async def _install(self, call: Call, shell: _Shell) -> None:
        is_tool = bool(_INSTALLS_A_TOOL.search(call.line))
        self.found.installs |= not is_tool
        line = await installs.adapted(self.tree, call)
        self._add_setup(replace(call, line=line), shell, for_checks=is_tool)

    def _add_setup(self, call: Call, shell: _Shell, *, for_checks: bool) -> None:
        line = shell.then(call).line(with_builds=False)
        self._add("setup", self._active(line, shell.folder, in_setup=True), shell.folder)
        if for_checks:
            self.found.steps[-1] = self.found.steps[-1].for_checks()

    def _run(self, call: Call, shell: _Shell, purpose: Purpose, following: list[Purpose]) -> _Shell:
        if line := installs.ahead_of(call):
            self._add_setup(replace(call, line=line), shell, for_checks=purpose is not Purpose.TEST)
            self.found.installs = True
        after = shell.then(call, builds=purpose in (Purpose.BUILD, Purpose.PREPARE))
        goes_on = next((one for one in following if one <= Purpose.UNKNOWN), None) is Purpose.BUILD
        is_part_of_a_build = goes_on and _CONFIGURES.match(call.leaves()[0].said)
        if purpose is Purpose.TEST:
            self._add("test", self._whole(after, call), shell.folder, call)
            self.found.tests.append(call)
        elif purpose is not Purpose.PREPARE and not is_part_of_a_build:
            self._add("check", self._whole(after, call), shell.folder, call)
        for one in call.inner if purpose is Purpose.TEST else ():
            # Alone, its complaints reach the fixer as they are, and hide no test.
            if one.purpose is Purpose.CHECK and one.stands_alone:
                self._add_inner("check", one, one.line)
        self._add_formatters(call)
        is_needed = after.builds != shell.builds and not _NEEDS_NO_CARRYING.match(call.said)
        # Such as a loop that counts failures, for a later statement to judge.
        sets_variables = not call.said and re.search(r"[\s;]\w+=\S*\s*(;|\n|$)", call.line)
        return after if is_needed or sets_variables else shell

    def _add_formatters(self, call: Call) -> None:
        for one in call.leaves():
            is_whole = one.stands_alone or not re.search(r"[${]|^\S+$", one.line)
            if is_whole and (line := formatting_line(one.line)):
                self._add_inner("format", one, line)

    def _add_inner(self, role: Role, call: Call, line: str) -> None:
        if self.tree.has_folder(call.folder):
            self._add(role, self._active(line, call.folder), call.folder, call)

    def _whole(self, shell: _Shell, call: Call) -> str:
        """The line for a command, after whatever it may need of the job's earlier steps."""
        needs_builds = not all(reads_source_alone(one.said) for one in call.leaves())
        before = [in_folder(_path(x.folder, shell.folder), x.line()) for x in self.earlier]
        lines = [*before * needs_builds, shell.line(with_builds=needs_builds)]
        return self._active(in_turn(lines), shell.folder)

    def _active(self, line: str, folder: str, *, in_setup: bool = False) -> str:
        """The line with the job's variables and Python. After set-up, the root's is active."""
        used = {name: one for name, one in self._env.items() if not in_setup or name in line}
        line = " && ".join([*exports(used), grouped(line)]) if exports(used) else line
        if self._venv is None or not (self._venv or in_setup):
            return for_sh(line)
        return f"{installs.activation(self._venv, folder)} && {grouped(for_sh(line))}"

    async def _hooks(self, call: Call, env: Mapping[str, str]) -> None:
        words = next(x for x in call.leaves() if x.purpose is Purpose.HOOKS).said.split()[2:]
        if CONFIG not in self.tree.files or re.search(r" (-c|--config)\b", " ".join(["", *words])):
            self._skip(call.line, f"only the hooks of {CONFIG} are read")
            return
        stage = re.search(r"--hook-stage[ =](\S+)", call.line)
        before = ["", *words]
        only = [x for x, flag in zip(words, before, strict=False) if _names_a_hook(x, flag)]
        skip = env.get("SKIP", "").replace(",", " ").split()
        hooks = await read_hooks(self.tree, only, skip, stage[1] if stage else "pre-commit")
        steps = (one.for_checks() if one.role == "setup" else one for one in hooks.steps)
        self.found.steps += [one.model_copy(update={"in_ci": self.in_ci}) for one in steps]
        self.found.not_run += hooks.not_run

    def _add(self, role: Role, line: str, folder: str, call: Call | None = None) -> None:
        calls, source = tuple(call.inner_lines() if call else ()), self.found.job.source
        self.found.steps.append(
            Step(role=role, line=line, source=source, folder=folder, in_ci=self.in_ci, calls=calls)
        )

    def _skip(self, what: str, why: str, *, alters: bool = False) -> None:
        if alters and self.found.is_altered:  # The first such step says it all.
            return
        self.found.is_altered |= alters
        self.found.not_run.append(NotRun.of(what, self.found.job.source, why))


def _names_a_hook(word: str, before: str) -> bool:
    takes_value = re.fullmatch(r"-[cso]|--(hook-stage|color|config|files|from-ref|to-ref)", before)
    return bool(re.fullmatch(r"\w[\w-]*", word)) and not takes_value
