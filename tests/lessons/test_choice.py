"""Which lessons a task gets: by the paths in its words, in what order, and up to which cap."""

import asyncio

import pytest

from graphlemon.factory.lessons import choice, gone_code
from graphlemon.factory.lessons.choice import Paths, chosen, unsaid_in
from graphlemon.factory.lessons.lesson import Lesson, Source, checked_paths
from graphlemon.workspace import Repository
from harness import write_files

FILES = ["Makefile", "docs/my guide.md", "src/shop/prices.py", "src/shop/db/a.sql", "web/app.js"]


def lesson(*paths, text="Do it.", sources=1, kind="review", at=0, needs=(), commit=""):
    cited = [Source(kind=kind, cites=str(n), at=at, commit=commit) for n in range(sources)]
    return Lesson(id=text, text=text, paths=paths, needs=needs, sources=cited)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Fix src/shop/prices.py:12.", {"src/shop/prices.py"}),
        ("In `prices.py`, and (./web/app.js)", {"src/shop/prices.py", "web/app.js"}),
        ("shop.prices.discount(price) is wrong", {"src/shop/prices.py"}),
        ("Add shop/db/ tables", {"src/shop/db/"}),
        ("Add changelog.d/12.md to the Makefile.", {"changelog.d/12.md", "Makefile"}),
        ("See `docs/my guide.md`", {"docs/my guide.md", "docs/my", "guide.md"}),
        ("The shop has prices on the web...", set()),
        ("As https://example.invalid/src/shop/prices.py does", set()),
    ],
)
def test_paths_are_read_from_words(text, named):
    assert Paths(FILES).named_in([text]) == named


@pytest.mark.parametrize(
    ("paths", "touched", "given"),
    [
        (["*"], [], True),
        (["src/"], [], False),
        (["src/"], ["src/shop/prices.py"], True),
        (["src/"], ["src/shop/"], True),
        (["src/shop/db/"], ["src/shop/prices.py", "src/"], False),
        (["./web/app.js"], ["web/app.js"], True),
        (["*.sql"], ["src/shop/db/a.sql"], True),
        (["*.[ch]"], ["a.c"], True),
        (["[Mm]akefile"], ["Makefile"], True),
        (["app/[id]/"], ["app/[id]/page.tsx"], True),
        (["[[...slug]].tsx"], ["pages/[[...slug]].tsx"], True),
        (["src/", "!*.sql"], ["src/shop/db/a.sql"], False),
        (["*", "!docs/"], ["docs/a.md"], False),
        (["*", "!docs/"], ["docs/a.md", "Makefile"], True),
    ],
)
def test_a_lesson_goes_only_to_a_task_that_touches_its_paths(paths, touched, given):
    assert bool(chosen([lesson(*checked_paths(paths))], touched)) == given


def test_the_most_specific_and_best_backed_come_first():
    expected = [
        lesson("src/shop/prices.py", text="file"),
        lesson("src/", text="a person's", kind="added"),
        lesson("src/", text="said twice", sources=2),
        lesson("src/", text="newer", at=1),
        lesson("src/", "web/js/deep/untouched.js", text="older"),
        lesson("*.py", text="language", sources=5),
        lesson("*", text="everywhere", sources=9),
    ]
    assert chosen(expected[::-1], ["src/shop/prices.py"]) == expected


@pytest.mark.parametrize(("length", "count"), [(10, choice.MOST_GIVEN), (299, 13)])
def test_lessons_are_capped_by_number_and_by_size(length, count):
    many = [lesson("*", text=str(n).ljust(length, "x"), at=-n) for n in range(50)]
    assert chosen(many, []) == many[:count]


@pytest.mark.parametrize(
    ("notes", "is_said"),
    [
        ("## Lessons\n\n### For any change\n\n- Use tabs. Always.\n- More.\n", True),
        ("# Style\nBe brief. Use\r\n`tabs`. Always.", True),
        ("1. use tabs. always\n2. More", True),
        ("#\xa0Style\r-\xa0Use tabs. Always.\r", True),
        ("Never use tabs. Always.", False),
        ("", False),
    ],
)
def test_what_the_notes_for_agents_say_is_not_said_twice(notes, is_said):
    assert (unsaid_in(notes, [lesson("*", text="Use tabs. Always.")]) == []) == is_said


def test_a_lesson_lapses_where_its_code_was_deleted_and_nowhere_else(lemon):
    lemon.repository(dict.fromkeys(["src/a.py", "old/b.py", "tools/gen.py"], "x"))
    first = lemon.git("rev-parse", "HEAD")
    lemon.git("checkout", "-qb", "side")
    lemon.git("mv", "old", "new")
    lemon.git("rm", "-q", "tools/gen.py")
    write_files(lemon.folder, {"tools/other.py": "y"})
    lemon.git("add", "-A")
    lemon.git("commit", "-qm", "Move")
    lemon.git("checkout", "-q", "main")
    lemon.git("merge", "-q", "--no-ff", "side")
    last = lemon.git("rev-parse", "HEAD")
    lapses = {
        lesson("old/", text="its folder is gone"): True,
        lesson("old/", text="seen before it went", commit=first): True,
        lesson("old/", text="seen on a commit that is not here", commit="1" * 40): True,
        lesson("src/", text="what it needs is gone", needs=["src/a.py", "tools/gen.py"]): True,
        lesson("old/", "src/", text="one path is left"): False,
        lesson("new/", text="younger than the first commit"): False,
        lesson("changelog.d/", text="not merged yet", needs=["changelog.d/"]): False,
        lesson("old/", text="made again since", commit=last): False,
        lesson("ol/", text="only like a deleted one"): False,
    }

    def lapsed_at(commit):
        judged = asyncio.run(gone_code.as_at(Repository(lemon.folder).git, commit, lapses))
        return {one.text: one.why for one in judged if one.state == "lapsed"}

    found = lapsed_at(last)
    assert found.keys() == {one.text for one in lapses if lapses[one]}
    assert found["what it needs is gone"] == "Its code is gone: tools/gen.py."
    assert lapsed_at(first) == {}
