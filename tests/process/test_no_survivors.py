import asyncio
import fcntl
import os
import signal
import subprocess
import sys

import psutil
import pytest

from graphlemon.errors import Fault
from graphlemon.process import supervisor
from graphlemon.process.child import run, spawn
from graphlemon.process.orphans import supervising, sweep
from process.trees import engine, engine_argv, escapers, kill, processes, sh, soon
from programs import program
from watching import alive

pytestmark = pytest.mark.filterwarnings("error")


def is_free(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def test_what_a_finished_child_left_behind_is_ended():
    async def main():
        async with asyncio.timeout(30), spawn(escapers()) as child:
            tree = processes(await child.stdout.readline())
            tree[0].terminate()
            assert await child.stdout.read() == b""
            assert await child.wait() == 128 + signal.SIGTERM
            assert len(tree) == 4
            assert not alive(tree)

    asyncio.run(main())


@pytest.mark.skipif(sys.platform != "linux", reason="needs a subreaper")
def test_dropping_the_tag_is_no_escape():
    script = "echo $(env -i setsid sh -c 'echo $$; exec sleep 60 >&-' &)"
    assert not psutil.pid_exists(int(asyncio.run(run(sh(script))).stdout))


def test_leaving_the_block_gives_a_child_time_to_tidy_up(tmp_path):
    script = "trap 'sleep 0.05; : > tidied; exit' TERM; echo; while :; do sleep 0.01; done"

    async def main():
        async with spawn(sh(script, cwd=tmp_path)) as child:
            await child.stdout.readline()

    asyncio.run(main())
    assert (tmp_path / "tidied").exists()


@pytest.mark.parametrize(
    "at_term", ["sleep 0.05; kill -0 $! && exit", ":"], ids=["it ends", "it must be killed"]
)
def test_a_child_that_stops_first_never_sees_its_own_children_end(tmp_path, at_term):
    script = f"trap '{at_term}' TERM; sleep 60 & echo $$ $!; while kill -0 $!; do wait; done; :>saw"

    async def main():
        async with spawn(sh(script, cwd=tmp_path, stops_first=True)) as child:
            return processes(await child.stdout.readline())

    assert not alive(asyncio.run(main()))
    assert not (tmp_path / "saw").exists()


def test_repeated_cancellation_still_waits_for_the_tree():
    async def hold(tree):
        async with spawn(escapers()) as child:
            tree.set_result(processes(await child.stdout.readline()))
            await child.wait()

    async def main():
        tree = asyncio.Future()
        task = asyncio.create_task(hold(tree))
        await tree
        while task.cancel():
            await asyncio.sleep(0.005)
        assert task.cancelled()
        assert not alive(tree.result())

    asyncio.run(main())


def test_cancellation_at_any_step_of_the_start_leaves_nothing(tmp_path, caplog):
    async def main():
        await run(sh(":"))
        before = psutil.Process().num_fds()
        for steps in range(40):
            with (tmp_path / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                task = asyncio.create_task(run(sh("exec sleep 60", locks=(lock.fileno(),))))
                for _ in range(steps):
                    await asyncio.sleep(0)
                task.cancel()
                with pytest.raises(asyncio.CancelledError):
                    await task
            assert is_free(tmp_path / "lock")
        assert psutil.Process().num_fds() == before

    asyncio.run(main())
    assert not caplog.records


def test_a_killed_supervisor_is_a_fault_and_its_tree_is_ended():
    async def main():
        async with spawn(sh("cat")) as bystander, spawn(escapers()) as child:
            tree = processes(await child.stdout.readline())
            tree[0].parent().kill()
            with pytest.raises(Fault, match="supervisor was killed"):
                await child.wait()
            assert not alive(tree)
            bystander.stdin.close()
            assert await bystander.wait() == 0

    asyncio.run(main())


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_killed_engine_takes_its_trees_along_and_only_then_frees_its_locks(tmp_path, send):
    with engine(tmp_path) as victim:
        tree = processes(victim.line)
        send(victim.process.pid, signal.SIGKILL)
        assert soon(lambda: is_free(tmp_path / "lock"))
        assert not alive(tree)
        assert soon(lambda: not alive(victim.below))


def test_a_fork_of_the_engine_does_not_keep_its_trees_alive(tmp_path):
    with engine(tmp_path, "forked") as victim:
        tree = processes(victim.line)
        victim.process.kill()
        assert soon(lambda: not alive(tree))


def test_the_terminals_signals_reach_only_the_engine(tmp_path):
    with engine(tmp_path) as started:
        assert started.process.pid not in {os.getsid(p.pid) for p in alive(started.below)}


def test_a_sweep_ends_the_leftovers_of_this_homes_dead_owners_only(tmp_path):
    home, other = tmp_path / "home", tmp_path / "other"
    with engine(home) as dead, engine(home) as live, engine(other) as foreign:
        dead.kill_with_supervisors()
        foreign.kill_with_supervisors()
        left, *spared = (processes(each.line) for each in (dead, live, foreign))
        assert sweep(home) == 4
        assert not alive(left)
        assert [len(alive(tree)) for tree in spared] == [4, 4]
        assert len(list((home / "owners").iterdir())) == 1


def test_the_next_start_sweeps(tmp_path):
    with engine(tmp_path) as dead:
        dead.kill_with_supervisors()
        left = processes(dead.line)
        with supervising(tmp_path):
            assert not alive(left)


def test_a_sweep_reaches_the_children_of_an_engine_that_ours_ran(tmp_path):
    with engine(tmp_path / "outer", argv=engine_argv(tmp_path / "inner")) as outer:
        tree = processes(outer.line)
        inner = tree[0].parent().parent().parent()
        inner.suspend()
        outer.kill_with_supervisors()
        assert len(alive(tree)) == 4
        sweep(tmp_path / "outer")
        assert not alive(outer.below)


def test_a_clean_exit_leaves_nothing_to_sweep(tmp_path):
    with supervising(tmp_path / "new"), supervising(tmp_path / "new"):
        assert len(list((tmp_path / "new/owners").iterdir())) == 2
    assert not list((tmp_path / "new/owners").iterdir())


def test_a_record_torn_by_a_power_cut_is_dropped(tmp_path):
    (tmp_path / "owners").mkdir()
    (tmp_path / "owners/torn.json").touch()
    assert sweep(tmp_path) == 0
    assert not list((tmp_path / "owners").iterdir())


def test_an_unusable_home_is_a_fault(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Fault, match="GRAPHLEMON_HOME"), supervising(tmp_path / "file"):
        pass


def test_without_a_subreaper_the_tree_is_found_by_its_tag():
    program("ps")
    options = {"stdout": subprocess.PIPE, "start_new_session": True}
    tag = os.urandom(8).hex()
    with subprocess.Popen(escapers().argv, env={"TAGS": f"outer {tag}"}, **options) as main:
        tree = processes(main.stdout.readline())
        try:
            assert set(supervisor.marked(tag)) == {process.pid for process in tree}
        finally:
            kill(tree)
