"""Reading the settings files, and laying each over the one before."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from graphlemon.bounded_reads import TooDeep, parse_toml, read_text
from graphlemon.errors import BadInput
from graphlemon.settings.folders import REPOSITORY_FOLDER
from graphlemon.settings.home import Fleet, HomeSettings
from graphlemon.settings.run import Settings
from graphlemon.settings.tables import validated

# A URL of `notify` holds a secret, and a value of `env` may.
_PRIVATE = re.compile(r"""(://|["'][A-Za-z_]\w*=)[^\s"']+""")


def load_settings(
    home: Path, project: Path, flags: Mapping[str, object], over: Path | None = None
) -> Settings:
    """The home's file, then the repository's, then the file `over`, then the flags."""
    users, projects = home / "config.toml", project / REPOSITORY_FOLDER / "config.toml"
    if over and not over.exists():
        raise BadInput(f"{over}: there is no such file. Give a TOML file of settings.")
    values, _ = _split(users)
    for file in filter(None, (projects, over)):
        overrides, misplaced = _split(file)
        if overrides.pop("forges", None):
            raise BadInput(f"{file}: 'forges' says where your tokens go. Move it to {users}.")
        if misplaced:
            raise BadInput(f"{file}: '{min(misplaced)}' holds for all runs. Move it to {users}.")
        below, above = values.get("models"), overrides.get("models")
        if isinstance(below, dict) and isinstance(above, dict):
            overrides["models"] = below | above
        values |= overrides
    return Settings.model_validate(values).overridden(flags)


def names_in(file: Path) -> set[str]:
    """The settings that a file gives, whatever their values."""
    return set(_read(file))


def load_home_settings(home: Path) -> HomeSettings:
    return HomeSettings.model_validate(_split(home / "config.toml")[1])


def load_fleet(home: Path) -> Fleet | None:
    """Every command needs this, so a mistake in another setting must not stand in its way."""
    file = home / "config.toml"
    return validated(HomeSettings, {"fleet": _read(file).get("fleet")}, file).fleet


def _split(file: Path) -> tuple[dict[str, object], dict[str, object]]:
    """A file's checked values: those of a run, and those of the home."""
    runs = _read(file)
    homes = {name: runs.pop(name) for name in HomeSettings.model_fields if name in runs}
    validated(Settings, runs, file, HomeSettings.names())
    validated(HomeSettings, homes, file)
    return runs, homes


def _read(file: Path) -> dict[str, object]:
    try:
        text = read_text(file)
        return parse_toml(text)
    except TooDeep as error:
        raise BadInput(f"{file}: {error}. Flatten them.") from None
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except tomllib.TOMLDecodeError as error:
        # Quoted, the line shows what an editor hides, such as a no-break space.
        numbers = re.findall(r"at line (\d+)", str(error))
        line = text.split("\n")[int(numbers[0]) - 1 if numbers else -1][:200]
        line = _PRIVATE.sub(r"\1…", line)
        raise BadInput(f'{file}: {error}: {line!r}. Write TOML, as in: test = "make"') from None
    except (OSError, ValueError) as error:
        raise BadInput(f"{file}: {error}. It must be a TOML file in UTF-8.") from None
