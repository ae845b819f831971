"""Before anything is spent: how the suite and the checks stand at the base commit."""

import hashlib
import json
import os
import shlex
import shutil
import time
from pathlib import Path

from graphlemon.engine.results import digest
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.factory.case import Case
from graphlemon.factory.command_runs import SuiteRun
from graphlemon.factory.gates.running import NOT_STARTED, TIMED_OUT, run_check, run_tests
from graphlemon.factory.runners import TestRun, cannot_run, detect_at, unreachable
from graphlemon.factory.services import rerun_on_resume, wait_for_service
from graphlemon.graph.data import Json
from graphlemon.workspace import Store
from graphlemon.workspace.disk import locked, write_durably

# A result also depends on services and installed tools, which no key can name.
_FRESH_SECONDS = 24 * 3600
_CACHE = "baselines"
_NOT_FOUND = 127


async def measure(scope: Scope, case: Case) -> Json:
    scope, file = case.within(scope, case.mirror, case.base), _cache_file(scope, case)
    async with rerun_on_resume(scope):
        # Tasks that start together take turns, so that only the first runs the suite.
        async with locked(file.with_suffix(".flock")):
            if file.exists() and time.time() - file.stat().st_mtime < _FRESH_SECONDS:
                return json.loads(file.read_bytes())
            suite = await _suite(scope.child("suite"), case)
            if not (cause := unreachable(suite)):
                return await _measured(scope, case, suite, file)
        await wait_for_service(scope, cause)
        return await _measured(scope, case, await _suite(scope.child("suite_again"), case), file)


def forget_baselines(mirror: Store) -> None:
    shutil.rmtree(mirror.path / _CACHE, ignore_errors=True)


async def _suite(scope: Scope, case: Case) -> TestRun:
    command = case.commands["test"]
    return await run_tests(scope, command) if command else TestRun(code=0)


async def _measured(scope: Scope, case: Case, suite: TestRun, file: Path) -> Json:
    command, cut_short = case.commands["test"], suite.code in (NOT_STARTED, TIMED_OUT)
    if cause := suite.output if cut_short else cannot_run(command, suite):
        what = f"The test command `{command}`"
        raise failure(scope, await _refusal(scope, case, what, cause, "--test"))
    checks = []
    for index, check in enumerate(case.settings.checks):
        ran = await run_check(scope.child(f"check[{index}]"), check)
        checks.append(ran.model_dump(exclude={"printed"}))
        if ran.code in (NOT_STARTED, TIMED_OUT, _NOT_FOUND):
            what = f"The check `{check}`"
            raise failure(scope, await _refusal(scope, case, what, ran.output, "`checks`"))
    output = {
        "verdict": "measured",
        "suite": suite.model_dump(mode="json"),
        "checks": checks,
        "recent_commits": await case.mirror.log_subjects(case.base, 5),
    }
    if not unreachable(suite):  # The next task would take those for old failures, unasked.
        write_durably(file, json.dumps(output).encode(), staging=file.parent)
    return output


def _cache_file(scope: Scope, case: Case) -> Path:
    settings = case.settings.model_dump(include={"checks", "env", "copied", "network"})
    copied = (case.repository.root / name for name in case.settings.copied)
    contents = [hashlib.sha256(file.read_bytes()).hexdigest() for file in copied if file.is_file()]
    variables = [os.environ.get(name) for name in ("PATH", *case.settings.env)]
    sandboxed = scope.run.executor.sandboxed
    shape = sorted(SuiteRun.model_fields)  # Another release's baseline may lack some of these.
    key = digest(case.base, case.commands, settings, contents, variables, sandboxed, shape)
    return case.mirror.path / _CACHE / f"{key}.json"


async def _refusal(scope: Scope, case: Case, what: str, cause: str, setting: str) -> str:
    where = "a fresh, sandboxed" if scope.run.executor.sandboxed else "a fresh"
    found = await detect_at(case.mirror, case.base)
    unused = found.setup and found.setup != case.commands["setup"]
    example = f", such as:\n  --setup {shlex.quote(found.setup or '')}" if unused else "."
    return (
        f"{what} does not work at the base commit, so no change could be checked:\n{cause}\n"
        f"It runs in {where} checkout, without your untracked files (see the setting `copy`) and "
        f"secret variables (see `env`). Correct it with {setting}, or give a --setup command that "
        f"installs what it needs{example}"
    )
