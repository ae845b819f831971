import copy
import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from clocks import cpu_limit
from graphlemon.graph.documents import read_data
from graphlemon.graph.editor_schema import manifest_schema
from graphlemon.graph.loader import InvalidGraph, KnownNames, load, load_data
from graphlemon.graph.mermaid import mermaid
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.topology import remaining_lengths, shape

EVERYTHING = Path(__file__).with_name("everything.yaml")
KNOWN = KnownNames(skills=["review"], profiles=["coder"])


def only_message(result):
    [problem] = result.problems
    return problem.message


def test_the_whole_language_loads_cleanly_and_survives_freezing():
    result = load(EVERYTHING, KNOWN)
    assert result.problems == []
    frozen = json.dumps(result.manifest.model_dump(mode="json", exclude_unset=True))
    thawed = Manifest.model_validate(json.loads(frozen))
    assert thawed == result.manifest
    assert (
        " ".join(node.kind for node in thawed.nodes) == "run agent jury graph call plan ask value"
    )
    assert thawed.by_id["changed"].timeout_seconds == 90
    assert thawed.by_id["mended"].writes_anywhere
    assert list(thawed.by_id["mended"].graph.nodes[0].verify[2].jury.seats)[-1] == "juror3"


def test_null_false_and_empty_are_literals(with_nodes):
    [node] = with_nodes("node_id: a, value: null, when: false, for_each: []").require().nodes
    assert node.kind == "value"
    assert (node.has("when"), node.has("for_each"), node.has("repeat")) == (True, True, False)


def test_json_as_programs_write_it_is_accepted(loaded):
    text = '{"nodes": [{"node_id": "a", "agent": "x", "model": null, "retries": 2.0}]}'
    [node] = loaded(text, "graph.json").require().nodes
    assert (node.has("model"), repr(node.retries)) == (False, "2")


def test_a_copy_of_a_node_forgets_what_was_derived_from_the_original():
    graph = Manifest(nodes=[Node(node_id="a", run="true", writes=["a"])])
    assert graph.writes_anywhere
    assert not graph.model_copy(update={"nodes": [Node(node_id="a", value=1)]}).writes_anywhere


def test_words_of_a_command_stay_as_typed(with_nodes):
    nodes = with_nodes("node_id: a, run: [uv, 3.10, 007], env: {CI: true}", "node_id: b, run: true")
    first, second = nodes.require().nodes
    assert (first.run, first.env, second.run) == (["uv", "3.10", "007"], {"CI": "true"}, "true")


