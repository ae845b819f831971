"""Measuring the factory on a repository's own history."""

from math import isfinite
from os import PathLike
from pathlib import Path

from graphlemon.api.new_tasks import refuse_made_up_answers
from graphlemon.errors import BadInput
from graphlemon.factory.backtest import graph
from graphlemon.factory.backtest.records import Backtest, Side
from graphlemon.factory.stations.loading import load_stations
from graphlemon.journal import Journal
from graphlemon.library import Library
from graphlemon.process.orphans import supervising
from graphlemon.runs.backtest.past import private_source
from graphlemon.runs.backtest.requirements import changes_in, require_sandbox
from graphlemon.runs.driver import Watcher
from graphlemon.runs.launching import NewRun, launch
from graphlemon.runs.preparation import is_id, new_id, script_of
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Settings, home_folder, load_home_settings, load_settings
from graphlemon.settings.files import names_in
from graphlemon.status.views import RunView
from graphlemon.workspace import Repository

MOST_CASES, MOST_COMMITS = 100, 5000


async def backtest(
    *,
    cases: int = 10,
    commits: int = 200,
    dry_run: bool = False,
    compare: str | PathLike[str] | None = None,
    budget: float | None = None,
    case_budget: float | None = None,
    repo: str | PathLike[str] | None = None,
    base: str = "HEAD",
    setup: str | None = None,
    test: str | None = None,
    jobs: int | None = None,
    id: str | None = None,
    script: str | Path | None = None,
    watcher: Watcher | None = None,
) -> RunView:
    """Replays past commits as tasks, through the factory and through one plain agent.

    Args:
        cases: How many commits to replay.
        commits: How many of the latest commits to look for them in.
        dry_run: Only finds the cases, which asks no model.
        compare: A settings file. The factory also tries each case with that over your settings.
        budget: The dollars for all of it; by default enough for each side to spend its own.
        case_budget: The dollars that one side may spend on one case; by default `budget` of the
            settings.
        repo: The repository; by default the current folder's.
        base: The commit or branch whose history is replayed.
        setup: A shell line that prepares a worktree; by default it is found for each case.
        test: A shell line that runs the test suite; by default it is found for each case.
        jobs: How many agents and commands of one side may go at once.
        id: The run's id; by default a random one.
        script: A file that scripts the model.
        watcher: Hears the run's events.
    """
    _require_within("--cases", cases, 1, MOST_CASES)
    _require_within("--commits", commits, 1, MOST_COMMITS)
    if case_budget is not None and not (isfinite(case_budget) and case_budget > 0):
        raise BadInput(f"--case-budget cannot be {case_budget}. It must be more than 0 dollars.")
    refuse_made_up_answers(script, {})
    home, scripted = home_folder(), script_of(script)
    users = await Repository.find(Path(repo or Path.cwd()))
    flags, commit = {"setup": setup, "test": test, "jobs": jobs}, await users.resolve(base)
    settings, library = load_settings(home, users.root, flags), Library.load(users.root)
    sides = [
        Side(name="factory", label="Factory", budget=(each := case_budget or settings.budget)),
        Side(name="plain", label="Plain agent", budget=each),
    ]
    if compare is not None:
        file = Path(compare)
        compared = load_settings(home, users.root, flags, file)
        if "budget" not in names_in(file):
            compared = compared.overridden({"budget": each})
        changes = changes_in(file, settings.overridden({"budget": each}), compared)
        own = changes.pop("budget", each)
        sides.append(
            Side(
                name="compared", label=file.name, budget=own, changes=changes, file=file.absolute()
            )
        )
    most = cases * sum(side.budget for side in sides)
    settings = settings.overridden({"budget": most if budget is None else budget})
    settings = settings.overridden({"budget": min(settings.budget, most)})
    asked = Backtest(cases=cases, commits=commits, dry_run=dry_run)
    notices = [_cost(settings, cases, sides, dry_run=dry_run, is_billed=scripted is None)]
    if not dry_run:
        stations = load_stations(users.root, library)
        asked = asked.model_copy(update={"sides": sides, "stations": stations})
    spec = Spec(
        folder=users.root, settings=settings, library=library, script=scripted, backtest=asked
    )
    require_sandbox(spec)
    with Journal(home) as journal, supervising(home):
        run_id = new_id(journal, id)
        _require_free_ids(journal, run_id, cases, sides)
        _, source = await private_source(home, users, run_id, run_id, commit)
        title = f"Backtest of {users.root.name}"
        submission = Submission(follows=None, notices=notices)
        new = NewRun(run_id, title, spec.replaced(source=source), submission)
        return await launch(journal, new, watcher, None)


def _require_within(flag: str, value: int, least: int, most: int) -> None:
    if value not in range(least, most + 1):
        raise BadInput(f"{flag} cannot be {value!r}. It must be from {least} to {most:,}.")


def _cost(
    settings: Settings, cases: int, sides: list[Side], *, dry_run: bool, is_billed: bool
) -> str:
    budgets = " + ".join(f"${side.budget:,g}" for side in sides)
    whole = cases * sum(side.budget for side in sides)
    how = f"{cases} case{'s' * (cases != 1)} of up to {budgets}, one budget for each side"
    if settings.budget < whole:
        how = f"that is --budget, and it stops there. To finish it may need ${whole:,g}, for {how}"
    told = f"{'Without --dry-run it' if dry_run else 'It'} can cost ${settings.budget:,g} at most"
    told += f": {how}."
    if is_billed and (daily := load_home_settings(home_folder()).daily_budget) < settings.budget:
        told += f" Your daily_budget stops it at ${daily:,g} a day."
    return told


def _require_free_ids(journal: Journal, run_id: str, cases: int, sides: list[Side]) -> None:
    """Its sides' runs are named after it, when nobody could choose another id."""
    if not is_id(graph.run_of(run_id, MOST_CASES, "compared")):
        raise BadInput("A backtest's --id starts those of its sides, so it may have 51 characters.")
    ids = [graph.run_of(run_id, n + 1, side.name) for n in range(cases) for side in sides]
    if taken := journal.runs_called(ids):
        raise BadInput(
            f"A side of this backtest would be named as {taken[0].id} is. Choose another --id."
        )
