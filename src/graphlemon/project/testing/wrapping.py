"""Making a shell line report per test.

The runner may lie behind any number of scripts, so it is met where it starts: by a hook in each
Python and Node, and by a shim on PATH. The files of both are in `hooks/`.
"""

import shlex
from functools import cache
from importlib.resources import files

from graphlemon.project.testing.shell import Word, invocations, runner

ROOT_NOTE = "graphlemon ran this in "
TEMPORARY_NOTE = "graphlemon's temporary files went to "

# A script can keep the hook from pytest, by its own PYTHONPATH and a path to its Python.
# That pytest overwrites its report, so it is given a pipe, from which every run's is collected.
# It expands variables in that path. These two are set only for a pytest that a test
# starts, whose report thus misses the pipe. Only the family xunit1 names each test's file.
_PIPE = "$GRAPHLEMON_REPORTS/.pipe/$PYTEST_CURRENT_TEST$GRAPHLEMON_RUNNER"
_PYTEST_FLAGS = "--continue-on-collection-errors --maxfail=0"
_XML_FLAGS = "-o junit_family=xunit1 -o junit_suite_name=pytest --junit-prefix="
_QUOTED_PIPE = '"$GRAPHLEMON_REPORTS"' + shlex.quote(_PIPE.removeprefix("$GRAPHLEMON_REPORTS"))
_SHIMMED = "node go cargo python python3 pytest coverage tox nox"
_NARROWING = " ".join(
    f"GRAPHLEMON_ONLY_{runner}"
    for runner in ("UNITTEST", "NODE", "JEST", "VITEST", "MOCHA", "GO", "CARGO")
)
_OPEN = f"""\
_hooks=${{GRAPHLEMON_REPORTS:?}}/.hooks
mkdir -p "$GRAPHLEMON_REPORTS/.pipe" "$_hooks/bin" "$_hooks/python" || exit 126
mkfifo {_QUOTED_PIPE} || exit 126
cat {_QUOTED_PIPE} >"$GRAPHLEMON_REPORTS/pytest.xml" &
exec 9>{_QUOTED_PIPE}
printf %s "{ROOT_NOTE}$(pwd -P)" >"$GRAPHLEMON_REPORTS/root.txt"
printf %s "{TEMPORARY_NOTE}$TMPDIR" >"$GRAPHLEMON_REPORTS/tmp.txt"
printf %s "{TEMPORARY_NOTE}$HOME" >"$GRAPHLEMON_REPORTS/home.txt"
unset PYTEST_CURRENT_TEST GRAPHLEMON_RUNNER {_NARROWING}
"""
# A variable of ours would take the place of the project's `NAME ?= x` or `${NAME:-x}`.
# Such a one is left unset, and the shim adds to it later.
_HAS_DEFAULT = """\
has_default() {
  ! printenv $1 >/dev/null && printf %s "$_command" | grep -qsE "$1 *[?]=|[$][{]$1:?[-=][^}]" - \\
    [Mm]akefile GNUmakefile package.json ./*.mk ./*.sh ./*/Makefile ./*/*.sh scripts/* bin/*
}
"""
# Go's flags are for a `go` that is called by its path. They go into a copy of its settings, since
# a variable would outrank `go env -w` and a Makefile's `?=`.
_ACTIVATE = f"""\
if _settings=$(cd / && go env GOENV 2>/dev/null); then
  _flags="$(cd / && go env GOFLAGS) -test.v=true"
  {{ cat "$_settings" 2>/dev/null; printf '\\nGOFLAGS=%s\\n' "$_flags"; }} >"$_hooks/go.env"
  export GOENV="$_hooks/go.env" ${{GOFLAGS:+"GOFLAGS=$_flags"}}
fi
chmod +x "$_hooks/shim.sh"
for _name in {_SHIMMED}; do
  ! command -v $_name >/dev/null || ln -s ../shim.sh "$_hooks/bin/$_name"
done
export PATH="$_hooks/bin:$PATH"
has_default PYTHONPATH || export PYTHONPATH="$_hooks/python${{PYTHONPATH:+:$PYTHONPATH}}"
has_default NODE_OPTIONS ||
  export NODE_OPTIONS="--require \\"$_hooks/preload.cjs\\" $NODE_OPTIONS"
has_default PYTEST_ADDOPTS || export PYTEST_ADDOPTS="-o verbosity_assertions=2 $PYTEST_ADDOPTS "\\
'--junitxml={_PIPE} {_XML_FLAGS} {_PYTEST_FLAGS}'
"""
_CLOSE = """\
_code=$?
exec 9>&-
wait
rm -rf "$GRAPHLEMON_REPORTS/.pipe" "$_hooks"
exit $_code
"""


def reporting(command: str) -> str:
    """A line for `sh -c` that runs `command`, with known runners reporting every test.

    It needs an empty folder in $GRAPHLEMON_REPORTS. Pass the files left there to `read_results`.
    """
    return (
        f"_command={shlex.quote(_with_flags(command))}\n{_OPEN}{_hooks()}{_HAS_DEFAULT}{_ACTIVATE}"
        f'/bin/sh -c "$_command" 9>&-\n{_CLOSE}'
    )


@cache
def _hooks() -> str:
    """They travel in the line, since a sandbox or another machine may not see this package."""
    folder = files(__package__) / "hooks"
    texts = {
        name: (folder / name.removeprefix("python/")).read_text(encoding="utf-8")
        for name in ("python/sitecustomize.py", "preload.cjs", "reporters.cjs", "shim.sh")
    }
    for name, export in (("node.mjs", "node"), ("vitest.mjs", "Vitest")):
        texts[name] = f'import all from "./reporters.cjs"; export default all.{export};'
    return "".join(
        f'printf %s {shlex.quote(text)} >"$_hooks/{name}"\n' for name, text in texts.items()
    )


def _with_flags(command: str) -> str:
    """For the runners that the line itself names, since it may name them past hook and shim."""
    if "<<" in command:  # The lines of a here-document are not commands.
        return command
    edits = [edit for words in invocations(command) for edit in _edits(words)]
    for text, start, end in sorted(edits, key=lambda edit: edit.start, reverse=True):
        command = command[:start] + text + command[end:]
    return command


def _edits(words: list[Word]) -> list[Word]:
    """Replacements in the line. Flags go last, where they outrank the line's own."""
    texts = [word.text for word in words]
    last = words[texts.index("--", 1) - 1] if "--" in texts[1:] else words[-1]

    def after(word: Word, flags: str) -> list[Word]:
        return [Word(" " + flags, word.end, word.end)]

    match runner(words):
        case "pytest":
            return after(last, f"--junitxml={_QUOTED_PIPE} {_XML_FLAGS} {_PYTEST_FLAGS}")
        case "unittest":
            return after(last, "-v") + _without(words, "-f", "--failfast")
        case "django":
            return after(last, "-v 2") + _without(words, "--failfast")
        case "go":
            anchor = texts.index("test") + 2 * (texts[2:3] == ["-C"] and len(texts) > 3)
            return after(words[anchor], "-v") + _without(words, "-failfast")
        case "cargo":
            hushing = _without(words, "-q", "--quiet", "--no-fail-fast")
            return after(words[texts.index("test")], "--no-fail-fast") + hushing
    return []


def _without(words: list[Word], *flags: str) -> list[Word]:
    return [Word("", word.start, word.end) for word in words if word.text in flags]
