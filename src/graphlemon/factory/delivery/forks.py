"""Which remote is the project and which the user's fork, where the settings do not say.

This is settled once, in a new task's settings. So no later change moves its pull request.
"""

from contextlib import suppress

from graphlemon.errors import BadInput
from graphlemon.factory.delivery.pull_requests import address_of_remote, reach
from graphlemon.factory.protected_settings import SETTINGS_FILE
from graphlemon.forge.address import Address
from graphlemon.forge.common import Forge
from graphlemon.forge.connection import connect
from graphlemon.forge.repositories import Hosted, look_up
from graphlemon.forge.rest import Refused
from graphlemon.settings import Settings
from graphlemon.text import listed
from graphlemon.workspace import Repository
from graphlemon.workspace.remote import choose_remote, remote_names


async def with_fork(
    repository: Repository, settings: Settings, target: str | None, *, is_attended: bool
) -> tuple[Settings, list[str]]:
    """The settings with `remote` and `upstream` if the task works from a fork, and notices.

    Args:
        repository: The user's clone.
        settings: Those of its files.
        target: The branch that a pull request goes into. None if only issues are read.
        is_attended: Whether a person is there to read a notice.
    """
    name = await choose_remote(repository, settings.remote)
    if settings.upstream not in (None, name):
        return settings, []
    try:
        address, takes_pushes = await address_of_remote(repository, settings, name), True
    except BadInput:  # People spoil the push URL of a project that is not theirs.
        address = await address_of_remote(repository, settings, name, push=False)
        takes_pushes = False
    may_leave = is_attended and not (settings.remote or settings.upstream)
    projects = await _others(repository, settings, address, push=False) if may_leave else {}
    forks = await _others(repository, settings, address, push=True) if target else {}
    if not (projects or forks):
        return settings, []
    async with connect(address) as forge:
        own = forge.hosted
        if target and not (takes_pushes and own.permissions.push):
            found = await _looked_up(forge, forks)
            ours = [x for x, one in found.items() if one.is_fork_of(own) and one.permissions.push]
            if ours:
                fork = await _pushed_to(repository, ours, target)
                return settings.overridden({"remote": fork, "upstream": name}), []
        found = await _looked_up(forge, projects) if own.parent else {}
        project = next((x for x, one in found.items() if own.is_fork_of(one)), None)
        if project is None:
            return settings, []
        if await forge.is_used_by_itself():
            return settings, [
                f"{own.full_name} has pull requests or issues of its own, so the task stays there. "
                f'To work on {found[project].full_name}, put upstream = "{project}" in '
                f"{SETTINGS_FILE}."
            ]
    settings = settings.overridden({"remote": name, "upstream": project})
    if target:
        await _require_nothing_of_its_own(repository, settings, target)
    return settings, []


async def _others(
    repository: Repository, settings: Settings, own: Address, *, push: bool
) -> dict[str, str]:
    """The repository of each remote that has another on the same forge. No other host is asked."""
    found = {}
    for name in await remote_names(repository):
        with suppress(BadInput):
            address = await address_of_remote(repository, settings, name, push=push)
            if address.api == own.api and address.repository != own.repository:
                found[name] = address.repository
    return found


async def _looked_up(forge: Forge, repositories: dict[str, str]) -> dict[str, Hosted]:
    found = {}
    for remote, name in repositories.items():
        with suppress(Refused):  # It was deleted, or the token may not see it.
            found[remote] = await look_up(forge.rest, name)
    return found


async def _pushed_to(repository: Repository, forks: list[str], target: str) -> str:
    for key in (f"branch.{target}.pushRemote", "remote.pushDefault"):
        if (name := await repository.git.text("config", "--default=", key)) in forks:
            return name
    if len(forks) > 1:
        raise BadInput(
            f"The remotes {listed(forks)} are all forks that you may push to. Choose one: "
            "git config remote.pushDefault NAME"
        )
    return forks[0]


async def _require_nothing_of_its_own(
    repository: Repository, settings: Settings, target: str
) -> None:
    """A fork that has gone its own way may not be meant for its parent at all."""
    async with reach(repository, settings) as (forge, remote):
        tip = await remote.base.fetch(target)
    if not (tip and await repository.holds(tip, f"refs/heads/{target}")):
        raise BadInput(
            f"{target} has commits that {forge.name} lacks, so it is not clear where the pull "
            f'request belongs. In {SETTINGS_FILE}, put upstream = "{remote.base.name}" to publish '
            f'them there, or upstream = "{remote.name}" to stay in your fork.'
        )
