"""No schema can make `--script auto` take long."""

import pytest

from clocks import cpu_limit, slow_garbage_collection
from graphlemon.agents.claude_code.answer_tool import offer
from graphlemon.agents.scripted import sample


def chain(levels, names):
    links = {
        f"d{n}": {"properties": {name: {"$ref": f"#/$defs/d{n + 1}"} for name in names}}
        for n in range(levels)
    }
    return {"$ref": "#/$defs/d0", "$defs": links | {f"d{levels}": {"type": "string"}}}


HUGE = {
    "references that double": (chain(40, "ab"), "20,000 parts"),
    "many parts": (
        {"allOf": [{"minLength": 1}] * 1500},
        "nests too deeply",
    ),
    "minItems": ({"minItems": 10**9, "items": {"type": "integer"}}, "over the limit"),
    "minLength": ({"type": "string", "minLength": 10**12}, "2 MB"),
    "minProperties": ({"type": "object", "minProperties": 10**9}, "over the limit"),
    "a long const": ({"minItems": 100, "items": {"const": "x" * 50_000}}, "2 MB"),
}


@pytest.mark.parametrize(("schema", "message"), HUGE.values(), ids=HUGE)
def test_a_huge_answer_is_refused(schema, message):
    with cpu_limit(3), pytest.raises(sample.NoSample, match=message):
        sample.sample(offer(schema))


def test_a_garbage_collection_is_not_held_against_an_answer():
    schema = offer({"minItems": 3000, "items": {"properties": {"n": {"type": "array"}}}})
    expected = sample.sample(schema)
    with slow_garbage_collection(1.2):
        assert sample.sample(schema) == expected
