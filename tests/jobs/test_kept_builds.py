"""What one job in a worktree leaves for the next: build outputs, and what set-up made."""

from dataclasses import replace

import pytest

import programs
from graphlemon.jobs.protocol import CommandJob, JobKey
from graphlemon.workspace import Store
from graphlemon.workspace.build_outputs import are_stale
from graphlemon.workspace.trees import Entry
from jobs.test_setup import changed, in_a_loop, logs
from reported import RUSTUP_HOME

CRATES = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\npart.path = "part"',
    "src/main.rs": 'fn main() { println!("says one"); }',
    "part/Cargo.toml": '[package]\nname = "part"\nversion = "0.1.0"',
    "part/src/lib.rs": "",
}
CMAKE = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(app C)\n"
    "configure_file(config.in config.h)\ninclude_directories(${CMAKE_BINARY_DIR})\n"
    "add_executable(app src/main.c part.c)",
    "config.in": "",
    "src/main.c": '#include <stdio.h>\nint main() { puts("says one"); }',
    "part.c": '#include "config.h"\nint part;',
}
BUILDS = {
    "cargo": (CRATES, "cargo run --offline", "Compiling app", "Compiling part"),
    "cmake": (CMAKE, "cmake -B out && cmake --build out && out/app", "main.c.o", "part.c.o"),
}
# It stands for a build: it prints the notes of those that it starts from, and adds its own.
BUILD = (
    ": cargo; mkdir -p target/deps; touch target/.rustc_info.json target/deps/notes; "
    "cat target/deps/notes; echo {} >> target/deps/notes"
)


@pytest.mark.slow
@pytest.mark.parametrize("tool", BUILDS)
@in_a_loop
async def test_only_what_changed_is_compiled_again(machine, tool):
    files, line, *units = BUILDS[tool]
    programs.toolchain(tool)
    machine.setenv("RUSTUP_HOME", RUSTUP_HOME)
    machine.lemon.repository(files)

    async def build(workspace):
        printed = await machine.command(executor, workspace, f"({line}) 2>&1")
        return printed.split()[-1], *(unit in printed for unit in units)

    async with machine.executor() as (executor, base):
        assert await build(base) == ("one", True, True)
        assert await build(base) == ("one", False, False)
        edited = await changed(executor, base, "sed -i.old s/one/two/ src/main.*; rm src/*.old")
        assert await build(edited) == ("two", True, False)
        assert await build(base) == ("one", True, False)


@pytest.mark.slow
@in_a_loop
async def test_a_command_gets_no_build_that_an_agent_or_vanished_code_could_have_forged(machine):
    async def build(workspace, note):
        return (await machine.command(executor, workspace, BUILD.format(note))).split()

    async with machine.executor({"bash": BUILD.format("agent")}) as (executor, base):
        await build(base, "base")
        first = await changed(executor, base, "echo forging > code")
        assert await build(first, "first") == ["base"]
        assert (await machine.agent(executor, first)).split() == ["base", "first"]
        second = await changed(executor, first, "echo clean > code")
        assert await build(second, "second") == ["base"]
        await machine.agent(executor, second)
        assert await build(second, "again") == ["base"]
        sealed = await Store(machine.lemon.home / base.store).sealed("run")
        assert await build(replace(base, store=str(sealed.path)), "sealed") == []
    async with machine.executor() as (executor, base):
        assert await build(base, "another run") == []
    assert list(machine.lemon.home.glob("run-caches/*")) == []


@in_a_loop
async def test_kept_outputs_are_no_ones_work_and_reach_only_commands_that_build(machine):
    async def run(line):
        job = CommandJob(base, ("sh", "-c", line), confined=True, collect=True)
        ran = (await executor.execute(JobKey("run", "command", 1), job, print)).output
        return ran["stdout"].split(), ran["made"]

    async with machine.executor({"bash": BUILD.format("agent")}) as (executor, base):
        _, made = await run(f"{BUILD.format('base')}; touch target/report.xml")
        assert "target/deps/notes" in made
        assert await run("ls") == (["README.md"], [])
        assert await run(": cargo; ls target") == (["deps"], [])
        writing = replace(base, writes=(("*",),), message="Work")
        await machine.agent(executor, writing)
        assert (await machine.agent(executor, writing)).split() == ["base", "agent"]
        assert Store(machine.lemon.home / base.store).pinned("run/agent/1") is None


@pytest.mark.parametrize(
    ("path", "mode", "is_stale"),
    [
        ("src/a.c", "100644", False),
        ("src/new.h", "100644", False),
        ("src/a.c", None, True),
        ("src/a.c", "120000", True),
        ("src/a.h", "100644", True),
        ("lib/CMakeLists.txt", "100644", True),
        ("pom.xml", "100644", True),
        ("build.rs", "100644", True),
    ],
)
def test_a_change_that_build_tools_miss_starts_afresh(path, mode, is_stale):
    built = dict.fromkeys(["src/a.c", "include/a.h"], Entry("100644", "old"))
    now = {name: one for name, one in (built | {path: Entry(mode, "new")}).items() if one.mode}
    assert are_stale(built, now) == is_stale


def test_tox_builds_no_wheel_from_the_modules_that_set_up_saw(machine):
    machine.settings = {"setup": "mkdir -p .tox build/bdist.linux build/lib other/build/lib"}
    assert machine.in_a_gate("ls . other").split() == [
        ".:",
        "README.md",
        "other",
        "other:",
        "build",
    ]


@pytest.mark.parametrize(
    ("folder", "set_ups"), [(".tox", 1), ("backend/.venv", 2), ("web/node_modules", 2)]
)
@in_a_loop
async def test_what_every_job_alters_is_put_back_without_a_new_set_up(machine, folder, set_ups):
    machine.lemon.repository({"backend/app.py": "", "web/app.js": ""})
    machine.settings = {"setup": f": installing; mkdir -p {folder}/a; echo good > {folder}/a/b"}
    look = f"cd {folder}; ls; cat a/b"
    async with machine.executor() as (executor, base):
        for after in ("", "", "echo evil > a/b", "mv a c; ln -s c a", "rm -r a; touch d", ""):
            assert await machine.command(executor, base, f"{look}; {after}") == "a\ngood"
    assert logs(machine).count(": installing") == set_ups


@in_a_loop
async def test_a_build_that_writes_the_version_again_needs_no_new_set_up(machine):
    machine.lemon.repository({"src/app.py": ""})
    machine.settings = {"setup": ": installing; echo 1 > src/_version.py"}
    build = "cat src/_version.py; echo 2 > src/_version.py"
    async with machine.executor() as (executor, base):
        assert [await machine.command(executor, base, build) for _ in range(2)] == ["1", "1"]
    assert logs(machine).count(": installing") == 1


@in_a_loop
async def test_at_an_old_commit_new_dependencies_start_from_the_set_up_that_is_there(machine):
    machine.lemon.repository({"requirements.txt": "old\n"})
    machine.settings = {"setup": ": installing; cat requirements.txt >> installed"}
    async with machine.executor() as (present, base):
        executor = replace(present, policy=replace(present.policy, in_past=True))
        later = await changed(executor, base, "echo new > requirements.txt")
        assert await machine.command(executor, later, "cat installed") == "old\nnew"
        assert logs(machine).count(": installing") == 2
        assert await machine.command(executor, base, "cat installed") == "old"
