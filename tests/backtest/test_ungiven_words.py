"""Failures that are only about wording. The messages are those of the real runners."""

import asyncio

import pytest

from graphlemon.factory.backtest.records import Case, Change, Wording
from graphlemon.factory.backtest.ungiven_words import ungiven_words
from graphlemon.project.steps import Project
from reported import PYTEST, UNITTEST, run_in
from stores import store_of

WANTED, GOT = "count must be positive, got -1", "cannot take -1 items"
OLD = "def take(n):\n    raise ValueError('the shop is closed')\n"
REAL = OLD + (
    "    raise ValueError(f'count must be positive, got {n}')\n"
    "    log.warning('stock is low: %d left', n)\n"
    "    parser.add_argument('-n', help='how many to take')\n"
    "    return 'three days ago'\n"
)
SIDE = (
    OLD
    + "    raise ValueError(f'cannot take {n} items')\n    print('few remain', 'a while back')\n"
)


def excused(folder, messages, task="Refuse a negative count.", side=None, real=None):
    old = {"shop.py": OLD, "README": "An order is too large."}
    trees = old, old | (real or {"shop.py": REAL}), old | (side or {"shop.py": SIDE})
    store, parent, commit, sides = store_of(folder, *trees)
    case = Case(
        commit=commit,
        parent=parent,
        subject="",
        date="",
        task=Wording(text=task, source=""),
        test_files=[],
        tests=[],
        project=Project(),
        real=Change(),
    )

    async def ask():
        return await ungiven_words(store, case, messages, await store.diff(parent, sides))

    return asyncio.run(ask())


def python(start, each, tests):
    return start + "".join(
        each % (name, body.replace("; ", "\n  ")) for name, body in tests.items()
    )


