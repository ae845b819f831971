"""The commands in a Makefile or a package.json."""

import json
import posixpath
import re
from collections.abc import Awaitable, Callable

ReadText = Callable[[str], Awaitable[str]]
"""Gives the text of a file by its path, which is empty if there is no such file."""
MAKEFILES = ["GNUmakefile", "makefile", "Makefile"]
JUSTFILES = ["justfile", "Justfile", ".justfile"]
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)(.*)")
_VARIABLE = re.compile(r"(?:(?:export|override) +)*([\w.-]+) *[:?+!]*=(.*)")
_MAKE_PLACE = re.compile(r"(?:-[Bdeiknrsw]*([Cf])|--(directory|file|makefile)=?)(.*)")
_MAKE_GOAL = re.compile(r"(?![-$`]|[\d.]+$)[^=]+")


def path_from(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def make_arguments(folder: str, arguments: list[str]) -> tuple[str, list[str], list[str]]:
    """The folder that make works in, the files that it may read, and its goals."""
    files, goals = [], []
    remaining = iter(arguments)
    for argument in remaining:
        if place := _MAKE_PLACE.fullmatch(argument):
            value = place[3] or next(remaining, "")
            if (place[1] or place[2]) in ("C", "directory"):
                folder = path_from(folder, value)
            else:
                files.append(value)
        elif _MAKE_GOAL.fullmatch(argument):
            goals.append(argument)
    return folder, files or MAKEFILES, goals


def package_scripts(text: str) -> dict[str, object]:
    try:
        return dict(json.loads(text)["scripts"])
    except (ValueError, KeyError, TypeError):
        return {}


def make_entries(text: str) -> dict[str, list[str]]:
    """Each target's prerequisites and tab-led recipe lines, and each variable's values."""
    entries: dict[str, list[str]] = {}
    targets: list[str] = []
    for line in text.replace("\\\n", " ").split("\n"):
        words = " ".join(re.sub(r"(^|\s)#.*", "", line).split())
        if not words:
            continue
        if line.startswith("\t"):
            names, value = targets, "\t" + words
        elif found := _VARIABLE.fullmatch(words):
            names, value = [found[1]], found[2].strip()
            if words.startswith("export"):
                entries.setdefault("directives", []).append(words)
        elif found := _RULE.fullmatch(words):
            names = targets = found[1].split()
            value = found[2].strip()
            if plain := [name for name in targets if name[0] != "." and "%" not in name]:
                entries.setdefault(".DEFAULT_GOAL", plain[:1])  # As make itself sets it.
        else:
            names, value = ["directives"], words
        for name in names:
            entries.setdefault(name, []).append(value)
    return entries


def recipe_line(entries: dict[str, list[str]], line: str) -> str:
    """The line with its variables filled in. One that is not known may be a launcher."""

    def expand(found: re.Match[str]) -> str:
        return "make" if found[1] == "MAKE" else " ".join(entries.get(found[1], ["env"]))

    for _ in range(3):  # Variables made of variables.
        line = re.sub(r"\$[({](\w+)[)}]", expand, line)
    return line.lstrip("\t@-+")
