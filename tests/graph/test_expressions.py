import json

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clocks import cpu_limit
from graphlemon.graph import globs
from graphlemon.graph.expressions import (
    ExpressionError,
    evaluate,
    holds,
    render,
    render_each,
    render_glob,
)
from graphlemon.graph.filters import FILTERS
from graphlemon.graph.predicates import TESTS

ROWS = [{"file": "b.py", "n": 2, "tag": "x"}, {"file": "A.py", "n": 1}, {"file": "c.md", "n": 2}]
NAMES = {
    "nodes": {"rows": ROWS, "skipped": None, "with-hyphen": 1, "नमस्ते": 2, "box": {"items": [1]}},
    "text": "a b\r\nc\n",
    "numbers": [3, 1, 2],
}


@pytest.mark.parametrize(
    "source",
    [
        "1 + 2 * 3 - 7 // 2 + 7 % 4 - -1 / 4",
        "1 < 2 <= 2 != 3 and not (2 in numbers and 5 not in numbers)",
        "numbers[1:] + numbers[::-1] + [numbers[-1]]",
        "'a' ~ 1 ~ ('x' if numbers else 'y') ~ ('' or 'z')",
        "nodes.rows | sort(attribute='file') | map(attribute='file') | list",
        "nodes.rows | sort(attribute='n,file', reverse=true) | first",
        "nodes.rows | selectattr('n', 'gt', 1) | map(attribute='file') | join(', ')",
        "nodes.rows | selectattr('tag', 'defined') | list | length",
        "nodes.rows | map(attribute='tag', default='-') | map('upper') | list",
        "nodes.rows | unique(attribute='n') | list",
        "[nodes.rows | max(attribute='n'), nodes.rows | min(attribute='n')]",
        "nodes.rows | sum(attribute='n')",
        "[[1], [2]] | sum(start=[])",
        "numbers | reject('even') | batch(1) | list",
        "[nodes.box.size | default(4), '' | default('x', true), nodes.skipped is none]",
        "['3' | int, '2.5' | float, 2.567 | round(1), 2.1 | round(0, 'ceil'), -2 | abs]",
        "text | trim | replace('a', 'z') | capitalize",
        "range(1, 7, 2) | list",
    ],
)
def test_an_expression_means_what_it_means_in_jinja(source):
    assert evaluate(source, NAMES) == jinja2.Environment().compile_expression(source)(NAMES)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("nodes.box.items", [1]),
        ("nodes['with-hyphen'] + nodes.नमस्ते", 3),
        ("nodes.skipped == null and nodes.skipped is null", True),
        ("nodes.skipped.count | default(0)", 0),
        ("[] | first | default('none')", "none"),
        ("numbers | select('odd')", [3, 1]),
        ("[[1, [2]], 3] | flatten", [1, [2], 3]),
        ("[0, null, '', false] | compact", [0, "", False]),
        ("[null | coalesce(0, 1), [null, 2] | coalesce, coalesce(null, 3)]", [0, 2, 3]),
        ("[1, 2] | zip(['a', 'b'])", [[1, "a"], [2, "b"]]),
        ("{'a': '<é>'} | tojson", '{"a": "<é>"}'),
        ("[text | lines, '' | lines, text | split]", [["a b", "c"], [], ["a", "b", "c"]]),
        ("['a', 'A', 'a', 1, true, {'k': 1}, {'k': 1}] | unique", ["a", "A", 1, True, {"k": 1}]),
        ("[1 == true, true in [1], [1] == [1.0]]", [False, False, True]),
        ("nodes.rows | groupby('n') | map('last') | map('length')", [1, 2]),
        ("nodes.rows | selectattr('file', 'match', '*.py') | length", 2),
        ("{'a': 1} | combine({'b': 2}) | items", [["a", 1], ["b", 2]]),
        ({"a": "nodes.rows"}, {"a": "nodes.rows"}),
    ],
)
def test_values_are_json_throughout(source, expected):
    assert json.dumps(evaluate(source, NAMES)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("numbrs", "Did you mean 'numbers'?"),
        ("nodes.row[0].file", "nodes has no field 'row'. Did you mean 'rows'?"),
        ("[nodes.box.itms]", "Did you mean 'items'?"),
        ("{'a': nodes.box.itms}", "Did you mean 'items'?"),
        ("nodes.rows | map(attribute='fil')", "Did you mean 'file'?"),
        ("nodes.rows | rejectattr('fil', 'eq', 1)", "Did you mean 'file'?"),
        ("nodes.rows | map(attribute='fil') | default([])", "Did you mean 'file'?"),
        ("nodes.box.typo == 1", "no field 'typo'"),
        ("nodes.skipped.count", "nodes.skipped is null"),
        ("[[]] | map('first')", "no item 0"),
        ("numbers[3]", "only 3 items"),
        ("numbers.length", "| length"),
        ("text.__class__", "has no '__class__'"),
        ("text.split()", "'x | split'"),
        ("text | attr('upper')", "no filter 'attr'"),
        ("numbers | lenght", "Did you mean 'length'?"),
        ("numbers | batch", "wrong arguments"),
        ("nodes.skipped | length", "not null"),
        ("'3' > 2", "have no order"),
        ("'many' | int", "is not a number"),
        ("numbers | zip([1])", "lists of 3 and 1"),
        ("1 / 0", "division by zero"),
        ("1e308 * 10", "too large"),
        ("{{ text }}", "written bare"),
        ("true && false", "Write 'and'"),
    ],
)
def test_a_mistake_is_an_error_and_never_a_value(source, message):
    with pytest.raises(ExpressionError) as caught:
        evaluate(source, NAMES)
    assert message in str(caught.value)


