"""Taking a run from the machine that submits it to those of a fleet, which share no disk."""

import re
from pathlib import Path

from graphlemon.errors import BadInput, Fault
from graphlemon.jobs.delivery import branch_of
from graphlemon.redaction import secrets_of_run
from graphlemon.runs.found_commands import with_found_commands
from graphlemon.runs.spec import Exchange, Spec, Submission
from graphlemon.settings import Fleet, run_folder
from graphlemon.text import listed
from graphlemon.workspace import Repository, Store, exchange, filters
from graphlemon.workspace.expanded_commit import expand
from graphlemon.workspace.fleet_repository import FleetRepository, tip_in_exchange
from graphlemon.workspace.git_rules import read_rules
from graphlemon.workspace.remote import find_remote


def exchange_url(fleet: Fleet, repository: Path) -> str:
    return fleet.exchange.replace("{repo}", repository.name)


async def sent(fleet: Fleet, run_id: str, spec: Spec) -> Spec:
    """Puts the run's starting commit in the exchange."""
    assert spec.submission is not None
    if spec.source is None:
        return spec
    url = exchange_url(fleet, spec.folder)
    task, base = spec.task, spec.source.base
    repository, mirror, forge = Repository(spec.folder), Store(spec.source.mirror), None
    if not (await expand(mirror.git, base)).is_plain:
        raise BadInput(
            f"{spec.folder} has submodules or LFS files, which a fleet does not carry. "
            "Run this on one machine, with `graphlemon do` or `graphlemon run`."
        )
    refuse_copies(spec)
    if spec.delivers and (names := list(await filters.named(repository.git, mirror.git, base))):
        raise BadInput(
            f"{spec.folder} uses the git filter {listed(names)}, which workers cannot run, so its "
            "files would reach the exchange unfiltered. Run this on one machine, with "
            "`graphlemon do` or `graphlemon run`."
        )
    try:
        if await tip_in_exchange(mirror.path, url, branch_of(run_id), delays=()):
            raise BadInput(f"{url} already has a branch {branch_of(run_id)}. Choose another --id.")
        if task and task.moves_a_branch and await repository.branch_tip(task.branch):
            await _require_pushed(repository, mirror, url, task.branch, base)
        await exchange.send(mirror.path, url, f"{run_id}/:base", base, delays=())
    except Fault as fault:
        raise BadInput(f"{fault}\nCheck `exchange` under [fleet] in config.toml.") from None
    if task and task.land == "pr":
        _, forge = await find_remote(repository, spec.settings.remote)
        forge = re.sub(r"^(https?://)[^/]*@", r"\1", forge)
    follows, rules = spec.submission.follows, await read_rules(repository.git)
    awaited = follows is not None and not await repository.branch_tip(follows)
    submission = spec.submission.model_copy(update={"awaited": awaited})
    reached = Exchange(url=url, rules=rules, forge=forge, signed=await repository.signs())
    changes = {"exchange": reached, "submission": submission}
    return spec.model_copy(update=changes)


def refuse_copies(spec: Spec) -> None:
    if spec.settings.copied:
        raise BadInput(
            f"The setting `copy` names files of {spec.folder}, which workers cannot see. Have the "
            "set-up command make them, from variables that `env` passes on."
        )


async def _require_pushed(
    repository: Repository, mirror: Store, url: str, branch: str, base: str
) -> None:
    tip = await tip_in_exchange(mirror.path, url, branch, delays=())
    if tip is None or (tip != base and await repository.holds(base, tip)):
        raise BadInput(
            f"A fleet lands on the {branch} of {url}, which lacks your commits. "
            f"First run: git push {url} {branch}"
        )


async def arrived(home: Path, run_id: str, spec: Spec) -> Spec:
    """The spec with this machine's paths, and the starting commit here. It is never stored."""
    if not (spec.source and spec.exchange):
        (folder := run_folder(home, run_id) / "folder").mkdir(parents=True, exist_ok=True)
        return spec.model_copy(update={"folder": folder})
    url, base = spec.exchange.url, spec.source.base
    stand_in, mirror = await FleetRepository.made(home, url, spec.exchange.forge, like=base)
    exchange.withhold(run_id, secrets_of_run(home, spec.settings, stand_in.root))
    async with mirror.in_use():
        await exchange.obtain(mirror.path, url, run_id, [base])
    here = {
        "folder": stand_in.root,
        "source": spec.source.model_copy(update={"mirror": mirror.path}),
        "settings": spec.settings.model_copy(update={"remote": None}),
    }
    return spec.model_copy(update=here)


async def stand_in_for(home: Path, spec: Spec) -> FleetRepository:
    assert spec.source is not None
    assert spec.exchange is not None
    made = await FleetRepository.made(
        home, spec.exchange.url, spec.exchange.forge, like=spec.source.base
    )
    return made[0]


async def taken_up(home: Path, run_id: str, spec: Spec) -> tuple[Spec, list[str]]:
    """Brings all of a run's commits here, and decides what its submission left open."""
    here, submission = await arrived(home, run_id, spec), spec.submission
    changes: dict[str, object] = {"submission": None}
    if spec.source and here.source and spec.exchange:
        mirror, base = Store(here.source.mirror), spec.source.base
        async with mirror.in_use():
            for store in [mirror, await mirror.sealed(run_id)] if spec.task else [mirror]:
                await exchange.restore(store.path, spec.exchange.url, run_id)
            if submission and (tip := await _newer_tip(here, submission, base)):
                await mirror.take(here.repository, tip, pin=f"{run_id}/:base")
                changes["source"] = spec.source.model_copy(update={"base": tip})
                changes["task"] = spec.task and spec.task.model_copy(update={"unborn": False})
    spec = spec.model_copy(update=changes)
    if submission is None:
        return spec, []
    found, notices = await with_found_commands(await arrived(home, run_id, spec))
    settings = found.settings.model_copy(update={"remote": spec.settings.remote})
    return spec.model_copy(update={"settings": settings}), submission.notices + notices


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
