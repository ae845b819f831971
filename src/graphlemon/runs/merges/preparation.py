"""The source, the settings and the queues of a new merge."""

import shlex
from collections.abc import Collection, Sequence

from graphlemon.errors import BadInput
from graphlemon.factory.merging.records import Target
from graphlemon.journal import Journal
from graphlemon.project.learning.overrides import given_roles, with_given
from graphlemon.project.steps import Role
from graphlemon.runs.current_settings import settings_after
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.merges.targets import joining, target_of
from graphlemon.runs.preparation import identities_of, take_source
from graphlemon.runs.spec import Spec
from graphlemon.status.branches import Branch
from graphlemon.workspace import Repository, Store


async def prepared(
    journal: Journal,
    run_id: str,
    spec: Spec,
    chosen: Sequence[Branch],
    known: Sequence[Branch],
    given: Collection[str],
) -> tuple[Spec, list[Target], list[str]]:
    """Also gives notices. `given` names the commands that came from flags."""
    home, users, last = journal.home, Repository(spec.folder), chosen[-1].latest
    earlier = Spec.model_validate(journal.spec(last.id))
    repository, _ = await deployment_of(journal, last).delivered_to(home, earlier, spec.settings)
    base = await repository.branch_tip(chosen[0].into or "")
    source, _ = await take_source(home, repository, run_id, base=base or "", unborn=not base)
    source = source.replaced(**await identities_of(users))
    settings, notices = await settings_after(spec.folder, earlier.settings, spec.settings)
    roles: list[Role] = [x for x in ("setup", "test") if x in given]
    roles += given_roles(settings) & {"check"}
    mirror, targets = Store(source.mirror), []
    async with mirror.in_use():
        for into in dict.fromkeys(one.into for one in chosen):
            branches = [one for one in chosen if one.into == into]
            for one in [*branches, *joining(branches, known)]:
                await repository.branch_tip(one.name)  # A fleet's repository then fetches it.
                await mirror.take(repository, one.tip or "", pin=f"{run_id}/:taken/{one.tip}")
            target = await target_of(journal, mirror, branches, known)
            await _require_target(repository, users, target, earlier)
            project = with_given(target.project, settings, roles)
            if not any(one.latest.kind == "task" for one in branches):  # A graph learns none.
                from graphlemon.factory.remembered_checks import remembered
                from graphlemon.runs.found_commands import find, memory_of, with_environment

                repo = last.repo or ""
                known_of = memory_of(journal, repo), remembered(journal.memos, repo)
                project, found = await find(spec.folder, settings, mirror, source.base, *known_of)
                settings = with_environment(settings, found)
            targets.append(target.model_copy(update={"project": project}))
    return spec.replaced(source=source, settings=settings), targets, notices


async def _require_target(
    repository: Repository, users: Repository, target: Target, earlier: Spec
) -> None:
    name, tip = target.branch, await repository.branch_tip(target.branch)
    if earlier.exchange and (own := await users.branch_tip(name)):
        for origin in target.origins:
            if await users.holds(own, origin) and not (tip and await repository.holds(tip, origin)):
                url = earlier.exchange.url
                raise BadInput(
                    f"A fleet merges into the {name} of {url}, which lacks your commits. "
                    f"First run: {shlex.join(['git', 'push', url, name])}"
                )
    if tip is None and not target.unborn:
        raise BadInput(
            f"{target.queue[0].id} is meant for the branch {name}, which is gone. Make a branch "
            "of that name where the work should go."
        )
