"""The settings, the login, the sandbox, a fleet and git, and then the repository's commands."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from graphlemon.agents.programs import open_agent
from graphlemon.doctor import Finding
from graphlemon.doctor.commands import examine_commands
from graphlemon.doctor.live import examine_models
from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.factory.commands.shared_baselines import forget_baselines
from graphlemon.factory.stations.loading import load_stations
from graphlemon.jobs.confinement import Policy
from graphlemon.journal import Journal
from graphlemon.library import Library
from graphlemon.notices import send_trial
from graphlemon.project.learning.commit_rules import commit_rules_line
from graphlemon.runs.delivery_checks import filter_notices
from graphlemon.runs.deployment.fleet import exchange_url
from graphlemon.runs.driver import Watcher
from graphlemon.runs.preparation import left_behind
from graphlemon.runs.sandboxing import OFF, require_confinement
from graphlemon.settings import (
    REPOSITORY_FOLDER,
    Fleet,
    Settings,
    home_folder,
    load_home_settings,
    load_settings,
    project_root,
)
from graphlemon.text import listed
from graphlemon.workspace import Repository, Store, exchange, signing

_EXCHANGE_SECONDS = 20


async def examine_machine(
    folder: Path, *, live: bool = False, learn: bool = False, watcher: Watcher | None = None
) -> AsyncIterator[Finding]:
    """Only `live` and `learn` make model requests."""
    project = project_root(folder)
    try:
        settings = load_settings(home_folder(), project, {})
        load_stations(project, Library.load(project))
    except BadInput as error:
        yield Finding("settings", "failed", str(error))
        return
    yield Finding("settings", "ok", f"State is kept in {home_folder()}.")
    shared = load_home_settings(home_folder())
    try:
        if not shared.fleet:  # Whose database has a finding of its own.
            with Journal(home_folder()) as journal:
                journal.require_sound()
    except GraphlemonError as error:
        yield Finding("journal", "failed", str(error))
        return
    if shared.notify:
        sending = asyncio.to_thread(send_trial, home_folder(), shared)
        yield await _tried("notices", sending, "Each URL in `notify` took a trial notice.")
    if shared.fleet:
        async for finding in _fleet(shared.fleet, project):
            yield finding
    yield (login := await _tried("login", _login(settings)))
    sandbox = Finding("sandbox", "warning", OFF)
    if settings.sandbox != "off":
        confining = require_confinement(Policy(home_folder(), settings, True, project))
        sandbox = await _tried("sandbox", confining, "Agents and their code are confined.")
    yield sandbox
    can_start = sandbox.status != "failed"
    # The live task brings its own repository, so it may be tried from anywhere.
    if not live or (project / ".git").exists():
        try:
            async for finding in _repository(folder, settings, can_start, watcher, learn=learn):
                yield finding
        except GraphlemonError as error:
            yield Finding("git", "failed", str(error))
    if live and can_start and login.status == "ok":
        async for finding in examine_models(settings, watcher):
            yield finding


async def _tried(name: str, check: Awaitable[str | None], if_silent: str = "") -> Finding:
    try:
        return Finding(name, "ok", await check or if_silent)
    except GraphlemonError as error:
        return Finding(name, "failed", str(error))


async def _login(settings: Settings) -> str:
    async with open_agent(settings) as agent:
        return f"Agents are billed to {agent.billing}."


async def _fleet(fleet: Fleet, project: Path) -> AsyncIterator[Finding]:
    yield await _tried("database", _database())
    if find_spec("temporalio"):  # Or the last finding has said what to install.
        yield await _tried("temporal", _temporal(fleet))
    if (project / ".git").exists() or "{repo}" not in fleet.exchange:
        yield await _tried("exchange", _exchange(fleet, project))
    else:
        yield Finding("exchange", "warning", "Its URL has {repo}, so try it from a repository.")


async def _database() -> str:
    with Journal(home_folder()) as journal:
        journal.memos.set(":doctor", None)  # A standby or a reader's login would refuse this.
    return "PostgreSQL holds the journal, and takes writes."


async def _temporal(fleet: Fleet) -> str:
    from graphlemon.fleet.workflows import connect

    return f"{fleet.temporal} serves the namespace {(await connect(fleet)).namespace}."


async def _exchange(fleet: Fleet, project: Path) -> str:
    url = exchange_url(fleet, project)
    head = await Repository(project).head() if (project / ".git").exists() else None
    try:
        async with asyncio.timeout(_EXCHANGE_SECONDS):
            await exchange.rehearse(url, like=head or "")
    except (Fault, TimeoutError) as error:
        cause = str(error) or f"{url} did not answer in {_EXCHANGE_SECONDS} s."
        raise Fault(
            f"{cause}\nCheck `exchange` under [fleet] in config.toml, and that git may push and "
            "delete refs under refs/graphlemon/ there without asking for a login."
        ) from None
    return f"{url} took a trial ref, and deleted it."


async def _repository(
    folder: Path, settings: Settings, can_start: bool, watcher: Watcher | None, *, learn: bool
) -> AsyncIterator[Finding]:
    repository = await Repository.find(folder)
    root, commit = repository.root, await repository.head()
    signed = f"Commits will be by {(await repository.identity()).name}."
    if await repository.signs():
        yield await _tried("signing", _signing(repository))
    if commit is None:
        yield Finding("git", "ok", f"{root} has no commit, so a task starts a project. {signed}")
        present, _ = await repository.dirty_paths()
        if unseen := sorted(path for path in present if not path.startswith(REPOSITORY_FOLDER)):
            advice = f"Commit these, or no task sees them: {listed(unseen, 5)}."
            yield Finding("files", "warning", advice)
        return
    store = await Store.mirror(home_folder(), repository, commit, pin=":doctor/base")
    forget_baselines(store)
    yield Finding("git", "ok", f"{root} is at {commit[:10]}. {signed}")
    author = await repository.identity()
    yield Finding(
        "commits", "ok", await commit_rules_line(store, commit, settings.commit_messages, author)
    )
    for notice in await left_behind(root, settings, store, commit):
        yield Finding("files", "warning", notice)
    for notice in await filter_notices(repository, store, commit):
        yield Finding("filters", "warning", notice)
    if can_start:
        commands = examine_commands(repository, settings, store, commit, watcher, learn=learn)
        async for finding in commands:
            yield finding
    else:
        yield Finding("tests", "warning", "They were not run, since there is no sandbox.")


async def _signing(repository: Repository) -> str:
    store, _ = await Store.unborn(home_folder(), repository, pin=":doctor/base")
    committer = await repository.identity("COMMITTER")
    await signing.rehearse(replace(repository, committer=committer), store)
    return "git signed a trial commit, and asked for nothing."
