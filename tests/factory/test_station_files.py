"""A repository's station file is laid over the bundled one."""

import pytest

from graphlemon.errors import BadInput
from graphlemon.factory.backlog import planning
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.stations.wiring import FUNCTIONS
from graphlemon.factory.task import function_named
from graphlemon.library import Library, station_files
from harness import write_files
from shop import agents, codes, do


def loaded(folder, **files):
    write_files(folder, {f".graphlemon/stations/{name}.yaml": text for name, text in files.items()})
    return load_stations(folder, Library.load(folder))


def written(station):
    return {node.node_id: node.model_dump(exclude_unset=True) for node in station.nodes}


def test_bundled_files_name_no_code_and_every_function_is_called(tmp_path):
    for (file,) in station_files(tmp_path).values():
        assert "call:" not in file.read_text()
    calls = {node.call for one in loaded(tmp_path).values() for node in one.walk() if node.call}
    assert set(map(function_named, calls)) == {*FUNCTIONS, planning.CHECK}


@pytest.mark.parametrize(
    ("station", "node", "change", "wanted"),
    [
        ("coder", "fixer", "model: sonnet", lambda old: old | {"model": "sonnet"}),
        ("coder", "fixer", "agent: Mend it.", lambda old: old | {"agent": "Mend it."}),
        ("coder", "fixer", "model: null", lambda old: {k: old[k] for k in old if k != "model"}),
        (
            "coder",
            "writer",
            "inputs: {sdd: inputs.sdd}",
            lambda old: old | {"inputs": old["inputs"] | {"sdd": "inputs.sdd"}},
        ),
        (
            "jury",
            "root_cause",
            "jury: {perspectives: {a: Look., b: Think.}}",
            lambda old: (
                old | {"jury": old["jury"] | {"perspectives": {"a": "Look.", "b": "Think."}}}
            ),
        ),
        (
            "validator",
            "review_jury",
            "jury: {jurors: 5}",
            lambda old: (
                old
                | {
                    "jury": {x: old["jury"][x] for x in ("question", "juror_schema")}
                    | {"jurors": 5}
                }
            ),
        ),
        (
            "validator",
            "review_jury",
            "value: null",
            lambda old: {"node_id": "review_jury", "value": None, "role": "reviewer"},
        ),
        # The factory's own check stays, and stays first.
        ("planner", "prd", "verify: []", lambda old: old | {"verify": old["verify"][:1]}),
        (
            "planner",
            "benchmark",
            "verify: [{run: ./lint}, {call: 'graphlemon.factory.benchmark:check_benchmark'}]",
            lambda old: old | {"verify": [*old["verify"], {"run": "./lint"}]},
        ),
        ("planner", "prd", "output_schema: {type: string}", lambda old: old),
    ],
)
def test_a_file_changes_only_what_it_names(tmp_path, station, node, change, wanted):
    bundled = written(loaded(tmp_path)[station])
    changed = loaded(tmp_path, **{station: f"nodes: [{{node_id: {node}, {change}}}]"})[station]
    assert written(changed) == bundled | {node: wanted(bundled[node])}


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "nodes:\n", "description: Ours.\n"])
def test_a_file_that_names_no_node_changes_none(tmp_path, text):
    bundled = written(loaded(tmp_path)["coder"])
    assert written(loaded(tmp_path, coder=text)["coder"]) == bundled


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("coders", "nodes: []", "no such station"),
        ("jury", "nodes: [{node_id: root_cause, modle: x}]", "model"),
        ("coder", "nodes: [{node_id: fixr, model: x}]", "no node 'fixr'. Did you mean 'fixer'"),
        ("coder", "nodes: [{model: x}]", "node 1 has no `node_id`"),
        ("coder", "nodes: [{node_id: fixer}, {node_id: fixer}]", "'fixer' is there twice"),
        ("coder", "nodes: {fixer: {model: x}}", "`nodes` is a list"),
        ("coder", "- node_id: fixer", "is a mapping"),
        ("coder", "nodes: [{node_id: module, verify: ./lint}]", "verify"),
        ("coder", "nodes: [{node_id: fixer, agent: '{{ inputs.tsak }}'}]", "task"),
        ("coder", "nodes:\n- {node_id: writer}\n- node_id: fixer\n  modle: x", ":4: .*model"),
        ("coder", "nodes: [{node_id: lint, run: ./lint}]", "never run.*validator.yaml"),
        ("validator", "nodes: [{node_id: guard, run: ./guard}]", "factory's gates"),
        ("validator", "nodes: [{node_id: suite, call: 'ours:suite'}]", "factory's gates"),
        ("jury", "nodes: [{node_id: root_cause, jury: {categories: [a, b]}}]", "no route follows"),
    ],
)
def test_a_mistake_is_refused_before_a_task_starts(tmp_path, name, text, cause):
    with pytest.raises(BadInput, match=f"(?s)\\.graphlemon/stations/{name}.yaml.*{cause}"):
        loaded(tmp_path, **{name: text})


def test_an_unread_node_is_placed_in_its_own_file_when_there_are_two(tmp_path):
    write_files(tmp_path, {".graphlemon/stations/coder.yml": "nodes: []"})
    with pytest.raises(BadInput, match=r"coder\.yaml:2: no node reads 'lint'"):
        loaded(tmp_path, coder="nodes:\n- {node_id: lint, run: ./lint}")


def test_check_reads_a_station_as_a_task_would_under_either_suffix(lemon):
    file = lemon.folder / ".graphlemon/stations/validator.yml"
    write_files(file.parent, {file.name: "nodes:\n- {node_id: review, model: haiku}\n"})
    assert lemon("check", file).code == 0
    file.write_text(file.read_text() + "- {node_id: ours, run: ./lint, when: nodes.sute}\n")
    ran = lemon("check", file)
    assert (ran.code, "validator.yml:3: error" in ran.stdout) == (2, True), ran


@pytest.mark.slow
def test_an_added_node_runs_for_the_node_that_reads_it(lemon):
    station = """
nodes:
  - {node_id: style, run: cat STYLE}
  - {node_id: writer, model: haiku, inputs: {style: nodes.style.stdout}}
"""
    files = {".graphlemon/stations/coder.yaml": station, "STYLE": "Name things after fruit.\n"}
    told = ["Make this change.", "never below zero", "Name things after fruit."]
    ran = do(lemon, {"coder@1/writer": codes(expect=told)}, files=files)
    assert (ran["status"], agents(ran)[2]) == ("done", "coder@1/writer"), ran
    assert "haiku" in ran.nodes["coder@1/writer"]["model"]
