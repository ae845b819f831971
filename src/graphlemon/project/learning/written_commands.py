"""The commands that one file of a repository bears out, whichever CI service or tool reads it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from graphlemon.project.guard.settings import PIPELINES
from graphlemon.project.learning.calls import just_recipes
from graphlemon.project.scripts import JUSTFILES, MAKEFILES, make_entries, package_scripts
from graphlemon.project.stacks import Tree
from graphlemon.project.statements import statements
from graphlemon.project.yaml_files import parse_yaml

_HOLDS_SCRIPTS = re.compile(r"run|commands?|(\w+_)?(script|install)|bash|sh")
_JENKINS_SCRIPT = re.compile(
    r"""^(?:(?!//).)*?\bsh[ (]+(?:script: *)?('''|\"""|'|")([\s\S]*?)\1""", re.MULTILINE
)
_INTERPRETERS = ("sh", "bash", "python", "python3", "node", "ruby")


async def commands_in(tree: Tree, file: str, folder: str) -> set[str]:
    """Each whole command of a CI file; or the plain ways to start a script or its targets."""
    if file not in tree.files or not tree.has_folder(folder):
        return set()
    text, name = await tree.text(file), posixpath.relpath(f"/{file}", f"/{folder}")
    if PIPELINES.match(file) and not file.endswith(".sh"):
        scripts = _scripts(file, text)
        return {line for script in scripts for line in (script.strip(), *statements(script))}
    if name in MAKEFILES:
        programs, operands = ["make"], [one for one in make_entries(text) if one[0].isalnum()]
    elif name in JUSTFILES:
        programs, operands = ["just"], [*just_recipes(text)]
    elif name == "package.json":
        programs, operands = ["npm run", "pnpm run", "yarn run"], [*package_scripts(text)]
    else:
        path = shlex.quote(f"./{name}")
        return {path} | {f"{x} {y}" for x in _INTERPRETERS for y in (path, shlex.quote(name))}
    return {f"{program} {shlex.quote(one)}" for program in programs for one in operands}


def _scripts(file: str, text: str) -> list[str]:
    if file == "Jenkinsfile":
        return [found[2] for found in _JENKINS_SCRIPT.finditer(text)]
    with suppress(ValueError):
        return [*_under(parse_yaml(text), "")]
    return []


def _under(data: object, key: str) -> Iterator[str]:
    if isinstance(data, dict):
        yield from (script for name, value in data.items() for script in _under(value, name))
    elif isinstance(data, list):
        yield from (script for value in data for script in _under(value, key))
    elif isinstance(data, str) and _HOLDS_SCRIPTS.fullmatch(key):
        yield data
