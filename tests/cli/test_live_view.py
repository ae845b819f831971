"""A run's progress: the tree on a terminal, and plain lines elsewhere."""

import re
import time

import pytest
from rich.cells import cell_len
from rich.text import Text

import graphlemon
from graphlemon.cli.live_tree import LiveTree
from graphlemon.cli.report_page import report_lines
from graphlemon.cli.screen import painted, wrapped
from graphlemon.cli.tree_frames import Frame
from graphlemon.factory.reporting.report import Report
from graphlemon.factory.reporting.sections import Telling
from graphlemon.journal import Event, Journal
from harness import write_files
from terminals import Terminal

CODES = "\x1b]0;title\x07\x1b[2J[bold]"
SPELLED = "\\x1b]0;title\\x07\\x1b[2J[bold]"
COLOURS = re.compile(rb"\x1b\[[0-9;]*m")
BUSY = """
isolate: true
nodes:
  - {node_id: noisy, call: "noisy:shout"}
  - {node_id: think, agent: Think.}
  - node_id: files
    for_each: "['a.py', 'b.py', '说明.md']"
    on_error: continue
    graph:
      nodes:
        - node_id: lint
          env: {N: "{{ index }}"}
          run: |
            test $N != 1 || { echo no good; exit 1; }
            echo checking; test $N = 0 || until test -e GATE; do sleep 0.1; done
  - {node_id: quiet, run: "set -u\\nuntil test -e 'GATE'; do sleep 0.1; done\\n"}
  - {node_id: last, value: nodes.think}
"""


def plain(lines):
    return [line.plain.rstrip() for line in lines]


@pytest.mark.slow
def test_the_tree_is_live_in_the_runs_own_terminal_and_in_a_followers(lemon):
    gate = lemon.root / "go"
    lemon.repository({})
    write_files(lemon.root, {"noisy.py": f"def shout():\n    print({CODES!r})"})
    lemon.home.mkdir(exist_ok=True)
    (lemon.home / "config.toml").write_text('sandbox = "off"')  # So that both can see the gate.
    waits = {"bash": f"until test -e {gate}; do sleep 0.1; done"}
    turns = [{**waits, "usage": {"output_tokens": 20_000}}, {"say": CODES}]
    manifest = lemon.save(BUSY.replace("GATE", str(gate)))
    command = ("run", manifest, "--id", "r", *lemon.script({"nodes": {"think": turns}}))
    own, other = Terminal(120, 30), Terminal(50, 30)
    with own.showing(lemon.start, *command) as owner:
        wanted = ("Bash: until test", "checking", "2/3  1 failed", "[2] 说明.md › lint", "○ last")
        spending = r"think +[\dms]+ +\$0\.\d\d"
        beside = re.compile(spending + "  Bash: until")
        seen = own.expect(*wanted, beside, "3 running", "✓ noisy", "set -u until test")
        assert "a.py" not in seen  # The bar speaks for an item that is done.
        with other.showing(lemon.start, "show", "r", "--follow", NO_COLOR="1") as follower:
            other.expect(*wanted, re.compile(spending + "\n  Bash: until"))
            own.resize(60, 30)
            own.expect("\n  Bash: until", "\n│   exited with 1: no good")
            gate.touch()
            for terminal, process in ((own, owner), (other, follower)):
                seen = terminal.expect("Run r: done")
                assert process.wait() == 0
                assert re.search(r"\nfailed    files\[1\]/lint .*exited with 1", seen)
                assert re.search(r"\n✓ think +[\dms.]+ +\$0\.\d\d\n✓ files ", seen)
                assert "3 items  1 failed" in seen
                # No picture is left behind, and nobody's text has reached the terminal as code.
                assert ("running" in seen, "Bash" in seen, seen.count("✓ noisy")) == (0, 0, 1)
                assert (terminal.screen.title, terminal.screen.cursor.hidden) == ("", False)
            assert f"\n{SPELLED}\n" in own.text()
    assert COLOURS.search(own.raw)
    assert not COLOURS.search(other.raw)


def test_a_dumb_terminal_gets_a_few_plain_lines_for_a_large_fan_out(lemon):
    manifest = """
        nodes:
          - {node_id: many, for_each: "range(500) | list", value: "1 // (item % 5)",
             on_error: continue}
    """
    terminal = Terminal()
    command = ("run", lemon.save(manifest), "--id", "r", "--json")
    with terminal.showing(lemon.start, *command, streams=["stderr"], TERM="dumb") as process:
        assert "done" in process.stdout.read()
        lines = terminal.expect("done      many").splitlines()
    assert b"\x1b" not in terminal.raw
    assert sum(line.startswith("failed    many[") for line in lines) == 10
    assert "failed    many  and more. To list them: graphlemon events r" in lines
    assert lines[-2] == "progress  many  500/500  100 failed"
    assert len(lines) < 25


