"""Find out whether commands can be confined on this machine, by running one as an agent would."""

import asyncio
import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from graphlemon.errors import Fault
from graphlemon.process import bubblewrap
from graphlemon.process.child import run
from graphlemon.process.command import CannotStart, Command
from graphlemon.process.confinement import Confinement
from graphlemon.process.sandbox import MACOS
from graphlemon.process.sandbox_fixes import Machine, fixes
from graphlemon.process.shell import serving_shell
from graphlemon.process.temporary import held_folder, temporary_root
from graphlemon.text import head

PATIENCE_SECONDS = 15.0
_SETTINGS = (
    "One works without this run's paths and variables. Check PATH, and the settings `env`, "
    "`read_paths` and `write_paths`."
)


async def sandbox_problem(
    confinement: Confinement | None = None, env: Mapping[str, str] | None = None
) -> str | None:
    """Why there is no sandbox and how to get one, or None if it works with these."""
    bash = Path(shutil.which("bash") or "/bin/bash")
    plain = Confinement(readable=(bash,), hidden=(temporary_root(),)), {"PATH": str(bash.parent)}
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            if not (said := await _failure(confinement or plain[0], env or plain[1])):
                return None
            if confinement and not await _failure(*plain):
                return f"The sandbox does not work: {said}.\n{_SETTINGS}"
    except TimeoutError:
        said = f"a trial command had not run after {PATIENCE_SECONDS:g} s"
    return "\n".join([f"There is no sandbox: {said}.", *fixes(Machine.here(), said)])


async def _failure(confinement: Confinement, env: Mapping[str, str]) -> str | None:
    """Being installed proves little, and so does an exit code: the command must show both sides."""
    for program in ("bash",) if MACOS else (bubblewrap.PROGRAM, "bash"):
        if shutil.which(program) is None:
            return f"{program} is missing"
    with held_folder() as folder:
        (inside := folder / "inside").mkdir()
        (outside := folder / "outside").write_text("seen\n")
        line = f"read -r word < {shlex.quote(str(outside))}; echo ${{word:-hidden}} > trace"
        confinement = replace(confinement, writable=(*confinement.writable, inside))
        path = os.pathsep.join(os.get_exec_path())
        async with serving_shell(inside, env, confinement) as shell:
            launch = Command((str(shell.launcher), line), inside, {"PATH": path})
            try:
                ended = await run(launch)
            except Fault as fault:
                return _cause(fault)
        if shell.failure:
            return _cause(shell.failure)
        if not (trace := inside / "trace").exists():
            said = ended.stderr.decode(errors="replace").strip()
            return f"a trial command exited with {ended.code}: {head(said, 500)}"
        return None if trace.read_text() == "hidden\n" else "a trial command ran unconfined"


def _cause(fault: Fault) -> str:
    """Leaves out the name of our own program, which says nothing to the user."""
    return head(fault.cause if isinstance(fault, CannotStart) else str(fault), 500).rstrip(".")
