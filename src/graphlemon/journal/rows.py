"""Nodes and events as the driver's own tuples.

A no-op node costs several times as much if these go through SQLAlchemy's execution.
"""

import json
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from graphlemon.graph.data import Json
from graphlemon.journal import tables
from graphlemon.journal.database import Database, JournalError
from graphlemon.journal.records import Event, Failure, NodeRecord, RunRecord
from graphlemon.journal.tables import spelled_out

_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


def _names(columns: Sequence[sa.Column[Any]], form: str = '"{0}"') -> str:
    return ", ".join(form.format(column.name) for column in columns)


_NODES, _EVENTS = list(tables.nodes.c), list(tables.events.c)[1:]
_KEY, _REST = _NODES[:3], _NODES[3:]

_READ_EPOCH = f"SELECT epoch FROM {tables.runs.name} WHERE id = ?"
_READ_NODES = f"SELECT {_names(_NODES)} FROM {tables.nodes.name} WHERE run_id = ?"
WRITE_NODE = (
    f"INSERT INTO {tables.nodes.name} ({_names(_NODES)}) VALUES ({_names(_NODES, '?')}) "
    f"ON CONFLICT ({_names(_KEY)}) DO UPDATE SET " + _names(_REST, '"{0}" = excluded."{0}"')
)
WRITE_EVENT = (
    f"INSERT INTO {tables.events.name} ({_names(_EVENTS)}) VALUES ({_names(_EVENTS, '?')})"
)


def require_owner(database: Database, run: RunRecord) -> None:
    if database.query(_READ_EPOCH, run.id) != [(run.epoch,)]:
        raise JournalError(f"Another process has taken over run {run.id}, so this one stops.")


def read_nodes(database: Database, run_id: str, clause: str = "", *values: str) -> list[NodeRecord]:
    with database.transaction():
        return list(map(_node_from, database.query(f"{_READ_NODES} {clause}", run_id, *values)))


def node_values(row: NodeRecord) -> tuple[Any, ...]:
    """The values are in the order of the table's columns."""
    return (
        *(row.run_id, row.path, row.attempt, row.kind, row.fingerprint, str(row.status)),
        *(row.stamp, row.superseded, row.started_at, row.ended_at, row.cost_usd),
        _text(row.usage),
        row.model and spelled_out(row.model),
        row.conversation,
        row.worktree and spelled_out(row.worktree),
        row.commit,
        row.error and spelled_out(row.error),
        row.rejection and spelled_out(row.rejection),
        *(_text(row.failures or None), _text(row.inputs), _text(row.output)),
    )


def has_ellipsis(values: Sequence[Any]) -> bool:
    """Whether the inputs or the output among a node's values hold one."""
    return "\\u2026" in (values[-2] or "") or "\\u2026" in (values[-1] or "")


def _node_from(values: Sequence[Any]) -> NodeRecord:
    run_id, path, attempt, kind, fingerprint, status, stamp, superseded = values[:8]
    started_at, ended_at, cost_usd, usage, model, conversation, worktree = values[8:15]
    commit, error, rejection, failures, inputs, output = values[15:]
    return NodeRecord(
        *(run_id, path, attempt, kind, fingerprint, started_at, status, stamp, bool(superseded)),
        inputs and json.loads(inputs),
        output and json.loads(output),
        commit,
        [Failure(*pair) for pair in json.loads(failures)] if failures else [],
        *(error, rejection, model, conversation, worktree, cost_usd),
        usage and json.loads(usage),
        ended_at,
    )


def event_values(event: Event) -> tuple[Any, ...]:
    return event.run_id, event.at, event.type, event.path, _text(event.data)


def _text(value: Json) -> str | None:
    return None if value is None else _encode(value)