def test_the_tree_agrees_with_the_journal_after_a_failure_a_resume_and_a_redo(lemon):
    manifest = lemon.save("""
        nodes:
          - {node_id: checked, run: "echo x >> tries", regenerate: 1,
             verify: [{run: "test $(wc -l < tries) -gt 1"}]}
          - {node_id: rounds, value: round, repeat: {until: output == 2, max_rounds: 3}}
          - node_id: each
            for_each: "[0, 1, 2]"
            graph:
              nodes:
                - {node_id: first, when: item != 2, value: item}
                - {node_id: second, env: {N: "{{ nodes.first }}"}, run: 'test "$N" != 1 -o -e ok'}
                - {node_id: third, value: nodes.second}
          - {node_id: after, value: nodes.each}
    """)

    def agreed(view):
        tree, nodes = LiveTree(), {}
        with Journal(lemon.home) as journal:
            for event in journal.events("r"):
                nodes[event.path] = tree.take(event)
        assert {node.path: nodes[node.path].state for node in view.nodes} == {
            node.path: node.status for node in view.nodes
        }
        assert [path for path, node in nodes.items() if node.bad_verdict] == ["checked/:verify[0]"]
        assert (tree.root.state, tree.at_work) == (view.status, {})
        lines = plain(Frame(tree, 100, 0, str).lines(40))
        return [re.sub(r" +\d+\.\ds *", " | ", line) for line in lines]

    assert lemon("run", manifest, "--id", "r").code == 1
    assert agreed(graphlemon.show("r"))[:4] == [
        "✓ checked | ",
        "✓ rounds | ",
        "✗ each | ━━━━━━━━━━━━━━━━━━━━━━━━ 3/3  1 failed",
        "└ ✗ [1] › second | exited with 1",
    ]
    (lemon.folder / "ok").touch()
    assert agreed(graphlemon.resume("r"))[2:] == ["✓ each | 3 items", "✓ after | "]
    assert len(agreed(graphlemon.resume("r", from_path="each[0]/second"))) == 4


@pytest.mark.slow
def test_a_picture_of_100_000_items_fits_every_size_and_costs_little():
    tree, items, asked = LiveTree(), 100_000, []

    def take(type, path, **data):
        tree.take(Event("r", 1.0, type, path, data))

    take("run_start", None)
    take("graph_start", None, nodes={f"n{n}": {"kind": "agent"} for n in range(1000)})
    take("node_start", "n5", kind="agent", attempt=1)
    take("node_fanned_out", "n5", items=items, labels=[f"说明🍋\n{CODES}" * 9] * 500)
    for index in range(items):
        take("node_start", f"n5[{index}]", kind="agent", attempt=1)
        if index % 100:
            ending = "node_completed" if index % 7 else "node_failed"
            take(ending, f"n5[{index}]", cost_usd=0.01, error=None if index % 7 else CODES)

    def activity(node):
        asked.append(node)
        return f"e\u0301宽\t{CODES}\n" * 30

    began, sizes = time.process_time(), [(w, h) for w in (1, 9, 30, 49, 119) for h in (1, 3, 9, 50)]
    for width, height in sizes:
        asked.clear()
        lines = plain(Frame(tree, width, 60.0, activity).lines(height))
        assert 0 < len(lines) <= height
        assert max(map(cell_len, lines)) <= width
        assert all(line.isprintable() for line in lines)
        assert len(asked) <= height
        if width > 30 and height > 3:
            assert "99,000/100,000  14,143 failed" in "\n".join(lines)
            assert lines[-1].startswith("1,000 running · 59s · $990.00")
    assert (time.process_time() - began) / len(sizes) < 0.02


def test_a_failure_and_a_question_are_wrapped_between_words(lemon):
    words = "Neither of these words is broken at the edge of a narrow terminal."
    nodes = [{"node_id": "a", "run": f"echo {words}; false"}, {"node_id": "b", "ask": words}]
    graphlemon.run_graph({"nodes": nodes}, cwd=lemon.folder, id="r")
    terminal = Terminal(40, 30)
    with terminal.showing(lemon.start, "show", "r"):
        seen = terminal.expect("To go on")
    assert seen.count("\n  Neither of these words is broken at\n  the edge of a narrow") == 2


def test_a_report_is_wrapped_between_words_and_its_text_is_no_markup():
    results = [
        {"id": "R1", "result": "passed", "text": "It failed before, and 现在 it does not."},
        {"id": "R2", "result": "failed", "text": "No."},
    ]
    task = f"Do it.\n\n## Gates **{CODES}**"
    report = Report(task=task, requirements=[one | {"proof": "test"} for one in results])
    lines = list(wrapped(report_lines(Telling(report), on_terminal=True), 60))
    assert plain(lines)[2:9] == [
        "Asked           Do it.",
        "",
        f"                ## Gates **{SPELLED}**",
        "",
        "Requirements  ✓ R1 passed (test): It failed before, and 现在",
        "                it does not.",
        "              ✗ R2 failed (test): No.",
    ]
    assert painted(Text("├ ✓ 说 → …"), "ascii") == "| + ? > ~"
