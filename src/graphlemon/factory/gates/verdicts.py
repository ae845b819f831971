"""What a gate says."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from graphlemon.graph.data import Json
from graphlemon.text import head

GATES = ("acceptance", "suite", "guard", "checks")
_MOST_PROBLEMS = 20
_LONGEST_EVIDENCE = 3000


class Problem(BaseModel):
    summary: str
    """One line, which is the same whenever the problem is."""
    evidence: str = ""
    sealed: bool = False
    """Whether it names the Benchmark or was printed beside it, and so is not for the Coder."""
    mender: Literal["coder", "tester"] | None = None
    """Who must mend it, if that is plain."""

    def __str__(self) -> str:
        return f"{self.summary}\n{self.evidence}".strip()


class Gate(BaseModel):
    status: Literal["passed", "failed", "unverified"]
    problems: list[Problem] = []
    notes: list[str] = []
    """What a reader should know, though it fails nothing."""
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


def explained(summary: str, *, apart: str | None, beside: str) -> list[Problem]:
    """A failure with what it printed apart from the Benchmark, or else with sealed evidence."""
    if apart is not None:
        return [Problem(summary=summary, evidence=apart)]
    sealed = Problem(summary="The Validator saw this.", evidence=beside, sealed=True)
    return [Problem(summary=summary, evidence="It does not fail in the Coder's worktree."), sealed]


def gate(
    problems: Sequence[Problem],
    *,
    doubts: Sequence[str] = (),
    notes: Sequence[str] = (),
    **facts: Json,
) -> Json:
    """Each of the `doubts` says what could not be seen, and leaves the gate unverified."""
    kept = [
        one.model_copy(update={"evidence": head(one.evidence, _LONGEST_EVIDENCE)})
        for one in problems[:_MOST_PROBLEMS]
    ]
    if len(problems) > _MOST_PROBLEMS:
        kept.append(Problem(summary=f"There are {len(problems) - _MOST_PROBLEMS} more problems."))
    status = "failed" if problems else "unverified" if doubts else "passed"
    said = {"status": status, "problems": kept, "notes": [*doubts, *notes]}
    return Gate.model_validate(said | facts).model_dump()


def read_gate(name: str, output: Json) -> Gate:
    if output is None:
        return Gate(status="failed", problems=[Problem(summary=f"The gate '{name}' did not run.")])
    return Gate.model_validate(output)
