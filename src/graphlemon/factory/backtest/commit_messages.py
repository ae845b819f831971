"""What a commit's message says, or for a merge those of the commits that it brings."""

import re
from dataclasses import dataclass

from graphlemon.workspace import Store

_MOST_MERGED = 50
# Gitea quotes the title in the subject. GitHub and GitLab give it as the next paragraph.
_MERGE_SUBJECT = re.compile(
    r"\AMerge(?:d)? (?:pull request '(.*)' \(#\d+\)|pull request|PR|(?:remote-tracking )?branch"
    r"|tag|commit|in |[0-9a-f]{7,} into|\S+ into \S+$).*",
    re.M,
)
_PULL = re.compile(r"\AMerge pull request (?:'.*' \()?#(\d+)|\A.*\(#(\d+)\)\.?$", re.M)
_CONFLICTS = re.compile(r"(?m)^(# )?Conflicts:\n(#?\s+\S.*\n?)*")


@dataclass(frozen=True)
class Messages:
    texts: list[str]
    pull: int | None
    """The number of the pull request that it seems to come from. It may be an issue's."""
    date: int


async def messages_of(store: Store, parent: str, commit: str) -> Messages:
    log = ("log", "-z", "--encoding=UTF-8")
    found = await store.git.output(*log, "--max-count=1", "--format=%ct %P%n%B", commit, "--")
    facts, _, own = _decoded(found).rstrip("\0").partition("\n")
    date, *parents = facts.split()
    pull = _PULL.match(own)
    texts = [own]
    if len(parents) > 1:
        options = ("--no-merges", "--reverse", f"--max-count={_MOST_MERGED}", "--format=%B")
        merged = await store.git.output(*log, *options, f"{parent}..{commit}", "--")
        texts = [_CONFLICTS.sub("", own), *_decoded(merged).split("\0")]
    texts[0] = _MERGE_SUBJECT.sub(lambda subject: subject[1] or "", texts[0])
    number = int(pull[1] or pull[2]) if pull else None
    return Messages([text.strip() for text in texts if text.strip()], number, int(date))


def _decoded(message: bytes) -> str:
    """Git has converted a message that names its encoding."""
    return message.decode(errors="replace").replace("\r\n", "\n")
