"""Set-up that the network lets down, and set-up that need not be done again."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from graphlemon.errors import Fault
from graphlemon.jobs import machine_faults
from graphlemon.jobs.protocol import Outcome, SetupFailed
from graphlemon.workspace.disk import locked


@pytest.mark.parametrize(
    ("error", "is_tried_again"),
    [
        (SetupFailed("npm error code ECONNRESET"), True),
        (SetupFailed("ResponseError('too many 503 error responses')"), True),
        (SetupFailed("reading https://proxy.example/@v/list: 502 Bad Gateway"), True),
        (SetupFailed("npm error 404 Not Found - GET https://registry.example/lodahs"), False),
        (SetupFailed("Temporary failure in name resolution", blocked=["example.com"]), False),
    ],
)
def test_only_the_networks_faults_are_tried_again(error, is_tried_again):
    assert machine_faults.is_network_fault(error) == is_tried_again


@pytest.mark.parametrize(
    ("code", "said", "is_a_kill"),
    [
        (137, "", True),
        (2, "make: *** [Makefile:2: test] Killed", True),
        (2, "make: *** [Makefile:2: test] Error 137", True),
        (1, "npm error signal SIGKILL", True),
        (1, "signal: killed\nFAIL\texample.com/m\t2.1s", True),
        (1, "FAILED test_jobs.py::test_killed - assert 1 == 137", False),
        (0, "Terminated", False),
    ],
)
def test_a_kill_is_seen_behind_the_program_that_started_the_runner(code, said, is_a_kill):
    ran = Outcome(output={"code": code, "stdout": "", "stderr": said})
    assert machine_faults.was_killed(ran) == is_a_kill


@pytest.mark.parametrize(("is_verdict", "tries"), [(False, 2), (True, 3)])
def test_a_registry_that_stays_down_is_no_verdict_on_a_change(monkeypatch, is_verdict, tries):
    monkeypatch.setattr(machine_faults, "_PAUSES", (0,))
    monkeypatch.setattr(machine_faults, "_LONGER_PAUSES", (0,))
    set_up = AsyncMock(side_effect=SetupFailed("npm error code ECONNRESET"))
    with pytest.raises(Fault, match="ECONNRESET") as raised:
        asyncio.run(
            machine_faults.despite_the_network(set_up, AsyncMock(), Mock(), is_verdict=is_verdict)
        )
    assert (isinstance(raised.value, SetupFailed), set_up.call_count) == (not is_verdict, tries)


def test_set_up_starts_afresh_after_a_registry_has_failed_once(machine, monkeypatch):
    monkeypatch.setattr(machine_faults, "_PAUSES", (0,))
    (signs := machine.root / "signs").mkdir()
    fails = f"touch {signs}/tried half; echo 503 Service Unavailable; exit 1"
    setup = f"if [ -e {signs}/tried ]; then touch made; else {fails}; fi"
    machine.settings = {"setup": setup, "write_paths": [str(signs)]}
    assert machine.in_a_gate("ls").split() == ["README.md", "made"]


@pytest.mark.parametrize(
    ("files", "settings", "set_ups"),
    [
        ({}, {}, 1),
        ({"settings.py": "NAME = os.environ['GRAPHLEMON_SLOT']\n"}, {}, 2),
        ({}, {"network": ["localhost:5432"]}, 2),
        ({}, {"write_paths": ["../shared"]}, 2),
    ],
)
def test_a_new_number_needs_a_new_set_up_only_if_that_may_use_it(machine, files, settings, set_ups):
    machine.lemon.repository({"README.md": "Hello.\n"} | files)
    # The name is broken in two, so that only `files` and `settings` can tell of its use.
    machine.settings = settings | {"setup": "echo $GRAPHLEMON_\\\nSLOT > made"}

    async def run():
        async with machine.executor() as (executor, workspace):
            await machine.command(executor, workspace, "true")
            (taken,) = machine.lemon.home.glob("worktrees/*/*/slots/0")
            async with locked(taken):
                return await machine.command(
                    executor, workspace, "echo $GRAPHLEMON_SLOT $(cat made)"
                )

    assert asyncio.run(run()) == ("1 0" if set_ups == 1 else "1 1")
