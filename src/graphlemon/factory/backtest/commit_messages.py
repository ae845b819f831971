"""What a commit's message says, or for a merge those of the commits that it brings."""

import re
from dataclasses import dataclass

from graphlemon.workspace import Store

MOST_MERGED = 30
"""A merge of more commits is that of a release or of a long-lived branch, and not one task."""
# Gitea quotes the title in the subject. GitHub and GitLab give it as the next paragraph.
_MERGE_SUBJECT = re.compile(
    r"\AMerge(?:d)? (?:pull request '(.*)' \(#\d+\)|pull request|PR|(?:remote-tracking )?branch"
    r"|tag|commit|in |[0-9a-f]{7,} into|\S+ into \S+$).*",
    re.M,
)
_PULL = re.compile(r"\AMerge pull request (?:'.*' \()?#(\d+)|\A.*\(#(\d+)\)\.?$", re.M)
_NOT_SAID = re.compile(
    r"(?im)^(?:(?:# )?Conflicts:(?:\n+#?[ \t]+\S.*)*"
    r"|[ *-]*(?:[\w-]+-(?:by|off|cc)|acked|change-id|git-svn-id|[\w-]+-revid|pr-url|reviewed-on|cc"
    r"|ghstack-source-id|differential revision|link(?=: http)|graphlemon-[\w-]+): .*"
    r"|\(cherry picked from .*|This reverts commit .*|See merge request .*|-{5,}"
    r"|[ *]*\[pre-commit\.ci\] auto fixes.*|for more information, see https://pre-commit\.ci"
    r"|[ *]*(?:Apply suggestions? from|fixup!) .*)$\n?"
)


@dataclass(frozen=True)
class Messages:
    texts: list[str]
    merged: int
    """How many commits it brings, if it is a merge."""
    pull: int | None
    """The number of the pull request that it seems to come from. It may be an issue's."""
    date: int


async def messages_of(store: Store, parent: str, commit: str) -> Messages:
    log = ("log", "-z", "--encoding=UTF-8")
    found = await store.git.output(*log, "--max-count=1", "--format=%ct %P%n%B", commit, "--")
    facts, _, own = _decoded(found).rstrip("\0").partition("\n")
    date, *parents = facts.split()
    pull = _PULL.match(own)
    merged = []
    if len(parents) > 1:
        options = ("--no-merges", "--reverse", f"--max-count={MOST_MERGED + 1}", "--format=%B")
        found = await store.git.output(*log, *options, f"{parent}..{commit}", "--")
        merged = _decoded(found).split("\0")[:-1]
    own = _MERGE_SUBJECT.sub(lambda subject: subject[1] or "", own)
    texts = [_NOT_SAID.sub("", text).strip() for text in (own, *merged)]
    number = int(pull[1] or pull[2]) if pull else None
    return Messages(list(filter(None, texts)), len(merged), number, int(date))


def _decoded(message: bytes) -> str:
    """Git has converted a message that names its encoding."""
    return message.decode(errors="replace").replace("\r\n", "\n")
