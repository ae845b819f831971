import pytest

from graphlemon.project.ci.expressions import (
    SECRET,
    UNKNOWN,
    Partial,
    Unknown,
    evaluate,
    fill,
    holds,
)
from graphlemon.project.yaml_files import Reference, parse_yaml

CONTEXT = {
    "matrix": {"python-version": "3.10", "n": "2", "list": [{"a": "x"}, {"a": "y"}]},
    "github": Partial(head_ref=Unknown(likely="topic")),
    "secrets": SECRET,
}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.Python-Version", "3.10"),
        ("matrix['python-version'] == '3.10' && 'yes' || 'no'", "yes"),
        ("matrix.python-version == '3.1'", False),
        ("matrix.absent || 'it''s'", "it's"),
        ("matrix.absent == ''", True),
        ("matrix.n == 2 && matrix.n < 10", True),
        ("true || false && false", True),
        ("!(1 > 2)", True),
        ("'A' == 'a'", True),
        ("matrix.list[1].a", "y"),
        ("join(matrix.list.*.a, '+')", "x+y"),
        ("format('py{0} {{{1}}}', matrix.python-version, 1)", "py3.10 {1}"),
        ("contains(fromJSON('[\"a\", \"b\"]'), 'B')", True),
        ("contains(fromJSON('[\"ab\"]'), 'a')", False),
        ("startsWith('Ubuntu', 'ub') && endsWith('3.13t', 't')", True),
        ("toJSON(matrix.list[0])", '{"a": "x"}'),
        ("always() && !cancelled() && !failure() && success()", True),
        ("github.run_id == 1", UNKNOWN),
        ("github.run_id == 1 && false", False),
        ("github.run_id == 1 || true", True),
        ("github.run_id || 'text'", UNKNOWN),
        ("github.head_ref == 'main'", False),
        ("format('{0}', github.head_ref)", UNKNOWN),
        ("secrets.KEY", SECRET),
        ("secrets.KEY || 'for-forks'", "for-forks"),
        ("toJSON(github)", UNKNOWN),
        ("hashFiles('*.lock')", UNKNOWN),
        *((broken, UNKNOWN) for broken in ("", "1 +", "(1", "format(", "a.", "(" * 5000)),
    ],
    ids=lambda value: str(value)[:50],
)
def test_expressions_have_githubs_values(expression, value):
    assert evaluate(expression, CONTEXT) == value


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        (None, True),
        (False, False),
        ("${{ matrix.n == 3 }}", False),
        ("matrix.absent", False),
        ("needs.changes.outputs.api == 'true'", True),
        ("!github.run_id", True),
    ],
)
def test_a_condition_that_cannot_be_known_lets_the_step_run(condition, runs):
    assert holds(condition, CONTEXT) is runs


def test_text_keeps_the_expressions_that_it_cannot_fill():
    text = "a ${{ matrix.n }} ${{ '}}' }} ${{ github.head_ref }} ${{ secrets.A }}"
    assert fill(text, CONTEXT) == ("a 2 }} ${{ github.head_ref }} ${{ secrets.A }}", SECRET)


def test_yaml_is_read_as_ci_services_read_it():
    data = parse_yaml(
        "a: &a {v: 3.10, on: true}\r\nb: {<<: *a, on: no}\r\nc: !reference [a, v]\r\n"
    )
    assert data == {"a": {"v": "3.10", "on": True}, "b": {"v": "3.10", "on": "no"}, "c": ["a", "v"]}
    assert isinstance(data["c"], Reference)


BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "why"),
    [("a: 1\nb: [", "line 2"), ("\0", "bad YAML"), ("&a [*a]", "too deeply"), (BOMB, "too large")],
    ids=["unclosed", "binary", "circular", "endless"],
)
def test_broken_yaml_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        parse_yaml(text)