TAKE = f"import pytest, unittest, warnings\ndef take(): raise ValueError({GOT!r})\n"
IN_PYTEST = {
    "wording_match": r"with pytest.raises(ValueError, match=r'must be positive, got -\d'): take()",
    "wording_equal": f"assert {GOT!r} == {WANTED!r}",
    "wording_log": r"assert 'stock is low' in 'WARNING shop.py:6 few remain\n'",
    "wording_help": r"assert 'usage\n -n few remain\n' == 'usage\n -n how many to take\n'",
    "wording_list": f"assert [{WANTED!r}, 'x'] == [{GOT!r}, 'x']",
    "wording_warns": "with pytest.warns(match='stock is low'): warnings.warn('few remain')",
    "missing": "with pytest.raises(ValueError, match='must be positive'): pass",
    "type": "with pytest.raises(TypeError, match='must be positive'): take()",
    "crash": f"assert take() == {WANTED!r}",
    "silent": "assert 'stock is low' in ''",
    "code_too": f"assert (1, {GOT!r}) == (2, {WANTED!r})",
    "line_too": r"assert 'sum 1\nfew remain' == 'sum 2\nstock is low'",
}
IN_UNITTEST = {
    "wording_match": "with t.assertRaisesRegex(ValueError, 'must be positive'): take()",
    "wording_equal": f"t.assertEqual({GOT!r}, {WANTED!r})",
    "wording_long": rf"t.assertEqual('=' * 99 + '\n{GOT}\n', '=' * 99 + '\n{WANTED}\n')",
    "wording_in": f"t.assertIn('must be positive', {GOT!r})",
    "wording_regex": f"t.assertRegex({GOT!r}, 'must be positive')",
    "missing": "with t.assertRaisesRegex(ValueError, 'must be positive'): pass",
    "type": "with t.assertRaisesRegex(TypeError, 'must be positive'): take()",
    "subtests": "with t.subTest(1): t.assertEqual(1, 2); "
    f"with t.subTest(2): t.assertEqual({GOT!r}, {WANTED!r})",
}
UNITTESTS = python(TAKE + "class T(unittest.TestCase):\n", " def test_%s(t):\n  %s\n", IN_UNITTEST)
IN_NODE = {
    "wording_match": "assert.throws(take, /must be positive/)",
    "wording_object": f"assert.throws(take, {{name: 'RangeError', message: {WANTED!r}}})",
    "wording_equal": f"assert.strictEqual({GOT!r}, {WANTED!r})",
    "missing": "assert.throws(() => 1, /must be positive/)",
    "type": f"assert.throws(take, {{name: 'TypeError', message: {WANTED!r}}})",
    "type_in_pattern": "assert.throws(take, /TypeError: count must be positive/)",
    "crash": "assert.throws(() => null.x, /must be positive/)",
}
IN_JEST = {
    "wording_throw": "expect(take).toThrow('must be positive')",
    "wording_match": "expect(take).toThrow(/must be positive/)",
    "wording_error": f"expect(take).toThrow(new RangeError({WANTED!r}))",
    "wording_equal": f"expect({GOT!r}).toBe({WANTED!r})",
    "wording_in": f"expect({GOT!r}).toContain('must be positive')",
    "missing": "expect(() => 1).toThrow('must be positive')",
    "type": "expect(take).toThrow(TypeError)",
    "crash": "expect(() => null.x).toThrow('must be positive')",
}
IN_GO = {
    "wording_got": f't.Errorf("got %q, want %q", "{GOT}", "{WANTED}")',
    "wording_call": f't.Errorf("Take(-1) = %v; want %q", "{GOT}", "{WANTED}")',
    "wording_inner": 't.Run("a", func(t *testing.T) { '
    f't.Fatalf("expected error %q, got %v", "must be positive", "{GOT}") }})',
    "missing": f't.Errorf("got %v, want %q", nil, "{WANTED}")',
    "value_too": f't.Error("got 1, want 2"); t.Errorf("got %q, want %q", "{GOT}", "{WANTED}")',
}
_PANICS = '#[should_panic(expected = "must be positive")] '
IN_RUST = {
    "wording_equal": ("", f'assert_eq!("{GOT}", "{WANTED}")'),
    "wording_result": ("", f'assert_eq!(Err::<u8, _>("{GOT}"), Err("{WANTED}"))'),
    "wording_panic": (_PANICS, f'panic!("{GOT}")'),
    "missing": (_PANICS, ""),
    "no_error": ("", f'assert_eq!(Ok("{GOT}"), Err("{WANTED}"))'),
}


def script(tests, start=""):
    start += f"function take() {{ throw new RangeError({GOT!r}) }}\n"
    return start + "".join(f"it({name!r}, () => {{ {body} }});\n" for name, body in tests.items())


