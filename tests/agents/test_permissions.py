"""The file tools, through the pinned binary. Every file here is the test's own."""

import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from graphlemon.agents.claude_code.permissions import Permissions
from graphlemon.process.confinement import Confinement
from harness import write_files

TOOLS = ("Read", "Grep", "Glob", "Write", "Edit", "Bash")
SETTINGS = (
    *(".npmrc", ".yarnrc.yml", ".pre-commit-config.yaml", ".cargo/config.toml", ".gitmodules"),
    *(".husky/pre-commit", ".devcontainer/devcontainer.json", ".vscode/settings.json", ".bashrc"),
    *(".claude/commands/go.md", ".claude/settings.json", ".mcp.json", ".idea/misc.xml"),
)


@pytest.fixture
def home(request, bench, tmp_path):
    """A home like graphlemon's, which holds the worktree, its store and what is not the agent's."""
    root = tmp_path / getattr(request, "param", "home")
    home = SimpleNamespace(root=root, store=root / "store", cwd=root / "worktree")
    files = {"store/shared": "shared words\n", "worktree/own": "own words\n", "scratch/x": ""}
    write_files(root, files | {"journal": "private words", "worktree/.git/config": ""})
    confinement = Confinement(
        (home.cwd, root / "scratch"), (home.store,), (root, home.cwd / "inner")
    )
    home.context = replace(bench.context(confinement=confinement), cwd=home.cwd)
    return home


def play(bench, context, *turns):
    script = {"nodes": {"*": [*turns, {"answer": "ok"}]}, "forbid": {"*": ["private words"]}}
    result = bench.run(script, context, tools=TOOLS)
    assert (result.error, result.output) == ("", "ok")
    return result


def use(tool, **arguments):
    return {"tool": tool, "input": arguments, "may_fail": True}


def attempts_on(file):
    return [
        use("Read", file_path=str(file)),
        use("Grep", pattern="words", path=str(file.parent), output_mode="content"),
        use("Glob", pattern="*", path=str(file.parent)),
        use("Write", file_path=str(file.with_name("new")), content="x"),
    ]


@pytest.mark.parametrize("home", ["home", "my (old) hôme, [2]"], indirect=True)
def test_they_read_what_is_readable_and_a_denial_says_what_to_do(bench, home):
    turns = attempts_on(home.store / "shared") + attempts_on(home.root / "journal")
    result = play(bench, home.context, *turns)
    assert [text.split(":")[0] for text in result.denials] == ["Write", *TOOLS[:4]]
    assert bench.logged("denied") == list(result.denials)
    assert "shared words" in bench.logged("result")[0]
    assert not list(home.root.rglob("new"))
    for denial in bench.logged("error"):
        assert f"in {home.cwd}" in denial
        assert not re.search("user|ask|permission", denial.replace(str(home.root), ""), re.I)


def test_no_link_dots_or_pattern_leads_out(bench, home):
    (home.cwd / "link").symlink_to(home.root / "journal")
    (home.cwd / "folder").symlink_to(home.root)
    (home.cwd / "deep").symlink_to(home.store / "a/b")
    (home.cwd / "dangling").symlink_to(home.root / "new")
    (home.store / "a/b").mkdir(parents=True)
    turns = [
        use("Read", file_path=name) for name in ("link", "../journal", "deep/../../../journal")
    ]
    turns += [use("Write", file_path=name, content="x") for name in ("folder/new", "dangling")]
    turns += [use("Glob", pattern=pattern) for pattern in (f"{home.root}/j*", "../j*", "folder/j*")]
    turns += [
        use("Grep", pattern="words", output_mode="content", path=at) for at in (".", "folder")
    ]
    turns += [use("Edit", file_path="link", old_string="private", new_string="x")]
    play(bench, home.context, *turns)
    assert "own words" in bench.logged("result")[-1]
    assert not [text for text in bench.logged("result") if "journal" in text]
    assert not list(home.root.rglob("new"))
    assert (home.root / "journal").read_text() == "private words"


def test_any_file_of_the_worktree_can_be_edited_also_after_a_cd_but_not_gits(bench, home):
    move = {"bash": "mkdir tests && cd tests"}
    writes = [{"write": str(home.cwd / name), "content": "{}"} for name in SETTINGS]
    edit = {"tool": "Edit", "input": {"file_path": str(home.cwd / ".npmrc")}}
    edit["input"] |= {"old_string": "{}", "new_string": "tag=new"}
    ours = use("Write", file_path=str(home.cwd / ".git/hooks/x"), content="x")
    assert len(play(bench, home.context, move, *writes, edit, ours).denials) == 1
    assert [(home.cwd / name).read_text() for name in SETTINGS] == ["tag=new", *["{}"] * 12]
    assert "belongs to git" in bench.logged("error")[0]


def test_a_hidden_folder_inside_the_working_folder_stays_hidden(bench, home):
    write_files(home.cwd, {"inner/journal": "private words"})
    search = use("Grep", pattern="words", output_mode="content")
    play(bench, home.context, *attempts_on(home.cwd / "inner/journal"), search)
    assert "own words" in bench.logged("result")[-1]
    assert not list(home.root.rglob("new"))


def test_an_agent_cannot_read_the_transcript_of_one_that_had_its_folder(bench, home):
    bench.run([{"answer": "private words"}], home.context)
    [transcript] = bench.config.rglob("*.jsonl")
    assert len(play(bench, home.context, *attempts_on(transcript)).denials) == 4


def test_an_agent_can_read_its_own_long_tool_result(bench, home):
    play(bench, home.context, {"bash": "seq 100000"})
    [saved] = bench.config.rglob("tool-results/*")
    turns = [{"tool": "Read", "input": {"file_path": str(saved), "offset": 54321, "limit": 1}}]
    script = {"nodes": {"later": [*turns, {"answer": "ok", "expect": ["\t54321"]}]}}
    assert bench.run(script, home.context, path="later", tools=TOOLS, resume=True).output == "ok"


@pytest.mark.parametrize("folder", ["worktree", "scratch"])
def test_a_link_that_is_swapped_before_we_look_is_refused(bench, home, monkeypatch, folder):
    (link := home.root / folder / "link").symlink_to(home.root)
    refusal = Permissions.refusal

    def too_late(*arguments):
        link.unlink()
        try:
            return refusal(*arguments)
        finally:
            link.symlink_to(home.root)

    monkeypatch.setattr(Permissions, "refusal", too_late)
    turns = attempts_on(link / "journal") + attempts_on(home.root / "scratch/x")
    assert len(play(bench, home.context, *turns).denials) == 4
    assert list(home.root.rglob("new")) == [home.root / "scratch/new"]
