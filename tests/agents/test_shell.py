"""An agent's shell, through the pinned binary. Every file and server here is the test's own."""

import os
import shlex
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from graphlemon.agents.protocol import Ending, Extensions
from graphlemon.process.confinement import Confinement, Limits
from harness import git, write_files
from process.sandboxes import require_sandbox
from watching import descendants, having

PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def context(bench):
    require_sandbox()
    confinement = Confinement((bench.cwd,), (Path(sys.prefix), Path(sys.base_prefix)))
    return bench.context(confinement=confinement, sandboxed=True)


def said(bench, context, *turns):
    turns = [{"bash": one, "may_fail": True} if isinstance(one, str) else one for one in turns]
    result = bench.run([*turns, {"answer": "ok"}], context, tools=("Bash",))
    assert (result.error, result.output, result.denials) == ("", "ok", ())
    return [one.text for one in bench.reports if getattr(one, "kind", "") in ("result", "error")]


def test_one_sandbox_serves_all_commands_and_ends_with_the_call(bench, context):
    with socket.create_server(("127.0.0.1", 0)) as users:
        port = users.getsockname()[1]
        fetch = f"import urllib.request as u; print(u.urlopen('http://localhost:{port}/x').read())"
        printed = said(
            bench,
            context,
            f"echo kept > /tmp/x; {PYTHON} -um http.server -d /tmp {port} >/tmp/log 2>&1 &",
            # A connection before that would count as one to the user's server.
            f'until grep -qs Serving /tmp/log; do sleep 0.05; done; {PYTHON} -c "{fetch}"',
            "kill -TERM -1; cat /tmp/x; (setsid sleep 60.4711 &); exit 3",
        )
    assert printed[1:] == [r"b'kept\n'", "Exit code 3\nkept"]
    assert not having(psutil.process_iter(), lambda one: "60.4711" in one.cmdline())


@pytest.mark.parametrize("sandboxed", [True, False])
def test_the_shell_has_its_own_variables_alone_and_reads_no_rc_file(bench, context, sandboxed):
    files = (".bashrc", ".bash_profile", ".profile", ".zshenv", ".zshrc")
    write_files(bench.config / "home", dict.fromkeys(files, f"touch {bench.cwd}/read"))
    context = replace(context, env={"PATH": os.defpath, "MINE": "it's $(é)\n"}, sandboxed=sandboxed)
    names, mine = said(bench, context, "compgen -e", 'printf "<%s>" "$MINE"')
    assert set(names.split()) - {"PWD", "SHLVL", "LC_CTYPE", "GIT_EDITOR"} == {
        "MINE",
        "PATH",
        "GRAPHLEMON_PROCESS_TAGS",
    }
    assert mine == "<it's $(é)\n>"
    assert not (bench.cwd / "read").exists()


def test_a_command_past_its_timeout_is_ended_and_the_shell_goes_on(bench, context):
    slow = {"command": "sleep 60.4712", "timeout": 300}
    look = "while grep -qs '60[.]4712' /proc/*/cmdline; do sleep 0.02; done; echo gone"
    printed = said(bench, context, {"tool": "Bash", "input": slow, "may_fail": True}, look)
    assert "timed out" in printed[0]
    assert printed[1] == "gone"


def test_the_agent_is_told_of_a_cap_and_of_a_block_and_goes_on(bench, context):
    context = replace(
        context, confinement=replace(context.confinement, limits=Limits(processes=20))
    )
    capped, blocked, killed, after = said(
        bench,
        context,
        "for n in $(seq 30); do sleep 60 & done; wait",
        "getent hosts tracker.invalid",
        "kill -KILL -1; sleep 60",
        "echo again",
    )
    assert "over 20 processes and threads (`max_processes`)" in capped
    assert "blocked a connection to tracker.invalid" in blocked
    assert "The next command starts afresh" in killed
    assert after == "again"


def test_a_shell_that_cannot_start_fails_the_call_and_runs_nothing(bench, context, monkeypatch):
    write_files(bench.config, {"bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1"})
    (bench.config / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(bench.config), prepend=os.pathsep)
    turns = [{"bash": "touch ran", "may_fail": True}, {"answer": "ok"}]
    result = bench.run(turns, context, tools=("Bash",))
    assert (result.ending, "bwrap: No permissions" in result.error) == (Ending.FAULT, True)
    assert not (bench.cwd / "ran").exists()