def test_all_problems_come_at_once_each_on_its_line(loaded):
    result = loaded("""
        nodes:
          - node_id: findings
            agnet: Look.
            timeout: soon
          - node_id: report
            for_each: nodes.findings
            repeat: {until: round > 1}
            agent: "{{ item }} {{ round }} {{ nodes.findngs }}"
    """)
    assert [(problem.line, problem.message) for problem in result.problems] == [
        (3, "'findings' has the unknown key 'agnet'. Did you mean 'agent'?"),
        (
            4,
            "'findings' has a mistake: timeout is 'soon'. "
            "Write seconds or a duration (90s, 10m, 2h), up to a year.",
        ),
        (7, "'report' needs 'repeat.max_rounds'. Add it."),
        (8, "'report' reads nodes.findngs, which does not exist. Did you mean 'findings'?"),
    ]
    with pytest.raises(InvalidGraph, match=r"graph\.yaml:3: 'findings' has") as caught:
        result.require()
    assert caught.value.problems == result.problems


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("node_id: a", "has no kind"),
        ("value: 1", "Node 1 needs 'node_id'"),
        ("id: a, value: 1", "Did you mean 'node_id'?"),
        ("node_id: 007, value: 1", 'write "007"'),
        ("node_id: a/b, value: 1", "holds '/'"),
        ('node_id: "a\\e", value: 1', "'a\\x1b' has a mistake"),
        ("node_id: a, value: 1, run: x", "both 'value' and 'run'"),
        ("node_id: a, agent: ", "nothing after 'agent'"),
        ("node_id: a, run: x, verify: ", "nothing after 'verify'"),
        ("node_id: a, run: x, retries: '1'", "Remove the quotes"),
        ("node_id: a, agent: {Note: this}", "needs quotes"),
        ("node_id: a, run: x, model: m", "applies only beside agent, plan, jury or best_of"),
        ("node_id: a, run: x, strays: drop", "applies only beside writes"),
        ("node_id: a, run: x, max_rounds: 3", "belongs under 'repeat'"),
        ("node_id: a, run: x, retries: true", "must be a whole number, not true"),
        ("node_id: a, run: x, depends_on: b", "Put it in [ ]"),
        ("node_id: a, run: x, on_error: skip", "Choose 'fail' or 'continue'"),
        ("node_id: a, call: m:f, writes: [a]", "engine's process"),
        ("node_id: a, call: f", "module:function"),
        ("node_id: a, jury: {question: q}", "exactly one of 'perspectives' and 'jurors'"),
        ("node_id: a, jury: {question: q, jurors: 3, catgories: []}", "Did you mean 'categories'?"),
        ("node_id: a, jury: {question: q, jurors: 3, categories: [a, inconclusive]}", "split vote"),
        ("node_id: a, run: x, verify: [{run: y, writes: [a]}]", "Check 1 of 'a' has 'writes'"),
        ("node_id: a, run: x, verify: [make test]", "such as 'run: make test'"),
        ("node_id: a, run: x, output_schema: {type: list}", "Did you mean 'array'?"),
        ("node_id: a, run: x, output_schema: {$ref: '#/$defs/x'}", "not inside this schema"),
        ("node_id: a, run: x, output_schema: absent.json", "names the file 'absent.json'"),
        ("node_id: a, graph: {closed: true, nodes: [{node_id: b, value: 1}]}", "key 'closed'"),
    ],
)
def test_one_mistake_gets_one_message_in_the_authors_terms(with_nodes, node, message):
    result = with_nodes(node)
    assert message in only_message(result)
    assert result.manifest is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("- node_id: a", "is a list"),
        ("name: a", "needs 'nodes'"),
        ("nodes: {a: {run: x}}", "Start each item with '- '"),
        ("inputs: {v: {type: string, default: 1.10}}\nnodes: [{node_id: a, value: 1}]", "quotes"),
        ("nodes:\n- node_id: a\n  agent: Mend issue #12", "for a comment"),
    ],
)
def test_a_mistake_in_the_document_is_named(loaded, text, message):
    assert message in only_message(loaded(text))


def test_files_are_found_from_the_file_that_names_them(loaded, write, tmp_path):
    write('{"type": "integer"}', "parts/n.json")
    write("nodes: [{node_id: n, run: x, output_schema: n.json}]", "parts/inner.yaml")
    manifest = loaded("""
        nodes:
          - {node_id: file, graph: parts/inner.yaml}
          - {node_id: inline, graph: {nodes: [{node_id: n, value: 1}]}}
    """).require()
    file, inline = (node.graph for node in manifest.nodes)
    assert file.nodes[0].output_schema == {"type": "integer"}
    assert (file.closed, file.folder) == (True, tmp_path.resolve() / "parts")
    assert (inline.closed, inline.folder) == (False, tmp_path.resolve())


def test_a_file_graph_sees_no_outer_name_and_is_blamed_itself(with_nodes, write):
    inner = write("nodes:\n- {node_id: n, value: nodes.outer}", "inner.yaml")
    result = with_nodes(
        "node_id: outer, value: 1", "node_id: a, graph: inner.yaml", "node_id: b, graph: inner.yaml"
    )
    [problem] = result.problems
    assert str(problem).startswith(f"{inner}:2: 'n' reads nodes.outer, which does not exist")


def test_an_include_cycle_is_named(with_nodes, write):
    write("nodes: [{node_id: back, graph: graph.yaml}]", "other.yaml")
    message = only_message(with_nodes("node_id: a, graph: other.yaml"))
    assert "graph.yaml -> other.yaml -> graph.yaml" in message


def test_includes_count_towards_the_size_limit_each_time(with_nodes, write):
    write("nodes: [{node_id: a, value: 1}]", "9.yaml")
    for level in range(9):
        nodes = [{"node_id": f"n{n}", "graph": f"{level + 1}.yaml"} for n in range(10)]
        write(json.dumps({"nodes": nodes}), f"{level}.yaml")
    assert "limit of 2 MB" in only_message(with_nodes("node_id: a, graph: 0.yaml"))


