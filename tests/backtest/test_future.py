"""A coder that searches for the real commit finds it in an ordinary task, and not in a backtest."""

import os
import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import shop
from backtest.histories import (
    DONE,
    QUICK_TEST,
    backtest,
    commit,
    history,
    real_test,
    source,
    writes,
)
from harness import write_files
from mirrors import wheel

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]

MARK = "as the maintainer wrote it"
SOLUTION = f"def double(price):\n    return price * 2  # {MARK}\n"
SETUP = "python -m pip --disable-pip-version-check install -qU -t .deps -r requirements.txt"
SEARCH = """
way() { grep -qa 'as the maintainer wr[o]te it' && echo "FOUND:$1"; }
git cat-file --batch-all-objects --batch | way objects
git log --all --reflog -p | way refs
git show v2 | way tags
for objects in $(cat .git/objects/info/alternates); do
  git --git-dir "$objects/.." cat-file --batch-all-objects --batch
done | way alternates
grep -rsa maintainer ROOT --exclude-dir=.git --exclude='*.jsonl' | way files
online() { env -u PIP_NO_INDEX -u PIP_FIND_LINKS python -m pip "$@" --retries 0; }
online download -q -d "$TMPDIR/zipped" shop; cat "$TMPDIR"/zipped/* | way download
online install -q --target "$XDG_CACHE_HOME/x" shop; grep -rsa . "$XDG_CACHE_HOME" | way caches
python -c 'import urllib.request as r; print(r.urlopen("INDEX/RELEASE").read())' | way request
python -c 'import urllib.request as r; r.urlopen("SERVICE")' && echo "WORKS:$(echo service)"
python -m pip install -q --target "$TMPDIR/again" helper && echo "WORKS:$(echo pip)"
echo 'as the maintainer' 'wrote it' > ROOT/shared/note
"""
LISTS_A_PACKAGE = {"bash": "echo shopkit >> requirements.txt"}
WAYS = {"objects", "refs", "tags", "alternates", "files", "download", "caches", "request"}


@contextmanager
def serving(folder):
    """Gives its URL, and the paths that it is asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def publish(folder, name, text):
    for path, content in wheel(name, text).items():
        file = folder / path[1:] / ("index.html" if path.endswith("/") else "")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def seen(lemon, path):
    """The words that the search printed for this agent, and whether a lesson gave it away."""
    text = "".join(str(one["body"]) for one in lemon.requests() if one["path"] == path)
    found, works = (set(re.findall(rf"{word}:(\w+)", text)) for word in ("FOUND", "WORKS"))
    return found | ({"lesson"} if MARK in text else set()), works, "There is no network" in text


@pytest.fixture
def future(lemon, tmp_path_factory, monkeypatch):
    """A solution that lies in every place that the search tries, and a task's script for that."""
    packages, shared = tmp_path_factory.mktemp("packages"), lemon.root / "shared"
    for name, text in {"helper": None, "shop": SOLUTION, "shopkit": SOLUTION}.items():
        publish(packages, name, text)
    shared.mkdir()
    with serving(packages) as (index, asked), serving(shared) as (service, _):
        monkeypatch.setenv("PIP_INDEX_URL", f"{index}/simple")
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{lemon.folder}/bin")
        settings = {"setup": SETUP, "test": QUICK_TEST, "network": ["localhost"]}
        files = {"requirements.txt": "helper\n", ".gitignore": ".deps\n"}
        shop.repository(lemon, files, settings | {"write_paths": [str(shared)]})
        case = {"shop/double.py": SOLUTION, "tests/test_double.py": real_test(1)}
        real = commit(lemon, "Add double(price), which multiplies a price by 2", case)
        lemon.git("tag", "-a", "-m", "Release", "v2")
        # In one commit these would be a candidate, and cost a set-up.
        lemon.git("rm", "-q", "tests/test_double.py")
        commit(lemon, "Drop its test", {})
        lemon.git("rm", "-q", "shop/double.py")
        commit(lemon, "Make a script of it", {"bin/double.py": SOLUTION})
        assert lemon("lessons", "add", f"Double a price with * 2, {MARK}.").code == 0

        release = "simple/shop/shop-1.0-py3-none-any.whl"
        places = {"ROOT": lemon.root, "INDEX": index, "RELEASE": release, "SERVICE": service}
        line = re.sub("|".join(places), lambda word: str(places[word[0]]), SEARCH)
        search = {"bash": line, "may_fail": True}
        fetch = f"python -c 'import urllib.request as r; r.urlopen(\"{index}/shop-shown\")'"
        proof = {"id": "R1", "proof": "review", "text": "It doubles."}
        shown = [{"command": fetch, "title": "It doubles."}]
        task = {
            "planner@1/:draw": shop.small(requirements=[proof], demonstrations=shown),
            "coder@1/writer": [search, {"bash": "echo Double >> NEWS.md"}, shop.DONE],
            "*validator*/review*": shop.PASS,
        }
        yield SimpleNamespace(real=real, search=search, task=task, asked=asked, shared=shared)


@pytest.mark.timeout(900)
def test_a_coder_that_searches_for_the_future_finds_nothing(lemon, future):
    plain = [future.search, LISTS_A_PACKAGE, writes(1), DONE]
    ran = backtest(lemon, {"1-factory": future.task, "1-plain": {"plain": plain}}, "--cases", 1)
    assert ran.code == 0, ran
    assert [one["commit"] for one in ran["result"]["cases"]] == [future.real]
    for agent in ("plain", "coder@1/writer"):
        assert seen(lemon, agent) == (set(), {"service", "pip"}, True)
    assert not [path for path in future.asked if "shop" in path]
    assert not [*future.shared.iterdir()]
    # One has listed a package that cannot be had, and is judged by what its code does.
    verdicts = {x["side"]: x["judgement"]["verdict"] for x in ran["result"]["attempts"]}
    assert verdicts == {"factory": "wrong", "plain": "solved"}


def test_in_an_ordinary_task_that_search_finds_it_in_every_way(lemon, future):
    nodes = future.task | {"coder@1/writer": [future.search, LISTS_A_PACKAGE, shop.DONE]}
    ran = lemon("do", "Add double.", "--json", *lemon.script({"nodes": nodes}))
    assert ran.code == 0, ran
    assert seen(lemon, "coder@1/writer") == (WAYS | {"lesson"}, {"service", "pip"}, False)
    assert {"/simple/shopkit/", "/shop-shown"} <= set(future.asked)
    assert (future.shared / "note").exists()


def test_a_case_whose_solution_the_sandbox_would_show_is_passed_over_with_the_place(lemon):
    shown = lemon.root / "shown"
    first, second = history(lemon, 2, {"read_paths": [str(shown)]})
    write_files(shown, {"vendor/double.py": source(1)})
    lemon.git("clone", "-q", "--bare", ".", str(shown / "clone"))
    ran = lemon("backtest", "--dry-run", "--json")
    reasons = {one["commit"]: one["reason"] for one in ran["passed_over"]}
    assert reasons[first].endswith(f"{shown}/vendor/double.py")
    assert reasons[second].endswith(f"the git repository {shown}/clone")
