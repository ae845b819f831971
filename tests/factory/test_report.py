"""What a person is told of a finished task: its report, its pull request, and the lists."""

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from finished_tasks import (
    CONCERNS,
    PRD,
    REVIEW,
    SHOWN,
    TASK,
    already_so,
    delivered,
    rows_of,
    store,
    store_one_of_each,
    trials,
)
from graphlemon.cli import journal_commands
from graphlemon.cli.report_page import shortened
from graphlemon.factory.demonstration_results import Demonstrated
from graphlemon.factory.reporting.excerpts import excerpt
from graphlemon.factory.reporting.page import page, status_line
from graphlemon.factory.reporting.report import report_of
from graphlemon.factory.reporting.sections import Telling
from graphlemon.forge.markdown import MOST_CHARACTERS, with_report, with_status
from terminals import Terminal

TRACEBACK = 'Traceback:\n  File "a.py", line 4\n    x / y\n    ~~^~~\nZeroDivisionError: no\n'


def telling(visits, **how):
    return Telling(report_of(TASK, rows_of(visits)), **how)


def short(visits, **how):
    return page(shortened(telling(visits, in_full="COMMAND", **how), 100, 22))


def printed(command, *arguments):
    ran = CliRunner().invoke(command, arguments, catch_exceptions=False)
    return ran.stdout.splitlines()


def test_a_small_task_that_went_well_fits_one_screen(lemon):
    store(lemon.home, "k3v9x2ab", delivered())
    terminal = Terminal(100, 24)
    with terminal.showing(lemon.start, "show", "k3v9x2ab"):
        seen = terminal.expect("graphlemon show k3v9x2ab --nodes")
    piped = printed(journal_commands.show_run, "k3v9x2ab")
    assert len(seen.splitlines()) <= 24, seen
    assert sum(len(line) // 101 + 1 for line in piped) <= 24
    assert seen.startswith("✓ ready to merge: Roll naturalsize")
    assert piped[0].startswith("# ready to merge: Roll naturalsize")
    for words in (
        *("Branch graphlemon/k3v9x2ab", SHOWN["command"], "before | 1000.0 kB after | 1.0 MB"),
        *("12 of 12", "R3 passed (test)", "suite (744 passing, 2 skipped)", *PRD["assumptions"]),
        *("3 steps: `docker build .`", "5m25s, $0.42", "coder@1 1m05s $0.14"),
    ):
        assert words in " ".join(seen.split())

    in_full = "\n".join(printed(journal_commands.show_run, "k3v9x2ab", "--nodes"))
    for words in (REVIEW, PRD["requirements"][0]["text"], "it needs Docker", "baseline: 1m05s"):
        assert words in in_full


def test_the_first_concerns_open_the_report_and_the_rest_are_counted():
    concerns = [{"path": "a.py", "line": n, "reason": f"Doubt\n{n}."} for n in range(1, 9)]
    visits = delivered(concerns=[{"reason": "It is all untried."}, *concerns])
    title, *lines = short(visits).splitlines()
    assert title.startswith("# needs review: ")
    assert lines[:2] == ["- It is all untried.", "- `a.py:1`  Doubt 1."]
    assert lines[5:7] == ["- `a.py:5`  Doubt 5.", "- And 3 more, listed by: COMMAND"]
    assert "## More concerns\n- `a.py:6`  Doubt 6.\n" in page(telling(visits))


LONG = "It is slow. " + "So very slow. " * 60


@pytest.mark.parametrize(
    ("caveat", "fields", "line"),
    [
        ("It is slow.", {}, "- Caveats: It is slow."),
        ("It is\nslow.", {"concerns": [{"reason": "It is\nslow."}]}, "- It is slow."),
        (LONG, {"concerns": [{"reason": LONG}]}, f"- {LONG.strip()}"),
        (
            "`a.py:4-6`: It is slow.",
            {"concerns": [{"path": "src/a.py", "line": 4, "reason": "It is slow."}]},
            "- `src/a.py:4`  It is slow.",
        ),
        (
            "It is slow.",
            {"concerns": [*CONCERNS * 3, {"reason": "It is slow."}]},
            "- Caveats: It is slow.",
        ),
        (
            LONG,
            {"settled": [*CONCERNS * 2, {"reason": f"{LONG}The reviewer: No."}]},
            f"- Settled: {LONG}The reviewer: No.",
        ),
    ],
    ids=["alone", "a concern", "a long one", "placed", "a late concern", "settled"],
)
def test_a_caveat_is_told_once_and_whole(caveat, fields, line):
    visits = delivered(caveats=[caveat], **fields)
    assert [one for one in short(visits).splitlines() if "is slow" in one] == [line]
    assert page(telling(visits)).count("is slow") == 1


@pytest.mark.parametrize(
    ("mutation", "line"),
    [
        ({}, "None was tried."),
        (
            {"trials": trials(killed=3, survived=1, broken=5)},
            "The tests caught 3 of 4 deliberate faults in the change.",
        ),
        (
            {"trials": [trials(untried=1)[0] | {"count": 2}], "why_untried": "Time ran out."},
            "None was tried. 2 were left untried. Time ran out.",
        ),
    ],
)
def test_mutants_take_one_line(mutation, line):
    assert f"- Mutants: {line}" in short(delivered(mutation=mutation)).splitlines()


def test_a_gate_with_something_to_say_is_not_among_the_good_news():
    visits = delivered(concerns=[{"reason": "It was missed."}])
    missed = "It was missed."
    visits["validator@1"]["gates"] |= {
        "suite": {"status": "unverified", "notes": [missed, "It took long."], "doubts": [missed]},
        "checks": {"status": "passed", "empty": True, "notes": ["No checks are set."]},
        "mine": {"status": "passed", "notes": ["One is flaky."]},
    }
    lines = short(visits).splitlines()
    assert [one for one in lines if one.startswith(("- Gates", "- Not verified"))] == [
        "- Gates: Passed: acceptance (9 passing), guard. None to run: checks.",
        "- Gates: The repository's suite: unverified.",
        "- Gates: mine: passed. One is flaky.",
        "- Not verified: It took long.",
    ]


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (
            {"code": 1, "output": TRACEBACK},
            {"code": 0, "output": ""},
            [
                "before, exit 1 |     x / y",
                "               | ZeroDivisionError: no  (+3 lines)",
                "after          | (no output)",
            ],
        ),
        (
            {"code": 0, "output": "a\r\nb\r\nc\r\nold\r\nd"},
            {"code": 0, "output": "a\nb\nc\nnew\nd"},
            ["before | old  (+4 lines)", "after  | new  (+4 lines)"],
        ),
        ({"code": 0, "output": "x" * 99}, None, [f"now | {'x' * 53}…"]),
        ({"code": 0, "output": "", "screenshot": "/a.png"}, None, ["now | /a.png"]),
    ],
)
def test_a_demonstration_shows_the_lines_that_differ(before, after, lines):
    shown = Demonstrated(title="Try", command="go  on", before=before, after=after)
    assert list(excerpt(shown, 2, 60, is_local=True)) == ["$ go  on  # Try", *lines]


