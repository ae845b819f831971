"""What is counted, and what the terminal and the page say of it."""

import re
from types import SimpleNamespace

import pytest

from backtest.results import commit, result
from dashboard import chromium
from graphlemon.cli.backtest_table import result_lines
from graphlemon.cli.screen import wrapped
from graphlemon.factory.backtest.records import BacktestResult, PassedOver
from graphlemon.status.backtests.findings import findings
from graphlemon.status.backtests.page import page_of
from graphlemon.status.backtests.table import table_of
from programs import program

TOO_FEW = "The cases are too few to tell which solves more."
MARKUP = "</pre></style><script>alert(1)</script><img src=x> {{ 7*7 }} \x1b[2J\u202e\udcff é"
KINDS = ["changes no test"] * 150 + ["tests pass before"] * 48 + ["too large"] * 2
PASSED_OVER = [
    PassedOver(commit=commit(-n), subject=f"Change {n}", kind=kind, reason=f"Reason {n}.")
    for n, kind in enumerate(KINDS)
]


@pytest.fixture(autouse=True)
def _own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHLEMON_HOME", str(tmp_path))


def shown(found, status="done", **options):
    view = SimpleNamespace(id="past", status=status, result=found and found.model_dump())
    return "\n".join(row.plain.rstrip() for row in wrapped(result_lines(view, 80, **options), 80))


def prose(text):
    return " ".join(text.split())


def test_each_attempt_is_counted_once_and_only_when_every_side_has_finished_its_case():
    table = table_of(result(factory="SSRWFo-S", plain="SWWSSSS "))
    factory, plain = table.sides
    shares = factory.solved, factory.wrong_called_done, factory.wrong_called_ready
    assert [(x.count, x.of) for x in (*shares, factory.wrong_of_ready)] == [
        (2, 6),
        (2, 6),
        (1, 6),
        (1, 3),
    ]
    assert (factory.wrong_not_called_done, factory.wording, factory.stopped) == (1, 1, 1)
    assert (plain.solved.count, plain.solved.of, plain.wrong_called_ready) == (5, 7, None)
    assert (table.cases, table.unfinished) == (7, [commit(8)])
    # The case in which it stopped has no lines, but its dollars were spent.
    assert (factory.code_lines.own, factory.code_lines.real) == (72, 60)
    assert (factory.test_lines.own, factory.test_lines.real) == (30, 120)
    assert (factory.dollars, factory.agent_calls) == (8.4, 49)
    assert (factory.dollars_per_case.value, factory.dollars_per_solved.value) == (1.2, 4.2)
    assert factory.minutes_per_case.value == 12
    [pair] = table.comparisons
    assert (pair.solved.cases, pair.solved.only_first, pair.solved.only_second) == (6, 1, 3)
    assert pair.dollars_ratio.value == 2.4


@pytest.mark.parametrize(
    ("factory", "plain", "headline", "grounds"),
    [
        ("SSSSSS", "WWW---", "The factory solves more.", "p = 0.031."),
        ("RRWW--", "SSSSSS", "The plain agent solves more.", "The gap is -100 points"),
        ("SSSSSS", "WWWWWS", TOO_FEW, "that size takes about 10 cases"),
        ("SSSSS", "WWWWW", TOO_FEW, "that size takes about 10 cases"),
        # Failing on wording loses no case.
        ("SSSSSS", "WWWWWo", TOO_FEW, "Of 5 cases"),
        ("SSWW", "SWSW", TOO_FEW, "a gap of 20 points takes about 110 cases"),
        ("S" * 30, "S" * 30, TOO_FEW, "a gap of 12 points takes about 80 cases"),
        ("oS", "So", TOO_FEW, "In every case, one of the two fails only on wording."),
    ],
)
def test_a_side_is_ahead_only_when_the_cases_can_tell(factory, plain, headline, grounds):
    [pair] = table_of(result(factory=factory, plain=plain)).comparisons
    solved, _, _ = findings(pair)
    assert solved.headline == headline
    assert grounds in solved.grounds


