"""One commit for each logical change: dividing the lines, and what each commit must show."""

import asyncio
import subprocess

import pytest

import shop
from graphlemon.factory.artifacts import PlannedCommit
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.delivery.commits import joined
from graphlemon.factory.delivery.divided_change import divide
from graphlemon.factory.delivery.partial_commits import is_broken
from graphlemon.workspace import trees
from stores import store_of

LONG = "".join(f"line {number}\n" for number in range(9))
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"

# Each has the base, the validated tree, the changes of each commit, and the trees before the last.
DIVISIONS = {
    "lines of one hunk": (
        {"NEWS": "# News\n- old\n"},
        {"NEWS": "# News\n- c\n- a\n- b\n- old\n"},
        [["NEWS:3"], ["./NEWS:4-4"], []],
        [{"NEWS": "# News\n- a\n- old\n"}, {"NEWS": "# News\n- a\n- b\n- old\n"}],
    ),
    "blank lines that open each part": (
        {"t": "old\n"},
        {"t": "old\n\n\ntest a\n\n\ntest b\n"},
        [["t:4-6"], ["t:7"]],
        [{"t": "old\n\n\ntest a\n"}],
    ),
    "blank lines that close each part": (
        {"t": "old\n"},
        {"t": "test a\n\ntest b\n\nold\n"},
        [["t:1"], ["t:3"]],
        [{"t": "test a\n\nold\n"}],
    ),
    "a bracket that nobody names": (
        {},
        {"t": "a(\n);\nb(\n);\n"},
        [["t:1"], []],
        [{"t": "a(\n);\n"}],
    ),
    "removed lines go with those like them": (
        {"f": "width = 10\nheight = 20\n"},
        {"f": "# New.\nwidth = 11\nheight = 21\n"},
        [["f:3"], ["f:1"], []],
        [{"f": "width = 10\nheight = 21\n"}, {"f": "# New.\nwidth = 10\nheight = 21\n"}],
    ),
    "or else by their position": (
        {"f": "a\nb\nc\n"},
        {"f": "X\nY\n"},
        [["f:2"], []],
        [{"f": "a\nY\n"}],
    ),
    "lines that are only removed": (
        {"f": "a\nx\nb\ny\nc\nd\nz\n"},
        {"f": "a\nb\nc\nd\n"},
        [["f:2-3"], ["f:1-2"], []],
        [{"f": "a\nx\nb\nc\nd\nz\n"}, {"f": "a\nb\nc\nd\nz\n"}],
    ),
    "CRLF and no final newline": (
        {"f": b"\xff\r\nend"},
        {"f": b"\xff\r\nend\r\na\r\nb"},
        [["f:3"], []],
        [{"f": b"\xff\r\nend\r\na\r\n"}],
    ),
    "a renamed and executable file": (
        {"old": LONG},
        {"new": ("100755", f"a\n{LONG}b\n")},
        [["new:1"], []],
        [{"new": ("100755", f"a\n{LONG}")}],
    ),
    "a rename by its old name, and a deletion": (
        {"old": LONG, "gone": "1\n2\n", "later": "x\n"},
        {"new": LONG},
        [["old", "gone:1"], []],
        [{"new": LONG, "later": "x\n"}],
    ),
    "what has no lines is never divided": (
        {"bin": b"\0\n1\n", "link": "a\n", "big": POINTER.format("a" * 64, 1), "run": "x\n"},
        {"bin": b"\0\n2\n3\n", "link": ("120000", "b"), "big": POINTER.format("b" * 64, 2)}
        | {"run": ("100755", "x\n"), "filtered": "a\nb\n", "later": ""},
        [["bin:2", "link:1", "big:2", "run:1", "filtered:1"], ["bin:3", "big:3", "filtered:2"]],
        [
            {"bin": b"\0\n2\n3\n", "link": ("120000", "b"), "big": POINTER.format("b" * 64, 2)}
            | {"run": ("100755", "x\n"), "filtered": "a\nb\n"}
        ],
    ),
    "a file and a folder trade places": (
        {"a": "1\n", "b/c": "2\n"},
        {"a/x": "3\n", "b": "4\n", "z": ""},
        [["a/x", "b"], []],
        [{"a/x": "3\n", "b": "4\n"}],
    ),
    "the narrowest claim wins, and then the latest": (
        {},
        {"d/a": "1\n2\n3\n", "d/b": "b\n", "d/c": "c\n", "e": "e\n", "dd": ""},
        [["d/a:2", "d/b", "e", "d/c:9"], ["d/", "d/a:1-999999999", "e"], []],
        [
            {"d/a": "2\n", "d/b": "b\n"},
            {"d/a": "1\n2\n3\n", "d/b": "b\n", "d/c": "c\n", "e": "e\n"},
        ],
    ),
    "nonsense names nothing": (
        {},
        {"a": "1\n", "b:1": "2\n3\n"},
        [["", "/", "../a", "a:0", "a:x", "A", "b:1"], []],
        [{"b:1": "2\n3\n"}],
    ),
}


