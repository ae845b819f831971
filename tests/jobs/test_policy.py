"""Every file, credential and server here is made up by the test."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from graphlemon.jobs.protocol import CommandJob, JobKey, WorktreeSpec
from graphlemon.process.temporary import temporary_root
from graphlemon.workspace import Store
from harness import write_files

PRIVATE = "private-words"
LOGINS = (
    *(".claude/.credentials.json", ".claude/projects/other/talk.jsonl", ".claude/debug/log.txt"),
    *(".config/gh/hosts.yml", ".git-credentials", ".netrc", ".ssh/id", ".aws/credentials"),
    *(".cargo/credentials.toml", ".zsh_history", "moved/tea/config.yml", "cloud.json"),
)
both_places = pytest.mark.parametrize("machine", ["/var/tmp", "/tmp"], indirect=True)


def tool(file, line):
    write_files(file.parent, {file.name: f"#!/bin/sh\n{line}\n"})
    file.chmod(0o755)


def on_path(machine, *folders):
    machine.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"]]))


def test_no_file_or_variable_that_is_not_the_jobs_can_be_read(machine):
    lemon = machine.lemon
    lemon.repository({"README.md": "Hello.\n"})
    lemon.git("worktree", "add", "-q", machine.root / "linked")
    lemon.git("remote", "add", "origin", f"https://me:{PRIVATE}@forge.invalid/shop")
    ours = ("journal.db", "runs/a/logs/log", "sealed/a/x", "worktrees/sealed/a/x", "caches/a/x")
    planted = [
        *(machine.home / name for name in LOGINS),
        *(lemon.home / name for name in ours),
        *(lemon.folder / ".env", machine.root / "linked/notes"),
    ]
    write_files(machine.root, dict.fromkeys(planted, PRIVATE))
    write_files(machine.home, {".bashrc": f"export FORGE={PRIVATE}\n", "other/project": PRIVATE})
    machine.setenv("XDG_CONFIG_HOME", str(machine.home / "moved"))
    machine.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(machine.home / "cloud.json"))
    machine.setenv("GITHUB_TOKEN", PRIVATE)
    machine.setenv("CUSTOMER_LIST", PRIVATE)
    with (
        tempfile.TemporaryDirectory(dir=temporary_root()) as job,
        tempfile.TemporaryDirectory(dir="/tmp") as program,
    ):
        write_files(machine.root, {f"{job}/x": PRIVATE, f"{program}/x": PRIVATE})
        # The pattern does not match itself, as it would in a command line.
        look = f"grep -rls 'private[-]words' {machine.root} {job} {program}"
        assert len(subprocess.getoutput(look).split()) == len(planted) + 5
        variables = "env | grep -e 'private[-]words' -e 'made[-]up-model-key'"
        for found in machine.in_both(f"{look}; {variables}; echo looked"):
            assert found == "looked"


def test_other_processes_and_their_environments_are_out_of_sight(machine):
    with subprocess.Popen(["sleep", "60.4710"]) as other:
        try:
            look = (
                "test -r /proc/1/cmdline && echo looked; "
                "grep -ls -e '60[.]4710' -e 'made[-]up-model' /proc/*/cmdline /proc/*/environ"
            )
            assert machine.in_both(look) == ("looked", "looked")
        finally:
            other.kill()


@both_places
def test_only_the_worktree_the_scratch_folders_and_the_caches_are_written(machine):
    shared = [machine.home / ".npm/_logs", machine.home / ".claude/debug", machine.home / ".pyenv"]
    for folder in shared:
        folder.mkdir(parents=True)
    closed = [machine.root, machine.home, machine.lemon.folder, machine.lemon.home, *shared, ".."]
    store = '"$(cat .git/objects/info/alternates)"'
    line = (
        f"for d in {' '.join(map(str, closed))} {store}; do touch $d/stray 2>/dev/null; done; "
        'touch ok "$HOME/ok" "$TMPDIR/ok" "$XDG_CACHE_HOME/ok" "$CARGO_HOME/ok" && echo written'
    )
    assert machine.in_both(line) == ("written", "written")
    assert list(machine.root.rglob("stray")) == []
    assert all(file.is_relative_to(machine.lemon.home) for file in machine.root.rglob("ok"))


def test_what_test_suites_take_for_granted_works(machine):
    look_up = "s.getaddrinfo('localhost', 80, s.AF_INET, flags=s.AI_ADDRCONFIG)"
    steps = [
        '(cd "$TMPDIR" && git init -q && git commit -q --allow-empty -m Start)',
        '[ "$POETRY_VIRTUALENVS_IN_PROJECT $PIPENV_VENV_IN_PROJECT" = "true 1" ]',
        f'python -c "import socket as s; {look_up}"',
        'tar c --owner=1234 README.md | tar x -C "$TMPDIR"',
        "echo worked",
    ]
    assert machine.in_both(" && ".join(steps)) == ("worked", "worked")


def test_the_users_caches_that_are_shown_are_found_where_tools_look(machine):
    names = ("ms-playwright", "models", "other")
    write_files(machine.home, {f".cache/{name}/file": f"{name}\n" for name in names})
    machine.settings = {"write_paths": ["~/.cache/models"]}
    line = 'cat "$XDG_CACHE_HOME"/*/file; touch "$XDG_CACHE_HOME/models/new"'
    assert set(machine.in_both(line)) == {"models\nms-playwright"}
    assert (machine.home / ".cache/models/new").exists()


def test_a_command_in_the_users_own_folder_only_reads_it(machine):
    async def run():
        async with machine.executor() as (executor, _):
            executor = replace(executor, policy=replace(executor.policy, checkouts=()))
            return await machine.command(executor, WorktreeSpec(), "cat README.md; touch stray")

    assert "Hello." in asyncio.run(run())
    assert not (machine.lemon.folder / "stray").exists()


def test_env_and_copy_reach_set_up_gates_and_shells_but_not_claude_code_itself(machine):
    machine.lemon.repository({"README.md": "Hello.\n"})
    write_files(machine.lemon.folder, {".env": "copied"})
    machine.setenv("DB_PASSWORD", "it's $(mine)")
    machine.settings = {
        "env": ["DB_PASSWORD", "UNSET", "ANTHROPIC_API_KEY=for-tests"],
        "copy": [".env"],
        "setup": 'echo "$DB_PASSWORD" > made',
    }
    line = 'echo "$(cat made)|$DB_PASSWORD|${UNSET-unset}|$ANTHROPIC_API_KEY|$(cat .env)"'
    assert set(machine.in_both(line)) == {"it's $(mine)|it's $(mine)|unset|for-tests|copied"}
    assert {one.headers["x-api-key"] for one in machine.requests} == {"made-up-model-key-4711"}


def test_loopback_is_reached_only_where_the_user_has_named_or_handed_in_an_address(machine):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(5)]
        ports = named, passed, copied, inherited, _ = [one.getsockname()[1] for one in servers]
        machine.lemon.repository({"README.md": "Hello.\n"})
        write_files(machine.lemon.folder, {".env": f"DB_HOST=127.0.0.1\r\nDB_PORT={copied}\r\n"})
        machine.setenv("CACHE_URL", f"redis://localhost:{passed}/0")
        machine.setenv("DATABASE_URL", f"postgres://localhost:{inherited}/shop")
        tries = f"[int(not s.socket().connect_ex(('127.0.0.1', p))) for p in {ports}]"
        line = f'python -c "import socket as s; print({tries})"'
        machine.settings = {"network": [f"localhost:{named}"], "env": ["CACHE_URL"]}
        machine.settings["copy"] = [".env"]
        assert set(machine.in_both(line)) == {"[1, 1, 1, 0, 0]"}
        machine.settings["network"] = False
        assert machine.in_a_gate(line) == "[0, 0, 0, 0, 0]"


def test_jobs_at_the_same_time_have_different_slots_also_in_different_stores(machine):
    machine.settings = {"setup": "echo $GRAPHLEMON_SLOT > made"}
    with socket.create_server(("127.0.0.1", 0)) as server:
        machine.settings["network"] = ["localhost"]
        wait = f"import socket; socket.create_connection({server.getsockname()}).recv(1)"
        line = f'python -c "{wait}"; echo $GRAPHLEMON_SLOT $(cat made)'

        def release_together():
            server.settimeout(60)
            for connection, _ in [server.accept() for _ in range(3)]:
                connection.close()

        async def run():
            async with machine.executor() as (executor, workspace):
                stores = [await Store(Path(workspace.store)).sealed(name) for name in "ab"]
                workspaces = [
                    workspace,
                    *(replace(workspace, store=str(store.path)) for store in stores),
                ]
                for one in workspaces:  # Alone, each is set up as slot 0.
                    assert await machine.command(executor, one, "cat made") == "0"
                jobs = (machine.command(executor, one, line) for one in workspaces)
                return await asyncio.gather(asyncio.to_thread(release_together), *jobs)

        assert sorted(asyncio.run(run())[1:]) == ["0 0", "1 1", "2 2"]


@both_places
def test_toolchains_work_wherever_they_are_and_bring_nothing_else_along(machine):
    root, home, project = machine.root, machine.home, machine.lemon.folder
    machine.lemon.repository({"README.md": "Hello.\n"})
    for venv in (home / "venvs/one", project / ".venv", root / "named", root / "interpreter"):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        [packages] = venv.glob("lib/*/site-packages")
        write_files(packages, {"installed.py": f"print({venv.name!r})"})
    tool(home / ".pyenv/shims/shimmed", 'exec "$HOME/.pyenv/versions/3/bin/real"')
    tool(home / ".pyenv/versions/3/bin/real", "echo shimmed")
    tool(root / "prefix/bin/plain", f"cat {root}/prefix/lib/data {root}/prefix/share/data")
    tool(root / "elsewhere/bin/linked", "echo linked")
    (root / "prefix/bin/linked").symlink_to("../../elsewhere/bin/linked")
    (root / "current").symlink_to("prefix")
    write_files(root, {"prefix/lib/data": "plain\n", "prefix/notes": PRIVATE, "notes": PRIVATE})
    write_files(root, {"prefix/share/data": "shared\n", "home/.local/share/notes": PRIVATE})
    tool(home / ".local/bin/own", "true")
    write_files(project, {"lib/delivered.test.js": PRIVATE, "bin/run": ""})
    on_path(machine, project / ".venv/bin", home / ".pyenv/shims", root / "current/bin")
    on_path(machine, project / "bin", project, "/tmp", home, home / "bin", home / ".local/bin")
    write_files(home, {"notes": PRIVATE, ".bin/x": ""})
    write_files(home, {"bin/script": f"#!{root}/interpreter/bin/python\nprint(2)"})
    (home / "bin/script").chmod(0o755)
    tool(home / "other/bin/helper", "true")
    write_files(home, {"other/source": PRIVATE})
    named = "~/other/bin/helper; "
    named += f"~/venvs/one/bin/python -m installed; {root}/named/bin/python -m installed"
    machine.settings = {"test": named}
    line = f"{named}; python -m installed; shimmed; plain; linked; script; git log --format=%s"
    for printed in machine.in_both(f"{line}; grep -rls 'private[-]words' {root} | sort"):
        assert printed.split() == [
            "one",
            "named",
            ".venv",
            "shimmed",
            "plain",
            "shared",
            "linked",
            "2",
            "Start",
        ]


def test_a_venv_that_set_up_made_works_in_later_jobs_and_so_do_unix_sockets(machine):
    install = "echo 'print(7)' > $(echo .venv/lib/*/site-packages)/seven.py"
    machine.settings = {"setup": f"python -m venv --without-pip .venv && {install}"}
    assert machine.in_both(".venv/bin/python -m seven") == ("7", "7")
    manager = "import multiprocessing as m; print(m.Manager().list([7]))"
    assert machine.in_both(f"python -c '{manager}'") == ("[7]", "[7]")


@pytest.mark.parametrize("place", ["elsewhere", "on_path", "named_in_env", "abstract"])
def test_no_socket_of_the_hosts_is_reachable(machine, place):
    (folder := machine.root / place).mkdir()
    on_path(machine, machine.root / "on_path")
    machine.settings = {"env": [f"SOCKETS={machine.root}/named_in_env"]}
    path = f"\0{folder}" if place == "abstract" else f"{folder}/socket"
    connect = f"import socket as s; print(s.socket(s.AF_UNIX).connect_ex({path!r}) == 0)"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        assert machine.in_a_gate(f'python -c "{connect}"') == "False"
        machine.settings["read_paths"] = [str(folder)]
        assert machine.in_a_gate(f'python -c "{connect}"') == str(place != "abstract")


def test_settings_add_paths_to_read_and_to_write(machine):
    write_files(
        machine.home, {"data/set": "1", "data/.ssh/x": "2", "out/old": "3", "other": "four"}
    )
    write_files(machine.root, {"sibling/lib": "5", "home/.ssh/id": PRIVATE})
    machine.settings = {"read_paths": ["~/data", "../sibling", "~/none"], "write_paths": ["~/out"]}
    look = f"cat ~/data/set ~/out/old {machine.home}/other {machine.root}/sibling/lib 2>/dev/null"
    assert machine.in_both(f"touch ~/data/new ~/out/new 2>/dev/null; {look}") == ("135", "135")
    assert list(machine.home.glob("*/new")) == [machine.home / "out/new"]
    machine.settings = {"read_paths": ["~"]}
    look = f"grep -rls -e four -e private {machine.home}"
    assert machine.in_a_gate(look) == str(machine.home / "other")


def test_a_report_is_never_read_through_a_link(machine):
    write_files(machine.home, {".netrc": PRIVATE})
    line = f'cd "$GRAPHLEMON_REPORTS"; echo real > a.xml; ln -s {machine.home}/.netrc b.xml'

    async def run():
        async with machine.executor() as (executor, workspace):
            job = CommandJob(workspace, ("sh", "-c", line), confined=True, collect=True)
            return await executor.execute(JobKey("run", "gate", 1), job, print)

    assert asyncio.run(run()).output["reports"] == ["real\n"]
