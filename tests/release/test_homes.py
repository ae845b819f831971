"""What each release left on its users' disks opens whole, and its unfinished runs go on."""

import tarfile
from pathlib import Path

import pytest

import graphlemon
from process.sandboxes import suit_this_machine
from relocating import ROOT, relocate

HOMES = sorted(Path(__file__).with_name("homes").glob("*.tar.gz"))


def test_a_home_has_been_kept():
    assert HOMES, "Run: python tests/release/keep_home.py"


@pytest.mark.slow
@pytest.mark.parametrize("archive", HOMES, ids=lambda archive: archive.name)
def test_an_earlier_releases_runs_resume_and_repeat_nothing(lemon, monkeypatch, archive):
    with tarfile.open(archive) as tar:
        tar.extractall(lemon.root, filter="tar")
    relocate(lemon.root / "home/journal.db", ROOT, str(lemon.root))
    monkeypatch.setenv("GRAPHLEMON_HOME", str(lemon.root / "home"))
    suit_this_machine(lemon.root / "home")
    statuses = {run["id"]: run["status"] for run in lemon("ls", "--json").json}
    assert statuses == {"t": "waiting", "killed": "interrupted", "done": "done", "queued": "queued"}
    assert graphlemon.show("done").result == graphlemon.resume("queued").result == {"a": 1}

    (lemon.root / "go").touch()
    assert graphlemon.resume("killed").status == "waiting"
    for id in ("killed", "t"):
        before = [node for node in graphlemon.show(id).nodes if node.status == "done"]
        graphlemon.answer(id, {"approved": True})
        view = graphlemon.resume(id)
        assert (view.status, len(before) > 3) == ("done", True), view.failures
        assert [view.node(node.path) for node in before] == before
    assert graphlemon.show("killed").result == ["lemon!", "柠檬!"]
    assert {one["path"].split("@")[0] for one in lemon.requests()} == {"coder", "validator"}
    assert "def discount" in lemon.git("show", "graphlemon/t:shop/prices.py")
    assert graphlemon.show("t").outcome == "open"
    lemon.git("merge", "-q", "--squash", "graphlemon/t")
    lemon.git("commit", "-qm", "In other words")
    assert graphlemon.show("t").outcome == "merged"
