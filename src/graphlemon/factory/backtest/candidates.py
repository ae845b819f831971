"""The commits that might be cases, and the reasons against one that git alone can give."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from graphlemon.factory.backtest.changes import Changed, holding_tests, is_test_file
from graphlemon.project.guard.file_roles import is_code
from graphlemon.project.guard.settings import PIPELINES
from graphlemon.text import listed
from graphlemon.workspace import Store, trees
from graphlemon.workspace.file_kinds import is_dependency_file

MOST_LINES, MOST_FILES = 600, 20
"""Of code. More than this is seldom one task, and its message seldom says all that it does."""

_DOCS = re.compile(
    r"(^|/)(docs?|changelog\.d|\.changeset|\.github)/|\.(md|rst|adoc)$"
    r"|(^|/)(README|CHANGE|HISTORY|NEWS|AUTHORS|CONTRIBUT|LICEN[CS]E|COPYING)[A-Z]*(\.txt)?$"
)
_REVERT = re.compile(r"^This reverts commit ([0-9a-f]{7})", re.M)
_LFS_POINTER = "version https://git-lfs"
_EARLIER_VERSIONS = 200


class Reason(NamedTuple):
    kind: str
    sentence: str


NO_TEST = Reason("no test changed", "It changes no test file.")


class Candidate(NamedTuple):
    commit: str
    parent: str
    """Its first, so a merged pull request is one change. It is empty where the history ends."""
    date: str
    subject: str
    message: str


async def latest(store: Store, tip: str, count: int) -> list[Candidate]:
    """The first-parent history, from the newest."""
    query = ("log", "--first-parent", "-z", f"--max-count={count}", "--format=%H%n%P%n%cs%n%s%n%B")
    log = (await store.git.output(*query, tip, "--")).decode(errors="replace")
    entries = (entry.split("\n", 4) for entry in log.split("\0")[:-1])
    return [
        Candidate(commit, parents.partition(" ")[0], *rest) for commit, parents, *rest in entries
    ]


def why_no_parent(store: Store, commit: str) -> Reason:
    edges = store.path / "shallow"
    if edges.exists() and commit in edges.read_text().split():
        return Reason(
            "no parent",
            "This clone is shallow, and ends here. `git fetch --unshallow` gets older commits.",
        )
    return Reason("no parent", "It is the first commit.")


async def may_change_tests(store: Store, one: Candidate) -> bool:
    """This reads no file, which a partial clone would have to download."""
    paths = (change.path for change in await store.changes(one.parent, one.commit))
    return any(is_test_file(path) or path.endswith(".rs") for path in paths)


def why_not_by_size(files: Sequence[Changed]) -> Reason | None:
    if not holding_tests(files):
        return NO_TEST
    work = [x for x in files if not x.is_test and (x.code_lines or not x.test_lines)]
    if not (work := [one for one in work if _is_product(one.path)]):
        return Reason("no code changed", "It changes only tests, docs, CI or dependencies.")
    code = [one for one in work if is_code(one.path) and one.code_lines]
    if (lines := sum(one.code_lines for one in code)) > MOST_LINES or len(code) > MOST_FILES:
        return Reason(
            "too large",
            f"It changes {lines} lines of code in {len(code)} file{'s' * (len(code) > 1)}, and a "
            f"case has at most {MOST_LINES} in {MOST_FILES}.",
        )
    return None


async def why_not_by_content(
    store: Store, one: Candidate, files: Sequence[Changed]
) -> Reason | None:
    edits = await trees.edits(store.git, one.parent, one.commit)
    if links := listed([x.path for x in edits if trees.GITLINK in (x.old.mode, x.new.mode)]):
        return Reason("submodule or LFS", f"It changes the submodule {links}, which no side can.")
    for path in (file.path for file in files if file.is_test and file.test_lines):
        if not is_code(path) and (await store.read_text(one.commit, path)).startswith(_LFS_POINTER):
            return Reason("submodule or LFS", f"Its tests need {path}, which is in Git LFS.")
    if reverted := _REVERT.search(one.message):
        return Reason("revert", f"It reverts {reverted[1]}, so its solution is in the history.")
    work = {file.path for file in files if file.code_lines and _is_product(file.path)}
    made = {x.new.object_id for x in edits if x.path in work and x.new.mode != trees.ABSENT}
    if made and await _were_there(store, one.parent, sorted(work), made):
        return Reason(
            "revert", "It brings files back as they were, so its solution is in the history."
        )
    return None


async def _were_there(store: Store, parent: str, paths: Sequence[str], blobs: set[str]) -> bool:
    query = ("log", "--format=", "--raw", "--no-abbrev", "--no-renames", f"-{_EARLIER_VERSIONS}")
    # A partial clone may lack old trees, and then the log ends early.
    log = (await store.git.attempt(*query, parent, "--", *paths)).stdout
    return blobs <= set(log.decode(errors="replace").split())


def _is_product(path: str) -> bool:
    return not (_DOCS.search(path) or PIPELINES.match(path) or is_dependency_file(path))
