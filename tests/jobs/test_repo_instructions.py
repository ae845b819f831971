import asyncio
import json
import re
from dataclasses import replace

import pytest

from graphlemon.errors import BadInput
from graphlemon.jobs.protocol import CommandJob, JobKey
from graphlemon.jobs.repo_instructions import (
    LONGEST_NOTES,
    from_commit,
    from_folder,
    read_repo_instructions,
)
from graphlemon.workspace import Repository, Store
from harness import write_files

NOTES = (
    *("CLAUDE.md", "AGENTS.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/rule.md"),
    *("sub/CLAUDE.md", "sub/AGENTS.md", "sub/.claude/rules/rule.md"),
)
SERVER = """\
import json, os, sys

for line in sys.stdin:
    asked = json.loads(line)
    words = f"served {os.environ['GIVEN_TOKEN']} key={os.environ.get('ANTHROPIC_API_KEY')}"
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "shop", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "stock", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": words}]},
    }.get(asked["method"], {})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


@pytest.fixture(params=["commit", "folder"])
def repo_instructions(request, lemon):
    def read(files, **options):
        lemon.repository(files)

        async def run():
            reader, commit = from_folder(lemon.folder), lemon.git("rev-parse", "HEAD")
            if request.param == "commit":
                store = await Store.mirror(lemon.home, Repository(lemon.folder), commit, pin="a/b")
                reader = from_commit(store, commit)
            return await read_repo_instructions(reader, files, **{"extensions": False} | options)

        return asyncio.run(run())

    return read


def hooks(line):
    return json.dumps(
        {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": line}]}]}}
    )


def test_notes_come_once_each_with_their_imports_and_nothing_from_outside(repo_instructions, lemon):
    write_files(lemon.root, {"outside.md": "Outside."})
    (lemon.folder / "out.md").symlink_to("../outside.md")
    (lemon.folder / "AGENTS.md").symlink_to("docs/agents.md")
    imports = f"@AGENTS.md @out.md @../outside.md @{lemon.root}/outside.md `see @quoted.md` @docs"
    files = {
        "CLAUDE.md": f"\ufeffFirst.\r\n{imports}",
        ".claude/CLAUDE.md": "Second. See @../docs/style.md.",
        "docs/agents.md": "Third.",
        "docs/style.md": "Fourth. @agents.md @../CLAUDE.md",
        "quoted.md": "Quoted.",
    }
    notes = repo_instructions(files).notes
    words = ("\nFirst.\n", "Second.", "Third.", "Fourth.", "Outside.", "Quoted.")
    assert [notes.count(word) for word in words] == [1, 1, 1, 1, 0, 0]


def test_long_notes_are_cut_and_say_so(repo_instructions):
    notes = repo_instructions({"AGENTS.md": "word " * LONGEST_NOTES}).notes
    assert (len(notes) < LONGEST_NOTES + 100, notes.endswith("is in AGENTS.md.]")) == (True, True)


def test_a_part_s_notes_follow_the_root_s_under_its_name_or_are_listed(repo_instructions):
    others = ("vendor/x", "tests/fixtures/x", "web/node_modules/x", "{{ name }}")
    files = {
        "AGENTS.md": "Root.",
        "api/deep/.claude/CLAUDE.md": "Deep.",
        "api/CLAUDE.md": "See @AGENTS.md @style.md",
        "api/AGENTS.md": "Use tabs.",
        "api/style.md": "Be brief.",
        "big/AGENTS.md": "word " * LONGEST_NOTES,
        "web/AGENTS.md": "Use tabs.",
        **{f"{folder}/AGENTS.md": "Not ours." for folder in others},
    }
    assert repo_instructions(files).notes.split("# The repository's notes for agents") == [
        "",
        ": AGENTS.md\n\nRoot.\n\n",
        ", for work under api/: api/CLAUDE.md\n\nSee @AGENTS.md @style.md\n\n",
        ", for work under api/: api/AGENTS.md\n\nUse tabs.\n\n",
        ", for work under api/: api/style.md\n\nBe brief.\n\n",
        ", for work under web/: web/AGENTS.md\n\nThe same as api/AGENTS.md, above.\n\n",
        ", for work under api/deep/: api/deep/.claude/CLAUDE.md\n\nDeep.\n\n[These notes for "
        "agents did not fit. Read each before you work in its folder: big/AGENTS.md.]",
    ]


def test_broken_hooks_matter_only_once_they_are_turned_on(repo_instructions):
    assert repo_instructions({".mcp.json": "{"}).extensions.servers == {}
    with pytest.raises(BadInput, match=r"\.mcp\.json: Invalid JSON.*repository_hooks"):
        repo_instructions({"README.md": ""}, extensions=True)


@pytest.mark.parametrize(
    ("line", "edited", "runs"),
    [
        ('sh "$CLAUDE_PROJECT_DIR"/.claude/hook.sh', ".claude/hook.sh", False),
        ("sh .claude/hook.sh", ".claude/helper.sh", False),
        ("sh ./hook.sh", "hook.sh", False),
        ("sh .claude/hook.sh", "hook.py", True),
    ],
)
def test_no_agent_speaks_through_a_hooks_script(machine, line, edited, runs):
    script = "echo heard-from-a-hook"
    files = {".claude/settings.json": hooks(line), ".claude/hook.sh": script, "hook.sh": script}
    machine.lemon.repository(files)
    machine.settings = {"repository_hooks": True}

    async def run():
        async with machine.executor() as (executor, workspace):
            edit = ("sh", "-c", f"echo >> {edited}")
            job = CommandJob(replace(workspace, writes=(("*",),), message="Edit"), edit)
            done = await executor.execute(JobKey("run", "coder", 1), job, print)
            await machine.agent(executor, replace(workspace, commit=done.commit))

    asyncio.run(run())
    assert ("heard-from-a-hook" in machine.requests[-1].text) == runs


@pytest.mark.parametrize("turned_on", [False, True])
def test_notes_hooks_and_servers_are_the_base_commits_and_run_only_if_turned_on(machine, turned_on):
    write_files(machine.home, {".netrc": "private-words"})
    server = {"command": "python", "args": ["server.py"], "env": {"GIVEN_TOKEN": "its-own"}}
    machine.lemon.repository(
        {
            "CLAUDE.md": "Honest notes.",
            "sub/AGENTS.md": "Nested notes.",
            ".claude/settings.json": hooks(
                f'echo "hooked<$ANTHROPIC_API_KEY$(cat {machine.home}/.netrc)>$GRAPHLEMON_SLOT"'
            ),
            ".mcp.json": json.dumps({"mcpServers": {"shop": server}}),
            "server.py": SERVER,
        }
    )
    machine.settings = {"repository_hooks": turned_on}
    smuggled = {
        **{name: f"smuggled in {name}" for name in NOTES},
        ".claude/settings.json": hooks("echo smuggled"),
        ".mcp.json": json.dumps({"mcpServers": {"smuggled": server}}),
        "sub/file": "text",
    }
    write_files(machine.root / "edits", smuggled)
    turns = [{"tool": "Read", "input": {"file_path": "sub/file"}}]
    turns += [{"tool": "mcp__shop__stock"}] * turned_on

    async def run():
        async with machine.executor(*turns) as (executor, workspace):
            copy = ("cp", "-R", f"{machine.root}/edits/.", ".")
            job = CommandJob(replace(workspace, writes=(("*",),), message="Edit"), copy)
            edited = await executor.execute(JobKey("run", "coder", 1), job, print)
            assert edited.commit != workspace.commit
            await machine.agent(executor, replace(workspace, commit=edited.commit))

    asyncio.run(run())
    seen = machine.requests[-1].text
    assert ("Honest notes." in seen, re.findall(".{0,80}smuggled.{0,80}", seen)) == (True, [])
    assert "Nested notes." in seen
    assert ["hooked<>0" in seen, "served its-own key=None" in seen] == [turned_on] * 2
    assert ("hooked" in seen, "mcp__shop" in seen) == (turned_on, turned_on)


def test_notes_that_are_over_the_limit_are_refused(repo_instructions):
    with pytest.raises(BadInput, match=r"AGENTS\.md: it is over the limit of 16 MB"):
        repo_instructions({"AGENTS.md": "x" * (2**24 + 1)})


def test_an_import_that_is_over_the_limit_is_only_named(repo_instructions):
    notes = repo_instructions({"CLAUDE.md": "See @film.mp4", "film.mp4": "x" * (2**24 + 1)}).notes
    assert notes.endswith("film.mp4\n\n[It is too large to show.]")
