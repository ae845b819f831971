"""`submit --backlog` on the command line, and the questions on a terminal."""

import asyncio
import os
import signal
import sys

import pytest

import graphlemon
from backlogs import plan
from graphlemon.cli import plan_questions, submitting
from graphlemon.cli.typed_lines import is_anyone_there
from graphlemon.factory.backlog.plan import BacklogPlan
from graphlemon.journal import Journal
from graphlemon.runs.interruption import DRIVEN
from terminals import Terminal
from watching import until

ESCAPE = "\x1b]0;title\x07"
QUESTIONS = [
    {"task": "cart", "question": f"Which currency?{ESCAPE}", "assumption": "Euros."},
    {"task": "coupons", "question": "Do they combine?", "assumption": "They do not."},
    {"task": "help", "question": "Which language?", "assumption": "English."},
]
PLAN = plan("cart", "coupons cart", "help", questions=QUESTIONS)
OFFER = "look for questions"


@pytest.fixture(autouse=True)
def repository(lemon):
    lemon.repository({"README.md": "A shop.\n"})


def options(lemon, *turns):
    return "--test", "true", *lemon.script({"nodes": {"planner@1/backlog": list(turns)}})


def text_of(lemon, run_id):
    with Journal(lemon.home) as journal:
        return journal.spec(run_id)["task"]["text"]


def queued(lemon):
    with Journal(lemon.home) as journal:
        return {entry.run_id for entry in journal.queue.entries()}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["Go.", "--backlog", "f"], "either a task or a --backlog,"),
        (["--file", "f", "--backlog-label", "x"], "either a task or a --backlog-label"),
        (["--backlog", "f", "--graph", "review"], "either a --backlog or a --graph"),
        (["--backlog", "f", "--issue", "3"], "--issue is for one task"),
        (["--backlog", "f", "--input", "a=b"], "--input is for a graph"),
        (["--backlog", "README.md", "--dirty"], "Commit them first"),
        (["--graph", "review", "--dry-run"], "graphlemon check"),
        (["--backlog", "absent.md"], "absent.md"),
        (["--backlog", "-"], "is empty"),
    ],
)
def test_what_does_not_go_with_a_backlog_is_refused(lemon, arguments, said):
    ran = lemon("submit", *arguments)
    assert (ran.code, said in ran.stderr, queued(lemon)) == (2, True, set()), ran


@pytest.mark.slow
def test_a_list_is_planned_saved_edited_submitted_and_shown(lemon):
    listed = f"# Shop\r\n- Add a cart{ESCAPE}\r\n- Take coupons\r\n- [x] Open\r\n"
    (lemon.root / "list").write_text(listed)
    division = {
        "tasks": [{"parts": [2], "after": [1]}],
        "questions": [{"about": 1, "question": "Which currency?", "assumption": "Euros."}],
    }
    given = options(lemon, {"answer": division})
    with (lemon.root / "list").open() as piped:
        dry = lemon("submit", "--backlog", "-", "--dry-run", "--json", *given, stdin=piped)
    assert (dry.code, "planner@1" in dry.stderr, queued(lemon)) == (0, True, set()), dry
    assert dry.json.keys() == {"tasks", "questions", "left_out"}
    cart, coupons = dry["tasks"]
    assert (cart.keys(), coupons["after"]) == ({"title", "text", "after"}, [cart["title"]])

    dry["questions"].append({"task": coupons["title"], "question": "Do they\n$ combine?"})
    ran = lemon("submit", "--backlog", lemon.save(dry.json), "--id", "b", *given)
    assert (ran.code, "Queued b. No service is up" in ran.stderr) == (0, True), ran
    assert queued(lemon) == {"b", "b-1"}
    answer = "graphlemon answer b question-2 --note TEXT"
    for said in ("2. Take coupons  (after 1)", "Open", "Assumed: Euros.", "$40", answer):
        assert said in ran.stdout
    assert "Do they $ combine?" in ran.stdout

    shown, drawn = lemon("show", "b", "--nodes"), lemon("draw", "b")
    for said in ("b-1   queued", "b-2   waiting", "| After b-1.", answer, "of $40", "question-2  "):
        assert said in shown.stdout
    assert "t1 --> t2" in drawn.stdout
    for one in (ran, shown, drawn, lemon("ls"), lemon("logs", "b")):
        assert (one.code, "\x1b" in one.stdout + one.stderr) == (0, False), one
    assert lemon(*answer.split()[1:]).code == 0


