"""A run that a fleet's workers do. They share no disk, so its commits go through the exchange."""

import re
import sys
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from graphlemon.errors import BadInput, Fault
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.graph.models import Manifest
from graphlemon.jobs.confinement import Policy
from graphlemon.jobs.delivery import branch_of
from graphlemon.jobs.protocol import Executor
from graphlemon.journal import Journal, RunRecord
from graphlemon.redaction import secrets_of_run
from graphlemon.runs import sandboxing
from graphlemon.runs.delivery_checks import require_deliverable
from graphlemon.runs.deployment.protocol import ReadyRun
from graphlemon.runs.preparation import with_found_commands
from graphlemon.runs.spec import Exchange, Spec, Submission
from graphlemon.settings import Fleet, Settings, run_folder
from graphlemon.text import listed
from graphlemon.workspace import Repository, Store, exchange, filters
from graphlemon.workspace.files_of_commit import expand
from graphlemon.workspace.fleet_repository import FleetRepository, remotes_in_fleet
from graphlemon.workspace.git_rules import GitRules, read_rules
from graphlemon.workspace.remote import choose_remote, upstream_of, url_of


def exchange_url(fleet: Fleet, repository: Path) -> str:
    return fleet.exchange.replace("{repo}", repository.name)


def places_of(journal: Journal, users: Repository) -> list[str]:
    """How its runs' records name a repository: by a fleet's exchange, or by its own folder."""
    shared = [exchange_url(journal.fleet, users.root)] if journal.fleet else []
    return [*shared, str(users.root)]


class FleetDeployment:
    works_in_foreground = False  # Its branches are in the exchange, so workers do its jobs.
    most_agents: int | None = sys.maxsize  # The workers' slots are the cap.

    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.lost_after = fleet, fleet.lost_after

    def notifying(self, journal: Journal) -> AbstractAsyncContextManager[None]:
        return nullcontext()  # The cursors are shared, and this machine's locks are not.

    def uses_worktrees(self, manifest: Manifest, *, in_repository: bool) -> bool:
        return in_repository or manifest.needs_worktrees  # A worker sees files only as a commit.

    def require_settings(self, spec: Spec) -> None:
        if spec.source and spec.settings.copied:
            raise BadInput(
                f"The setting `copy` names files of {spec.folder}, which workers cannot see. Have "
                "the set-up command make them, from variables that `env` passes on."
            )

    async def require_sandbox(self, home: Path, spec: Spec) -> None:
        """This machine needs none. Each worker tries its own before it takes the run."""

    async def submit(self, home: Path, record: RunRecord, spec: Spec) -> tuple[Spec, list[str]]:
        record.in_fleet = True
        if spec.source is None:
            return spec, []
        # The starting commit is pushed even if the run delivers nothing.
        notices = await require_deliverable(home, spec)
        if not (await expand(Store(spec.source.mirror).git, spec.source.base)).is_plain:
            raise BadInput(
                f"{spec.folder} has submodules or LFS files, which a fleet does not carry. "
                "Run this on one machine, with `graphlemon do` or `graphlemon run`."
            )
        self.require_settings(spec)
        record.repo = exchange_url(self.fleet, spec.folder)
        return await _push_start(record.repo, record.id, spec), notices

    async def enter(self, home: Path, spec: Spec) -> None:
        """Only the run's settings waive the sandbox. If this raises, Temporal tries another."""
        policy, file = Policy(home, spec.settings, True, home), spec.folder / SETTINGS_FILE
        if sandboxing.needs_sandbox(home, spec) and (why := await sandboxing.problem_of(policy)):
            fix = f"{sandboxing.WAY_OUT} {file} on the machine that submitted it, and submit again"
            raise sandboxing.NoSandbox(f"This worker cannot take the run. {why}\n{fix}")
        sandboxing.require_services(home, spec)

    async def take_up(self, journal: Journal, run_id: str, spec: Spec) -> ReadyRun:
        home, submission = journal.home, spec.submission
        here = await on_this_machine(home, run_id, spec)
        spec = spec.replaced(submission=None)
        if spec.source and here.source and spec.exchange:
            mirror, base = Store(here.source.mirror), spec.source.base
            async with mirror.in_use():
                for store in [mirror, await mirror.sealed(run_id)] if spec.task else [mirror]:
                    await exchange.Client(store.path, spec.exchange.url).restore(run_id)
                if submission and (tip := await _newer_tip(here, submission, base)):
                    await mirror.take(here.repository, tip, pin=f"{run_id}/:base")
                    task = spec.task and spec.task.model_copy(update={"unborn": False})
                    spec = spec.replaced(source=spec.source.replaced(base=tip), task=task)
        here = await on_this_machine(home, run_id, spec)
        if submission is None:
            return ReadyRun(spec, here, [])
        here, notices = await with_found_commands(journal, here, journal.run(run_id).repo)
        remotes = spec.settings.model_dump(include={"remote", "upstream"})
        settings = here.settings.model_copy(update=remotes)
        spec = spec.replaced(settings=settings, task=here.task)
        return ReadyRun(spec, here, submission.notices + notices)

    async def policy(self, home: Path, spec: Spec) -> tuple[Policy, str | None]:
        policy = await sandboxing.untried_policy(home, spec)
        if spec.exchange and (path := spec.exchange.url.removeprefix("file://")).startswith("/"):
            policy = replace(policy, withheld=(*policy.withheld, Path(path)))
        return policy, sandboxing.why_unconfined(spec)

    async def git_rules(self, spec: Spec) -> GitRules:
        return spec.exchange.rules if spec.exchange else GitRules()

    async def executor(
        self, journal: Journal, run: RunRecord, spec: Spec, local: Executor, *, unattended: bool
    ) -> Executor:
        # Temporal is an optional dependency.
        from graphlemon.fleet.executor import FleetExecutor
        from graphlemon.fleet.workflows import connect

        # A worker waits for Temporal to come back. A person is told, as it may be a wrong key.
        client = await connect(self.fleet, lazy=unattended)
        mirror = spec.source.mirror if spec.source else None
        return FleetExecutor(self.fleet, client, journal, run, mirror, local.sandboxed)

    async def delivered_to(
        self, home: Path, spec: Spec, settings: Settings
    ) -> tuple[Repository, Settings]:
        assert spec.source is not None
        assert spec.exchange is not None
        repository, _ = await _made(home, spec.exchange, spec.source.base)
        return repository, settings.model_copy(update=remotes_in_fleet(spec.exchange.upstream))


