"""The commits in which the validated tree is delivered, and their messages."""

import textwrap
from collections.abc import Sequence

from graphlemon.engine.results import digest
from graphlemon.engine.steps import failure
from graphlemon.factory.artifacts import PlannedCommit
from graphlemon.factory.delivery.partial_commits import working_commits
from graphlemon.factory.outputs import Scaffolded, Validated
from graphlemon.factory.readiness import validation
from graphlemon.factory.scope import TaskScope
from graphlemon.project.commit_rules import PREFIX
from graphlemon.text import first_line

_WIDTH, _LONGEST_TITLE = 72, 100


async def tidy_commits(scope: TaskScope) -> tuple[str, str]:
    """Commits any scaffold, and then the tree that passed. Gives the tip, and a title for all."""
    validated = await _passed(scope)
    usual = PlannedCommit(title=scope.prd.title, body=scope.prd.summary)
    has_scaffold = bool(await scope.mirror.changes(scope.origin, scope.base))
    key = digest(scope.origin, validated.commit, [dict(x) for x in (usual, *validated.commits)])
    # A test may end otherwise the next time, and a redo must make the same commits.
    if not (tip := scope.sealed.pinned(pin := f"{scope.run.id}/:tidy/{key}")):
        tip, plan, start = scope.first_parent, validated.commits or [usual], 0
        if has_scaffold:
            words = PlannedCommit(title=scope.history.last(Scaffolded).title)
            tip = await _squash(scope, scope.base, tip, words)
        ends = await working_commits(scope, validated) | {len(plan) - 1: validated.commit}
        for end, commit in ends.items():
            words = joined(plan[start : end + 1], usual.title if len(ends) == 1 else "")
            tip, start = await _squash(scope, commit, tip, words), end + 1
        assert tip is not None
        await scope.sealed.pin(tip, pin)
    log = await scope.sealed.git.records("log", "-z", "--format=%s", tip, f"^{scope.origin}", "--")
    return tip, log[0] if len(log) == 1 + has_scaffold else _title(scope, usual)


def joined(commits: Sequence[PlannedCommit], title: str = "") -> PlannedCommit:
    """One message that says all that these do. It has `title` if theirs are too long together."""
    if len(commits) == 1:
        return commits[0]
    titles = [first_line(one.title, _LONGEST_TITLE) for one in commits]
    prefixes = [PREFIX.match(one) for one in titles]
    bare = [
        one[found.end() :] if found else one for one, found in zip(titles, prefixes, strict=True)
    ]
    # Release tools read the type, so the one that raises a version the most is kept.
    ranked = [(bool(x["breaks"]), x["type"] == "feat", x["type"] == "fix") for x in prefixes if x]
    prefix = [x[0] for x in prefixes if x][ranked.index(max(ranked))] if ranked else ""
    rest = (one[0].lower() + one[1:] if one[1:2].islower() else one for one in bare[1:] if one)
    both = prefix + "; ".join(filter(None, [bare[0].rstrip("."), *rest]))
    if len(both) > _WIDTH:
        others = len(commits) - 1
        both = title or f"{prefix}{bare[0]}, with {others} more change{'s' * (others > 1)}"
    parts = (f"{one.title.strip()}\n{one.body}".strip() for one in commits)
    return PlannedCommit(title=both or " ", body="\n\n".join(filter(None, parts)))


async def _passed(scope: TaskScope) -> Validated:
    """A tree from another origin would silently undo what has reached the branch since."""
    validated = validation(scope.history)
    if (
        validated is None
        or validated.verdict != "passed"
        or await scope.sealed.git.text("rev-list", "-1", scope.origin, f"^{validated.commit}")
    ):
        raise failure(scope, f"The work has not passed on {scope.origin[:12]}.", retry=False)
    return validated


def _title(scope: TaskScope, words: PlannedCommit) -> str:
    return first_line(scope.hide(words.title.strip() or scope.prd.title), _LONGEST_TITLE)


async def _squash(scope: TaskScope, commit: str, parent: str | None, words: PlannedCommit) -> str:
    # Before it is wrapped, which could break a secret in two.
    body = scope.hide(words.body).splitlines()
    lines = (textwrap.fill(line, _WIDTH, break_long_words=False) for line in body)
    parts = (_title(scope, words), "\n".join(lines).strip("\n"), f"Graphlemon-Run: {scope.run.id}")
    message, pin = "\n\n".join(filter(None, parts)), f"{scope.run.id}/:tidy/{commit}"
    return await scope.sealed.squash(commit, parent, message=message, author=scope.author, pin=pin)
