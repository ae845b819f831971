"""A task and its forge: the issue that it comes from, and the pull request that it lands as."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from graphlemon import paths
from graphlemon.engine.steps import failure
from graphlemon.errors import BadInput, Fault, GraphlemonError
from graphlemon.factory import tended
from graphlemon.factory.delivery.carrying import base_merged_by
from graphlemon.factory.reporting.page import page, status_line
from graphlemon.factory.reporting.report import Report, report_of
from graphlemon.factory.reporting.sections import Telling
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.task import Carry, Task
from graphlemon.forge.address import Address, address_of
from graphlemon.forge.common import Forge
from graphlemon.forge.connection import connect
from graphlemon.forge.markdown import inert, with_report, with_status
from graphlemon.forge.pulls import PullRequest
from graphlemon.forge.reply_cache import ReplyCache
from graphlemon.jobs.delivery import branch_of
from graphlemon.settings import Settings, home_folder
from graphlemon.text import listed
from graphlemon.workspace import InTheWay, Repository, Store, lfs
from graphlemon.workspace.branch_names import free_name
from graphlemon.workspace.remote import Remote, choose_remote, upstream_of, url_of


@asynccontextmanager
async def reach(
    repository: Repository, settings: Settings, cache: ReplyCache | None = None
) -> AsyncIterator[tuple[Forge, Remote]]:
    """The repository that has the issues and pull requests, and the remote for our branches."""
    name = await choose_remote(repository, settings.remote)
    project = ours = await address_of_remote(repository, settings, name)
    base = None
    if upstream := await upstream_of(repository, name, settings.upstream):
        project = await address_of_remote(repository, settings, upstream, push=False)
        if project.api != ours.api:
            raise BadInput(
                f"The remotes {name} and {upstream} are on different forges, so one is no fork of "
                "the other. Check the settings `remote` and `upstream`."
            )
        base = Remote(repository, upstream, project.clone_url, project.token())
    async with connect(project, cache, ours.repository if base else None) as forge:
        yield forge, Remote(repository, name, ours.clone_url, ours.token(), base)


async def address_of_remote(
    repository: Repository, settings: Settings, name: str, *, push: bool = True
) -> Address:
    try:
        return address_of(await url_of(repository, name, push=push), settings.forges)
    except BadInput as error:
        raise BadInput(f"The remote {name}: {error}") from None


async def read_issue(
    repository: Repository, settings: Settings, number: int, label: str | None
) -> tuple[str, list[str]]:
    """An issue as the words of a task. Also gives what the user should know about it."""
    if number < 1:
        raise BadInput(f"--issue cannot be {number}. Give an issue's number.")
    async with reach(repository, settings) as (forge, _):
        issue = await forge.issue(number, label)
    notices = [f"Issue {number} is that of {forge.name}."] if forge.fork else []
    if not issue.is_open:
        notices.append(f"Issue {number} is closed.")
    if not issue.by_a_writer:
        notices.append(f"The author of issue {number} is not a known writer.")
    if issue.left_out:
        notices.append(f"Comments left out, as not by a known writer: {issue.left_out}.")
    return issue.words, notices


async def preflight(
    repository: Repository, settings: Settings, run_id: str, target: str
) -> tuple[str, str, list[str]]:
    """Refuses a task whose pull request could not be opened.

    Gives a name for its branch that is free on both sides, the target's tip on the remote, and how
    the local target differs from that.
    """
    start = await repository.resolve(f"refs/heads/{target}")
    async with reach(repository, settings) as (forge, remote):
        await forge.require_pull_requests()
        tip = await remote.base.fetch(target)
        if tip is None:
            raise BadInput(
                f"{remote.base.name} has no branch {target} for a pull request to go into. "
                "Push it, or start from another with --base."
            )
        taken, branch = await remote.refs(), branch_of(run_id)
        if f"refs/heads/{branch}" not in taken:
            branch = free_name(branch, [*taken, *await repository.refs()])
        if f"refs/heads/{branch}" in taken or await forge.find(branch, target):
            raise BadInput(
                f"{remote.name} already has a branch or a pull request named {branch}. "
                "Choose another --id."
            )
        try:
            await remote.rehearse(start, branch)
        except Fault as fault:
            fix = "Get the right to push there, add a fork as a remote, or use --land branch."
            raise BadInput(f"{fault}\n{fix}") from None
    theirs, notices = remote.base.name, []
    if forge.fork:
        notices.append(f"The pull request will go to {forge.name}, from {forge.fork.name}.")
    if unpushed := await repository.subjects(tip, start):
        notices.append(
            f"{target} has commits that {theirs} lacks, and the pull request will publish "
            f"them: {listed(unpushed, 5)}"
        )
    if not await repository.holds(start, tip):
        notices.append(f"{target} is behind {theirs}: the task is tested without what is new.")
    return branch, tip, notices


async def remote_refs(scope: TaskScope) -> list[str]:
    """A silent remote has none: the work is delivered here, and `publish` reports the trouble."""
    with suppress(GraphlemonError):
        async with reach(scope.repository, scope.settings) as (_, remote):
            return await remote.refs()
    return []


async def catch_up(
    repository: Repository, settings: Settings, branch: str, target: str | None, run_id: str
) -> None:
    """Fast-forwards the task's branch over what reviewers have pushed to its pull request."""
    assert target is not None
    before = await repository.branch_tip(branch)
    async with reach(repository, settings) as (forge, remote):
        if (found := await forge.find(branch, target)) and not found.is_open:
            raise BadInput(
                f"{found.url} is merged or closed. Reopen it, or start a new task with "
                "`graphlemon do`."
            )
        await forge.require_pull_requests()
        theirs, ours = await remote.fetch(branch), await repository.branch_tip(branch)
    if theirs is None or (ours and await repository.holds(ours, theirs)):
        return
    if ours and not await repository.holds(theirs, ours):
        raise BadInput(
            f"{branch} has commits both here and on {remote.name} that the other lacks. Pull it, "
            "or delete it here to go on from the pull request as it stands."
        )
    mirror = await Store.mirror(home_folder(), repository, theirs, pin=f"{run_id}/:reviewed")
    if not await repository.advance(mirror, theirs, branch, before):
        raise Fault(f"{branch} moved while its pull request was fetched. Try again.")


