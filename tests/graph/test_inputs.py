import socket

import pytest

from graphlemon.errors import BadInput
from graphlemon.graph.inputs import bind_inputs, parse_input
from graphlemon.graph.schemas import mismatch, schema_problem


@pytest.fixture
def manifest(loaded):
    return loaded("""
        inputs:
          base: {type: string, default: main}
          limit: {type: integer}
          note: {type: string, default: null}
        nodes: [{node_id: a, value: 1}]
    """).require()


def test_defaults_fill_in_what_is_not_given(manifest):
    assert bind_inputs(manifest, {"limit": 2}) == {"base": "main", "limit": 2, "note": None}


def test_every_mistake_in_the_inputs_is_named(manifest):
    with pytest.raises(BadInput) as caught:
        bind_inputs(manifest, {"limt": 2, "base": 3})
    unknown, misfit, missing = str(caught.value).splitlines()
    assert "Did you mean 'limit'?" in unknown
    assert "'base' does not fit" in misfit
    assert "'limit' is required" in missing


@pytest.mark.parametrize(
    ("text", "schema", "value"),
    [
        ("1.10", {"type": "string"}, "1.10"),
        ("true", {"type": ["string", "null"]}, "true"),
        ("3", {"type": "integer"}, 3),
        ("3", {"enum": [1, 3]}, 3),
        ("False", {"type": "boolean"}, False),
        ('["a"]', {"type": "array"}, ["a"]),
        ("3", {}, 3),
        ("NaN", {}, "NaN"),
        ("1234567", {"default": "main"}, "1234567"),
    ],
)
def test_a_flag_is_read_by_its_schema(text, schema, value):
    found = parse_input(text, schema)
    assert (found, type(found)) == (value, type(value))


def test_a_flag_that_fits_no_reading_is_refused():
    with pytest.raises(BadInput, match="Write it as JSON"):
        parse_input("a,b", {"type": "array"})


def test_a_mismatch_says_where_and_stays_short():
    schema = {"items": {"properties": {"n": {"type": "integer"}}}}
    reason = mismatch([{"n": 1}, *[{"n": "x" * 100_000}] * 100], schema)
    assert reason.startswith("at [1].n, 'xxx")
    assert reason.endswith("is not of type 'integer'; and more")
    assert len(reason) < 1000
    assert mismatch([{"n": 1}], schema) is None


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        schema = {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"}
        assert "not inside" in schema_problem(schema)
        assert "not inside" in mismatch(1, schema)
        with pytest.raises(BlockingIOError):
            server.accept()
