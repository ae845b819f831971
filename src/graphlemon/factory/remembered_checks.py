"""The checks that a repository's red CI has taught, kept for its later tasks."""

from collections.abc import Sequence

from pydantic import BaseModel

from graphlemon.engine.results import digest
from graphlemon.journal.memos import Memos
from graphlemon.project.learning.failed_jobs import CiFiles, Origin, with_check
from graphlemon.project.learning.overrides import given_roles
from graphlemon.project.stacks import Tree
from graphlemon.project.steps import Project
from graphlemon.settings import Settings


class LearntCheck(BaseModel, frozen=True):
    origin: Origin
    line: str
    job: str = ""
    """What the forge called the job that failed."""
    installs: bool = False
    """Whether it needs what its job installs."""


def _prefix(repository: str, *, scripted: bool) -> str:
    return f"{'scripted-' * scripted}ci-checks/{digest(repository)}/"


def remember(memos: Memos, repository: str, check: LearntCheck, *, scripted: bool) -> None:
    """A scripted answer must not stand in for a model's, but the rules ask no model."""
    prefix = _prefix(repository, scripted=scripted and bool(check.origin.commands))
    memos.set(prefix + digest(check.line), check.model_dump(mode="json"))


def remembered(memos: Memos, repository: str, *, scripted: bool = False) -> list[LearntCheck]:
    prefixes = sorted({_prefix(repository, scripted=one) for one in (False, scripted)})
    kept = (one for prefix in prefixes for one in sorted(memos.under(prefix).items()))
    return [LearntCheck.model_validate(value) for _, value in kept]


async def with_learnt(
    project: Project, learnt: Sequence[LearntCheck], settings: Settings, tree: Tree, path: str
) -> Project:
    """Each is read from its files again, so it lapses once they no longer give its line."""
    given = given_roles(settings)
    if not learnt or "check" in given:
        return project
    files = await CiFiles.read(tree, path)
    for one in learnt:
        offer = await files.offer(one.origin)
        installs = offer.installs if one.installs and "setup" not in given else []
        for check in (check for check in offer.checks if check.from_root == one.line):
            project = with_check(project, check, installs)
    return project
