"""The commands that an agent has worked out for a repository, kept for its later tasks."""

from graphlemon.journal.memos import Memos
from graphlemon.project.learning.agent_steps import with_agents
from graphlemon.project.steps import AGENT, Project


def _key(repository: str, *, scripted: bool) -> str:
    """A scripted answer must not stand in for a model's."""
    return f"{'scripted-' * scripted}commands/{repository}"


def remember(memos: Memos, repository: str, project: Project, *, scripted: bool) -> None:
    """Keeps the agent's part alone, since the rules and the settings are read for each task."""
    own = tuple(step for step in project.steps if step.source == AGENT)
    kept = Project(steps=own, fingerprint=project.fingerprint, agent_said=project.agent_said)
    memos.set(_key(repository, scripted=scripted), kept.model_dump(mode="json"))


def recalled(memos: Memos, repository: str, by_rule: Project, *, scripted: bool) -> Project:
    """`by_rule` with what was remembered, if that came from the same files and rules."""
    kept = Project.model_validate(memos.get(_key(repository, scripted=scripted)) or {})
    if kept.fingerprint != by_rule.fingerprint:
        return by_rule
    return with_agents(by_rule, kept.steps, kept.agent_said or "")
