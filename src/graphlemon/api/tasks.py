"""Starting a task, or a revision that takes a delivered one further."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Unpack, get_args

from graphlemon.api.runs import resume
from graphlemon.errors import BadInput
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Landed, Planned
from graphlemon.factory.readiness import open_doubts
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import MAX_TASK_CHARACTERS, MERGING, Delivered, Task, with_answers
from graphlemon.graph.documents import measure
from graphlemon.jobs.delivery import branch_of
from graphlemon.journal import Journal, Ticket
from graphlemon.library import Library
from graphlemon.limits import LIMITS, LimitKeywords, given_limits
from graphlemon.process.orphans import supervising
from graphlemon.project.learning.overrides import with_given
from graphlemon.runs.current_settings import without_agents_edits
from graphlemon.runs.deliveries import last_revision
from graphlemon.runs.delivery_checks import name_branch, renamed
from graphlemon.runs.deployment import deployment_of
from graphlemon.runs.driver import Watcher
from graphlemon.runs.launching import NewRun, enqueue, launch
from graphlemon.runs.preparation import identities_of, new_id, script_of, take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Land, Settings, home_folder, load_settings
from graphlemon.status.views import RunView
from graphlemon.text import first_line
from graphlemon.workspace import Repository
from graphlemon.workspace.branch_names import alternatives


async def run_task(
    task: str = "",
    *,
    issue: int | None = None,
    label: str | None = None,
    repo: str | PathLike[str] | None = None,
    base: str = "HEAD",
    setup: str | None = None,
    test: str | None = None,
    land: Land = "branch",
    approve_plan: bool = False,
    dirty: bool = False,
    id: str | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """Takes a task to a tested branch. Raises `BadInput` if it cannot start.

    Args:
        task: What to change, in words. With an `issue`, it adds to the issue's text.
        issue: The number of an issue on the repository's forge to take the task from.
        label: Takes the issue only on this label's authority, and starts from the remote's branch.
        repo: The repository; by default the current folder's.
        base: The commit or branch to start from.
        setup: A shell line that prepares a worktree; by default it is found.
        test: A shell line that runs the test suite; by default it is found.
        land: As a new "branch", a "merge" onto the starting branch, or a "pr". With
            "auto", what is ready is merged, and the rest is left as a branch.
        approve_plan: Whether to wait for a person before any code is written.
        dirty: Whether to take uncommitted changes along.
        id: The run's id; by default a random one.
        script: A file that scripts the model, or "auto" for made-up answers.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Any limit of the settings, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags = given_limits(limits)
    if issue is None:
        require_task(task)
    _refuse_clashes(land, base, dirty=dirty)
    _refuse_made_up_answers(script, flags)
    home, scripted = home_folder(), script_of(script)
    with Journal(home) as journal, supervising(home):
        repository = await Repository.find(Path(repo or Path.cwd()))
        run_id, root = new_id(journal, id), repository.root
        settings = load_settings(home, root, {"setup": setup, "test": test, **flags})
        library, target = Library.load(root), await repository.branch_named(base)
        earlier, refs = ticket.after if ticket and target is None else (), [f"refs/heads/{base}"]
        if after := next((run for run in earlier if alternatives(branch_of(run), refs)), None):
            target, base = base, "HEAD"  # That run delivers the branch before this one starts.
        if target is None and land != "branch":
            raise BadInput(
                f"--land {land} needs a branch to land on, and {base} is not a local branch. "
                "Check one out, or name one with --base."
            )
        remarks: list[str] = []
        follows, branch = None if dirty else target, await name_branch(repository, run_id)
        if issue is not None or land == "pr":
            # The forges' HTTP client is slow to import.
            from graphlemon.factory.delivery.pull_requests import preflight, read_issue

            if issue is not None:
                asked, remarks = await read_issue(repository, settings, issue, label)
                task = with_answers(asked, [task] if task.strip() else [])
                require_task(task)
            if target and land == "pr":
                branch, theirs, unlike = await preflight(repository, settings, run_id, target)
                if label is None:
                    remarks += unlike
                else:  # Nobody is there to pull, or to hear that their commits would be published.
                    base, follows = theirs, None
        unborn = base == "HEAD" and await repository.head() is None
        job = Task(
            text=task,
            stations=load_stations(root, library),
            branch=target if target and land in MERGING else branch,
            land=land,
            target=target,
            issue=issue,
            approve_plan=approve_plan,
            unborn=unborn and not dirty,
        )
        source, notices = await take_source(
            home, repository, run_id, base=base, dirty=dirty, unborn=unborn, copied=settings.copied
        )
        notices += remarks if land == "merge" else renamed(run_id, branch) + remarks
        spec = Spec(folder=root, settings=settings, library=library, script=scripted)
        spec = spec.replaced(source=source, task=job, given_limits=tuple(flags))
        submission = Submission(follows=follows, notices=notices, after=after)
        new = NewRun(run_id, first_line(task), spec, submission)
        return await launch(journal, new, watcher, ticket)