ASSERT = "const assert = require('assert');\n"
JEST = {"package.json": "{}", "a.test.js": script(IN_JEST)}
GO = "".join(f"func Test_{x}(t *testing.T) {{ {body} }}\n" for x, body in IN_GO.items())
RUST = "".join(f"#[test] {mark}fn {x}() {{ {body} }}\n" for x, (mark, body) in IN_RUST.items())
RUNS = {
    "pytest": (PYTEST, IN_PYTEST, {"test_a.py": python(TAKE, "def test_%s():\n  %s\n", IN_PYTEST)}),
    "unittest": (UNITTEST, IN_UNITTEST, {"test_a.py": UNITTESTS}),
    "unittest in pytest": (PYTEST, IN_UNITTEST, {"test_a.py": UNITTESTS}),
    "node": (
        "node --test",
        IN_NODE,
        {"a.test.js": script(IN_NODE, ASSERT + "const {it} = require('node:test');\n")},
    ),
    "mocha": ("mocha", IN_NODE, {"test/a.js": script(IN_NODE, ASSERT)}),
    "jest": ("jest", IN_JEST, JEST),
    "vitest": ("vitest run --globals", IN_JEST, JEST),
    "go": (
        "go test ./...",
        IN_GO,
        {"go.mod": "module shop\n", "a_test.go": f'package shop\nimport "testing"\n{GO}'},
    ),
    "cargo": (
        "cargo test --offline --lib",
        IN_RUST,
        {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\n', "src/lib.rs": RUST},
    ),
}
SLOW = ("jest", "vitest", "go", "cargo")


@pytest.mark.parametrize(
    "runner", [pytest.param(one, marks=[pytest.mark.slow] * (one in SLOW)) for one in RUNS]
)
def test_of_each_runners_failures_only_other_words_are_excused(tmp_path, runner):
    command, tests, files = RUNS[runner]
    messages = run_in(tmp_path / "project", command, files).messages
    assert all(any(test.endswith(name) for test in messages) for name in tests)
    assert set(excused(tmp_path, messages)) == {test for test in messages if "wording" in test}


def failed(got, wanted):
    return {"test": f"E       AssertionError: assert {got!r} == {wanted!r}"}


NOT_EXCUSED = {
    "the task gave the words": (GOT, WANTED, {"task": "Say: Count must be positive, got N"}),
    "the task quoted some of them": (GOT, WANTED, {"task": 'Say that it "must be positive".'}),
    "the parent has them": (
        GOT,
        "order is too large",
        {"real": {"shop.py": OLD + "    raise ValueError('order is too large')"}},
    ),
    "the commit did not write them": (GOT, "no such file or directory", {}),
    "they are a short result, which is a value": (
        "few remain",
        "sold out",
        {"real": {"shop.py": OLD + "    return 'sold out'"}},
    ),
    "the side left the old message": ("the shop is closed", WANTED, {}),
    "the side did nothing": ("invalid literal for int()", WANTED, {"side": {"shop.py": OLD}}),
    "only the side's test has its words": (GOT, WANTED, {"side": {"test_a.py": SIDE}}),
    "a number differs too": ("cannot take 7 items", WANTED, {}),
    "only a value differs": (
        "count must be positive, got None",
        WANTED,
        {"side": {"shop.py": REAL}},
    ),
}


@pytest.mark.parametrize(("got", "wanted", "changes"), NOT_EXCUSED.values(), ids=NOT_EXCUSED)
def test_a_side_is_not_excused_if(tmp_path, got, wanted, changes):
    assert excused(tmp_path, failed(got, wanted), **changes) == {}


@pytest.mark.parametrize(
    "real",
    [
        {"shop.py": OLD + "    message = ('count must '\n  'be positive, got %d' % n)"},
        {"shop.js": "function f(n) { throw new RangeError(`count must be positive, got ${n}`) }"},
        {"shop.go": 'package a\nvar e = fmt.Errorf("count must be positive, got %d", n)'},
        {"shop.rs": 'fn f() { return Err(format!("count must be positive, got {n}")); }'},
        {"shop.rs": 'enum E { #[error("count must be positive, got {0}")] Count(i8) }'},
    ],
)
def test_the_words_that_are_wanted_are_given(tmp_path, real):
    assert excused(tmp_path, failed(GOT, WANTED), real=real) == {"test": WANTED}


def test_a_page_whose_markup_the_task_left_open_is_wording(tmp_path):
    wanted, got = "<head><title>Found</title></head>", "<html><title>Found</title></html>"
    real, side = ({"shop.js": f"exports.page = '{text}'"} for text in (wanted, got))
    message = f"Error: expected '{wanted}' response body, got '{got}'\nactual: {{}}\nexpected: 'x'"
    assert excused(tmp_path, {"test": message}, real=real, side=side) == {"test": wanted}


def test_a_message_that_was_cut_may_have_lost_a_failure(tmp_path):
    whole = f'a_test.go:4: got "{GOT}", want "{WANTED}"'
    assert excused(tmp_path, {"whole": whole, "cut": f"…nt 2\n{whole}"}) == {"whole": WANTED}
