"""A `run` node on an agent's commit is confined, unless it opts out."""

import json
import socket
from types import SimpleNamespace

import pytest

from graphlemon.engine import user_text
from graphlemon.engine.scope import Scope
from graphlemon.graph.loader import KnownNames, load_data
from graphlemon.graph.models import Node
from graphlemon.jobs.toolchains import named_in
from process.sandboxes import require_sandbox

# It prints nothing where it is confined.
PROBE = "echo $PLAIN"
EDIT = [{"write": "f", "content": "an agent's\n"}, {"answer": "Done."}]
CONNECT = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])), 5)"


@pytest.fixture
def project(engine, monkeypatch):
    require_sandbox()
    engine.repository({"f": "base\n", "connect.py": CONNECT})
    monkeypatch.setenv("PLAIN", "mine")


def probe(after, **keys):
    return {"node_id": f"after_{after}", "run": PROBE, "depends_on": [after], **keys}


def toucher(name, **keys):
    return {"node_id": name, "run": f"echo {name} > {name}", "writes": [name], **keys}


def unconfined(view):
    probes = (node for node in view.nodes if node.path.startswith("after_") and node.kind == "run")
    return {node.path for node in probes if node.output["lines"] == ["mine"]}


def test_an_agents_change_confines_all_that_follows_it_also_after_a_resume(engine, project):
    editor = {"node_id": "edit", "agent": "Go.", "writes": ["f"], "for_each": [1]}
    rivals = [
        {"node_id": side, "run": f"echo {side} > g", "writes": ["g"]} for side in ("left", "right")
    ]
    nodes = [
        toucher("own", repeat={"until": True, "max_rounds": 1}),
        {"node_id": "idle", "agent": "Look.", "writes": ["f"], "depends_on": ["own"]},
        toucher("other"),
        {"node_id": "clean", "value": 1, "depends_on": ["idle", "other"]},
        {"node_id": "nested", "graph": {"nodes": [editor]}},
        toucher("on_top", depends_on=["nested"], sandbox=False),
        {"node_id": "mixed", "value": 1, "depends_on": ["on_top", "other"]},
        {"node_id": "resolved", "graph": {"nodes": rivals}},
    ]
    probes = [probe(name) for name in ("clean", "nested", "mixed", "resolved")]
    probes += [probe("on_top", sandbox=False), probe("own", sandbox=True)]
    resolution = [{"write": "g", "content": "both\n"}, {"answer": {"resolved": True, "note": ""}}]
    turns = {"idle": [{"answer": "Fine."}], "nested/*": EDIT, "*:resolve*": resolution}
    view = engine.run({"nodes": nodes + probes}, script={"nodes": turns})
    assert (view.failures, unconfined(view)) == ([], {"after_clean", "after_on_top"})

    view = engine.resume(from_path=[one["node_id"] for one in probes])
    assert (view.failures, unconfined(view)) == ([], {"after_clean", "after_on_top"})
    assert (engine.starts()["after_nested"], engine.starts()["nested"]) == (2, 1)


