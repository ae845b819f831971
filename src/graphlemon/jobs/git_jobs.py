"""The jobs that only ask git about a store: merges, diffs, and the recovery of edits."""

from pathlib import Path

from graphlemon.agents.protocol import Ending
from graphlemon.jobs.protocol import (
    DiffJob,
    GitJob,
    JobKey,
    MergeJob,
    Outcome,
    RecoveryJob,
    ResolutionJob,
    UnresolvedJob,
)
from graphlemon.workspace import Store, recover
from graphlemon.workspace.slot_state import is_unsaved


def salvage_pin(key: JobKey | str) -> str:
    """The pin for the edits that a job leaves behind if it is cut off."""
    return f"{key}/salvaged"


async def run_git_job(key: JobKey, job: GitJob) -> Outcome:
    store = Store(Path(job.store))
    match job:
        case MergeJob():
            merged = await store.merge(job.commits, pin=str(key))
            left = {"conflicts": merged.conflicts, "rest": merged.rest}
            return Outcome(output=left, commit=merged.commit)
        case ResolutionJob():
            return Outcome(commit=await store.mend_merge(job.conflicted, job.commit, pin=str(key)))
        case DiffJob():
            return Outcome(output=await store.diff(job.old, job.new, job.paths))
        case UnresolvedJob():
            edited = {change.path for change in await store.changes(job.conflicted, job.commit)}
            marked = await store.conflict_markers(job.commit, job.paths)
            return Outcome(output=[one for one in job.paths if one in marked or one not in edited])
        case RecoveryJob():
            commit = await recover(store, job.worktree, salvage_pin(job.key)) or store.pinned(
                job.key
            )
            is_lost = commit is None and is_unsaved(store, salvage_pin(job.key))
            return Outcome(Ending.LOST if is_lost else Ending.DONE, output=commit)
