"""Joining delivered work, with a review of whatever a resolver wrote."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from graphlemon import paths
from graphlemon.engine.joins import changed_by_both, join
from graphlemon.engine.prompts import run_agent, with_data
from graphlemon.engine.results import NodeFailed
from graphlemon.engine.scope import Scope
from graphlemon.factory.artifacts import Artifact, Finding
from graphlemon.factory.concerns import Concern
from graphlemon.factory.review_diff import review_diff, sentences
from graphlemon.graph.schemas import Generated
from graphlemon.text import head, listed
from graphlemon.workspace import Store
from graphlemon.workspace.store import Merged

_LONGEST_SIDE = 40_000


@dataclass(frozen=True)
class Joined:
    commit: str
    resolved: bool = False
    """Whether an agent resolved a conflict."""
    concerns: list[Concern] = field(default_factory=list)
    """There are none if the merge was clean, or its review passed."""


class ResolutionReview(Artifact):
    detail: str = Field(description="What you checked, in a sentence or two.")
    concerns: list[Finding] = Field(description="The faults of the resolution. Empty if sound.")


async def reviewed_join(scope: Scope, commits: Sequence[str], about: str) -> Joined:
    """Raises NodeFailed for a conflict that stays. `about` says what each side was for."""
    assert scope.store is not None
    store = Store(Path(scope.store))
    commit = await join(scope.child(":merge"), commits)
    assert commit is not None
    # Git is asked, since the join may be one that another path of the run has made.
    made = await store.git.text("rev-list", "--reverse", "--parents", commit, "--not", *commits)
    reviews: list[list[Concern]] = []
    for merge, *sides in map(str.split, made.splitlines()):
        by_git = await store.merge(sides, pin=f"{scope.run.id}/{scope.path}/:by-git/{merge}")
        if by_git.conflicts:
            inner = scope.child(paths.item(":review", len(reviews))).on(merge).after(about)
            reviews.append(await _review(inner, store, sides, by_git, about))
    return Joined(commit, bool(reviews), [one for concerns in reviews for one in concerns])


async def _review(
    scope: Scope, store: Store, sides: Sequence[str], by_git: Merged, about: str
) -> list[Concern]:
    assert scope.commit is not None
    resolution = await review_diff(store, by_git.commit, scope.commit)
    base = await store.ancestor(sides)
    diffs = [await store.diff(base, side, by_git.conflicts) for side in sides]
    evidence = {
        "purposes": about,
        "conflicts": by_git.conflicts,
        "merged_by_git": sorted(await changed_by_both(store, sides) - set(by_git.conflicts)),
        "sides": "\n".join(
            f"Side {number}:\n{head(diff, _LONGEST_SIDE)}" for number, diff in enumerate(diffs, 1)
        ),
        "resolution": resolution.text,
    }
    try:
        result = await run_agent(
            scope,
            with_data("Review how this merge conflict was resolved.", evidence),
            description="Review a resolved conflict",
            profile="merge-reviewer",
            role="reviewer",
            output_schema=Generated(ResolutionReview.model_json_schema()),
        )
    except NodeFailed as stop:
        reason = f"An agent resolved the conflict in {listed(by_git.conflicts)}, and its review"
        return [Concern(reason=f"{reason} failed: {stop.failures[0].error}")]
    found = ResolutionReview.model_validate(result.output).concerns
    unread = sentences([one for one in resolution.unread if one.needs_a_reader])
    return [
        *(Concern(path=one.path or None, line=one.line, reason=one.reason) for one in found),
        *(Concern(reason=f"An agent resolved a conflict. {sentence}") for sentence in unread),
    ]
