"""From caveats, survivors and the reviewer's answer to the concerns that a person should read."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from graphlemon.factory.artifacts import Finding, PlannedCommit, Review
from graphlemon.factory.concerns import Concern, Doubt, Kind, placed
from graphlemon.factory.mutation_results import Mutation, Trial

_MOST_CHANGES = 2


@dataclass(frozen=True)
class Findings:
    open: list[Doubt] = field(default_factory=list)
    mended: list[Concern] = field(default_factory=list)
    settled: list[Concern] = field(default_factory=list)
    commits: list[PlannedCommit] = field(default_factory=list)


def by_id(doubts: Sequence[Doubt]) -> dict[str, Doubt]:
    return {f"D{number}": doubt for number, doubt in enumerate(doubts, 1)}


def findings_of(
    reviews: Sequence[Review], doubts: Sequence[Doubt], changed: Sequence[str]
) -> Findings:
    """One reviewer is enough to raise a doubt, and it takes them all to settle one."""
    found = Findings(commits=next((one.commits for one in reviews if one.commits), []))
    mends = [_located(one, changed) for review in reviews for one in review.mends]
    against = (one.detail for one in reviews if one.category != "pass" and not one.mends)
    mends += [Concern(reason=f"A juror voted to fail it: {detail}") for detail in against]
    questions = [_located(one, changed) for review in reviews for one in review.doubts]
    for kind, concerns in ((Kind.DEFECT, mends), (Kind.QUESTION, questions)):
        found.open.extend(Doubt(kind=kind, concern=one) for one in _by_line(concerns))
    answers = [{one.id: one.reason for one in review.settled} for review in reviews]
    for id, doubt in by_id(doubts).items():
        if not (answers and doubt.can_be_settled and all(id in one for one in answers)):
            found.open.append(doubt)
        elif doubt.kind is Kind.DEFECT:
            found.mended.append(doubt.concern)
        else:
            reason = f"{doubt.concern.reason} The reviewer: {answers[0][id]}"
            found.settled.append(doubt.concern.model_copy(update={"reason": reason}))
    found.open[:] = sorted(dict.fromkeys(found.open), key=lambda one: one.kind)
    return found


def _by_line(concerns: Sequence[Concern]) -> Iterator[Concern]:
    """Jurors who name one line have most likely found one fault."""
    groups: dict[object, list[Concern]] = {}
    for one in concerns:
        groups.setdefault(one.place if one.line else one, []).append(one)
    for group in groups.values():
        reason = " Also: ".join(dict.fromkeys(one.reason for one in group))
        yield group[0].model_copy(update={"reason": reason})


def _located(finding: Finding, changed: Sequence[str]) -> Concern:
    path = _changed_file(finding.path, changed) or finding.path or None
    return Concern(path=path, line=finding.line, reason=finding.reason)


def _changed_file(named: str, changed: Sequence[str]) -> str | None:
    """An agent may name a file from its worktree's parents, or without its folders."""
    within = [path for path in changed if f"/{named}".endswith(f"/{path}")]
    around = [path for path in changed if path.endswith(f"/{named}")]
    return max(within, key=len) if within else around[0] if len(around) == 1 else None


def of_caveats(caveats: Iterable[str], changed: Sequence[str]) -> Iterator[Doubt]:
    for caveat in caveats:
        concern, found = Concern(reason=caveat), placed(caveat)
        if found.path and (path := _changed_file(found.path, changed)):
            concern = found.model_copy(update={"path": path})
        yield Doubt(kind=Kind.CAVEAT, concern=concern)


def of_mutation(mutation: Mutation, once_killed: Collection[str] = ()) -> Iterator[Doubt]:
    """Gives one doubt for a line, or for a run of lines that no test reaches.

    A mutant that some test has once killed is known not to be equivalent.
    """
    survivors = mutation.having("survived")
    loose = [one for one in survivors if one.key in once_killed or not mutation.is_pinned(one)]
    apart = [one for one in survivors if one not in loose and not _lies_in(one, loose)]
    for kind, trials in ((Kind.UNTESTED, loose), (Kind.SURVIVOR, apart)):
        for group in _groups(trials, gap=int(kind is Kind.UNTESTED)):
            changes = ", or if ".join(one.change for one in group[:_MOST_CHANGES])
            first, last = group[0].line, max(one.last_line for one in group)
            reason = f"No test fails if {changes}."
            if kind is Kind.UNTESTED and last > first:
                reason = f"No test notices a change to lines {first} to {last}."
            yield Doubt(kind=kind, concern=Concern(path=group[0].path, line=first, reason=reason))
    untried = [one for one in mutation.having("untried") if not mutation.is_pinned(one)]
    for path, trials_there in groupby(sorted(untried, key=_start), lambda one: one.path):
        lines = sorted({line for one in trials_there for line in (one.line, one.last_line)})
        more = ", nor more below" * (len(lines) > 1)
        reason = f"The tests were not tried against this line{more}. {mutation.why_untried}"
        concern = Concern(path=path, line=lines[0], reason=reason.strip())
        yield Doubt(kind=Kind.UNTRIED, concern=concern)


def _start(trial: Trial) -> tuple[str, int]:
    return trial.path, trial.line


def _lies_in(trial: Trial, others: Sequence[Trial]) -> bool:
    return any(one.path == trial.path and one.line <= trial.line <= one.last_line for one in others)


def _groups(trials: Sequence[Trial], *, gap: int) -> list[list[Trial]]:
    """With a `gap`, neighbouring lines go together. Without, only those that start on one."""
    groups: list[list[Trial]] = []
    for trial in sorted(trials, key=_start):
        last = groups[-1] if groups and groups[-1][0].path == trial.path else []
        if any(trial.line <= (one.last_line + gap if gap else one.line) for one in last):
            last.append(trial)
        else:
            groups.append([trial])
    return groups
