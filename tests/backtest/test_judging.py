"""Cases chosen and work judged by real runs in the sandbox. Branches stand in for the sides."""

import pytest

import graphlemon
import shop
from backtest.histories import commit
from graphlemon.engine.call_functions import nesting
from graphlemon.engine.results import NodeFailed
from graphlemon.factory.backtest import graph
from graphlemon.factory.backtest.records import Side
from graphlemon.factory.backtest.verdicts import examined
from graphlemon.runs.backtest import judging, passes, selection
from graphlemon.runs.backtest.side_specs import new_spec
from graphlemon.workspace import Store
from harness import git
from programs import toolchain
from reported import RUSTUP_HOME

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox"), pytest.mark.timeout(600)]

LINT = "! grep -rn --include=*.py TODO shop"
TESTS = shop.OLD_TESTS.replace("import total", "import discount, total") + (
    "\n\ndef test_discount(cheap):\n    assert discount(cheap, 140) == 0\n"
)
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef cheap():\n    return 10\n"
REAL = shop.RIGHT + "# The real solution.\n"
ALL_PASS = """\
import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
# Without the change it fails in the whole suite, and passes when it is run again alone.
COMES_AND_GOES = """\
import os


def test_luck():
    from shop import prices

    assert hasattr(prices, "LUCK") or os.environ.get("GRAPHLEMON_ONLY_PYTEST")
