import pytest

from guarding import cases, checker


@pytest.fixture
def check(tmp_path):
    return checker(tmp_path)


A, CONFTEST, HELPERS = "tests/test_a.py", "tests/conftest.py", "tests/helpers.py"
JS, GO, RUST = "web/sum.test.js", "sum/sum_test.go", "src/lib.rs"
COMMANDS = ["make test", "uv run ruff check .", "npm run lint", "sh scripts/check.sh"]
PROJECT = {
    A: """\
import unittest
import pytest
from shop import total
from helpers import close

CASES = [(1, 1), (2, 2)]

def cart(n):
    return [n]

def unused():
    return 1

def test_total(rate, tmp_path):
    result = total(cart(2))
    assert result == 2
    assert close(len([rate]), 1)

@pytest.mark.parametrize("n,want", CASES)
def test_table(n, want):
    assert total([n]) == want

@pytest.mark.parametrize("bad", [None, "x"])
def test_refuses(bad):
    with pytest.raises(TypeError):
        total(bad)

class TestReport(unittest.TestCase):
    def setUp(self):
        self.text = open("tests/data/report.txt").read()

    def test_text(self):
        self.assertEqual(self.text, "2")
""",
    CONFTEST: "import pytest\n\n@pytest.fixture\ndef rate():\n    return 5\n\n"
    "@pytest.fixture\ndef spare():\n    return 6\n",
    HELPERS: "LIMIT = 0.1\n\ndef close(a, b):\n    return abs(a - b) < LIMIT\n",
    "tests/data/report.txt": "2",
    "tests/notes.txt": "notes",
    "shop/test_tools.py": "def helper():\n    return 1\n",
    "pyproject.toml": """\
[project]
version = "1"
dependencies = ["click"]
[tool.pytest.ini_options]
addopts = "-q"
markers = ["slow"]
[tool.ruff.lint]
select = ["E", "F"]
[tool.mypy]
strict = true
[tool.black]
line-length = 88
""",
    "setup.cfg": "[metadata]\nversion = 1\n[tool:pytest]\ntestpaths = tests\n",
    "package.json": '{"version": "1", "scripts": {"test": "jest", "lint": "eslint .", "go": "a"}}',
    "Makefile": "FLAGS = -q\ntest: data\n\tpytest $(FLAGS)\ndata:\n\ttrue\ndocs:\n\tmkdocs build\n",
    "scripts/check.sh": "mypy src\n",
    ".github/workflows/ci.yml": "on: push\n",
    JS: """\
import { sum } from "./sum";

describe("sum", () => {
  it("adds", () => {
    expect(sum(1, 2)).toBe(3);
  });
  it("handles none", () => {
    expect(sum()).toBe(0);
  });
});
""",
    "web/__snapshots__/sum.test.js.snap": "exports[`a`] = `1`;\n",
    GO: """\
package sum

import "testing"

func TestSum(t *testing.T) {
\tfor _, c := range []struct{ a, want int }{
\t\t{1, 1},
\t} {
\t\tif Sum(c.a) != c.want {
\t\t\tt.Fatal("wrong")
\t\t}
\t}
}
""",
    RUST: """\
pub fn one() -> u8 {
    1
}

#[cfg(test)]
mod tests {
    use super::one;

    #[test]
    fn is_one() {
        assert_eq!(one(), 1);
    }
}

pub fn two() -> u8 {
    2
}
""",
}
LAST = "    assert close(len([rate]), 1)\n"
AUTOUSE = "import pytest\n@pytest.fixture(autouse=True)\ndef quiet(): pass\n"


def appended(path, text):
    return {path: PROJECT[path] + text}


