"""Where a run stands, why, and the command that moves it on."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Literal

from graphlemon.factory import tended
from graphlemon.factory.backlog.graph import BUDGET_WAIT, TASKS_WAIT
from graphlemon.factory.concerns import Readiness
from graphlemon.graph.data import Json
from graphlemon.journal import ENDED, Cause, Entry, Hold, Journal, RunRecord, Status
from graphlemon.journal.holds import LONGEST_PROBE_SECONDS
from graphlemon.journal.ledger import SMALLEST_SHARE
from graphlemon.redaction import secrets_of_home
from graphlemon.settings import HomeSettings, load_home_settings
from graphlemon.status import merges
from graphlemon.status.backlogs import in_brief, progress
from graphlemon.status.backtests import account
from graphlemon.status.queue_waits import Obstacles, is_paused, is_up
from graphlemon.status.views import iso, readiness_of
from graphlemon.text import listed

Section = Literal["needs_you", "landed", "failed", "parked", "in_progress", "queued"]

SCHEDULES = "schedule/"
"""The prefix of the schedules' memos."""

_HOLD_TITLES = {
    Cause.LOGIN: "The login has lapsed",
    Cause.CREDIT: "The account is out of credit",
    Cause.ACCOUNT: "The provider refuses the account",
    Cause.OUTAGE: "The model is out of reach",
}
_LIMIT_ADVICE = (
    "With another login or more usage, resume a run or restart the service to try at once."
)


@dataclass(frozen=True)
class ReportItem:
    """One entry of the report. Its JSON is a public contract."""

    section: Section
    key: str
    """It stays the same for as long as the matter does, so that a notice is sent once."""
    title: str
    detail: str
    command: str
    scripted: bool = False
    id: str | None = None
    """The run's id, or None if the item is about the whole home."""
    status: str | None = None
    path: str | None = None
    until: str | None = None
    ended_at: str | None = None
    repo: str | None = None
    branch: str | None = None
    pull_request: str | None = None
    cost_usd: float = 0.0
    readiness: Readiness | None = None
    """Only a task that is done has one."""
    concerns: tuple[Json, ...] = ()
    """Each is `{path, line, reason}`, and the gravest comes first."""
    first_run: str | None = None
    """The run that began its branch. This and what follows hold for the branch as a whole."""
    merged: bool | None = None
    """None without a branch, or if its repository cannot be read."""
    outcome: str | None = None
    reverted: bool = False
    into: str | None = None
    order: int | None = None
    """From 1 in each repository, among the branches that wait."""
    contains: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    conflicts: tuple[Json, ...] = ()
    """Each is `{id, branch, paths}`. The target's has no `id`."""