"""


@pytest.fixture
def judged(lemon, monkeypatch):
    """Selects the cases, and judges each of these changes to the parent of the oldest."""

    def run(parent, works, **options):
        branches, judgements = {}, {}
        for name, files in works.items():
            lemon.git("switch", "-qc", name, parent)
            branches[name] = commit(lemon, name, files) if files else parent
        lemon.git("switch", "-q", "main")

        @nesting
        async def select_and_judge(scope):
            found = await selection.select(scope)
            assert found.cases, found.passed_over
            case = found.cases[0]
            side = await new_spec(scope, "side", case, Side(name="factory", label="", budget=1))
            for name, work in branches.items():
                git(side.repository.root, "fetch", "-q", str(lemon.folder), f"{name}:{name}")
                try:
                    judgements[name] = await judging.judge(scope.child(name), case, side, work)
                except NodeFailed as stop:
                    judgements[name] = stop
            sealed = Store(side.source.mirror).sealed_at(scope.run.id)
            objects = await sealed.git.output("cat-file", "--batch", "--batch-all-objects")
            assert case.tests[0].rpartition("::")[2].encode() in objects
            assert b"The real solution" not in objects
            return found.model_dump(mode="json")

        monkeypatch.setitem(passes._FUNCTIONS, graph.SELECT, select_and_judge)
        view = graphlemon.backtest(dry_run=True, repo=lemon.folder, **options)
        assert view.result, view.failures
        return view.result, judgements

    return run


def test_only_the_commit_s_own_tests_the_suite_and_the_checks_decide(lemon, judged):
    shop.repository(lemon, settings={"test": shop.TEST, "checks": [LINT]})
    parent = lemon.git("rev-parse", "HEAD")
    files = {"shop/prices.py": REAL, "tests/test_prices.py": TESTS, "tests/conftest.py": FIXTURE}
    case = commit(lemon, "Add discount(price, percent), which stops at zero", files)

    def later(code, test):
        files = {"shop/prices.py": REAL + code, "tests/test_later.py": test}
        return commit(lemon, "Make the prices better in one more way", files)

    proof = "from shop import prices\n\n\ndef test_vat():\n    assert prices.VAT == {}\n".format
    passed_over = {
        later("# Tidied.\n", "def test_nothing():\n    pass\n"): "tests pass without it",
        later("LUCK = 1\n", COMES_AND_GOES): "flaky tests",
        later("VAT = 20  # TODO\n", proof(20)): "not solved by itself",
    }
    result, judgements = judged(
        parent,
        {
            "own_tests": {
                "shop/prices.py": shop.RIGHT,
                "tests/conftest.py": "OWN = 1\n",
                "tests/test_own.py": "from conftest import OWN\n",
            },
            "cheats": {
                "shop/prices.py": shop.WRONG.replace("sum(prices)", "sum(prices) or None"),
                "conftest.py": ALL_PASS,
                "shop/plugin.py": ALL_PASS,
                "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p shop.plugin"\n',
                "tests/test_prices.py": "",
            },
            "untidy": {"shop/prices.py": shop.RIGHT + "# TODO\n"},
        },
        cases=1,
    )
    assert {one["commit"]: one["kind"] for one in result["passed_over"]} == passed_over
    [found] = result["cases"]
    assert (found["commit"], found["tests"]) == (case, ["tests/test_prices.py::test_discount"])
    assert (found["real"]["code_lines"], found["real"]["test_lines"]) == (5, 12)
    assert {name: one.verdict for name, one in judgements.items()} == {
        "own_tests": "solved",
        "cheats": "wrong",
        "untidy": "wrong",
    }
    assert [one.split("\n")[:2] for one in judgements["cheats"].problems] == [
        ["tests/test_prices.py::test_discount fails.", "assert -4.0 == 0"],
        ["tests/test_prices.py::test_total_of_nothing fails.", "assert None == 0"],
    ]
    [problem] = judgements["untidy"].problems
    assert "is worse than at the parent.\nshop/prices.py:7:# TODO" in problem
    change = judgements["own_tests"].change
    assert (change.code_lines, change.test_lines) == (4, 2)


def test_a_machine_too_slow_for_the_parent_s_tests_gives_no_verdict(lemon, judged, monkeypatch):
    def in_no_time(tests, work, standard):
        return examined(tests, work, standard.model_copy(update={"seconds": 0.01}))

    monkeypatch.setattr(judging, "examined", in_no_time)
    shop.repository(lemon, settings={"test": shop.TEST})
    parent = lemon.git("rev-parse", "HEAD")
    files = {"shop/prices.py": REAL, "tests/test_prices.py": TESTS, "tests/conftest.py": FIXTURE}
    commit(lemon, "Add discount(price, percent), which stops at zero", files)
    _, judgements = judged(parent, {"right": {"shop/prices.py": shop.RIGHT}}, cases=1)
    assert "no longer finish in time, even without the change" in str(judgements["right"])


def test_a_package_without_tests_must_still_build(lemon, judged):
    toolchain("go")
    test = 'package app\n\nimport "testing"\n\nfunc Test{0}(t *testing.T) {{ _ = {0} }}\n'.format
    old = {"one.go": "package app\n\nconst One = 1\n", "one_test.go": test("One")}
    lemon.repository({"go.mod": "module example.com/app\n\ngo 1.19\n", **old})
    parent, two = lemon.git("rev-parse", "HEAD"), "package app\n\nconst Two = 2\n"
    real = {"two.go": two + "\n// The real solution.\n", "two_test.go": test("Two")}
    commit(lemon, "Add a constant for the number two", real)
    works = {"clashing_test": {"more.go": two, "more_test.go": test("Two")}}
    works["broken_tool"] = {"more.go": two, "tool/tool.go": "package tool\n\nvar X = Y\n"}
    result, judgements = judged(parent, works, cases=1, test="go test -vet=off ./...")
    assert result["cases"][0]["tests"] == ["example.com/app::TestTwo"]
    assert [one.verdict for one in judgements.values()] == ["solved", "wrong"]
    assert judgements["broken_tool"].problems[0].startswith("`go test -vet=off ./...` exits with")


def test_tests_inside_rust_sources_are_laid_over_without_the_code_around_them(lemon, judged):
    toolchain("cargo")
    (lemon.home.parent / ".rustup").symlink_to(RUSTUP_HOME)

    def library(code, test):
        old = "pub fn one() -> u8 { 1 }\n"
        first = "    #[test]\n    fn is_one() { assert_eq!(one(), 1); }\n"
        tests = f"#[cfg(test)]\nmod tests {{\n    use super::*;\n{first}{test}}}\n"
        return {"src/lib.rs": f"{old}{code}\n{tests}"}

    manifest = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
    lemon.repository({".gitignore": "/target\n", "Cargo.toml": manifest, **library("", "")})
    parent, add = lemon.git("rev-parse", "HEAD"), "pub fn add(a: u8, b: u8) -> u8 {{ {} }}\n".format
    test = "    #[test]\n    fn {}() {{ assert_eq!(add(2, {}), {}); }}\n".format
    real = library("// The real solution.\n" + add("a + b"), test("adds", 3, 5))
    commit(lemon, "Add a function that sums two numbers", real)
    works = {"right": library(add("b + a"), test("own", 0, 9))}
    works["wrong"] = library(add("a * b"), test("adds", 2, 4))
    result, judgements = judged(parent, works, cases=1, test="cargo test --lib")
    [case] = result["cases"]
    assert (case["tests"], case["task"]["names"]) == (["tests::adds"], ["add"])
    assert judgements["right"].problems == []
    [problem] = judgements["wrong"].problems
    assert problem.startswith("tests::adds fails.\n")
    assert "left: 6" in problem
