"""What is left of a job that its worker or its owner does not see through."""

import asyncio
import errno
import os
import shutil
from dataclasses import asdict
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from graphlemon.agents.claude_code.agent import ClaudeCode
from graphlemon.agents.claude_code.login import Login
from graphlemon.agents.protocol import AgentCall, Ending, Spent
from graphlemon.errors import Fault
from graphlemon.fleet import stored_jobs
from graphlemon.fleet.executor import FleetExecutor
from graphlemon.fleet.job_runner import JobRunner
from graphlemon.jobs.protocol import AgentJob, CommandJob, JobKey, WorktreeSpec
from graphlemon.journal import Journal, RunRecord
from graphlemon.process.disk_space import DiskSpace
from graphlemon.settings import Fleet
from harness import write_files
from serving import submit_nodes

pytestmark = pytest.mark.fleet


async def fill_the_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_is_no_verdict_and_neither_an_old_transcript_nor_a_deadly_job_goes_on(lemon):
    run, transcripts = RunRecord("r", "graph", "", 0.0, False), lemon.root / "config/projects"
    program = ClaudeCode(Login({"CLAUDE_CONFIG_DIR": str(transcripts.parent)}, {}, "nothing"))
    call = AgentCall(path="a", prompt="Go.", conversation="c", budget_usd=1)
    agent, command = AgentJob(WorktreeSpec(), call), CommandJob(WorktreeSpec(), ("ls", "caf\udce9"))

    def work(attempt, job, *, cancelled=False, leases=1):
        key = JobKey("r", "a", attempt)
        token = board.post(
            run, str(key), stored_jobs.pack(stored_jobs.StoredJob(key, job, False), None)
        )
        if cancelled:
            board.cancel(run, token)
        *_, taken = (board.take(token) for _ in range(leases))
        stored, executor = (
            stored_jobs.unpack(board.job(token)),
            SimpleNamespace(execute=fill_the_disk),
        )
        assert stored.job == job
        asyncio.run(JobRunner(journal, taken, stored, executor, DiskSpace(), None, program).work())
        board.cancel(run, token)
        assert board.find(token=token).cancelled == cancelled  # What has finished stands.
        return stored_jobs.unpack_end(board.find(token=token).outcome)

    with Journal(lemon.home) as journal, journal.create(run, {}):
        board = journal.fleet_jobs
        write_files(transcripts, {"here/c.jsonl": "one\ntwo\n"})
        assert work(1, agent).ending is Ending.MOVED
        write_files(transcripts, {"here/c.jsonl": "one\n"})
        work(2, agent, cancelled=True)
        assert board.read("r", "c.jsonl") == b"one\ntwo\n"
        with pytest.raises(Fault, match="begun 10 times"):
            work(3, command, leases=11)

        # This one never reached the journal, so neither did the edits that it tells of.
        write_files(transcripts, {"here/d.jsonl": "wrote a file\n"})
        work(
            4,
            AgentJob(WorktreeSpec(), call.model_copy(update={"conversation": "d", "resume": True})),
        )
        assert not list(transcripts.glob("*/d.jsonl"))


def test_edits_go_on_when_a_stop_cuts_short_their_commit_or_its_push(lemon, fleet_of):
    lemon.repository({})
    stalls = lemon.root / "stalls"
    stalling_git = f"""#!/bin/sh
        case "$*" in *write-tree*) at=commit ;; *push*/writer-1-*) at=push ;; esac
        [ "$at" ] && mkdir {stalls}/$at 2>/dev/null && exec sleep 200
        exec {shutil.which("git")} "$@"
    """
    write_files(stalls, {"git": stalling_git})
    (stalls / "git").chmod(0o755)
    turns = [{"write": "one", "content": "1"}, {"answer": "ok"}, {"answer": "ok"}]
    script = lemon.script({"nodes": {"writer": turns}})[1]
    writer = {"node_id": "writer", "agent": "Go.", "model": "haiku", "writes": ["*"]}
    with fleet_of() as fleet:
        with patch.dict(os.environ, PATH=f"{stalls}:{os.environ['PATH']}"):
            [first] = fleet.hire(1)
        for id in ("commit", "push"):
            submit_nodes(lemon, id, writer, script=script)
            fleet.until((stalls / id).exists)
        first.stop()
        fleet.hire(1)
        for id in ("commit", "push"):
            fleet.reaches(id, "done", 60)
            assert fleet.git("ls-tree", "--name-only", f"graphlemon/{id}") == "one"
            assert len({row.conversation for row in fleet.journal.nodes(id) if row.attempt}) == 1


def test_an_owner_that_is_cancelled_as_its_job_ends_hears_the_last_cost(lemon):
    """Or it would save its row, with an older cost, over what the worker entered."""
    run, key, heard = RunRecord("r", "graph", "", 0.0, False), JobKey("r", "a", 1), []
    job = AgentJob(
        WorktreeSpec(), AgentCall(path="a", prompt="Go.", conversation="c", budget_usd=1)
    )
    fleet = Fleet(database="postgresql://", temporal="unused:1", exchange="/unused")
    silent = SimpleNamespace(start_workflow=lambda *_, **__: asyncio.Future())

    async def main():
        executor = FleetExecutor(fleet, silent, journal, run, None, sandboxed=True)
        owner = asyncio.create_task(executor.execute(key, job, heard.append))
        await asyncio.sleep(0)
        taken = journal.fleet_jobs.take(journal.fleet_jobs.find(key=str(key)).token)
        end = {"progress": {"spent": asdict(Spent(0.5))}, "outcome": {}}
        assert journal.fleet_jobs.write(taken, end, appended={}, replaced={})
        owner.cancel()
        await asyncio.wait([owner])
        assert owner.cancelled()

    with Journal(lemon.home) as journal, journal.create(run, {}):
        asyncio.run(main())
    assert heard[-1] == Spent(0.5)
