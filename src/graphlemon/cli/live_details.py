"""What a run's events do not say: verdicts, what an agent has cost so far, and what it is doing."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import islice, takewhile

import click

from graphlemon.cli.run_tree import Branch, Outline
from graphlemon.errors import GraphlemonError
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Event, Journal, NodeRecord
from graphlemon.redaction import Secrets
from graphlemon.settings import home_folder
from graphlemon.status.attempt_logs import latest_activity

_FRESH_SECONDS = 0.5
_MOST_AGENTS = 256
_SETBACKS = ("failed", "broke_rules", "benchmark_at_fault", "blocked", "clashed")
_NOTABLE = (*_SETBACKS, "passed", "behind")


class LiveDetails:
    """Keeps an outline. It opens the journal only at need, in the thread that will close it."""

    def __init__(self) -> None:
        self.outline = Outline()
        self._held = ExitStack()
        self._opened: Journal | None = None
        self._activities: dict[Branch, str] = {}
        self._refreshed = 0.0

    def close(self) -> None:
        self._held.close()
        self._opened = None

    def take(self, event: Event) -> Branch:
        if event.type == "run_resumed" and not self.outline.run_id:
            self._catch_up(event)
        branch = self.outline.take(event)
        if event.type == "node_completed" and _has_verdict(branch):
            with self._looking():
                self._note_verdict(branch)
        return branch

    def hide_secrets(self, branch: Branch) -> None:
        """In the names of a fan-out's items."""
        labels, branch.labels = branch.labels or [], None
        if any(labels):
            with self._looking():
                branch.labels = [label and self._secrets.hide(label) for label in labels]

    def refresh(self) -> None:
        if time.monotonic() - self._refreshed < _FRESH_SECONDS:
            return
        self._refreshed = time.monotonic()
        self._activities.clear()
        agents = (branch for branch in self.outline.at_work if branch.kind == "agent")
        with self._looking():
            for branch in islice(agents, _MOST_AGENTS):
                if row := self._row(branch):
                    self.outline.charge(branch, row.cost_usd)

    def activity(self, branch: Branch) -> str:
        if branch not in self._activities:
            self._activities[branch] = ""
            with self._looking():
                key = JobKey(self.outline.run_id, branch.path, branch.attempt)
                self._activities[branch] = click.unstyle(latest_activity(self._journal, key) or "")
        return self._activities[branch]

    @property
    def _journal(self) -> Journal:
        self._opened = self._opened or self._held.enter_context(Journal(home_folder()))
        return self._opened

    @cached_property
    def _secrets(self) -> Secrets:
        from graphlemon.status.run_secrets import secrets_of

        return secrets_of(self._journal, self.outline.run_id)

    @contextmanager
    def _looking(self) -> Iterator[None]:
        # A display must not end a run. The run meets a full disk too, and says what to do.
        with suppress(GraphlemonError, OSError):
            yield

    def _catch_up(self, resumed: Event) -> None:
        """A resume sends no event for what it finds done."""
        self.outline.run_id = resumed.run_id
        with self._looking():
            events = self._journal.events(resumed.run_id)
            for event in takewhile(lambda event: event.at != resumed.at, events):
                self.take(event)

    def _row(self, branch: Branch) -> NodeRecord | None:
        rows = self._journal.browsing.at(self.outline.run_id, branch.path)
        return next((row for row in rows if row.attempt == branch.attempt), None)

    def _note_verdict(self, branch: Branch) -> None:
        row = self._row(branch)
        if not (row and isinstance(output := row.output, dict)):
            return
        if branch.kind != "station":
            verdict = output.get("category") or output.get("status") or "passed"
            branch.remark = str(verdict) if verdict != "passed" else ""
            branch.upset = verdict == "failed" and branch.kind == "call"
        elif output["verdict"] in _NOTABLE:
            from graphlemon.factory.feedback import problems_of  # A graph needs no factory.

            branch.upset = output["verdict"] in _SETBACKS
            problems = problems_of(output) if "gates" in output else []
            said = " ".join(problem.summary for problem in problems)
            branch.remark = self._secrets.hide(said) or output["verdict"].replace("_", " ")


def _has_verdict(branch: Branch) -> bool:
    """Stations, their gates and juries, but not the many juries of a fan-out."""
    assert branch.parent is not None
    if branch.kind == "jury":
        return not any(one.is_item for one in branch.lineage())
    gate = branch.parent.kind == "station" and "validator" in branch.parent.path
    return gate or branch.kind == "station"
