"""A repository's first settings file."""

import json
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.project.testing.detection import detect_at
from graphlemon.settings import REPOSITORY_FOLDER, Settings, home_folder
from graphlemon.workspace import Repository, Store

# Their defaults follow from the machine, and TOML has no way to write that.
_EXAMPLES = {"max_memory_gb": 8, "max_disk_gb": 20}


async def write_settings(folder: Path) -> Path:
    """Writes every setting with its meaning. Only the commands that were found are in force."""
    repository = await Repository.find(folder)
    file = repository.root / REPOSITORY_FOLDER / "config.toml"
    if file.exists():
        raise BadInput(f"{file} exists already. Edit it, or delete it to start afresh.")
    found: dict[str, str | None] = {}
    if commit := await repository.head():
        store = await Store.mirror(home_folder(), repository, commit, pin=":init/base")
        commands = await detect_at(store, commit)
        found = {"setup": commands.setup, "test": commands.test}
    entries = ["# graphlemon's settings for this repository. Options on the command line win."]
    meanings = Settings.meanings()
    for name, field in Settings.model_fields.items():
        usual = _EXAMPLES.get(name, "") if field.default is None else field.default
        value = found.get(name) or usual
        line = f"{field.alias or name} = {json.dumps(value, ensure_ascii=False)}"
        entries.append(f"# {meanings[name]}\n{'' if found.get(name) else '# '}{line}")
    file.parent.mkdir(exist_ok=True)
    file.write_text("\n\n".join(entries) + "\n", encoding="utf-8")
    return file
