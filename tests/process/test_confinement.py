import asyncio
import sys
import tempfile
from pathlib import Path

import pytest

from graphlemon.process.child import run, spawn
from graphlemon.process.command import CannotStart, Command
from graphlemon.process.confinement import Confinement
from process.sandboxes import require_sandbox
from process.trees import engine, sh, soon
from watching import alive

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="describes bubblewrap"),
    pytest.mark.filterwarnings("error"),
]


@pytest.fixture
def sandbox():
    require_sandbox()


@pytest.fixture(params=["/tmp", "/var/tmp"])
def root(request, sandbox):
    """A folder inside the private /tmp, and one outside it."""
    with tempfile.TemporaryDirectory(dir=request.param, prefix="a b,'") as name:
        for file in ("home/journal", "home/store/object", "home/work/.git/config", "token"):
            Path(name, file).parent.mkdir(parents=True, exist_ok=True)
            Path(name, file).write_text("text")
        yield Path(name)


@pytest.fixture
def confined(root):
    confinement = Confinement(
        writable=(root / "home/work", root / "missing"),
        hidden=(root / "home", root / "home/journal", root / "token", root / "absent"),
        readable=(root / "home/work/.git", root / "home/store", root),
    )
    return lambda script: asyncio.run(run(sh(script, cwd=root, confinement=confinement)))


def test_only_writable_paths_can_be_written(root, confined):
    folders = ". home home/store home/work home/work/.git"
    assert (
        confined(f"for d in {folders}; do touch $d/new && echo $d; done").stdout == b"home/work\n"
    )
    assert list(root.rglob("new")) == [root / "home/work/new"]


def test_hidden_paths_look_empty_but_for_those_shown_again(confined):
    finished = confined("cat token home/store/object; echo; ls -A home")
    assert (finished.stdout, finished.stderr) == (b"text\nstore\nwork\n", b"")


def test_not_even_root_can_lift_a_mask(confined):
    finished = confined("umount -l home token; cat token home/journal; grep CapEff /proc/$$/status")
    assert finished.stdout == b"CapEff:\t0000000000000000\n"


def test_a_link_is_hidden_at_its_target(root):
    (root / "link").symlink_to("token")
    confinement = Confinement(hidden=(root / "link",), readable=(root,))
    finished = asyncio.run(run(sh("cat link token", cwd=root, confinement=confinement)))
    assert (finished.code, finished.stdout) == (0, b"")


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm"])
def test_temporary_folders_are_private(sandbox, folder):
    with tempfile.NamedTemporaryFile(dir=folder) as ours:
        command = sh('test ! -e "$1" && echo x > "$1"', ours.name, confinement=Confinement())
        assert asyncio.run(run(command)).code == 0
        assert ours.read() == b""


def test_other_processes_and_our_descriptors_are_out_of_sight(sandbox):
    command = sh("echo /proc/[0-9]*; ls /proc/$$/fd", confinement=Confinement())
    assert asyncio.run(run(command)).stdout == b"/proc/1 /proc/2\n0\n1\n2\n"


def test_nothing_exists_but_the_system_and_what_is_named(root):
    (root / "current").symlink_to("home/store")
    confinement = Confinement(readable=(root / "current",))
    look = 'cat "$1/current/object"; echo; find "$1" -type f; ls -d ~root/.[a-z]* /run/user/*'
    printed = asyncio.run(run(sh(look, root, confinement=confinement))).stdout.decode()
    assert printed == f"text\n{root}/home/store/object\n"


def test_what_only_root_may_read_of_the_systems_settings_is_hidden(sandbox):
    look = "find /etc -type f ! -perm -o=r -readable; head -c 5 /etc/passwd"
    assert asyncio.run(run(sh(look, confinement=Confinement()))).stdout == b"root:"


@pytest.mark.parametrize(("script", "code"), [("exit 1", 1), ("exit 127", 127), ("kill $$", 143)])
def test_a_programs_own_failure_is_its_exit_code(sandbox, script, code):
    assert asyncio.run(run(sh(script, confinement=Confinement()))).code == code


def test_a_missing_program_is_refused_before_the_block(sandbox):
    async def main():
        async with spawn(Command(["no-such-tool"], Path("/"), {}, confinement=Confinement())):
            pytest.fail("started")

    with pytest.raises(CannotStart, match="no-such-tool"):
        asyncio.run(main())


@pytest.mark.parametrize(("interpreter", "hide"), [("/bin/sh", True), ("/no/python", False)])
def test_what_the_sandbox_cannot_run_is_not_mistaken_for_a_failure(root, interpreter, hide):
    tool = root / "home/tool"
    tool.write_text(f"#!{interpreter}\n")
    tool.chmod(0o755)
    confinement = Confinement(readable=(root,), hidden=(tool.parent,) if hide else ())
    with pytest.raises(CannotStart, match=r"home/tool.*No such file"):
        asyncio.run(run(Command([str(tool)], root, {}, confinement=confinement)))


def test_a_confined_child_also_gets_time_to_tidy_up(sandbox, tmp_path):
    script = "trap 'sleep 0.05; : > tidied; exit' TERM; echo; while :; do sleep 0.01; done"

    async def main():
        async with spawn(sh(script, cwd=tmp_path, confinement=Confinement((tmp_path,)))) as child:
            await child.stdout.readline()

    asyncio.run(main())
    assert (tmp_path / "tidied").exists()


def test_a_confined_tree_dies_even_with_its_supervisor(sandbox, tmp_path):
    with engine(tmp_path, "confined") as victim:
        assert len(victim.below) >= len(victim.supervisors) + 4
        victim.kill_with_supervisors()
        assert soon(lambda: not alive(victim.below))


def test_without_bubblewrap_nothing_runs_unconfined(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotStart, match="bwrap is missing"):
        asyncio.run(run(sh(":", confinement=Confinement())))
