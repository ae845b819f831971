"""Code flows along the edges: `writes`, worktrees, merges and conflicts."""

import pytest

CONFLICT = """
nodes:
  - {node_id: left, run: echo left > f, writes: [f]}
  - {node_id: right, run: echo right > f, writes: [f]}
  - {node_id: one, run: cat f, depends_on: [left, right]}
  - {node_id: two, run: cat f, depends_on: [right, left]}
"""
RESOLVED = {"answer": {"resolved": True, "note": ""}}


@pytest.fixture(autouse=True)
def repository(engine):
    engine.repository({"f": "base\n", "app/[id]/page.tsx": "id\n", "app/i/page.tsx": "i\n"})


def changed(engine, view):
    return engine.git("diff", "--name-only", "main", view.branch).splitlines()


def test_parallel_writers_never_see_each_other_and_a_join_sees_them_all(engine):
    view = engine.run("""
    nodes:
      - node_id: each
        for_each: [x, y]
        run: [sh, -c, "ls; touch $0; git add .; git -c user.name=a -c user.email=a@b commit -qm own", "{{ item }}"]
        writes: ["{{ item }}"]
      - {node_id: single, run: touch z, writes: [z]}
      - {node_id: skipped, when: false, run: touch no, writes: ["*"], depends_on: [single]}
      - {node_id: failed, run: touch no; exit 1, writes: ["*"], on_error: continue, depends_on: [skipped]}
      - {node_id: scribbler, run: touch no; rm f, depends_on: [failed]}
      - {node_id: join, run: ls, depends_on: [each, scribbler]}
    """)  # noqa: E501
    assert [ran["lines"] for ran in view.node("each").output] == [["app", "f"]] * 2
    assert view.result["join"]["lines"] == ["app", "f", "x", "y", "z"]
    assert view.branch == f"graphlemon/{view.id}"
    subjects = engine.git("log", "--no-merges", "--format=%s", f"main..{view.branch}").splitlines()
    assert sorted(subjects) == ["Run each[0]", "Run each[1]", "Run single"]
    assert (engine.git("status", "--porcelain"), engine.git("branch", "--show-current")) == (
        "",
        "main",
    )


def test_a_value_in_a_glob_matches_literally_and_a_stray_change_is_a_rejection(engine):
    view = engine.run("""
    nodes:
      - node_id: a
        for_each: ["app/[id]/page.tsx"]
        run: 'echo more >> "$FILE"; test -n "$GRAPHLEMON_REJECTION" || echo stray > app/i/page.tsx'
        env: {FILE: "{{ item }}"}
        writes: ["{{ item }}"]
    """)
    assert changed(engine, view) == ["app/[id]/page.tsx"]
    assert engine.files(view)["app/[id]/page.tsx"] == "id\nmore\nmore"
    assert engine.git("rev-list", "--count", f"main..{view.branch}") == "1"


def test_a_new_stray_file_is_a_rejection_unless_strays_are_dropped(engine):
    node = {"node_id": "a", "run": "touch new scratch", "writes": "['new']"}
    assert "scratch" in engine.run({"nodes": [node]}).failures[0]["error"]
    assert changed(engine, engine.run({"nodes": [node | {"strays": "drop"}]})) == ["new"]


def test_an_enclosing_limit_holds_inside_also_after_an_edit(engine):
    graph = """
    nodes:
      - node_id: outer
        writes: [app/, f]
        graph: {nodes: [{node_id: inner, run: echo new > f, writes: ["*"]}]}
    """
    assert changed(engine, engine.run(graph)) == ["f"]
    view = engine.resume(graph=graph.replace("app/, f", "app/"))
    assert view.status == "failed"
    assert "It may change only: * and within app/" in view.failures[0]["error"]


def test_rounds_build_on_each_other_and_checks_see_the_commit(engine):
    view = engine.run("""
    nodes:
      - node_id: a
        run: echo more >> f; cat f
        writes: [f]
        verify: [{run: grep -q more f && touch scribble}]
        repeat: {until: output.lines | length == 3, max_rounds: 5}
    """)
    assert (changed(engine, view), engine.files(view)["f"]) == (["f"], "base\nmore\nmore")
    assert engine.resume(from_path="a@2").status == "done"
    assert (engine.starts()["a@1"], engine.starts()["a@2"]) == (1, 2)


