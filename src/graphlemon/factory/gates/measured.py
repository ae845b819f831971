"""Finding what a command has already given on a tree, so that it need not run there again."""

from pathlib import Path

from graphlemon import paths
from graphlemon.engine.results import digest
from graphlemon.engine.scope import Scope
from graphlemon.factory.case import case_of
from graphlemon.graph.data import Json
from graphlemon.journal import NodeRecord
from graphlemon.workspace import Store


async def key_of(scope: Scope, kind: str, command: str) -> str:
    """The store counts, because the Coder's shell can write the mirror's caches."""
    assert scope.store is not None
    assert scope.commit is not None
    store = Store(Path(scope.store))
    return digest(store.path.name, await store.tree(scope.commit), scope.setup, kind, command)


def runs_of(scope: Scope, key: str) -> list[NodeRecord]:
    """The earliest first."""
    rows = (row for row in scope.run.journal.rows() if row.kind == "run" and row.stamp)
    found = [row for row in rows if not row.superseded and (row.inputs or {}).get("key") == key]
    return sorted(found, key=lambda row: row.started_at)


def standing(scope: Scope, key: str) -> NodeRecord | None:
    """A failure or a new skip may be the work of a service, so it stands for one visit only."""
    case, rows = case_of(scope), runs_of(scope, key)
    if first := next((row for row in rows if paths.is_within(row.path, case.visiting)), None):
        return first
    before = _skipped(case.latest("baseline")["suite"]) if case.latest("baseline") else set()
    # Every run counts, or a rerun's luck would stand for a test that comes and goes.
    is_clean = all(row.output["code"] == 0 and _skipped(row.output) <= before for row in rows)
    return rows[0] if rows and is_clean else None


def _skipped(run: Json) -> set[str]:
    return {name for name, status in (run.get("tests") or {}).items() if status == "skipped"}
