"""A repository's steps by rule: its CI's, and for what CI leaves open those of its other files."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from graphlemon.project.ci.jobs import CiJob, CiStep
from graphlemon.project.ci.pre_commit import CONFIG
from graphlemon.project.ci.reading import read_ci
from graphlemon.project.guard.file_roles import is_test_code
from graphlemon.project.learning import conventions, programs
from graphlemon.project.learning.job_steps import JobSteps, steps_of
from graphlemon.project.learning.parts import part_of, parts_of
from graphlemon.project.learning.selection import Selection
from graphlemon.project.stacks import Evidence, Tree
from graphlemon.project.stacks.node import NODE
from graphlemon.project.steps import NotRun, Project, Step
from graphlemon.project.testing.detection import candidates
from graphlemon.text import listed

_MEASURES = re.compile(r"(?<![a-z])bench|fuzz|codeql|codspeed|perf\b", re.IGNORECASE)
_MENDS = re.compile(r"(^|: )auto-?(fix|format|update)", re.IGNORECASE)
_SIDE_JOB = re.compile(
    r"nightly|beta|msrv|minim|min-|oldest|lowest|cov|integration|docs?\b|example|miri|wasm|cross"
    r"|sanit|valgrind|dist\b|latest|dev\b|type|legacy|valkey|pypy",
    re.IGNORECASE,
)
_HOOKS = CiJob(CONFIG, (CiStep("pre-commit run --all-files"),))


class Learnt(NamedTuple):
    project: Project
    test_jobs: list[CiJob]
    """The jobs of CI whose tests were taken. Their services and variables are the run's.

    They are followed by the others, with only the names of the variables that CI keeps secret.
    """


async def learn(tree: Tree, path: str) -> Learnt:
    """`path` is the PATH of jobs, on which this machine's programs are looked for."""
    machine = await programs.versions_here(tree, path)
    ci = await read_ci(tree, machine)
    chosen = Selection(tree, not_run=list(ci.not_run))
    jobs, first = [job for job in ci.jobs if _is_a_gate(job, chosen)], list[Step]()
    found = await _ranked(tree, jobs, machine.get("python", ""))
    # The plainest job of tests says which Python all steps run on.
    for job in [one.job for one in found if one.tests][:1]:
        ours = machine.get("python", "")
        if (python := await programs.nearest_python(_python_of(job) or ours, ours, path)) != ours:
            first, machine["python"] = [programs.using_python(python, job.source)], python
            found = await _ranked(tree, jobs, python)
        chosen.not_run += _other_versions(job, machine)
    for one in found:
        chosen.not_run += one.not_run
        await chosen.take(one)
    untested = (f"{x.what} {x.source}" for one in found if not one.tests for x in one.not_run)
    is_cut = any("test" in text.lower() for text in untested)
    await _fill_gaps(chosen, machine.get("python", ""), has_ci=bool(chosen.steps), is_cut=is_cut)
    steps = chosen.all_steps()
    first += await programs.missing(tree, steps, chosen.versions, path)
    project = Project(steps=(*first, *steps), not_run=_grouped(chosen.not_run))
    others = [
        CiJob(
            x.source,
            tuple(CiStep("", folder=one.folder) for one in x.steps),
            {},
            x.secret_variables,
        )
        for x in jobs
        if chosen.test_jobs and x not in chosen.test_jobs
    ]
    return Learnt(project, [*chosen.test_jobs, *others])


def _is_a_gate(job: CiJob, chosen: Selection) -> bool:
    if _MEASURES.search(_name(job)):
        why = "it measures or searches, and gives no plain verdict"
        chosen.not_run.append(NotRun(what="the job", source=job.source, why=why))
    return not (_MEASURES.search(_name(job)) or _MENDS.search(_name(job)))


def _name(job: CiJob) -> str:
    return job.source.rpartition("/")[2]


async def _ranked(tree: Tree, jobs: Sequence[CiJob], python: str) -> list[JobSteps]:
    """The plainest job of tests comes first."""

    def rank(found: JobSteps) -> tuple[bool, bool, bool]:
        is_known = any(one.runner for call in found.tests for one in call.leaves())
        return found.is_altered, bool(_SIDE_JOB.search(_name(found.job))), not is_known

    return sorted([await steps_of(tree, job, python) for job in jobs], key=rank)


def _grouped(not_run: Iterable[NotRun]) -> tuple[NotRun, ...]:
    """One entry for each job and reason."""
    groups: dict[tuple[str, str], list[str]] = {}
    for one in dict.fromkeys(not_run):
        groups.setdefault((one.source, one.why), []).append(one.what)
    return tuple(NotRun(what=listed(x, 4), source=a, why=b) for (a, b), x in groups.items())


def _python_of(job: CiJob) -> str:
    return "".join(re.findall(r"^3\.\d+", job.versions.get("python", "")))


def _other_versions(job: CiJob, machine: dict[str, str]) -> list[NotRun]:
    wanted = {
        "python": _python_of(job),
        "node": job.versions.get("node", "").split(".")[0],
    }
    return [
        NotRun(
            what=f"{name.title()} {wanted[name]}", source=job.source, why=f"this machine has {ours}"
        )
        for name, ours in machine.items()
        if wanted[name][:1].isdigit() and wanted[name] != ours
    ]


async def _fill_gaps(chosen: Selection, python: str, *, has_ci: bool, is_cut: bool) -> None:
    """`is_cut` says that CI has a job of tests which gave none here."""
    tree = chosen.tree
    if CONFIG in tree.files and not any(one.source.startswith(CONFIG) for one in chosen.steps):
        await chosen.take(hooks := await steps_of(tree, _HOOKS, python, in_ci=False))
        chosen.not_run += hooks.not_run
    # Where all of CI's tests can be run, a part that it does not test is not meant to be tested.
    wants_tests, parts = is_cut or not chosen.tested, parts_of(tree)
    for folder, part in parts.items():
        tested = {part_of(place, parts) for place, _ in chosen.tested}
        tests = wants_tests and folder not in tested
        # Such as a folder of build scripts, beside a root that is tested.
        if folder and chosen.tested and not any(map(is_test_code, part.files)):
            tests = tests and "Cargo.toml" in part.files
        checks = (one for one in chosen.steps if one.role == "check" and one.in_ci)
        is_checked = any(one.folder in (folder, "") for one in checks)
        for job in await conventions.noted(tree, folder):
            await chosen.take(await steps_of(tree, job, python, in_ci=False), tests=tests)
        for job in await conventions.offered(tree, folder, python, builds=not has_ci):
            found = await steps_of(tree, job, python, in_ci=False)
            await chosen.take(found, tests=tests, checks=not is_checked)
        if tests:
            await _take_usual(chosen, folder, part, is_alone=len(parts) == 1)


async def _take_usual(chosen: Selection, folder: str, part: Tree, *, is_alone: bool) -> None:
    """The likeliest stack's own commands. Node often sits beside another, and both then count."""
    found = await candidates(part)
    for stack, commands in (one for one in found if one.commands.test):
        others = [one for place, one in chosen.tested if place == folder]
        if others:
            is_wanted = commands.evidence is Evidence.PROJECT_FILE and None not in others
            is_wanted = is_wanted and stack not in others and NODE in (stack, *others)
        else:
            is_wanted = is_alone or commands.evidence < Evidence.MAKE_TARGET
        if is_wanted:
            await chosen.take_usual(folder, stack, commands)
    if is_alone and not chosen.tested:  # A scaffold will need what set-up installs.
        for stack, commands in [one for one in found if one.commands.setup][:1]:
            await chosen.take_usual(folder, stack, commands)
