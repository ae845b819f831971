"""Runs one command in folders that are ready for it, and shapes its output."""

import os
import re
import shlex
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from graphlemon.graph.data import MAX_OUTPUT_BYTES
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.kept_builds import KeptBuilds
from graphlemon.jobs.logs import Log
from graphlemon.jobs.protocol import CommandJob, CommandOutput, UserText
from graphlemon.jobs.toolchains import named_in
from graphlemon.process.child import run
from graphlemon.process.command import GIT_LOCATION_VARIABLES, Command, Disturbed, TooMuchOutput
from graphlemon.process.confinement import Connections
from graphlemon.process.disk_space import DiskSpace
from graphlemon.text import head
from graphlemon.workspace.kept_setup import KeptSetup

MAX_REPORT_BYTES = 4 * MAX_OUTPUT_BYTES
MOST_MADE = 5000
_LONGEST_LOGGED = 1000


async def run_command(
    job: CommandJob, folders: JobFolders, policy: Policy, log: Log, disk_space: DiskSpace
) -> CommandOutput:
    if job.confined:
        env = policy.environment(folders)
    else:
        env = {**os.environ, "GRAPHLEMON_SLOT": str(folders.slot)}
        # It stays off PATH, where an agent's set-up could replace a program of the user's.
        env |= {"GRAPHLEMON_TOOLS": str(folders.tools)} if folders.tools else {}
        for of_services in (grant for grant in folders.grants if grant.served):
            env |= of_services.variables
        env |= policy.redirections(folders, env)
        for name in GIT_LOCATION_VARIABLES if folders.store else ():
            env.pop(name, None)
    if job.collect:
        reports = Path(tempfile.mkdtemp(prefix="reports-", dir=folders.scratch)).resolve()
        env["GRAPHLEMON_REPORTS"] = str(reports)
    env |= {"PWD": str(folders.cwd)} | job.env
    confinement = policy.confinement(folders) if job.confined and policy.sandboxed else None
    line = shlex.join(job.argv)
    # A test command comes first in its line, before pages of hooks for its runners.
    log.entry("run", head(line, _LONGEST_LOGGED) if job.collect else line)
    before = _in_scratch_home(folders, job.user_text) if job.user_text.lines else None
    began = time.monotonic()
    with log.stream() as out, log.stream() as errors:
        ended = await run(
            Command(job.argv, folders.cwd, env, folders.locks, confinement),
            stdin=job.stdin.encode(),
            limit=MAX_OUTPUT_BYTES,
            wanted=re.compile(job.wanted_lines.encode()) if job.wanted_lines else None,
            seconds=job.seconds,
            on_output=out,
            on_errors=errors,
        )
    if job.seconds and ended.code and ended.slept:  # Its own clocks and connections broke.
        raise Disturbed("The machine slept while it ran.")
    stdout, stderr = (one.decode(errors="replace") for one in (ended.stdout, ended.stderr))
    output = CommandOutput(code=ended.code, stdout=stdout, stderr=stderr)
    if ended.timed_out:
        stopped = f"It was stopped after {job.seconds:g} s (`test_timeout`)."
        log.entry("stopped", stopped)
        output |= {"timed_out": True, "stderr": f"{stderr}\n{stopped}"}
    tried = ended.connections if job.collect or ended.code else Connections()
    if tried.blocked:
        output["blocked"] = list(map(str, tried.blocked))
    if tried.unanswered:
        output["unanswered"] = list(map(str, tried.unanswered))
    if before is not None and (made := _in_scratch_home(folders, job.user_text) - before):
        output["discarded"] = sorted(made)
    if ended.code:
        disk_space.check(output["stdout"] + output["stderr"])
    if job.collect:
        output |= {"reports": _reports(reports), "seconds": round(time.monotonic() - began, 1)}
    return output


async def add_effects(
    output: CommandOutput, kept: KeptSetup, builds: KeptBuilds, *, is_set_up: bool
) -> None:
    """Adds what the command, and set-up before it, did to the worktree's files."""

    def storable(path: str) -> str:
        return os.fsencode(path).decode(errors="replace")

    rewritten, made = await kept.worktree.effects()
    made -= builds.unused(kept.worktree, made)
    by_set_up = kept.rewritten if is_set_up else {}
    output["rewritten"] = {storable(path): one.diff for path, one in rewritten.items()}
    output["set_up_rewritten"] = {storable(path): diff for path, diff in by_set_up.items()}
    output["made"] = [storable(path) for path in sorted(made)[:MOST_MADE]]


def _reports(folder: Path) -> list[str]:
    """Agents' code could have made these files, so none is read through a link."""
    found = sorted(folder.glob("*"))
    files = [file for file in found if file.is_file() and file.resolve().parent == folder]
    if sum(file.stat().st_size for file in files) > MAX_REPORT_BYTES:
        raise TooMuchOutput(
            f"The test reports are over {MAX_REPORT_BYTES:,} bytes. Make the tests print less."
        )
    return [file.read_text(encoding="utf-8-sig", errors="replace") for file in files]


def _in_scratch_home(folders: JobFolders, text: UserText) -> set[str]:
    """The paths there that the command names, and all at its top but the folders that tools keep.

    That home is deleted after the command, so a deploy into `~` would be lost unseen.
    """
    home, scratch = Path.home(), os.path.realpath(folders.scratch)
    names = [str(path.relative_to(home)) for path in named_in(text.lines) if home in path.parents]
    with suppress(OSError):
        names += (one.name for one in folders.home.iterdir() if not one.match(".*"))
    real = {name: os.path.realpath(folders.home / name) for name in names if name != "Library"}
    return {
        f"~/{name}"
        for name, path in real.items()
        if path.startswith(f"{scratch}/") and os.path.lexists(path)
    }
