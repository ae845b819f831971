"""The commands of tox's environments and nox's sessions. Unclear or broken ones raise."""

import ast
import configparser
import re
import shlex
from itertools import chain, product

from graphlemon.bounded_reads import parse_toml
from graphlemon.graph.data import Json
from graphlemon.project.scripts import ReadText

UNCLEAR = ValueError, AttributeError, TypeError, SyntaxError, configparser.Error
"""What the functions here raise, since settings may have any shape."""
_STAGES = ("commands_pre", "commands", "commands_post")
# With these the first failure ends all environments, which then count as one.
_STOPPING = re.compile(r"fail[-_]fast|stop[-_]on[-_]first[-_]error")
_RANGE = re.compile(r"(?<=\{)(\d{1,3})-(\d{1,3})(?=\})")
_CONDITION = re.compile(r"([\w{}!,.-]+):\s+(.*)")


async def tox_commands(arguments: list[str], read: ReadText) -> list[list[str]]:
    harmless = r"run|r|p|run-parallel|auto|all|\d+|-[qvrp]+|--(?!conf|root).*"
    found, text = await _environments(_chosen(arguments, "-e", harmless), read)
    filled = [[_filled(line) for line in lines] for lines in found.values()]
    return [[*chain(*filled)]] if _STOPPING.search(" ".join([text, *arguments])) else filled


async def tox_environments(read: ReadText) -> list[str]:
    """The names of those that tox runs when none is chosen."""
    return [*(await _environments([], read))[0]]


async def _environments(chosen: list[str], read: ReadText) -> tuple[dict[str, list[str]], str]:
    """Each one's commands, and the text of the settings."""
    if "[testenv" in (text := await read("tox.ini") or await read("setup.cfg")):
        found = _from_ini(text, chosen)
    elif text := await read("tox.toml"):
        found = _from_toml(parse_toml(text), chosen)
    else:
        project: Json = parse_toml(await read("pyproject.toml"))
        table = project.get("tool", {}).get("tox", {})
        text, ini = str(table), table.get("legacy_tox_ini")
        found = _from_ini(ini, chosen) if ini else _from_toml(table, chosen)
    return found, text


def _chosen(arguments: list[str], flag: str, harmless: str) -> list[str]:
    """The names after `flag`. Any option that may choose in another way is unclear."""
    line = " ".join(arguments).partition(" -- ")[0]
    option = rf"(?:^| ){flag}[ =]?((?:[^-\s]\S* ?)+)"
    if not all(re.fullmatch(harmless, word) for word in re.sub(option, " ", line).split()):
        raise ValueError(line)
    return _names(",".join(re.findall(option, line)))


def _names(text: str) -> list[str]:
    """`py{310,311}, lint` is three names, and so is `py{310-312}`."""
    text = _RANGE.sub(lambda x: ",".join(map(str, range(int(x[1]), int(x[2]) + 1))), text)
    names = []
    for name in re.findall(r"(?:\{[^}]*\}|[^,\s])+", text):
        if group := re.search(r"\{([^}]*)\}", name):
            choices = (choice.strip() for choice in group[1].split(","))
            names += _names(",".join(name.replace(group[0], choice, 1) for choice in choices))
        else:
            names.append(name)
    return names


def _from_ini(text: str, chosen: list[str]) -> dict[str, list[str]]:
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    ini.read_string(text)
    keys = product(("tox", "tox:tox"), ("envlist", "env_list"))
    lists = (ini.get(section, key, fallback="") for section, key in keys)
    own = {
        name: section
        for section in ini.sections()
        if section.startswith("testenv:")
        for name in _names(section.removeprefix("testenv:"))
    }

    def commands(name: str, stage: str) -> list[str]:
        shared = ini.get("testenv", stage, fallback="")
        value = ini.get(own.get(name, "testenv"), stage, fallback=shared)
        lines = []
        for line in filter(None, value.replace("\\\n", " ").split("\n")):
            found = _CONDITION.fullmatch(line)
            if not found or any(_holds(factors, name) for factors in _names(found[1])):
                lines.append(found[2] if found else line)
        return lines

    names = chosen or _names(",".join(lists)) or ["py", *own]
    return {name: [line for stage in _STAGES for line in commands(name, stage)] for name in names}


def _holds(factors: str, name: str) -> bool:
    present = name.split("-")
    return all((one.lstrip("!") in present) != one.startswith("!") for one in factors.split("-"))


def _from_toml(table: dict[str, object], chosen: list[str]) -> dict[str, list[str]]:
    match {"env_list": ["py"], "env_run_base": {}, "env": {}} | table:
        case {"env_list": list(names), "env_run_base": dict(base), "env": dict(own)}:
            # A table among a command's words stands for `posargs`.
            return {
                str(name): [
                    shlex.join(word for word in command if isinstance(word, str))
                    for stage in _STAGES
                    for command in (base | own.get(str(name), {})).get(stage, [])
                ]
                for name in chosen or names
            }
    raise ValueError


def _filled(line: str) -> str:
    line = re.sub(r"\{env_?python\}", "python", line.removeprefix("-").strip())
    line = re.sub(r"\{(tox_?ini_?dir|tox_root)\}", ".", line)
    return re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line)


async def nox_commands(arguments: list[str], read: ReadText) -> list[list[str]]:
    chosen = _chosen(arguments, "(?:-s|-e|--sessions?)", r"-[rRv]|--(no-|reuse-).*")
    text = await read("noxfile.py")
    functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    sessions = [one for one in functions if one.decorator_list]
    named = [one for one in sessions if one.name in chosen]
    found = [
        [line for statement in session.body for line in _session_lines(statement)]
        for session in (named if chosen and len(named) == len(chosen) else sessions)
    ]
    return [[*chain(*found)]] if _STOPPING.search(text) else found


def nox_sessions(text: str) -> list[str]:
    return re.findall(r"(?ms)^@(?:nox\.)?session\b.*?^def (\w+)", text)


def nox_runs(text: str, arguments: list[str]) -> list[str]:
    """Every command that the chosen sessions may run, as far as it is written out."""
    chosen = {re.sub(r"(-(pypy)?3.*|\(.*)", "", one).replace("-", "_") for one in arguments}
    sessions = [one for one in ast.parse(text).body if isinstance(one, ast.FunctionDef)]
    wanted = [one for one in sessions if one.name in chosen] or sessions
    statements = (x for one in wanted for x in ast.walk(one) if isinstance(x, ast.Expr))
    calls = (one for one in statements if ".run(" in ast.unparse(one).partition("'")[0])
    return [line for call in calls for line in _session_lines(call)]


def _session_lines(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr="run"), arguments)):
            words = (str(one.value) for one in arguments if isinstance(one, ast.Constant))
            return [shlex.join(words)]
        case ast.Expr(ast.Constant() | ast.Call(ast.Attribute(attr="install" | "log" | "chdir"))):
            return []
    raise ValueError
