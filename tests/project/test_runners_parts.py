"""Like-named tests of a repository's parts and packages stay apart, and all of them run."""

import json

import pytest

from graphlemon.project.testing.ids import Index, matches
from graphlemon.project.testing.instrumentation import narrowed
from reported import detected, run_in


def package(name, passes, script="node --test", **more):
    test = f'(globalThis.test || require("node:test"))("adds", () => {{ if (!{passes}) throw 1 }})'
    about = {"name": name, "version": "1.0.0", "scripts": {"test": script}, **more}
    return {f"{name}/package.json": json.dumps(about), f"{name}/a.test.js": test}


@pytest.mark.slow
def test_a_failing_pnpm_package_hides_no_other(tmp_path):
    files = {"package.json": "{}", "pnpm-workspace.yaml": "packages: ['*']"}
    files |= package("a", "false") | package("b", "true", dependencies={"a": "workspace:*"})
    run = run_in(tmp_path / "w", detected(files).test, files)
    assert (run.code, run.tests) == (1, {"a/: adds": "failed", "b/: adds": "passed"})
    assert run_in(tmp_path / "w", "cd a && pnpm test").code == 1


@pytest.mark.slow
def test_the_parts_of_one_line_are_read_and_narrowed_apart(tmp_path):
    files = package("web", "false", "jest")
    for part, passes in (("api", False), ("jobs", True)):
        files[f"{part}/test_a.py"] = f"def test_adds(): assert {passes}\ndef test_other(): pass"
    command = "(cd api && pytest); a=$?; (cd jobs && pytest); b=$?; (cd web && npm test); c=$?; "
    command += "exit $((a || b || c))"
    run = run_in(tmp_path / "w", command, files)
    assert run.having("failed") == ["api/: test_a.py::test_adds", "web/a.test.js > adds"]
    assert run.matching("jobs/test_a.py::test_adds") == {"jobs/: test_a.py::test_adds": "passed"}
    alone = run_in(tmp_path / "w", narrowed(command, run.having("failed"), run.runners))
    assert (alone.causes, len(alone.tests)) == (run.causes, 3)


PYTEST = ["p/a/: tests/test_x.py::test_y", "p/b/: tests/test_x.py::test_y"]
TITLES = ["p/a/: Cart adds", "p/b/: Cart adds"]


@pytest.mark.parametrize(
    ("wanted", "meant"),
    [
        ("p/a/tests/test_x.py::test_y", PYTEST[:1]),
        ("p/c/tests/test_x.py::test_y", []),
        (PYTEST[1], PYTEST[1:]),
        ("tests/test_x.py::test_y", PYTEST),
        ("p/b/test/cart.test.js > Cart > adds", TITLES[1:]),
        ("test/cart.test.js > Cart > adds", TITLES),
    ],
)
def test_an_id_means_the_part_that_it_names(wanted, meant):
    assert Index(PYTEST + TITLES).find(wanted) == meant


def test_a_file_holds_only_the_tests_of_its_own_part():
    assert [matches("p/a/tests/test_x.py", one) for one in PYTEST] == [True, False]
