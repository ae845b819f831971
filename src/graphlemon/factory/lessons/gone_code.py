"""A lesson lapses when its code is gone.

That is read from each commit and never stored, so a task on an old branch harms no lesson. Code is
gone only if it was deleted: what an unmerged correction has made is still to come.
"""

import re
from collections.abc import Iterable, Sequence

from graphlemon.factory.lessons.choice import covered, literal_part
from graphlemon.factory.lessons.lesson import Lesson
from graphlemon.text import listed
from graphlemon.workspace.git import Git

_COMMITS = ("rev-list", "--full-history", "--no-merges", "--ignore-missing")
_DELETED_FILES = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--name-only")


async def as_at(git: Git, commit: str, lessons: Iterable[Lesson]) -> list[Lesson]:
    """The lessons, with those whose code is gone from the commit as lapsed."""
    files = await git.records("ls-tree", "-rz", "--name-only", "--full-tree", commit)
    deleted: dict[tuple[str, str], bool] = {}

    async def was_deleted(patterns: Sequence[str], since: str) -> bool:
        for key in ((pattern, since) for pattern in patterns):
            if key not in deleted:
                deleted[key] = await _was_deleted(git, commit, *key)
        return any(deleted[pattern, since] for pattern in patterns)

    async def judged(lesson: Lesson) -> Lesson:
        seen = [x.commit for x in lesson.sources if re.fullmatch("[0-9a-f]{40,64}", x.commit)]
        for patterns in (lesson.taken_in, *([one] for one in lesson.needs)):
            is_there = any(any(covered(pattern, files)) for pattern in patterns)
            if not is_there and await was_deleted(patterns, seen[-1] if seen else ""):
                why = f"Its code is gone: {listed(patterns)}."
                return lesson.model_copy(update={"state": "lapsed", "why": why})
        return lesson

    return [await judged(one) if one.state == "active" else one for one in lessons]


async def _was_deleted(git: Git, commit: str, pattern: str, since: str) -> bool:
    # A partial clone may lack old trees. Then nothing is known to be gone, and nothing is fetched.
    git = git.using(GIT_LITERAL_PATHSPECS="0", GIT_NO_LAZY_FETCH="1")
    roughly = ("--", f":(top)*{literal_part(pattern)}*")
    commits = await git.attempt(*_COMMITS, commit, *[f"^{since}"] * bool(since), *roughly)
    files = await git.attempt(*_DELETED_FILES, "--diff-filter=D", *roughly, stdin=commits.stdout)
    return any(covered(pattern, files.stdout.decode(errors="surrogateescape").split("\0")))
