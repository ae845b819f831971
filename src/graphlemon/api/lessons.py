"""Listing, adding, forgetting and exporting a repository's lessons."""

import os
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.factory.lessons import gone_code
from graphlemon.factory.lessons.choice import covered
from graphlemon.factory.lessons.lesson import EVERYWHERE, Lesson, Source
from graphlemon.factory.lessons.store import Lessons, no_such_lesson
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets, secrets_at_hand
from graphlemon.runs.deployment.fleet import places_of
from graphlemon.settings import home_folder, load_settings
from graphlemon.workspace import Repository

_Folder = str | PathLike[str] | None


async def lessons(*, repo: _Folder = None, lapsed: bool = False) -> list[Lesson]:
    """A repository's lessons as they stand at its checked-out commit, oldest first.

    Args:
        repo: A folder of the repository; by default the current one.
        lapsed: Whether to give the lapsed and the forgotten ones too.
    """
    repository = await _repository(repo)
    with Journal(home_folder()) as journal:
        found: dict[str, Lesson] = {}
        for store in _stores(journal, repository, Secrets(), with_scripted=True):
            found |= {one.id: one for one in store.all() if _takes_over(found.get(one.id), one)}
    judged = await _as_checked_out(repository, list(found.values()))
    return [lesson for lesson in judged if lapsed or lesson.state == "active"]


async def add_lesson(text: str, paths: str | Sequence[str] = (), *, repo: _Folder = None) -> Lesson:
    """Keeps a lesson for the repository's later tasks. One with the same words gains its paths.

    Args:
        text: What a task should do, in up to 300 characters.
        paths: Those whose change should bring it to mind, as lines of a .gitignore in the
            repository's root. With none, every task gets it.
        repo: A folder of the repository; by default the current one.
    """
    repository, home = await _repository(repo), home_folder()
    root, here = repository.root, Path(repo or ".").resolve()
    secrets = secrets_at_hand(home, load_settings(home, root, {}), root)
    given = [paths] if isinstance(paths, str) else paths
    patterns = [_from_root(root, here, path) for path in given]
    who, commit = await repository.identity(), await repository.head()
    source = Source(kind="added", cites=who.name, commit=commit or "")
    with Journal(home) as journal, journal.memos.together():
        stores = _stores(journal, repository, secrets, with_scripted=False)
        kept = [store.add(text.replace(f"{root}/", ""), patterns, [source]) for store in stores]
    assert kept[0] is not None, "what a person adds is always kept"
    return kept[0]


async def unmatched(lesson: Lesson, repo: _Folder) -> list[str]:
    """Its paths that cover no tracked file, and so may be misspelt."""
    files = await (await _repository(repo)).git.records("ls-files", "-z")
    return [path for path in lesson.taken_in if not any(covered(path, files))]


async def forget_lesson(id: str, *, repo: _Folder = None) -> Lesson:
    """Gives a lesson to no later task. Its sources will not teach it again.

    Args:
        id: The lesson's id.
        repo: A folder of the repository; by default the current one.
    """
    repository = await _repository(repo)
    with Journal(home_folder()) as journal:
        stores = _stores(journal, repository, Secrets(), with_scripted=True)
        ids = [(store, lesson.id) for store in stores for lesson in store.all()]
        if not (forgotten := [store.forget(id) for store, known in ids if known == id]):
            raise no_such_lesson(id, [known for _, known in ids])
    return forgotten[0]


async def export_lessons(*, repo: _Folder = None) -> str:
    """The repository's lessons as a section of Markdown for AGENTS.md. With none, it is empty.

    Args:
        repo: A folder of the repository; by default the current one.
    """
    by_paths: dict[tuple[str, ...], list[str]] = {}
    # Real tasks read AGENTS.md, and a scripted answer must not stand in for a model's.
    real = (one for one in await lessons(repo=repo) if not one.scripted)
    for lesson in sorted(real, key=lambda one: one.paths):
        by_paths.setdefault(lesson.paths, []).append(f"- {lesson.text}\n")
    parts = [f"\n### {_heading(paths)}\n\n{''.join(lines)}" for paths, lines in by_paths.items()]
    # It opens with an empty line, since the file that it is appended to may end without one.
    return "".join(["\n## Lessons\n", *parts]) if parts else ""


def _heading(paths: Sequence[str]) -> str:
    taken = ", ".join(f"`{path}`" for path in paths if not path.startswith("!"))
    left = ", ".join(f"`{path[1:]}`" for path in paths if path.startswith("!"))
    where = "For any change" if taken == f"`{EVERYWHERE}`" else f"When you change {taken}"
    return f"{where}, but for {left}" if left else where


async def _repository(repo: _Folder) -> Repository:
    return await Repository.find(Path(repo or Path.cwd()))


def _stores(
    journal: Journal, repository: Repository, secrets: Secrets, *, with_scripted: bool
) -> Iterator[Lessons]:
    """In a fleet's home, the fleet's tasks and those of `do` know the repository by two names."""
    for scripted in (False, True)[: 1 + with_scripted]:
        for place in places_of(journal, repository):
            yield Lessons(journal.memos, place, secrets, scripted=scripted)


def _takes_over(shown: Lesson | None, other: Lesson) -> bool:
    """Of a lesson's copies, the first is shown, unless only a later one is still given to tasks."""
    return shown is None or (shown.state != "active" and other.state == "active")


async def _as_checked_out(repository: Repository, found: list[Lesson]) -> list[Lesson]:
    commit = await repository.head()
    return await gone_code.as_at(repository.git, commit, found) if commit and found else found


def _from_root(root: Path, here: Path, path: str) -> str:
    """A path as a shell completes it, from the current folder or from `/`, is taken as meant."""
    is_local = path.partition("/")[0] in (".", "..")
    whole = Path(os.path.normpath(here / path))
    if not (is_local or (Path(path).is_absolute() and whole.is_relative_to(root))):
        return path
    if not whole.is_relative_to(root):
        raise BadInput(f"{path[:200]!r} is outside {root}. Give a path in the repository.")
    inner = whole.relative_to(root).as_posix()
    return EVERYWHERE if whole == root else "/" + inner + "/" * path.endswith("/")