def test_graphs_nest_sixteen_deep_and_no_deeper():
    graph = {"nodes": [{"node_id": "a", "value": 1}]}
    for _ in range(16):
        graph = {"nodes": [{"node_id": "a", "graph": graph}]}
    assert load_data(graph, KNOWN).problems == []
    deeper = {"nodes": [{"node_id": "a", "graph": graph}]}
    assert "limit of 16 levels" in only_message(load_data(deeper, KNOWN))


@pytest.mark.parametrize(
    "node",
    [
        {"call": "m:f"},
        {"graph": "inner.yaml"},
        {"run": "x", "output_schema": "schema.json"},
        {"run": "x", "verify": [{"call": "m:f"}]},
        {"graph": {"nodes": [{"node_id": "b", "call": "m:f"}]}},
    ],
)
def test_a_drawn_graph_can_name_no_file_and_no_function(write, tmp_path, node):
    write("nodes: [{node_id: a, value: 1}]", "inner.yaml")
    write("{}", "schema.json")
    data = {"nodes": [{"node_id": "a", **node}]}
    assert load_data(data, KNOWN, folder=tmp_path).problems == []
    assert load_data(data, KNOWN, folder=tmp_path, drawn=True).manifest is None


@pytest.mark.slow
def test_a_chain_of_ten_thousand_nodes_loads():
    nodes = [{"node_id": f"n{n}", "value": f"nodes.n{n + 1} + 1"} for n in range(9999)]
    manifest = load_data({"nodes": [*nodes, {"node_id": "n9999", "value": 0}]}, KNOWN).require()
    assert len(shape(manifest).layers) == remaining_lengths(manifest)["n9999"] == 10_000


def test_a_flood_of_errors_ends_the_check():
    with cpu_limit(3):
        result = load_data({"nodes": [{"node_id": f"n{n}"} for n in range(50_000)]}, KNOWN)
        assert "stops at 200 errors" in result.problems[-1].message


def places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def test_no_damage_to_a_manifest_makes_the_loader_raise():
    original, chance = read_data(EVERYTHING), random.Random(1)
    junk = [None, True, -1, 1.5, "", "x", "{{", "nodes.note", [], [[]], {}, {"a": None}]
    junk += [owner[key] for owner, key in places(original)]
    keys = [*Node.model_fields, "x"]
    for _ in range(200):
        data = copy.deepcopy(original)
        for owner, key in chance.sample(list(places(data)), 2):
            moved = isinstance(owner, dict) and chance.random() < 0.3
            value = chance.choice(junk[:12] if chance.random() < 0.6 else junk)
            owner[chance.choice(keys) if moved else key] = copy.deepcopy(value)
        result = load_data(data, KNOWN)
        errors = [problem for problem in result.problems if problem.severity == "error"]
        assert (result.manifest is None) == bool(errors)
        if result.manifest:
            frozen = result.manifest.model_dump(mode="json", exclude_unset=True)
            assert mermaid(Manifest.model_validate(frozen)) == mermaid(result.manifest)


@pytest.mark.parametrize(
    ("node", "valid"),
    [
        ({"graph": "inner.yaml", "input_schema": "in.json"}, True),
        ({"run": ["sleep", 1], "env": {"CI": True}}, True),
        ({"value": None}, True),
        ({}, False),
        ({"agent": None}, False),
        ({"agent": "a", "run": "b"}, False),
        ({"agent": "a", "modle": "b"}, False),
        ({"run": "a", "model": "b"}, False),
        ({"run": "a", "verify": [{"ask": "b"}]}, False),
        ({"graph": {"closed": True, "nodes": [{"node_id": "b", "value": 1}]}}, False),
    ],
)
def test_the_editor_schema_accepts_what_authors_may_write(node, valid):
    validator = Draft202012Validator(manifest_schema())
    assert validator.is_valid({"nodes": [{"node_id": "a", **node}]}) == valid


def test_the_editor_schema_accepts_the_whole_language():
    Draft202012Validator.check_schema(manifest_schema())
    assert Draft202012Validator(manifest_schema()).is_valid(read_data(EVERYTHING))
