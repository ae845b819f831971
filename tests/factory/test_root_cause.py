import threading

import pytest

import graphlemon
from shop import votes

SEATS = {
    "correctness": "code_defect",
    "requirement_completeness": "test_defect",
    "skill_defect": "code_defect",
}


def test_functions_and_agents_give_the_same_verdict(lemon):
    together = threading.Barrier(3, timeout=10)

    def juror(category):
        def vote(evidence):
            together.wait()
            return {"category": category, "detail": f"Because of {evidence}"}

        return vote

    by_functions = graphlemon.judge_root_cause("the log", {n: juror(c) for n, c in SEATS.items()})
    script = {
        f"*/{name}": votes(category, "Because of the log", expect=["the log"])
        for name, category in SEATS.items()
    }
    by_agents = graphlemon.judge_root_cause_via_work_graph(
        "the log", cwd=lemon.folder, script=lemon.save({"nodes": script})
    )
    assert by_functions == by_agents
    assert list(by_agents) == ["root_cause_category", "root_cause_detail", "judgments"]
    assert by_agents["root_cause_category"] == "code_defect"


def test_a_juror_that_raises_or_invents_a_category_keeps_its_seat():
    async def sound(_):
        return {"category": "code_defect", "detail": ""}

    jurors = {"a": sound, "b": lambda _: 1 / 0, "c": lambda _: {"category": "gremlins"}}
    with pytest.raises(graphlemon.Undecided, match=r"\(b, c\)") as raised:
        graphlemon.judge_root_cause("", jurors)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    verdict = graphlemon.judge_root_cause("", jurors | {"c": sound})
    assert verdict["root_cause_category"] == "code_defect"


def test_a_juror_may_give_none_for_its_detail():
    vote = {"category": "environment", "detail": None}
    assert graphlemon.judge_root_cause("", {"a": lambda _: vote}) == {
        "root_cause_category": "environment",
        "root_cause_detail": "",
        "judgments": [{"juror": "a", **vote}],
    }
