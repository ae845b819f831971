import pytest

from graphlemon.graph.loader import KnownNames, load_data

ROW = "{type: object, properties: {file: {type: string}, risk: {enum: [low, high]}}}"
UPSTREAM = (
    "node_id: ls, run: ls",
    "node_id: prose, agent: Write.",
    f"node_id: row, agent: Look., output_schema: {ROW}",
    f"node_id: rows, agent: Look., output_schema: {{type: array, items: {ROW}}}",
    f"node_id: maybe, when: nodes.ls.code == 0, agent: Look., output_schema: {ROW}",
    f"node_id: each, for_each: nodes.rows, on_error: continue, agent: Go., output_schema: {ROW}",
    "node_id: votes, for_each: nodes.rows, jury: {question: Real, jurors: 3}",
    "node_id: open, agent: Look., output_schema: {properties: {a: {}}, additionalProperties: true}",
    "node_id: nested, graph: {nodes: [{node_id: last, ask: Go}]}",
    "node_id: my-id, call: m:f",
    "node_id: tree, agent: Look., output_schema: {$ref: '#/$defs/t', $defs: "
    "{t: {type: object, properties: {kids: {type: array, items: {$ref: '#/$defs/t'}}}}}}",
)


@pytest.fixture
def problems(with_nodes):
    """What the checker says of one more node after those above."""
    return lambda node: [
        (problem.severity, problem.message)
        for problem in with_nodes(*UPSTREAM, f"node_id: x, {node}").problems
    ]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("value: nodes.ls.stdot", "Did you mean 'stdout'?"),
        ("value: nodes.row.fil", "Did you mean 'file'?"),
        ("value: nodes.tree.kid", "Did you mean 'kids'?"),
        ("value: nodes.prose.risk", "An output_schema would give it fields"),
        ("value: nodes.rows.file", "map(attribute="),
        ("value: 'nodes.rows[0].fil'", "Did you mean 'file'?"),
        ("value: nodes.rows | map(attribute='fil')", "Did you mean 'file'?"),
        ("value: \"nodes.votes | selectattr('item.fil', 'eq', 1)\"", "Did you mean 'file'?"),
        ("value: nodes.nested.last.aproved", "Did you mean 'approved'?"),
        ("value: nodes.ls | join", "It needs a list"),
        ("value: nodes.my-id", "Write nodes['my-id']"),
        ("value: 'nodes[run.id]'", "without a fixed id"),
        ("value: ls.code", "Did you mean 'nodes.ls'?"),
        ("value: hello", "Text needs quotes of its own"),
        ("value: inputs.base", "Declare it under 'inputs'"),
        ("value: '{{ nodes.ls }}'", "Remove the {{ and }}"),
        ("value: nodes.rows | flaten", "Did you mean 'flatten'?"),
        ("value: \"nodes.rows | selectattr('risk', 'equals', 1)\"", "no test 'equals'"),
        ("value: nodes.x", "cycle x -> x"),
        ("agent: '{{ nodes.ls'", "bad syntax"),
        ("agent: '{% for r in nodes.rows %}{{ r.fil }}{% endfor %}'", "Did you mean 'file'?"),
        ("agent: '{{ item.fil }}', for_each: nodes.rows", "Did you mean 'file'?"),
        ("agent: '{{ rejection }}'", "has 'verify' or 'writes'"),
        ("agent: '{{ output }}', repeat: {until: true, max_rounds: 1}", "only in 'until'"),
        ("agent: Go., skills: [reveiw]", "Did you mean 'review'?"),
        ("agent: Go., profile: codr", "Did you mean 'coder'?"),
        ("agent: Go., model: '{{ size }}'", "unknown name 'size'"),
        ("agent: Go., writes: src/**", 'Globs go in a list: ["src/**"]'),
        ("run: 'echo {{ nodes.prose }}'", "in env"),
        ("run: ls, depends_on: [pros]", "Did you mean 'prose'?"),
        ("run: ls, for_each: nodes.ls", "Did you mean its 'lines'?"),
        ("run: ls, for_each: 3", "range(3)"),
        ("run: ls, for_each: [1], when: item == 1", "not in its 'when'"),
        ("run: ls, when: nodes.rows", "needs true or false"),
        ("run: ls, when: yes", "Write true or false"),
        ("run: ls, verify: [{value: output.cod == 0}]", "Did you mean 'code'?"),
        ("run: ls, verify: [{jury: {question: q, jurors: 1, categories: [a, b]}}]", "'pass'"),
        ("run: ls, repeat: {until_dry: {items: output.code}, max_rounds: 2}", "needs a list"),
        (
            "value: nodes.rows, repeat: {until_dry: {items: output, key: [fil]}, max_rounds: 2}",
            "Did you mean 'file'?",
        ),
        ("graph: {inputs: {n: {}}, nodes: [{node_id: a, value: 1}]}", "the input 'n'"),
        (
            "inputs: {r: nodes.row}, graph: {nodes: [{node_id: a, value: inputs.r.fil}]}",
            "Did you mean 'file'?",
        ),
        (
            "inputs: {n: 1}, graph: {inputs: {n: {type: string}}, nodes: [{node_id: a, value: 1}]}",
            "does not fit",
        ),
    ],
)
def test_what_would_fail_at_run_time_is_an_error(problems, node, message):
    [(severity, said)] = problems(node)
    assert severity == "error"
    assert message in said


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("run: ls, depends_on: [prose]", "neither data nor a commit"),
        ("run: ls, for_each: nodes.each | compact", "pipeline"),
        ("run: ls, for_each: nodes.rows, writes: [src/]", "items overlap"),
        ("writes: [src/], graph: {nodes: [{node_id: a, run: ls}]}", "changes are dropped"),
        ("run: ls, writes: [../other/]", "matches nothing"),
        ("value: nodes.maybe.file", "null if 'maybe' is skipped"),
        ("value: nodes.each | map(attribute='file')", "null if 'each' fails"),
        ("value: nodes.row.risk == 'hihg'", "Did you mean 'high'?"),
        ("value: \"nodes.row.risk in ['low', 'medium']\"", "'medium'"),
        ("value: \"nodes.votes | rejectattr('category', 'eq', 'failed')\"", "Did you mean 'fail'?"),
        ("value: {a: nodes.ls}", "stays text"),
        ("run: ls, output_schema: {type: object, requried: [a]}", "Did you mean 'required'?"),
    ],
)
def test_what_is_doubtful_is_a_warning(problems, node, message):
    [(severity, said)] = problems(node)
    assert severity == "warning"
    assert message in said


