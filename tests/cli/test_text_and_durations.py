"""Free text that begins with a dash, and the one way to write a duration."""

import time

import click
import pytest

from graphlemon.cli import main
from graphlemon.status.morning_report import moment_of
from graphlemon.text import seconds_in
from shop import FILES, TASK, TEST, script


def parsed(command, *arguments):
    return main.commands[command].make_context(command, list(arguments)).params


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] Add --since",
        "---\ntitle: Add it\n---\nAdd it.",
        "---\r\nfix",
        "-h should print the help",
        "--json prints nothing",
        "--since=DATE should filter the rows",
        "--land merge loses work",
        "-- Add it",
        "-1 is refused",
        "-修复导出",
        "-[x]export()",
        "--json/--yaml",
    ],
)
def test_text_may_begin_with_a_dash(text):
    for command, name in (("do", "task"), ("submit", "task"), ("plan", "goal")):
        given = parsed(command, "--budget", "1", text, "--json")
        assert (given[name], given["budget"], given["as_json"]) == (text, 1, True)
    revised = parsed("revise", "t", text, "--id", "u")
    assert (revised["id"], revised["text"], revised["revision_id"]) == ("t", text, "u")
    assert parsed("answer", "t", "--note", text)["note"] == text


def test_an_option_keeps_its_value_beside_such_text():
    given = parsed("do", "--setup", "- a b", "- c d", "--test=make -k check", "--file", "-")
    assert (given["setup"], given["task"], given["test"]) == ("- a b", "- c d", "make -k check")
    assert parsed("submit", "--priority", "-1", "--", "--json")["task"] == "--json"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--drity"],
        ["-dirty"],
        ["---json"],
        ["--lnad", "merge"],
        ["--lnad=merge"],
        ["--land merge"],
        ["--tset=make check"],
        ["--tset=vérifier"],
        ["--issue", "3", "--aprove-plan"],
        ["- Add it", "--drity"],
        ["- Add it", "--test"],
        ["- Add it", "- and this"],
    ],
    ids=" ".join,
)
def test_a_misspelt_option_is_never_a_task(arguments):
    with pytest.raises(click.UsageError):
        parsed("do", *arguments)


def test_a_word_that_could_be_an_option_is_a_task_only_after_two_dashes(lemon):
    ran = lemon("do", "--force")
    assert (ran.code, "put -- before it" in ran.stderr) == (2, True), ran
    assert parsed("do", "--", "--force")["task"] == "--force"


@pytest.mark.slow
def test_a_task_from_a_checklist_is_delivered(lemon):
    lemon.repository(FILES)
    ran = lemon("do", f"- [ ] {TASK}", "--test", TEST, "--json", *lemon.script(script()))
    assert (ran.code, ran["title"][:9]) == (0, "- [ ] Add"), ran


@pytest.mark.parametrize(
    ("span", "seconds"),
    [
        *[("1w", 604_800), ("1d 12h", 129_600), ("1h30m", 5400), (" 2 D ", 172_800)],
        *[("1.5h", 5400), ("0s", 0), ("500ms", 0.5)],
        *[("", None), ("3", None), ("-1d", None), ("1y", None), ("1d and", None)],
    ],
)
def test_a_duration(span, seconds):
    assert seconds_in(span) == seconds
    if seconds is not None:
        assert time.time() - seconds >= moment_of(span) - 60 >= time.time() - seconds - 120


def test_every_command_takes_the_same_durations(lemon):
    assert lemon("gc", "--dry-run", "--older-than", "1w").code == 0
    assert lemon("report", "--since", "1d 12h").code == 0
    assert lemon("check", lemon.save("nodes: [{node_id: a, run: ls, timeout: 1w 1d}]")).code == 0
