"""Where a task's work stands now: its latest delivery, and whether that has been merged."""

from graphlemon.errors import BadInput
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.workspace import Repository


async def is_merged(repository: Repository, delivery: RunRecord, into: str) -> bool:
    """Whether the branch `into` has the work that this run delivered."""
    assert delivery.commit is not None
    tip = await repository.branch_tip(into)
    return tip is not None and await repository.holds(tip, delivery.commit)


def last_revision(journal: Journal, id: str) -> RunRecord:
    """The run itself, or the newest that was delivered on top of it."""
    last = journal.run(id)
    if last.kind != "task" or last.status != Status.DONE:
        raise BadInput(
            f"Run {id} is not a delivered task, so there is nothing to revise. "
            f"See: graphlemon show {id}"
        )
    while last.branch is None:  # It found nothing to do.
        if not (revises := journal.spec(last.id)["task"].get("revises")):
            raise BadInput(
                f"Run {id} found nothing to do, so it has no branch to revise. Start a new task "
                "with `graphlemon do`, and say what is not yet as you want it."
            )
        last = journal.run(revises["run_id"])
    delivered = "task", Status.DONE, last.repo
    for run in reversed(journal.runs()):
        # With `auto`, a revision may be on another branch than the task.
        is_later = run.branch and run.created_at >= last.created_at
        if is_later and (run.kind, run.status, run.repo) == delivered:
            revises = journal.spec(run.id)["task"].get("revises")
            last = run if revises and revises["run_id"] == last.id else last
    return last