@pytest.mark.parametrize(
    "node",
    [
        "value: nodes.open.anything.at.all",
        "value: \"nodes['my-id'].anything\"",
        "value: 'nodes.tree.kids[0].kids'",
        "value: nodes.row.extra | default(1)",
        "value: nodes.row.extra if nodes.row.extra is defined else 1",
        "value: nodes.row.extra if 'extra' in nodes.row else 1",
        "value: \"nodes.rows | selectattr('extra', 'defined') | map(attribute='extra')\"",
        "value: nodes.maybe.file if nodes.maybe else ''",
        "value: nodes.maybe.file | default('')",
        "value: (nodes.maybe | coalesce(nodes.row)).file",
        "value: nodes.maybe.file, when: nodes.maybe is not none",
        "value: nodes.maybe.file, when: nodes.ls.code == 0",
        "value: nodes.each | compact | map(attribute='file')",
        "value: \"nodes.votes | selectattr('category', 'eq', 'inconclusive')\"",
        "value: item.b, for_each: [{a: 1}, {b: 2}]",
        "value: nodes.each | length, for_each: nodes.each",
        "value: nodes.ls.code-1",
        "agent: 'See nodes.my-id and ${#a} {{ run.base }}'",
        "run: ls, depends_on: [prose], inputs: {text: nodes.prose}",
        "run: ls, best_of: {angles: [a], criteria: c}, model: opus",
        "graph: {nodes: [{node_id: ls, value: nodes.row}, {node_id: b, value: nodes.ls.file}]}",
        "for_each: nodes.rows, graph: {nodes: [{node_id: a, value: item.file}]}",
    ],
)
def test_sound_nodes_draw_no_remark(problems, node):
    assert problems(node) == []


def test_every_cycle_is_named(with_nodes):
    result = with_nodes(
        "node_id: a, value: nodes.b",
        "node_id: b, graph: {nodes: [{node_id: inner, value: nodes.a}]}",
        "node_id: c, run: ls, depends_on: [d]",
        "node_id: d, run: ls, verify: [{value: nodes.c.code == 0}]",
    )
    first, second = (problem.message for problem in result.problems)
    assert "a -> b -> a" in first
    assert "c -> d -> c" in second


def test_an_id_may_be_used_once(with_nodes):
    [problem] = with_nodes("node_id: a, value: 1", "node_id: a, value: 2").problems
    assert (problem.line, "earlier node" in problem.message) == (3, True)


@pytest.mark.parametrize(
    ("second", "overlaps"),
    [
        ("writes: [src/a.py]", True),
        ("writes: ['**']", True),
        ("writes: [docs/]", False),
        ("writes: [src/vendor/a.py]", False),
        ("writes: [src/a.py], depends_on: [between]", False),
    ],
)
def test_only_parallel_writers_of_the_same_paths_are_warned(with_nodes, second, overlaps):
    result = with_nodes(
        "node_id: a, run: ls, writes: [src/, '!src/vendor/']",
        "node_id: between, run: ls, depends_on: [a]",
        f"node_id: b, run: ls, {second}",
    )
    assert ["overlap" in each.message for each in result.problems] == [True] * overlaps
    assert result.manifest is not None


def test_a_file_graph_is_handed_only_what_it_takes(with_nodes, write):
    write("inputs: {base: {default: main}}\nnodes: [{node_id: a, value: 1}]", "inner.yaml")
    [problem] = with_nodes("node_id: a, graph: inner.yaml, inputs: {bse: 1}").problems
    assert "Did you mean 'base'?" in problem.message


def test_too_many_literal_items_are_refused():
    data = {"nodes": [{"node_id": "a", "value": 1, "for_each": [0] * 100_001}]}
    [problem] = load_data(data, KnownNames()).problems
    assert "limit of 100,000 items" in problem.message


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("text: '{{ nodes.row.fil }}'", "Did you mean 'file'?"),
        ("value: failures.eech", "Did you mean 'each'?"),
        ("value: failures.each | map(attribute='eror')", "Did you mean 'error'?"),
        ("value: failures", "without a fixed id"),
        ("value: failures.x", "cycle x -> x"),
        ("value: nodes.ls.stdout | patches | map(attribute='fil')", "Did you mean 'file'?"),
        ("agent: Go., best_of: {angles: nodes.prose, criteria: Good.}", "needs a list"),
        ("agent: Go., best_of: {angles: Be brief., criteria: Good.}", "Angles go in a list"),
    ],
)
def test_reports_failures_and_computed_angles_are_checked_too(problems, node, message):
    [(severity, said)] = problems(node)
    assert severity == "error"
    assert message in said