@pytest.mark.parametrize(
    ("isolate", "dirty", "seen"),
    [(False, False, "mine"), (True, False, "base"), (True, True, "mine")],
)
def test_a_graph_that_only_reads_sees_the_folder_or_a_copy(engine, isolate, dirty, seen):
    (engine.folder / "f").write_text("mine\n")
    nodes = [{"node_id": "a", "run": "cat f; touch scribble"}]
    view = engine.run({"isolate": isolate, "nodes": nodes}, dirty=dirty)
    assert (view.result["a"]["lines"], view.branch) == ([seen], None)
    assert (engine.folder / "scribble").exists() != isolate


def test_a_conflict_is_resolved_once_and_no_commit_holds_its_markers(engine):
    turns = {
        "*:resolve[0]": [RESOLVED],  # It only says so.
        "*~2": [{"write": "f", "content": "both\n", "expect": ["still in conflict"]}, RESOLVED],
    }
    view = engine.run(CONFLICT, script={"nodes": turns})
    assert [ran["lines"] for ran in view.result.values()] == [["both"], ["both"]]
    assert engine.asked().keys() == {"one/:merge/:resolve[0]", "one/:merge/:resolve[0]~2"}
    history = engine.git("rev-list", f"main..{view.branch}").split()
    assert sorted(engine.git("show", f"{commit}:f") for commit in history) == [
        "both",
        "left",
        "right",
    ]
    asked = engine.asked()
    assert engine.resume(from_path="two").commit == view.commit
    assert engine.asked() == asked


def test_an_unresolved_conflict_fails_the_node_names_the_file_and_is_tried_again_on_resume(engine):
    refusal = [{"answer": {"resolved": False, "note": "Ask the owner."}}]
    view = engine.run(CONFLICT, script={"nodes": {"*": refusal}})
    assert (view.status, view.branch, engine.asked().total()) == ("failed", None, 1)
    for name in ("one", "two"):
        assert view.node(name).status == "failed"
        assert "conflict in f is unresolved" in view.node(name).error
    view = engine.resume(script={"nodes": {"*": [{"write": "f", "content": "both\n"}, RESOLVED]}})
    assert engine.files(view)["f"] == "both"


def test_a_rejected_agent_goes_on_from_its_work_and_leaves_one_commit(engine):
    turns = {
        "a": [{"write": "first", "content": "1"}, {"answer": "My answer."}],
        "a~2": [
            {"bash": "cp first second", "expect": ["My answer.", "second is missing"]},
            {"answer": "Mended."},
        ],
    }
    check = {"run": "test -e second || { echo second is $(echo missing); exit 1; }"}
    node = {"node_id": "a", "agent": "Write.", "writes": ["*"], "verify": [check]}
    view = engine.run({"nodes": [node]}, script={"nodes": turns})
    assert (view.result, changed(engine, view)) == ({"a": "Mended."}, ["first", "second"])
    assert engine.git("rev-list", "--count", f"main..{view.branch}") == "1"


@pytest.mark.parametrize(("scores", "winner"), [((3, 8), "z"), ((5, 5), "y")])
def test_only_the_best_try_flows_on_and_a_tie_goes_to_the_first(engine, scores, winner):
    card = {f"try_{n}": {"score": score, "note": ""} for n, score in enumerate(scores, 1)}
    node = {
        "node_id": "a",
        "run": ["sh", "-c", 'echo made-$0 > $0; echo \\"$0\\"', "{{ angle }}"],
        "output_schema": {"type": "string"},
        "writes": ["*"],
        "verify": [{"run": "test ! -e x"}],
        "regenerate": 0,
        "best_of": {"angles": ["x", "y", "z"], "criteria": "Brevity."},
    }
    judge = {"answer": card, "expect": ["Brevity.", "+made-y", "+made-z"], "forbid": ["made-x"]}
    view = engine.run({"nodes": [node]}, script={"nodes": {"a/:judge[0]": [judge]}})
    output = view.result["a"]
    assert (output["winner"], output["others"]) == (winner, list({"y", "z"} - {winner}))
    assert changed(engine, view) == [winner]
    assert [failure["path"] for failure in view.failures] == ["a/:angle[0]"]


def test_a_contest_with_no_good_try_fails_and_asks_no_judge(engine):
    best_of = {"angles": ["x", "y"], "criteria": "Brevity."}
    view = engine.run(
        {"nodes": [{"node_id": "a", "run": "exit 1", "best_of": best_of}]}, script={"auto": True}
    )
    assert (view.failures[0]["error"], engine.requests()) == ("every one of its tries failed", [])
