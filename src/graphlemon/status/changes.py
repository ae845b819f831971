"""What a node or a whole run changed, as a patch."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from graphlemon import paths
from graphlemon.errors import Fault
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Coded, Merged, Output
from graphlemon.graph.data import Json
from graphlemon.graph.patches import split_patches
from graphlemon.journal import Journal, NodeRecord
from graphlemon.redaction import Secrets
from graphlemon.status.details import rows_at
from graphlemon.status.run_secrets import secrets_of
from graphlemon.status.views import outcome_of
from graphlemon.workspace import Store, exchange
from graphlemon.workspace.fleet_repository import FleetRepository

_LONGEST_PATCH = 400_000
_UNCHANGED = "No file was changed here."
_GONE = "The commits of this run are no longer in graphlemon's home."
_JUDGED = "A side's commits go once it is judged. The page of the backtest {} has its diff."
_MADE_BY = (
    "--format=%P%x00%(trailers:key=Graphlemon-Run,valueonly)"
    "%x00%(trailers:key=Graphlemon-Node,valueonly)"
)


def changes(
    journal: Journal, run_id: str, path: str | None = None, secrets: Secrets | None = None
) -> Json:
    """Gives the changes at `path`, or the whole run's. It needs a thread with no event loop."""
    spec, row = journal.spec(run_id), path and outcome_of(rows_at(journal, run_id, path))
    if not (source := spec.get("source")):
        return _answer("", "This run has no worktrees, so its changes are not kept.")

    async def read() -> str:
        if row and row.kind != "station":
            async with _holding(journal.home, run_id, spec, row.commit) as store:
                return await _own_patch(store, row)
        old, new = _ends(journal, run_id, source["base"], row or None)
        async with _holding(journal.home, run_id, spec, old, new) as store:
            return await store.diff(old, new) if new else ""

    try:
        patch = asyncio.run(read())
    except Fault as fault:
        if backtest := journal.backtests.of(run_id):
            return _answer("", _JUDGED.format(backtest))
        return _answer("", _GONE if journal.history.is_trimmed(run_id) else str(fault))
    secrets = secrets or secrets_of(journal, run_id)
    return _answer(secrets.hide(patch), "" if patch else _UNCHANGED)


def _answer(patch: str, note: str) -> Json:
    files, left = [], _LONGEST_PATCH
    for piece in split_patches(patch, len(patch)):
        if left > 0:
            files.append({"name": piece["file"], "patch": piece["text"][:left]})
        left -= len(piece["text"])
    if len(patch) > _LONGEST_PATCH:
        note = f"This is the first {_LONGEST_PATCH:,} of {len(patch):,} characters."
    return {"patch": patch[:_LONGEST_PATCH], "files": files, "note": note}


@asynccontextmanager
async def _holding(home: Path, id: str, spec: Json, *commits: str | None) -> AsyncIterator[Store]:
    """Gives the store. A fleet's commits are fetched, and a task's only into its sealed store."""
    if not (way := spec.get("exchange")):
        mirror = Store(Path(spec["source"]["mirror"]))
        yield mirror.sealed_at(id) if spec.get("task") else mirror
        return
    url, base = way["url"], spec["source"]["base"]
    _, mirror = await FleetRepository.made(home, url, way.get("forge"), like=base)
    async with mirror.in_use():
        await exchange.Client(mirror.path, url, delays=()).obtain(id, [base])
        store = await mirror.sealed(id) if spec.get("task") else mirror
        await exchange.Client(store.path, url, delays=()).obtain(id, commits)
        yield store


async def _own_patch(store: Store, row: NodeRecord) -> str:
    """A node that wrote nothing hands on the commit that it was given, which is another's work."""
    if row.commit is None:
        return ""
    parent, run_id, maker = (await store.git.text("log", "-1", _MADE_BY, row.commit)).split("\0")
    # The base may be what a node of the same name made in an earlier run.
    is_own = run_id.strip() == row.run_id and paths.is_within(maker.strip(), row.path)
    return await store.diff(parent, row.commit) if is_own else ""


def _ends(journal: Journal, id: str, base: str, row: NodeRecord | None) -> tuple[str, str | None]:
    """Gives the commits around a visit to a station, or around all the work so far."""
    rows = journal.browsing.verdicts(id)
    code = None
    history = History.of(one for one in rows if not row or one.started_at < row.started_at)
    for output in history.all(Output):
        base = output.onto if isinstance(output, Merged) else base
        code = output.commit if isinstance(output, Coded | Merged) else code
    if row is None:
        return base, journal.run(id).commit or code
    return (code or base) if row.inputs["station"] == "coder" else base, row.commit
