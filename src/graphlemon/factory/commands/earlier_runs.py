"""Finding what a command has already given on a tree, so that it need not run there again."""

from pathlib import Path

from graphlemon import paths
from graphlemon.engine.results import digest
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.outputs import Measured
from graphlemon.factory.scope import TaskScope
from graphlemon.journal import NodeRecord
from graphlemon.workspace import Store


async def key_of(scope: TaskScope, kind: str, command: str) -> str:
    """The store counts, because the Coder's shell can write the mirror's caches."""
    assert scope.store is not None
    assert scope.commit is not None
    store = Store(Path(scope.store))
    return digest(store.path.name, await store.tree(scope.commit), scope.setup, kind, command)


def runs_of(scope: TaskScope, key: str) -> list[NodeRecord]:
    """Gives the earliest first."""
    rows = (row for row in scope.run.journal.rows() if row.kind == "run" and row.stamp)
    found = [row for row in rows if not row.superseded and (row.inputs or {}).get("key") == key]
    return sorted(found, key=lambda row: row.started_at)


def reusable(scope: TaskScope, key: str) -> NodeRecord | None:
    """A failure or a new skip may be the work of a service, so it stands for one visit only."""
    rows = runs_of(scope, key)
    if first := next((row for row in rows if paths.is_within(row.path, scope.visit_path)), None):
        return first
    before = _skipped(one.suite) if (one := scope.history.latest(Measured)) else set()
    runs = [SuiteRun.model_validate(row.output) for row in rows]
    # Every run counts, or a rerun's luck would stand for a test that comes and goes.
    is_clean = all(run.code == 0 and _skipped(run) <= before for run in runs)
    return rows[0] if rows and is_clean else None


def _skipped(run: SuiteRun) -> set[str]:
    return {name for name, status in (run.tests or {}).items() if status == "skipped"}
