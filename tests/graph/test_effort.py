"""No schema can make a check take long."""

from itertools import count

import jsonschema
import pytest

from clocks import cpu_limit, slow_garbage_collection
from graphlemon.graph import schema_timeouts
from graphlemon.graph.schemas import mismatch, overlong_texts

HARD, TEXT = "^(a|aa)+$", "a" * 60 + "!"
DRAFTS = ("http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2019-09/schema")
KEYED = {"patternProperties": {HARD: {}}}
DOUBLING = {
    "$ref": "#/$defs/0",
    "$defs": {"40": {}}
    | {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)},
}
SLOW = {
    "the classic": (TEXT, {"pattern": "^(a+)+$"}, "does not match"),
    "pattern": (TEXT, {"pattern": HARD}, "pattern '^(a|aa)+$' takes too long"),
    "under not": (TEXT, {"not": {"pattern": HARD}}, "takes too long"),
    "another draft": ([TEXT], {"items": {"$schema": DRAFTS[0], "pattern": HARD}}, "too long"),
    "keys": ({TEXT: 1}, KEYED, "takes too long"),
    "other keys": ({TEXT: 1}, {"additionalProperties": False} | KEYED, "takes too long"),
    "unevaluated keys": ({TEXT: 1}, {"unevaluatedProperties": False} | KEYED, "takes too long"),
    "the same in 2019": (
        {TEXT: 1},
        {"$schema": DRAFTS[1], "unevaluatedProperties": False} | KEYED,
        "takes too long",
    ),
    "a huge repeat": ("b", {"pattern": "x|(?=((a{1000}){1000}){1000})"}, "Use minLength"),
    "references that double": (1, DOUBLING, "Simplify the schema"),
    "the same on a long list": ([1] * 3000, DOUBLING, "Simplify the schema"),
    "many mappings": ([{"n": n % 20_000} for n in range(20_001)], {"uniqueItems": True}, "unique"),
}


@pytest.mark.parametrize(("value", "schema", "message"), SLOW.values(), ids=SLOW)
def test_a_check_ends_soon_and_never_passes_for_lack_of_time(value, schema, message):
    with cpu_limit(4):
        assert message in mismatch(value, schema)


@pytest.mark.parametrize(
    ("items", "step_seconds"),
    [
        ({"oneOf": [{"const": f"c{n}"} for n in range(250)]}, 0.0005),
        ({"enum": [*range(5000), "c249"]}, 0.04),
    ],
    ids=["oneOf", "enum"],
)
def test_the_allowance_grows_with_the_schema(items, step_seconds, monkeypatch):
    """The clock is the test's own, and by it each check takes several times the plain limit."""
    monkeypatch.setattr(schema_timeouts, "cpu_seconds", count(step=step_seconds).__next__)
    assert mismatch(["c249"] * 200 + ["c"], {"items": items}).startswith("at [200], 'c' is not")


def test_a_garbage_collection_is_not_held_against_a_check(monkeypatch):
    schema = {"anyOf": [{"const": n} for n in range(500)]}
    assert mismatch(0, schema) is None  # Its imports would bring the collection on too soon.
    monkeypatch.setattr(schema_timeouts, "_CHECK_SECONDS", 1)
    with slow_garbage_collection(1.2):
        assert mismatch(499, schema) is None


def test_many_items_do_not_each_wait_in_full():
    with cpu_limit(3):
        assert all(mismatch(f"{TEXT}{n}", {"pattern": HARD}) for n in range(30))
        assert list(overlong_texts(TEXT, {"pattern": HARD})) == []


@pytest.mark.parametrize(
    ("schema", "fits", "misfits"),
    [
        ({"pattern": r"^(?=.*\d)(?!.*\s).{4,}$"}, "abc1", "ab c1"),
        ({"pattern": r"(?<=v)(\d)\.\1"}, "v1.1", "v1.2"),
        ({"pattern": r"(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}$"}, "0123ABCD-0000-1111-2222", "0123"),
        ({"pattern": r"^\w+$"}, "柠檬" * 500_000, "柠 檬"),
        ({"pattern": HARD}, "aaaaa", "ab"),
        ({"uniqueItems": True}, [1, True, "1", [1], {"a": 1}], [{"a": [1]}, {"a": [1.0]}]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_sound_schema_means_what_it_does_to_jsonschema(schema, fits, misfits):
    assert (mismatch(fits, schema), bool(mismatch(misfits, schema))) == (None, True)
    validator = jsonschema.Draft202012Validator(schema)
    assert (validator.is_valid(fits), validator.is_valid(misfits)) == (True, False)