async def _made(home: Path, way: Exchange, like: str) -> tuple[FleetRepository, Store]:
    return await FleetRepository.made(home, way.url, way.forge, like=like, upstream=way.upstream)


async def _remotes(repository: Repository, settings: Settings) -> dict[str, str]:
    """The `forge` and `upstream` of an `Exchange`, without any login."""
    name = await choose_remote(repository, settings.remote)
    urls = {"forge": await url_of(repository, name)}
    if upstream := await upstream_of(repository, name, settings.upstream):
        urls["upstream"] = await url_of(repository, upstream, push=False)
    return {key: re.sub(r"^(https?://)[^/]*@", r"\1", url) for key, url in urls.items()}


async def _push_start(url: str, run_id: str, spec: Spec) -> Spec:
    """Puts the run's starting commit in the exchange."""
    assert spec.submission is not None
    assert spec.source is not None
    task, base = spec.task_or_template, spec.source.base
    repository, mirror = Repository(spec.folder), Store(spec.source.mirror)
    if spec.delivers and (names := list(await filters.named(repository.git, mirror.git, base))):
        raise BadInput(
            f"{spec.folder} uses the git filter {listed(names)}, which workers cannot run, so its "
            "files would reach the exchange unfiltered. Run this on one machine, with "
            "`graphlemon do` or `graphlemon run`."
        )
    client = exchange.Client(mirror.path, url, delays=())
    try:
        if await client.tip(branch_of(run_id)):
            raise BadInput(f"{url} already has a branch {branch_of(run_id)}. Choose another --id.")
        if task and task.moves_a_branch and await repository.branch_tip(task.branch):
            tip = await client.tip(task.branch)
            if tip is None or (tip != base and await repository.holds(base, tip)):
                raise BadInput(
                    f"A fleet lands on the {task.branch} of {url}, which lacks your commits. "
                    f"First run: git push {url} {task.branch}"
                )
        await client.send(f"{run_id}/:base", base)
        taken = [x for one in spec.merge.targets for x in one.tips] if spec.merge else []
        for tip in [task.carries.onto] if task and task.carries else taken:
            await client.send(f"{run_id}/:taken/{tip}", tip)
    except Fault as fault:
        raise BadInput(f"{fault}\nCheck `exchange` under [fleet] in config.toml.") from None
    follows, rules = spec.submission.follows, await read_rules(repository.git)
    awaited = follows is not None and not await repository.branch_tip(follows)
    reached = Exchange(url=url, rules=rules, signed=await repository.signs())
    if task and task.land == "pr":
        reached = reached.replaced(**await _remotes(repository, spec.settings))
    return spec.replaced(exchange=reached, submission=spec.submission.replaced(awaited=awaited))


async def on_this_machine(home: Path, run_id: str, spec: Spec) -> Spec:
    """The spec with this machine's paths, and the starting commit here. It is never stored."""
    if not (spec.source and spec.exchange):
        (folder := run_folder(home, run_id) / "folder").mkdir(parents=True, exist_ok=True)
        return spec.replaced(folder=folder)
    url, base = spec.exchange.url, spec.source.base
    repository, mirror = await _made(home, spec.exchange, base)
    exchange.withhold(run_id, secrets_of_run(home, spec.settings, repository.root))
    async with mirror.in_use():
        await exchange.Client(mirror.path, url).obtain(run_id, [base])
    source = spec.source.replaced(mirror=mirror.path)
    settings = spec.settings.model_copy(update=remotes_in_fleet(spec.exchange.upstream))
    return spec.replaced(folder=repository.root, source=source, settings=settings)


async def _newer_tip(here: Spec, submission: Submission, base: str) -> str | None:
    """The branch's tip in the exchange, unless that would leave out what was submitted."""
    if (branch := submission.follows) is None:
        return None
    tip = await here.repository.branch_tip(branch)
    if tip and (submission.awaited or await here.repository.holds(tip, base)):
        return tip
    task = here.task
    if task and not task.unborn and (submission.awaited or task.moves_a_branch):
        assert here.exchange is not None
        raise BadInput(
            f"The {branch} of {here.exchange.url} lacks the commits that this task must start "
            "from. Merge any that it has, push yours there, and resume."
        )
    return None
