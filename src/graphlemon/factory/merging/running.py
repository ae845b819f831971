"""A merge's run, which takes each target's queue in turn."""

from pathlib import Path

from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.factory.history import History, Visit
from graphlemon.factory.merging.records import Merge, MergeResult
from graphlemon.factory.merging.rounds import Rounds
from graphlemon.factory.outputs import Planned
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.task import Task
from graphlemon.settings import Settings
from graphlemon.workspace import Identity, Repository, Store


async def run_merge(
    root: Scope,
    merge: Merge,
    rounds: Rounds,
    settings: Settings,
    repository: Repository,
    author: Identity,
) -> Result:
    assert root.store is not None
    assert root.commit is not None
    mirror, journal, result = Store(Path(root.store)), root.run.journal, MergeResult.before(merge)
    # The gates' commands take it for a task that has been planned, and has no Benchmark.
    history = History((Visit(1, Planned(verdict="planned", commit=root.commit)),))
    for target in merge.targets:
        scope = TaskScope(
            **vars(root),
            task=Task(text="", stations={}, branch=target.branch, project=target.project),
            settings=settings,
            repository=repository,
            author=author,
            mirror=mirror,
            sealed=await mirror.sealed(root.run.id),
            start=root.commit,
            functions={},
            history=history,
        )
        commit = await rounds.merge(scope, target, result)
        if target is merge.targets[0] and result.merged:
            journal.run.commit = commit
    suites = {target.project.test for target in merge.targets}
    ran = (row.inputs for row in journal.rows() if row.kind == "run" and row.stamp)
    result.suite_runs = sum("key" in one and one["command"] in suites for one in ran)
    result.complete &= not result.set_aside
    return Result(result.model_dump(), journal.run.commit)
