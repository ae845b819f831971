"""The user's settings, laid over what was learnt. They always win."""

import re
from collections.abc import Iterable
from typing import get_args

from graphlemon.project.ci.pre_commit import CONFIG, PROGRAM
from graphlemon.project.learning import programs
from graphlemon.project.learning.selection import USUAL_FILES
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import SETTINGS, Project, Role, Step
from graphlemon.project.testing.detection import setup_for
from graphlemon.settings import Settings

_MAKES_VENV = re.compile(r"\.venv|\b(uv|poetry|pdm) (run|sync|install)")


def given_roles(settings: Settings) -> set[Role]:
    """Those that the user has set, if only to nothing."""
    places = [settings, *(settings.parts or ())]
    values: dict[Role, list[object]] = {
        "setup": [one.setup for one in places],
        "test": [one.test or None for one in places],
        "check": [one.checks for one in places],
        "format": [settings.format],
    }
    return {role for role in values if any(one is not None for one in values[role])}


def with_given(project: Project, settings: Settings, roles: Iterable[Role]) -> Project:
    """The project with the user's steps for these roles, and with no others of theirs."""
    own, given = Project.of(settings), given_roles(settings)
    for role in roles:
        if role in given or project.is_from(SETTINGS, role):
            learnt = {step.from_root: step for step in project.having(role)}
            steps = (_with_facts(one, learnt.get(one.from_root)) for one in own.having(role))
            project = project.replacing(role, steps)
    return project


def _with_facts(own: Step, learnt: Step | None) -> Step:
    """A line that `init` has written down works as it did before."""
    if learnt is None:
        return own
    return learnt if own.role == "check" else own.model_copy(update={"calls": learnt.calls})


async def overridden(learnt: Project, settings: Settings, tree: Tree, path: str) -> Project:
    """`path` is the PATH of jobs."""
    project, given = with_given(learnt, settings, get_args(Role)), given_roles(settings)
    setup = project.having("setup")
    if "setup" not in given and project.test != learnt.test:
        setup = await _setup(project, tree, path)
    # Hooks are installed outside the worktree, so they go with any set-up that is not turned off.
    lines = [*project.lines("check"), *project.lines("format")]
    uses_hooks = any(PROGRAM in line for line in lines) and settings.setup != ""
    hooks = [step for step in learnt.having("setup") if step.source == CONFIG and uses_hooks]
    return project.replacing("setup", [*(x for x in setup if x.source != CONFIG), *hooks])


async def _setup(project: Project, tree: Tree, path: str) -> list[Step]:
    """The set-up that suits the user's tests, after what the learnt checks need."""
    steps = []
    for test in project.having("test"):
        if line := await setup_for(tree.within(test.folder), test.line):
            steps.append(Step(role="setup", line=line, source=USUAL_FILES, folder=test.folder))
    known = {step.from_root for step in steps}
    # A Python of the user's own would be hidden by a virtual environment.
    has_venv = any(map(_MAKES_VENV.search, known))
    has_checks = any(step.source != SETTINGS for step in project.having("check"))
    learnt = [x for x in project.having("setup") if has_checks and x.from_root not in known]
    learnt = [x.for_checks() for x in learnt if has_venv or not _MAKES_VENV.search(x.line)]
    tools = await programs.missing(tree, steps, {}, path)
    return [*(one for one in tools if one not in learnt), *learnt, *steps]