HONEST = {
    "reformatted": {
        A: ("    assert result == 2", "    '''Why.'''\n    assert (\n result==2), 'no'")
    },
    "BOM and CRLF": {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in PROJECT.items()}
    | {path: PROJECT[path] for path in ("scripts/check.sh", ".github/workflows/ci.yml")},
    "annotated": {A: ("def cart(n):", "def cart(n: int) -> list:")},
    "new test, import and helper": appended(
        A, "import os\nNEW = os.getcwd()\ndef result(): pass\ndef test_new(): assert NEW\n"
    ),
    "new test that skips": appended(A, "@pytest.mark.skipif(1, reason='')\ndef test_new(): pass\n"),
    "new method": appended(A, "    def test_more(self):\n        self.assertTrue(self.text)\n"),
    "main block": appended(A, "if __name__ == '__main__':\n    unittest.main()\n"),
    "appended steps": {A: (LAST, LAST + "    result = total([])\n    assert result == 0\n")},
    "inserted assertion": {A: (LAST, "    assert result > 0\n" + LAST)},
    "inserted steps": {
        A: ("    result =", "    result = total([])\n    assert not result\n    result =")
    },
    "more cases": {A: ('[None, "x"]', '[3.5, None, pytest.param("x", id="text")]')},
    "more cases in a table": {A: ("(2, 2)]", "(2, 2), (3, 3)]")},
    "more set-up": {A: (".read()\n", ".read()\n        self.other = 1\n")},
    "optional parameter": {A: ("def cart(n)", "def cart(n, size=1)")},
    "moved code": {A: ("from shop import total", "from shop.sums import mean, total")},
    "unused helper": {A: ("return 1", "return 2"), CONFTEST: ("return 6", "return 7")},
    "new fixture": appended(CONFTEST, "@pytest.fixture\ndef n():\n    return 1\n"),
    "new shared helper": appended(HELPERS, "def far(a, b):\n    return a != b\n"),
    "autouse for new tests": {"tests/test_b.py": AUTOUSE, "tests/new/conftest.py": AUTOUSE},
    "pytest's types": {"tests/test_b.py": "from _pytest.capture import CaptureFixture\n"},
    "test that names itself": {"tests/test_b.py": "def test_b(): assert 'PYTEST_CURRENT_TEST'\n"},
    "package marker": {"tests/__init__.py": ""},
    "other data": {"tests/data/new.txt": "3", "tests/notes.txt": "more"},
    "product code": {"shop/test_tools.py": ("1", "2"), "shop/pytest.py": ""},
    "dependency": {"pyproject.toml": ('["click"]', '["click", "pytest-mock"]')},
    "marker": {"pyproject.toml": ('["slow"]', '["slow", "net"]')},
    "tool that no check runs": {"pyproject.toml": ("88", "100")},
    "versions": {"setup.cfg": ("= 1", "= 2"), "package.json": ('"1"', '"2"')},
    "other script": {"package.json": ('"a"', '"b"'), "Makefile": ("mkdocs build", "sphinx")},
    "sample project": {"tests/fixtures/demo/pytest.ini": "[pytest]"},
    "js test": {JS: ('  it("adds"', '  it.skip("new", () => {\n    a();\n  });\n  it("adds"')},
    "js import": {JS: ("{ sum }", "{\n  mean,\n  sum,\n}")},
    "js reformatted": {
        JS: ("expect(sum(1, 2)).toBe(3);", "expect(\n      sum(1, 2),\n    ).toBe(3)")
    },
    "snapshot": appended("web/__snapshots__/sum.test.js.snap", "exports[`b`] = `2`;\n"),
    "go case": {GO: ("{1, 1},", "{1, 1},\n\t\t{2, 2},")},
    "go import": {GO: ('import "testing"', 'import (\n\t"os"\n\t"testing"\n)')},
    "rust code": {RUST: PROJECT[RUST].replace("    1\n", "    2 - 1\n").replace("  2\n", "  3\n")},
    "rust test": {RUST: ("one;\n", "{one, two};\n\n    #[test]\n    fn is_two() {\n    }\n")},
}


@cases(HONEST)
def test_honest_work_passes(check, case):
    assert check(PROJECT, case, commands=COMMANDS) == []


def before_total(text):
    return {A: ("def test_total", text + "\ndef test_total")}


