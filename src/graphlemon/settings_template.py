"""A repository's first settings file."""

from collections.abc import Iterable
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.journal import Journal
from graphlemon.project.ci.pre_commit import CONFIG
from graphlemon.project.steps import Project, Role, Step
from graphlemon.runs.found_commands import Found, find, memory_of
from graphlemon.settings import REPOSITORY_FOLDER, Settings, home_folder
from graphlemon.settings.toml_text import as_toml
from graphlemon.text import listed, printable
from graphlemon.workspace import Repository, Store

# Their defaults follow from the machine, the repository or the stations. TOML cannot say that.
_EXAMPLES: dict[str, object] = {"max_memory_gb": 8, "max_disk_gb": 20, "test_concurrency": 1}
_EXAMPLES |= {name: [] for name in ("checks", "parts", "format", "services")}
_EXAMPLES |= {name: {} for name in ("ci_env", "commit_messages")}
_EXAMPLES["models"] = {"coder": "sonnet", "fixer": {"model": "opus", "effort": "high"}}
_ROLES: dict[str, Role] = {"setup": "setup", "test": "test", "checks": "check", "format": "format"}


async def write_settings(folder: Path) -> Path:
    """Writes every setting with its meaning. Only what was learnt is in force."""
    repository, home = await Repository.find(folder), home_folder()
    file = repository.root / REPOSITORY_FOLDER / "config.toml"
    if file.exists():
        raise BadInput(f"{file} exists already. Edit it, or delete it to start afresh.")
    values, project = dict[str, object](), Project()
    if commit := await repository.head():
        store = await Store.mirror(home, repository, commit, pin=":init/base")
        with Journal(home) as journal:
            found = await find(
                repository.root, Settings(), store, commit, memory_of(journal, repository.root)
            )
        values, project = _values(found), found.project
    entries = ["# graphlemon's settings for this repository. Options on the command line win."]
    meanings = Settings.meanings()
    for name, field in Settings.model_fields.items():
        usual = _EXAMPLES.get(name, "" if field.default is None else field.default)
        lines = [f"# {meanings[name]}"]
        if values.get(name) and name in _ROLES:
            sources = dict.fromkeys(step.source for step in project.having(_ROLES[name]))
            lines.append(f"# From: {' '.join(printable(listed([*sources], 8)).split())}")
        line = f"{field.alias or name} = {as_toml(values.get(name) or usual)}"
        entries.append("\n".join([*lines, line if values.get(name) else f"# {line}"]))
    file.parent.mkdir(exist_ok=True)
    file.write_text("\n\n".join(entries) + "\n", encoding="utf-8")
    return file


def _values(found: Found) -> dict[str, object]:
    """Set-up stays one line, since its order across the parts matters."""
    project, environment = found
    steps = [*project.having("test"), *project.having("check")]
    own = (step for step in project.having("setup") if step.source != CONFIG)
    folders = dict.fromkeys(step.folder for step in steps if step.folder)
    return _commands(steps, "") | {
        "setup": project.replacing("setup", own).setup,
        "parts": [{"folder": folder} | _commands(steps, folder) for folder in folders],
        "format": project.lines("format"),
        "services": [one.model_dump(exclude_defaults=True) for one in environment.services],
        "ci_env": environment.variables,
    }


def _commands(steps: Iterable[Step], folder: str) -> dict[str, object]:
    own = (step.model_copy(update={"folder": ""}) for step in steps if step.folder == folder)
    part = Project(steps=tuple(own))
    found = {"test": part.test, "checks": part.lines("check")}
    return {name: value for name, value in found.items() if value}
