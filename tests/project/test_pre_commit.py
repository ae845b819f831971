"""pre-commit's hooks as steps, with no clone of their repositories."""

import asyncio
import json
import os
import shlex
import subprocess

import pytest

from graphlemon.project.ci.pre_commit import CONFIG, read_hooks
from graphlemon.project.stacks import Tree

HOOKS = """\
exclude: ^vendor/
repos:
  - repo: https://github.com/astral-sh/ruff-pre-commit.git
    rev: 0123456789abcdef0123456789abcdef01234567  # frozen: v0.11.11
    hooks: [{id: ruff, args: [--fix]}, {id: ruff-format}, {id: ruff, files: ^docs/}]
  - repo: https://github.com/pre-commit/mirrors-mypy
    rev: v1.10
    hooks: [{id: mypy, additional_dependencies: [types-requests], stages: [push]}]
  - repo: https://github.com/pre-commit/pre-commit-hooks
    rev: v5.0.0
    hooks: [{id: check-yaml}, {id: check-json}, {id: trailing-whitespace},
      {id: no-commit-to-branch}]
  - repo: https://github.com/rbubley/mirrors-prettier
    rev: v3.3.3
    hooks: [{id: prettier, additional_dependencies: [prettier@3.0.0, prettier-plugin-toml]}]
  - {repo: "https://github.com/psf/black", rev: stable, hooks: [{id: black}]}
  - {repo: "https://example.com/own/hooks", rev: v1.0, hooks: [{id: licence}]}
  - repo: local
    hooks:
      - {id: "it's $(mine)", name: Mine, entry: ./check "a b", language: script}
      - {id: image, name: Image, entry: alpine true, language: docker_image}
"""


def read(text, **options):
    async def content(path):
        return text.encode()

    return asyncio.run(read_hooks(Tree(frozenset([CONFIG]), content), **options))


def names(project, role):
    return [line.split()[1] for line in project.lines(role)]


def calls(project, option):
    found = map(shlex.split, project.lines("setup"))
    return {words[2]: words[3:] for words in found if words[1] == option}


def test_each_tool_is_a_check_at_its_own_version_and_the_rest_is_named():
    project = read(HOOKS)
    tools = ["ruff", "ruff-format", "ruff-2", "file-checks", "whitespace", "prettier", "it-s-mine"]
    assert names(project, "check") == tools
    assert names(project, "format") == [
        "ruff-imports",
        "ruff-format",
        "ruff-2-imports",
        "whitespace",
        "prettier",
    ]
    shared = ["python3", "pre-commit", "ruff==0.11.11", "pre-commit-hooks==5.0.0"]
    assert calls(project, "--pip") == {"shared": shared}
    assert calls(project, "--npm") == {"for-prettier": ["prettier@3.0.0", "prettier-plugin-toml"]}
    [ruff], [mine] = (json.loads(calls(project, "--add")[one][1]) for one in ("ruff", "it-s-mine"))
    assert (ruff["args"], mine["entry"], mine["language"]) == (["--fix"], './check "a b"', "script")
    assert [(one.what, one.why) for one in project.not_run] == [
        ("pre-commit's black", "its `rev`, stable, names no version"),
        ("pre-commit's licence", "it must be cloned from https://example.com/own/hooks"),
        ("pre-commit's image", "it needs Docker"),
    ]


def test_hooks_are_chosen_as_pre_commit_chooses_them():
    assert names(read(HOOKS, only=["ruff", "check-json"], skip=["ruff"]), "check") == ["check-json"]
    pushing = read(HOOKS, only=["mypy"], stage="pre-push")
    assert calls(pushing, "--pip")["for-mypy"] == ["python3", "mypy==1.10", "types-requests"]


@pytest.mark.parametrize("text", ["", "repos: [", "- a", "repos: 1", "repos: [1, {hooks: [2]}]"])
def test_broken_settings_do_not_pass_in_silence(text):
    project = read(text)
    assert (project.steps, len(project.not_run)) == ((), 1)


@pytest.mark.slow
def test_real_hooks_choose_files_at_each_run_and_one_that_cannot_install_stops_no_other(
    lemon, monkeypatch
):
    config = """\
exclude: ^vendor/
repos:
  - repo: https://github.com/pre-commit/pre-commit-hooks
    rev: v5.0.0
    hooks: [{id: debug-statements}, {id: trailing-whitespace}]
  - {repo: "https://github.com/PyCQA/isort", rev: 0.0.404, hooks: [{id: isort}]}
  - {repo: local, hooks: [{id: own, name: Own, entry: no-such-program, language: system}]}
"""
    lemon.repository({CONFIG: config, "vendor/old.py": "import pdb \n", "a.py": "A = 1\n"})
    monkeypatch.setenv("GRAPHLEMON_TOOLS", str(tools := lemon.root / "our tools"))
    monkeypatch.setenv("PATH", str(tools / "bin"), prepend=os.pathsep)

    def run(line):
        return subprocess.run(line, shell=True, cwd=lemon.folder, capture_output=True, text=True)

    project = read(config)
    assert run(" && ".join(project.lines("setup"))).returncode == 0
    assert [run(line).returncode for line in project.lines("check")] == [0, 0, 127, 127]

    debugger, whitespace, *_ = project.lines("check")
    (new := lemon.folder / "a b.py").write_text("import pdb \n")
    assert "a b.py:1:0: pdb imported" in run(debugger).stdout
    lemon.git("add", "-A")
    assert run(f"GRAPHLEMON_REPORTS=. {whitespace}").returncode == 1
    new.write_text("B = 1 \n")
    assert (run(project.lines("format")[0]).returncode, new.read_text()) == (0, "B = 1\n")