@pytest.mark.slow
def test_questions_come_at_once_and_ctrl_c_queues_nothing(lemon):
    arguments = "submit", "--backlog", lemon.save(PLAN), "--id", "b", *options(lemon)
    with (terminal := Terminal()).showing(lemon.start, *arguments) as process:
        terminal.expect(r"currency?\x1b]0;", "Euros.", "Which language?", "Answer 1 of 3:")
        process.send_signal(signal.SIGINT)
        terminal.expect("No task is queued.", "graphlemon resume b")
        assert (process.wait(), queued(lemon), terminal.screen.title) == (130, set(), "")

    with (terminal := Terminal()).showing(lemon.start, "resume", "b") as process:
        for number, typed in enumerate([b"Pounds.\n", b"?\n", b"\n"], 1):
            terminal.reply(f"Answer {number} of 3:", typed)
        terminal.expect("graphlemon answer b question-2")
        assert (process.wait(), queued(lemon)) == (0, {"b", "b-1", "b-3"})
    assert "Answer: Pounds." in text_of(lemon, "b-1")
    assert "did not object to this: English." in text_of(lemon, "b-3")


@pytest.mark.slow
def test_closing_the_terminal_keeps_the_answers_and_the_night(lemon):
    arguments = "submit", "--backlog", lemon.save(PLAN), "--id", "b", *options(lemon)
    with (terminal := Terminal()).showing(lemon.start, *arguments) as process:
        terminal.reply("Answer 1 of 3:", b"Pounds.\n")
        terminal.expect("Answer 2 of 3:")
        process.send_signal(signal.SIGHUP)
        terminal.type(b"\x04")
        terminal.expect("the assumptions hold for the rest", "Answer: Pounds.", "Queued b.")
        assert (process.wait(), queued(lemon)) == (0, {"b", "b-1", "b-3"})


def test_silence_accepts_the_assumptions_and_declines_the_offer(lemon, monkeypatch):
    graphlemon.submit(backlog=plan("cart"), repo=lemon.folder, id="b", script=lemon.script({})[1])
    monkeypatch.setattr(plan_questions, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(submitting, "OFFER_SECONDS", 0.05)
    terminal, asked = Terminal(), BacklogPlan.model_validate(PLAN)

    async def answered():
        DRIVEN.set("b")
        return await plan_questions.answered(asked)

    with (
        os.fdopen(terminal.theirs) as theirs,
        os.fdopen(terminal.ours, "rb"),
        monkeypatch.context() as streams,
    ):
        streams.setattr(sys, "stdin", theirs)
        assert asyncio.run(answered()) == asked.questions
        assert submitting._with_answers("Go.", {"issue": None, "id": None}) == "Go."
        streams.setattr(sys, "stderr", theirs)
        assert is_anyone_there()
        terminal.type(b"graphlemon serve\n")
        until(lambda: not is_anyone_there())


@pytest.mark.slow
@pytest.mark.parametrize("fails", [False, True])
def test_one_task_gets_the_offer_and_is_queued_whatever_the_planner_does(lemon, fails):
    question = {"about": 1, "question": "Which currency?", "assumption": "Euros."}
    turn = {"error": 400} if fails else {"answer": {"questions": [question]}}
    arguments = "submit", "Add a cart.", "--id", "t", *options(lemon, turn)
    with (terminal := Terminal()).showing(lemon.start, *arguments) as process:
        terminal.reply(OFFER, b"y\n")
        if not fails:
            terminal.reply("Answer 1 of 1:", b"Pounds.\n")
        terminal.expect("Queued t.", "the task goes as it is" * fails)
        assert (process.wait(), queued(lemon)) == (0, {"t"})
    added = "\n\nThe task's author added:\nQuestion: Which currency?\nAnswer: Pounds."
    assert text_of(lemon, "t") == "Add a cart." + added * (not fails)


@pytest.mark.slow
def test_a_script_on_a_terminal_is_asked_nothing(lemon):
    everywhere, given = ("stdin", "stdout", "stderr"), options(lemon)
    for streams, arguments in [
        (("stdin", "stderr"), ["Go."]),
        (everywhere, ["Go.", "--json"]),
        (everywhere, ["--backlog", lemon.save(PLAN), "--no-questions"]),
    ]:
        terminal = Terminal()
        with terminal.showing(lemon.start, "submit", *arguments, *given, streams=streams):
            seen = terminal.expect("Queued ")
        assert (OFFER in seen, "Answer 1" in seen) == (False, False)