def test_a_compared_file_is_set_beside_the_present_settings_and_a_tie_proves_nothing():
    text = shown(result(factory="SSSSSS", plain="WWWWWW", compared="SSSSSS"))
    against_plain, compared = prose(text).split("cheap.toml beside the present settings")
    assert "The plain agent more often calls wrong work done." in against_plain
    assert "The factory costs more." in against_plain
    assert TOO_FEW in compared
    assert "not shown to hold: it may be 46 points worse" in compared
    assert "The compared file costs less. The compared file spent 0.50 times" in compared
    assert re.search(r"Solved +6 of 6, 100% +0 of 6, 0% +6 of 6, 100%\n +\[61–100%\]", text)
    assert max(map(len, text.splitlines())) <= 80


def test_the_terminal_gives_each_verdict_with_its_first_problem_and_what_is_not_counted():
    found = result(factory="SRoS", plain="-WS ").model_copy(update={"scripted": True})
    text = shown(found, "interrupted")
    assert text.startswith(f"""\
Case       Factory       Plain agent   Subject
1 {commit(1)[:7]}  solved        stopped       Add up the prices
   | Plain agent: Add up the prices
2 {commit(2)[:7]}  wrong, ready  wrong         Add up the prices
   | Factory: test_total fails: Add up the prices
""")
    assert re.search(r"\nSolved +1 of 2, 50% \[9–91%\] +1 of 3, 33% \[6–79%\]\n", text)
    for sentence in (
        f"not every side has finished them: {commit(4)[:7]}.",
        "neither solved nor wrong",
        "may have seen public history",
        "no model's skill, and its dollars are made up",
        "graphlemon show past-2-factory",
    ):
        assert sentence in prose(text)


def test_a_dry_run_lists_its_cases_and_counts_what_it_passed_over():
    found = BacktestResult(cases=result(factory="SS").cases, passed_over=PASSED_OVER)
    text = shown(found)
    assert f"{commit(2)[:7]}  2025-03-14  Add up the prices\n" in text
    assert "1 test to pass. The task is from the commit's message." in text
    assert re.findall(r"^  (\w.*: \d+)$", text, re.M) == [
        "changes no test: 150",
        "tests pass before: 48",
        "too large: 2",
    ]
    assert len(text.splitlines()) < 40
    assert shown(found, in_full=True).count("Reason ") == 200


@pytest.mark.parametrize(
    ("found", "status", "said"),
    [
        (BacktestResult(passed_over=PASSED_OVER), "done", "Look further back with --commits"),
        (None, "running", "No case has been chosen"),
        (result(factory="S", plain=" "), "failed", "there is no table yet"),
        (result(factory="-", plain="-"), "done", "0 of 1, 0%"),
        (result(factory="o", plain="o"), "done", "neither solved nor wrong"),
    ],
)
def test_a_backtest_with_little_or_nothing_to_show_says_so(found, status, said):
    assert said in prose(shown(found, status))
    assert said in page_of(found or BacktestResult(), "Backtest")


@pytest.mark.slow
def test_the_page_shows_diffs_side_by_side_as_text_and_needs_nothing_else(tmp_path):
    found = result(MARKUP, factory="SR-", plain="WSo", compared="SS ")
    file, troubles = tmp_path / "backtest.html", []
    file.write_text(page_of(found, MARKUP), encoding="utf-8")
    spelled = MARKUP.replace("\x1b[2J\u202e\udcff", r"\x1b[2J\u202e\udcff")
    with chromium(program("chromium"), tmp_path) as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda asked: asked.url == file.as_uri() or troubles.append(asked.url))
        page.goto(file.as_uri())
        assert page.locator("script, img").count() == 0
        assert page.locator("h1").inner_text() == spelled
        assert page.locator("#case-1 .added").all_text_contents() == [f"+    {spelled}"] * 4
        assert page.locator("#case-1 .added").first.get_attribute("data-line") == "8"

        diffs = [one.bounding_box() for one in page.locator("#case-1 .patch").all()]
        assert len({box["y"] for box in diffs}) == 1
        assert len({box["x"] for box in diffs}) == 4
        cells = [x.bounding_box() for x in page.locator(".detail-row").first.locator("td").all()]
        assert len({box["y"] for box in cells}) == 1
        sides = "factory", "plain", "compared"
        marks = (page.locator(f".axes [data-side={x}] .shape").bounding_box() for x in sides)
        factory, plain, compared = marks
        assert compared["x"] < plain["x"] < factory["x"]
        assert compared["y"] < factory["y"] - 50

        page.set_viewport_size({"width": 360, "height": 700})
        page.locator("#case-2 > summary").click()
        assert page.locator("#case-2 .problems").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert troubles == []
