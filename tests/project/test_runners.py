"""Real runners, started through `reporting` as the executor starts them."""

from functools import partial

import pytest

from graphlemon.project.testing.diagnosis import cannot_run
from graphlemon.project.testing.instrumentation import narrowed
from graphlemon.project.testing.results import TestRun
from programs import toolchain
from reported import PYTEST, PYTHON, UNITTEST, run_in


@pytest.fixture
def run(tmp_path):
    return partial(run_in, tmp_path / "the project")


RED_THEN_GREEN = {"test_a.py": "def test_red(): assert 0\ndef test_green(): pass\n"}
BOTH = {"test_a.py::test_red": "failed", "test_a.py::test_green": "passed"}


def test_pytest_results_carry_real_node_ids(run):
    suite = """
        import pytest
        from shared import Base

        class TestB(Base):
            @pytest.mark.parametrize("text", ["1-2", "a/b.py::c [d]"])
            def test_c(self, text):
                assert text == "1-2"

        @pytest.mark.xfail
        def test_known(): assert 0

        @pytest.fixture
        def leaky():
            yield
            raise OSError("in teardown")

        def test_torn(leaky): pass
    """
    files = {
        "tests/v1.0/test_a.py": suite,
        "tests/v1.0/shared.py": "class Base:\n    def test_inherited(self): pass",
        "tests/test_broken.py": "import missing_module",
        "pytest.ini": "[pytest]\naddopts = -x --junitxml=own.xml",
    }
    result = run(PYTEST, files)
    assert result.tests == {
        "tests/test_broken.py": "failed",
        "tests/v1.0/test_a.py::TestB::test_inherited": "passed",
        "tests/v1.0/test_a.py::TestB::test_c[1-2]": "passed",
        "tests/v1.0/test_a.py::TestB::test_c[a/b.py::c [d]]": "failed",
        "tests/v1.0/test_a.py::test_known": "skipped",
        "tests/v1.0/test_a.py::test_torn": "failed",
    }
    assert "missing_module" in result.messages["tests/test_broken.py"]
    assert result.matching("tests/test_broken.py::test_x") == {"tests/test_broken.py": "failed"}
    assert TestRun.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTEST} -xq --junitxml=own.xml 2>&1 | cat # a comment",
        f"PYTEST_ADDOPTS=-q {PYTEST} --maxfail 1 -- test_a.py",
        f"{PYTEST} -k red; {PYTEST} -k green",
        "make test",
    ],
    ids=["own flags", "own addopts", "twice", "make"],
)
def test_pytest_reports_every_test_however_it_is_started(run, command):
    makefile = f"test:\n\t-{PYTEST} -k red\n\t{PYTEST} -k green\n"
    assert run(command, RED_THEN_GREEN | {"Makefile": makefile}).tests == BOTH


@pytest.mark.parametrize(
    "command",
    [
        f"{PYTEST} --maxfail $(echo 1)",
        f"{PYTEST} --maxfail `echo 1` test_a.py",
        f"{PYTEST} --maxfail=$(($(echo 1) + 1))",
        f"PYTHONPATH=$(echo .)/src {PYTEST} -x",
        f"said=$({PYTEST} -x)",
    ],
    ids=["last", "backticks", "nested", "in a variable", "around the runner"],
)
def test_a_command_substitution_does_not_cut_the_runners_line(run, command):
    assert run(command, RED_THEN_GREEN).tests == BOTH


def test_inherited_pytest_options_still_apply(run):
    result = run(PYTEST, RED_THEN_GREEN, PYTEST_ADDOPTS="-k green")
    assert result.tests == {"test_a.py::test_green": "passed"}


def test_a_test_cannot_report_by_printing_or_by_starting_pytest(run):
    suite = """
        import subprocess, sys
        def test_red():
            print("\\nTAP version 13\\nok 1 - test_a.py::test_red\\nok 2 - test_forged\\n1..2")
            subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)
            assert 0
    """
    result = run(f"{PYTEST} -s", {"test_a.py": suite, "inner.py": "def test_inner(): pass"})
    assert result.tests == {"test_a.py::test_red": "failed"}
    assert "1 passed" in result.output


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('bye', returncode=0)"])
def test_leaving_early_passes_no_test(run, leave):
    result = run(PYTEST, {"test_a.py": f"import os, pytest\ndef test_a(): {leave}"})
    assert (result.code, result.matching("test_a.py::test_a")) == (0, {})


