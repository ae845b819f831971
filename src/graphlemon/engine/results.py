"""How a node ends: with a result, or with one of two exceptions that stop its dependants."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graphlemon.graph.data import Json
from graphlemon.journal import Failure, NodeRecord

# Fingerprints are stored, so this form may never change.
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True, slots=True)
class Result:
    output: Json
    commit: str | None
    failures: tuple[Failure, ...] = ()
    """What failed inside without failing the node."""
    rejection: str | None = None
    """Why the work is rejected before any check, as when it changed files outside `writes`."""
    stamp: str = ""


def result_of(row: NodeRecord) -> Result:
    return Result(row.output, row.commit, tuple(row.failures), row.rejection, row.stamp or "")


def failures_of(ends: Iterable["Result | Stopped"]) -> tuple[Failure, ...]:
    return tuple(failure for end in ends for failure in end.failures)


class Stopped(Exception):
    """A node has no result. `failures` and `waits` name the paths where that began."""

    def __init__(self, failures: Iterable[Failure] = (), waits: Iterable[Failure] = ()) -> None:
        self.failures = list(dict.fromkeys(failures))
        self.waits = list(waits)

    def arose_inside(self, path: str) -> bool:
        """Whether the node at `path` only passes on what stopped one of its children."""
        return all(reason.path != path for reason in self.waits or self.failures)

    def __str__(self) -> str:
        return "; ".join(f"{path}: {why}" for path, why in self.waits or self.failures)


class NodeFailed(Stopped):
    def __init__(self, failures: Iterable[Failure], *, retry: bool = True) -> None:
        super().__init__(failures)
        self.retry = retry


class Rejected(NodeFailed):
    """Nothing crashed: the work was done, and its last generation did not pass its checks."""


class Waiting(Stopped):
    """Only a person can move this on: with an answer, a login or a budget."""


class Resting(Waiting):
    """Other runs will move this one on, as its tasks do a backlog. It goes back to the queue."""


def stopped_by(stops: Sequence[Stopped], tolerated: Iterable[Failure] = ()) -> Stopped:
    """One stop for several. Waiting wins, because the rest of a graph must finish first."""
    failures = [*failures_of(stops), *tolerated]
    if waits := [wait for stop in stops for wait in stop.waits]:
        return Waiting(failures, waits)
    retry = any(isinstance(stop, NodeFailed) and stop.retry for stop in stops)
    rejected = all(isinstance(stop, Rejected) for stop in stops)
    return (Rejected if rejected else NodeFailed)(failures, retry=retry)


def require_all(ends: Sequence[Result | Stopped]) -> list[Result]:
    results = [end for end in ends if isinstance(end, Result)]
    if stops := [end for end in ends if isinstance(end, Stopped)]:
        raise stopped_by(stops, failures_of(results))
    return results


def digest(*parts: Json) -> str:
    return hashlib.blake2b(_canonical(parts).encode(), digest_size=16).hexdigest()
