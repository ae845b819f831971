"""The commands that a project's own files offer, as if they were jobs of its CI."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable

from graphlemon.project.ci.jobs import CiJob, CiStep
from graphlemon.project.learning.calls import folder_from, follow, just_recipes
from graphlemon.project.learning.purposes import Purpose
from graphlemon.project.learning.tox_choice import usual_environments
from graphlemon.project.scripts import JUSTFILES, MAKEFILES, make_entries
from graphlemon.project.stacks import Tree, table
from graphlemon.project.stacks.node import NODE
from graphlemon.project.tox_and_nox import nox_sessions

NOTES = ("AGENTS.md", "CLAUDE.md")
_CHECKS = re.compile(
    r"lint|types?|typing|type[-_:]?check|tsc|mypy|vet|check|check[-_:](types?|format(ting)?|fmt)"
    r"|(format|fmt|prettier|types?)[-_:]check|test:types"
)
_FORMATS = ("format", "fmt", "prettier")
_HAS_TOX = re.compile(r"^(\[(testenv|tool\.tox|env_run_base)|env_list)", re.M)
_CODE = re.compile(
    r"(?ms)^ *```(?:sh|bash|shell|console|zsh)?\n(.*?)^ *```|^ *```.*?^ *```|`([^`\n]+)`"
)
_FORBIDS = re.compile(r"\b(not|never|avoid|instead of)\b|n['’]t\b", re.IGNORECASE)
# Such a line is an example or a function's call, runs some tests, changes files or never ends.
_NOT_A_GATE = re.compile(
    r"[<>…]|\.\.\.(?<!/\.\.\.)|::|path/to| -(k|t|u|x|run|g)\b|--(fix|write|watch)|:(fix|watch)"
    r"| tests?[-_:](?!types?\b|lint|format|all\b)|^[\w.]+\("
)


async def noted(tree: Tree, folder: str) -> list[CiJob]:
    """The tests and checks that the part's notes for agents name."""
    jobs = []
    for name in NOTES:
        path = posixpath.join(folder, name)
        lines = (await tree.text(path)).replace("\xa0", " ").splitlines()
        text = "\n".join(line.rstrip() for line in lines)
        for code in _CODE.finditer(text):
            before = re.split(r"[.!?]\s|\n(?=[-*#\n]|\d)", text[: code.start()].rstrip()[-300:])[-1]
            here = folder
            for line in () if _FORBIDS.search(before) else (code[1] or code[2] or "").split("\n"):
                line = re.sub(r"^\$ | +#.*", "", line.strip())
                if moved := re.fullmatch(r"cd ([\w./-]+)", line):
                    here = folder_from(here, moved[1])
                    here = here if tree.has_folder(here) else folder_from(folder, moved[1])
                elif await _is_a_gate(tree, here, line):
                    jobs.append(_job(path, here, line))
    return jobs


async def _is_a_gate(tree: Tree, folder: str, line: str) -> bool:
    if not line or _NOT_A_GATE.search(line):
        return False
    calls = [one for one in await follow(tree, folder, line) if one.purpose is not Purpose.CONTEXT]
    if not calls or any(one.purpose not in (Purpose.TEST, Purpose.CHECK) for one in calls):
        return False
    # A test of one file is an example, and a name that leads nowhere may be any prose.
    names_a_file = any(re.search(r"\w\.\w+$", x) for one in calls for x in one.said.split()[2:])
    is_prose = " " not in line and calls[0].purpose is not Purpose.TEST
    return not (names_a_file or is_prose) and all(one.inner or one.is_known for one in calls)


async def offered(tree: Tree, folder: str, python: str, *, builds: bool) -> list[CiJob]:
    """What tox, nox, package scripts, a Makefile and a justfile have under the usual names."""
    part, jobs = tree.within(folder), list[CiJob]()

    def offer(file: str, command: str, names: Iterable[str]) -> None:
        path = posixpath.join(folder, file)
        jobs.extend(_job(path, folder, f"{command} {shlex.quote(name)}") for name in names)

    for file in ("tox.ini", "tox.toml", "pyproject.toml"):
        if _HAS_TOX.search(await part.text(file)):
            offer(file, "tox -e", await usual_environments(part, python))
            break
    sessions = nox_sessions(await part.text("noxfile.py"))
    wanted = (x for x in sessions if x in ("test", "tests") or _CHECKS.fullmatch(x))
    offer("noxfile.py", f"nox --force-python {python} -s" if python else "nox -s", wanted)
    if "package.json" in part.files:
        defined = table(await part.data("package.json", json.loads), "scripts")
        manager = re.findall(r"^(?:pnpm|yarn)|$", (await NODE.detect(part)).setup or "")[0] or "npm"
        offer("package.json", f"{manager} run", _usual([*defined], *["build"] * builds))
    for file in part.files.intersection(MAKEFILES):
        offer(file, "make", _usual([*make_entries(await part.text(file))]))
    for file in part.files.intersection(JUSTFILES):
        offer(file, "just", _usual([*just_recipes(await part.text(file))]))
    return jobs


def _usual(names: list[str], *more: str) -> list[str]:
    return [x for x in names if x in more or x in _FORMATS or _CHECKS.fullmatch(x)]


def _job(source: str, folder: str, script: str) -> CiJob:
    return CiJob(source, (CiStep(script, folder=folder),))
