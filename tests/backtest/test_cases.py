"""Which commits are cases: the reasons from git, and which tests prove a change."""

import asyncio

import pytest

from backtest.histories import commit
from graphlemon.factory.backtest import candidates, proofs
from graphlemon.factory.backtest.changes import change_of, counted_files, is_test_file
from graphlemon.factory.backtest.trial import why_not_run
from graphlemon.factory.command_results import SuiteRun
from graphlemon.workspace import Repository, Store

STATUSES = {".": "passed", "F": "failed", "U": "failed", "s": "skipped"}
RUST = "pub fn one() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod t {\n    #[test]\n    fn a() {}\n}\n"


def run_of(text):
    """As in "a. bF": each test with its mark. `U` is a file that did not load."""
    if isinstance(text, int):
        return SuiteRun(code=text)
    marks = {word[:-1].replace("+", " "): word[-1] for word in text.split()}
    tests = {name: STATUSES[mark] for name, mark in marks.items()}
    unloaded = [name for name in marks if marks[name] == "U"]
    return SuiteRun(code=int("failed" in tests.values()), tests=tests, unloaded=unloaded)


@pytest.mark.parametrize(
    ("red", "green", "parent", "tests", "kept", "broken"),
    [
        ("a. bF", "a. b.", None, "b", "a", ""),
        ("a. b.", "a. b.", None, "", "a b", ""),
        ("a. bF", "a. bF", None, "", "a", ""),
        ("a. bs", "a. b.", None, "", "a", ""),
        ("a. bF", "a. bs", None, "", "a", ""),
        ("a. bF", "aF b.", None, "b", "", "a"),
        ("a. gone. bF", "a. b.", None, "b", "a", ""),
        ("a. bF", "a. b. unlisted.", None, "b", "a", ""),
        ("a. fileU", "a. old. new.", "a. old.", "new", "a old", ""),
        ("a. fileU", "a. oldF new.", "a. old.", "new", "a", "old"),
        ("a. fileU", "a. old.", "a. old.", "old", "a", ""),
        (2, "old. new.", "old.", "new", "old", ""),
        ("fileU", "new. lib/x.py::x.f. src/y.rs+-+y::f.", "old.", "new", "", ""),
        (1, 0, 0, proofs.THE_SUITE.replace(" ", "+"), "", ""),
        (0, 0, None, "", proofs.THE_SUITE.replace(" ", "+"), ""),
    ],
)
def test_a_proof_fails_without_the_change_and_passes_with_it(
    red, green, parent, tests, kept, broken
):
    before = None if parent is None else run_of(parent)
    found = proofs.proofs_of(run_of(red), run_of(green), before, ["lib/x.py", "src/y.rs"])
    wanted = [[x.replace("+", " ") for x in names.split()] for names in (tests, kept, broken)]
    assert [*found] == wanted


@pytest.mark.parametrize(
    ("run", "kind", "advice"),
    [
        (run_of("a. bF"), None, ""),
        (run_of(0), None, ""),
        (run_of("aF"), "tests cannot run", "Set `setup` and `test`"),
        (run_of(1), "tests cannot run", "exits with 1"),
        (SuiteRun(code=127, output="sh: pytset: not found"), "tests cannot run", "pytset"),
        (SuiteRun(code=1, blocked=["db.example:5432"]), "tests cannot run", "`network`"),
        (SuiteRun(code=124, timed_out=True), "tests do not finish", "`test_timeout`"),
    ],
)
def test_tests_that_cannot_run_say_what_to_set(run, kind, advice):
    reason = why_not_run("./check", run, "with it") or candidates.Reason(None, "")
    assert reason.kind == kind
    assert advice in reason.sentence


def test_helpers_data_and_snapshots_go_with_the_tests():
    tests = "conftest.py tests/data/a.json a/b_test.go a/testdata/x.go src/__snapshots__/a.snap"
    tests += " src/a.spec.ts src/__mocks__/fs.js src/test/java/A.java spec/spec_helper.rb"
    code = "src/contest.py lib/testament.js app/fixtures/users.json src/main/java/SpeedTest.java"
    assert [*filter(is_test_file, f"{tests} {code}".split())] == tests.split()


def test_git_alone_passes_most_commits_over(lemon):
    moved = "".join(f"line_{number} = 1\n" for number in range(20))
    lemon.repository({"a.py": "a = 1\n", "lib.rs": RUST, "old.py": moved, "tests/test_a.py": ""})

    def tested(message, files):
        return commit(lemon, message, {"tests/test_a.py": f"# {message[:9]}\n", **files})

    kinds = {
        commit(lemon, "Code", {"a.py": "a = 2\n"}): "no test changed",
        commit(lemon, "Rust", {"lib.rs": RUST.replace("1", "2")}): "no test changed",
        commit(lemon, "Inline", {"lib.rs": RUST.replace("1", "2").replace("a()", "b()")}): (
            "no code changed"
        ),
        tested("Docs", {"README.md": "Hi\n", "docs/conf.py": "", "uv.lock": ""}): "no code changed",
        tested("Huge", {"b.py": "b = 1\n" * 601}): "too large",
        tested("Back", {"a.py": "a = 1\n"}): "revert",
        tested("Undo\n\nThis reverts commit 0123456789.", {"a.py": "a = 3\n"}): "revert",
        tested("Big", {"a.py": "a = 4\n", "tests/a.bin": "version https://git-lfs.x\n"}): (
            "submodule or LFS"
        ),
        (inline := commit(lemon, "Both", {"lib.rs": RUST.replace("1", "3")})): None,
    }
    lemon.git("switch", "-qc", "topic")
    lemon.git("mv", "old.py", "new.py")
    commit(lemon, "Half", {"a.py": "a = 5\n"})
    tested("Other half", {})
    lemon.git("switch", "-q", "main")
    lemon.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    kinds[tip := lemon.git("rev-parse", "HEAD")] = None

    async def looked_at():
        store = await Store.mirror(lemon.home, Repository(lemon.folder), tip, pin="r/base")
        *latest, first = await candidates.latest(store, tip, 50)
        assert (first.parent, first.subject) == ("", "Start")
        found, sizes = {}, {}
        for one in latest:
            files = await counted_files(store, one.parent, one.commit)
            reason = candidates.why_not_by_size(files)
            reason = reason or await candidates.why_not_by_content(store, one, files)
            found[one.commit] = reason and reason.kind
            change = await change_of(store, one.parent, one.commit)
            sizes[one.commit] = change.code_lines, change.test_lines
        return found, sizes

    found, sizes = asyncio.run(looked_at())
    assert found == kinds
    assert (sizes[inline], sizes[tip]) == ((2, 2), (2, 2))
