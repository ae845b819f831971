"""Any schema gets past the binary and the API, and `--script auto` can answer it."""

import pytest
from jsonschema import Draft202012Validator, validate

from graphlemon.agents.claude_code.answer_tool import offer, unwrap, wrap
from graphlemon.agents.protocol import Ending
from graphlemon.agents.scripted.sample import sample

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "required": list(properties), "properties": properties}


CASES = {
    "null": ({"type": "null"}, None),
    "anything": ({}, [1, "two"]),
    "true": (True, False),
    "top-level oneOf": ({"oneOf": [record(a=WHOLE), record(b=TEXT)]}, {"b": "x"}),
    "top-level allOf": (
        {"type": "object", "allOf": [record(a=WHOLE), record(b=TEXT)]},
        {"a": 1, "b": ""},
    ),
    "odd names": (record(**{"名前": TEXT, "a b": WHOLE}), {"名前": "x", "a b": 1}),
    "fields named like keywords": (
        record(answer=TEXT, pattern=TEXT, **{"x-y": {"const": {"$ref": "#"}}}),
        {"answer": "a", "pattern": "b", "x-y": {"$ref": "#"}},
    ),
    "unions keep their types": (
        record(
            a={"anyOf": [WHOLE, TEXT]},
            b={"anyOf": [TEXT, {"type": "null"}]},
            c={"type": ["integer", "string"]},
        ),
        {"a": "7", "b": None, "c": "8"},
    ),
    "keywords that the binary rejects": (
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$id": "urn:example:pair",
            "x-note": 1,
            "discriminator": {"propertyName": "kind"},
            "type": "array",
            "prefixItems": [WHOLE, {"type": "string", "format": "date", "pattern": r"(?P<y>\d)\-"}],
            "items": False,
        },
        [1, "2020-01-01"],
    ),
    "an old draft": (
        {
            "$schema": "http://json-schema.org/draft-04/schema#",
            "type": "array",
            "items": [{"type": "integer", "minimum": 1, "exclusiveMinimum": True}, TEXT],
        },
        [2, "x"],
    ),
    "references": (
        {
            "type": "array",
            "items": record(
                a={"$ref": "#/definitions/a"}, b={"$ref": "#/items/properties/a"}, c={"$ref": "#c"}
            ),
            "definitions": {"a": {"enum": ["x", "y"]}},
            "$defs": {"c": {"$anchor": "c", "type": "integer", "minimum": 5}},
        },
        [{"a": "x", "b": "y", "c": 5}],
    ),
    "a list of itself": ({"type": "array", "items": {"$ref": "#"}}, [[], [[]]]),
    "a tree": (
        {
            "$ref": "#/$defs/t",
            "$defs": {"t": record(next={"anyOf": [{"$ref": "#/$defs/t"}, {"type": "null"}]})},
        },
        {"next": {"next": None}},
    ),
    "open names": (
        {"type": "object", "patternProperties": {"^x": WHOLE}, "additionalProperties": False},
        {"x1": 1},
    ),
    "bounds": (
        record(
            a={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
            b={"type": "integer", "maximum": -3, "multipleOf": 2},
            c={"type": "array", "minItems": 3, "uniqueItems": True, "items": TEXT},
            d={"type": "string", "minLength": 8},
            e={"type": "string", "pattern": "^R[0-9]$", "examples": ["R1"]},
        ),
        {"a": 0.5, "b": -4, "c": ["a", "b", "c"], "d": "12345678", "e": "R2"},
    ),
}
each_case = pytest.mark.parametrize(("schema", "answer"), CASES.values(), ids=CASES)


@each_case
def test_an_answer_comes_back_as_it_was_given(bench, schema, answer):
    result = bench.run([{"answer": answer}], output_schema=schema)
    assert (result.ending, result.error, result.output) == (Ending.DONE, "", answer)
    assert not bench.logged("error")


@each_case
def test_the_offered_schema_accepts_what_the_original_does(schema, answer):
    offered = offer(schema)
    Draft202012Validator(offered).validate(wrap(answer, offered))


@each_case
def test_an_automatic_answer_fits(schema, answer):
    offered = offer(schema)
    validate(unwrap(sample(offered), offered), schema)


def test_an_automatic_answer_takes_the_first_choice_and_fills_lists():
    schema = record(verdict={"enum": ["pass", "fail"]}, n={"default": 9}, all={"items": WHOLE})
    assert sample(offer(schema)) == {"verdict": "pass", "n": 9, "all": [1]}


def test_the_model_is_told_the_keywords_that_the_tool_cannot_hold():
    offered = offer(record(id={"type": "string", "description": "An id.", "pattern": "^R"}))
    assert (
        offered["properties"]["id"]["description"] == 'An id.\nMust also satisfy: {"pattern": "^R"}'
    )


def test_a_huge_schema_is_refused_before_any_request(bench):
    result = bench.run([{"answer": 1}], output_schema={"enum": list(range(50_000))})
    assert (result.ending, bench.requests) == (Ending.REFUSED, [])