class HomeStatus:
    """The state of a home's runs at one moment."""

    def __init__(self, journal: Journal, settings: HomeSettings | None = None) -> None:
        self.journal, self.settings = journal, settings or load_home_settings(journal.home)
        self._obstacles = Obstacles(journal, self.settings)
        self.spent_today = self._obstacles.spent_today
        self._holds = sorted(journal.holds.all(), key=lambda hold: hold.since)
        self._secrets = secrets_of_home(journal.home)
        self.paused, self.service_is_up = is_paused(journal), is_up(journal.home)
        self._edit_command = f"${{EDITOR:-vi}} {shlex.quote(str(journal.home / 'config.toml'))}"
        self._now = datetime.now().timestamp()

    def of(self, run: RunRecord) -> list[ReportItem]:
        """Gives one item, unless the run has several things to ask of a person."""
        items = self._ended(run) if run.status in ENDED else self._unfinished(run)
        if run.kind == "backtest" and (so_far := account.in_brief(run)):
            items = [replace(x, detail=f"{x.detail}\n{so_far}".lstrip()) for x in items]
        return [self._hidden(item) for item in items]

    def obstacle(self, run: RunRecord) -> str | None:
        """Says why a run that is queued or parked does not go."""
        item = self.of(run)[-1]
        held_up = item.section in ("queued", "parked") or run.status == Status.QUEUED
        return item.detail if held_up else None

    def troubles(self) -> list[ReportItem]:
        """Lists what holds up many runs at once."""
        finders = self._held, self._refused_models, self._spent_days, self._broken_schedules
        return [self._hidden(item) for find in (*finders, self._untended) for item in find()]

    def limits(self) -> Iterator[ReportItem]:
        """Lists the usage limits in force. They pass by themselves, so they get no notice."""
        for hold in self._holds:
            if hold.cause == Cause.LIMIT and hold.until > self._now and not hold.refused:
                whom = f"the model '{hold.model}'" if hold.model else "all agents"
                title, detail = f"{hold.name} holds {whom}", f"{hold.reason}\n{_LIMIT_ADVICE}"
                item = ReportItem("parked", hold.key, title, detail, "graphlemon ls", hold.scripted)
                yield self._hidden(replace(item, until=iso(hold.until)))

    def _ended(self, run: RunRecord) -> Iterator[ReportItem]:
        result = run.result if run.kind == "task" and run.result else {}
        reasons = [f"{path}: {error}" if path else error for path, error in run.failures]
        if run.status != Status.DONE:
            item = _item(run, "failed", "\n".join(reasons) or "It was cancelled.", "resume")
        else:
            readiness, concerns = readiness_of(run)
            lines = result.get("shown_by") or [result.get("summary")]
            lines = [*lines, (why := result.get("not_merged")) and f"Not merged: {why}"]
            if run.kind == "backlog" and (so_far := progress(self.journal, run)):
                lines.append(in_brief(so_far))
            if run.kind == "merge":
                lines.append(merges.in_brief(run.result))
            lines += [f"Went on without {one}" for one in reasons]
            item = _item(run, "landed", "\n".join(filter(None, lines)), "show")
            item = replace(item, readiness=readiness, concerns=tuple(concerns))
        key, ended_at = f"{run.id}/{run.ended_at}", iso(run.ended_at or run.created_at)
        yield replace(item, key=key, ended_at=ended_at, pull_request=result.get("pull_request"))

    def _unfinished(self, run: RunRecord) -> list[ReportItem]:
        if run.status != Status.RUNNING and (backtest := self.journal.backtests.of(run.id)):
            return [_item(run, "parked", account.why_stopped(self.journal, run, backtest), "show")]
        rests = run.parked == Cause.TASKS
        is_new = run.status == Status.QUEUED and not rests
        questions = [] if is_new else self.journal.browsing.questions(run.id)
        asks = []
        for path, attempt, status, words, wants_approval, answered in questions:
            if status == run.status == Status.RUNNING:
                item = _item(run, "needs_you", f"It asks on its own terminal: {words}", "show")
            elif answered:
                continue
            else:
                how = ["--approve"] if wants_approval else ["--value", "JSON"]
                item = _item(run, "needs_you", words, "answer", path, *how)
            asks.append(replace(item, key=f"{run.id}/{path}/{attempt}", path=path))
        if rests:
            return [*asks, self._idle(run)]
        if run.status == Status.WAITING:
            asked = {question.path for question in questions}
            reasons = {why: path for path, why in reversed(run.waits) if path not in asked}
            for why, path in reasons.items():
                if path == TASKS_WAIT:  # Those tasks say for themselves what they need.
                    asks.append(self._needing_the_service(run, _item(run, "queued", why, "show")))
                elif (options := self._larger_budget(run, path)) or not run.parked:
                    item = _item(run, "needs_you", why[:1].upper() + why[1:], "resume", *options)
                    asks.append(replace(item, key=f"{run.id}/{why}", path=path or None))
            if run.parked:
                return [*asks, self._idle(run)]
        return asks or [self._running(run) if run.status == Status.RUNNING else self._idle(run)]

    def _larger_budget(self, run: RunRecord, path: str) -> list[str]:
        """Gives the options of `resume` that double the budget for which a node waits."""
        if path == BUDGET_WAIT:  # A backlog or a backtest, whose other runs have spent it.
            members = self.journal.backlogs.members(run.id)
            budget = members.budget if members else self.journal.spec(run.id)["settings"]["budget"]
            return ["--budget", f"{max(2 * budget, 1):g}"]
        event = self.journal.browsing.last_wait(run.id, path)
        if not event or event.data["kind"] != "agent":
            return []
        settings = self.journal.spec(run.id)["settings"]
        if "limit" in event.data:
            limit = event.data["limit"]
        else:  # The events of release 0.1.0 do not name it, but its costs tell.
            own = (row for row in self.journal.browsing.at(run.id, path) if not row.superseded)
            spent = {
                "node_budget": sum(row.cost_usd for row in own),
                "budget": self.journal.browsing.cost(run.id),
            }
            limit = next((n for n in spent if settings[n] - spent[n] < SMALLEST_SHARE), None)
        return [f"--{limit.replace('_', '-')}", f"{max(2 * settings[limit], 1):g}"] if limit else []

    def _running(self, run: RunRecord) -> ReportItem:
        for hold in self._holds if run.has_agents else ():
            in_force = hold.cause == Cause.LIMIT and hold.until > self._now
            if in_force and hold.scripted == run.scripted and not hold.model:
                item = _item(run, "parked", "A usage limit holds its agents.", "show", "--follow")
                return replace(item, until=iso(hold.until))
        return _item(run, "in_progress", "", "show", "--follow")

    def _idle(self, run: RunRecord) -> ReportItem:
        if (entry := self._entries.get(run.id)) is None:  # No service will take it up.
            if run.parked:
                return _item(run, "parked", "It is not in the queue. " + _why_parked(run), "resume")
            if self.journal.decisions.is_stopped(run.id):
                return _item(run, "needs_you", "It was stopped. No service takes it up.", "resume")
            return _item(run, "needs_you", "It was interrupted.", "resume")
        if run.parked == Cause.TASKS:
            item = _item(run, "in_progress", in_brief(progress(self.journal, run)), "show")
            return self._needing_the_service(run, item)
        if (obstacle := self._obstacles.of(entry)) is None:
            return self._needing_the_service(run, _item(run, "queued", "", "show", "--follow"))
        item = _item(run, "parked", obstacle.reason, "resume")
        if after := obstacle.after:
            verb = "resume" if obstacle.needs_a_person else "show"
            section: Section = "needs_you" if obstacle.needs_a_person else "queued"
            return replace(item, section=section, command=shlex.join(["graphlemon", verb, after]))
        if obstacle.needs_a_person and not obstacle.hold:
            return replace(item, section="needs_you")
        if until := obstacle.hold.until if obstacle.hold else obstacle.until:
            return self._needing_the_service(run, replace(item, until=iso(until)))
        item = replace(item, until=_tomorrow(), command=self._edit_command)
        return self._needing_the_service(run, item)

    def _needing_the_service(self, run: RunRecord, item: ReportItem) -> ReportItem:
        if not (self.service_is_up or run.in_fleet):
            why, command = "No service is up.", "graphlemon serve"
        elif self.paused:
            why, command = "The service is paused.", "graphlemon pause --off"
        elif run.in_fleet:
            return replace(item, detail=item.detail or "It waits for a worker.")
        else:
            turn = f"It waits for its turn; max_tasks is {self.settings.max_tasks}."
            return replace(item, detail=item.detail or turn)
        return replace(item, detail=f"{item.detail} {why}".strip(), command=command)

    def _held(self) -> Iterator[ReportItem]:
        # Several logins can be held for one cause, and the earliest stands for them all.
        earliest: dict[tuple[str, bool], Hold] = {}
        for hold in self._holds:
            earliest.setdefault((hold.cause, hold.scripted), hold)
        for (cause, scripted), hold in earliest.items():
            if title := _HOLD_TITLES.get(Cause(cause)):
                section: Section = "parked" if cause == Cause.OUTAGE else "needs_you"
                key, command = f"{cause}/{scripted}", "graphlemon doctor"
                yield ReportItem(section, key, title, hold.reason, command, scripted)

    def _refused_models(self) -> Iterator[ReportItem]:
        for hold in self._holds:
            # A model that no run has tried for so long is no longer wanted.
            if hold.refused and hold.until > self._now - LONGEST_PROBE_SECONDS:
                title, command = f"The provider refuses the model '{hold.model}'", "graphlemon ls"
                yield ReportItem("needs_you", hold.key, title, hold.reason, command, hold.scripted)

    def _spent_days(self) -> Iterator[ReportItem]:
        ceiling = self.settings.daily_budget
        detail = "Agents start again at midnight, or once daily_budget is raised."
        for scripted in (False, True):
            if (spent := self.spent_today(scripted=scripted)) and ceiling - spent < SMALLEST_SHARE:
                key = f"day/{date.today()}/{ceiling}/{scripted}"
                title = f"Today's budget of ${ceiling:g} is spent"
                item = ReportItem("parked", key, title, detail, self._edit_command, scripted)
                yield replace(item, until=_tomorrow())

    def _broken_schedules(self) -> Iterator[ReportItem]:
        for schedule in self.settings.schedule:
            state = self.journal.memos.get(SCHEDULES + schedule.name) or {}
            if why := state.get("trouble"):
                key = f"{SCHEDULES}{schedule.name}/{state['done_to']}"
                title = f"The schedule {schedule.name} cannot submit its run"
                yield ReportItem("needs_you", key, title, why, self._edit_command)

    def _untended(self) -> Iterator[ReportItem]:
        """One item stands for all, since the cause is most often the token or the forge."""
        if found := tended.troubles(self.journal.memos):
            id, why = min(found.items())
            title = f"Pull requests cannot be tended: {listed(sorted(found), 5)}"
            command = f"graphlemon show {shlex.quote(id)}"
            yield ReportItem("needs_you", tended.TENDED, title, why, command)

    def _hidden(self, item: ReportItem) -> ReportItem:
        hide = self._secrets.hide
        concerns = tuple(one | {"reason": hide(one["reason"])} for one in item.concerns)
        return replace(item, title=hide(item.title), detail=hide(item.detail), concerns=concerns)

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        return {entry.run_id: entry for entry in self.journal.queue.entries()}

    @cached_property
    def queue_positions(self) -> dict[str, int]:
        return {run_id: number for number, run_id in enumerate(self._entries)}


def _item(run: RunRecord, section: Section, detail: str, verb: str, *options: str) -> ReportItem:
    command = shlex.join(["graphlemon", verb, run.id, *options])
    item = ReportItem(section, run.id, run.title, detail, command, run.scripted, run.id)
    return replace(item, status=str(run.status), repo=run.repo, branch=run.branch)


def _why_parked(run: RunRecord) -> str:
    if run.parked == Cause.DAY:
        return "It stopped at the day's budget."
    return f"{_HOLD_TITLES.get(Cause(run.parked or Cause.LIMIT), 'It met a usage limit')}."


def _tomorrow() -> str:
    return iso(datetime.combine(date.today() + timedelta(days=1), time()).timestamp())
