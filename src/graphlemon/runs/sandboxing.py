"""Whether a run gets the sandbox, what that shows it, and the refusal where there is none."""

import os
import shutil
from pathlib import Path

from graphlemon.engine.kinds.agent import SHELL
from graphlemon.errors import BadInput
from graphlemon.factory.protected_settings import SETTINGS_FILE, differing
from graphlemon.graph.models import KINDS, Node
from graphlemon.jobs.confinement import Policy, checkouts_of, setting_path
from graphlemon.jobs.job_folders import JobFolders
from graphlemon.jobs.services.serving import why_unserved
from graphlemon.library import Library
from graphlemon.process import bubblewrap
from graphlemon.process.probe import sandbox_problem
from graphlemon.process.temporary import held_folder
from graphlemon.runs.spec import Spec
from graphlemon.settings import project_root
from graphlemon.workspace import Repository

OFF = 'The settings say sandbox = "off".'
DEMOS = "demos"
"""The home's folder for copies of the sample."""

WAY_OUT = 'Or, to let agents and their code run with all your rights, put sandbox = "off" in'
# A failure is never remembered, or it would outlive its fix.
_working: set[tuple[str | None, ...]] = set()


class NoSandbox(BadInput):
    """This machine has no working sandbox, or no server for it, which is no fault of the run's."""


def why_unconfined(spec: Spec) -> str | None:
    runs_others_code = spec.needs_agents or (spec.source and (spec.settings.setup or spec.merge))
    return OFF if spec.settings.sandbox == "off" and runs_others_code else None


def unusable_paths(spec: Spec) -> list[str]:
    """Gives notices, since a missing path may be meant as a file, a folder or a socket."""
    if spec.settings.sandbox == "off":
        return []
    return [
        f"`write_paths` names {name}, which does not exist. Make it, or nothing is kept there."
        for name in spec.settings.write_paths
        if not os.path.exists(setting_path(spec.folder, name))  # noqa: PTH110
    ]


async def require_confinement(policy: Policy) -> None:
    if problem := await problem_of(policy):
        # It is the machine's lack, but the repository's file would overrule the home's.
        file = project_root(policy.folder) / SETTINGS_FILE
        if not (file.is_file() and differing(["sandbox"], None, file.read_bytes())):
            file = policy.home / "config.toml"
        raise NoSandbox(f"{problem}\n{WAY_OUT} {file}")


def require_services(home: Path, spec: Spec) -> None:
    policy = Policy(home, spec.settings, spec.settings.sandbox != "off", spec.folder)
    if (spec.source or needs_sandbox(home, spec)) and (why := why_unserved(policy)):
        raise NoSandbox(why)


async def problem_of(policy: Policy) -> str | None:
    settings = policy.settings.model_dump_json(include={"env", "read_paths", "write_paths"})
    facts = (os.environ.get("PATH"), shutil.which(bubblewrap.PROGRAM), settings)
    if facts in _working:
        return None
    with held_folder() as folder:
        folders = JobFolders(folder, folder, folder)
        problem = await sandbox_problem(policy.confinement(folders), policy.environment(folders))
    if problem is None:
        _working.add(facts)
    return problem


async def can_confine(policy: Policy) -> bool:
    return policy.sandboxed and await problem_of(policy) is None


async def untried_policy(home: Path, spec: Spec) -> Policy:
    checkouts = await checkouts_of(Repository(spec.folder)) if spec.source else ()
    withheld = spec.script.files if spec.script and spec.task_or_template else ()
    sandboxed = spec.settings.sandbox != "off"
    return Policy(
        home, spec.settings, sandboxed, spec.folder, checkouts, withheld, in_past=bool(spec.past)
    )


def needs_sandbox(home: Path, spec: Spec) -> bool:
    """Whether it may not go without one: an agent could run code, or write some that is run."""
    settings = spec.settings
    if settings.sandbox == "off" or is_demo(home, spec) or (spec.merge and not spec.source):
        return False
    if spec.manifest is None or (spec.needs_agents and settings.repository_hooks):
        return True
    if spec.source and settings.setup:
        return True
    return any(
        node.kind == "plan"
        or node.sandbox
        or node.has_writing_agent
        or (spec.source is not None and _has_shell(node, spec.library))
        for node in spec.manifest.walk()
    )


def _has_shell(node: Node, library: Library) -> bool:
    """Whether any of its agents, jurors or judges would, in a worktree."""
    profiles: list[str | None] = []
    if KINDS[node.kind].uses_agents and not node.jury:
        profiles = [node.profile or ("checker" if node.is_check else None)]
    elif node.jury:
        profiles = [seat.profile or node.profile or "juror" for seat in node.jury.seats.values()]
    tools = [node.tools if node.has("tools") else library.profile(one).tools for one in profiles]
    if node.best_of:
        tools.append(library.profile("judge").tools)
    return any(one is None or SHELL[0] in one for one in tools)


def is_demo(home: Path, spec: Spec) -> bool:
    """Whether it runs our own script on our own sample, wherever that release was installed."""
    files = spec.script.files if spec.script else ()
    is_ours = [file.match("graphlemon/library/demo/script.yaml") for file in files] == [True]
    return is_ours and spec.folder.parent == (home / DEMOS).resolve()
