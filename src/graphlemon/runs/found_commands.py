"""The commands that a task's settings do not give, found in the project's files."""

from pathlib import Path

from graphlemon.runs.spec import Spec
from graphlemon.settings import REPOSITORY_FOLDER, Settings
from graphlemon.workspace import Store


async def with_found_commands(spec: Spec) -> tuple[Spec, list[str]]:
    """The spec with the set-up and test commands that it lacked, and notices that name them."""
    if not (spec.task and spec.source) or spec.task.revises:
        return spec, []
    from graphlemon.project.testing.detection import detect_at

    store, base, given = Store(spec.source.mirror), spec.source.base, spec.settings
    found = await detect_at(store, base, given.test)
    setup = found.setup if given.setup is None else None
    lines = {"Set-up": setup, "Tests": None if given.test else found.test or "no runner was found"}
    notices = [f"{label}: {line}" for label, line in lines.items() if line]
    notices += await left_behind(spec.folder, given, store, base)
    settings = given.overridden({"test": found.test, "setup": setup})
    return spec.model_copy(update={"settings": settings}), notices


async def left_behind(root: Path, settings: Settings, store: Store, commit: str) -> list[str]:
    """A `.env` is never copied unasked, since agents could read the secrets in it."""
    copied = Path(".env") in map(Path, settings.copied)
    if copied or not (root / ".env").is_file() or await store.read(commit, ".env") is not None:
        return []
    return [
        "Tests run without your .env. If they need it, and agents may read it, put "
        f'`copy = [".env"]` in {REPOSITORY_FOLDER}/config.toml.'
    ]
