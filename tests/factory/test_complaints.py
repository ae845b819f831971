"""Complaints are compared, not counted. ruff, mypy, grep and gcc are the real programs."""

import asyncio
import subprocess

import pytest

from graphlemon.factory.command_results import CheckRun
from graphlemon.factory.commands.complaints import compare
from graphlemon.project.testing.hidden_steps import hidden_by_complaint
from harness import write_files
from programs import program

OLD = "import os\n\n\ndef one() -> int:\n    return ''  # TODO: one\n"
LINTERS = {
    "ruff": "ruff check --isolated --no-cache --select F .",
    "ruff, concise": "ruff check --isolated --no-cache --select F --output-format concise .",
    "mypy": "mypy --cache-dir=/dev/null --no-site-packages .",
    "grep": "! grep -rn TODO .",
}
CHANGES = {
    "lines above": ({"a.py": '"""Moved down."""\n\n' + OLD + "\n\nTWO = 2\n"}, False),
    "renamed": ({"b.py": OLD}, False),
    "a clean file": ({"a.py": OLD, "b.py": "TWO = 2\n"}, False),
    "one for another": ({"a.py": "import re\n\n\nX: int = b''  # TODO: two\n"}, True),
    "the same elsewhere": ({"a.py": "X = 1\n", "b.py": OLD}, True),
    "one more": ({"a.py": OLD, "dir one/b c.py": OLD}, True),
}


def compared(folder, command, old, new):
    def run(name, files):
        write_files(folder / name, files)
        done = subprocess.run(
            command, shell=True, cwd=folder / name, capture_output=True, text=True
        )
        assert done.returncode, done.stdout
        return CheckRun(code=done.returncode, output="", printed=done.stdout + done.stderr)

    return judged(run("1", old), run("2", new), old, new)


def judged(before, now, old, new):
    changed = [path for path in old | new if old.get(path) != new.get(path)]
    texts = ({path: side[path] for path in changed if path in side} for side in (old, new))
    return compare(before, now, [*old, *new], *texts)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("linter", ["ruff", "ruff, concise", "grep"])
def test_only_a_new_complaint_is_worse(tmp_path, linter, change):
    new, worse = CHANGES[change]
    found = compared(tmp_path, LINTERS[linter], {"a.py": OLD}, new)
    assert (bool(found.worse), found.hides) == (worse, None), found


@pytest.mark.parametrize("change", ["lines above", "one for another"])
def test_a_type_checker_is_read_alike(tmp_path, change):
    new, worse = CHANGES[change]
    found = compared(tmp_path, LINTERS["mypy"], {"a.py": OLD}, new)
    assert (bool(found.worse), found.hides) == (worse, None), found


def test_the_same_words_in_another_function_are_a_new_complaint(tmp_path):
    def function(name, caught):
        return f"def {name}():\n    try:\n        {name}()\n    except{caught}:\n        pass\n\n\n"

    old = function("one", "") + function("two", " OSError")
    new = function("one", " OSError") + function("two", "")
    command = "ruff check --isolated --no-cache --select E722 ."
    assert "a.py:11" in compared(tmp_path, command, {"a.py": old}, {"a.py": new}).worse


def test_a_compilers_warnings_are_read_alike(tmp_path):
    command = f"{program('gcc')} -fsyntax-only -Wall -Werror a.c"
    old = {"a.c": "void one(void) { int a; }\n"}
    moved = compared(tmp_path, command, old, {"a.c": "void two(void) {}\n" + old["a.c"]})
    other = compared(tmp_path, command, old, {"a.c": "void one(void) { int b; }\n"})
    assert (moved, "unused variable" in other.worse) == ((None, None), True)


@pytest.mark.parametrize(
    ("new", "worse", "hides"),
    [
        ({"a.py": "a=1\n", "b.py": "b = 2\n"}, False, False),
        ({"a.py": "a = 1\n", "b.py": "b=2\n"}, True, False),
        ({"a.py": "a=1\nb=2\n"}, False, True),
    ],
)
def test_a_file_that_a_formatter_rejects_hides_more_of_the_same(tmp_path, new, worse, hides):
    command = "ruff format --isolated --no-cache --check ."
    found = compared(tmp_path, command, {"a.py": "a=1\n"}, new)
    assert (bool(found.worse), bool(found.hides)) == (worse, hides), found


