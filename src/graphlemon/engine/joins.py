"""Where edges meet: merging the commits that flow along them, and resolving conflicts."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from graphlemon.agents.protocol import EDITING_TOOLS
from graphlemon.engine import authorship
from graphlemon.engine.generations import regenerating
from graphlemon.engine.prompts import answer_schema, internal_agent, with_data
from graphlemon.engine.results import NodeFailed, Result, Stopped
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure, step, withdraw
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import NodeRecord, RunJournal
from graphlemon.text import listed
from graphlemon.workspace import Store

_KIND = "merge"
_FILE_TOOLS = EDITING_TOOLS | {"Read", "Grep", "Glob"}


def journalled_merges(journal: RunJournal) -> dict[frozenset[str], NodeRecord]:
    merges = (row for row in journal.rows() if row.kind == _KIND and row.stamp)
    return {frozenset(row.inputs): row for row in merges if not row.superseded}


async def join(scope: Scope, commits: Iterable[str | None]) -> str | None:
    """One commit that holds all of these, each of which descends from the scope's own."""
    parents = [commit for commit in dict.fromkeys(commits) if commit and commit != scope.commit]
    if len(parents) < 2:
        return parents[0] if parents else scope.commit
    run, key = scope.run, frozenset(parents)
    # Each set is merged once, since two resolutions of one conflict would conflict further down.
    async with run.merging.setdefault(key, asyncio.Lock()):
        if key not in run.merges:
            if key in run.unmerged:
                raise run.unmerged[key]
            try:
                await step(scope, _KIND, parents, partial(_merge, scope, parents))
            except Stopped as stop:
                run.unmerged[key] = stop
                raise
            run.merges[key] = run.journal.last_attempt(scope.path)  # type: ignore[assignment]
    merge = run.merges[key]
    run.visited.add(merge.path)
    by_user = all(authorship.is_users(scope, parent) for parent in parents)
    authorship.note(scope, merge.path, merge.commit, by_user=by_user)
    return merge.commit


async def _merge(scope: Scope, parents: list[str], row: NodeRecord) -> Result:
    assert scope.store is not None
    store, pin = Store(Path(scope.store)), str(JobKey(row.run_id, row.path, row.attempt))
    row.inputs = parents
    scope.run.journal.save(row)
    await scope.run.journal.committed()
    resolutions = 0
    while True:
        async with scope.run.admission.slots.held(scope.priority):
            merged = await store.merge(parents, pin=pin)
        row.commit = commit = merged.commit
        scope.run.disk_space.check()
        if conflicts := merged.conflicts:
            resolver = scope.child(f":resolve[{resolutions}]").on(commit)
            resolutions += 1
            try:
                resolved = await _resolve(resolver, store, conflicts)
            except NodeFailed as stop:
                error = f"the merge conflict in {listed(conflicts)} is unresolved ({stop})"
                raise failure(scope, error, retry=False) from None
            row.commit = commit = await store.mend_merge(commit, resolved.commit or "", pin=pin)
            scope.run.disk_space.check()
        if not merged.rest:
            return Result(None, commit)
        parents = [commit, *merged.rest]


async def _resolve(scope: Scope, store: Store, conflicts: list[str]) -> Result:
    sides = (await store.git.text("rev-parse", f"{scope.commit}^@")).split()
    # Git may merge a lock file line by line, though the manifest that it is made from conflicts.
    merged_by_git = sorted(await changed_by_both(store, sides) - set(conflicts))
    allowed = [*conflicts, *merged_by_git]
    node = internal_agent(
        description="Resolve a merge conflict",
        profile="resolver",
        role="coder",
        writes=[f"/{{{{ conflicts[{index}] }}}}" for index in range(len(allowed))],
        output_schema=answer_schema(resolved={"type": "boolean"}, note={"type": "string"}),
    )

    async def judge(tried: Scope, result: Result) -> str | None:
        if not result.output["resolved"]:
            withdraw(tried, tried.run.journal.last_attempt(tried.path))
            raise failure(tried, result.output["note"], retry=False)
        commit = result.commit or ""
        edited = {change.path for change in await store.changes(scope.commit or "", commit)}
        marked = await store.conflict_markers(commit, conflicts)
        left = [path for path in conflicts if path in marked or path not in edited]
        return f"These files are still in conflict: {listed(left)}." if left else None

    given = {"files": conflicts, "merged_by_git": merged_by_git, "sides": sides}
    briefing = with_data("Resolve the merge conflicts in these files.", given)
    scope = scope.seeing(briefing=briefing, conflicts=allowed, rejection=None)
    return await regenerating(await _equipped(scope), node, judge)


async def changed_by_both(store: Store, sides: Sequence[str]) -> set[str]:
    base = await store.ancestor(sides)
    ours, theirs = [{one.path for one in await store.changes(base, side)} for side in sides]
    return ours & theirs


async def _equipped(scope: Scope) -> Scope:
    """No graph asks for a resolver, so it has a shell only where a sandbox holds that."""
    if not await scope.run.can_confine():
        given = scope.rights.tools
        allowed = _FILE_TOOLS if given is None else _FILE_TOOLS & given
        return scope.but(rights=replace(scope.rights, tools=allowed))
    # A job survives the failure of a set-up that it names itself, and markers often break one.
    return scope.but(setup=scope.setup or scope.run.admission.settings.setup)
