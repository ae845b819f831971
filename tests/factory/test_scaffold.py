import pytest

from shop import DELIVERED, DONE, FILES, PRICES, TASK, TEST, script, small, stations

SCAFFOLD = {
    "stack": "Python with pytest.",
    "title": "Set up a Python package",
    "setup_command": "echo ok > .set-up",
    "test_command": f"test -f .set-up && {TEST}",
}


@pytest.mark.slow
@pytest.mark.parametrize("land", ["branch", "merge"])
def test_a_new_project_in_an_empty_repository_gets_a_scaffold_first(lemon, land):
    lemon.git("init", "-q", "-b", "main")
    files = FILES | {"pytest.ini": "[pytest]\n"}
    nodes = {
        "scaffold/writer": [{"write": "shop/prices.py", "content": PRICES}, {"answer": SCAFFOLD}],
        "scaffold/writer~2": [
            {"bash": "test -f shop/prices.py", "expect": [TASK, "must report a test that passes"]},
            *({"write": path, "content": text} for path, text in files.items()),
            {"answer": SCAFFOLD},
        ],
        "planner@1/:draw": [small()[0] | {"expect": ["Python with pytest.", "test -f .set-up"]}],
    }
    ran = lemon("do", TASK, "--id", "t", "--land", land, "--json", *lemon.script(script(nodes)))
    assert stations(ran)[:3] == ["scaffold", "baseline", "planner@1"], ran
    assert lemon.git("log", "--format=%s", ran["branch"]).splitlines() == [
        "Add discount",
        "Set up a Python package",
    ]
    delivered = lemon.git("ls-tree", "-r", "--name-only", ran["branch"]).split()
    assert delivered == sorted([*files, DELIVERED])
    assert (lemon.folder / DELIVERED).exists() == (land == "merge")


@pytest.mark.slow
def test_a_scaffold_that_never_runs_waits_for_a_person_and_documents_need_none(lemon):
    lemon.repository({"guide.md": "Helo.\n"})
    nothing = SCAFFOLD | {"setup_command": "", "test_command": ""}
    nodes = {
        "scaffold/writer*": [{"answer": nothing | {"test_command": "false"}}],
        "scaffold@2/writer": [{"answer": nothing, "expect": ["`false` exited", "No tests here."]}],
        "planner@2/:draw": small(requirements=[{"id": "R1", "proof": "review", "text": "Spelt."}]),
        "coder@2/writer": [{"write": "guide.md", "content": "Hello.\n"}, DONE],
    }
    ran = lemon("do", "Mend the typo.", "--id", "t", "--json", *lemon.script(script(nodes)))
    assert (ran.code, stations(ran)) == (3, ["scaffold", "person@1"]), ran

    lemon("answer", "t", "--note", "No tests here.")
    ran = lemon("resume", "t", "--json")
    assert lemon.git("log", "--format=", "--name-only", f"main..{ran['branch']}") == "guide.md", ran
    assert "The repository has no test suite." in ran["result"]["not_verified"]
