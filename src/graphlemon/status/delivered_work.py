"""What the journal says of a branch: the runs that delivered it, and where it is meant to go."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from graphlemon.factory.concerns import Readiness
from graphlemon.graph.data import Json
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal, RunRecord
from graphlemon.journal.browsing import Delivery
from graphlemon.status.views import readiness_of
from graphlemon.workspace import Repository
from graphlemon.workspace.fleet_repository import FleetRepository

_OUR_PREFIXES = branch_of(""), branch_of("").replace("/", "-")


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
    def is_pull_request(self) -> bool:
        return bool(self.spec["task"]["land"] == "pr")

    @cached_property
    def readiness(self) -> Readiness | None:
        """A revision answers for the run that it revises, and for no other on its branch."""
        revised = {revised_by(self._journal, run.id) for run in self.runs[1:]}
        found = [readiness_of(run)[0] for run in self.runs if run.id not in revised]
        return "needs_review" if "needs_review" in found else found[-1]

    async def repository(self) -> Repository:
        """A fleet's branches are in its exchange."""
        if not (way := self.spec["exchange"]):
            return Repository(Path(self.first.repo or ""))
        home, base = self._journal.home, self.spec["source"]["base"]
        return (await FleetRepository.made(home, way["url"], way.get("forge"), like=base))[0]


def revised_by(journal: Journal, run_id: str) -> str | None:
    """The id of the run that this one revises."""
    revises = (journal.spec(run_id).get("task") or {}).get("revises")
    return revises["run_id"] if revises else None


@dataclass(frozen=True)
class Deliveries:
    """Those of one repository, the oldest first."""

    journal: Journal
    rows: Sequence[Delivery]

    @cached_property
    def by_branch(self) -> dict[str, list[Delivery]]:
        found: dict[str, list[Delivery]] = {}
        for row in self.rows:
            found.setdefault(row.branch, []).append(row)
        return found

    def works_on(self, branches: Iterable[str], since: float = 0) -> Iterator[Work]:
        """On a branch of the user's each task is a work, unless it ended before `since`."""
        for branch in branches:
            rows = self.by_branch[branch]
            recent = {row.id for row in rows if (row.ended_at or 0) >= since}
            if is_ours(branch) and not (work := self._work(row.id for row in rows)).merged_itself:
                yield work
                continue
            chains: dict[str | None, list[str]] = {}
            for id in (row.id for row in rows if row.id in recent):
                chains[id] = chains.get(revised_by(self.journal, id), [])
                chains[id].append(id)
            yield from (self._work(ids) for id, ids in chains.items() if ids[0] == id)

    def into(self, work: Work) -> str | None:
        """Its target, followed through other runs' branches to one of the user's own."""
        seen = set[str]()
        while (target := work.target) and is_ours(target) and target not in seen:
            seen.add(target)
            if target not in self.by_branch:
                break
            if (work := self._work([self.by_branch[target][0].id])).merged_itself:
                break
        return target

    def _work(self, ids: Iterable[str]) -> Work:
        return Work(self.journal, self.journal.runs_called(list(ids))[::-1])
