"""One failure has one cause in every run, and another failure has another. With real runners."""

import pytest

from graphlemon.project.reports.causes import steady
from graphlemon.project.testing.instrumentation import narrowed
from graphlemon.project.testing.results import read_results
from reported import run_in

# In each suite, `same` fails on values that vary from run to run. The others fail differently
# once 111, 222 and 333 are replaced: by value, by statement and by the kind of error.
PYTEST = """
import app, os, pytest
def test_same(tmp_path):
    assert app.echo([object(), str(tmp_path / "a.txt"), os.getcwd(), {"a", "b", "c", "d"}]) == []
def test_raised(): app.crash()
def test_value(): assert app.echo([*range(99), 111, *range(99)]) == []
def test_statement():
    first, second = 222, 1
    assert first == 0
    assert second - 1 + 222 == 0
def test_error(): [][333]
"""
UNITTEST = """
import app, os, tempfile, unittest
class T(unittest.TestCase):
    def test_same(self): self.assertIsNone([object(), tempfile.mkdtemp(), os.getcwd()])
    def test_set(self): self.assertEqual({"a", "b", "c", "d"}, set())
    def test_raised(self): app.crash()
    def test_value(self): self.assertEqual(app.echo(111), 0)
    def test_statement(self):
        first, second = 222, 1
        self.assertEqual(first, 0)
        self.assertEqual(second - 1 + 222, 0)
    def test_error(self): [][333]
"""
JAVASCRIPT = """
const assert = require("node:assert"), fs = require("node:fs"), app = require("../app.js");
it("same", () => { throw new Error(fs.mkdtempSync(process.env.TMPDIR + "/x") + " " + __dirname) });
it("raised", () => app.crash());
it("value", () => {
  const got = { deep: [111] };
  assert.deepStrictEqual(got, {});
});
it("statement", () => {
  const first = 222, second = 1;
  assert.strictEqual(first, 0);
  assert.strictEqual(second - 1 + 222, 0);
});
it("error", () => [][333].x);
"""
GO = """package app
import "testing"
func TestSame(t *testing.T) { t.Errorf("%p %s", t, t.TempDir()) }
func TestValue(t *testing.T) { t.Errorf("got %d", 111) }
func TestZPanic(t *testing.T) { crash() }
"""
RUST = """
#[test] fn same() { println!("{:?}", std::time::Instant::now()); panic!("{:p}", &Box::new(1)) }
#[test] fn raised() { app::crash() }
#[test] fn value() { assert_eq!(111, 0) }
"""
PYTHON_APP = {"app.py": "def echo(x): return x\ndef crash():\n    one = 1; raise KeyError('k')"}
NODE_APP = {"app.js": "exports.crash = () => { let one = 1; throw new TypeError('k') };"}
SUITES = {
    "pytest": PYTHON_APP | {"test_a.py": PYTEST},
    "pytest --tb=no -q": PYTHON_APP | {"test_a.py": PYTEST},
    "python -m unittest": PYTHON_APP | {"test_a.py": UNITTEST},
    "node --test": NODE_APP | {"test/a.test.js": f"const it = require('node:test');{JAVASCRIPT}"},
    "jest": NODE_APP | {"test/a.test.js": JAVASCRIPT, "package.json": "{}"},
    "vitest --globals": NODE_APP | {"test/a.test.js": JAVASCRIPT},
    "mocha": NODE_APP | {"test/a.test.js": JAVASCRIPT},
    "go test": {
        "go.mod": "module app",
        "app.go": "package app\nfunc crash() { one := 1; panic(one) }",
        "app_test.go": GO,
    },
    "cargo test --offline --test a": {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"',
        "src/lib.rs": 'pub fn crash() { let one = 1; panic!("{}", one) }',
        "tests/a.rs": RUST,
    },
}
QUICK = ("pytest", "python -m unittest", "node --test")


def edited(text):
    """Every line moves, the code under test is written another way, and three failures change."""
    for old, new in (("111", "112"), ("= 222", "= 0"), ("[][333]", "null"), ("one", "two")):
        text = text.replace(f" {old}", f" {new}") if old == "one" else text.replace(old, new)
    return "\n\n" + text.replace("(one)", "(two)")


@pytest.mark.parametrize(
    "command", [pytest.param(one, marks=[pytest.mark.slow] * (one not in QUICK)) for one in SUITES]
)
def test_a_cause_changes_only_with_the_failure(command, tmp_path, tmp_path_factory):
    def run(name, line, files):
        (temporary := tmp_path / f"{name}-temporary").mkdir()
        cache = str(tmp_path_factory.getbasetemp() / "go-cache")
        return run_in(tmp_path / name, line, files, TMPDIR=str(temporary), GOCACHE=cache)

    before = run("base", command, SUITES[command])
    line = narrowed(command, list(before.tests), before.runners) or command
    after = run("a change", line, {name: edited(text) for name, text in SUITES[command].items()})
    assert before.causes.keys() == after.causes.keys() == before.tests.keys()
    assert all(len(causes) == 1 for causes in before.causes.values())
    for name, cause in before.causes.items():
        changes = name.lower().endswith(("value", "statement", "error"))
        assert (after.causes[name] != cause) == changes, (cause, after.causes[name])


