"""The commands of one job's scripts, each with the purpose that it has in that job."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from graphlemon.project.ci.jobs import CiJob, CiStep
from graphlemon.project.learning.calls import Call, follow
from graphlemon.project.learning.purposes import BARRED, Purpose, purpose_by_name
from graphlemon.project.learning.tox_choice import one_environment_a_line
from graphlemon.project.scripts import path_from
from graphlemon.project.stacks import Tree

_TOLD_BY_A_NAME = (Purpose.PUBLISH, Purpose.TEST, Purpose.CHECK, Purpose.INSTALL)
_NEVER_FAILS = re.compile(r"\|\| *(true|:|exit 0)$|--exit-zero")
_ASKS_A_SERVER = re.compile(r"curl|wget")
_WRITES_A_FILE = re.compile(r"(echo|printf|cat) [^\n]*?(?<!\d)>>? *[\w.]")
_GIVES_A_VERDICT = re.compile(
    r"\bexit [1-9]|^! |^(test|\[\[?) [^&|]*$|^git diff\S* .*--(exit-code|quiet)"
)
_MAKES_A_VENV = re.compile(r"(?:-m venv|virtualenv|uv venv) ([\w.-]+)$", re.M)
_LAUNCHED = re.compile(r"\b(python3?|node|uv|poetry|pdm|hatch|npm|pnpm|yarn|bundle|make|just) ")


async def calls_of(tree: Tree, job: CiJob, python: str) -> list[tuple[CiStep, list[Call]]]:
    """`python` is the version that set-up will use. It takes the place of the job's own."""
    scripts = []
    venvs = [name for step in job.steps for name in _MAKES_A_VENV.findall(step.script)]
    for step in job.steps:
        env = {**job.env, **step.env}
        chosen = _with_python(env.get("TOXENV") or env.get("TOX_ENV", ""), job, python)
        script = re.sub(r"\bpipx run (?!-)", "uvx ", _with_python(step.script, job, python))
        for name in venvs[:1]:  # Ours is always .venv.
            script = re.sub(rf"(?<![\w.-]){re.escape(name)}/bin/", ".venv/bin/", script)
        script = await one_environment_a_line(tree.within(step.folder), script, python, chosen)
        calls = [] if step.problem else await follow(tree, step.folder, script)
        scripts.append((step, [*_named(step, [*_runnable(calls)])]))
    left = [call for _, calls in scripts for call in calls]
    has_runner = any(map(_has_runner, left))
    for _, calls in scripts:
        for at, call in enumerate(calls):
            del left[0]
            calls[at] = replace(call, role=_in_job(tree, job, call, left, has_runner=has_runner))
    return scripts


def _with_python(script: str, job: CiJob, python: str) -> str:
    if not (python and (own := re.match(r"3\.(\d+)", job.versions.get("python", "")))):
        return script
    named = rf"(\bpy|\bpython|--python[ =]['\"]?|-p |echo ['\"]?|[a-z]-)3(\.?){own[1]}(?![\d.])"
    return re.sub(named, lambda x: f"{x[1]}3{x[2]}{python.partition('.')[2]}", script)


def _runnable(calls: Iterable[Call]) -> Iterator[Call]:
    """A script that does something barred gives way to those of its statements that do not."""
    for call in calls:
        can_split = call.own_purpose is not Purpose.PUBLISH and call.said and call.inner
        if call.purpose in BARRED and can_split:
            for one in _runnable(call.inner):
                if one.stands_alone or one.purpose in BARRED:
                    yield one
                elif one.purpose < Purpose.UNKNOWN:
                    yield replace(one, role=Purpose.BOUND)
        else:
            yield call


def _named(step: CiStep, calls: list[Call]) -> Iterator[Call]:
    """A step's name says what its unknown commands are for, if it has no others."""
    named = purpose_by_name(step.name)
    is_alone = all(one.purpose >= Purpose.UNKNOWN for one in calls) or named is Purpose.PUBLISH
    for call in calls:
        is_told = call.purpose is Purpose.UNKNOWN and named in _TOLD_BY_A_NAME and is_alone
        is_told = is_told or (named is Purpose.PUBLISH and not (call.is_known or call.inner))
        is_told = is_told and (named is not Purpose.TEST or not _ASKS_A_SERVER.match(call.line))
        yield replace(call, role=named) if is_told else call


def _in_job(tree: Tree, job: CiJob, call: Call, later: list[Call], *, has_runner: bool) -> Purpose:
    purpose = call.purpose
    if purpose in (Purpose.TEST, Purpose.CHECK) and _NEVER_FAILS.search(call.line):
        return Purpose.NOTHING
    if purpose is Purpose.NOTHING:
        return _of_plain_shell(call, later)
    if call.own_purpose is Purpose.CONTEXT and purpose is Purpose.CHECK:
        return Purpose.CONTEXT  # It keeps a check's output for the statement that judges it.
    # Beside a known runner, what is only named like a test is a step before or after that.
    is_guessed = purpose is Purpose.TEST and has_runner and not _has_runner(call)
    if is_guessed:
        is_early = not call.inner and any(map(_has_runner, later))
        return Purpose.PREPARE if is_early else Purpose.CHECK
    if purpose is Purpose.UNKNOWN and _is_the_projects(tree, call):
        if purpose_by_name(job.source.rpartition(": ")[2]) is Purpose.PUBLISH:
            return Purpose.PUBLISH
        if job.secret_variables and not any(one.purpose is Purpose.TEST for one in later):
            return purpose  # It may be what the secret is for.
        # Like any other step, it fails CI if it fails.
        is_early = any(one.purpose is Purpose.TEST for one in later)
        return Purpose.PREPARE if is_early else Purpose.CHECK
    return purpose


def _of_plain_shell(call: Call, later: list[Call]) -> Purpose:
    if call.line.startswith("set ") and "pipefail" in call.line:
        return Purpose.CONTEXT if any(" | " in one.line for one in later) else Purpose.NOTHING
    if _WRITES_A_FILE.match(call.line):
        return Purpose.PREPARE
    return Purpose.CHECK if _GIVES_A_VERDICT.search(call.line) else Purpose.NOTHING


def _has_runner(call: Call) -> bool:
    return call.purpose is Purpose.TEST and any(one.runner for one in call.walk())


def _is_the_projects(tree: Tree, call: Call) -> bool:
    """Whether it is a script of the repository, or a program that its dependencies bring."""
    words = call.line.split()[:3]
    is_file = any(path_from(call.folder, word) in tree.files for word in words)
    return bool(is_file or (call.said and call.inner) or _LAUNCHED.match(call.line))
