import pytest

from graphlemon.graph.mermaid import mermaid
from graphlemon.graph.references import Reads, reads
from graphlemon.graph.topology import (
    dependencies,
    final_nodes,
    remaining_lengths,
    shape,
    topological_layers,
)


def test_references_are_edges_and_keep_the_manifests_order(with_nodes):
    manifest = with_nodes(
        "node_id: join, value: nodes.a + nodes.z",
        "node_id: z, value: nodes.start",
        "node_id: a, value: 1, depends_on: [start]",
        "node_id: start, value: 1",
        "node_id: alone, agent: nodes.start is prose here",
    ).require()
    assert dependencies(manifest)["join"] == ["z", "a"]
    assert topological_layers(manifest) == [["start", "alone"], ["z", "a"], ["join"]]
    assert final_nodes(manifest) == ["join", "alone"]
    assert remaining_lengths(manifest) == {"join": 1, "z": 2, "a": 2, "start": 3, "alone": 1}


@pytest.mark.parametrize(
    "node",
    [
        "run: [echo, '{{ nodes.up }}']",
        "run: ls, env: {A: '{{ nodes.up }}'}",
        "run: ls, when: nodes.up",
        "run: ls, for_each: nodes.up",
        "run: ls, writes: nodes.up",
        "run: ls, writes: ['{{ nodes.up }}']",
        "run: ls, inputs: {a: nodes.up}",
        "run: ls, verify: [{value: nodes.up}]",
        "run: ls, repeat: {until: nodes.up, max_rounds: 1}",
        "run: ls, repeat: {until_dry: {items: nodes.up}, max_rounds: 1}",
        "run: ls, best_of: {angles: ['{{ nodes.up }}'], criteria: c}",
        "run: ls, best_of: {angles: [a], criteria: '{{ nodes.up }}'}",
        "agent: a, model: '{{ nodes.up }}'",
        "ask: '{% if nodes.up %}a{% endif %}'",
        "plan: '{{ nodes.up }}'",
        "jury: {question: '{{ nodes.up }}', jurors: 1}",
        "jury: {question: q, jurors: 1, brief: '{{ nodes.up }}'}",
        "jury: {question: q, perspectives: {a: '{{ nodes.up }}'}}",
        "jury: {question: q, perspectives: {a: {brief: b, model: '{{ nodes.up }}'}}}",
        "graph: {nodes: [{node_id: a, value: 1, depends_on: [up]}]}",
        "graph: {nodes: [{node_id: a, value: 1}], result: nodes.up + nodes.a}",
    ],
)
def test_a_reference_anywhere_in_a_node_is_read(with_nodes, node):
    manifest = with_nodes("node_id: up, call: m:f", f"node_id: x, {node}").require()
    assert reads(manifest.by_id["x"]).nodes == {"up"}


def test_an_inline_graph_reads_only_what_it_does_not_define(loaded):
    manifest = loaded("""
        inputs: {a: {}, b: {}}
        nodes:
          - {node_id: whole, value: inputs}
          - node_id: x
            inputs: {b: 1}
            graph:
              nodes:
                - {node_id: whole, value: inputs.a + inputs.b}
                - {node_id: y, value: nodes.whole}
    """).require()
    assert reads(manifest.by_id["x"]) == Reads(frozenset(), frozenset("a"))
    assert reads(manifest.by_id["whole"]).inputs is None


@pytest.mark.parametrize(
    ("node", "calls", "more"),
    [
        ("run: ls, for_each: range(3)", 0, False),
        ("agent: a, for_each: [1, 2]", 2, False),
        ("agent: a, for_each: range(3)", 0, True),
        ("agent: a, when: false", 0, False),
        ("agent: a, verify: [{jury: {question: q, jurors: 3}}]", 4, True),
        ("agent: a, best_of: {angles: [a, b], criteria: c, judges: 3}", 5, False),
        ("agent: a, best_of: {angles: [a], criteria: c, judges: 3}", 1, False),
        ("agent: a, best_of: {angles: \"['a', 'b']\", criteria: c, judges: 3}", 1, True),
        ("agent: a, repeat: {until_dry: {items: []}, max_rounds: 5}", 2, True),
        ("graph: {nodes: [{node_id: a, plan: Go.}]}", 1, True),
    ],
)
def test_the_shape_counts_the_fewest_agent_calls(with_nodes, node, calls, more):
    found = shape(with_nodes(f"node_id: x, {node}").require())
    assert (found.agent_calls, found.more_calls) == (calls, more)


def test_a_picture_keeps_ids_and_text_out_of_its_syntax(with_nodes):
    manifest = with_nodes(
        "node_id: end, agent: a, model: '\"] <b>#'",
        "node_id: 外, graph: {nodes: [{node_id: a, value: nodes.end}]}",
    ).require()
    assert mermaid(manifest).splitlines() == [
        "flowchart TD",
        '  n0("end<br/>agent, #34;#93; #60;b#62;#35;")',
        '  subgraph n1["外: graph"]',
        '    n1_0(["a<br/>value"])',
        "  end",
        "  n0 --> n1",
    ]