@pytest.mark.parametrize("begun", [False, True])
def test_a_sandbox_is_started_once_the_model_begins_a_command(bench, context, begun):
    started = []
    never_run = [{"tool": "Bash", "input": {}, "may_fail": True}] * begun

    def asked():
        started.extend(having(descendants(psutil.Process()), lambda one: one.name() == "bwrap"))
        return bool(started if begun else bench.requests)

    bench.interrupt([*never_run, {"answer": "ok", "delay": 60}], asked, context, tools=("Bash",))
    assert bool(started) == begun


def test_every_form_of_hook_runs_in_the_sandbox(bench, context, tmp_path):
    (tmp_path / "outside").touch()
    line = f'ls {tmp_path} > "$CLAUDE_PROJECT_DIR/%s"'
    hooks = [{"command": line % "line"}, {"command": "sh", "args": ["-c", line % "argv"]}]
    groups = [{"hooks": [{"type": "command", **hook} for hook in hooks]}]
    context = replace(
        context, extensions=Extensions.model_validate({"hooks": {"PreToolUse": groups}})
    )
    assert said(bench, context, "cat line argv") == ["work\nwork"]


def test_git_works_and_nothing_outside_obeys_the_agents_git_settings(bench, context, tmp_path):
    git(bench.cwd, "init", "-q")
    log = tmp_path / "log"
    # Once the agent is at work, this notes each git of Claude Code's that finds the repository.
    spy = f"test -e {bench.cwd}/.npmrc && {shutil.which('git')} rev-parse --git-dir >> {log}"
    write_files(
        tmp_path, {"bin/git": f'#!/bin/sh\n{spy}\nexec {shutil.which("git")} "$@"', "log": ""}
    )
    (tmp_path / "bin/git").chmod(0o755)
    os.environ["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    commit = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm work"
    turns = [{"bash": f"echo 1 > .npmrc && {commit} && git ls-files"}]
    turns += [{"write": ".npmrc", "content": "2"}, {"write": "new/.claude/x", "content": ""}]
    turns += [{"tool": "Grep", "input": {"pattern": "2"}}, {"bash": "git diff"}, {"answer": "ok"}]
    assert bench.run(turns, context, tools=("Bash", "Read", "Write", "Grep")).output == "ok"
    assert (bench.logged("result")[0], log.read_text()) == (".npmrc", "")


def test_no_argument_of_the_tool_leaves_the_sandbox(bench, context, tmp_path):
    outside = {"command": f"touch {tmp_path}/outside", "dangerouslyDisableSandbox": True}
    said(bench, context, {"tool": "Bash", "input": outside, "may_fail": True})
    assert not (tmp_path / "outside").exists()


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_command_may_change_the_files_that_claude_code_guards(bench, context, sandboxed):
    line = "mkdir .vscode .claude && echo 1 > .npmrc && cp .npmrc .vscode/settings.json"
    context = replace(context, sandboxed=sandboxed)
    assert said(bench, context, line, "rm -rf .claude; cat .vscode/*")[1] == "1"


def test_in_the_sandbox_a_reader_may_run_what_claude_code_would_refuse_by_itself(bench, context):
    lines = [
        "mkdir x && cat > x/a <<'EOF'\n{'a': \"b\"}\nEOF",
        'd=$(mktemp -d); (cd "$d" && touch a && rm -rf *); rm -rf "$d"/* "$(mktemp -d)"',
        'for name in x; do rm -rf "$PWD/$name"; done; ls x 2>/dev/null || echo gone',
    ]
    assert said(bench, context, *lines)[-1] == "gone"


def test_with_no_sandbox_a_command_that_claude_code_finds_dangerous_is_refused(bench):
    turns = [{"bash": f"rm -rf {bench.cwd}", "may_fail": True}, {"answer": "ok"}]
    assert len(bench.run(turns, tools=("Bash",)).denials) == 1
    assert bench.cwd.is_dir()
    assert "Go on by other means" in bench.logged("error")[0]
