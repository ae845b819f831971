"""A run as programs and people see it. The JSON of these classes is a public contract."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from graphlemon.factory.concerns import Concern, Readiness
from graphlemon.graph.data import Json
from graphlemon.graph.models import KINDS
from graphlemon.journal import ENDED, RULING, Event, Journal, NodeRecord, RunRecord, Status
from graphlemon.status.backlogs import progress
from graphlemon.text import head


@dataclass(frozen=True)
class NodeView:
    """A node of a run, over all its attempts.

    Args:
        path: Where it is in the run, such as `review[2]`.
        kind: Its kind, such as `agent`.
        status: As for a run, or `pending`, `skipped` or `blocked`.
        attempts: How often it was started.
        output: What it gave.
        model: An agent's model.
        cost_usd: Its own cost, without that of the nodes under it.
        started_at: When it first started, in ISO 8601.
        ended_at: When it ended, in ISO 8601.
        error: Why it gave nothing.
        commit: The commit that it passed on, in a run with worktrees.
    """

    path: str
    kind: str
    status: str
    attempts: int = 0
    output: Json = None
    model: str | None = None
    cost_usd: float = 0.0
    started_at: str | None = None
    ended_at: str | None = None
    error: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class RunView:
    """A run as it stood when it was read.

    Args:
        id: The run's id.
        status: `queued`, `running`, `interrupted`, `waiting`, `done`, `failed` or `cancelled`.
        result: The graph's result or the task's report, once it is done; or a backlog's plan,
            or a backtest's findings so far.
        failures: Each `{path, error}`. A run that is done lists those that it went on from.
        cost_usd: An estimate, which counts redone nodes too, and a backtest's sides.
        repo: The repository that gets the work.
        branch: The branch that was delivered.
        commit: The commit that was delivered.
        kind: `task`, `graph`, `backlog`, `merge` or `backtest`.
        title: What `ls` shows.
        scripted: Whether the model is scripted.
        waiting: Each `{path, reason}` that it waits for.
        started_at: When it was started or submitted, in ISO 8601.
        ended_at: When it ended, in ISO 8601.
        parked: The account's trouble or the daily budget, if that is what it waits for.
        nodes: Its nodes, in the order of their starts.
        obstacle: Why a queued or parked run does not go. Only `ls` and `show` fill this in.
        outcome: `open`, `merged`, `edited` or `rejected`, or None if it delivered no branch.
        merge_commit: The first commit of the target to have the work.
        edited_files: The files in which a person changed the work that they merged.
        reverted_by: The commit that took the merged work out again.
        outcome_source: `git`, `forge`, or `memo` if the repository cannot be read.
        outcome_note: What could not be asked or read about the outcome.
        backtest: The id of the backtest of which it is a side, if it is one.
    """

    id: str
    status: str
    result: Json
    failures: list[dict[str, str]]
    cost_usd: float
    repo: str | None
    branch: str | None
    commit: str | None
    kind: str
    title: str
    scripted: bool
    waiting: list[dict[str, str]]
    started_at: str
    ended_at: str | None
    parked: str | None
    nodes: list[NodeView] = field(default_factory=list)
    obstacle: str | None = None
    outcome: str | None = None
    merge_commit: str | None = None
    edited_files: list[str] = field(default_factory=list)
    reverted_by: str | None = None
    outcome_source: str | None = None
    outcome_note: str | None = None
    backtest: str | None = None

    def node(self, path: str) -> NodeView:
        return {node.path: node for node in self.nodes}[path]

    def as_json(self) -> dict[str, Json]:
        return vars(self) | {"nodes": [vars(node) for node in self.nodes]}


def view_run(journal: Journal, run_id: str) -> RunView:
    run, rows = journal.run(run_id), journal.nodes(run_id)
    by_path: dict[str, list[NodeRecord]] = {}
    for row in sorted(rows, key=lambda row: row.started_at):
        if not row.superseded:
            by_path.setdefault(row.path, []).append(row)
    nodes = [_view_node(current, run) for current in by_path.values()]
    if run.status != Status.DONE:
        for node in (journal.spec(run_id).get("manifest") or {}).get("nodes", ()):
            if node["node_id"] not in by_path:
                kind = next(kind for kind in KINDS if kind in node)
                nodes.append(NodeView(node["node_id"], kind, Status.PENDING.value))
    if run.kind == "backlog":
        run.result = progress(journal, run)
    view = summarise(run, journal.browsing.cost(run_id))
    return replace(view, nodes=nodes, backtest=journal.backtests.of(run_id))


def summarise(run: RunRecord, cost: float) -> RunView:
    return RunView(
        id=run.id,
        status=str(run.status),
        result=run.result,
        failures=[{"path": path, "error": error} for path, error in run.failures],
        cost_usd=round(float(cost), 6),
        repo=run.repo,
        branch=run.branch,
        commit=run.commit,
        kind=run.kind,
        title=run.title,
        scripted=run.scripted,
        waiting=[{"path": path, "reason": reason} for path, reason in run.waits],
        started_at=iso(run.created_at),
        ended_at=iso(run.ended_at) if run.ended_at else None,
        parked=run.parked,
    )


def is_no_news(journal: Journal, run: RunRecord, tending: Collection[str]) -> bool:
    """A dry run was read when it was made, and a step of tending shows on its pull request."""
    if run.kind == "backtest":
        return not run.has_agents and run.status not in (Status.QUEUED, Status.RUNNING)
    if run.kind == "backlog" and run.status in ENDED:
        return bool(journal.spec(run.id)["backlog"].get("dry_run"))
    is_over = run.kind == "graph" and run.status in (Status.DONE, Status.CANCELLED)
    return is_over and run.id in tending


def readiness_of(run: RunRecord | RunView) -> tuple[Readiness | None, list[Json]]:
    """A finished task's readiness and concerns. A result of release 0.1.0 has neither."""
    result = run.result if run.kind == "task" and run.status == Status.DONE and run.result else {}
    return result.get("readiness"), result.get("concerns", [])


def first_concerns(concerns: Sequence[Json], most: int, width: int = 200) -> list[str]:
    """A line for each of the gravest. The last also counts the rest."""
    lines = [head(Concern(**one).in_a_list(), width) for one in concerns[:most]]
    if more := len(concerns) - len(lines):
        lines[-1] += f" (+{more:,} more)"
    return lines


def view_event(event: Event) -> dict[str, Json]:
    fixed = {"seq": event.seq, "at": iso(event.at), "type": event.type, "path": event.path}
    return fixed | {"data": event.data or {}}


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds")


def outcome_of(rows: list[NodeRecord]) -> NodeRecord:
    """Picks the row that says how a node has ended: its ruling, or else its last attempt."""
    return next((row for row in rows if row.attempt == RULING and not row.superseded), rows[-1])


def _view_node(rows: list[NodeRecord], run: RunRecord) -> NodeView:
    attempts = [row for row in rows if row.attempt != RULING]
    outcome = outcome_of(rows)
    last = attempts[-1] if attempts else outcome
    abandoned = outcome.status == Status.RUNNING and run.status != Status.RUNNING
    return NodeView(
        path=outcome.path,
        kind=outcome.kind,
        status=str(Status.INTERRUPTED if abandoned else outcome.status),
        attempts=len(attempts),
        output=outcome.output,
        model=last.model,
        cost_usd=round(sum((row.cost_usd for row in attempts), 0.0), 6),
        started_at=iso(rows[0].started_at),
        ended_at=iso(outcome.ended_at) if outcome.ended_at else None,
        error=outcome.error or last.error,
        commit=outcome.commit,
    )
