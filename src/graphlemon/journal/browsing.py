"""What displays, reports and notices ask of the journal. Nothing here loads all outputs."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from graphlemon.graph.data import Json
from graphlemon.journal.backtests import NO_SIDE, Backtests
from graphlemon.journal.database import Queries
from graphlemon.journal.decisions import ANSWERED
from graphlemon.journal.records import UNFINISHED, Event, NodeRecord, RunRecord, Status
from graphlemon.journal.rows import read_nodes
from graphlemon.journal.tables import PAID, events, nodes, runs


class Span(NamedTuple):
    """An attempt or a ruling, without its inputs and output."""

    path: str
    attempt: int
    kind: str
    status: str
    superseded: bool
    started_at: float
    ended_at: float | None
    cost_usd: float
    error: str | None


_READ_SPANS = f"SELECT {', '.join(Span._fields)} FROM {nodes.name} WHERE run_id = ?"


class Delivery(NamedTuple):
    """A run that delivered a branch, without its result."""

    id: str
    repo: str
    branch: str
    ended_at: float | None


class Question(NamedTuple):
    path: str
    attempt: int
    status: str
    words: str
    wants_approval: bool
    answered: bool


@dataclass(frozen=True)
class RunFilter:
    statuses: Collection[str] = ()
    """They match as stored, where a run whose owner was killed is still running."""
    search: str = ""
    ended_since: float | None = None
    readiness: str = ""

    def condition(self) -> sa.ColumnElement[bool]:
        tests: list[sa.ColumnElement[bool]] = []
        if self.statuses:
            # The index of ends is the narrower, and SQLite would take that of statuses.
            status = runs.c.status if self.ended_since is None else runs.c.status.concat("")
            tests.append(status.in_(self.statuses))
        if self.search:
            columns = runs.c["id", "title", "repo"]
            tests.append(sa.or_(*(one.icontains(self.search, autoescape=True) for one in columns)))
        if self.readiness:
            # The two databases read JSON differently. No text matches, as its quotes are escaped.
            pair = json.dumps({"readiness": self.readiness}).strip("{}")
            result = sa.type_coerce(runs.c.result, sa.Text)
            tests += [runs.c.kind == "task", result.contains(pair, autoescape=True)]
        if self.ended_since is not None:
            tests.append(runs.c.ended_at >= self.ended_since)
        return sa.and_(NO_SIDE, *tests)


class Browsing(Queries):
    def count(self, which: RunFilter) -> int:
        query = sa.select(sa.func.count()).select_from(runs).where(which.condition())
        return self._database.scalar(query) or 0

    def ids(self, which: RunFilter, limit: int, offset: int = 0) -> list[str]:
        """The newest run comes first."""
        order = runs.c.created_at if which.ended_since is None else runs.c.ended_at
        query = sa.select(runs.c.id).where(which.condition()).order_by(order.desc())
        return [id for (id,) in self._database.rows(query.limit(limit).offset(offset))]

    def costs(self, ids: Sequence[str] | sa.Select[str] | None = None) -> dict[str, float]:
        """What each of these runs has cost, or each of all. A backtest's includes its sides'."""
        found, backtests = self._own_costs(ids), sa.select(runs.c.id).filter_by(kind="backtest")
        backtests = backtests if ids is None else backtests.where(runs.c.id.in_(ids))
        for (id,) in self._database.rows(backtests):
            sides = self._own_costs(Backtests(self._database).sides(id))
            found[id] = found.get(id, 0.0) + sum(sides.values())
        return found

    def _own_costs(self, ids: Sequence[str] | sa.Select[str] | None) -> dict[str, float]:
        query = sa.select(nodes.c.run_id, sa.func.sum(nodes.c.cost_usd)).group_by(nodes.c.run_id)
        query = query if ids is None else query.where(nodes.c.run_id.in_(ids))
        return dict(self._database.rows(query))

    def costs_since(self, moment: float) -> dict[str, float]:
        """The costs of the runs that have not ended, or have since that moment."""
        current = (runs.c.ended_at >= moment) | runs.c.status.in_((Status.QUEUED, *UNFINISHED))
        return self.costs(sa.select(runs.c.id).where(current))

    def cost(self, run_id: str) -> float:
        return self.costs([run_id]).get(run_id, 0.0)

    def repositories(self, latest: int) -> list[str]:
        """The repositories of the latest runs, the most recent first."""
        query = sa.select(runs.c.repo).where(NO_SIDE).order_by(runs.c.created_at.desc())
        query = query.limit(latest)
        return list(dict.fromkeys(repo for (repo,) in self._database.rows(query) if repo))

    def deliveries(self, repo: str | None = None) -> list[Delivery]:
        """The tasks and graph runs that are done and have a branch, the oldest first."""
        query = sa.select(*(runs.c[name] for name in Delivery._fields)).where(NO_SIDE)
        query = query.where(runs.c.branch.is_not(None), runs.c.kind.in_(("task", "graph")))
        query = query.filter_by(status=Status.DONE, **{"repo": repo} if repo else {})
        return list(map(Delivery._make, self._database.rows(query.order_by(runs.c.created_at))))

    def revising(self, repo: str) -> set[str]:
        """The ids of the repository's deliveries that revise another."""
        names = sa.type_coerce(runs.c.spec, sa.Text).contains('"revises": {', autoescape=True)
        query = sa.select(runs.c.id).filter_by(kind="task", status=Status.DONE, repo=repo)
        return {id for (id,) in self._database.rows(query.where(names))}

    def spent_on_tasks(self, others: Collection[str]) -> list[tuple[str, str | None, bool, float]]:
        """The id, repository, `scripted` and cost of each paid run for tasks, and of `others`."""
        paid = sa.select(nodes.c.run_id, sa.func.sum(nodes.c.cost_usd).label("cost"))
        costs = paid.where(PAID).group_by(nodes.c.run_id).subquery()
        query = sa.select(*runs.c["id", "repo", "scripted", "kind"], costs.c.cost).where(NO_SIDE)
        rows = self._database.rows(query.join(costs, costs.c.run_id == runs.c.id))
        wanted = (x for x in rows if x.kind in ("task", "backlog", "merge") or x.id in others)
        return [(x.id, x.repo, x.scripted, x.cost) for x in wanted]

    def revisions(self, run: RunRecord, branch: str | None) -> list[str]:
        """The later tasks that delivered, on `branch` if it is given, and whose specs name it."""
        pair = json.dumps({"run_id": run.id}).strip("{}")
        query = sa.select(runs.c.id).filter_by(kind="task", status=Status.DONE, repo=run.repo)
        query = query.where(
            runs.c.created_at >= run.created_at,
            runs.c.branch == branch if branch else runs.c.branch.is_not(None),
            sa.type_coerce(runs.c.spec, sa.Text).contains(pair, autoescape=True),
        )
        return [id for (id,) in self._database.rows(query.order_by(runs.c.created_at))]

    def spans(self, run_id: str) -> list[Span]:
        with self._database.transaction():
            return list(map(Span._make, self._database.query(_READ_SPANS, run_id)))

    def at(self, run_id: str, path: str) -> list[NodeRecord]:
        """Every attempt and ruling at one path, in the order of their numbers."""
        return read_nodes(self._database, run_id, "AND path = ? ORDER BY attempt", path)

    def verdicts(self, run_id: str) -> list[NodeRecord]:
        """The rows of stations and juries, superseded ones too."""
        clause = "AND kind IN ('station', 'jury') ORDER BY started_at"
        return read_nodes(self._database, run_id, clause)

    def station(self, run_id: str) -> Json:
        """The name and the round of a task's latest visit."""
        query = sa.select(nodes.c.inputs).filter_by(run_id=run_id, kind="station", superseded=False)
        return self._database.scalar(query.order_by(nodes.c.started_at.desc()).limit(1))

    def running(self, run_id: str, limit: int) -> list[str]:
        """The paths of the agents and commands that are at work."""
        query = sa.select(nodes.c.path).filter_by(run_id=run_id, status=Status.RUNNING)
        query = query.where(nodes.c.attempt > 0, nodes.c.kind.in_(("agent", "run"))).limit(limit)
        return [path for (path,) in self._database.rows(query.order_by(nodes.c.started_at.desc()))]

    def last_seq(self) -> int:
        return self._database.scalar(sa.select(sa.func.max(events.c.seq))) or 0

    def events(
        self,
        run_id: str | None,
        after: int = 0,
        limit: int | None = None,
        types: Collection[str] = (),
        until: int | None = None,
    ) -> list[Event]:
        """The events of one run, or of all, that are numbered after `after` and up to `until`."""
        query = sa.select(events).where(events.c.seq > after).order_by(events.c.seq).limit(limit)
        if run_id is not None:
            query = query.where(events.c.run_id == run_id)
        if types:
            query = query.where(events.c.type.in_(types))
        if until is not None:
            query = query.where(events.c.seq <= until)
        return [Event(**row._mapping) for row in self._database.rows(query)]

    def last_wait(self, run_id: str, path: str) -> Event | None:
        """The event with which a node last began to wait."""
        query = sa.select(events).filter_by(run_id=run_id, path=path, type="node_waiting")
        found = self._database.rows(query.order_by(events.c.seq.desc()).limit(1))
        return Event(**found[0]._mapping) if found else None

    def questions(self, run_id: str) -> list[Question]:
        """The questions that a run has put and not yet got past."""
        asked = sa.select(*nodes.c["path", "attempt", "status", "error", "inputs"]).filter_by(
            run_id=run_id, kind="ask", superseded=False
        )
        asked = asked.where(nodes.c.status.in_(UNFINISHED), nodes.c.error.is_not(None))
        answers = sa.select(events.c.path, events.c.data).filter_by(run_id=run_id, type=ANSWERED)
        with self._database.transaction() as connection:
            if not (found := connection.execute(asked).all()):
                return []
            answered = {(path, data["attempt"]) for path, data in connection.execute(answers)}
        return [
            Question(path, n, status, words, inputs["schema"] is None, (path, n) in answered)
            for path, n, status, words, inputs in found
            if inputs
        ]