def test_a_confined_node_gets_what_the_user_names_and_is_told_how_to_get_more(
    engine, project, tmp_path
):
    for name in ("typed", "written", "answered"):
        (tmp_path / name).write_text(f"{name}\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        connect = f"python3 connect.py {port}"
        reading = f'cat "$TYPED" {tmp_path}/written "$ANSWERED" {engine.folder}/f -; git status -s'
        env = {"TYPED": "{{ inputs.file }}", "ANSWERED": "{{ nodes.edit }}"}
        after = {"depends_on": ["edit"], "run": connect}
        nodes = [
            {"node_id": "edit", "agent": "Go.", "writes": ["f"]},
            {"node_id": "read", "run": reading, "env": env, "inputs": {"n": 1}},
            {"node_id": "handed", **after, "env": {"DB": f"postgres://127.0.0.1:{port}/shop"}},
            {"node_id": "tolerant", **after, "ok_codes": [1]},
            {"node_id": "deploy", **after},
        ]
        graph = {"inputs": {"file": {}}, "nodes": nodes}
        turns = {"edit": [EDIT[0], {"answer": str(tmp_path / "answered")}]}
        view = engine.run(graph, {"file": str(tmp_path / "typed")}, script={"nodes": turns})
        assert view.node("read").output["lines"] == ["typed", "written", '{"n": 1}']
        assert view.node("tolerant").output.keys() == {"code", "stdout", "stderr", "lines"}
        [failure] = view.failures
        assert failure["path"] == "deploy"
        assert "`sandbox: false`" in failure["error"]
        assert f'network = ["localhost:{port}"]' in failure["error"]

        nodes[-1]["sandbox"] = False
        assert engine.resume(graph=graph).status == "done"
    assert engine.starts()["edit"] == 1


def test_a_deploy_into_the_home_fails_and_is_not_lost_unseen(engine, project):
    lines = {
        "named": "mkdir -p ~/.local/bin && cp f ~/.local/bin/f",
        "unnamed": "cd && mkdir www",
        "cache": "cd && mkdir .tool",
    }
    nodes = [{"node_id": "edit", "agent": "Go.", "writes": ["f"]}]
    nodes += [{"node_id": name, "run": run, "depends_on": ["edit"]} for name, run in lines.items()]
    nodes += [{"node_id": "meant", "run": lines["unnamed"], "sandbox": True}]
    view = engine.run({"nodes": nodes}, script={"nodes": {"edit": EDIT}})
    errors = {failure["path"]: failure["error"] for failure in view.failures}
    assert errors.keys() == {"named", "unnamed"}
    assert "~/.local/bin/f" in errors["named"]
    assert "wrote ~/www in a home of its own" in errors["unnamed"]
    assert "`sandbox: false`" in errors["unnamed"]


def test_a_check_past_a_cap_rejects_and_only_the_user_is_told_of_the_sandbox(engine, project):
    (engine.folder / ".graphlemon").mkdir()
    (engine.folder / ".graphlemon/config.toml").write_text("max_processes = 40\n")
    swarm = 'grep -q agent f && for n in $(seq 60); do sleep 60 & done; wait; [ "$PLAIN" ]'
    node = {"node_id": "a", "agent": "Go.", "writes": ["f"], "verify": [{"run": swarm}]}
    turns = {
        "a": EDIT,
        "a~2": [{"write": "f", "content": "calm\n", "expect": ["max_processes"]}, EDIT[1]],
        "a~3": [EDIT[1] | {"expect": ["exited with 1"], "forbid": ["sandbox: false"]}],
    }
    graph = {"nodes": [node | {"regenerate": 2}]}
    [failure] = engine.run(graph, script={"nodes": turns}).failures
    assert "rejected 3 times" in failure["error"]
    assert "`sandbox: false`" in failure["error"]


def test_with_the_sandbox_off_a_node_keeps_the_users_variables(engine, monkeypatch):
    engine.repository({".graphlemon/config.toml": 'sandbox = "off"\n'})
    monkeypatch.setenv("DEPLOY_TOKEN", "short")
    node = {"node_id": "a", "run": "echo $DEPLOY_TOKEN", "sandbox": True}
    assert engine.run({"nodes": [node]}).result["a"]["lines"] == ["short"]


def opened(scope, run):
    lines = user_text.of_command(scope, Node(node_id="a", run=run)).lines
    return {str(path) for path in named_in(lines) if "\ufffd" not in str(path)}


@pytest.mark.parametrize(
    ("run", "paths"),
    [
        ("# Don't ask.\n/tools/check --all", {"/tools/check"}),
        (["{{ inputs.venv }}/bin/pytest"], {"/venv/bin/pytest"}),
        (["{% if inputs.venv %}/tools/check{% endif %}"], {"/tools/check"}),
        (["sh", "-c", "/tools/check {{ nodes.a }} /data/{{ item }}"], {"/tools/check"}),
        (["{{ inputs.venv ~ nodes.a }}", "{{ inputs.unknown }}"], set()),
    ],
)
def test_only_what_the_user_wrote_names_a_path(run, paths):
    scope = Scope(SimpleNamespace(), SimpleNamespace(), user_inputs={"venv": "/venv"})
    assert {path for path in opened(scope, run) if " " not in path} == paths
    assert opened(scope.but(user_inputs=None), run) == set()


def test_a_nested_graphs_input_is_the_users_only_if_it_came_from_them():
    outer = Scope(SimpleNamespace(), SimpleNamespace(), user_inputs={"a": "/a", "b": "/b"})
    node = Node(node_id="n", value=1, inputs={"b": "nodes.agent", "c": "inputs.a ~ '/c'"})
    inner = user_text.entering(outer, node, {"b": "/answer", "c": "/a/c", "d": "/default"})
    words = [f"{{{{ inputs.{name} }}}}" for name in "abcd"]
    assert opened(inner, words) == {"/a", "/a/c", "/default"}


@pytest.mark.parametrize(
    ("node", "drawn", "complaint"),
    [
        ({"agent": "Go.", "sandbox": False}, False, "applies only beside run"),
        ({"run": "true", "sandbox": "off"}, False, "sandbox"),
        ({"run": "true", "sandbox": False}, True, "a drawn graph may not"),
        ({"value": 1, "verify": [{"run": "true", "sandbox": False}]}, True, "drawn graph may not"),
    ],
)
def test_the_key_is_refused_off_a_command_and_in_a_drawing(node, drawn, complaint):
    loaded = load_data({"nodes": [{"node_id": "a", **node}]}, KnownNames(), drawn=drawn)
    assert loaded.manifest is None
    assert complaint in json.dumps([problem.message for problem in loaded.problems])


def test_a_path_to_write_that_is_not_there_is_told_at_the_start(lemon):
    require_sandbox()
    lemon.repository({".graphlemon/config.toml": 'write_paths = ["~/new", "."]'})
    said = lemon("run", lemon.save("nodes: [{node_id: a, value: 1}]")).stderr
    assert (said.count("does not exist"), "names ~/new" in said) == (1, True)
