"""Which commits hold an agent's change. A `run` node on such a commit is confined.

Nothing of this is stored. A resume learns it again from the results that it recalls.
"""

from graphlemon import paths
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body
from graphlemon.graph.models import Node
from graphlemon.journal import RunJournal


def is_users(scope: Scope, commit: str | None) -> bool:
    """Whether it is the base, or known to be made from that by the user's own commands alone."""
    return commit in (None, scope.run.base) or scope.run.by_user.get(commit or "", False)


async def tracking(scope: Scope, node: Node, body: Body) -> Result:
    """Runs the node's kind, or one of its modifiers, and notes whose commit comes of it."""
    result = await body(scope)
    if result.commit != scope.commit:
        by_user = not (scope.rights.confined or _has_writing_agent(node))
        note(scope, scope.path, result.commit, by_user=by_user and is_users(scope, scope.commit))
    return result


def note(scope: Scope, path: str, commit: str | None, *, by_user: bool) -> None:
    """Only a commit's first note counts. It is from the innermost node, which knows the most."""
    if commit and commit not in scope.run.by_user:
        scope.run.by_user[commit] = by_user and not _has_resolver(scope.run.journal, path)


def _has_writing_agent(node: Node) -> bool:
    inside = (node, *(node.graph.walk() if node.graph else ()))
    return any(one.has_writing_agent for one in inside)


def _has_resolver(journal: RunJournal, path: str) -> bool:
    """Whether an agent resolved this merge, or any inside a node that an earlier pass finished."""
    if journal.last_attempt(paths.child(path, ":resolve[0]")):
        return True
    return any(_has_resolver(journal, inner) for inner in journal.inherited(path))
