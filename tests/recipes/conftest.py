import asyncio

import pytest

from graphlemon.api.graphs import run_graph


@pytest.fixture
def cook(lemon):
    """Runs a recipe with inputs as typed. An agent that `script` does not name fails."""

    def cook(recipe, script, *, cwd=None, status="done", **inputs):
        _, file = lemon.script({"nodes": script})
        view = asyncio.run(
            run_graph(recipe, input_texts=inputs, cwd=cwd or lemon.folder, script=file)
        )
        assert view.status == status, view.failures
        broken = [one for one in view.failures if "The script" in one["error"]]
        assert not broken
        return view

    return cook


@pytest.fixture
def called(lemon):
    """The last request of each agent so far, by its path."""
    return lambda: {request["path"]: request["body"] for request in lemon.requests()}
