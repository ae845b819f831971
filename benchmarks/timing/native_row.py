"""Parallel agents in graphlemon, and in Claude Code's own workflow, which has one process.

Each agent reads a file twice and then answers. Half are quick and half slow. The kill comes when
the quick ones are done, and each slow one waits for its last reply.
"""

import json
import re
import resource
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from graphlemon.agents.claude_code.login import find_binary
from graphlemon.agents.scripted import Script, ScriptedApi
from timing.agent_rows import requests, save_script
from timing.bench import Bench, Figure, environment, run, scratch, spelled, stopwatch
from timing.shapes import require

TURNS = 3
_SETTLING_SECONDS = 1.5  # For both sides to write down what they have.
_PATIENCE_SECONDS = 300


def _turns(count: int, *, stalled: bool) -> dict[str, list[dict]]:
    return {
        f"agents[{index}]": [
            *({"tool": "Read", "input": {"file_path": f"{turn}.txt"}} for turn in range(TURNS - 1)),
            {"say": f"answer-{index}.", "delay": _PATIENCE_SECONDS * (stalled and index % 2)},
        ]
        for index in range(count)
    }


class _Ours:
    def __init__(self, folder: Path, count: int) -> None:
        self.folder, self.count = folder, count
        node = {"node_id": "agents", "for_each": f"range({count})", "tools": ["Read"]}
        graph = {"nodes": [node | {"agent": "Do job-{{ item }}."}]}
        (folder.parent / "graph.json").write_text(json.dumps(graph))

    def _command(self, *words: str, stalled: bool = False) -> list:
        script = save_script(_turns(self.count, stalled=stalled), self.folder.parent)
        options = ["--jobs", str(self.count), "--script", script, "--json"]
        return [sys.executable, "-m", "graphlemon", *words, *options]

    def asked(self) -> int:
        return len(requests(self.folder.parent))

    def undisturbed(self) -> str:
        return run(self._command("run", "../graph.json"), self.folder)

    def killed(self) -> str:
        argv = self._command("run", "../graph.json", "--id", "killed", stalled=True)
        _kill_part_way(argv, self, environment(self.folder))
        return run(self._command("resume", "killed"), self.folder)


class _WorkflowApi(ScriptedApi):
    """A workflow's agents send no path of their own, so it is read from the prompt."""

    def respond(self, request):
        job = re.search(r"Do job-(\d+)\.", json.dumps(request.body["messages"][0]))
        request.path = f"agents[{job[1]}]" if job else "main"
        return super().respond(request)


class _Native:
    def __init__(self, folder: Path, count: int) -> None:
        self.folder, self.count, self.sent = folder, count, []
        self.workflow = (
            "export const meta = {name: 'jobs', description: 'Do the jobs'}\n"
            f"return await parallel([...Array({count}).keys()].map(i => () => "
            "agent(`Do job-${i}.`)))"
        )

    def asked(self) -> int:
        return sum(one.path != "main" for api in self.sent for one in api.requests)

    def _serving(self, step: Callable, flag: str, *, stalled: bool = False, **more: str) -> str:
        """What the main conversation was told."""
        main = [{"tool": "Workflow", "input": {"script": self.workflow, **more}}, {"say": "Done."}]
        # A resumed conversation's place in the script is kept by pattern, so each has its own.
        nodes = {"main*" if more else "main": main, **_turns(self.count, stalled=stalled)}
        with _WorkflowApi(Script(nodes=nodes)) as api:
            self.sent.append(api)
            width = {"CLAUDE_CODE_WORKFLOW_MAX_CONCURRENT_AGENTS": str(self.count)}
            argv = [find_binary(), "-p", "Use a workflow.", flag, "--tools=Workflow,Read"]
            step([*argv, "--allowedTools=Workflow"], api.login(self.folder.parent).env | width)
        return [one.text for one in api.requests if one.path == "main"][-1]

    def _run(self, argv: list, env: dict[str, str]) -> None:
        run(argv, self.folder, env)

    def undisturbed(self) -> str:
        return self._serving(self._run, f"--session-id={uuid.uuid4()}")

    def killed(self) -> str:
        session = uuid.uuid4()
        told = self._serving(
            lambda argv, env: _kill_part_way(argv, self, env),
            f"--session-id={session}",
            stalled=True,
        )
        run_id = re.findall(r"wf_[a-z0-9-]{6,}", told)[-1]
        return self._serving(self._run, f"--resume={session}", resumeFromRunId=run_id)


def _kill_part_way(argv: list, side: _Ours | _Native, env: dict[str, str]) -> None:
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with subprocess.Popen(argv, cwd=side.folder, env=env, **quiet) as process:
        try:
            while side.asked() < side.count * TURNS:
                going = process.poll() is None and time.monotonic() < deadline
                require(going, f"{argv[:4]} made only {side.asked()} requests")
                time.sleep(0.1)
            time.sleep(_SETTLING_SECONDS)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()
    while any(map(_lives, children)) and time.monotonic() < deadline:
        time.sleep(0.05)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _cpu_seconds() -> float:
    """Ours too, since one side's scripted model is served from here."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _trial(kind: type[_Ours | _Native], count: int, how: str) -> dict[str, float]:
    with scratch() as folder:
        for turn in range(TURNS - 1):
            (folder / f"{turn}.txt").write_text("Some text.\n")
        side, before = kind(folder, count), _cpu_seconds()
        seconds, said = stopwatch(getattr(side, how))
        cpu, repeated = _cpu_seconds() - before, side.asked() - count * TURNS
    lost = [index for index in range(count) if f"answer-{index}." not in said]
    require(not lost and repeated >= 0, f"{kind.__name__} lacks the answers {lost}: {said[-900:]}")
    return {"seconds": seconds, "cpu": cpu / count, "repeated": repeated}


def native(bench: Bench) -> Iterator[Figure]:
    count = bench.count(16)
    ours, theirs = (_trial(kind, count, "undisturbed") for kind in (_Ours, _Native))
    yield Figure(
        f"{count} agents at once, {TURNS} instant answers each",
        f"graphlemon {spelled(ours['seconds'])}, and {spelled(ours['cpu'])} of CPU an agent. "
        f"Claude Code's workflow {spelled(theirs['seconds'])}, and {spelled(theirs['cpu'])}",
    )
    ours, theirs = (_trial(kind, count, "killed")["repeated"] for kind in (_Ours, _Native))
    yield Figure(
        f"The same, with `kill -9` when {count // 2} are done, and a resume",
        f"Requests repeated, of {count * TURNS}: graphlemon {ours}, the workflow {theirs}",
    )
