"""The commands that an agent has worked out for a repository, kept for its later tasks."""

from graphlemon.journal.memos import Memos
from graphlemon.project.steps import Project


def _key(repository: str, *, scripted: bool) -> str:
    """A scripted answer must not stand in for a model's."""
    return f"{'scripted-' * scripted}commands/{repository}"


def remember(memos: Memos, repository: str, project: Project, *, scripted: bool) -> None:
    memos.set(_key(repository, scripted=scripted), project.model_dump(mode="json"))


def recalled(memos: Memos, repository: str, by_rule: Project, *, scripted: bool) -> Project:
    """What was remembered, if it came from the same files and rules, and else `by_rule`."""
    if kept := memos.get(_key(repository, scripted=scripted)):
        project = Project.model_validate(kept)
        if project.fingerprint == by_rule.fingerprint:
            return project
    return by_rule
