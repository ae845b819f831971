"""What a new run settles before anything is spent."""

import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path, PurePosixPath

from graphlemon.agents.scripted.script import Script, load_script
from graphlemon.engine.call_functions import find_function
from graphlemon.errors import BadInput
from graphlemon.factory.task import MERGING
from graphlemon.graph.models import Manifest
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal
from graphlemon.runs.spec import Source, Spec
from graphlemon.settings import REPOSITORY_FOLDER, Settings
from graphlemon.text import listed, require_text
from graphlemon.workspace import Repository, Store, exchange, pins
from graphlemon.workspace.branch_names import alternatives
from graphlemon.workspace.git import GRAPHLEMON


def new_id(journal: Journal, wanted: str | None) -> str:
    if wanted is None:
        return "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(8))
    if not is_id(wanted):
        raise BadInput(
            f"{wanted[:80]!r} cannot be a run's id, which becomes part of a branch name. "
            "Use up to 64 letters and digits, with '_', '-' or single dots between them."
        )
    journal.require_unused(wanted)
    # A new run would share the pins of one that a lost journal knew, and `gc` would drop both.
    for mirror in pins.mirrors(journal.home):
        for store in () if exchange.of(mirror.path) else (mirror, mirror.sealed_at(wanted)):
            if pins.Pins.of(store, wanted).work:
                raise BadInput(
                    f"{store.path} holds the work of an earlier run '{wanted}', which is not in "
                    "the journal. Choose another --id. `graphlemon gc` says how to fetch that work."
                )
    return wanted


def is_id(text: str) -> bool:
    if not all(c in "._-\u200c\u200d" or unicodedata.category(c)[0] in "LMN" for c in text):
        return False
    fits = len(text) <= 64 and len(text.encode()) <= 200  # It names a file too.
    return fits and all(text.split(".")) and not text.startswith("-") and not text.endswith(".lock")


def script_of(given: str | Path | None) -> Script | None:
    if given is None:
        return None
    return Script(auto=True) if given == "auto" else load_script(Path(given))


def with_final_branch(journal: Journal, spec: Spec) -> Spec:
    """Points a task at the name that an earlier run's branch was given in the end."""
    submission, task = spec.submission, spec.task
    if not (submission and submission.after and task):
        return spec
    earlier = journal.runs_called([submission.after])
    names = alternatives(branch_of(submission.after), [f"refs/heads/{x.branch}" for x in earlier])
    done = (x for x in earlier if x.kind == "task" and x.result)
    if task.land == "branch" and any(not x.branch or x.result.get("merged_into") for x in done):
        # It was merged or found nothing to do, so the branch that it started from has it all.
        names = list(filter(None, [journal.spec(submission.after)["task"].get("target")]))
    for name in names:
        branch = name if task.land in MERGING else task.branch
        submission = submission.replaced(follows=name)
        task = task.model_copy(update={"target": name, "branch": branch})
    return spec.replaced(submission=submission, task=task)


async def take_source(
    home: Path,
    repository: Repository,
    run_id: str,
    *,
    base: str = "HEAD",
    dirty: bool = False,
    unborn: bool = False,
    copied: Sequence[str] = (),
) -> tuple[Source, list[str]]:
    """Mirrors the starting commit. Also gives what the user should know about it."""
    require_text(str(home), "The name of graphlemon's home")
    if unborn:
        mirror, commit = await Store.unborn(home, repository, pin=f"{run_id}/:base")
    else:
        commit = await repository.resolve(base)
        mirror = await Store.mirror(home, repository, commit, pin=f"{run_id}/:base")
    notices, uncommitted = [], [commit] if unborn else []
    if dirty:
        async with mirror.in_use():
            taken = await _take_dirty(mirror, repository, commit, copied, f"{run_id}/:dirty")
        if taken != commit:
            uncommitted.append(commit := taken)
    elif base == "HEAD" and await repository.is_dirty():
        notices.append("Uncommitted changes are left out; --dirty takes them along.")
    if base == "HEAD" and (changed := await repository.changed_submodules()):
        notices.append(
            f"Submodules are as HEAD names them, without your changes: {listed(changed)}."
        )
    facts = {"mirror": mirror.path, "base": commit, "uncommitted": uncommitted}
    return Source.model_validate(facts | await identities_of(repository)), notices


async def identities_of(repository: Repository) -> dict[str, tuple[str, str]]:
    """The `author` and `committer` of a `Source`."""
    author, committer = await repository.identity(), await repository.identity("COMMITTER")
    # Where git knows only an author, that is nearer the truth than we are.
    committer = author if committer == GRAPHLEMON else committer
    return {"author": astuple(author), "committer": astuple(committer)}


async def _take_dirty(
    mirror: Store, repository: Repository, base: str, copied: Sequence[str], pin: str
) -> str:
    """Leaves out the files that the setting `copy` names, which are never committed."""
    taken = await mirror.take_dirty(repository, base, pin=pin)
    if taken == base or not copied:
        return taken
    [message], author = await mirror.log_subjects(taken, 1), await repository.identity()
    paths = [str(PurePosixPath(name)) for name in copied]
    rest = await mirror.overlay(taken, base, paths, message=message, author=author, pin=pin)
    if not await mirror.changes(base, rest):
        return base
    return await mirror.squash(rest, base, message=message, author=author, pin=pin)


def require_functions(manifest: Manifest) -> None:
    """Imports what the `call` nodes name now, rather than after their upstream agents were paid."""
    for node, folder in manifest.calls():
        find_function(node.call or "", folder)


async def with_found_commands(
    journal: Journal, spec: Spec, repo: str | None
) -> tuple[Spec, list[str]]:
    """The spec with the commands that a new task has learnt, and notices of those."""
    if not (spec.task and spec.source) or spec.past:
        return spec, []
    # Graphs need none of the readers of CI, which are slow to import.
    from graphlemon.runs.found_commands import with_learnt_checks, with_project

    if spec.task.revises:
        return await with_learnt_checks(journal, spec, repo)
    unseen = await left_behind(
        spec.folder, spec.settings, Store(spec.source.mirror), spec.source.base
    )
    spec, notices = await with_project(journal, spec, repo)
    return spec, notices + unseen


async def left_behind(root: Path, settings: Settings, store: Store, commit: str) -> list[str]:
    """A `.env` is never copied unasked, since agents could read the secrets in it."""
    copied = Path(".env") in map(Path, settings.copied)
    if copied or not (root / ".env").is_file() or await store.read(commit, ".env") is not None:
        return []
    return [
        "Tests run without your .env. If they need it, and agents may read it, put "
        f'`copy = [".env"]` in {REPOSITORY_FOLDER}/config.toml.'
    ]
