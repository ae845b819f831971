import asyncio
import json
import sys
from collections import Counter
from types import ModuleType

import pytest

from graphlemon.api import graphs, runs
from graphlemon.engine.call_functions import find_function
from graphlemon.engine.modifiers import retries
from graphlemon.journal import Journal


class InProcessEngine:
    """Runs graphs in this process. A manifest is YAML text or data, and `call: fns:NAME` works."""

    def __init__(self, lemon, functions):
        self.lemon, self.folder, self._functions = lemon, lemon.folder, functions
        self.repository, self.git = lemon.repository, lemon.git
        self.id, self._started = None, 0

    def function(self, function):
        setattr(self._functions, function.__name__, function)
        return function

    def starting(self, manifest, inputs=None, **options):
        self._started += 1
        self.id = f"run{self._started}"
        file = self.lemon.save(manifest)
        return graphs.run_graph(file, inputs, cwd=self.folder, id=self.id, **self._saved(options))

    def resuming(self, **options):
        return runs.resume(self.id, **self._saved(options))

    def run(self, *args, **options):
        return asyncio.run(self.starting(*args, **options))

    def resume(self, **options):
        return asyncio.run(self.resuming(**options))

    def _saved(self, options):
        if "graph" in options:
            options["graph"] = self.lemon.save(options["graph"])
        if "script" in options:
            options["script"] = self.lemon.script(options["script"])[1]
        return options

    def rows(self):
        with Journal(self.lemon.home) as journal:
            return journal.nodes(self.id)

    def events(self):
        with Journal(self.lemon.home) as journal:
            return journal.events(self.id)

    def starts(self):
        """How often work began at each path."""
        return Counter(event.path for event in self.events() if event.type == "node_start")

    def requests(self, path=None):
        """What the model was sent, each with its `path`, `time`, `body` and whole `text`."""
        sent = (one for one in self.lemon.requests() if path in (None, one["path"]))
        return [one | {"text": json.dumps(one["body"], ensure_ascii=False)} for one in sent]

    def asked(self):
        return Counter(request["path"] for request in self.requests())

    def files(self, view):
        names = self.git("ls-tree", "-r", "-z", "--name-only", view.branch).split("\0")[:-1]
        return {name: self.git("show", f"{view.branch}:{name}") for name in names}


@pytest.fixture
def engine(lemon, monkeypatch):
    functions = ModuleType("fns")
    monkeypatch.setitem(sys.modules, "fns", functions)
    monkeypatch.setattr(retries, "_FIRST_DELAY_SECONDS", 0.001)
    find_function.cache_clear()
    return InProcessEngine(lemon, functions)
