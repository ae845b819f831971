"""Labelled issues become queued tasks, each at most once."""

import logging
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from graphlemon.api.queue import submit
from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.forge.issues import why_not_taken
from graphlemon.forge.rest import RateLimited
from graphlemon.journal import Journal
from graphlemon.settings import HomeSettings, Intake, load_settings
from graphlemon.workspace import Repository

log = logging.getLogger(__name__)

LOOK_SECONDS = 60
_RECONSIDER_SECONDS = 900


class _Refusal(NamedTuple):
    why: str
    issue_changed_at: str
    expires: float


@dataclass
class _Watch:
    """One [[intake]]. What it remembers only spares requests: the journal knows what was taken."""

    wanted: Intake
    refusals: dict[int, _Refusal] = field(default_factory=dict)
    limited_until: float = 0

    async def look(self, journal: Journal) -> None:
        repository = await Repository.find(Path(self.wanted.repo).expanduser())
        settings = load_settings(journal.home, repository.root, {})
        async with reach(repository, settings) as (forge, _):
            issues = await forge.labelled(self.wanted.label)
        self.refusals = {number: one for number, one in self.refusals.items() if number in issues}
        for number, changed_at in issues.items():
            origin, last = forge.origin_of(number), self.refusals.get(number)
            stands = last and last.issue_changed_at == changed_at and time.time() < last.expires
            if stands or journal.run_from(origin):
                continue
            try:
                run = await submit(
                    repo=repository.root,
                    issue=number,
                    origin=origin,
                    base=self.wanted.base or forge.hosted.default_branch,
                    **self.wanted.model_dump(exclude={"repo", "base"}),
                )
            except BadInput as error:
                why = why_not_taken(error)
                if not (last and last.why == why):
                    log.warning("Issue %s of %s is not taken: %s", number, self.wanted.repo, why)
                self.refusals[number] = _Refusal(why, changed_at, time.time() + _RECONSIDER_SECONDS)
            else:
                log.info("Issue %s of %s is queued as %s.", number, self.wanted.repo, run.id)


class IssueIntake:
    def __init__(self) -> None:
        self._watches: dict[Intake, _Watch] = {}

    async def __call__(self, journal: Journal, settings: HomeSettings) -> None:
        """One repository's trouble does not hold up the others."""
        self._watches = {one: self._watches.get(one) or _Watch(one) for one in settings.intake}
        troubles = []
        for watch in self._watches.values():
            try:
                if time.time() >= watch.limited_until:
                    await watch.look(journal)
            except GraphlemonError as error:
                troubles.append(f"{watch.wanted.repo}: {error}")
                if isinstance(error, RateLimited):
                    watch.limited_until = time.time() + error.seconds
        if troubles:
            raise Fault("\n".join(troubles))
