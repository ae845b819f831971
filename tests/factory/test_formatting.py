"""The project's formatters run before the gates, and delivered commits meet its rules."""

import sys

import pytest

from harness import write_files
from shop import (
    BENCHMARK,
    DELIVERED,
    PRICES,
    RIGHT,
    benchmark,
    codes,
    do,
    repository,
    stations,
)

RUFF = f"{sys.executable} -m ruff"
TAX = "\n\nTAX = 20\n"
UNTIDY = RIGHT.replace("max(0, ", "max( 0,")


@pytest.mark.slow
def test_only_the_tasks_own_files_are_formatted_and_its_commits_meet_the_rules(lemon):
    files = {
        "old/touched.py": "A=1\n",
        "old/untouched.py": "B=1\n",
        "old/moved.py": "".join(f"C{n}=1\n" for n in range(9)),
        "tests/test_words.sh": "test b\n",
        ".commitlintrc": "extends: ['@commitlint/config-conventional']",
        ".github/dco.yml": "",
    }
    edits = (
        "echo D=1 >>old/touched.py; mv old/moved.py old/new.py; echo test a >>tests/test_words.sh"
    )
    nodes = {
        "planner@1/benchmark": benchmark(BENCHMARK.replace(" == ", "==")),
        "coder@1/writer": [{"bash": edits}, *codes(UNTIDY)],
        "*/:resolve*": [
            {"write": "shop/prices.py", "content": f"{RIGHT}\n\nTAX=20\n"},
            {"answer": {"resolved": True, "note": "Both are kept."}},
        ],
    }
    lines = [
        "echo '# Half done.' >>shop/prices.py; false",
        f"{RUFF} format .",
        # With a second line, this rewrites the first one of a locked test.
        "sed -i '1{$!s/$/;/}' tests/test_words.sh",
    ]
    settings = {"format": lines, "checks": [f"{RUFF} format --check shop tests"]}
    repository(lemon, files, settings)
    lemon.git("config", "user.name", "Ada")
    lemon.git("config", "user.email", "ada@example.com")
    waiting = do(lemon, nodes, "--land", "merge", "--approve-plan")
    write_files(lemon.folder, {"shop/prices.py": PRICES + TAX})
    lemon.git("commit", "-qam", "Meanwhile")
    lemon("answer", "t", "--approve")
    ran = lemon("resume", "t", "--json")
    assert (ran.code, [path for path in stations(ran) if "@2" in path]) == (0, []), ran
    assert {ran.nodes[path]["attempts"] for path in waiting.nodes if ":format" in path} == {1}

    wanted = {"shop/prices.py": RIGHT + TAX, DELIVERED: BENCHMARK, "old/untouched.py": "B=1"}
    wanted |= {"old/touched.py": "A=1\nD=1", "old/new.py": files["old/moved.py"]}
    for path, text in (wanted | {"tests/test_words.sh": "test b\ntest a"}).items():
        assert lemon.git("show", f"main:{path}") == text.strip()
    signed = "Signed-off-by: Ada <ada@example.com>"
    assert lemon.git("log", "--format=%s%n%(trailers)", "-1").split("\n") == [
        *("feat: add discount", "Graphlemon-Run: t", signed),
    ]
