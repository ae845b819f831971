"""Baselines that a repository's tasks share, one for each tree."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from graphlemon.engine.results import digest
from graphlemon.engine.scope import Scope
from graphlemon.factory.case import Case
from graphlemon.factory.command_runs import CheckRun, SuiteRun
from graphlemon.factory.gates import measured
from graphlemon.factory.protected_settings import SANDBOX_SETTINGS
from graphlemon.factory.services import surroundings
from graphlemon.graph.data import Json
from graphlemon.jobs.caches import baselines_folder
from graphlemon.settings import home_folder
from graphlemon.workspace import Store
from graphlemon.workspace.disk import write_durably

# A result also depends on services and installed tools, which no key can name.
_FRESH_SECONDS = 24 * 3600


def folder_of(mirror: Store) -> Path:
    return baselines_folder(home_folder(), mirror)


def forget_baselines(mirror: Store) -> None:
    shutil.rmtree(folder_of(mirror), ignore_errors=True)


async def file_of(scope: Scope, case: Case, commit: str) -> Path:
    values = case.settings.model_dump()
    settings = [values[name] for name in ("checks", *SANDBOX_SETTINGS)]
    copied = (case.repository.root / name for name in case.settings.copied)
    contents = [hashlib.sha256(file.read_bytes()).hexdigest() for file in copied if file.is_file()]
    variables = [os.environ.get(name) for name in ("PATH", *case.settings.env)]
    sandboxed = scope.run.executor.sandboxed
    shape = sorted(SuiteRun.model_fields)  # Another release's baseline may lack some of these.
    tree = await case.sealed.tree(commit)
    key = digest(tree, case.commands, settings, contents, variables, sandboxed, shape)
    return folder_of(case.mirror) / f"{key}.json"


def read(file: Path) -> Json:
    """None if there is no fresh one."""
    is_fresh = file.exists() and time.time() - file.stat().st_mtime < _FRESH_SECONDS
    return json.loads(file.read_bytes()) if is_fresh else None


def as_baseline(suite: SuiteRun, checks: Sequence[CheckRun]) -> Json:
    return {
        "suite": suite.model_dump(mode="json"),
        "checks": [ran.model_dump(exclude={"printed"}) for ran in checks],
    }


def share(file: Path, suite: SuiteRun, checks: Sequence[CheckRun], measured_at: float) -> None:
    runs: list[SuiteRun | CheckRun] = [suite, *checks]
    # The next task would take such failures for old ones, though the service were up.
    if not any(run.code and (run.blocked or run.unanswered) for run in runs):
        write_durably(file, json.dumps(as_baseline(suite, checks)).encode(), staging=file.parent)
        os.utime(file, (measured_at, measured_at))


async def share_validated(scope: Scope, case: Case) -> None:
    """What has just passed its gates is the base of whichever task comes next."""
    commit, command = case.latest("validator")["commit"], case.commands["test"]
    scope = case.within(scope, case.sealed, commit)
    wanted = [("tests", command), *(("check", check) for check in case.settings.checks)]
    found = [measured.runs_of(scope, await measured.key_of(scope, *one)) for one in wanted]
    if any(len({row.output["code"] for row in runs}) != 1 for runs in found):
        return  # One was not run, or its runs disagree.
    rows = [runs[0] for runs in found]
    suite = SuiteRun.model_validate(rows[0].output)
    checks = [CheckRun.model_validate(row.output) for row in rows[1:]]
    obstacle = surroundings(scope).obstacle
    if not (obstacle(suite) or any(map(obstacle, checks))):
        oldest = min(row.started_at for row in rows)
        share(await file_of(scope, case, commit), suite, checks, oldest)
