"""On a machine with no sandbox: what is refused, what waits, and what still runs."""

import asyncio
import os
import shutil
import sys

import pytest

import graphlemon
import shop
from graphlemon import demo
from graphlemon.doctor.machine import examine_machine
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import Task
from graphlemon.graph.loader import load_data
from graphlemon.library import Library
from graphlemon.runs.deployment import LOCAL
from graphlemon.runs.preparation import script_of, take_source
from graphlemon.runs.sandboxing import NoSandbox
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from harness import write_files
from process.sandboxes import OFF, path_without, require_sandbox
from serving import configure, events, reaches, run_nodes, service, submit_nodes
from watching import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="macOS always has its sandbox")

WRITER = {"node_id": "a", "agent": "Go.", "writes": ["a.txt"]}
READS = {"agent": "Go.", "tools": ["Read"]}
JURY = {"jury": {"question": "Well?", "jurors": 1}}


@pytest.fixture
def bare(lemon, monkeypatch):
    """Gives the PATH that the machine really has."""
    whole = os.environ["PATH"]
    monkeypatch.setenv("PATH", path_without("bwrap", lemon.root))
    configure(lemon, 'sandbox = "auto"')
    lemon.repository(shop.FILES)
    return whole


def decision(home, spec):
    try:
        policy, why = asyncio.run(LOCAL.policy(home, spec))
    except NoSandbox:
        return "refused"
    assert policy.sandboxed or why
    return "runs" if policy.sandboxed else "unconfined"


def test_only_what_can_run_an_agents_code_is_refused(lemon, bare):
    source, _ = asyncio.run(take_source(lemon.home, Repository(lemon.folder), "run"))
    library = Library.load(lemon.folder)
    rows = [
        ({"run": "true"}, True, {}, "runs"),
        ({"run": "true"}, True, {"setup": "make"}, "refused"),
        ({"agent": "Go."}, False, {}, "runs"),
        (JURY, False, {}, "runs"),
        (READS, True, {"sandbox": "required"}, "runs"),
        ({"agent": "Go.", "profile": "draughtsman"}, True, {}, "runs"),
        ({"agent": "Go."}, True, {}, "refused"),
        ({"agent": "Go."}, True, {"sandbox": "off"}, "unconfined"),
        (JURY, True, {}, "refused"),
        (READS | {"writes": ["a"]}, True, {}, "refused"),
        (READS | {"verify": [{"agent": "Check."}]}, True, {}, "refused"),
        (READS | {"best_of": {"angles": ["a", "b"], "criteria": "Best."}}, True, {}, "refused"),
        ({"graph": {"nodes": [WRITER]}}, True, {}, "refused"),
        (READS, False, {"repository_hooks": True}, "refused"),
        ({"plan": "Go."}, False, {}, "refused"),
    ]
    for node, in_worktrees, settings, wanted in rows:
        spec = Spec(
            folder=lemon.folder,
            settings=Settings(**settings),
            library=library,
            source=source if in_worktrees else None,
            manifest=load_data({"nodes": [{"node_id": "a"} | node]}, library.known).require(),
        )
        assert decision(lemon.home, spec) == wanted, (node, settings)

    sample = asyncio.run(demo.new_sample())
    task = Task(text="Go.", stations=load_stations(sample, library), branch="b")
    ours, theirs = script_of(demo.SCRIPT), script_of(lemon.script({})[1])
    resumed = theirs.model_copy(update={"files": (*ours.files, *theirs.files)})
    for folder, script, wanted in [
        (sample, ours, "unconfined"),
        (sample, theirs, "refused"),
        (sample, resumed, "refused"),
        (sample, None, "refused"),
        (lemon.folder, ours, "refused"),
    ]:
        spec = Spec(folder=folder, settings=Settings(), library=library, script=script, task=task)
        assert decision(lemon.home, spec) == wanted, (folder, script and script.files)


def test_a_refusal_spends_nothing_and_ends_with_the_file_that_counts(lemon, bare):
    ran = shop.do(lemon)
    assert (ran.code, lemon.requests(), "Install bubblewrap" in ran.stderr) == (2, [], True), ran
    assert ran.stderr.endswith(f'put sandbox = "off" in {lemon.home}/config.toml\n')
    with pytest.raises(graphlemon.BadInput, match="no run"):
        graphlemon.show("t")

    write_files(lemon.folder, {".graphlemon/config.toml": 'sandbox = "required"'})
    with pytest.raises(graphlemon.BadInput, match=r"off\" in .*/\.graphlemon/config\.toml$"):
        run_nodes(lemon, "r", WRITER, script="auto")
    with pytest.raises(NoSandbox):
        submit_nodes(lemon, "r", WRITER, script="auto")
    assert submit_nodes(lemon, "r", WRITER, script="auto", origin="issue/1").status == "queued"
    for queued in (False, True):
        with pytest.raises(NoSandbox):
            graphlemon.resume("r", queued=queued)
    assert graphlemon.show("r").status == "queued"
    assert (
        run_nodes(lemon, "reads", {"node_id": "a", "agent": "Go."}, script="auto").status == "done"
    )


def test_the_doctor_fails_without_a_sandbox_and_only_warns_if_it_is_off(lemon, bare, monkeypatch):
    async def sandbox_finding():
        findings = examine_machine(lemon.folder)
        return await anext(one async for one in findings if one.name == "sandbox")

    async def no_login(_):
        return "None is needed."

    monkeypatch.setattr("graphlemon.doctor.machine._login", no_login)
    found = asyncio.run(sandbox_finding())
    assert (found.status, "Install bubblewrap" in found.detail) == ("failed", True)
    configure(lemon, OFF)
    assert asyncio.run(sandbox_finding()).status == "warning"


def test_queued_runs_wait_for_a_sandbox_and_go_on_after_either_fix(lemon, bare, monkeypatch):
    require_sandbox()
    (lemon.root / "later").mkdir()
    env = os.environ | {"PATH": f"{lemon.root / 'later'}{os.pathsep}{os.environ['PATH']}"}
    monkeypatch.setenv("PATH", bare)
    question = {"node_id": "q", "ask": "Go on?"}
    nodes = question, WRITER | {"depends_on": ["q"], "when": False}
    submit_nodes(lemon, "first", *nodes, script="auto")

    def asks(id):
        return [one["path"] for one in graphlemon.show(id).waiting]

    with service(lemon, env=env):
        reaches(lemon, "first", "waiting")
        assert "Install bubblewrap" in graphlemon.show("first").waiting[0]["reason"]
        configure(lemon, OFF)
        until(lambda: asks("first") == ["q"])

        configure(lemon, "")
        submit_nodes(lemon, "second", *nodes, script="auto")
        until(lambda: asks("second") == [":sandbox"])
        (lemon.root / "later/bwrap").symlink_to(shutil.which("bwrap"))
        until(lambda: asks("second") == ["q"])
    starts = [events(lemon, id, "run_start")[0].data["unconfined"] for id in ("first", "second")]
    assert list(map(bool, starts)) == [True, False]


def test_the_sample_has_a_python_where_path_has_none(lemon, monkeypatch):
    monkeypatch.setenv("PATH", path_without("python3", lemon.root))
    check = {"node_id": "a", "agent": "Go."}
    script = lemon.script(
        {"nodes": {"a": [{"bash": demo.TEST}, {"answer": "ok", "expect": ["Ran 2"]}]}}
    )
    sample = asyncio.run(demo.new_sample())
    ran = graphlemon.run_graph({"isolate": True, "nodes": [check]}, cwd=sample, script=script[1])
    assert ran.status == "done", ran.failures
