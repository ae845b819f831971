"""A repository's commands, services and variables: the user's, and else what can be learnt."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from graphlemon.engine.results import digest
from graphlemon.factory.remembered_checks import LearntCheck, remembered, with_learnt
from graphlemon.factory.remembered_commands import recalled
from graphlemon.jobs import variables
from graphlemon.journal import Journal
from graphlemon.project.ci.services import Environment, find_environment
from graphlemon.project.learning.failed_jobs import FROM_RED_CI
from graphlemon.project.learning.overrides import given_roles, overridden
from graphlemon.project.learning.rules import learn
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import SETTINGS, Project, Role
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.text import head, listed
from graphlemon.workspace import Store
from graphlemon.workspace.file_kinds import is_dependency_file

_SAYS_HOW = re.compile(
    r"\.(github|gitea|forgejo)/(workflows|actions)/|\.gitlab(-ci\.yml|/ci/)"
    r"|(^|/)((GNUm|[Mm])akefile|\.?[Jj]ustfile|Rakefile|CMakeLists\.txt|(docker-)?compose.*\.ya?ml)$"
)
_LABELS: dict[Role, str] = {"setup": "Set-up", "test": "Tests", "check": "Checks"}


class Found(NamedTuple):
    project: Project
    environment: Environment


async def find(
    root: Path,
    settings: Settings,
    store: Store,
    commit: str,
    recall: Callable[[Project], Project],
    learnt: Sequence[LearntCheck] = (),
) -> Found:
    """No model is asked, and no code of the repository's is run. `recall` adds an agent's steps."""
    tree, path = await Tree.at(store, commit), variables.path_of_jobs(root, settings)
    project, jobs = await learn(tree, path)
    environment = await find_environment(tree, jobs)
    if jobs:  # Tools then neither watch files nor mend lock files.
        environment.variables.setdefault("CI", "true")
    listing = await store.git.records("ls-tree", "-rz", commit)
    entries = (one.partition("\t")[::2] for one in listing)
    read = [one for one in entries if is_dependency_file(one[1]) or _SAYS_HOW.search(one[1])]
    fingerprint = digest(read, project.setup, project.test)
    not_run = (*project.not_run, *environment.not_run)
    project = project.model_copy(update={"fingerprint": fingerprint, "not_run": not_run})
    if not given_roles(settings) & {"setup", "test"}:
        project = recall(project)
    project = await overridden(project, settings, tree, path)
    return Found(await with_learnt(project, learnt, settings, tree, path), environment)


def memory_of(
    journal: Journal, repo: str | Path, *, scripted: bool = False
) -> Callable[[Project], Project]:
    """`repo` is the repository as its runs' records name it."""
    return partial(recalled, journal.memos, str(repo), scripted=scripted)


async def with_project(journal: Journal, spec: Spec, repo: str | None) -> tuple[Spec, list[str]]:
    """A task's spec with its project, and notices that name what was not the user's."""
    assert spec.task is not None
    assert spec.source is not None
    store, base, given = Store(spec.source.mirror), spec.source.base, spec.settings
    scripted = spec.script is not None and not spec.task.only
    recall = memory_of(journal, repo or "", scripted=scripted)
    learnt = remembered(journal.memos, repo or "", scripted=scripted)
    afresh = spec.task.only == "learn"
    project, environment = await find(
        spec.folder, given, store, base, (lambda x: x) if afresh else recall, learnt
    )
    task = spec.task.model_copy(update={"project": project})
    return spec.replaced(settings=with_environment(given, environment), task=task), _notices(
        project
    )


async def with_learnt_checks(
    journal: Journal, spec: Spec, repo: str | None
) -> tuple[Spec, list[str]]:
    """A revision's spec with the checks that red CI has taught since its task began."""
    task, source = spec.task, spec.source
    if not (task and task.project and source):
        return spec, []
    learnt = remembered(journal.memos, repo or "", scripted=spec.script is not None)
    # With another set-up than its task's, a revision would lose the user's registry logins.
    if not (learnt := [one for one in learnt if not one.installs]):
        return spec, _taught(task.project)
    tree = await Tree.at(Store(source.mirror), source.base)
    path = variables.path_of_jobs(spec.folder, spec.settings)
    project = await with_learnt(task.project, learnt, spec.settings, tree, path)
    return spec.replaced(task=task.model_copy(update={"project": project})), _taught(project)


def with_environment(settings: Settings, found: Environment) -> Settings:
    values = {"services": found.services, "ci_env": found.variables}
    unset = {name: value for name, value in values.items() if getattr(settings, name) is None}
    return settings.model_copy(update=unset)


def _notices(project: Project) -> list[str]:
    lines = {"setup": project.setup_of_tests, "test": project.test or "no runner was found"}
    lines["check"] = listed([head(line, 60) for line in project.lines("check")], 8)
    return [
        f"{label}: {head(lines[role], 400)}"
        for role, label in _LABELS.items()
        if lines[role] and not project.is_from(SETTINGS, role)
    ] + _taught(project)


def _taught(project: Project) -> list[str]:
    checks = (one for one in project.having("check") if one.source.endswith(FROM_RED_CI))
    return [f"Check: {head(one.from_root, 200)} (from {one.source})" for one in checks]
