"""Each [[schedule]] submits a run when its cron expression comes round, by the local clock."""

import logging
import math
import time
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfoNotFoundError

from cronsim import CronSim
from tzlocal import get_localzone

from graphlemon.api.manifests import examine
from graphlemon.api.new_tasks import require_task
from graphlemon.api.queue import MOST_PRIORITY, submit
from graphlemon.errors import BadInput, GraphlemonError
from graphlemon.graph.inputs import bind_inputs
from graphlemon.journal import ENDED, Journal
from graphlemon.library import recipes
from graphlemon.redaction import secrets_of_home
from graphlemon.runs.preparation import script_of
from graphlemon.settings import HomeSettings, Schedule, load_settings, project_root
from graphlemon.status.next_steps import SCHEDULES
from graphlemon.workspace import Repository

log = logging.getLogger(__name__)

SCHEDULE_SECONDS = 5
_RETRY_SECONDS = 300


async def require_schedules(home: Path, settings: HomeSettings) -> None:
    """Refuses now what would otherwise fail in the night."""
    for schedule in settings.schedule:
        try:
            await _require(home, schedule)
            firing = _firing(schedule.cron, time.time())
        except GraphlemonError as error:
            place = f"{home / 'config.toml'}: [[schedule]] '{schedule.name}'"
            raise BadInput(f"{place}: {error}") from None
        when = time.strftime("%a %Y-%m-%d %H:%M %Z", time.localtime(firing))
        log.info("The schedule %s is next due at %s.", schedule.name, when)


async def _require(home: Path, schedule: Schedule) -> None:
    options = _options(schedule)
    if not (folder := options["repo"]).is_dir():
        raise BadInput(f"{folder} is not a folder. Mend `repo`.")
    if abs(schedule.priority) > MOST_PRIORITY:
        raise BadInput(f"`priority` must be between -{MOST_PRIORITY} and {MOST_PRIORITY}.")
    load_settings(home, project_root(folder), {})
    script_of(options.get("script"))
    if schedule.task is None:
        bind_inputs(examine(options["graph"], folder).require(), schedule.inputs)
    else:
        require_task(schedule.task)
        repository = await Repository.find(folder)
        if schedule.base:
            await repository.resolve(schedule.base)


async def submit_due(journal: Journal, settings: HomeSettings) -> None:
    states, now = journal.memos.under(SCHEDULES), time.time()
    for schedule in settings.schedule:
        state = before = states.pop(SCHEDULES + schedule.name, {})
        if state.get("cron") != schedule.cron:  # A new or changed one owes nothing for the past.
            state = {"cron": schedule.cron, "done_to": now, "run": state.get("run")}
        elif (firing := _firing(schedule.cron, state["done_to"])) <= now:
            state = await _fire(journal, schedule, state, firing, now)
        if state != before:
            journal.memos.set(SCHEDULES + schedule.name, state)
    for removed in states:
        journal.memos.set(removed, None)


async def _fire(
    journal: Journal, schedule: Schedule, state: dict[str, Any], firing: float, now: float
) -> dict[str, Any]:
    """The earliest firing that is due stands for all that were missed. Gives the new state."""
    name, last, entry = schedule.name, state["run"], schedule.model_dump_json()
    done = {"cron": schedule.cron, "done_to": now}
    origin = f"{SCHEDULES}{name}/{firing:.0f}"
    if taken := journal.run_from(origin):  # We were killed just after submitting it.
        return done | {"run": taken}
    if last and journal.has(last) and journal.run(last).status not in ENDED:
        log.info("The schedule %s skips a turn, since %s has not ended.", name, last)
        return done | {"run": last}
    if state.get("tried") == entry and now < state["retry_at"]:
        return state
    wanted = f"{name}-{time.strftime('%Y%m%d-%H%M', time.localtime(now))}"
    try:
        id = None if journal.has(wanted) else wanted
        run = await submit(id=id, origin=origin, **_options(schedule))
    except (GraphlemonError, OSError) as error:
        why = secrets_of_home(journal.home).hide(str(error))
        if why != state.get("trouble"):
            log.error("The schedule %s cannot submit its run: %s", name, why)
        return state | {"trouble": why, "tried": entry, "retry_at": now + _RETRY_SECONDS}
    log.info("The schedule %s has queued %s.", name, run.id)
    return done | {"run": run.id}


def _options(schedule: Schedule) -> dict[str, Any]:
    """The arguments for `submit`. Paths start at the repository, not in the service's folder."""
    options = schedule.model_dump(exclude_unset=True, exclude={"name", "cron"})
    options["repo"] = folder = Path(schedule.repo).expanduser()
    if schedule.graph is not None and schedule.graph not in recipes(project_root(folder)):
        options["graph"] = folder / Path(schedule.graph).expanduser()
    if schedule.script not in (None, "auto"):
        options["script"] = folder / Path(options["script"]).expanduser()
    return options


def _firing(cron: str, after: float) -> float:
    try:
        start = datetime.fromtimestamp(after, get_localzone())
    except ZoneInfoNotFoundError as error:
        raise BadInput(f"{error.args[0]} Set TZ to a name such as Europe/Paris.") from None
    moments = (one.timestamp() for one in CronSim(cron, start))
    # In an hour that the clock repeats, the next by the wall may have passed already.
    return next((moment for moment in moments if moment > after), math.inf)
