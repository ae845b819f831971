"""The edits and reverts of recent work that the repository's own people made, as corrections."""

import re
import time
from collections.abc import Callable
from functools import partial

from graphlemon.factory.lessons.corrections import Correction
from graphlemon.journal import Journal, RunRecord
from graphlemon.status.judging.records import PULLS
from graphlemon.status.outcomes import Edit, edits_of
from graphlemon.workspace.git import Git

MOST_DELIVERIES = 100
MOST_DAYS = 60

_MOST_COMMITS = "--max-count=500"
# The merges that forges make. Their author is whoever pressed the button.
_FORGES_MERGE = re.compile(r"Merge pull request |.*^See merge request ", re.DOTALL | re.MULTILINE)


async def writers_edits(
    journal: Journal, task: RunRecord, git: Git, user: str, is_known: Callable[[str], bool]
) -> list[Correction]:
    """Those that are new to `task`, which is starting. `git` is its repository's."""
    rows, oldest = journal.browsing.deliveries(task.repo), time.time() - MOST_DAYS * 86400
    recent = {row.id for row in rows[-MOST_DELIVERIES:] if (row.ended_at or 0) >= oldest}
    if not recent:
        return []
    found = []
    for edit in await edits_of(journal, str(task.repo), {row.id for row in rows} - recent):
        key, run = f"edit/{edit.run}/{edit.commit}", journal.run(edit.run)
        if is_known(key) or run.scripted != task.scripted:
            continue
        writers = {user, *await _writers(git, journal.spec(run.id)["source"]["base"])}
        if {edit.author, *edit.authors} <= writers or _is_on_our_pull_request(journal, edit):
            words = "\n\n".join(text for text, by in edit.messages.items() if by in writers)
            at = await _date_of(git, edit.commit) or run.ended_at or run.created_at
            words = f"This reverts the work.\n\n{words}" if edit.reverted else words
            made = partial(Correction, key=key, kind="edit", cites=edit.commit, run=run.id, at=at)
            found.append(made(text=words, hunk=edit.diff, commit=edit.commit))
    return found


async def _writers(git: Git, base: str) -> set[str]:
    """Who has worked in this clone, or had merged a pull request by the time of `base`.

    Later history is left out, since an outsider's commits could vouch for themselves.
    """
    log = ("log", "-z", "--no-show-signature", _MOST_COMMITS)
    here = await git.records(*log, "--walk-reflogs", "--format=%gn", "HEAD", "--", ok=(0, 128))
    merging = ("--first-parent", "--merges", "--format=%an%n%B", base, "--")
    merges = (one.partition("\n") for one in await git.records(*log, *merging, ok=(0, 128)))
    return {*here, *(name for name, _, message in merges if _FORGES_MERGE.match(message))}


def _is_on_our_pull_request(journal: Journal, edit: Edit) -> bool:
    """Only writers can push to it and merge it, whatever names its commits bear."""
    pull = journal.memos.get(PULLS + edit.run)
    if edit.reverted or not (pull and pull["state"] == "merged"):
        return False
    # GitHub also calls it merged when anyone's pull request has brought its commits in.
    was_pushed_to = journal.has(pull["run"]) and pull["head"] != journal.run(pull["run"]).commit
    return bool(was_pushed_to or pull["merge_commit"] == edit.commit)


async def _date_of(git: Git, commit: str) -> float | None:
    """None for a commit that the forge has told of, and nobody has fetched."""
    query = ("log", "-1", "--no-show-signature", "--format=%ct", commit, "--")
    seconds = await git.text(*query, ok=(0, 128))
    return min(float(seconds), time.time()) if seconds else None
