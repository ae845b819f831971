"""The former home of `status.deliveries` and `status.branches`. Import from those."""

from graphlemon.journal import Journal, RunRecord
from graphlemon.settings import home_folder
from graphlemon.status import deliveries
from graphlemon.status.branches import Branch, branches_of
from graphlemon.status.deliveries import last_revision
from graphlemon.workspace import Repository

__all__ = ["Branch", "branches_of", "is_merged", "last_revision"]


async def is_merged(repository: Repository, delivery: RunRecord, into: str) -> bool:
    with Journal(home_folder()) as journal:
        return await deliveries.is_merged(journal, repository, delivery, into)
