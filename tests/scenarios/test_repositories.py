"""Whole tasks, confined, in repositories of every shape."""

import json
import os
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import shop
from harness import git, write_files
from process.sandboxes import require_sandbox
from shapes import LFS_RULE, commit, require_lfs
from shop import DELIVERED, FILES, HELD_OUT, PRICES, RIGHT, codes, do

slow = pytest.mark.slow

TASK = "给商店加上 discount(price, percent)。价格永远不低于零，并更新“价目表”。"
TITLE = "添加折扣"
RATES, LIST = "第三方 库/rates", "素材/价目 表.bin"
OLD_TEST, NEW_TEST = "测试 用例/test_旧.py", "测试 用例/test_验收.py"
NEEDS_ALL = f"""\
from pathlib import Path


def test_税率():
    assert Path("{RATES}/税.txt").read_text() == "13"


def test_价目():
    assert Path("{LIST}").read_text().startswith("苹果")
"""
IN_SRC = {name.replace("shop/", "src/shop/"): text for name, text in FILES.items()}


@pytest.fixture(autouse=True)
def confined(clean_environment):
    require_sandbox()


def activate(folder, monkeypatch, files):
    """A virtual environment that has pytest, and these files of an editable install."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    write_files(packages, {"pytest.pth": sysconfig.get_path("purelib"), **files})
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)


@slow
def test_a_task_lands_in_a_sparse_checkout_of_a_partial_clone(lemon):
    upstream = commit(commit(lemon.root / "upstream", {"old.txt": "1"}), FILES | {"old.txt": "2"})
    git(upstream, "config", "uploadpack.allowFilter", "true")
    lemon.folder = lemon.root / "partial"
    git(lemon.root, "clone", "--filter=tree:0", "--sparse", upstream.as_uri(), lemon.folder)
    ran = do(lemon, None, "--land", "merge")
    assert ran.code == 0, ran.stderr
    assert lemon.git("show", "HEAD:shop/prices.py") == RIGHT.strip()
    assert not (lemon.folder / "shop").exists()
    assert lemon.git("status", "--porcelain") == ""


@slow
def test_a_chinese_task_in_a_detached_linked_worktree_of_a_shallow_clone_with_submodules_and_lfs(
    lemon, monkeypatch
):
    require_lfs()
    rates = commit(lemon.root / "rates", {"税.txt": "13"})
    upstream = commit(lemon.root / "upstream", {".gitattributes": LFS_RULE, LIST: "苹果 3"})
    commit(upstream, FILES | {OLD_TEST: NEEDS_ALL}, {RATES: rates}, "开始")
    clone, lemon.folder = lemon.root / "我的 商店", lemon.root / "另一个 工作区"
    with monkeypatch.context() as pointers_only:
        pointers_only.setenv("GIT_LFS_SKIP_SMUDGE", "1")
        git(lemon.root, "clone", "--depth=1", upstream.as_uri(), clone)
        git(clone, "worktree", "add", "--detach", lemon.folder)
    monkeypatch.setenv("GRAPHLEMON_HOME", str(lemon.root / "状态 目录"))
    base = lemon.git("rev-parse", "HEAD")

    command = f"{shop.TEST} '{NEW_TEST}'"
    coverage = json.loads(json.dumps(shop.COVERAGE).replace(HELD_OUT, NEW_TEST))
    look = f"cat '{RATES}/税.txt' '{LIST}'; echo \"<$(git status --short)>\"; git log --format=%s"
    nodes = {
        "planner@1/:draw": [{**shop.small(title=TITLE)[0], "expect": [TASK]}],
        "planner@1/benchmark": [
            {"write": NEW_TEST, "content": shop.BENCHMARK},
            {"answer": coverage | {"command": command}},
        ],
        "coder@1/writer": [
            {"bash": look, "expect": [TASK]},
            {"bash": f"printf '苹果 2' > '{LIST}'", "expect": ["13苹果 3<>", "开始"]},
            *codes(),
        ],
    }
    options = ("--test", shop.TEST, "--id", "折扣", "--json", *lemon.script(shop.script(nodes)))
    refused = lemon("do", TASK, *options)
    assert (refused.code, lemon.requests()) == (2, []), refused
    assert f"{LIST}, {RATES}" in refused.stderr
    commands = refused.stderr.partition("run:")[2]
    subprocess.run(["sh", "-ec", commands], check=True, capture_output=True)

    ran = lemon("do", TASK, *options)
    assert (ran.code, ran["branch"]) == (0, "graphlemon/折扣"), ran
    assert ran["result"]["not_verified"] == []
    assert set(ran.nodes["baseline"]["output"]["suite"]["tests"].values()) == {"passed"}
    assert TASK in lemon("show", "折扣").stdout
    assert (lemon.git("rev-parse", "HEAD"), lemon.git("branch", "--show-current")) == (base, "")
    assert git(clone, "log", "--format=%an: %s", "graphlemon/折扣").splitlines() == [
        f"graphlemon: {TITLE}",
        "test: 开始",
    ]
    changed = git(clone, "diff", "--name-only", "-z", base, "graphlemon/折扣")
    assert set(changed.split("\0")) == {"shop/prices.py", LIST, NEW_TEST, ""}
    assert git(clone, "show", f"graphlemon/折扣:{LIST}").startswith("version https://git-lfs")
    lemon.git("switch", "graphlemon/折扣")
    assert (lemon.folder / LIST).read_text() == "苹果 2"
    git(clone, "fsck", "--strict")


@slow
def test_a_task_lands_on_its_base_in_another_worktree_and_never_edits_a_submodule(lemon):
    rates = commit(lemon.root / "rates", {"tax.txt": "13"})
    commit(lemon.folder, FILES, {"rates": rates})
    lemon.git("config", "user.name", "Zoë")
    lemon.git("config", "user.email", "zoe@example.invalid")
    lemon.git("worktree", "add", "-b", "release", release := lemon.root / "release")
    commit(release, {"RELEASE": "1"}, subject="Release")
    commit(lemon.folder, {"shop/prices.py": "raise SystemExit('Only on main.')\n"})
    write_files(lemon.folder, {"shop/__init__.py": "Not committed."})
    before = lemon.git("status", "--porcelain=v2", "--branch")

    again = "test -f RELEASE && echo tax=$(cat rates/tax.txt)"
    nodes = {
        "coder@1/writer": [{"bash": "echo 0 > rates/tax.txt"}, *codes()],
        "coder@1/writer~2": [
            {"bash": again, "expect": ["into a submodule: rates"]},
            {**shop.DONE, "expect": ["tax=13"]},
        ],
    }
    ran = do(lemon, nodes, "--base", "release", "--land", "merge")
    assert (ran.code, ran["branch"], ran["failures"]) == (0, "release", []), ran
    assert "coder@1/writer~2" in ran.nodes
    assert git(release, "log", "-2", "--format=%an: %s").splitlines() == [
        "Zoë: Add discount",
        "test: Release",
    ]
    assert (release / "shop/prices.py").read_text() == RIGHT
    assert git(release, "diff", "--name-only", "HEAD~").split() == ["shop/prices.py", DELIVERED]
    assert lemon.git("status", "--porcelain=v2", "--branch") == before


@slow
@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_with_an_editable_install_a_bug_that_is_only_in_the_worktree_turns_the_gate_red(
    lemon, monkeypatch, sandbox
):
    settings = {".graphlemon/config.toml": f'sandbox = "{sandbox}"', ".gitignore": ".venv"}
    lemon.repository(IN_SRC | settings)
    activate(lemon.folder / ".venv", monkeypatch, {"shop.pth": f"{lemon.folder}/src\n"})
    buggy = RIGHT.replace("sum(prices)", "sum(prices[1:])")
    coder = [
        {"write": "src/shop/prices.py", "content": buggy},
        {"bash": "python -c 'from shop import prices; print(\"total\", prices.total([1, 2]))'"},
        {**shop.DONE, "expect": ["total 2"]},
    ]
    ran = do(lemon, {"coder@1/writer": coder, "jury@*": shop.votes("environment")})
    assert (ran.code, ran["branch"]) == (3, None), ran
    gates = ran.nodes["validator@1"]["output"]["gates"]
    assert (gates["acceptance"]["status"], gates["suite"]["status"]) == ("passed", "failed")
    assert "test_total_adds fails, and passed before" in gates["suite"]["problems"][0]["summary"]
    assert (lemon.folder / "src/shop/prices.py").read_text() == PRICES


def test_a_graphs_commands_get_the_worktrees_packages_and_scripts(lemon, monkeypatch):
    names = ("src/hooked/__init__.py", "lib/passed.py")
    lemon.repository(dict.fromkeys(names, "") | {"bin/tool": ""})
    (lemon.folder / "bin/tool").chmod(0o755)
    commit(lemon.folder, {})
    main, lemon.folder = lemon.folder, lemon.folder / "linked"
    git(main, "worktree", "add", lemon.folder)
    hook = f"MAPPING: dict[str, str] = {{'hooked': '{main}/src/hooked'}}\n"
    activate(main / "env", monkeypatch, {"__editable___hooked_1_finder.py": hook})
    monkeypatch.setenv("PYTHONPATH", str(lemon.folder / "lib"))
    monkeypatch.setenv("PATH", str(main / "bin"), prepend=os.pathsep)
    line = "pwd; python -c 'import hooked as a, passed as b; print(a.__file__); print(b.__file__)'"
    line += "; command -v tool; echo $PATH"
    ran = lemon.run({"isolate": True, "nodes": [{"node_id": "look", "run": line}]})
    here, *found, path = ran["result"]["look"]["lines"]
    assert Path(here).is_relative_to(lemon.home)
    assert found == [f"{here}/{name}" for name in (*names, "bin/tool")]
    assert path == f"{here}/bin:{os.environ['PATH']}"