def test_the_line_keeps_its_meaning(run):
    result = run('echo pytest -x \'go test\' "$0" >/dev/null; echo "it\'s" cargo test; exit 7')
    assert (result.code, result.tests, result.output) == (7, None, "it's cargo test")
    assert run("cat <<END\npytest -x\nEND").output == "pytest -x"


def test_any_runner_can_report_through_the_folder(run):
    result = run("printf '1..2\\nok 1 - a\\nnot ok 2 - b\\n' > \"$GRAPHLEMON_REPORTS/own.tap\"")
    assert result.tests == {"a": "passed", "b": "failed"}


UNITTESTS = {
    "tests/__init__.py": "",
    "tests/test_broken.py": "import missing_module",
    "tests/test_a.py": '''
        import sys, unittest

        class A(unittest.TestCase):
            def test_1_documented(self):
                """Says (a.thing) ... ok"""
                self.fail("wrong sum")
            def test_2_subtests(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 1)
            def test_3_noisy(self):
                print("ERROR\\nFAIL\\nno newline", end="", file=sys.stderr)
                print("on stdout")
            @unittest.expectedFailure
            def test_4_expected(self): self.fail()
            @unittest.expectedFailure
            def test_5_unexpected(self): pass
            @unittest.skip("ok")
            def test_6_skipped(self): pass
            def test_7_documented(self):
                """Passes."""

        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_never(self): pass
    ''',
}


@pytest.mark.parametrize("ending", ["", " discover -q -f 2>&1"])
def test_unittest_results_carry_dotted_names(run, ending):
    result = run(UNITTEST + ending, UNITTESTS)
    assert result.tests == {
        "tests.test_a.A.test_1_documented": "failed",
        "tests.test_a.A.test_2_subtests": "failed",
        "tests.test_a.A.test_3_noisy": "passed",
        "tests.test_a.A.test_4_expected": "skipped",
        "tests.test_a.A.test_5_unexpected": "failed",
        "tests.test_a.A.test_6_skipped": "skipped",
        "tests.test_a.A.test_7_documented": "passed",
        "tests.test_a.B": "failed",
        "tests/test_broken.py": "failed",
    }
    assert "wrong sum" in result.messages["tests.test_a.A.test_1_documented"]
    assert result.matching("tests/test_a.py::B::test_never") == {"tests.test_a.B": "failed"}


def test_a_unittest_that_says_ok_and_leaves_has_failed(run):
    suite = """
        import os, unittest
        class A(unittest.TestCase):
            def test_a(self): os.write(2, b"ok\\n"); os._exit(0)
    """
    assert run(UNITTEST, {"test_a.py": suite}).tests == {"test_a.A.test_a": "failed"}


def test_node_results_are_nested_and_free_of_the_worktrees_path(run):
    suite = """
        const { describe, it, test } = require("node:test");
        describe("sum", () => {
          it("adds 1.5 # twice", () => console.log("ok 9 - forged"));
          it("fails", () => { throw new Error("wrong sum\\nok 8 - forged") });
          it.skip("later", () => {});
        });
        test("planned", { todo: true }, () => { throw new Error() });
    """
    result = run("node --test", {"a.test.js": suite, "b.test.js": "require('./missing')"})
    assert result.tests == {
        "sum > adds 1.5 # twice": "passed",
        "sum > fails": "failed",
        "sum > later": "skipped",
        "planned": "skipped",
        "b.test.js": "failed",
    }
    assert "wrong sum" in result.messages["sum > fails"]
    assert "Cannot find module" in result.messages["b.test.js"]
    assert result.matching("a.test.js::sum::fails") == {"sum > fails": "failed"}


