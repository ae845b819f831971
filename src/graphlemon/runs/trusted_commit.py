"""Which of a run's commits is the user's own, so that its set-up may have their logins."""

from pathlib import Path

from graphlemon.jobs.delivery import branch_of
from graphlemon.jobs.registries.config_locations import project_settings
from graphlemon.jobs.repo_instructions import from_commit, from_folder
from graphlemon.jobs.setup import TrustedBase
from graphlemon.journal import Journal, RunRecord
from graphlemon.project.fetching import fetching_line
from graphlemon.project.steps import AGENT, Project
from graphlemon.runs.spec import Spec
from graphlemon.status.delivered_work import is_ours
from graphlemon.workspace import Store


async def base_of(home: Path, spec: Spec) -> TrustedBase:
    """A run that starts from another's work has the base of that run, if it is still known."""
    if spec.past and spec.source:
        return _of_past(spec.source.base, spec.past.project)
    first: Spec | None = spec
    target = spec.merge.targets[0] if spec.merge and spec.merge.targets else None
    if target or _may_follow_a_run(spec):
        with Journal(home) as journal:
            # A merge's commands are its tasks', and a dependant's may come from an agent's files.
            task = Spec.model_validate(journal.spec(target.queue[0].id)) if target else spec
            first = _first_of(journal, task, journal.runs())
    if not (spec.source and first and first.source):
        return TrustedBase()
    commit, mirror = first.source.base, Store(spec.source.mirror)
    if target and not is_ours(target.branch):
        commit = spec.source.base
    if first is not spec and (await mirror.git.attempt("cat-file", "-e", commit)).code:
        return TrustedBase()  # The branch has been rebased since.
    project = (first.task and first.task.project) or Project.of(first.settings)
    # Set-up also gets the variables of CI, whose files an agent may have changed since.
    ours, theirs = ({"CI": "true"} | (one.settings.ci_env or {}) for one in (spec, first))
    is_trusted = ours == theirs and not project.is_from(AGENT, "setup")
    return TrustedBase(commit, (project.setup or None) if is_trusted else None)


def _of_past(commit: str, project: Project) -> TrustedBase:
    if project.is_from(AGENT, "setup"):
        return TrustedBase(commit)
    fetching = fetching_line(project)
    return TrustedBase(commit, project.setup or ("true" if fetching else None), fetching)


def _may_follow_a_run(spec: Spec) -> bool:
    task = spec.task
    if task is None:
        return False
    has_parents = task.in_backlog and task.in_backlog.branches
    return bool(task.revises or has_parents or (task.target or "").startswith(branch_of("")))


def _first_of(journal: Journal, spec: Spec, runs: list[RunRecord]) -> Spec | None:
    if not (spec.task and _may_follow_a_run(spec)):
        return spec
    if revises := spec.task.revises:
        makers = [run for run in runs if run.id == revises.run_id]
    elif place := spec.task.in_backlog:
        makers = [run for run in runs if run.id in place.parents]
    else:
        ours = (run for run in runs if run.in_fleet or run.repo == str(spec.folder))
        makers = [run for run in ours if run.branch == spec.task.target]
    if not makers:  # A branch that no run is known to have made is the user's.
        return None if revises or spec.task.in_backlog else spec
    maker = min(makers, key=lambda run: run.created_at)
    others = [run for run in runs if run is not maker]
    return _first_of(journal, Spec.model_validate(journal.spec(maker.id)), others)


async def registry_settings(spec: Spec, base: TrustedBase) -> list[str]:
    """The registries' settings in the repository, and in the files that are copied into it."""
    here = [*spec.settings.copied]
    if spec.source is None:
        here += (path.name for path in spec.folder.glob("*"))
    texts = await project_settings(here, from_folder(spec.folder))
    if spec.source and base.commit:
        mirror = Store(spec.source.mirror)
        files = await mirror.files(base.commit)
        texts += await project_settings(files, from_commit(mirror, base.commit))
    return texts
