"""A run that works on this machine, and delivers to the user's own repository."""

import os
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.graph.models import Manifest
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.protocol import Executor
from graphlemon.journal import Journal, RunRecord
from graphlemon.runs import sandboxing
from graphlemon.runs.delivery_checks import require_deliverable
from graphlemon.runs.deployment.protocol import ReadyRun
from graphlemon.runs.preparation import take_source, with_found_commands
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.workspace import Repository
from graphlemon.workspace.git_rules import GitRules, read_rules


class LocalDeployment:
    works_in_foreground = True
    lost_after = 0.0
    most_agents: int | None = None

    def notifying(self, journal: Journal) -> AbstractAsyncContextManager[None]:
        from graphlemon.notices import notifying  # The service's runs start faster without it.

        return notifying(journal)

    def uses_worktrees(self, manifest: Manifest, *, in_repository: bool) -> bool:
        return manifest.needs_worktrees

    def require_settings(self, spec: Spec) -> None:
        """Every setting works here."""

    async def require_sandbox(self, home: Path, spec: Spec) -> None:
        sandboxing.require_services(home, spec)
        if sandboxing.needs_sandbox(home, spec):
            await sandboxing.require_confinement(await sandboxing.untried_policy(home, spec))

    async def submit(self, home: Path, record: RunRecord, spec: Spec) -> tuple[Spec, list[str]]:
        return spec, await require_deliverable(home, spec) if spec.delivers else []

    async def enter(self, home: Path, spec: Spec) -> None:
        if spec.folder.is_dir():
            os.chdir(spec.folder)  # For `call` nodes, which run in this process.

    async def take_up(self, journal: Journal, run_id: str, spec: Spec) -> ReadyRun:
        if not (spec.folder.is_dir() and journal.is_kept_here(run_id)):
            raise BadInput(
                f"The run works in {spec.folder}, which is gone or on another machine. "
                "Put it back, then resume."
            )
        notices: list[str] = []
        if submission := spec.submission:
            spec = await _at_tip(journal.home, run_id, spec, submission.follows)
            spec, found = await with_found_commands(
                journal, spec.replaced(submission=None), journal.run(run_id).repo
            )
            notices = submission.notices + found
        return ReadyRun(spec, spec, notices + sandboxing.unusable_paths(spec))

    async def policy(self, home: Path, spec: Spec) -> tuple[Policy, str | None]:
        """A run that is not tried keeps the sandbox, so a confined job fails if there is none."""
        sandboxing.require_services(home, spec)
        policy = await sandboxing.untried_policy(home, spec)
        if sandboxing.needs_sandbox(home, spec):
            await sandboxing.require_confinement(policy)
        elif policy.sandboxed and sandboxing.is_demo(home, spec):
            problem = await sandboxing.problem_of(policy)
            return replace(policy, sandboxed=problem is None), problem
        return policy, sandboxing.why_unconfined(spec)

    async def git_rules(self, spec: Spec) -> GitRules:
        return await read_rules(Repository(spec.folder).git) if spec.source else GitRules()

    async def executor(
        self, journal: Journal, run: RunRecord, spec: Spec, local: Executor, *, unattended: bool
    ) -> Executor:
        return local

    async def delivered_to(
        self, home: Path, spec: Spec, settings: Settings
    ) -> tuple[Repository, Settings]:
        return await Repository.find(spec.folder), settings.with_remotes_of(spec.settings)


async def _at_tip(home: Path, run_id: str, spec: Spec, branch: str | None) -> Spec:
    repository, task = Repository(spec.folder), spec.task
    # The branch of a repository with no commits has no tip yet.
    if not branch or (task and task.unborn and not await repository.branch_tip(branch)):
        return spec
    source, _ = await take_source(home, repository, run_id, base=f"refs/heads/{branch}")
    task = task and task.model_copy(update={"unborn": False})
    return spec.replaced(source=source, task=task)
