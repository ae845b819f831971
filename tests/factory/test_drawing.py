import pytest

from graphlemon.errors import BadInput
from graphlemon.factory.artifacts import check_prd, check_sdd
from graphlemon.factory.drawing import check_coder_drawing, check_planner_drawing
from graphlemon.factory.stations import load_stations
from graphlemon.library import Library
from harness import write_files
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
    return {"overview": "", "modules": [{"name": n, "writes": [f"{n}/"], **same} for n in names]}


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
    assert objection in check_planner_drawing({"size": "large", "nodes": nodes})


def test_parallel_modules_must_write_apart():
    def check(*nodes):
        return check_coder_drawing({"nodes": nodes}, sdd("a", "b"))

    one = node("module", name="a")
    assert check(one, node("module", name="b")) is True
    assert "both may write" in check(one, node("module", name="b", writes=["a/x.py"]))
    assert check(one, node("module", "a", name="b", writes=["a/x.py"])) is True
    assert "not a module of the SDD" in check(node("module", name="c"))
    assert "Nobody builds the module 'b'" in check(one)
    assert check_coder_drawing({"nodes": [one]}, sdd("a", "b"), revising=True) is True


def test_artifacts_are_checked_by_code_first():
    command = {"id": "R1", "text": "It builds.", "proof": "command"}
    assert check_prd(PRD) is True
    assert "no `command`" in check_prd(PRD | {"requirements": [command]})
    assert "More than one" in check_prd(PRD | {"requirements": PRD["requirements"] * 2})
    assert "unlocks everything" in check_prd(PRD | {"may_change": ["**/*"]})
    assert "is taken" in check_sdd(sdd("integrator"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("jury", "nodes: [{node_id: other, value: 1}]", "needs the nodes amendment, root_cause"),
        ("coders", "nodes: []", "no such station"),
        ("jury", "nodes: [{node_id: root_cause, agnet: x}]", "agent"),
    ],
)
def test_a_repositorys_station_is_checked_before_a_task_starts(tmp_path, name, text, cause):
    write_files(tmp_path, {f".graphlemon/stations/{name}.yaml": text})
    with pytest.raises(BadInput, match=cause):
        load_stations(tmp_path, Library.load(tmp_path))
