"""CI's install commands, adapted to a worktree that is set up once and used for many commits."""

import posixpath
import re
import shlex

from graphlemon.project.learning.calls import Call
from graphlemon.project.scripts import path_from
from graphlemon.project.stacks import Tree
from graphlemon.project.stacks.ruby import BUNDLE_INSTALL

TOOLS = '"$GRAPHLEMON_TOOLS"'
VENV = "python3 -m venv .venv"
HIDE_VENV = "mkdir -p .tox && mv .venv .tox/.venv && ln -s .tox/.venv .venv"
"""CI has no .venv, and some linters would check it. They skip .tox, and follow no link."""
READS_VENV = re.compile(r"\b(flake8|pycodestyle|bandit)\b(?! [\w/]+( |$))")
_PIP = re.compile(r"pip3? (?:-\S+ )*(?:install|sync) |setup\.py (?:install|develop)")
_USES_A_VENV = re.compile(
    r"\b(?:pip3?|poetry|pdm|pipenv|flit)\W* (?:-\S+ )*(?:install|sync)"
    r"|setup\.py (?:install|develop)",
    re.I,
)
_OWN_FOLDER = re.compile(
    r"""(?<!-e)(?<!--editable)(?<!-r)(?<!-c) (["']?\.(?:/[\w./-]*)?)(?=[\["' ]|$)"""
)
_BUILT = re.compile(r""" ["']?(\$\([^()]*dist/[^()]*\)|(\./)?dist/[^\s["']*)["']?""")
_LIST = re.compile(r" (?:-r|--requirement)[ =]?(\S+)")
_LISTS_ITSELF = re.compile(r"^\./?(\[.*\])?\s*$", re.M)
_REWRITES = (
    (r" --(?:user|system|break-system-packages|no-editable)\b", ""),
    (r"\bflit install\b(?!.* (-s|--symlink|--pth-file))", "flit install --symlink"),
    (r"\bpython3? setup\.py (?:install|develop)\b.*", "pip install -e ."),
    (r"^(?:python3? -m )?pipx install\b", "uv tool install"),
    (r"^uv tool install\b", f"UV_TOOL_DIR={TOOLS}/uv-tools UV_TOOL_BIN_DIR={TOOLS}/bin \\g<0>"),
    (r"^yarn global add\b", "npm install -g"),
    (
        r"^(?:npm|pnpm) (?:install|i|add)\b(?=.* (?:-\w*g|--global)\b)",
        f"npm install --prefix {TOOLS}",
    ),
    (r"^bundle(?: install)?(?: (?:--jobs|--retry|-j)[ =]?\d+)*$", BUNDLE_INSTALL),
    (r"^go install\b", f"GOBIN={TOOLS}/bin go install"),
    (r"^cargo install\b", f"cargo install --root {TOOLS}"),
)


def needs_venv(call: Call) -> bool:
    """Whether it installs into the active Python, which in CI is the job's own."""
    return any(_USES_A_VENV.search(one.line) for one in call.walk())


async def adapted(tree: Tree, call: Call) -> str:
    """The line, with tools kept for the worktree and the project itself installed in place.

    A copy of the project would stay as it was at set-up, and tests would pass on that.
    """
    line = call.line
    for pattern, replacement in _REWRITES:
        line = re.sub(pattern, replacement, line)
    if _PIP.match(call.said):
        line = _OWN_FOLDER.sub(r" -e \1", _BUILT.sub(" .", line))
    pips = [one for one in call.leaves() if _PIP.match(one.said)]
    files = (path_from(x.folder, name) for x in pips for name in _LIST.findall(x.said))
    is_copied = any([_LISTS_ITSELF.search(await tree.text(file)) for file in files]) or any(
        _OWN_FOLDER.search(one.line) or "setup.py install" in one.said
        for one in pips
        if one is not call
    )
    return f"{line} && pip install -q --no-deps -e ." if is_copied else line


def activation(venv_folder: str, folder: str) -> str:
    """The line that makes a part's virtual environment the active one, from `folder`."""
    path = posixpath.relpath(posixpath.join("/", venv_folder, ".venv/bin/activate"), f"/{folder}")
    return f". {shlex.quote(path)}"


def ahead_of(call: Call) -> str | None:
    """For a command that builds its own environment, a line that does so during set-up."""
    if re.match(r"tox\b", call.said):
        return f"{call.line.partition(' -- ')[0]} --notest"
    options = r"(?: --(?:with|extra|group|only-group|python|project|package)[ =]\S+| -\S+)*"
    found = re.match(rf"(?:\w+=\S* )*uv run{options}(?= )", call.line)
    return found and f"{found[0]} true"
