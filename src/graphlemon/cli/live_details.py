"""What a run's events do not say: verdicts, what an agent has cost so far, and what it is doing."""

import time
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice, takewhile

import click

from graphlemon.cli.live_tree import LiveNode, LiveTree
from graphlemon.errors import GraphlemonError
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Event, Journal, NodeRecord
from graphlemon.redaction import Secrets
from graphlemon.settings import home_folder
from graphlemon.status.attempt_logs import latest_activity
from graphlemon.status.run_secrets import secrets_of

_FRESH_SECONDS = 0.5
_MOST_AGENTS = 256
# A display must not end a run. The run meets a full disk too, and says what to do.
_IGNORING_FAULTS = suppress(GraphlemonError, OSError)
_BAD_VERDICTS = ("failed", "broke_rules", "benchmark_at_fault", "blocked", "clashed")
_SHOWN_VERDICTS = (*_BAD_VERDICTS, "passed", "behind")


class LiveDetails:
    """Keeps a run's tree. It opens the journal on demand."""

    def __init__(self) -> None:
        self.tree = LiveTree()
        self._held = ExitStack()
        self._activities: dict[LiveNode, str] = {}
        self._refreshed = 0.0

    def close(self) -> None:
        self._held.close()

    def take(self, event: Event) -> LiveNode:
        if event.type == "run_resumed" and not self.tree.run_id:
            self._catch_up(event)
        node = self.tree.take(event)
        if event.type == "node_completed" and _has_verdict(node):
            with _IGNORING_FAULTS:
                self._note_verdict(node)
        if event.type == "node_fanned_out" and any(labels := node.labels or ()):
            node.labels = None  # None are shown unless their secrets can be hidden.
            with _IGNORING_FAULTS:
                node.labels = [label and self._secrets.hide(label) for label in labels]
        return node

    def refresh(self) -> None:
        if time.monotonic() - self._refreshed < _FRESH_SECONDS:
            return
        self._refreshed = time.monotonic()
        self._activities.clear()
        agents = (node for node in self.tree.at_work if node.kind == "agent")
        with _IGNORING_FAULTS:
            for node in islice(agents, _MOST_AGENTS):
                if row := self._row(node):
                    self.tree.charge(node, row.cost_usd)

    def activity(self, node: LiveNode) -> str:
        if node not in self._activities:
            self._activities[node] = ""
            with _IGNORING_FAULTS:
                key = JobKey(self.tree.run_id, node.path, node.attempt)
                self._activities[node] = click.unstyle(latest_activity(self._journal, key) or "")
        return self._activities[node]

    @cached_property
    def _journal(self) -> Journal:
        return self._held.enter_context(Journal(home_folder()))

    @cached_property
    def _secrets(self) -> Secrets:
        return secrets_of(self._journal, self.tree.run_id)

    def _catch_up(self, resumed: Event) -> None:
        """A resume sends no event for what it finds done."""
        self.tree.run_id = resumed.run_id
        with _IGNORING_FAULTS:
            events = self._journal.events(resumed.run_id)
            for event in takewhile(lambda event: event.at != resumed.at, events):
                self.take(event)

    def _row(self, node: LiveNode) -> NodeRecord | None:
        rows = self._journal.browsing.at(self.tree.run_id, node.path)
        return next((row for row in rows if row.attempt == node.attempt), None)

    def _note_verdict(self, node: LiveNode) -> None:
        row = self._row(node)
        if not (row and isinstance(output := row.output, dict)):
            return
        if node.kind != "station":
            verdict = output.get("category") or output.get("status") or "passed"
            node.remark = str(verdict) if verdict != "passed" else ""
            node.bad_verdict = verdict == "failed" and node.kind == "call"
            return
        # A graph need not import the factory.
        from graphlemon.factory.history import Visit
        from graphlemon.factory.outputs import Validated

        visited = Visit.of(row).output
        node.verdict, node.bad_verdict = visited.verdict, visited.verdict in _BAD_VERDICTS
        if node.verdict in _SHOWN_VERDICTS:
            problems = visited.problems if isinstance(visited, Validated) else []
            said = " ".join(problem.summary for problem in problems)
            node.remark = self._secrets.hide(said) or node.verdict.replace("_", " ")


def _has_verdict(node: LiveNode) -> bool:
    """Stations, their gates and juries have one. The many juries of a fan-out are not looked up."""
    assert node.parent is not None
    if node.kind == "jury":
        return not any(one.is_item for one in node.lineage())
    gate = node.parent.kind == "station" and "validator" in node.parent.path
    return gate or node.kind == "station"