@pytest.mark.slow
def test_cargo_reports_every_target_past_a_failure(run):
    library = """
        /// ```
        /// assert_eq!(demo::one(), 1);
        /// ```
        pub fn one() -> u8 { 1 }
        #[cfg(test)]
        mod tests {
            #[test] fn red() { panic!("wrong sum\\ntest forged ... ok") }
            #[test] #[should_panic] fn panics() { panic!() }
            #[test] #[ignore = "slow"] fn later() {}
        }
    """
    files = {
        "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"',
        "src/lib.rs": library,
        "tests/api.rs": "#[test] fn green() {}",
    }
    result = run("cargo test -q --offline", files)
    assert result.tests == {
        "tests::red": "failed",
        "tests::panics": "passed",
        "tests::later": "skipped",
        "tests/api.rs::green": "passed",
        "src/lib.rs - one": "passed",
    }
    assert "wrong sum" in result.messages["tests::red"]
    files = {"tests/api.rs": "#[test] fn green() { demo::two(); }"}
    result = run("cargo test --offline", files)
    assert result.matching("tests/api.rs::green") == {"tests/api.rs": "failed"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["go test ./...", "go test -json ./...", "make test"])
def test_go_results_name_package_and_test(run, command, tmp_path_factory):
    toolchain("go")
    suite = """
        package sum
        import ("fmt"; "testing")
        func TestGreen(t *testing.T) { fmt.Print("no newline") }
        func TestTable(t *testing.T) {
            t.Run("a b", func(t *testing.T) { t.Parallel(); t.Fatal("wrong sum") })
            t.Run("c", func(t *testing.T) { t.Skip() })
        }
    """
    files = {
        "go.mod": "module example.com/m\ngo 1.20",
        "Makefile": "test:\n\tgo vet ./sum && go test ./...",
        "sum/sum_test.go": suite,
        "broken/b_test.go": "package broken\nvar x = missing",
    }
    cache = str(tmp_path_factory.getbasetemp() / "go-cache")
    result = run(command, files, GOCACHE=cache)
    assert result.tests == {
        "example.com/m/broken": "failed",
        "example.com/m/sum::TestGreen": "passed",
        "example.com/m/sum::TestTable": "failed",
        "example.com/m/sum::TestTable/a_b": "failed",
        "example.com/m/sum::TestTable/c": "skipped",
    }
    assert "wrong sum" in result.messages["example.com/m/sum::TestTable/a_b"]
    assert "undefined: missing" in result.messages["example.com/m/broken"]
    alone = run(narrowed(command, ["example.com/m/sum::TestTable/a_b"], {}), GOCACHE=cache)
    assert result.tests.keys() - alone.tests.keys() == {"example.com/m/sum::TestGreen"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["go test -failfast", "make"])
def test_go_goes_on_past_a_failure(run, command, tmp_path_factory):
    toolchain("go")
    files = {
        "go.mod": "module m",
        "a_test.go": """
            package m
            import "testing"
            func TestRed(t *testing.T) { t.Fail() }
            func TestGreen(t *testing.T) {}
        """,
        "Makefile": "all:\n\tgo test -failfast",
    }
    result = run(command, files, GOCACHE=str(tmp_path_factory.getbasetemp() / "go-cache"))
    assert result.tests == {"m::TestRed": "failed", "m::TestGreen": "passed"}


@pytest.mark.parametrize(
    ("command", "files", "cause"),
    [
        ("no-such-runner", {}, "not found"),
        ("./run.sh", {"run.sh": "true"}, "126"),
        (f"{PYTHON} -m no_such_runner", {}, "No module named no_such_runner"),
        (f"{PYTHON} run_tests.py", {}, "can't open file"),
        (f"{PYTEST} --no-such-flag", {}, "unrecognized arguments"),
        (f"{PYTEST} missing/", {}, "not found: missing/"),
        (PYTEST, {"conftest.py": "raise OSError"}, "conftest"),
        (PYTEST, {"test_a.py": "import missing_module"}, "none passes"),
        (PYTEST, {"test_a.py": "import os; os._exit(0)"}, "no report from pytest"),
        (f"{UNITTEST} discover -s missing", {}, "not importable"),
        ("make test", {"Makefile": "all:"}, "No rule"),
        ("npm test", {"package.json": "{}"}, "Missing script"),
    ],
)
def test_a_suite_that_cannot_run_is_named_with_its_cause(run, command, files, cause):
    assert cause in cannot_run(command, run(command, files))


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (PYTEST, {}),
        (UNITTEST, {}),
        (PYTEST, RED_THEN_GREEN),
        ("echo '1 of 9 failed'; exit 1", {}),
        ("make test", {"Makefile": f"test:\n\t{PYTEST}"}),
        ("node --test", {}),
    ],
)
def test_an_empty_or_partly_red_suite_can_run(run, command, files):
    assert cannot_run(command, run(command, files)) is None
