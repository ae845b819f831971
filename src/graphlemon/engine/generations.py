"""Running a node again, from its rejected work, until a judge accepts it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import count

from graphlemon import paths
from graphlemon.engine import node_digests
from graphlemon.engine.results import Rejected, Result, Stopped, Waiting, digest
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, cause, recall_ruling, retire_unreached, rule, settle
from graphlemon.graph.data import Json
from graphlemon.graph.models import Node
from graphlemon.journal import Failure, NodeRecord, Status
from graphlemon.text import head, printable

Judge = Callable[[Scope, Result], Awaitable[str | None]]
"""Gives the reasons for rejecting a generation's result, or None to accept it."""

REJECTED = "it was rejected"
_LONGEST_REASONS = 20_000


async def regenerating(scope: Scope, node: Node, judge: Judge) -> Result:
    """Runs an agent under a check that is code of ours. The check must repeat its answers."""
    body = partial(scope.run.run_node, node=node, retries_only=True)
    return await Generations(scope, node, body, judge).run()


class Generations:
    """The node's own path is both its first generation and, as a ruling, its outcome."""

    def __init__(self, scope: Scope, node: Node, body: Body, judge: Judge) -> None:
        self.scope, self.node, self.body, self.judge = scope, node, body, judge
        self.absent_jurors: list[Failure] = []
        definition = node_digests.from_modifier(node, "verify")
        self.fingerprint = scope.fingerprint(["verified", definition])
        earlier = scope.run.journal.ruling(scope.path)
        self.earlier = earlier and earlier.inputs
        self.series: str | None = None
        self.last = 1 + node.regenerate
        self.exhausted = False
        self.advice = ""
        """What the user, and no agent, is told with the latest rejection."""

    async def run(self) -> Result:
        if found := recall_ruling(self.scope, self.fingerprint):
            return found
        try:
            return await self._generate()
        except Stopped as stop:
            status = Status.WAITING if isinstance(stop, Waiting) else Status.FAILED
            if not self.exhausted:
                self._rule(status, error=cause(self.scope.path, stop))
            raise
        except asyncio.CancelledError:
            self._rule(Status.INTERRUPTED)
            raise

    async def _generate(self) -> Result:
        scope = self.scope
        tried = scope.seeing(rejection=scope.names.get("rejection"))
        for number in count(1):
            result = await self.body(tried)
            if number == 1:
                self._continue_series(digest(self.fingerprint, result.stamp))
            self._rule(Status.RUNNING)
            self.advice = ""
            reasons = result.rejection or await self.judge(tried, result)
            reasons = reasons and head(reasons, _LONGEST_REASONS)
            self._note_verdict(tried, reasons)
            if not reasons or number >= self.last:
                self._retire_unreached(number)
            if not reasons:
                failures = (*result.failures, *self.absent_jurors)
                event = "node_accepted" if self.node.verify or number > 1 else None
                ruling = self._rule(Status.DONE, event=event)
                return await settle(scope, ruling, replace(result, failures=failures))
            if number >= self.last:
                error = f"{REJECTED}{f' {number} times' if number > 1 else ''}: {reasons}"
                self.exhausted = True
                ruling = self._rule(Status.FAILED, event="node_failed", error=error + self.advice)
                own = Failure(scope.path, ruling.error or "")
                raise Rejected([own, *self.absent_jurors], retry=False)
            tried = scope.at(paths.generation(scope.path, number + 1)).after(result.stamp)
            tried = replace(tried, commit=result.commit, parent=scope.commit)
            tried = tried.seeing(rejection=reasons, rejected_output=result.output)
        raise AssertionError

    def _continue_series(self, series: str) -> None:
        """A node that had used up its generations gets more on a resume. A redo starts afresh."""
        self.series = series
        if self.earlier and self.earlier["series"] == series:
            renewal = max(1, self.node.regenerate) if self.earlier["exhausted"] else 0
            self.last = self.earlier["last"] + renewal

    def _rule(self, status: Status, **said: Json) -> NodeRecord:
        said["inputs"] = {"series": self.series, "last": self.last, "exhausted": self.exhausted}
        return rule(self.scope, self.node.kind, status, fingerprint=self.fingerprint, **said)

    def _note_verdict(self, tried: Scope, reasons: str | None) -> None:
        journal = self.scope.run.journal
        row = journal.last_attempt(tried.path)
        error = printable(f"rejected: {reasons}") if reasons else None
        if row and row.error != error:  # On a replay it is there already.
            row.error = error
            journal.save(row, "node_rejected" if reasons else None, error=printable(reasons or ""))

    def _retire_unreached(self, generations: int) -> None:
        """A redo can end at an earlier check or generation than the first time round."""
        run = self.scope.run
        for path in (paths.generation(self.scope.path, one + 1) for one in range(generations)):
            inside = run.journal.inherited(path)
            retire_unreached(run, (one for one in inside if paths.follows(one, path)))
