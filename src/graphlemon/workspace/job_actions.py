"""What a job was asked and how it went about it, which tells its work from its accidents."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename

# The target of a redirection, of `tee`, or of a `cp` or `mv` of one file.
_SHELL_TARGET = re.compile(
    r"""(?:>|\btee +(?:-a +)?|\b(?:cp|mv) +(?:-\S+ +)*\S+ ) *("[^"\n]+"|'[^'\n]+'|[^\s;&|)]+)"""
)


@dataclass(frozen=True)
class JobActions:
    """It caches its answers, so ask it nothing before the job has ended."""

    prompt: str = ""
    commands: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The paths that were given to an editing tool."""
    by_agent: bool = True
    """A command's files are exactly what it meant. An agent's tools have side effects."""

    def wrote(self, path: str) -> bool:
        """Whether the file was written by name, rather than left by some program."""
        spellings = self._written.get(basename(path), ())
        # It may have been named from the disk's root, or from a folder inside.
        return any(
            one.endswith(f"/{path}") or f"/{path}".endswith(f"/{one.removeprefix('./')}")
            for one in spellings
        )

    def added(self, path: str) -> bool:
        """Whether `git add` was given the file by name."""
        lines = re.findall(r"\bgit add ([^;&|\n]*)", "\n".join(self.commands))
        return mentions(" ".join(lines), basename(path))

    @cached_property
    def _written(self) -> dict[str, list[str]]:
        targets = [one.strip("'\"") for one in _SHELL_TARGET.findall("\n".join(self.commands))]
        by_name: dict[str, list[str]] = {}
        for path in (*self.edited, *targets):
            by_name.setdefault(basename(path), []).append(path)
        return by_name


def names_file(text: str, path: str) -> bool:
    """Works as `mentions` does, but never for a name such as `main`, which is a plain word too."""
    return ("." in path or "/" in path) and mentions(text, path)


def mentions(text: str, name: str) -> bool:
    """Whether the text holds this name whole. The text may be JSON, which spells a newline out."""
    whole = r"(?:(?<![\w.-])|(?<=\\n)){}(?![\w-]|\.\w)"
    return name in text and bool(re.search(whole.format(re.escape(name)), text, re.ASCII))