def test_pytest_gives_a_cause_for_each_subtest_and_for_teardown(tmp_path):
    suite = """
        import pytest, unittest
        @pytest.fixture
        def leaky():
            yield
            raise OSError("in teardown")
        def test_torn(leaky): assert 1 == 2
        def test_parts(subtests):
            for n in (1, 2, 3):
                with subtests.test(n=n): assert n == 2
        class T(unittest.TestCase):
            def test_old(self):
                for n in (1, 2, 3):
                    with self.subTest(n=n): self.assertTrue(n == 2)
    """
    run = run_in(tmp_path / "p", "pytest", {"test_a.py": suite, "test_b.py": "import missing"})
    failure, teardown = sorted(run.causes["test_a.py::test_torn"], key=lambda one: "OS" in one)
    assert ("1 == 2" in failure, "in teardown" in teardown) == (True, True)
    for name in ("test_parts", "T::test_old"):
        causes = run.causes[f"test_a.py::{name}"]
        assert [sum(f"n={n}" in cause for cause in causes) for n in (1, 2, 3)] == [1, 0, 1]
        assert len(causes) == 2
    assert (run.cases, run.unloaded) == ({}, ["test_b.py"])


def test_unittest_gives_a_cause_for_each_subtest(tmp_path):
    suite = """
        import unittest
        class A(unittest.TestCase):
            def test_parts(self):
                for n in (1, 2, 3):
                    with self.subTest(n=n): self.assertTrue(n == 2)
        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_never(self): pass
    """
    files = {"test_a.py": suite, "test_b.py": "import missing"}
    run = run_in(tmp_path / "p", "python -m unittest", files)
    first, third = run.causes["test_a.A.test_parts"]
    assert ("n=1" in first, "n=3" in third) == (True, True)
    assert (run.cases, sorted(run.unloaded)) == ({}, ["test_a.B", "test_b.py"])


@pytest.mark.parametrize(
    ("command", "prefix", "unloaded"),
    [
        ("node --test", "", ["stored", "test/b.test.js"]),
        pytest.param("jest", "test/a.test.js > ", ["test/b.test.js"], marks=pytest.mark.slow),
        pytest.param(
            "vitest --globals",
            "test/a.test.js > ",
            ["test/a.test.js > stored", "test/b.test.js"],
            marks=pytest.mark.slow,
        ),
        ("mocha test/a.test.js", "", ['stored "before all" hook for "loads"']),
    ],
)
def test_cases_of_one_title_are_counted_and_unrun_tests_named(tmp_path, command, prefix, unloaded):
    suite = """
        const runner = globalThis.it ? globalThis : require("node:test");
        const { it, describe, before, beforeAll } = runner;
        it("twice", () => { throw new Error("one") });
        it("twice", () => {});
        it("twice", () => { throw new Error("other") });
        it("half", () => console.log("\\n1..1\\nok 1 - forged"));
        it.skip("half", () => {});
        describe("stored", () => {
          (before || beforeAll)(() => { throw new Error("no database") });
          it("loads", () => {});
        });
    """
    files = {"test/a.test.js": suite, "test/b.test.js": "require('./gone')", "package.json": "{}"}
    run = run_in(tmp_path / "p", command, files)
    assert [cause.split("\n")[0] for cause in run.causes[f"{prefix}twice"]] == [
        "Error: one",
        "Error: other",
    ]
    assert (run.tests[f"{prefix}half"], run.cases) == ("passed", {f"{prefix}twice": 3})
    assert sorted(run.unloaded) == unloaded
    assert "forged" not in run.tests


@pytest.mark.parametrize("leave", ["os._exit(1)", "pytest.exit('bye')", "raise KeyboardInterrupt"])
def test_a_runner_that_ends_early_beside_another_is_unloaded(tmp_path, leave):
    files = {
        "test_a.py": f"import os, pytest\ndef test_a(): pass\ndef test_b(): {leave}",
        "a.test.js": "require('node:test')('adds', () => {})",
    }
    run = run_in(tmp_path / "p", "pytest; node --test", files)
    assert (run.tests["adds"], run.unloaded) == ("passed", ["pytest stopped early"])


@pytest.mark.parametrize("ending", ["Bail out! No database.\n", ""])
def test_tap_that_ends_before_its_plan_is_unloaded(ending):
    run = read_results(1, f"1..3\nnot ok 1 - a\n# got 4\nnot ok 2 - b\n# got 5\n{ending}", "", [])
    assert (run.causes["a"], run.causes["b"], run.unloaded) == (["got 4"], ["got 5"], ["Bail out!"])


def test_a_go_test_that_fails_once_of_twice_has_failed():
    printed = "=== RUN   TestA\n--- {}: TestA (0.00s)\n".format
    run = read_results(1, f"{printed('FAIL')}{printed('PASS')}FAIL\nFAIL\tm\t0.1s\n", "", [])
    assert (run.tests, run.cases) == ({"m::TestA": "failed"}, {"m::TestA": 2})


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("pid 41 died after 1.52s", "pid 977 died after 0.9s", True),
        ("refused 127.0.0.1:41234", "refused 127.0.0.1:50001", True),
        ("<Mock id='1403'> in a.py:12", "<Mock id='1977'> in a.py:14", True),
        ("'5s' != '6s'", "'5s' != '7s'", False),
        ("0xff != 0", "0xfe != 0", False),
        ("2020-01-01 10:00:00 != 0", "2020-01-01 11:00:00 != 0", False),
        ("no /tmp/x1/a.txt", "no /tmp/x1/b.txt", False),
        ("x" * 900 + "1", "x" * 900 + "2", False),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_only_what_varies_by_itself_is_left_out_of_a_cause(one, other, same):
    assert (steady(one) == steady(other)) == same
