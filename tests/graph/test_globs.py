"""The one matcher of globs, with git itself as the reference."""

import os
import random
import subprocess

import pytest

from graphlemon.graph import globs
from graphlemon.workspace.file_selection import split_by_writes
from graphlemon.workspace.trees import Edit, Entry
from harness import git

NAMES = [
    "a",
    "b",
    "ab",
    "a.py",
    "b.py",
    "B1",
    "]",
    "-",
    "^",
    "!a",
    "#a",
    "a ",
    "*",
    "\\",
    "é",
    "\n",
]
PIECES = [
    *("a", "b", ".py", "*", "*", "*", "?", "??", "é", " ", "\\ ", "\\*", "\\\\", "\\!", "\\#", "#"),
    *("[^a]", "[!a]", "[a-b]", "[b-a]", "[]]", "[!]]", "[a-]", "[\\]-a]", "[a/]", "[", "]", "\\"),
    *("[[:alpha:]]", "[![:lower:]]", "[[:upper:][:digit:]]", "[[:punct:]-a]", "[[:space:]]"),
    *("[[:nothing:]]", "[[:a]", "[:alpha:]", "[a-b-^]", "[é]"),
]


def random_glob(dice):
    def name():
        made = "".join(dice.choices(PIECES, k=dice.choice((1, 1, 1, 2, 2, 3))))
        # Only some versions of git take `a**` for `a*`, as its manual says.
        return dice.choice(
            ("**", "***", "*", "a", *[made.replace("***", "*").replace("**", "*")] * 6)
        )

    body = "/".join(name() for _ in range(dice.choice((1, 1, 1, 2, 2, 3))))
    return dice.choice(("", "", "", "/")) + body + dice.choice(("", "", "", "/"))


def ignored_by_git(folder, cases):
    """Each case gets a folder with its own .gitignore, so that one process answers for all."""
    git(folder, "init", "-q")
    for number, (lines, _) in enumerate(cases):
        (folder / str(number)).mkdir()
        (folder / f"{number}/.gitignore").write_text("\n".join(lines) + "\n", encoding="utf-8")
    asked = "".join(f"{n}/{path}\0" for n, (_, paths) in enumerate(cases) for path in paths)
    command = ["git", "-c", "core.ignoreCase=false", "check-ignore", "--no-index", "-z", "--stdin"]
    done = subprocess.run(
        command, cwd=folder, input=asked.encode(), capture_output=True, check=True
    )
    found = set(os.fsdecode(done.stdout).split("\0"))
    return [
        [path for path in paths if f"{n}/{path}" in found] for n, (_, paths) in enumerate(cases)
    ]


def test_globs_cover_what_git_would_ignore(tmp_path):
    dice = random.Random(1)
    cases = [
        (
            [random_glob(dice) for _ in range(dice.randint(1, 4))],
            ["/".join(dice.choices(NAMES, k=dice.randint(1, 4))) for _ in range(30)],
        )
        for _ in range(1500)
    ]
    by_git = ignored_by_git(tmp_path, cases)
    assert 5000 < sum(map(len, by_git)) < 40_000
    for (lines, paths), expected in zip(cases, by_git, strict=True):
        assert [path for path in paths if globs.matches(path, lines)] == expected, lines


def test_each_posix_class_holds_the_characters_that_it_does_in_git(tmp_path):
    names = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"
    paths = [f"x{chr(code)}" for code in range(1, 128) if chr(code) != "/"]
    cases = [([f"x[[:{name}:]]"], paths) for name in names.split()]
    ours = [[path for path in paths if globs.matches(path, lines)] for lines, _ in cases]
    assert ours == ignored_by_git(tmp_path, cases)


@pytest.mark.parametrize("glob", ["[^a]*.py", "[!a]*.py", "[[:upper:]b]*.py"])
def test_writes_uses_the_same_matcher(glob):
    a, b = (Edit(path, Entry("100644", "1"), Entry("100644", "2")) for path in ("a.py", "b.py"))
    assert split_by_writes([a, b], [glob]) == ([b], [a])


@pytest.mark.parametrize("name", [*NAMES, "a\r", " a  ", "[a]", "a\udcff"])
def test_an_escaped_name_matches_only_itself(name):
    others = {name, *NAMES}
    assert [one for one in others if globs.matches(one, [globs.escape(name)])] == [name]


def test_many_stars_do_not_backtrack():
    assert not globs.matches("/".join(["a" * 200] * 20), ["*a" * 40 + "b", "**/a*/" * 15 + "b"])


@pytest.mark.parametrize(
    ("ours", "theirs", "overlap"),
    [
        (["src/"], ["src/a.py"], True),
        (["[a-m]*.py"], ["[^n-z]*.py"], True),
        (["app/\\[id\\]/"], ["app/"], True),
        (["[a-m]*.py"], ["[n-z]*.py"], False),
        (["src/*", "!src/a.py"], ["src/a.py"], False),
    ],
)
def test_two_lists_overlap_if_a_path_is_in_both(ours, theirs, overlap):
    assert bool(globs.shared(ours, theirs)) == overlap


@pytest.mark.parametrize(
    ("writes", "covered"),
    [
        (["src/", "!src/vendor/"], False),
        (["src/**", "![^x].py"], False),
        (["*", "!vendor/"], False),
        (["src/", "!vendor/", "a.py"], True),
        (["!a.py", "src/"], True),
        (["src/", "!a.py/"], True),
    ],
)
def test_an_exception_holds_inside_a_covered_folder(writes, covered):
    assert globs.matches("src/vendor/a.py", writes) == covered