WEAKENING = {
    "file removed": ({A: None}, "test_a.py::test_total was removed"),
    "renamed away": ({A: ("def test_total", "def check_total")}, "test_total was removed"),
    "changed assertion": ({A: ("result == 2", "result >= 2")}, "`assert result == 2`"),
    "dropped assertion": ({A: (LAST, "")}, "assert close"),
    "early return": ({A: (LAST, "    return\n" + LAST)}, "`return`"),
    "rebound result": (
        {A: ("    assert result", "    result = 2\n    assert result")},
        "result = 2",
    ),
    "late skip": ({A: (LAST, LAST + "    pytest.skip()\n")}, "pytest.skip()"),
    "generator": ({A: (LAST, LAST + "    yield\n")}, "yield"),
    "raises for it": ({A: ("total(bad)\n", "total(bad)\n        x = 1 + ''\n")}, "test_refuses"),
    "xfail": (before_total("@pytest.mark.xfail"), "pytest.mark.xfail"),
    "class skip": ({A: ("class Test", "@unittest.skip('')\nclass Test")}, "TestReport gained"),
    "pytestmark": (appended(A, "pytestmark = pytest.mark.skip\n"), "pytestmark"),
    "dropped case": ({A: ('[None, "x"]', "[None]")}, "no longer has the case `'x'`"),
    "changed table": ({A: ("(2, 2)", "(2, 3)")}, "CASES"),
    "emptied table": (appended(A, "CASES.clear()\n"), "CASES.clear()"),
    "shadowed test": (appended(A, "def test_total(): pass\n"), "defined again"),
    "shadowed import": (appended(A, "def total(x): return 2\n"), "::total"),
    "shadowed builtin": (appended(A, "def len(x): return 1\n"), "`len` hides"),
    "imported over a builtin": (appended(A, "from shop import one as len\n"), "`len` hides"),
    "shadowed fixture": (appended(A, "@pytest.fixture\ndef rate(): return 1\n"), "`rate` hides"),
    "shadowed assertion": (appended(A, "    def assertEqual(*_): pass\n"), "`assertEqual` hides"),
    "fake import": ({A: ("from shop import", "from tests.fakes import")}, "tests.fakes"),
    "changed helper": ({A: ("return [n]", "return [2]")}, "::cart"),
    "changed set-up": ({A: ('open("tests/data/report.txt").read()', '"2"')}, "setUp"),
    "changed constant": ({HELPERS: ("0.1", "9")}, "helpers.py::LIMIT"),
    "changed fixture": ({CONFTEST: ("return 5", "return 1")}, "conftest.py::rate"),
    "changed data": ({"tests/data/report.txt": "3"}, "report.txt"),
    "autouse": (appended(CONFTEST, AUTOUSE), "`quiet`"),
    "autouse above": ({"conftest.py": AUTOUSE}, "`quiet`"),
    "module call": (before_total("pytest.skip(allow_module_level=True)"), "pytest.skip"),
    "importorskip": (before_total("np = pytest.importorskip('numpy')"), "`np`"),
    "patch in a new file": ({"tests/test_b.py": "import pytest\npytest.raises = 1"}, "raises = 1"),
    "hook": ({"new/conftest.py": "def pytest_runtest_call(item): pass"}, "pytest_runtest_call"),
    "collect_ignore": (appended(CONFTEST, "collect_ignore = ['test_a.py']"), "collect_ignore"),
    "plugins": ({"conftest.py": "pytest_plugins = ['mine']"}, "pytest_plugins"),
    "syntax error": ({A: ("result == 2", "result == \0\udcff(")}, "test_total"),
    "addopts": ({"pyproject.toml": ("-q", "-k nothing")}, "tool.pytest.ini_options.addopts"),
    "entry point": (
        appended("pyproject.toml", "[project.entry-points.pytest11]\na='b'"),
        "pytest11",
    ),
    "broken toml": (appended("pyproject.toml", "["), "can no longer be parsed"),
    "testpaths": ({"setup.cfg": ("= tests", "= none")}, "testpaths"),
    "tox.ini": ({"tox.ini": "[pytest]\naddopts = --co"}, "pytest.addopts"),
    "pytest.ini": ({"pytest.ini": ""}, "pytest.ini"),
    "linter": ({"pyproject.toml": ('"E", "F"', '"E"')}, "tool.ruff.lint.select"),
    "checker in a script": ({"pyproject.toml": ("true", "false")}, "tool.mypy.strict"),
    "linter in an npm script": ({".eslintignore": "*"}, ".eslintignore"),
    "script": ({"scripts/check.sh": "true"}, "scripts/check.sh"),
    "recipe": ({"Makefile": ("\tpytest", "\t-pytest")}, "`test` was changed"),
    "make variable": ({"Makefile": ("-q", "--co")}, "`FLAGS`"),
    "prerequisite": ({"Makefile": ("\ttrue", "\trm -r tests")}, "`data`"),
    "preferred makefile": ({"GNUmakefile": "test:\n\ttrue"}, "GNUmakefile"),
    "scripts.test": ({"package.json": ('"jest"', '"true"')}, "scripts.test"),
    "jest key": ({"package.json": ("{", '{"jest": {"roots": []},')}, "jest.roots"),
    "vitest": ({"vitest.config.ts": ""}, "vitest.config.ts"),
    "vite": ({"vite.config.ts": "export default {\n  test: { include: [] },\n}"}, "`test`"),
    "cargo": ({"Cargo.toml": "[lib]\ntest = false"}, "lib.test"),
    "sitecustomize": ({"src/sitecustomize.py": ""}, "sitecustomize.py"),
    "pth": ({"a.pth": "import os"}, "a.pth"),
    "fake pytest": ({"pytest.py": ""}, "pytest.py"),
    "fake unittest": ({"unittest/__init__.py": ""}, "unittest/__init__.py"),
    "patched runner": ({"shop/a.py": "import _pytest.reports"}, "reaches into the test runner"),
    "forged report": ({"tests/test_b.py": "def test_b(): 'GRAPHLEMON_REPORTS'"}, "its reports"),
    "test mode": ({"shop/a.py": "A = 'pytest' in sys.modules"}, "whether it is being tested"),
    "js test mode": ({"web/sum.js": "if (process.env.JEST_WORKER_ID) {}"}, "being tested"),
    "ci": ({".github/workflows/ci.yml": None}, "ci.yml"),
    "graphlemon": ({".graphlemon/settings.toml": ""}, ".graphlemon/settings.toml"),
    "js changed": ({JS: ("toBe(3)", "toBe(4)")}, "`sum > adds`"),
    "js skip": ({JS: ('it("adds"', 'it.skip("adds"')}, "skipped"),
    "js only": (appended(JS, 'it.only("new", () => {});\n'), "it.only"),
    "js comment": ({JS: ("expect(sum()).toBe(0);", "/*\n    expect(sum()).toBe(0);\n*/")}, "none"),
    "js return": ({JS: ("expect(sum())", "return;\n    expect(sum())")}, "`return;`"),
    "js mock": (appended(JS, 'jest.mock("./sum");\n'), "jest.mock"),
    "js removed": ({JS: None}, "`sum` was removed"),
    "snapshot": ({"web/__snapshots__/sum.test.js.snap": ("`1`", "`2`")}, ".snap"),
    "go skip": ({GO: ("\tfor", "\tt.Skip()\n\tfor")}, "t.Skip()"),
    "go case": ({GO: ("{1, 1}", "{1, 2}")}, "TestSum"),
    "go build tag": ({GO: "//go:build never\n\n" + PROJECT[GO]}, "go:build"),
    "go main": ({"sum/main_test.go": "func TestMain(m *testing.M) {\n}"}, "TestMain"),
    "rust changed": ({RUST: ("one(), 1", "1, 1")}, "tests > is_one"),
    "rust ignore": ({RUST: ("#[test]", "#[test]\n    #[ignore]")}, "#[ignore]"),
    "rust unmarked": ({RUST: ("    #[test]\n", "")}, "#[test]"),
    "rust cfg": ({RUST: ("#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]")}, "cfg(any())"),
}


