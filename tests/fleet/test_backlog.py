import pytest

from backlogs import pages, plan, submit, writes

pytestmark = pytest.mark.fleet


def test_workers_that_share_no_disk_take_a_backlog_to_its_end(lemon, fleet_of):
    lemon.repository({"guide.txt": "A guide.\n"})
    runs = {"b-1": writes("a"), "b-2": writes("b"), "b-3": writes("c", "cat a.md b.md > c.md")}
    with fleet_of() as fleet:
        lesson = lemon("lessons", "add", "Join the pages.", "--path", "c.md", "--json")["id"]
        submit(lemon, plan("a", "b", "c a b"), runs)
        fleet.hire(2)
        fleet.reaches("b", "done", 300)
        assert pages(fleet.git, "graphlemon/b-3") == ["a.md", "b.md", "c.md"]
        assert fleet.git("show", "graphlemon/b-3:c.md") == "a\nb"
        used = {id: [one["id"] for one in fleet.journal.run(id).result["lessons"]] for id in runs}
        assert used == {"b-1": [], "b-2": [], "b-3": [lesson]}
        lemon.git("push", "-q", fleet.exchange, "main")
        merged = lemon("merge", "b")
        assert (merged.code, pages(fleet.git, "main")) == (0, ["a.md", "b.md", "c.md"]), merged
        assert fleet.git("log", "--merges", "main") == ""
    assert lemon.git("branch", "--list", "graphlemon/*") == ""
