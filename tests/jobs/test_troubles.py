"""Set-up that the network lets down, and set-up that need not be done again."""

import asyncio

import pytest

from graphlemon.jobs import troubles
from graphlemon.jobs.protocol import SetupFailed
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
    assert troubles.is_network_fault(error) == is_tried_again


def test_set_up_starts_afresh_after_a_registry_has_failed_once(machine, monkeypatch):
    monkeypatch.setattr(troubles, "_NETWORK_PAUSES", (0,))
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
    ],
)
def test_a_new_number_needs_a_new_set_up_only_if_that_may_use_it(machine, files, settings, set_ups):
    (signs := machine.root / "signs").mkdir()
    machine.lemon.repository({"README.md": "Hello.\n"} | files)
    machine.settings = settings | {"setup": f"echo >> {signs}/log", "write_paths": [str(signs)]}

    async def run():
        async with machine.executor() as (executor, site):
            first = await machine.command(executor, site, "echo $GRAPHLEMON_SLOT")
            (taken,) = machine.lemon.home.glob("worktrees/*/*/slots/0")
            async with locked(taken):
                return first, await machine.command(executor, site, "echo $GRAPHLEMON_SLOT")

    assert asyncio.run(run()) == ("0", "1")
    assert (signs / "log").read_text() == "\n" * set_ups
