import asyncio

import pytest

from graphlemon.factory.usual_size import Size, compared_with_history, usual_tests
from graphlemon.workspace import Store
from harness import write_files

SMALL = [Size(4, 10), Size(6, 14), Size(9, 90)]


@pytest.mark.parametrize(
    ("history", "code", "usual"),
    [
        (SMALL, 5, 14),
        ([*SMALL, *[Size(5, 0), Size(0, 500), Size(400, 900)] * 9], 5, 14),
        (SMALL[:2], 5, None),
        (SMALL, 300, None),
        ([], 0, None),
    ],
)
def test_only_tested_commits_of_a_like_size_count(history, code, usual):
    assert usual_tests(history, code) == usual


def test_a_change_is_compared_with_what_git_has(lemon):
    lemon.repository({})
    for number, tests in enumerate((3, 5, 7, 40)):
        files = {f"a\tü{number}.py": "x\n" * 2, f"tests/test_{number}.py": "x\n" * tests}
        write_files(lemon.folder, files | {f"{number}.md": "x\n" * 9, f"{number}.png": "\0"})
        lemon.git("add", "-A")
        lemon.git("commit", "-qm", "More")
    assert asyncio.run(compared_with_history(Store(lemon.folder / ".git"), "HEAD~", "HEAD")) == (
        "This change adds 2 lines of code and 40 lines of tests. With about as much code, the "
        "maintainers' median is 5 lines of tests."
    )
