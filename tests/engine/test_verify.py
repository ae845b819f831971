"""`verify` and `regenerate`. A check that did not run did not pass."""

import pytest

from clocks import run_leaping

COUNT = {"run": "echo . >> tries; wc -l < tries", "output_schema": {"type": "integer"}}


def counting(engine, *checks, script=None, **keys):
    """A node whose output is the number of its generation."""
    graph = {"nodes": [{"node_id": "a", **COUNT, "verify": list(checks), **keys}]}
    return engine.run(graph, **({"script": script} if script else {}))


@pytest.mark.parametrize(
    "check",
    [{"run": "grep -q 2"}, {"value": "output == 2"}, {"call": "fns:second"}, {"call": "fns:why"}],
)
def test_each_kind_of_check_sees_the_output_and_can_reject(engine, check):
    @engine.function
    def second(output):
        return output == 2

    @engine.function
    def why(output):
        return output == 2 or "Too early."

    view = counting(engine, check)
    assert view.result == {"a": 2}
    assert [node.path for node in view.nodes] == ["a", "a/:verify[0]", "a~2", "a~2/:verify[0]"]


def test_a_node_is_told_why_it_was_rejected(engine):
    view = engine.run("""
    nodes:
      - node_id: a
        run: [sh, -c, 'printf "%s|%s" "$0" "$GRAPHLEMON_REJECTION"', "{{ rejection }}"]
        verify: [{run: "grep -q Nope || { echo 'Nope {''{ 1 }}'; exit 1; }"}]
    """)
    named, in_env = view.result["a"]["stdout"].rsplit("|The check", 1)
    assert named == "The check" + in_env
    assert named.endswith("exited with 1:\nNope {{ 1 }}")


@pytest.mark.parametrize("regenerate", [0, 2])
def test_generations_run_out_and_a_resume_grants_more_and_a_redo_starts_afresh(engine, regenerate):
    view = counting(engine, {"value": "output > 99"}, regenerate=regenerate, retries=3)
    assert (view.status, view.node("a").status) == ("failed", "failed")
    assert "is false" in view.failures[0]["error"]
    counts = [(engine.folder / "tries").read_text().count(".")]
    for options in ({}, {"from_path": "a"}):
        engine.resume(**options)
        counts.append((engine.folder / "tries").read_text().count(".") - sum(counts))
    assert counts == [1 + regenerate, max(1, regenerate), 1 + regenerate]


@pytest.mark.parametrize(
    "check",
    [
        {"run": "test -e mended || kill -9 $$"},
        {"run": "test -e mended || { touch hung; sleep 200; }", "timeout": 100},
        {"run": ["./mended"]},
        {"call": "fns:crash"},
        {"call": "fns:mumble"},
    ],
)
def test_a_crashed_check_is_no_verdict_and_a_resume_runs_only_the_check(engine, check):
    mended = engine.folder / "mended"

    @engine.function
    def crash():
        return bool(mended.read_text())

    @engine.function
    def mumble():
        return mended.exists() or None

    run = engine.starting({"nodes": [{"node_id": "a", **COUNT, "verify": [check]}]})
    view = run_leaping(run, 100, when=(engine.folder / "hung").exists)
    assert (view.node("a").status, view.failures[0]["path"]) == ("failed", "a/:verify[0]")
    mended.write_text("#!/bin/sh\n")
    mended.chmod(0o755)
    assert engine.resume().result == {"a": 1}


def test_checks_run_in_order_until_one_rejects_and_each_may_have_a_condition(engine):
    view = counting(engine, {"value": "output > 1"}, {"value": False, "when": "output < 2"})
    assert view.result == {"a": 2}
    assert view.node("a~2/:verify[1]").status == "skipped"
    assert "a/:verify[1]" not in engine.starts()


def test_a_redone_check_that_passes_retires_the_later_generation(engine):
    assert counting(engine, {"run": "test -e passed || ! touch passed"}).result == {"a": 2}
    view = engine.resume(from_path="a/:verify[0]")
    assert (view.result, view.node("a").error) == ({"a": 1}, None)
    assert [node.path for node in view.nodes] == ["a", "a/:verify[0]"]


def vote(category, detail="", **turn):
    return [{"answer": {"category": category, "detail": detail}, **turn}]


def test_an_agent_rejects_with_its_reasons_and_its_crash_is_no_verdict(engine):
    turns = {"a/*": vote("fail", "Too low.", expect=["Is it high?"]), "a~2/*": [{"error": 400}]}
    view = counting(engine, {"agent": "Is it high?"}, script={"nodes": turns}, regenerate=5)
    assert [failure["path"] for failure in view.failures] == ["a~2/:verify[0]"]
    assert [row.error for row in engine.rows() if (row.path, row.attempt) == ("a", 1)] == [
        "rejected: Too low."
    ]
    assert engine.resume(script={"nodes": {"*": vote("pass")}}).result == {"a": 2}


def test_a_split_jury_rejects_and_an_absent_juror_is_listed(engine):
    turns = {
        "a/*1": vote("fail"),
        "*1": [{"error": 400}],
        "a/*2": vote("unsure"),
        "*": vote("pass"),
    }
    jury = {"question": "Is it high?", "jurors": 3, "categories": ["pass", "fail", "unsure"]}
    view = counting(engine, {"jury": jury}, script={"nodes": turns})
    assert view.result == {"a": 2}
    assert [failure["path"] for failure in view.failures] == ["a~2/:verify[0]/juror1"]
