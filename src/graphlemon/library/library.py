"""Finding and reading the library's files. A run freezes what it read at its start."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from graphlemon.bounded_reads import read_text
from graphlemon.errors import BadInput
from graphlemon.graph.documents import read_data
from graphlemon.graph.loader import KnownNames
from graphlemon.settings import REPOSITORY_FOLDER
from graphlemon.settings.models import Effort

_BUNDLED = Path(__file__).parent
DEMO = _BUNDLED / "demo"
_SKILLS = "skills/*/SKILL.md"
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_read_once = cache(read_data)


class Profile(BaseModel, frozen=True, extra="forbid"):
    """Who an agent is. A node's own keys win over these."""

    prompt: str = ""
    model: str | None = None
    effort: Effort | None = None
    tools: list[str] | None = None
    skills: list[str] = []


class Library(BaseModel, frozen=True, extra="forbid"):
    profiles: dict[str, Profile]
    skills: dict[str, str]

    @classmethod
    def load(cls, project: Path) -> "Library":
        skills = {file.parent.name: _text(file) for file in _files(project, _SKILLS)}
        files = _files(project, "profiles/*.y*ml")
        return cls(profiles={file.stem: _profile(file, skills) for file in files}, skills=skills)

    @property
    def known(self) -> KnownNames:
        return KnownNames(skills=self.skills.keys(), profiles=self.profiles.keys())

    def profile(self, name: str | None) -> Profile:
        return self.profiles[name or "default"]

    def instructions(self, profile: str | None, skills: Iterable[str]) -> str:
        """An agent's system prompt: its profile, then each of its skills in full."""
        chosen = self.profile(profile)
        texts = (self.skills[name] for name in dict.fromkeys([*chosen.skills, *skills]))
        bodies = (_FRONT_MATTER.sub("", text).strip() for text in texts)
        return "\n\n".join([chosen.prompt.strip(), *bodies])

    def with_own_skills(self, own: dict[str, str]) -> "Library":
        """With these in place of the repository's. Any other is the bundled one, or empty."""
        bundled = {file.parent.name: _text(file) for file in _BUNDLED.glob(_SKILLS)}
        return self.amended(dict.fromkeys(self.skills, "") | bundled | own)

    def amended(self, skills: dict[str, str]) -> "Library":
        return self.model_copy(update={"skills": self.skills | skills})


def station_files(project: Path) -> dict[str, list[Path]]:
    """Each station's bundled file, and then the repository's, if it has one."""
    files = _files(project, "stations/*.y*ml")
    return {file.stem: [one for one in files if one.stem == file.stem] for file in files}


def recipes(project: Path) -> dict[str, Path]:
    return {file.stem: file for file in _files(project, "recipes/*.y*ml")}


def _files(project: Path, pattern: str) -> list[Path]:
    """The bundled files, then the repository's, so that the repository's win."""
    folders = (_BUNDLED, project / REPOSITORY_FOLDER)
    return [file for folder in folders for file in sorted(folder.glob(pattern))]


def _text(file: Path) -> str:
    try:
        return read_text(file)
    except (OSError, ValueError) as error:
        raise BadInput(f"{file}: {error}. It must be a text file in UTF-8.") from None


def _profile(file: Path, skills: dict[str, str]) -> Profile:
    read = _read_once if file.is_relative_to(_BUNDLED) else read_data
    try:
        profile = Profile.model_validate(read(file, piped=False))
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(
            f"{file}: {'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}. "
            f"A profile is a mapping with any of: {', '.join(Profile.model_fields)}."
        ) from None
    if unknown := [name for name in profile.skills if name not in skills]:
        raise BadInput(
            f"{file}: there is no skill '{unknown[0]}'. "
            f"Add {REPOSITORY_FOLDER}/skills/{unknown[0]}/SKILL.md, or remove the name."
        )
    return profile