@pytest.mark.parametrize("source", ["'false'", "numbers", "not text", "true and 1", 0, None])
def test_a_condition_must_be_a_boolean(source):
    with pytest.raises(ExpressionError, match="true or false"):
        holds(source, NAMES)


def test_a_condition_stops_at_the_side_that_decides_it():
    assert holds("nodes.skipped is none or nodes.skipped.ok", NAMES) is True
    assert holds("nodes.skipped is not none and nodes.skipped.ok", NAMES) is False


def test_a_template_shows_values_as_json_and_never_renders_them_again():
    names = {"a": "{{ b }} <&>", "b": [True, None, {"k": "é"}]}
    assert (
        render("{{ a }} {{ b }} ${#x}\n", names) == '{{ b }} <&> [true, null, {"k": "é"}] ${#x}\n'
    )


def test_a_template_can_branch_and_loop():
    template = (
        "{% for r in nodes.rows if r.n == 2 %}{{ loop.index }}:{{ r.file }} {% endfor %}"
        "{% for k, v in {'a': 1} | items %}{{ k }}={{ v }}{% endfor %}"
        "{% for x in [] %}{% else %} none{% endfor %}"
        "{% if nodes.skipped %}a{% elif text %} b{% else %}c{% endif %}{% raw %}{{{% endraw %}"
    )
    assert render(template, NAMES) == "1:b.py 2:c.md a=1 none b{{"


@pytest.mark.parametrize(
    "template",
    [
        "{{ 'a' * 10**9 }}",
        "{{ 'a' * 1000000000 }}",
        "{{ range(1000000000) }}",
        "{{ range(100000) | join('a' * 100000) }}",
        "{{ ('a' * 100000) | replace('a', 'b' * 100000) }}",
        "{{ range(100000) | map('default', range(100000), true) }}",
        "{{ 'a' | indent(1000000000000) }}",
        "{{ [[1]] | tojson(1000000000000) }}",
        "{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}",
        "{% for a in ['a' * 9999] %}"
        + "{% for a in [[a, a]] %}" * 50
        + "{{ a }}"
        + "{% endfor %}" * 51,
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "{% macro f() %}{{ f() }}{% endmacro %}",
        "{% include 'other' %}",
    ],
    ids=lambda template: template[:40],
)
def test_runaway_work_is_refused_quickly(template):
    with cpu_limit(10), pytest.raises(ExpressionError):
        render(template, {})


def test_the_stated_number_of_items_is_within_the_work_allowed():
    names = {"nodes": {"a": [[{"n": n}] for n in range(100_000)]}}
    source = "nodes.a | flatten | selectattr('n', 'ge', 0) | unique | map(attribute='n') | sort"
    assert evaluate(source, names) == list(range(100_000))


def test_reading_one_item_does_not_cost_the_whole_list():
    names = {"nodes": {"a": list(range(100_000))}}
    with cpu_limit(2):
        for index in range(5000):
            assert evaluate("nodes.a[index] + nodes.a | length", names | {"index": index}) >= 10**5


@pytest.mark.parametrize(
    ("value", "other"),
    [
        ("app/[id]/page.tsx", "app/i/page.tsx"),
        ("*.py", "a.py"),
        ("a?", "ab"),
        ("!important", "important"),
        ("#notes", "notes"),
        ("back\\slash", "backslash"),
        ("my file ", "my file"),
    ],
)
def test_a_value_in_a_glob_matches_only_itself(value, other):
    glob = render_glob("{{ item }}", {"item": value})
    assert (globs.matches(value, [glob]), globs.matches(other, [glob])) == (True, False)


def test_a_path_as_find_prints_it_is_a_working_glob():
    assert render_glob("{{ item }}/*.py", {"item": "./src"}) == "/src/*.py"


def test_match_reads_a_glob_as_gitignore_does():
    paths = ["a.py", "src", "src/b.py", "./lib/a.py"]
    assert evaluate("paths | select('match', '[^a]*.py')", {"paths": paths}) == ["src/b.py"]
    assert evaluate("paths | select('match', '/lib/')", {"paths": paths}) == ["./lib/a.py"]


VALUES = st.sampled_from([None, True, 0, -1, 2, 1.5, "", "n", "eq", [], [1, "a"], [[]], {}, ROWS])


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([*(f"| {f}" for f in FILTERS), *(f"is {t}" for t in TESTS if t.isalpha())]),
    st.lists(VALUES, min_size=1, max_size=3),
)
def test_any_filter_on_any_values_gives_json_or_an_expression_error(operation, values):
    arguments = ", ".join(f"v[{index}]" for index in range(1, len(values)))
    try:
        result = evaluate(f"v[0] {operation}({arguments})", {"v": values})
    except ExpressionError:
        return
    assert json.loads(json.dumps(result, allow_nan=False)) == result


@pytest.mark.parametrize("source", ["[]", "[1]", "'a'", "['a', 'b', 'c']"])
def test_computed_angles_must_be_a_few_texts(source):
    assert render_each("['{{ kept }}']", {}, most=2) == ["{{ kept }}"]
    with pytest.raises(ExpressionError, match="must give a list of 1 to 2 texts"):
        render_each(source, {}, most=2)