ESLINT = (
    "\n/home/w/{}/work/src/a.js\n  {}:7  error  '{}' is unused  no-unused-vars\n\n✖ 1 problem\n"
)
SHELLCHECK = "In lib/old.js line 1:\n  cd $1\n     ^-- {}\n"
TSC = "src/a.js({},7): error TS6133: '{}' is declared but its value is never read.\n"
JSON = '[{{\n  "filename": "/home/w/{}/work/src/a.js",\n  "row": 1\n}}]'
HUNK = "Diff in /home/w/{}/work/{}:1:\n-a=1\n+a = 1\n"


@pytest.mark.parametrize(
    ("before", "now", "worse", "hides"),
    [
        (ESLINT.format(1, 1, "a"), ESLINT.format(2, 2, "a"), False, False),
        (ESLINT.format(1, 1, "a"), ESLINT.format(2, 1, "b"), True, False),
        (TSC.format(1, "a"), TSC.format(2, "a"), False, False),
        (TSC.format(1, "a"), TSC.format(1, "b"), True, False),
        (JSON.format(1), JSON.format(2), False, True),
        (HUNK.format(1, "src/a.js"), HUNK.format(2, "src/a.js") + "-b=1\n+b = 1", False, True),
        (HUNK.format(1, "src/a.js"), HUNK.format(2, "src/a.js") * 2, False, True),
        (HUNK.format(1, "lib/old.js"), HUNK.format(2, "lib/old.js"), False, False),
        (HUNK.format(1, "lib/old.js"), HUNK.format(2, "src/a.js"), True, False),
        ("lib/old.js:1: bad", "Checking src/a.js\nlib/old.js:1: bad", False, True),
        (
            SHELLCHECK.format("SC2086: Quote it."),
            SHELLCHECK.format("SC2164: Check it."),
            False,
            True,
        ),
        ("3 problems", "3 problems", False, True),
        ("lib/old.js has no header", "src/a.js has no header", True, False),
        (TSC.format(1, "a"), TSC.format(2, "a") + "Out of memory", False, True),
        (
            '  File "lib/old.js", line 3\nKeyError',
            '  File "lib/old.js", line 3\nKeyError',
            False,
            True,
        ),
        ("lib/old.js:1: bad\nerrors prevented further checking",) * 2 + (False, True),
    ],
)
def test_other_shapes_of_output(before, now, worse, hides):
    old = {"src/a.js": "const a = 1;\n", "lib/old.js": ""}
    new = old | {"src/a.js": "const b = 1;\nconst a = 1;\n"}
    found = judged(*(CheckRun(code=1, output="", printed=one) for one in (before, now)), old, new)
    assert (bool(found.worse), bool(found.hides)) == (worse, hides), found


@pytest.mark.parametrize(("before", "now", "hides"), [(20, 16, False), (1, 2, True)])
def test_only_a_higher_exit_code_may_mean_more(before, now, hides):
    runs = (CheckRun(code=code, output="", printed="a.py:1: bad") for code in (before, now))
    assert bool(judged(*runs, {"a.py": ""}, {"a.py": ""}).hides) == hides


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("ruff check .", None),
        ("! grep -rn TODO .", None),
        ("cd app && python lint.py", None),
        ("ruff check .; mypy", None),
        ("make style", None),
        ("ruff check . && mypy", "`mypy`"),
        ("sh own.sh && mypy", "`mypy`"),
        ("make lint", "`mypy`"),
        ("npm run lint", "`tsc`"),
    ],
)
def test_an_old_complaint_hides_the_steps_that_it_stops(command, hidden):
    files = {
        "Makefile": b"style:\n\truff check .\nlint: style\n\tmypy\n",
        "own.sh": b"echo a.py:1: bad; exit 1",
        "package.json": b'{"scripts": {"lint": "eslint . && tsc"}}',
    }

    async def read(path):
        return files.get(path)

    assert asyncio.run(hidden_by_complaint(command, read)) == hidden