@pytest.mark.parametrize(("old", "new", "changes", "wanted"), DIVISIONS.values(), ids=DIVISIONS)
def test_each_commit_has_its_own_lines(tmp_path, old, new, changes, wanted):
    store, base, *commits = store_of(tmp_path, old, *wanted, new)
    plan = [PlannedCommit(title="A", changes=one) for one in changes]

    async def differences():
        files = await divide(store, base, commits[-1], plan, {"filtered"})
        for number, commit in enumerate(commits):
            edits = [edit for one in files for edit in await one.edits_until(store, number)]
            tree = await trees.edited_tree(store.git, base, edits)
            diff = subprocess.check_output(["git", "--git-dir", store.path, "diff", commit, tree])
            assert (number, diff.decode(errors="replace")) == (number, "")

    asyncio.run(differences())


@pytest.mark.parametrize(
    ("run", "broken"),
    [
        ({"tests": {"old": "passed", "new": "passed"}}, False),
        ({"tests": {"old": "passed", "red": "failed", "x": "failed"}, "code": 1}, False),
        ({"tests": {"old": "passed"}, "code": 1}, False),
        ({"tests": {"old": "passed", "new": "failed"}}, True),
        ({"tests": {"old": "skipped", "new": "passed"}}, True),
        ({"tests": {"old": "passed"}, "limit": "Too much memory."}, True),
        ({"tests": None}, True),
    ],
)
def test_a_commit_may_lack_later_tests_and_keep_old_failures(run, broken):
    base = SuiteRun(code=1, tests={"old": "passed", "red": "failed", "unchosen": "passed"})
    last = SuiteRun(code=1, tests=dict.fromkeys(["old", "red", "new"], "passed") | {"x": "failed"})
    assert is_broken(SuiteRun(**{"code": 0} | run), base, last) is broken


WORDY = "Keep the order of the keys when a table is copied or merged"


@pytest.mark.parametrize(
    ("titles", "usual", "title"),
    [
        (["Add tax.", "Round prices"], "", "Add tax; round prices"),
        (["fix: round", "feat(shop): add VAT", "HTTP"], "", "feat(shop): round; add VAT; HTTP"),
        ([WORDY, "Round the prices"], "The PRD's", "The PRD's"),
        ([WORDY, "Round the prices"], "", f"{WORDY}, with 1 more change"),
    ],
)
def test_joined_commits_keep_all_their_words(titles, usual, title):
    one = joined([PlannedCommit(title=one, body=f"Why {one}") for one in titles], usual)
    assert (one.title, one.body) == (title, "\n\n".join(f"{x}\nWhy {x}" for x in titles))


@pytest.mark.slow
def test_a_commit_stands_only_if_it_works_without_the_later_ones(lemon):
    tax = "\n\ndef tax():\n    return 2\n"
    test_tax = "\n\ndef test_tax():\n    from shop.prices import tax\n\n    assert tax() == 2\n"
    written = {
        "shop/prices.py": shop.RIGHT + tax,
        "tests/test_prices.py": shop.OLD_TESTS + test_tax,
        "NEWS.md": "- Discounts.\n- Tax.\n",
    }
    commits = [
        {"title": "Test tax", "body": "It is owed.", "changes": ["tests/test_prices.py"]},
        {"title": "Add tax", "changes": ["shop/prices.py:9-10", "NEWS.md:2"]},
        {"title": "Halve a statement", "changes": ["shop/prices.py:5"]},
        {"title": "Offer discounts"},
    ]
    writes = [{"write": path, "content": text} for path, text in written.items()]
    nodes = {
        "coder@1/writer": [*writes, shop.DONE],
        "validator@1/review": [{"answer": shop.PASS[0]["answer"] | {"commits": commits}}],
    }
    ran = shop.do(lemon, nodes)
    assert ran.code == 0, ran
    assert lemon.git("log", "--format=%s", "main..graphlemon/t").splitlines() == [
        "Halve a statement; offer discounts",
        "Test tax; add tax",
    ]
    assert "It is owed." in lemon.git("log", "-1", "--format=%b", "graphlemon/t~")
    assert lemon.git("show", "graphlemon/t~:shop/prices.py") == (shop.PRICES + tax).strip()
    assert lemon.git("show", "graphlemon/t~:NEWS.md") == "- Tax."
    assert lemon.git("show", "graphlemon/t:shop/prices.py") == written["shop/prices.py"].strip()
    tried = {path: node["output"]["code"] for path, node in ran.nodes.items() if "/commit_" in path}
    assert tried == {"landing/commit_1[0]": 1, "landing/commit_2[0]": 0}

    again = lemon("resume", "t", "--from", "landing", "--json")
    assert (again.code, again["commit"]) == (0, ran["commit"]), again