async def catch_up_to_land(scope: TaskScope) -> None:
    """Sends what was pushed during a revision through the merge queue."""
    # The work is delivered here first. Then `publish` meets the same trouble, and reports it.
    with suppress(GraphlemonError):
        task = scope.task
        await catch_up(scope.repository, scope.settings, task.branch, task.target, scope.run.id)


async def require_pushed(scope: TaskScope, own: str | None) -> None:
    """The pull request must have all of the user's branch, unless that is at the run's `own`."""
    repository, branch = scope.repository, scope.task.branch
    if (ours := await repository.branch_tip(branch)) is None or ours == own:
        return
    async with reach(repository, scope.settings) as (_, remote):
        theirs = await remote.fetch(branch)
    if theirs and not await repository.holds(theirs, ours):
        raise InTheWay(
            f"{branch} has commits here that its pull request lacks, which only you may publish. "
            f"Push them, or move the branch to {theirs[:12]}, where the pull request is."
        )


async def require_same_base(scope: TaskScope, carry: Carry) -> None:
    """The merge must not bring back what the base has dropped since the run took its tip."""
    async with reach(scope.repository, scope.settings) as (_, remote):
        tip = await remote.base.fetch(carry.base)
    if tip and not await scope.repository.holds(tip, carry.onto):
        why = (
            f"{carry.base} was force-pushed during the run, so this merge would bring back the "
            f"commits that it dropped. Rebase {scope.task.branch} onto it yourself."
        )
        raise failure(scope, why, retry=False)


async def publish(scope: TaskScope, branch: str, commit: str, title: str) -> str:
    """Pushes the delivered branch, and gives the URL of its one pull request.

    Every step first looks whether it has happened, so this can be killed anywhere and run again.
    """
    task, run_id = scope.task, scope.run.id
    assert task.target is not None
    try:
        async with reach(scope.repository, scope.settings) as (forge, remote):
            found, pin = await forge.find(branch, task.target), f"{run_id}/:pushed"
            pushed = scope.sealed.pinned(pin)
            if found and not found.is_open:
                if pushed == commit:
                    return found.url
                raise Fault(f"{found.url} was merged or closed without this work. Reopen it.")
            if lfs.contents(scope.sealed.git):
                await remote.upload_large_files(commit)
            await _push(remote, commit, branch, None if task.revises else pushed)
            await scope.sealed.pin(commit, pin)
            telling = _telling(scope)
            status = status_line(
                telling, is_revision=bool(task.revises), merged=base_merged_by(task)
            )
            if stacked_on := await _still_open(forge, task):
                numbers = listed([str(one.number) for one in stacked_on.values()])
                status += f" It builds on pull request {numbers}, to be merged first."
            body = with_report(found.body if found else "", run_id, page(telling), task.issue)
            body = with_status(body, status)
            if found is None:
                if scope.settings.tend:
                    tended.mark(scope.run.journal.memos, run_id)
                title = (await scope.commit_rules()).title(title, inert)
                # No pull request of the project's can go into a fork's branch.
                parents = () if forge.fork else stacked_on
                target = next(iter(parents), task.in_backlog and task.in_backlog.into)
                return (await forge.open(branch, target or task.target, title, body)).url
            if body != found.body:
                await forge.describe(found.number, body)
            return found.url
    except GraphlemonError as error:
        raise Fault(
            f"{error}\nThe tested work is on your branch {branch}. To finish its pull "
            f"request: graphlemon resume {run_id}"
        ) from error


async def _still_open(forge: Forge, task: Task) -> dict[str, PullRequest]:
    """The pull requests that a backlog's task builds on, unless they were merged meanwhile."""
    place = task.in_backlog
    found = {x: await forge.find(x, place.into or "") for x in place.branches} if place else {}
    return {branch: one for branch, one in found.items() if one and one.is_open}


async def _push(remote: Remote, commit: str, branch: str, replaceable: str | None) -> None:
    """Overwrites nothing but `replaceable`, which this run pushed before it was redone."""
    tip, holds = await remote.fetch(branch), remote.repository.holds
    if tip and await holds(tip, commit):
        return
    if tip and tip != replaceable and not await holds(commit, tip):
        raise Fault(
            f"Someone else has pushed to {branch} on {remote.name}, and their commits will not "
            "be overwritten. Merge them into your branch, and push it."
        )
    await remote.push(commit, branch, expected=tip)


def _telling(scope: TaskScope) -> Telling:
    journal = scope.run.journal
    rows = (row for row in scope.rows() if not paths.is_within(row.path, scope.path))
    report = journal.secrets.hide_in(report_of(scope.task.text, rows).model_dump())
    return Telling(Report.model_validate(report), journal.run.scripted, is_local=False)
