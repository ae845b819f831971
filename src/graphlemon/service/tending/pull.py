"""One pull request of ours, during one look at it."""

from dataclasses import dataclass

from graphlemon.errors import BadInput
from graphlemon.forge.common import Forge
from graphlemon.forge.pulls import PullRequest
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.library import Library
from graphlemon.runs.spec import Spec
from graphlemon.service.tending.runs import Runs
from graphlemon.service.tending.state import State
from graphlemon.settings import Settings
from graphlemon.status.deliveries import last_revision
from graphlemon.workspace import Repository, Store
from graphlemon.workspace.remote import Remote

_BARE: dict[str, object] = {
    "copied": [],
    "env": [],
    "setup": None,
    "services": [],
    "repository_hooks": False,
}


@dataclass(frozen=True)
class Pull:
    journal: Journal
    task: RunRecord
    """The run that opened it."""
    spec: Spec
    settings: Settings
    """As the user's files have them now."""
    repository: Repository
    forge: Forge
    remote: Remote
    request: PullRequest
    state: State

    @property
    def branch(self) -> str:
        assert self.task.branch is not None
        return self.task.branch

    @property
    def runs(self) -> Runs:
        return Runs(self.journal, self.task.id, self.state)

    def is_being_revised(self) -> bool:
        """Then its commit is about to change, and the user's branch will be ahead for a moment."""
        journal = self.journal
        for run in journal.runs_with(Status.QUEUED, Status.RUNNING):
            is_near = run.kind == "task" and run.repo == self.task.repo
            if is_near and journal.spec(run.id)["task"]["branch"] == self.branch:
                return True
        return False

    def bare_spec(self) -> Spec:
        """An agent's answers are public, so it gets no copied file and no variable."""
        return Spec(
            folder=self.spec.folder,
            settings=self.settings.model_copy(update=_BARE),
            library=Library.load(self.spec.folder),
            script=self.spec.script,
        )

    async def tip_and_fork(self) -> tuple[str, str]:
        """Its commit on the remote, and the one at which that left the base."""
        tip, base = await self._tip(), await self.remote.base.fetch(self.request.base)
        fork = base and await self.repository.git.text("merge-base", base, tip, ok=(0, 1))
        return tip, fork or tip

    async def follow_head(self) -> None:
        """Makes the user's branch what the pull request is, even if that was rebased.

        The user's unpushed commits stop it, since nobody is there to hear that they go public.
        """
        repository, branch = self.repository, self.branch
        theirs, ours = await self._tip(), await repository.branch_tip(branch)
        if ours is None or await repository.holds(theirs, ours):
            return
        if ours not in (*self.state.published, last_revision(self.journal, self.task.id).commit):
            raise BadInput(
                f"{branch} has commits here that the pull request lacks. Push them, or delete the "
                "branch here to go on from the pull request as it stands."
            )
        # The pin keeps what the branch had, for as long as the task's commits are kept.
        await Store.mirror(self.journal.home, repository, ours, pin=f"{self.task.id}/:left/{ours}")
        pin = f"{self.task.id}/:reviewed"
        mirror = await Store.mirror(self.journal.home, repository, theirs, pin=pin)
        await repository.reset(mirror, theirs, branch, ours)

    async def _tip(self) -> str:
        if (tip := await self.remote.fetch(self.branch)) is None:
            raise BadInput(f"{self.remote.name} no longer has {self.branch}. Push it again.")
        return tip
