"""The Benchmarks of unfinished tasks. A person can read one, and so a correction can quote it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from graphlemon.errors import GraphlemonError
from graphlemon.factory.artifacts import Benchmark
from graphlemon.factory.lessons.keys import main_checkout
from graphlemon.journal import Journal, NodeRecord, Status
from graphlemon.workspace import Store


async def held_back_tests(journal: Journal, repo: str) -> dict[str, str]:
    """Each path's text, as `redact` takes it. A failed task counts, as it can resume."""
    found: dict[str, str] = {}
    for run in journal.runs_with(*(one for one in Status if one is not Status.DONE)):
        if run.kind != "task" or main_checkout(run.repo or "") != main_checkout(repo):
            continue
        sealed = Store(Path(journal.spec(run.id)["source"]["mirror"])).sealed_at(run.id)
        for commit, benchmark in _benchmarks(journal.nodes(run.id)):
            for path in benchmark.files:
                # The names are known even if another machine of a fleet has the store.
                texts = [found.get(path, ""), *benchmark.ids]
                with suppress(GraphlemonError, OSError):
                    texts.append(await sealed.read_text(commit, path))
                found[path] = "\n".join(texts)
    return found


def _benchmarks(rows: list[NodeRecord]) -> Iterator[tuple[str, Benchmark]]:
    """A tester's own answer counts, since a plan waits for approval before its visit ends."""
    for row in rows:
        if row.commit and isinstance(row.output, dict):
            with suppress(ValidationError):
                yield row.commit, Benchmark.model_validate(row.output.get("benchmark", row.output))
