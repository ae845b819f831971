"""The issues that a commit resolves, as they were first put."""

import asyncio
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from graphlemon.errors import GraphlemonError
from graphlemon.factory.backtest.commit_messages import Messages
from graphlemon.factory.delivery.forks import with_fork
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.forge.common import Forge
from graphlemon.forge.markdown import as_shown
from graphlemon.settings import Settings
from graphlemon.text import first_line
from graphlemon.workspace import Repository, Store

MOST_SECONDS = 30.0
_MOST_ISSUES = 3
CLOSES = r"(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing))(?: for)?"
_URL = r"(?P<url>https?://[^\s)>]+?)/issues/"
_LINK = re.compile(
    rf"(?:\b{CLOSES}:? +(?:issue|bug)? *(?:(?P<name>[\w.-]+/[\w.-]+)?#|gh-)"
    rf"|\bissue:? ?#?|\A\[?(?:#|gh-)|{_URL})(?P<number>\d{{1,9}})\b",
    re.I,
)
_MENTIONS = re.compile(
    r"(?i)\b(see|also|refs?|cf|related|relates|since|after|from|by|in|like)\b[^\n,;]{0,12}\Z"
)
_IN_PART = re.compile(r"(?i)(\bpart(ly|ial|ially| of)|\bnot|n't)\b( \w+)? \Z")
# By each backtest's store, why its forge cannot be read. A dead one is waited for only once.
_given_up: dict[Path, str] = {}


@dataclass(frozen=True)
class Link:
    number: int
    place: str
    """The URL or the name of its repository, if it gives one."""
    closes: bool
    """Whether it follows a word such as "fixes"."""


@dataclass
class Linked:
    issues: dict[int, str] = field(default_factory=dict)
    """The title and body of each. Comments are left out, since they tell of the fix."""
    why_not: str = ""
    """Why an issue that the commit names is not among them."""


def links_in(text: str) -> list[Link]:
    """The issues that it resolves, and not those that it only mentions."""
    found = []
    for one in _LINK.finditer(text):
        before = text[max(0, one.start() - 30) : one.start()]
        closes = bool(re.match(CLOSES, one[0], re.I) or re.search(rf"(?i){CLOSES}:? +\Z", before))
        if not (_IN_PART.search(before) or (not closes and _MENTIONS.search(before))):
            found.append(Link(int(one["number"]), one["url"] or one["name"] or "", closes))
    return found


async def linked_issues(
    store: Store, users: Repository, settings: Settings, messages: Messages
) -> Linked:
    links = [link for text in messages.texts for link in links_in(text)]
    if not (links or messages.pull):
        return Linked()
    if store.path not in _given_up:
        try:
            async with asyncio.timeout(MOST_SECONDS):
                settings, _ = await with_fork(users, settings, None, is_attended=True)
                async with reach(users, settings) as (forge, remote):
                    numbers = _own(links, forge.name, remote.base.url)
                    return await _read(forge, numbers, messages, remote.base.url)
        except TimeoutError:
            _given_up[store.path] = f"The forge did not answer in {MOST_SECONDS:g} s"
        except GraphlemonError as error:
            _given_up[store.path] = first_line(str(error).split(". ")[0], 200)
    if not links:
        return Linked()
    return Linked(why_not=f"#{links[0].number} could not be read ({_given_up[store.path]})")


def _own(links: list[Link], name: str, url: str) -> list[int]:
    """The numbers of those that are this repository's."""

    def is_own(place: str) -> bool:
        if "://" not in place:
            return place in ("", name.lower())
        host = urlsplit(url).hostname or ""
        pattern = rf"https?://(www\.)?{re.escape(host)}(:\d+)?(/.*)?/{re.escape(name)}"
        return bool(re.fullmatch(pattern, place, re.I))

    return list(dict.fromkeys(one.number for one in links if is_own(one.place.lower())))


async def _read(forge: Forge, numbers: list[int], messages: Messages, url: str) -> Linked:
    if messages.pull and not numbers and (pull := await forge.opening(messages.pull)):
        links = [one for one in links_in(as_shown(pull.body)) if one.closes]
        numbers = _own(links, forge.name, url) if pull.is_pull else [messages.pull]
    found = Linked()
    for number in numbers[:_MOST_ISSUES]:
        issue = await forge.opening(number)
        if issue is None:
            found.why_not = f"there is no issue {number}"
        elif issue.is_pull:
            found.why_not = f"#{number} is a pull request"
        elif issue.created_at.timestamp() > messages.date:
            # The project has moved, or this is a fork with numbers of its own.
            found.why_not = f"issue {number} is newer than the commit"
        else:
            found.issues[number] = f"{issue.title}\n\n{as_shown(issue.body)}"
    return found
