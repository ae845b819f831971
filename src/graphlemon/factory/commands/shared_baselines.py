"""Baselines that a repository's tasks share, one for each tree."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from graphlemon.engine.results import digest
from graphlemon.factory.command_results import CheckRun, SuiteRun
from graphlemon.factory.commands.running import key_of, runs_of
from graphlemon.factory.commands.service_waits import obstacle_finder
from graphlemon.factory.outputs import Baseline, Validated
from graphlemon.factory.protected_settings import SANDBOX_SETTINGS, SERVICE_SETTINGS
from graphlemon.factory.scope import TaskScope
from graphlemon.jobs.caches import baselines_folder
from graphlemon.jobs.services.kinds import server_program
from graphlemon.project.testing.instrumentation import reporting
from graphlemon.settings import home_folder
from graphlemon.workspace import Store
from graphlemon.workspace.disk import write_durably

# A result also depends on services and installed tools, which no key can name.
_FRESH_SECONDS = 24 * 3600


def forget_baselines(mirror: Store) -> None:
    shutil.rmtree(baselines_folder(home_folder(), mirror), ignore_errors=True)


async def file_of(scope: TaskScope, commit: str) -> Path:
    values = scope.settings.model_dump()
    settings = [scope.checks, *(values[x] for x in (*SANDBOX_SETTINGS, *SERVICE_SETTINGS))]
    settings.append([str(server_program(one)) for one in scope.settings.services or ()])
    copied = (scope.repository.folder / name for name in scope.settings.copied)
    contents = [hashlib.sha256(file.read_bytes()).hexdigest() for file in copied if file.is_file()]
    variables = [os.environ.get(name) for name in ("PATH", *scope.settings.env)]
    sandboxed = scope.run.executor.sandboxed
    shape = sorted(SuiteRun.model_fields)  # Another release's baseline may lack some of these.
    shape.append(reporting(""))  # One with other hooks may have read other tests.
    settings.append(scope.task.project is None)  # Its tests then have other ids.
    tree = await scope.sealed.tree(commit)
    key = digest(tree, dict(scope.commands), settings, contents, variables, sandboxed, shape)
    return baselines_folder(home_folder(), scope.mirror) / f"{key}.json"


def read(file: Path) -> Baseline | None:
    """Gives None if there is no fresh one."""
    is_fresh = file.exists() and time.time() - file.stat().st_mtime < _FRESH_SECONDS
    return Baseline.model_validate(json.loads(file.read_bytes())) if is_fresh else None


def as_baseline(suite: SuiteRun, checks: Sequence[CheckRun]) -> Baseline:
    """A check's whole output is not kept, since a gate that needs it runs that check again."""
    return Baseline(suite=suite, checks=[one.model_copy(update={"printed": ""}) for one in checks])


def share(file: Path, baseline: Baseline, measured_at: float) -> None:
    # The next task would take such failures for old ones, though the service were up.
    if not any(run.code and (run.blocked or run.unanswered) for run in baseline.runs):
        write_durably(file, json.dumps(baseline.model_dump()).encode(), staging=file.parent)
        os.utime(file, (measured_at, measured_at))


async def share_validated(scope: TaskScope) -> None:
    await share_passed(scope, scope.history.last(Validated).commit)


async def share_passed(scope: TaskScope, commit: str) -> None:
    """What has just passed its gates is the base of whichever task comes next."""
    scope, command = scope.in_sealed(commit), scope.commands.test
    wanted = [("tests", command), *(("check", check) for check in scope.checks)]
    found = [runs_of(scope, await key_of(scope, *one)) for one in wanted]
    if any(len({row.output["code"] for row in runs}) != 1 for runs in found):
        return  # One was not run, or its runs disagree.
    rows = [runs[0] for runs in found]
    suite = SuiteRun.model_validate(rows[0].output)
    checks = [CheckRun.model_validate(row.output) for row in rows[1:]]
    baseline = as_baseline(suite, checks)
    if not any(map(obstacle_finder(scope).obstacle, baseline.runs)):
        share(await file_of(scope, commit), baseline, min(row.started_at for row in rows))
