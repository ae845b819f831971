"""A past commit as a task: its issue or its message, and the new names that its tests need."""

from collections.abc import Collection, Sequence

from graphlemon.factory.backtest.changed_files import changed_files
from graphlemon.factory.backtest.cleaning import (
    COMMIT_ID,
    Solution,
    cleaned,
    each_once,
    says_something,
)
from graphlemon.factory.backtest.commit_messages import MOST_MERGED, messages_of
from graphlemon.factory.backtest.linked_issues import linked_issues
from graphlemon.factory.backtest.public_names import public_names
from graphlemon.factory.backtest.records import Wording
from graphlemon.factory.task import MAX_TASK_CHARACTERS
from graphlemon.settings import Settings
from graphlemon.text import head, listed, printable
from graphlemon.workspace import Repository, Store
from graphlemon.workspace.git import terminated

MOST_NAMES = 50
_NAMES_FOLLOW = "Use these new names, since other code will rely on them:"


async def wording_of(
    store: Store,
    users: Repository,
    settings: Settings,
    parent: str,
    commit: str,
    test_files: Collection[str],
) -> Wording | str:
    """The task, or a sentence that says why the commit cannot be put fairly as one."""
    messages = await messages_of(store, parent, commit)
    if messages.merged > MOST_MERGED:
        return f"It merges more than {MOST_MERGED} commits, which are not one task."
    files = await changed_files(store, parent, commit, test_files)
    names = await public_names(store, parent, files)
    if names.private:
        private = listed([f"`{name}`" for name in dict.fromkeys(names.private)], 3)
        return f"Its tests use private names that it introduces: {private}."
    if len(names.public) > MOST_NAMES:
        return f"Its tests use {len(names.public)} new names, and a task may give {MOST_NAMES}."

    solution = Solution.of(files)
    linked = await linked_issues(store, users, settings, messages)
    # An issue of one word says less than the message is likely to.
    told = {x: await _told(store, [text], solution, 2) for x, text in linked.issues.items()}
    if numbers := [str(number) for number in told if told[number]]:
        words = "\n\n".join(text for texts in told.values() for text in texts)
        source = f"issue{'s' * (len(numbers) > 1)} {listed(numbers)}"
    else:
        words = each_once(await _told(store, messages.texts, solution))
        why_not = "its issue says too little" if told else linked.why_not
        if not words:
            return f"Its message does not say what to do{why_not and f', and {why_not}'}."
        source = "the merged commits' messages" if messages.merged else "the commit's message"
        source += why_not and f", since {why_not}"

    ending = "".join(f"\n- {head(one, 500)}" for one in names.public)
    ending = printable(ending and f"\n\n{_NAMES_FOLLOW}{ending}")
    text = head(printable(words), MAX_TASK_CHARACTERS - len(ending)) + ending
    return Wording(text=text, source=source, names=list(dict.fromkeys(names.public.values())))


async def _told(
    store: Store, texts: Sequence[str], solution: Solution, least: int = 1
) -> list[str]:
    """Those that still say something once they are cleaned."""
    texts = [head(text, MAX_TASK_CHARACTERS) for text in texts]
    ids = await _commits_among(store, sorted({x for one in texts for x in COMMIT_ID.findall(one)}))
    left = (cleaned(text, solution, ids) for text in texts)
    return [one for one in left if says_something(one, solution.names, least)]


async def _commits_among(store: Store, words: list[str]) -> set[str]:
    """A word that only looks like an id may be a value in a reproduction."""
    query = ("cat-file", "--batch-check=%(objecttype)")
    kinds = (await store.git.text(*query, stdin=terminated(words, "\n"))).splitlines()
    return {word for word, kind in zip(words, kinds, strict=True) if kind == "commit"}
