"""Temporal's own settings reach its server, and a fleet's mistakes get clear messages."""

import asyncio
import os
from contextlib import aclosing, closing
from unittest.mock import patch

import pytest

import graphlemon
from fleet.front import Front, certificate
from fleets import new_database
from graphlemon.doctor.machine import examine_machine
from graphlemon.errors import BadInput, Fault
from graphlemon.fleet import workflows
from graphlemon.journal import JournalError
from graphlemon.journal.postgres import Postgres
from harness import write_files
from servers import free_port
from serving import configure, submit_nodes

pytestmark = pytest.mark.fleet

KEY = "made-up-key"


def variables(settings):
    given = {f"TEMPORAL_{name}": str(value) for name, value in settings.items() if value}
    return patch.dict(os.environ, given)


def test_tls_and_an_api_key_reach_the_server_and_each_mistake_names_its_setting(lemon, fleet_of):
    (cert, key), (stranger, _) = (certificate(lemon.root, name) for name in ("ours", "theirs"))
    write_files(lemon.root, {"broken.toml": f'[profile.default]\napi_key = "{KEY}\n'})
    pair = {"TLS_CLIENT_CERT_PATH": cert, "TLS_CLIENT_KEY_PATH": key}
    right = pair | {"TLS_SERVER_CA_CERT_PATH": cert, "TLS_SERVER_NAME": "localhost"}
    right["API_KEY"] = f"{KEY}\n"  # As it comes from a file.
    wrong_key = {"API_KEY": f"another-{KEY}"}
    mistakes = [
        (wrong_key, "Check TEMPORAL_API_KEY"),
        ({"API_KEY": None}, "Check TEMPORAL_API_KEY"),
        ({"NAMESPACE": "nobodys"}, "no such namespace. Check TEMPORAL_NAMESPACE"),
        ({"TLS_SERVER_CA_CERT_PATH": stranger}, "Check TEMPORAL_TLS_SERVER_CA_CERT_PATH"),
        ({"TLS_SERVER_NAME": "another"}, "Check TEMPORAL_TLS_SERVER_NAME"),
        ({"TLS_CLIENT_CERT_PATH": stranger}, "no pair. Check TEMPORAL_TLS_CLIENT_CERT_PATH"),
        ({"TLS_CLIENT_KEY_PATH": f"-----BEGIN\n{KEY}\n"}, "path in TEMPORAL_TLS_CLIENT_KEY_PATH"),
        ({"API_KEY": f"{KEY}\udce9"}, "your TEMPORAL_ variables"),
        ({"PROFILE": "nobodys"}, "Check temporal.toml"),
        (dict.fromkeys(pair), "TEMPORAL_TLS_CLIENT_CERT_PATH"),
        (dict.fromkeys(right), "set TEMPORAL_TLS=true"),
        ({"CONFIG_FILE": lemon.root / "broken.toml"}, "Check temporal.toml"),
    ]

    async def refused(call, advice, kind=BadInput):
        with pytest.raises(kind, match=advice) as raised:
            await call
        assert KEY not in str(raised.value)

    async def main(front):
        async with front.serving() as address:
            behind = fleet.journal.fleet.model_copy(update={"temporal": address})
            with variables(right):
                workflow = await workflows.start(
                    await workflows.connect(behind), behind, workflows.RUNS, ""
                )
                assert (await workflow.describe()).status.name == "RUNNING"
                assert set(front.seen) == {f"Bearer {KEY}"}
                await refused(workflows.connect(fleet.journal.fleet), "Set TEMPORAL_TLS=false")
            for mistake, advice in mistakes:
                with variables(right | mistake):
                    await refused(workflows.connect(behind), advice)
            with variables(right | wrong_key):
                lazy = await workflows.connect(behind, lazy=True)
                await refused(workflows.start(lazy, behind, workflows.RUNS, ""), "_API_KEY", Fault)
                configure(lemon, fleet.settings.replace(fleet.temporal.address, address))
                await refused(graphlemon.aio.resume("r"), "Check TEMPORAL_API_KEY")

    with fleet_of() as fleet:
        submit_nodes(lemon, "r", {"node_id": "a", "run": "true"})
        asyncio.run(main(Front(fleet.temporal, KEY, cert, key)))
        assert fleet.journal.run("r").status == "queued"


def test_doctor_tries_each_part_of_a_fleet(lemon, fleet_of):
    async def findings():
        found = {}
        async with aclosing(examine_machine(lemon.folder)) as examination:
            while "exchange" not in found:
                finding = await anext(examination)
                found[finding.name] = f"{finding.status}: {finding.detail}"
        return [found[name] for name in ("database", "temporal", "exchange")]

    with fleet_of() as fleet:
        by_name = fleet.settings.replace("exchange.git", "{repo}.git")
        configure(lemon, by_name)
        assert asyncio.run(findings())[2].startswith("warning: Its URL has {repo}")
        lemon.repository({})
        (lemon.root / f"{lemon.folder.name}.git").symlink_to(fleet.exchange)
        assert [one[:3] for one in asyncio.run(findings())] == ["ok:"] * 3
        assert fleet.git("for-each-ref") == ""

        fleet.git("config", "receive.hideRefs", "refs/graphlemon")  # It takes only branches.
        fleet.temporal.stop()
        read_only = "?options=-cdefault_transaction_read_only%3Don"
        url = fleet.journal.fleet.database
        configure(lemon, by_name.replace(url, url + read_only))
        database, temporal, exchange = asyncio.run(findings())
        assert all(one.startswith("failed:") for one in (database, temporal, exchange))
        assert "`database` under [fleet]" in database
        assert "does not answer. Check that it is up, and `temporal` under [fleet]" in temporal
        assert "Check `exchange` under [fleet]" in exchange


def test_mistakes_name_their_setting_and_never_the_password(lemon):
    database = f'database = "postgresql://me:hunter2hunter2@127.0.0.1:{free_port()}/none"'
    rest = 'temporal = "127.0.0.1:1"\nexchange = "/nowhere"'
    for settings, cause in {
        "": "names no fleet",
        f"[fleet]\n{database}": "[fleet] 'temporal': Field required",
        f"[fleet]\n{database}\n{rest}": "Check that PostgreSQL is up",
        f"[fleet]\n{database.replace('@', '%@')}\n{rest}": "as %25",
        f"[fleet]\n{database.replace('2h', '2/h')}\n{rest}": "%2F",
        f"[fleet]\n{database.replace('2h', '2@h')}\n{rest}": "%40",
    }.items():
        configure(lemon, settings)
        ran = lemon("worker")
        assert (ran.code, cause in ran.stderr, "hunter2" in ran.stderr) == (2, True, False), ran


def test_a_stalled_writer_is_hung_up_on_sooner_than_a_reader(postgres_server, monkeypatch):
    url = new_database(postgres_server)
    with closing(Postgres(url)) as writer, closing(Postgres(url)) as other:

        def stall():
            monkeypatch.setattr("graphlemon.journal.postgres._STALLED", "1s")
            with writer.transaction(write=True):
                monkeypatch.setattr("graphlemon.journal.postgres._STALLED", "0")
                with other.transaction(write=True):  # Waits for the turn that `writer` has.
                    pass

        with pytest.raises(JournalError):
            stall()
        with writer.transaction():
            assert writer.query("SHOW idle_in_transaction_session_timeout") == [("5min",)]
