"""A task's finished visits to stations. All that changes during a task is read from these."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, Self, TypeVar

from graphlemon.factory.outputs import OUTPUTS, Amended, Output, Planned
from graphlemon.journal import NodeRecord

T = TypeVar("T", bound=Output)


class Visit(NamedTuple):
    round: int
    output: Output

    @classmethod
    def of(cls, row: NodeRecord) -> Self:
        """Reads the row of a finished visit."""
        return cls(row.inputs["round"], OUTPUTS[row.inputs["station"]].model_validate(row.output))


@dataclass(frozen=True)
class History:
    visits: tuple[Visit, ...] = ()

    @classmethod
    def of(cls, rows: Iterable[NodeRecord]) -> Self:
        done = (row for row in rows if row.kind == "station" and row.stamp and not row.superseded)
        return cls(tuple(map(Visit.of, sorted(done, key=lambda row: row.started_at))))

    def then(self, visit: Visit) -> "History":
        return History((*self.visits, visit))

    def all(self, *kinds: type[T]) -> list[T]:
        return [output for _, output in self.visits if isinstance(output, kinds)]

    def latest(self, kind: type[T]) -> T | None:
        return next(reversed(self.all(kind)), None)

    def last(self, kind: type[T]) -> T:
        """As `latest`, for a station that the route is sure to have passed."""
        return self.all(kind)[-1]

    def in_round(self, number: int) -> "History":
        return History(tuple(visit for visit in self.visits if visit.round == number))

    def since(self, *kinds: type[Output]) -> "History":
        """The visits after the last one to any of these stations."""
        later = takewhile(lambda visit: not isinstance(visit.output, kinds), reversed(self.visits))
        return History(tuple(later)[::-1])

    def rounds_at(self, *kinds: type[Output]) -> list[int]:
        return sorted({number for number, output in self.visits if isinstance(output, kinds)})

    @property
    def notes(self) -> list[str]:
        """All that the task's author has said."""
        return [note for _, output in self.visits for note in output.said]

    @property
    def unread_notes(self) -> list[str]:
        """What the author has said since the Planner last worked."""
        return self.since(Planned).notes

    @property
    def amended_skills(self) -> dict[str, str]:
        return {one.skill: one.text for one in self.all(Amended)}
