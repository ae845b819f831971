"""The limits on a run's size. All its nodes and their values stay in memory until it stops."""

import asyncio
from dataclasses import dataclass, field

from graphlemon.engine.results import NodeFailed
from graphlemon.graph.data import MAX_NODES, MAX_RUN_BYTES
from graphlemon.journal import Failure


@dataclass
class Size:
    """Measures one pass. A limit fails the whole run, since no `retries` could help."""

    _children: dict[str, int] = field(default_factory=dict)
    _nodes: int = 0
    _bytes: int = 0
    _refusal: Failure | None = None

    def expect(self, path: str, children: int) -> None:
        """Counts nodes before they start, so that too many are refused before the work is done."""
        self._nodes += children - self._children.get(path, 0)  # A retry has the same ones.
        self._children[path] = children
        self._limit_nodes(path, self._nodes)

    def add_value(self, path: str, size: int) -> None:
        self._bytes += size
        if self._bytes > MAX_RUN_BYTES:
            self._refusal = self._refusal or Failure(
                path,
                f"the run's inputs and outputs are over the limit of {MAX_RUN_BYTES >> 20:,} MB in "
                "all. Write large data to a file and pass its name on.",
            )

    async def admit(self, path: str, reached: int) -> None:
        """Past a limit, it waits for `check` to stop the run."""
        self._limit_nodes(path, reached)
        if self._refusal:
            await asyncio.Event().wait()

    def check(self) -> None:
        if self._refusal:
            raise NodeFailed([self._refusal], retry=False)

    def _limit_nodes(self, path: str, nodes: int) -> None:
        if nodes > MAX_NODES:
            self._refusal = self._refusal or Failure(
                path,
                f"this takes the run past its limit of {MAX_NODES:,} nodes, with each item, round "
                "and try counted. Group items with the `batch` filter, or split the run.",
            )
