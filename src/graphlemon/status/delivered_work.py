"""What the journal says of a branch: the runs that delivered it, and where it is meant to go."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from graphlemon.factory.concerns import Readiness
from graphlemon.factory.merging.records import MERGED
from graphlemon.graph.data import Json
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal, RunRecord
from graphlemon.journal.browsing import Delivery
from graphlemon.status.views import readiness_of
from graphlemon.workspace import Repository
from graphlemon.workspace.fleet_repository import FleetRepository

_OUR_PREFIXES = branch_of(""), branch_of("").replace("/", "-")
_RUNS_IN_A_QUERY = 5000


def is_ours(branch: str) -> bool:
    """Whether it is named as a run's branch is."""
    return branch.startswith(_OUR_PREFIXES)


class Work:
    """The runs that delivered on one branch, the oldest first. Their specs are read on demand."""

    def __init__(self, journal: Journal, runs: Sequence[RunRecord]) -> None:
        self._journal, self.runs = journal, runs
        self.first, self.latest = runs[0], runs[-1]
        self.id, self.branch = self.first.id, self.latest.branch or ""

    @cached_property
    def spec(self) -> Json:
        spec = self._journal.spec(self.id)
        task = spec.get("task") or {}
        # Thousands are held at once, and most of a spec is prompts.
        return {
            "task": {key: task.get(key) for key in ("land", "target", "in_backlog")},
            "revises": (task.get("revises") or {}).get("run_id"),
            "remote": spec["settings"].get("upstream") or spec["settings"].get("remote"),
            **{key: spec.get(key) or {} for key in ("source", "exchange")},
        }

    @property
    def merged_itself(self) -> bool:
        """Whether it landed on a branch that was there before, as with `--land merge`."""
        return self.first.kind == "task" and bool((self.first.result or {}).get("merged_into"))

    @property
    def target(self) -> str | None:
        task = self.spec["task"]
        target: str | None = task["in_backlog"]["into"] if task["in_backlog"] else task["target"]
        return target

    @property
    def base(self) -> str:
        """The commit that its first run started from."""
        return str(self.spec["source"].get("base", ""))

    @property
    def pull_request(self) -> str | None:
        result = self.latest.result if self.latest.kind == "task" else None
        return result.get("pull_request") if result else None

    @property
    def is_pull_request(self) -> bool:
        return bool(self.spec["task"]["land"] == "pr")

    @cached_property
    def readiness(self) -> Readiness | None:
        """A revision answers for the run that it revises, and for no other on its branch."""
        revised = {revised_by(self._journal, run.id) for run in self.runs[1:]}
        found = [readiness_of(run)[0] for run in self.runs if run.id not in revised]
        return "needs_review" if "needs_review" in found else found[-1]

    @property
    def was_sent_back(self) -> bool:
        """A merge of its base or of a revised parent finds no fault with it, unlike a revision."""
        specs = (self._journal.spec(run.id) for run in self.runs[1:])
        return any(not (spec.get("task") or {}).get("carries") for spec in specs)

    async def repository(self) -> Repository:
        """A fleet's branches are in its exchange."""
        if not (way := self.spec["exchange"]):
            return Repository(Path(self.first.repo or ""))
        home, base = self._journal.home, self.spec["source"]["base"]
        url, forge, upstream = way["url"], way.get("forge"), way.get("upstream")
        return (await FleetRepository.made(home, url, forge, like=base, upstream=upstream))[0]


def revised_by(journal: Journal, run_id: str) -> str | None:
    """The id of the run that this one revises."""
    revises = (journal.spec(run_id).get("task") or {}).get("revises")
    return revises["run_id"] if revises else None


