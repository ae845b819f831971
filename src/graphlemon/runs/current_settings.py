"""The sandbox's settings as the user's files have them now, for a run that goes on."""

from collections.abc import Sequence
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.factory.protected_settings import (
    SANDBOX_SETTINGS,
    SERVICE_SETTINGS,
    SETTINGS_FILE,
    differing,
)
from graphlemon.journal import Cause, Journal, RunRecord, Status
from graphlemon.limits import LIMITS
from graphlemon.runs.backtest.corrected_models import with_corrected_models
from graphlemon.runs.deployment import Deployment
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings, load_settings, project_root
from graphlemon.text import listed
from graphlemon.workspace import Repository

SANDBOX_WAIT = ":sandbox"
"""The path under which a run waits for a machine that has a sandbox."""
_LOG = ("log", "-z", "--no-show-signature", "--format=%H %(trailers:key=Graphlemon-Run)")


async def with_current_sandbox(
    journal: Journal, spec: Spec, deployment: Deployment, run: RunRecord | None = None
) -> tuple[Spec, list[str]]:
    """The spec with today's sandbox settings, and notices. No flag sets them, so none is lost.

    A mistake in a settings file stops only a `run` that waits for an edit of one.
    """
    if not spec.folder.is_dir():  # As on a fleet's other machines, which lack the user's file.
        return spec, []
    root = project_root(spec.folder)
    try:
        today = load_settings(journal.home, root, {})
    except BadInput as error:
        if run and any(_needs_a_setting(journal, run.id, wait.path) for wait in run.waits):
            raise
        return spec, [f"The run keeps the settings that it had, since these are broken: {error}"]
    # A mistyped model must not cost the work so far.
    is_refused = run and (run.status == Status.FAILED or run.parked == Cause.ACCOUNT)
    if run and spec.backtest and (is_refused or run.failures):  # It may wait after a crash.
        spec = with_corrected_models(journal, run.id, spec)
    names = [
        *SANDBOX_SETTINGS,
        *(one for one in SERVICE_SETTINGS if getattr(today, one) is not None),
        *(["models"] if is_refused and not (spec.backtest or spec.past) else []),
    ]
    current = _with_values(spec.settings, names, today)
    settings, notices = await without_agents_edits(root, names, spec.settings, current)
    spec = spec.replaced(settings=settings)
    deployment.require_settings(spec)
    return spec, notices


def _needs_a_setting(journal: Journal, run_id: str, path: str) -> bool:
    questions = (row.inputs for row in journal.browsing.at(run_id, path) if row.kind == "ask")
    return path == SANDBOX_WAIT or any(one and one.get("needs_a_setting") for one in questions)


async def settings_after(
    root: Path, earlier: Settings, today: Settings
) -> tuple[Settings, list[str]]:
    """Today's settings for work on a task's delivery, with what was found for that task."""
    found = earlier.model_dump(include={"services", "ci_env"})
    kept = {name: value for name, value in found.items() if getattr(today, name) is None}
    from_files = [x for x in today.model_dump() if x not in (*kept, *LIMITS, "setup", "test")]
    return await without_agents_edits(root, from_files, earlier, today.overridden(kept))


async def without_agents_edits(
    root: Path, names: Sequence[str], earlier: Settings, current: Settings
) -> tuple[Settings, list[str]]:
    """Delivered work reaches the user's file once its branch is merged or checked out."""
    old, new = earlier.model_dump(), current.model_dump()
    changed = [name for name in names if old[name] != new[name]]
    if not (changed and (edited := await _set_by_agents(root, changed))):
        return current, []
    notice = (
        f"An agent's commit changed {listed(edited)} in {SETTINGS_FILE}, which this run does not "
        "take up. A new task would."
    )
    return _with_values(current, edited, earlier), [notice]


def _with_values(settings: Settings, names: Sequence[str], source: Settings) -> Settings:
    values = source.model_dump()
    return Settings.model_validate(settings.model_dump() | {name: values[name] for name in names})


async def _set_by_agents(root: Path, names: list[str]) -> list[str]:
    """The settings that have their present value in the repository's file from a commit of ours."""
    repository, file = Repository(root), root / SETTINGS_FILE
    if not ((root / ".git").exists() and await repository.head()):
        return []

    async def differing_at(commit: str) -> list[str]:
        then = await repository.git.attempt("cat-file", "blob", f"{commit}:{SETTINGS_FILE}")
        return differing(names, then.stdout, file.read_bytes() if file.is_file() else None)

    found: list[str] = []
    by_user = await differing_at("HEAD")
    pending = [name for name in names if name not in by_user]
    for record in await repository.git.records(*_LOG, "HEAD", "--", SETTINGS_FILE):
        if not pending:
            break
        commit, *trailer = record.split()
        set_here = await differing_at(f"{commit}^")
        found += [name for name in pending if trailer and name in set_here]
        pending = [name for name in pending if name not in set_here]
    return found
