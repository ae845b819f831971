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

    def __str__(self) -> str:
        return f"{self.summary}\n{self.evidence}".strip()


class Gate(BaseModel):
    status: Literal["passed", "failed", "unverified"]
    problems: list[Problem] = []
    notes: list[str] = []
    """What a reader should know, though it fails nothing."""
    tests: int | None = None
    """How many tests passed."""
    requirements: dict[str, bool] = {}
    lost: list[str] = []
    """Tests that passed at the base commit, and no longer run."""


def explained(summary: str, *, apart: str | None, beside: str) -> list[Problem]:
    """A failure with what it printed apart from the Benchmark, or else with sealed evidence."""
    if apart is not None:
        return [Problem(summary=summary, evidence=apart)]
    sealed = Problem(summary="The Validator saw this.", evidence=beside, sealed=True)
    return [Problem(summary=summary, evidence="It does not fail in the Coder's worktree."), sealed]


def gate(problems: Sequence[Problem], *, verified: bool = True, **facts: Json) -> Json:
    kept = [
        one.model_copy(update={"evidence": head(one.evidence, _LONGEST_EVIDENCE)})
        for one in problems[:_MOST_PROBLEMS]
    ]
    if len(problems) > _MOST_PROBLEMS:
        kept.append(Problem(summary=f"There are {len(problems) - _MOST_PROBLEMS} more problems."))
    status = "failed" if problems else "passed" if verified else "unverified"
    return Gate.model_validate({"status": status, "problems": kept, **facts}).model_dump()


def read_gate(name: str, output: Json) -> Gate:
    if output is None:
        return Gate(status="failed", problems=[Problem(summary=f"The gate '{name}' did not run.")])
    return Gate.model_validate(output)
