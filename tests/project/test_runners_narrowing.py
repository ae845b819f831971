"""Running only the failing tests again, and naming the one that hangs. With real runners."""

import os
import re
import signal
import subprocess

import pytest

from graphlemon.project.testing.instrumentation import narrowed, reporting
from graphlemon.project.testing.results import RESULT_LINES, read_results, unfinished_tests
from programs import toolchain
from reported import RUSTUP_HOME, run_in
from watching import until

slow = pytest.mark.slow
# In each suite `green` passes, and the other test does what stands for BODY.
PYTEST = "import time\ndef test_green(): pass\ndef test_red(): BODY"
UNITTEST = """
import time, unittest
class T(unittest.TestCase):
    def setUp(self): self.id = 7  # It hides a method of the same name.
    def test_green(self): pass
    def test_red(self): BODY
"""
JAVASCRIPT = """
it("green", () => {});
describe("cart", () => {
  it("red (1+1) costs $2", BODY);
});
"""
NODE = "const { describe, it } = require('node:test');" + JAVASCRIPT
GO = """package m
import ("testing"; "time")
var _ = time.Second
func TestGreen(t *testing.T) {}
func TestRed(t *testing.T) { BODY }
"""
RUST = "#[test] fn green() {}\n#[test] fn red() { BODY }"
CARGO = {"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"'}
THROWS, WAITS = "() => { throw new Error() }", "() => new Promise((end) => setTimeout(end, 1e6))"
SLEEPS = "std::thread::sleep(std::time::Duration::from_secs(999))"
# The command's files, a body that fails and one that hangs.
SUITES = {
    "pytest": ({"test_a.py": PYTEST}, "assert 0", "time.sleep(999)"),
    "python -m unittest": ({"test_a.py": UNITTEST}, "self.fail()", "time.sleep(999)"),
    "node --test": ({"test/a.js": NODE}, THROWS, WAITS),
    "mocha --timeout 0": ({"test/a.js": JAVASCRIPT}, THROWS, "() => { for (;;); }"),
    "jest": ({"a.test.js": JAVASCRIPT, "package.json": "{}"}, THROWS, None),
    "vitest --globals --testTimeout=0": ({"a.test.js": JAVASCRIPT}, THROWS, WAITS),
    "go test": ({"go.mod": "module m", "a_test.go": GO}, "t.Fail()", "time.Sleep(time.Hour)"),
    "cargo test --offline -- --test-threads 1": (CARGO | {"src/lib.rs": RUST}, "panic!()", SLEEPS),
}
QUICK = ("pytest", "python", "node", "mocha")


def each(commands):
    return [pytest.param(one, marks=[slow] * (not one.startswith(QUICK))) for one in commands]


def filled(files, body):
    return {name: text.replace("BODY", body) for name, text in files.items()}


@pytest.fixture
def run(tmp_path, tmp_path_factory):
    cache = str(tmp_path_factory.getbasetemp() / "go-cache")
    return lambda *args: run_in(tmp_path / "project", *args, GOCACHE=cache)


@pytest.mark.parametrize("command", each(SUITES))
def test_a_failing_test_runs_again_without_the_others_even_behind_make(run, command):
    toolchain(command.split()[0])
    files, fails, _ = SUITES[command]
    whole = run(
        "make test", filled(files, fails) | {"Makefile": f".PHONY: test\ntest:\n\t{command}"}
    )
    assert sorted(whole.tests.values()) == ["failed", "passed"], whole
    alone = run(narrowed("make test", list(whole.causes), whole.runners))
    assert (alone.causes, "passed" in alone.tests.values()) == (whole.causes, False), alone


@pytest.mark.parametrize("command", ["pytest", "python -m unittest"])
def test_a_file_that_does_not_import_is_tried_again_without_the_others(run, command):
    whole = run(command, {"test_a.py": UNITTEST.replace("BODY", "pass"), "test_b.py": "import no"})
    alone = run(narrowed(command, ["test_b.py"], whole.runners))
    assert (len(whole.tests), alone.tests) == (3, {"test_b.py": "failed"}), alone


@pytest.mark.parametrize(
    ("ids", "runners"),
    [
        (["ok - from TAP"], {}),
        (["tests/a.py::test_a", "of a runner without a hook"], {}),
        (["src/lib.rs - a doctest"], {"src/lib.rs - a doctest": "cargo"}),
        ([f"a.py::test_{number}" for number in range(101)], {}),
    ],
)
def test_what_cannot_be_chosen_takes_a_whole_run(ids, runners):
    assert narrowed("make test", ids, runners) is None


@pytest.mark.parametrize("command", each(one for one in SUITES if SUITES[one][2]))
def test_the_test_that_hangs_is_named(run, tmp_path, tmp_path_factory, command):
    files, _, hangs = SUITES[command]
    run(f"true {command}", filled(files, hangs))  # Writes the files, and finds the toolchain.
    (reports := tmp_path / "reports").mkdir()
    cache = str(tmp_path_factory.getbasetemp() / "go-cache")
    env = {"GRAPHLEMON_REPORTS": str(reports), "GOCACHE": cache, "RUSTUP_HOME": RUSTUP_HOME}

    def running():
        texts = [file.read_text() for file in reports.iterdir() if file.is_file()]
        return " ".join(unfinished_tests(printed.read_text(), texts)).lower()

    with (printed := tmp_path / "printed").open("w") as stream:
        process = subprocess.Popen(
            ["sh", "-c", reporting(command)],
            cwd=tmp_path / "project",
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            start_new_session=True,
        )
    try:
        assert until(lambda: "red" in (names := running()) and "green" not in names, 60, 0.1)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize("command", each(["go test", "cargo test --offline -- --test-threads 1"]))
def test_the_lines_that_are_kept_of_a_long_output_hold_every_result(run, monkeypatch, command):
    def only_results(code, stdout, stderr, reports):
        lines = (text.split("\n") for text in (stdout, stderr))
        kept = ("\n".join(filter(re.compile(RESULT_LINES).match, one)) + "\n" for one in lines)
        return read_results(code, *kept, reports)

    files, fails, _ = SUITES[command]
    whole = run(command, filled(files, fails))
    monkeypatch.setattr("reported.read_results", only_results)
    assert (run(command).tests, len(whole.tests)) == (whole.tests, 2)
