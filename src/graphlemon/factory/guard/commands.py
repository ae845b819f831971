"""What the test and check commands run, followed through Makefiles and scripts."""

import json
import posixpath
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from graphlemon.factory.guard.places import is_test_code
from graphlemon.factory.runners.shell import Word, invocations, runner

_INTERPRETERS = ("sh", "bash", "zsh", ".", "source", "node", "tsx", "ruby", "perl")
_CONFIG_FLAG = re.compile(r"(-c|-p|--(config|config-file|rcfile|project|require|import))(=|$)")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)(.*)")
_VARIABLE = re.compile(r"(?:(?:export|override) +)*([\w.-]+) *[:?+!]*=(.*)")
_COMPUTED = re.compile(r"[$`]")
_MAKE_PLACE = re.compile(r"(?:-[Bdeiknrsw]*([Cf])|--(directory|file|makefile)=?)(.*)")
_MAKE_GOAL = re.compile(r"(?![-$`]|[\d.]+$)[^=]+")
_MAKE_SWITCHES = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", ".ONESHELL", "directives")


@dataclass
class Reach:
    programs: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    # Per Makefile or package.json, the targets, variables or scripts that are used.
    entries: dict[str, set[str]] = field(default_factory=dict)


async def reach(commands: Sequence[str], read: Callable[[str], Awaitable[str | None]]) -> Reach:
    found = Reach()
    pending = [("", command) for command in commands]
    seen = set()
    while pending:
        if (item := pending.pop()) in seen:
            continue
        seen.add(item)
        folder, line = item
        for words in invocations(line):
            # A computed folder cannot be known, and is most often the repository's root.
            if words[0].name == "cd" and words[1:] and not _COMPUTED.search(words[1].text):
                folder = _join(folder, words[1].text)
            else:
                pending += await _follow(found, folder, words, line, read)
    return found


async def _follow(
    found: Reach,
    folder: str,
    words: list[Word],
    line: str,
    read: Callable[[str], Awaitable[str | None]],
) -> list[tuple[str, str]]:
    """Note one invocation, and return the lines that it runs in turn, each with its folder."""
    program, texts = words[0].name, [word.text for word in words]
    operands = [text for text in texts[1:] if not text.startswith("-")]
    found.programs.add(program)
    if program in ("cargo", "go") and operands:
        found.programs.add(f"{program} {operands[0]}")
    for flag, following in zip(texts, [*texts[1:], ""], strict=True):
        if _CONFIG_FLAG.match(flag):
            found.files.add(_join(folder, flag.partition("=")[2] or following))
    if program in ("make", "gmake"):
        folder, names, goals = _make_arguments(folder, texts[1:])
        recipes = []
        for path in (_join(folder, name) for name in names):
            used = found.entries.setdefault(path, set())
            recipes += _recipes(make_entries(await read(path) or ""), goals, used)
        return [(folder, recipe) for recipe in recipes]
    # `yarn lint` is read as a launcher and a program, so any program may be a script's name.
    if program == "npm" or re.search(r"\b(pnpm|yarn)\b", line):
        path = _join(folder, "package.json")
        scripts = package_scripts(await read(path) or "")
        asked = [program, *operands] if program != "npm" else operands
        chosen = {prefix + name for name in asked for prefix in ("pre", "", "post")}
        found.entries.setdefault(path, set()).update(chosen)
        if lines := [(folder, str(scripts[name])) for name in chosen & scripts.keys()]:
            return lines
    if program in _INTERPRETERS and "-c" in texts and operands:
        return [(folder, operands[0])]
    script = operands[0] if program in _INTERPRETERS and operands else texts[0]
    path = _join(folder, script)
    if runner(words) == "node" or not re.search(r"[./]", script):
        return []
    if not is_test_code(path):
        found.files.add(path)
    text = await read(path) or ""
    return [(folder, text)] if path.endswith(".sh") or re.match(r"#!.*sh\b", text) else []


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _make_arguments(folder: str, arguments: list[str]) -> tuple[str, list[str], list[str]]:
    """The folder that make works in, the files that it may read, and its goals."""
    files, goals = [], []
    remaining = iter(arguments)
    for argument in remaining:
        if place := _MAKE_PLACE.fullmatch(argument):
            value = place[3] or next(remaining, "")
            if (place[1] or place[2]) in ("C", "directory"):
                folder = _join(folder, value)
            else:
                files.append(value)
        elif _MAKE_GOAL.fullmatch(argument):
            goals.append(argument)
    return folder, files or ["GNUmakefile", "makefile", "Makefile"], goals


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


def _recipes(entries: dict[str, list[str]], goals: list[str], used: set[str]) -> list[str]:
    """The shell lines that these goals run. What they depend on is added to `used`."""

    def expand(found: re.Match[str]) -> str:
        return "make" if found[1] == "MAKE" else " ".join(entries.get(found[1], ["env"]))

    pending, recipes = [*(goals or [".DEFAULT_GOAL"]), *_MAKE_SWITCHES], []
    while pending:
        if (name := pending.pop()) in used:
            continue
        used.add(name)
        for line in entries.get(name, []):
            pending += re.findall(r"\$[({](\w+)", line)
            if line.startswith("\t"):
                for _ in range(3):  # Variables made of variables.
                    line = re.sub(r"\$[({](\w+)[)}]", expand, line)
                recipes.append(line.lstrip("\t@-+"))
            elif name != "directives":
                pending += line.split()
    return recipes