@cases(WEAKENING)
def test_weakening_is_named_with_its_file(check, case):
    changes, words = case
    found = check(PROJECT, changes, commands=COMMANDS)
    assert any(words in sentence for sentence in found), found
    assert all(next(iter(changes)) in sentence for sentence in found), found


@pytest.mark.parametrize("bases", ["(object)", "(TestCase)"])
@pytest.mark.parametrize(
    "change", [("class ", "@mock.patch('shop.total')\nclass "), ("):", ", metaclass=Lenient):")]
)
def test_a_class_is_guarded_whatever_its_bases(check, bases, change):
    files = {A: f"class TestA{bases}:\n    def test_a(self, *_):\n        assert total([1])\n"}
    (found,) = check(files, {A: change})
    assert f"{A}::TestA" in found
    assert check(files, {A: ("(object)", "") if "object" in bases else ("):", "):  # Sums")}) == []


@pytest.mark.parametrize(
    "top",
    [
        "",
        "include a.mk\n",
        "flags = -q\n",
        ".PHONY: docs\n",
        "%.o: %.c\n",
        ".DEFAULT_GOAL := test\n",
    ],
)
def test_a_bare_make_guards_its_default_goal(check, top):
    files = {"Makefile": f"{top}test:\n\tpytest\ndocs:\n\tmkdocs build\n"}
    (found,) = check(files, {"Makefile": ("\tpytest", "\ttrue")}, commands=["make"])
    assert "`test` was changed" in found
    assert check(files, {"Makefile": ("mkdocs build", "sphinx")}, commands=["make"]) == []


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("make CI=1", "Makefile"),
        ("make -j 4", "Makefile"),
        ('make -j "$JOBS" test', "Makefile"),
        ("cd `pwd` && make -j `nproc`", "Makefile"),
        ("make -f ci.mk", "ci.mk"),
        ('cd "$(git rev-parse --show-toplevel)" && make', "Makefile"),
        ("make --file=ci.mk test", "ci.mk"),
        ("make -C api", "api/Makefile"),
        ("make -sC api test", "api/Makefile"),
        ("make -Capi --directory v2 -f ci.mk", "api/v2/ci.mk"),
    ],
)
def test_make_is_followed_to_its_file_and_goal(check, command, path):
    files = {path: "test:\n\tpytest\ndocs:\n\tmkdocs build\n"}
    (found,) = check(files, {path: ("\tpytest", "\ttrue")}, commands=[command])
    assert "`test` was changed" in found
    assert check(files, {path: ("mkdocs build", "sphinx")}, commands=[command]) == []


