"""`--land auto`: what is ready is merged, and the rest is left as a branch."""

import pytest

from harness import write_files
from shop import PASS, do, news

AUTO = ("--land", "auto")
CAVEAT = "The date is a guess."


def subjects(lemon, branch):
    return lemon.git("log", "--format=%s", branch).splitlines()


@pytest.mark.slow
def test_ready_work_is_merged_but_never_on_top_of_what_was_left_to_be_read(lemon):
    def revise(id, *caveats, **nodes):
        scripted = lemon.script({"nodes": nodes | news(id, *caveats)})
        return lemon("revise", "t", "More.", "--id", id, "--json", *scripted)

    ran = do(lemon, news("a"), *AUTO)
    assert (ran.code, ran["branch"], ran["result"]["merged_into"]) == (0, "main", "main"), ran
    assert (lemon.folder / "NEWS.md").read_text() == "a\n"

    ran = revise("b", CAVEAT)
    assert (ran.code, ran["branch"], ran["result"]["merged_into"]) == (0, "graphlemon/b", None), ran
    assert ran["result"]["not_merged"] == "It needs review."

    settles = PASS[0]["answer"] | {"settled": [{"id": "D1", "reason": "It is reworded."}]}
    ran = revise("c", **{"validator@1/review": [{"answer": settles, "expect": [CAVEAT]}]})
    assert (ran["branch"], ran["result"]["readiness"]) == ("graphlemon/b", "ready"), ran
    assert subjects(lemon, "graphlemon/b")[:2] == ["Announce c", "Announce b"]
    assert subjects(lemon, "main") == ["Announce a", "Start"]


@pytest.mark.slow
def test_what_the_queue_cannot_merge_is_done_on_a_branch_with_the_reason(lemon):
    gives_up = {"*/:resolve*": [{"answer": {"resolved": False, "note": "They contradict."}}]}
    assert do(lemon, news("a") | gives_up, *AUTO, "--approve-plan").code == 3
    write_files(lemon.folder, {"NEWS.md": "Theirs.\n"})
    lemon.git("add", "NEWS.md")
    lemon.git("commit", "-qm", "Meanwhile")
    lemon("answer", "t", "--approve")

    ran = lemon("resume", "t", "--json")
    assert (ran.code, ran["branch"], ran["failures"]) == (0, "graphlemon/t", []), ran
    assert ran["result"]["readiness"] == "ready"
    assert "They contradict." in ran["result"]["not_merged"]
    assert subjects(lemon, "main") == ["Meanwhile", "Start"]
    assert subjects(lemon, "graphlemon/t") == ["Announce a", "Start"]
