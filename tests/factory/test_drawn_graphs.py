import pytest

from graphlemon.factory.artifacts import Prd, Sdd, check_prd, check_sdd
from graphlemon.factory.drawn_graphs import (
    CoderGraph,
    PlannerGraph,
    check_coder_graph,
    check_planner_graph,
)
from shop import PRD


def node(kind, *needs, name=None, **more):
    return {
        "node_id": name or kind,
        "artifact_type": kind,
        "brief": "",
        "depends_on": needs,
        **more,
    }


def sdd(*names):
    same = {"purpose": "", "interface": "", "test_command": ""}
    return Sdd(overview="", modules=[{"name": n, "writes": [f"{n}/"], **same} for n in names])


@pytest.mark.parametrize(
    ("nodes", "objection"),
    [
        ([node("prd"), node("sdd")], "0 nodes of type `benchmark`"),
        ([node("prd", "sdd"), node("sdd"), node("benchmark")], "wait for each other"),
        ([node("prd"), node("sdd", "benchmark"), node("benchmark")], "nobody else may see"),
        ([node("prd"), node("sdd"), node("benchmark", "sdd")], "runs beside the SDD"),
        ([node("prd"), node("sdd", "prdd"), node("benchmark")], "Did you mean 'prd'?"),
        (
            [node("prd"), node("sdd"), node("benchmark"), node("notes", name="a']")],
            "cannot be a name",
        ),
        ([node("prd"), node("sdd"), node("benchmark"), node("notes", name="brd")], "another"),
    ],
)
def test_a_mistake_in_the_planners_drawing_is_named(nodes, objection):
    assert objection in check_planner_graph(PlannerGraph(size="large", nodes=nodes))


def test_parallel_modules_must_write_apart():
    def check(*nodes):
        return check_coder_graph(CoderGraph(nodes=nodes), sdd("a", "b"))

    one = node("module", name="a")
    assert check(one, node("module", name="b")) is True
    assert "both may write" in check(one, node("module", name="b", writes=["a/x.py"]))
    assert check(one, node("module", "a", name="b", writes=["a/x.py"])) is True
    assert "not a module of the SDD" in check(node("module", name="c"))
    assert "Nobody builds the module 'b'" in check(one)
    assert check_coder_graph(CoderGraph(nodes=[one]), sdd("a", "b"), revising=True) is True


def test_artifacts_are_checked_by_code_first():
    command = {"id": "R1", "text": "It builds.", "proof": "command"}
    assert check_prd(Prd(**PRD)) is True
    assert "no `command`" in check_prd(Prd(**PRD | {"requirements": [command]}))
    assert "More than one" in check_prd(Prd(**PRD | {"requirements": PRD["requirements"] * 2}))
    assert "unlocks everything" in check_prd(Prd(**PRD | {"may_change": ["**/*"]}))
    assert "is taken" in check_sdd(sdd("integrator"))
