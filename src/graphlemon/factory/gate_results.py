"""What a gate says."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from graphlemon.text import head

Mender = Literal["coder", "tester"]

_MOST_PROBLEMS = 20
_LONGEST_EVIDENCE = 3000


class Problem(BaseModel):
    summary: str
    """One line, which is the same whenever the problem is."""
    evidence: str = ""
    sealed: bool = False
    """Whether it names the Benchmark or was printed beside it, and so is not for the Coder."""
    mender: Mender | None = None
    """Who must mend it, if that is plain. Otherwise the jury decides."""

    def __str__(self) -> str:
        return f"{self.summary}\n{self.evidence}".strip()


class GateResult(BaseModel):
    status: Literal["passed", "failed", "unverified"]
    problems: list[Problem] = []
    notes: list[str] = []
    """What a reader should know, though it fails nothing."""
    doubts: list[str] = []
    """Those of the notes that say what it could not see."""
    tests: int | None = None
    """How many tests passed."""
    skipped: int = 0
    empty: bool = False
    """Whether there is nothing for this gate to run."""
    requirements: dict[str, bool] = {}
    unproved: dict[str, str] = {}
    """The requirements that rest on this gate and that it has not shown, each with the reason."""
    lost: list[str] = []
    """Tests that ran at the base commit, and no longer run."""

    @property
    def not_proved(self) -> list[str]:
        return [f"{id} is not verified: {why}." for id, why in self.unproved.items()]

    @property
    def unseen(self) -> list[str]:
        """What it should have shown and did not. A result of 0.1.0 has no `doubts`, only notes."""
        has_missed = self.status == "unverified" and not self.empty
        return (self.doubts or self.notes) * has_missed + self.not_proved

    @classmethod
    def of(
        cls, problems: Sequence[Problem], *, doubts: Sequence[str] = (), notes: Sequence[str] = ()
    ) -> Self:
        """The result for what a gate has found, cut to a length that an agent can read.

        Args:
            problems: Any one fails the gate.
            doubts: Each says what could not be seen, and leaves the gate unverified.
            notes: What the report should say, though it fails nothing.
        """
        kept = [
            one.model_copy(update={"evidence": head(one.evidence, _LONGEST_EVIDENCE)})
            for one in problems[:_MOST_PROBLEMS]
        ]
        if (more := len(problems) - _MOST_PROBLEMS) > 0:
            kept.append(Problem(summary=f"There are {more} more problems."))
        return cls(
            status="failed" if problems else "unverified" if doubts else "passed",
            problems=kept,
            notes=[*doubts, *notes],
            doubts=[*doubts],
        )

    @classmethod
    def read(cls, name: str, output: object) -> Self:
        """The result that a gate's node gave. One that gave none has failed."""
        if output is None:
            return cls.of([Problem(summary=f"The gate '{name}' did not run.")])
        return cls.model_validate(output)


def explained(summary: str, *, for_coder: str | None, beside: str) -> list[Problem]:
    """A failure with what it printed without the Benchmark, or else with sealed evidence."""
    if for_coder is not None:
        return [Problem(summary=summary, evidence=for_coder)]
    sealed = Problem(summary="The Validator saw this.", evidence=beside, sealed=True)
    return [Problem(summary=summary, evidence="It does not fail in the Coder's worktree."), sealed]
