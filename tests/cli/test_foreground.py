"""A run under way: signals, other processes, pipes and terminals."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import graphlemon
from terminals import Terminal
from watching import alive, descendants, having, until

HELD = """
nodes:
  - {node_id: first, run: echo x >> "$HOME/count"}
  - node_id: held
    depends_on: [first]
    writes: [draft.txt]
    run: |
      echo half-written > draft.txt; echo holding; sleep 300 &
      touch "$HOME/holding"; until test -e "$HOME/go"; do sleep 0.05; done; echo released
"""
PROGRAM = "import graphlemon, sys; graphlemon.run_graph(sys.argv[1], id='h')"


@contextmanager
def held(lemon, *, python=False, **options):
    """A run that stays in its second node until `release`."""
    lemon.repository({})
    manifest = lemon.save(HELD)
    if python:
        argv = [sys.executable, "-c", PROGRAM, manifest]
        started = subprocess.Popen(
            argv, cwd=lemon.folder, stderr=subprocess.PIPE, text=True, **options
        )
    else:
        started = lemon.start("run", manifest, "--id", "h", "--json", **options)
    with started as process:
        try:
            until(lambda: (lemon.home.parent / "holding").exists() or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            yield process
        finally:
            process.kill()


def release(lemon):
    (lemon.home.parent / "go").touch()


@pytest.mark.parametrize("python", [False, True], ids=["cli", "python"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_stops_the_children_keeps_their_work_and_says_how_to_go_on(lemon, number, python):
    with held(lemon, python=python, start_new_session=True) as process:
        children = having(descendants(process), lambda child: child.name() == "sh")
        children += [child for shell in children for child in descendants(shell)]
        os.killpg(process.pid, number)  # As a terminal does it.
        stdout, stderr = process.communicate()
    assert children
    assert not alive(children)
    assert stderr.endswith("graphlemon resume h\n")
    if not python:
        assert (process.returncode, json.loads(stdout)["status"]) == (130, "interrupted")
    assert graphlemon.show("h").node("held").status == "interrupted"
    [store] = (lemon.home / "stores").iterdir()
    assert "+half-written" in lemon.git(f"--git-dir={store}", "log", "--all", "-p")

    release(lemon)
    assert graphlemon.resume("h").status == "done"
    assert (lemon.home.parent / "count").read_text() == "x\n"


def test_a_live_run_can_be_followed_but_not_taken(lemon):
    with held(lemon) as owner:
        second = lemon("resume", "h")
        assert (second.code, "owned by another process" in second.stderr) == (2, True)
        assert lemon("ls", "--json")[0]["status"] == "running"
        with (
            lemon.start("logs", "h", "held", "--follow") as logs,
            lemon.start("events", "h", "--follow") as events,
            lemon.start("show", "h", "--follow", "--json") as show,
        ):
            try:
                assert "holding\n" in iter(logs.stdout.readline, "")
                assert "run_start" in events.stdout.readline()
            finally:
                release(lemon)
            assert logs.stdout.read() == "released\n"
            assert events.stdout.read().endswith("run_done\n")
            assert json.load(show.stdout) == json.load(owner.stdout)
        assert owner.wait() == 0


def test_a_reader_that_leaves_stops_a_listing_quietly_and_a_run_not_at_all(lemon):
    with held(lemon) as process:
        process.stderr.close()
        release(lemon)
        assert (json.load(process.stdout)["status"], process.wait()) == ("done", 0)
    with lemon.start("ls") as listing:
        listing.stdout.close()
        assert (listing.stderr.read(), listing.wait()) == ("", 128 + signal.SIGPIPE)


@contextmanager
def on_terminal(lemon, manifest):
    terminal, command = Terminal(), ("run", lemon.save(manifest), "--json")
    with terminal.showing(lemon.start, *command, streams=("stdin", "stderr")) as process:
        yield terminal, process


def test_a_terminal_shows_what_runs_and_asks_while_the_rest_goes_on(lemon):
    manifest = """
        nodes:
          - {node_id: slow, run: "until test -e go; do sleep 0.05; done"}
          - {node_id: ship, depends_on: [slow], ask: "Ship it?"}
          - {node_id: beside, depends_on: [slow], on_error: continue,
             run: "until test -e on; do sleep 0.05; done; false"}
          - {node_id: many, depends_on: [ship], ask: "How many?", output_schema: {type: integer}}
        result: "[nodes.ship, nodes.many]"
    """
    with on_terminal(lemon, manifest) as (terminal, process):
        terminal.expect(" slow ", "○ ship", "1 running")
        (lemon.folder / "go").touch()
        terminal.expect("Ship it?")
        (lemon.folder / "on").touch()
        [run] = lemon("ls", "--json").json
        until(lambda: graphlemon.show(run["id"]).node("beside").status == "failed", every=0.05)
        terminal.reply("[y/n]", b"maybe\n")
        terminal.reply("Ship it?\nApprove? [y/n] maybe\nApprove? [y/n]", b"y\n")
        terminal.reply("A note", b"caf\xe9\n")
        terminal.reply("How many?", b"two\n")
        terminal.reply("is not of type", b"2\n")
        terminal.expect("\nfailed    beside", "✓ many  ")
        assert json.load(process.stdout)["result"] == [{"approved": True, "note": "caf\ufffd"}, 2]


def test_a_number_that_json_cannot_hold_is_asked_for_again(lemon):
    manifest = "nodes: [{node_id: size, ask: 'How big?', output_schema: {type: number}}]"
    with on_terminal(lemon, manifest) as (terminal, process):
        terminal.reply("How big?", b"NaN\n")
        terminal.reply("is not of type", b"2.5\n")
        assert json.load(process.stdout)["result"] == {"size": 2.5}


def test_an_answer_from_elsewhere_takes_a_prompt_back(lemon):
    manifest = """
        nodes:
          - {node_id: size, ask: "How many?", output_schema: {type: integer}}
          - {node_id: slow, depends_on: [size], run: "until test -e go; do sleep 0.05; done"}
          - {node_id: more, depends_on: [slow], ask: "And then?", output_schema: {type: integer}}
        result: "[nodes.size, nodes.more]"
    """
    with on_terminal(lemon, manifest) as (terminal, process):
        terminal.expect("How many?")
        [run] = lemon("ls", "--json").json
        graphlemon.answer(run["id"], 1)
        terminal.reply("that answer stands: 1.", b"2\n")
        (lemon.folder / "go").touch()
        terminal.reply("And then?", b"3\n")
        assert json.load(process.stdout)["result"] == [1, 3]
    with pytest.raises(graphlemon.BadInput, match=r"more: .* stands: 3"):
        graphlemon.answer(run["id"], 4)


def test_ctrl_d_leaves_a_question_waiting(lemon):
    with on_terminal(lemon, "nodes: [{node_id: ship, ask: 'Ship it?'}]") as (terminal, process):
        terminal.reply("[y/n]", b"\x04")
        terminal.expect("waiting")
        assert (json.load(process.stdout)["status"], process.wait()) == ("waiting", 3)
