"""Which of tox's environments to run on this machine, each as a command of its own."""

import re
from contextlib import suppress

from graphlemon.project.learning.purposes import Purpose, purpose_by_name
from graphlemon.project.stacks import Tree
from graphlemon.project.tox_and_nox import UNCLEAR, tox_environments

_TOX = re.compile(r"(?m)^((?:[^\n#]* )?tox(?: (?:run|r|p|run-parallel))?)((?: -[^\n;&|]*)?)$")
_CHOICE = re.compile(r" -e[ =]?(\S+)")
_INTERPRETER = re.compile(r"py(?:py)?[\d.]*t?|\d\.\d+t?")


async def usual_environments(tree: Tree, python: str) -> list[str]:
    """One that tests with this version of Python, and those that check."""
    names = []
    with suppress(*UNCLEAR):
        names = await tox_environments(tree.text)
    ours = {f"py{python}", f"py{python.replace('.', '')}", python}
    tests = [name for name in names if not ours.isdisjoint(name.split("-"))]
    tests = [name for name in tests if purpose_by_name(name) is not Purpose.CHECK]
    plain = [name for name in names if not any(map(_INTERPRETER.fullmatch, name.split("-")))]
    checks = [name for name in plain if purpose_by_name(name) is not Purpose.TEST]
    # Of `py311-django{42,52}` the last is the newest.
    named = [name for name in plain if name not in checks and plain == names]
    return [*(tests[-1:] or named[:1] or ["py"]), *checks]


async def one_environment_a_line(tree: Tree, script: str, python: str, chosen: str) -> str:
    """Rewrites each plain call of tox in a script. `chosen` is the variable TOXENV.

    With no choice, a plugin picks in CI by the job's Python, and here tox would try them all.
    """
    usual = await usual_environments(tree, python) if _TOX.search(script) else []

    def split(call: re.Match[str]) -> str:
        if re.search(r"\b(install|add)\b", call[1]) or re.search(r" -(m|f|-version)\b", call[2]):
            return call[0]
        given = ",".join(_CHOICE.findall(call[2])) or chosen
        if given and not re.fullmatch(r"[\w.,-]+", given):
            return call[0]
        names, rest = given.split(",") if given else usual, _CHOICE.sub("", call[2])
        return "\n".join(f"{call[1]} -e {name}{rest}" for name in names)

    return _TOX.sub(split, script)