@dataclass(frozen=True)
class Deliveries:
    """Those of one repository, the oldest first."""

    journal: Journal
    rows: Sequence[Delivery]
    _runs: dict[str, RunRecord] = field(default_factory=dict)
    _works: dict[tuple[str, ...], Work] = field(default_factory=dict)
    _work_by_run: dict[str, Work] = field(default_factory=dict)
    _under: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, journal: Journal, repo: str | None) -> "Deliveries":
        return cls(journal, journal.browsing.deliveries(repo))

    @cached_property
    def by_branch(self) -> dict[str, list[Delivery]]:
        found: dict[str, list[Delivery]] = {}
        for row in self.rows:
            found.setdefault(row.branch, []).append(row)
        return found

    @cached_property
    def revising(self) -> dict[str, str | None]:
        """For each revision, the id of the run that it revises."""
        ids = self.journal.browsing.revising(self.rows[0].repo) if self.rows else ()
        return {id: revised_by(self.journal, id) for id in ids}

    @cached_property
    def merges(self) -> dict[str, Json]:
        """By a work's id, the `tip` that `graphlemon merge` took, and the target's `commit`."""
        memos = self.journal.memos.under(MERGED)
        return {key.removeprefix(MERGED): memo for key, memo in memos.items()}

    def works_on(self, branches: Iterable[str]) -> Iterator[Work]:
        """On a branch of the user's each task is a work."""
        branches = list(branches)
        self._read([row.id for branch in branches for row in self.by_branch[branch]])
        for branch in branches:
            ids = [row.id for row in self.by_branch[branch] if row.id in self._runs]
            if ids and is_ours(branch) and not (work := self._work(ids)).merged_itself:
                yield work
                continue
            chains: dict[str | None, list[str]] = {}
            for id in ids:
                chains[id] = chains.get(self.revising.get(id), [])
                chains[id].append(id)
            yield from (self._work(ids) for id, ids in chains.items() if ids[0] == id)

    def work_of(self, run_id: str) -> Work | None:
        if run_id not in self._work_by_run and (branch := self._branch_by_run.get(run_id)):
            for work in self.works_on([branch]):
                self._work_by_run.update((run.id, work) for run in work.runs)
        return self._work_by_run.get(run_id)

    @cached_property
    def _branch_by_run(self) -> dict[str, str]:
        return {row.id: row.branch for row in self.rows}

    def earlier_part(self, work: Work) -> Work | None:
        """The work that this one revises, as when `--land auto` leaves a revision for review."""
        return self.work_of(revised) if (revised := work.spec["revises"]) else None

    def later_part(self, work: Work) -> Work | None:
        """The newest work that has this one as its earlier part."""
        if not work.merged_itself:
            return None
        own = {run.id for run in work.runs}
        later = {id for id, revised in self.revising.items() if revised in own} - own
        works = filter(None, map(self.work_of, later))
        return max(works, key=lambda one: one.latest.created_at, default=None)

    def into(self, work: Work) -> str | None:
        """Its target, followed through other runs' branches to one of the user's own."""
        if work.merged_itself:
            return work.branch
        seen = set[str]()
        while (target := work.target) and is_ours(target) and target not in seen:
            seen.add(target)
            if (under := self._first_on(target)) is None or (work := under).merged_itself:
                break
        return target

    def under(self, run_id: str) -> set[str]:
        """The branches of ours that a run's work builds on, however deep."""
        if run_id not in self._under:
            found, unseen = set[str](), [self._work([run_id])] if self._read([run_id]) else []
            for work in unseen:
                parents = (work.spec["task"]["in_backlog"] or {}).get("branches", ())
                names = {x for x in (work.spec["task"]["target"], *parents) if x and is_ours(x)}
                unseen += filter(None, map(self._first_on, names - found))
                found |= names
            self._under[run_id] = found
        return self._under[run_id]

    def _first_on(self, branch: str) -> Work | None:
        ids = [row.id for row in self.by_branch.get(branch, ())[:1]]
        return self._work(ids) if self._read(ids) else None

    def _read(self, ids: Sequence[str]) -> bool:
        """Gives whether there is one. Retention may forget a run at any time."""
        unread = [id for id in ids if id not in self._runs]
        for at in range(0, len(unread), _RUNS_IN_A_QUERY):
            some = self.journal.runs_called(unread[at : at + _RUNS_IN_A_QUERY])
            self._runs.update((run.id, run) for run in some)
        return any(id in self._runs for id in ids)

    def _work(self, ids: Sequence[str]) -> Work:
        if (key := tuple(ids)) not in self._works:
            self._works[key] = Work(self.journal, [self._runs[id] for id in ids])
        return self._works[key]
