"""A run that goes on takes up the sandbox's settings, as a person has changed them."""

import asyncio

import pytest

import graphlemon
from graphlemon.factory.protected_settings import RIGHTS, SETTINGS_FILE
from graphlemon.journal import Journal
from graphlemon.runs.current_settings import without_agents_edits
from graphlemon.settings import Settings, load_settings
from harness import write_files

GRAPH = {"nodes": [{"node_id": "sure", "ask": "Go on?"}]}
BY_AGENT = "Tidy up\n\nGraphlemon-Run: t"
WIDE, NARROW = 'network = ["*"]\n', "network = false\n"


def stored(lemon, *names):
    with Journal(lemon.home) as journal:
        return [journal.spec("g")["settings"][name] for name in names]


def test_each_way_to_go_on_stores_the_sandboxs_settings_and_keeps_the_rest(lemon):
    write_files(lemon.folder, {SETTINGS_FILE: 'sandbox = "off"\ntest = "old"'})
    assert graphlemon.run_graph(GRAPH, cwd=lemon.folder, id="g", jobs=3).status == "waiting"

    write_files(lemon.folder, {SETTINGS_FILE: WIDE + 'test = "new"\njobs = 5'})
    write_files(lemon.home, {"config.toml": "max_processes = 99"})
    assert graphlemon.resume("g").status == "waiting"
    names = ("sandbox", "network", "max_processes", "test", "jobs")
    assert stored(lemon, *names) == ["auto", ["*"], 99, "old", 3]

    write_files(lemon.folder, {SETTINGS_FILE: "network = 5432"})
    ran = lemon("resume", "g")
    assert (ran.code, "config.toml: 'network' cannot be 5432" in ran.stderr) == (3, True), ran
    assert stored(lemon, "network") == [["*"]]

    write_files(lemon.folder, {SETTINGS_FILE: NARROW})
    assert graphlemon.resume("g", queued=True).status == "queued"
    assert stored(lemon, "network") == [False]

    async def answer_inside_a_loop():
        graphlemon.answer("g", {"approved": True})

    write_files(lemon.folder, {SETTINGS_FILE: WIDE})
    asyncio.run(answer_inside_a_loop())
    assert stored(lemon, "network") == [["*"]]
    assert graphlemon.resume("g").status == "done"


@pytest.mark.parametrize(
    ("commits", "uncommitted", "network"),
    [
        ([(WIDE, BY_AGENT)], None, False),
        ([("", BY_AGENT)], None, False),
        ([(WIDE, BY_AGENT), (WIDE + "jobs = 2", "Mine")], WIDE + "jobs = 3", False),
        ([(WIDE, BY_AGENT)], 'network = ["localhost:1"]', ["localhost:1"]),
        ([(WIDE, BY_AGENT), (NARROW, "Undo")], WIDE, ["*"]),
        ([(WIDE, "Mine"), (WIDE + "jobs = 2", BY_AGENT)], None, ["*"]),
    ],
)
def test_what_an_agents_commit_set_is_not_taken_up(lemon, commits, uncommitted, network):
    lemon.repository({SETTINGS_FILE: NARROW})
    for text, message in commits:
        write_files(lemon.folder, {SETTINGS_FILE: text})
        lemon.git("commit", "-qam", message)
    write_files(lemon.folder, {SETTINGS_FILE: uncommitted} if uncommitted else {})
    current = load_settings(lemon.home, lemon.folder, {})
    taking = without_agents_edits(lemon.folder, RIGHTS, Settings(network=False), current)
    settings, notices = asyncio.run(taking)
    assert (settings.network, bool(notices)) == (network, network is False)