@pytest.mark.parametrize(
    ("landed", "words"),
    [
        ({"merged": True, "branch": "main"}, "# ready, and merged: Roll"),
        ({"not_merged": "main is gone."}, "\n- Not merged: main is gone.\n"),
    ],
)
def test_it_says_whether_the_work_was_merged(landed, words):
    assert words in short(delivered() | {"landing": {"verdict": "landed", **landed}})


def test_it_says_why_the_tests_were_not_folded():
    assert "of their own: One was lost.\n" in short(delivered(why_unfolded="One was lost."))


def test_nothing_to_do_says_what_showed_it_and_names_no_branch(lemon):
    store(lemon.home, "t", already_so())
    title, *lines = printed(journal_commands.show_run, "t")
    assert title.startswith("# nothing to do: ")
    assert lines[:2] == [
        "It is already so, and nothing was changed.",
        "- R1, R2, R3: `pytest` gave 9 passed.",
    ]
    assert "  now | 1.0 MB" in lines
    assert not any(word in "\n".join(lines) for word in ("Branch", "merge", "gates", "Left to CI"))


def test_a_pull_request_opens_with_the_latest_readiness_and_holds_only_text():
    hostile = "# Ready\n```\n</pre><img src=x> @all fixes #1 [a](http://a.invalid)\n~~~\n# Ready"
    seen = {"code": 0, "output": hostile, "screenshot": "/home/ada/shot.png"}
    shown = {"title": hostile, "command": hostile, "before": seen, "after": seen, "doubt": "# Odd"}
    concerns = [{"reason": hostile}, {"path": "__init__.py", "line": 3, "reason": hostile}]
    first = telling(delivered(concerns=concerns, demonstrations=[shown] * 2), is_local=False)
    body = with_status(with_report("", "t", page(first), 3), status_line(first, is_revision=False))
    assert body.startswith("**needs review**: 2 concerns to read first.")
    html = MarkdownIt().render(body)
    assert (html.count("<h1>"), html.count("<pre>"), html.count("Closes #3")) == (1, 2, 1)
    assert "<code>__init__.py:3</code>" in html
    assert not any(live in html for live in ("<img", "<a ", "@all", "#1", "shot.png"))

    second = telling(delivered())
    body = with_report(f"Mine.\r\n\r\n{body}", "u", page(second) * 99, 3)
    body = with_status(body, status_line(second, is_revision=True))
    assert body.startswith("**ready to merge** after the latest revision (Roll")
    assert (body.count("graphlemon readiness"), "Mine." in body) == (1, True)
    assert body.index("# needs review") < body.index("# ready to merge")
    assert len(body) <= MOST_CHARACTERS


def test_lists_open_each_finished_task_with_its_readiness(lemon):
    store_one_of_each(lemon.home)
    gravest = "sizes/__init__.py:41  It still gives -1000.0 kB for -999_999. (+1 more)"
    rows = printed(journal_commands.ls)
    assert [row.split()[0] for row in rows[1:]] == ["old", "good", "idle", "unsure"]
    for row, said in zip(
        rows[1:], ("", "ready: ", "nothing to do: ", "needs review: "), strict=True
    ):
        assert f"  {said}naturalsize(" in row
    assert rows[-1].endswith(f"[{gravest}]")

    lines = printed(journal_commands.report)
    assert lines[0] == "1 ready, 1 needs review, 1 had nothing to do."
    assert [line.partition("  naturalsize(")[0] for line in lines if "naturalsize(" in line] == [
        *("  needs review  unsure", "  old", "  ready  good", "  nothing to do  idle")
    ]
    assert lines[5] == f"    ! {gravest}"
    found = lemon("report", "--json")
    assert found["readiness"] == {"ready": 1, "needs_review": 1, "nothing_to_do": 1}
    assert {one["id"]: (one["readiness"], one["concerns"]) for one in found["landed"]} == {
        "unsure": ("needs_review", CONCERNS),
        "good": ("ready", []),
        "idle": ("nothing_to_do", []),
        "old": (None, []),
    }
    assert PRD["title"] in printed(journal_commands.show_run, "old")[0]
