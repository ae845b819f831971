"""The Python API, and the two pages that describe it and the commands."""

import asyncio
import inspect
import re
import runpy
from dataclasses import fields
from pathlib import Path

import pytest

import graphlemon

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("number", range(4))
def test_the_examples_run(lemon, monkeypatch, number):
    assert len(EXAMPLES) == 4
    lemon.repository({})
    monkeypatch.chdir(lemon.folder)
    exec(compile(EXAMPLES[number], "python.md", "exec"), {})


def test_the_page_of_commands_is_current():
    page = (DOCS / "commands.md").read_text("utf-8")
    current = runpy.run_path(str(DOCS / "update_commands.py"))["current"]
    assert page == current(), "run: python docs/update_commands.py"
    keys = {
        field.name for view in (graphlemon.RunView, graphlemon.NodeView) for field in fields(view)
    }
    assert keys <= set(re.findall(r"`(\w+)`", page))


def test_every_export_resolves_and_none_that_blocks_is_a_coroutine():
    exported = {name: getattr(graphlemon, name) for name in graphlemon.__all__}
    for name, _ in inspect.getmembers(graphlemon.aio, inspect.isfunction):
        assert asyncio.iscoroutinefunction(getattr(graphlemon.aio, name))
        assert not asyncio.iscoroutinefunction(exported[name])


def test_a_blocking_call_inside_an_event_loop_points_to_aio():
    async def main():
        graphlemon.run_graph({"nodes": [{"node_id": "a", "value": 1}]})

    with pytest.raises(graphlemon.BadInput, match=r"graphlemon\.aio"):
        asyncio.run(main())


def test_a_cancelled_run_resumes_from_another_thread(lemon):
    graph = {"nodes": [{"node_id": "a", "run": "until test -e go; do sleep 0.05; done"}]}

    async def main():
        def cancel(event):
            if event.type == "node_start":
                task.cancel()

        watcher = graphlemon.Watcher(cancel)
        run = graphlemon.aio.run_graph(graph, id="c", cwd=lemon.folder, watcher=watcher)
        task = asyncio.create_task(run)
        await asyncio.wait([task])
        assert (task.cancelled(), graphlemon.show("c").status) == (True, "interrupted")
        (lemon.folder / "go").touch()
        return await asyncio.to_thread(graphlemon.resume, "c")

    assert asyncio.run(main()).status == "done"