async def revise(
    id: str,
    text: str,
    *,
    revision_id: str | None = None,
    approve_plan: bool = False,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
    ticket: Ticket | None = None,
    **limits: Unpack[LimitKeywords],
) -> RunView:
    """A new run that starts at the tip of a task's branch, and lands on that same branch.

    It keeps the task's limits unless new ones are given, and asks for approval if the task did.
    A limit that came from settings is lowered with them.

    Args:
        id: The delivered task. If it has revisions, this goes on from the latest.
        text: What to change, in words.
        revision_id: The new run's id; by default a random one.
        approve_plan: Whether to wait for a person before any code is written.
        script: A file that scripts the model. A scripted task's revision needs one.
        watcher: Hears the run's events, and may answer its questions.
        ticket: Only puts the run in the service's queue, as `submit` does.
        **limits: Limits in place of the task's, such as `budget`. See `graphlemon.limits.Limits`.
    """
    flags, home = given_limits(limits), home_folder()
    require_task(text)
    _refuse_made_up_answers(script, flags)
    with Journal(home) as journal, supervising(home):
        last = last_revision(journal, id)
        earlier, branch = Spec.model_validate(journal.spec(last.id)), last.branch
        assert earlier.task is not None
        assert last.commit is not None
        assert branch is not None
        if earlier.script and script is None:
            raise BadInput(f"Run {last.id} was scripted, so its revision needs a --script too.")
        users, history = await Repository.find(earlier.folder), History.of(journal.nodes(last.id))
        root, landed, prd = users.root, history.last(Landed), history.last(Planned).prd
        assert prd is not None
        given = tuple(dict.fromkeys([*earlier.given_limits, *flags]))
        kept = earlier.settings.overridden(flags)
        settings, remarks = await _current_settings(home, root, kept, given, landed)
        run_id, library = new_id(journal, revision_id), Library.load(root)
        deployment = deployment_of(journal, last)
        repository, reaching = await deployment.delivered_to(home, earlier, settings)
        if earlier.task.land == "pr":
            # The forges' HTTP client is slow to import.
            from graphlemon.factory.delivery.pull_requests import catch_up

            await catch_up(repository, reaching, branch, earlier.task.target, run_id)
        if (tip := await repository.branch_tip(branch)) is None:
            raise BadInput(
                f"{last.repo} no longer has the branch {branch}. If it was merged, start a "
                "new task with `graphlemon do`."
            )
        source, notices = await take_source(home, repository, run_id, base=tip)
        source = source.replaced(**await identities_of(users))
        since = await repository.subjects(last.commit, source.base)
        left = [] if earlier.task.land == "merge" else open_doubts(history)
        task = Task(
            text=text,
            stations=load_stations(root, library),
            approve_plan=approve_plan or earlier.task.approve_plan,
            revises=Delivered(
                run_id=last.id, words=landed.words, prd=prd, commits_since=since, doubts=left
            ),
            branch=branch,
            project=landed.project and with_given(landed.project, settings, ["check", "format"]),
            # What was left for a person to read must not be merged under a ready revision.
            land="branch" if landed.not_merged else earlier.task.land,
            **earlier.task.model_dump(include={"target", "issue"}),
        )
        spec = Spec(folder=root, settings=settings, library=library, script=script_of(script))
        spec = spec.replaced(source=source, task=task, given_limits=given)
        submission = Submission(follows=None, notices=notices + remarks)
        new = NewRun(run_id, first_line(text), spec, submission)
        if ticket or deployment.works_in_foreground:
            return await launch(journal, new, watcher, ticket)
        await enqueue(journal, new, None)
    return await resume(run_id, watcher=watcher)


def _refuse_clashes(land: Land, base: str, *, dirty: bool) -> None:
    if land not in get_args(Land):
        raise BadInput(f"--land cannot be {land!r}. Use one of: {', '.join(get_args(Land))}.")
    if dirty and land != "branch":
        raise BadInput(f"--land {land} would land your uncommitted changes too. Leave --dirty out.")
    if dirty and base != "HEAD":
        raise BadInput("--dirty takes your changes on top of HEAD, so it cannot go with --base.")


def require_task(task: str) -> None:
    if not task.strip():
        raise BadInput("The task is empty. Say what you want changed.")
    if len(task) > MAX_TASK_CHARACTERS:
        raise too_long(f"The task has {len(task):,} characters")
    measure(task, "the task")


def too_long(found: str) -> BadInput:
    return BadInput(
        f"{found}, and the limit is {MAX_TASK_CHARACTERS:,} characters for a task. "
        "Commit the long parts to the repository, and point to them."
    )


def _refuse_made_up_answers(script: str | Path | None, limits: Mapping[str, object]) -> None:
    """With no budget no agent is asked, and a task only measures its baseline."""
    if script == "auto" and limits.get("budget") != 0:
        raise BadInput(
            "--script auto makes up answers and writes no code, so no task can pass with it. "
            "For a free trial run `graphlemon demo`, or give --script a file."
        )


async def _current_settings(
    home: Path, root: Path, earlier: Settings, given: tuple[str, ...], landed: Landed
) -> tuple[Settings, list[str]]:
    """Today's settings with the task's commands and limits. Only `given` limits are not lowered."""
    limits, today = earlier.model_dump(include=set(LIMITS)), load_settings(home, root, {})
    limits |= {one: min(limits[one], getattr(today, one)) for one in LIMITS if one not in given}
    # The sandbox opens what a setting's line names, so a learnt one must not become a setting.
    lines = (
        earlier.model_dump(include={"setup", "test"}) if landed.project else dict(landed.commands)
    )
    found = {
        x: v
        for x, v in earlier.model_dump(include={"services", "ci_env"}).items()
        if getattr(today, x) is None
    }
    kept = {name: line or None for name, line in lines.items()} | found | limits
    from_files = [name for name in today.model_dump() if name not in kept]
    return await without_agents_edits(root, from_files, earlier, today.overridden(kept))
