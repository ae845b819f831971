"""What the test and check commands run, followed through Makefiles and scripts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from graphlemon.project import scripts
from graphlemon.project.guard.file_roles import is_test_code
from graphlemon.project.runners import runner_of
from graphlemon.project.scripts import ReadText, path_from
from graphlemon.project.shell import Word, invocations

_INTERPRETERS = ("sh", "bash", "zsh", ".", "source", "node", "tsx", "ruby", "perl")
_CONFIG_FLAG = re.compile(r"(-c|-p|--(config|config-file|rcfile|project|require|import))(=|$)")
_COMPUTED = re.compile(r"[$`]")
_MAKE_SWITCHES = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".IGNORE", ".ONESHELL", "directives")


@dataclass
class CommandInputs:
    """The programs, files and scripts on which some commands depend."""

    # Each is there alone and with its first operand, as in `cargo clippy`.
    programs: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    # Per Makefile or package.json, the targets, variables or scripts that are used.
    entries: dict[str, set[str]] = field(default_factory=dict)


async def inputs_of(commands: Sequence[str], read: ReadText) -> CommandInputs:
    found = CommandInputs()
    lines = [("", command) for command in commands]
    for folder, line in lines:  # The list grows by what each line runs.
        for words in invocations(line):
            # A computed folder cannot be known, and is most often the repository's root.
            if words[0].name == "cd" and words[1:] and not _COMPUTED.search(words[1].text):
                folder = path_from(folder, words[1].text)
            else:
                called = await _follow(found, folder, words, line, read)
                lines += [one for one in called if one not in lines]
    return found


async def _follow(
    found: CommandInputs, folder: str, words: list[Word], line: str, read: ReadText
) -> list[tuple[str, str]]:
    """Note one invocation, and return the lines that it runs in turn, each with its folder."""
    program, texts = words[0].name, [word.text for word in words]
    operands = [text for text in texts[1:] if not text.startswith("-")]
    found.programs |= {program, " ".join([program, *operands[:1]])}
    for flag, following in zip(texts, [*texts[1:], ""], strict=True):
        if _CONFIG_FLAG.match(flag):
            found.files.add(path_from(folder, flag.partition("=")[2] or following))
    if program in ("make", "gmake"):
        folder, names, goals = scripts.make_arguments(folder, texts[1:])
        recipes = []
        for path in (path_from(folder, name) for name in names):
            used = found.entries.setdefault(path, set())
            recipes += _recipes(scripts.make_entries(await read(path)), goals, used)
        return [(folder, recipe) for recipe in recipes]
    # `yarn lint` is read as a launcher and a program, so any program may be a script's name.
    if program == "npm" or re.search(r"\b(pnpm|yarn)\b", line):
        path = path_from(folder, "package.json")
        defined = scripts.package_scripts(await read(path))
        asked = [program, *operands] if program != "npm" else operands
        chosen = {prefix + name for name in asked for prefix in ("pre", "", "post")}
        found.entries.setdefault(path, set()).update(chosen)
        if lines := [(folder, str(defined[name])) for name in chosen & defined.keys()]:
            return lines
    if program in _INTERPRETERS and "-c" in texts and operands:
        return [(folder, operands[0])]
    script = operands[0] if program in _INTERPRETERS and operands else texts[0]
    path = path_from(folder, script)
    # An interpreter that runs tests, as in `node --test tests/`, is given no script.
    if (program in _INTERPRETERS and runner_of(words)) or not re.search(r"[./]", script):
        return []
    if not is_test_code(path):
        found.files.add(path)
    text = await read(path)
    return [(folder, text)] if path.endswith(".sh") or re.match(r"#!.*sh\b", text) else []


def _recipes(entries: dict[str, list[str]], goals: list[str], used: set[str]) -> list[str]:
    """The shell lines that these goals run. What they depend on is added to `used`."""
    pending, recipes = [*(goals or [".DEFAULT_GOAL"]), *_MAKE_SWITCHES], []
    while pending:
        if (name := pending.pop()) in used:
            continue
        used.add(name)
        for line in entries.get(name, []):
            pending += re.findall(r"\$[({](\w+)", line)
            if line.startswith("\t"):
                recipes.append(scripts.recipe_line(entries, line))
            elif name != "directives":
                pending += line.split()
    return recipes