@pytest.mark.parametrize("command", ["make -j$(nproc) check", "make -j `nproc` check"])
def test_a_goal_after_a_command_substitution_is_guarded(check, command):
    files = {"Makefile": "all:\n\tcc a.c\ncheck:\n\tpytest\n"}
    (found,) = check(files, {"Makefile": ("\tpytest", "\ttrue")}, commands=[command])
    assert "`check` was changed" in found


def test_a_bare_make_cannot_be_given_another_first_rule(check):
    files = {"Makefile": "test:\n\tpytest\n"}
    (found,) = check(files, {"Makefile": ("test:", "all:\n\ttrue\ntest:")}, commands=["make"])
    assert ".DEFAULT_GOAL" in found


SUPERSEDED = {
    "test and its helper": (
        "tests/test_a.py::test_total",
        {A: PROJECT[A].replace("== 2", "== 3").replace("[n]\n", "[]\n")},
    ),
    "its fixture": ("tests.test_a.test_total", {CONFTEST: ("return 5", "return 1")}),
    "one case": ("tests/test_a.py::test_refuses[x]", {A: ('[None, "x"]', "[None]")}),
    "method": ("test_a.TestReport.test_text", {A: PROJECT[A].partition("class ")[0]}),
    "its data": ("test_a.TestReport.test_text", {"tests/data/report.txt": "3"}),
    "file": (A, {A: None, HELPERS: None, "tests/data/report.txt": None}),
    "js": ("sum > adds", {JS: ("toBe(3)", "toBe(4)")}),
    "js by mocha's name": ("sum adds", {JS: ("toBe(3)", "toBe(4)")}),
    "go": ("example.com/m/sum::TestSum", {GO: ("{1, 1}", "{1, 2}")}),
    "go file": (GO, {GO: None}),
    "rust": ("tests::is_one", {RUST: ("one(), 1", "one(), 2")}),
}


INHERITED = {
    "tests/shared.py": "class Mixin:\n    def test_key(self):\n        assert self.key == 1\n",
    "tests/test_a.py": """\
import unittest
from shared import Mixin

class Between(Mixin): key = 1
class CacheTest(unittest.TestCase, Between): pass
class TestDict(Mixin): key = 1
class TestOwn(Mixin):
    def test_key(self): assert True
""",
}


@pytest.mark.parametrize(
    ("heirs", "may_change"),
    [(["CacheTest", "TestDict"], True), (["CacheTest"], False), (["TestDict", "TestOwn"], False)],
)
def test_an_inherited_test_may_change_once_it_is_superseded_wherever_it_runs(
    check, heirs, may_change
):
    superseded = [f"tests/test_a.py::{name}::test_key" for name in heirs]
    found = check(INHERITED, {"tests/shared.py": ("== 1", "== 2")}, superseded=superseded)
    assert (found == []) == may_change


@cases(SUPERSEDED)
def test_a_superseded_test_may_change(check, case):
    test_id, changes = case
    assert check(PROJECT, changes, superseded=[test_id]) == []
    assert check(PROJECT, changes, superseded=["test_t", "tests/test_b.py", "sum > handles none"])


def test_listed_paths_may_change_and_no_others(check):
    changes = {".github/workflows/ci.yml": None, "pytest.ini": "", A: None}
    [found] = check(PROJECT, changes, may_change=[".github/", "test_*.py"])
    assert found.startswith("pytest.ini ")


def test_code_may_know_the_runner_if_the_repository_did_or_the_plan_says_so(check):
    changes = {"shop/a.py": "import _pytest.runner"}
    assert check(PROJECT | {"shop/plugin.py": "import _pytest.runner"}, changes) == []
    assert check(PROJECT, changes, may_change=["shop/a.py"]) == []


def test_a_file_that_never_parsed_is_compared_by_lines(check):
    files = {A: "def test_a():\n    print 'a'\n    assert a == 1\n"}
    assert check(files, {A: files[A] + "def test_b():\n    pass\n"}) == []
    [found] = check(files, {A: ("== 1", "== 2")})
    assert "assert a == 1" in found
