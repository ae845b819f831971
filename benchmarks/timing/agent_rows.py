"""The rows with agents: the real Claude Code binary, against the scripted model."""

import json
import os
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import graphlemon
from graphlemon.agents.claude_code.login import find_binary
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.engine.kinds.jury import vote_schema
from timing import shapes
from timing.bench import Bench, Figure, median, repository, run, spelled, stopwatch
from timing.ours import chained

QUESTION = "Is the defect real?"
LARGEST_REQUEST = 16_000
_VOTE = {"category": "real", "detail": "It is."}
_JURY = {"question": QUESTION, "categories": ["real", "false_alarm"], "jurors": 3}


def save_script(nodes, folder=Path("..")):
    """The script's file. `requests` gives what its model was sent."""
    file = folder.resolve() / "script.json"
    file.write_text(json.dumps({"nodes": nodes, "record": "requests.jsonl"}))
    return file


def requests(folder=Path("..")):
    file = folder / "requests.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [json.loads(line) for line in lines]


def _run_graph(graph, turns, calls):
    before, script = len(requests()), save_script({"*": turns})
    manifest = graphlemon.load_graph(graph)
    seconds, view = stopwatch(lambda: graphlemon.run_graph(manifest, script=script))
    shapes.require(view.status == "done" and not view.failures, str(view.failures))
    shapes.require(len(requests()) - before == calls, f"the model was not asked {calls} times")
    return seconds, view


def time_juries(delay):
    schema = vote_schema(_JURY["categories"])
    one = {"node_id": "one", "agent": QUESTION, "profile": "juror", "output_schema": schema}
    _run_graph({"nodes": [one]}, [{"answer": _VOTE}], 1)

    def timed(node, calls):
        seconds, view = _run_graph({"nodes": [node]}, [{"answer": _VOTE, "delay": delay}], calls)
        shapes.require(view.result[node["node_id"]]["category"] == "real", "a wrong verdict")
        return seconds

    return {"one": timed(one, 1), "three": timed({"node_id": "three", "jury": _JURY}, 3)}


def jury(bench: Bench) -> Iterator[Figure]:
    delay = bench.seconds(5)
    times = bench.ask("agent_rows", "time_juries", delay=delay)
    ratio = times["three"] / times["one"]
    yield Figure(
        f"A three-seat jury, {delay:g} s answers",
        f"**{ratio:.2f} ×** one juror ({spelled(times['three'])} and {spelled(times['one'])})",
        "at most 1.2 ×",
        ratio <= 1.2,
    )


def time_agents(sandboxed, commands, count, rounds):
    """With a shell, a node also takes a worktree. The bare call has the same tools, unconfined."""
    tools = ["Read", "Grep", "Glob", *["Bash"] * sandboxed]
    repository(Path.cwd(), {"README.md": "Nothing yet.\n"})
    Path(os.environ["GRAPHLEMON_HOME"]).mkdir(exist_ok=True)
    setting = "required" if sandboxed else "off"
    Path(os.environ["GRAPHLEMON_HOME"], "config.toml").write_text(f'sandbox = "{setting}"\n')
    nodes = chained([{"agent": "Say ok.", "tools": tools}] * (count + 1))
    argv = [find_binary(), "-p", "--setting-sources=", "--system-prompt=Do as asked."]
    argv += [f"--tools={','.join(tools)}", *["--allowedTools=Bash"] * sandboxed]
    turns = [*[{"bash": "true"}] * commands, {"say": "ok"}]
    ours, bare = [], []
    with ScriptedApi(Script(nodes={"*": turns})) as api:
        call = partial(run, argv, Path.cwd(), api.login(Path("../bare")).env, "Say ok.")
        for _ in range(rounds):
            graph = {"isolate": sandboxed, "nodes": nodes}
            _, view = _run_graph(graph, turns, len(nodes) * len(turns))
            ends = [datetime.fromisoformat(node.ended_at) for node in view.nodes]
            ours += [(end - before).total_seconds() for before, end in pairwise(ends)]
            calls = [stopwatch(call) for _ in nodes]
            shapes.require(all(said == "ok\n" for _, said in calls), f"it said {calls}")
            bare += [seconds for seconds, _ in calls[1:]]
    return {"ours": median(ours), "bare": median(bare)}


def agent(bench: Bench) -> Iterator[Figure]:
    # Many short turns each, since the binary's own time drifts by more than we add.
    sizes = {"count": 4, "rounds": 4 * bench.rounds}
    sizes = sizes if bench.shrink == 1 else dict.fromkeys(sizes, 1)
    for how, sandboxed, commands in (
        ("no sandbox", False, 0),
        ("sandbox and worktree", True, 0),
        ("sandbox and worktree, running a command", True, 1),
    ):
        kind = {"sandboxed": sandboxed, "commands": commands}
        times = bench.ask("agent_rows", "time_agents", **kind, **sizes)
        ratio = times["ours"] / times["bare"]
        yield Figure(
            f"One agent node, {how}",
            f"**{ratio:.2f} ×** a bare `claude -p` ({spelled(times['ours'])} and "
            f"{spelled(times['bare'])})",
            "at most 1.15 ×",
            ratio <= 1.15,
        )


def measure_requests():
    """A jury like the factory's largest: each juror has a shell, a worktree and a skill."""
    repository(Path.cwd(), {"README.md": "Nothing yet.\n"})
    node = {"node_id": "three", "jury": _JURY, "skills": ["root-cause"]}
    _run_graph({"isolate": True, "nodes": [node]}, [{"answer": _VOTE}], 3)
    # A prompt's cache is matched in this order.
    texts = [
        json.dumps(
            [one["body"][part] for part in ("tools", "system", "messages")],
            separators=(",", ":"),
            ensure_ascii=False,
        ).encode()
        for one in requests()
    ]
    return {
        "before": max(text.index(QUESTION.encode()) for text in texts),
        "shared": len(os.path.commonprefix(texts)),  # noqa: RUF071
        "whole": max(map(len, texts)),
    }


def request(bench: Bench) -> Iterator[Figure]:
    sizes = bench.ask("agent_rows", "measure_requests")
    before, whole = sizes["before"], sizes["whole"]
    shared = sizes["shared"] >= before + len(QUESTION)
    yield Figure(
        "A juror's first request",
        f"**{whole / 1000:.1f} KB**, {before / 1000:.1f} KB of it before the question. Jurors' "
        f"requests {'are the same' if shared else 'differ'} up to the question's end",
        "under 16 KB, the shared part first",
        whole < LARGEST_REQUEST and shared,
    )


if __name__ == "__main__":
    shapes.serve(globals())
