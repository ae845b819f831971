"""What the forge says of delivered work's pull requests, within a time that a person will wait."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.forge.common import Forge
from graphlemon.forge.markdown import start_of_report
from graphlemon.forge.pulls import PullRequest
from graphlemon.journal.database import JournalError
from graphlemon.settings import Settings
from graphlemon.status.delivered_work import Work
from graphlemon.status.deliveries import Judge
from graphlemon.status.judging.records import PULLS, Pull, pull_of
from graphlemon.text import first_line
from graphlemon.workspace import Repository
from graphlemon.workspace.fleet_repository import remotes_in_fleet
from graphlemon.workspace.git import Git
from graphlemon.workspace.remote import Remote, without_logins

ANSWER_SECONDS = 3.0
_FETCH_SECONDS = 20.0
_AT_ONCE = 8


@dataclass(frozen=True)
class _FetchingElsewhere(Repository):
    """The user's repository, with their credentials, but what it fetches goes to `objects`."""

    objects: Path

    @property
    def git(self) -> Git:
        return super().git.using(GIT_OBJECT_DIRECTORY=self.objects)


async def ask(judge: Judge, works: Sequence[Work]) -> str | None:
    """Takes in the state of each one's pull request. Gives a note if the forge did not tell all."""
    places: dict[str | None, list[Work]] = {}
    for work in works:  # Some may have gone to a fork's parent, and others stayed in the fork.
        places.setdefault(work.spec["remote"], []).append(work)
    notes = [await _ask_one_place(judge, there) for there in places.values()]
    return next(filter(None, notes), None)


async def _ask_one_place(judge: Judge, works: Sequence[Work]) -> str | None:
    settings = Settings.model_validate(judge.deliveries.journal.spec(works[0].id)["settings"])
    if way := works[0].spec["exchange"]:
        settings = settings.model_copy(update=remotes_in_fleet(way.get("upstream")))
    answers: list[tuple[Work, PullRequest]] = []
    why, remote = None, None
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                forge, remote = await stack.enter_async_context(reach(judge.repository, settings))
                for at in range(0, len(works), _AT_ONCE):
                    some = works[at : at + _AT_ONCE]
                    asked = (_pull_request(forge, work) for work in some)
                    found = await asyncio.gather(*asked, return_exceptions=True)
                    for work, one in zip(some, found, strict=True):
                        if isinstance(one, PullRequest):
                            answers.append((work, one))
                        elif isinstance(one, GraphlemonError):
                            why = str(one)
                        else:
                            raise one
        except TimeoutError:
            why = f"It gave no answer in {ANSWER_SECONDS:g} s."
        except GraphlemonError as error:
            why = str(error)
    if remote:
        await take_in(judge, remote, answers)
    return why and f"The forge could not be asked. {first_line(without_logins(why), 300)}"


async def _pull_request(forge: Forge, work: Work) -> PullRequest:
    url = work.pull_request or ""
    if (number := url.rpartition("/")[2]).isdecimal():
        found = await forge.pull(int(number))
        # A renamed repository has a new address, and another one has the same numbers.
        if found.url == url or start_of_report(work.id) in found.body:
            return found
    raise BadInput(f"{url} is no pull request of {forge.name}, which the remote names now.")


async def take_in(judge: Judge, remote: Remote, pulls: Sequence[tuple[Work, PullRequest]]) -> None:
    """Notes their states, and fetches what the ended ones went into. No repository changes."""
    memos = judge.deliveries.journal.memos
    for work, pull in pulls:
        now = Pull(
            run=work.latest.id,
            state="open" if pull.is_open else "merged" if pull.is_merged else "closed",
            head=pull.head,
            merge_commit=pull.merge_commit,
        )
        judge.pulls[work.id] = now
        if now != pull_of(memos, work):
            with suppress(JournalError):
                memos.set(PULLS + work.id, now.model_dump())
    elsewhere = _FetchingElsewhere(judge.repository.root, judge.store.git.folder / "objects")
    base, tips = replace(remote.base, repository=elsewhere), dict[str, str | None]()
    # Without the commits, the forge's word still stands.
    with suppress(Fault, TimeoutError):
        async with asyncio.timeout(_FETCH_SECONDS):
            for work, pull in (pair for pair in pulls if not pair[1].is_open):
                if pull.base not in tips:
                    tips[pull.base] = await base.fetch(pull.base)
                if tip := tips[pull.base]:
                    judge.fetched[work.id] = tip
                if pull.is_merged and pull.head != work.latest.commit:
                    with suppress(Fault):
                        await base.obtain(pull.head)
