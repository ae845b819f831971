"""The settings that hold across all runs."""

import re
from datetime import datetime
from typing import Literal

from cronsim import CronSim, CronSimError
from pydantic import Field, JsonValue, field_validator

from graphlemon.limits import Limits
from graphlemon.settings.tables import Table

Land = Literal["branch", "merge", "auto", "pr"]


class _Feed(Table):
    """Something that fills the service's queue."""

    repo: str
    base: str | None = None
    priority: int = 0
    approve_plan: bool = False

    @field_validator("repo")
    @classmethod
    def _is_a_full_path(cls, repo: str) -> str:
        if not repo.startswith(("/", "~/")):
            raise ValueError("it must be the path of a clone, starting with / or ~/")
        return repo


class Intake(_Feed):
    label: str = "graphlemon"
    land: Land = "pr"

    @field_validator("label")
    @classmethod
    def _is_one_label(cls, label: str) -> str:
        if not label.strip() or "," in label:
            raise ValueError("it must be the name of one label, with no comma")
        return label


class Schedule(_Feed, Limits):
    """Only the limits that it sets count, and the rest come from the repository's settings."""

    name: str
    cron: str
    task: str | None = None
    land: Land = "branch"
    setup: str | None = None
    test: str | None = None
    graph: str | None = None
    inputs: dict[str, JsonValue] = {}
    script: str | None = None

    @field_validator("name")
    @classmethod
    def _fits_an_id(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            raise ValueError("it starts each run's id, so use up to 40 letters, digits, _ and -")
        return name

    @field_validator("cron")
    @classmethod
    def _comes_round(cls, cron: str) -> str:
        how = 'Write minute, hour, day, month and weekday, as in "30 2 * * mon-fri"'
        if len(cron.split()) != 5:
            raise ValueError(f"{cron!r} does not have five fields. {how}")
        try:
            next(CronSim(cron, datetime.now()))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"{cron!r}: {str(error) or 'That day never comes'}. {how}") from None
        return cron

    def model_post_init(self, _: object) -> None:
        if (self.task is None) == (self.graph is None):
            raise ValueError("give it either a `task` or a `graph`")
        for_tasks = {"land", "base", "setup", "test", "approve_plan"}
        kind, unfit = ("graphs", {"inputs"}) if self.graph is None else ("tasks", for_tasks)
        if given := unfit & self.model_fields_set:
            raise ValueError(f"'{min(given)}' is for {kind}. Leave it out")


class Fleet(Table):
    database: str = Field(pattern=r"^postgres(ql)?://")
    temporal: str = Field(pattern=r"^[^/\s]+:\d+$")
    exchange: str = Field(pattern=r"^[^-\s]")
    lost_after: float = Field(default=30.0, ge=2, allow_inf_nan=False)

    @field_validator("exchange")
    @classmethod
    def _holds_no_password(cls, url: str) -> str:
        if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@", url):
            raise ValueError("agents can read this URL, so keep its login in a credential helper")
        return url


class HomeSettings(Table):
    """What holds across all runs. Only the home's file sets these, and no run freezes them."""

    daily_budget: float = Field(default=100.0, ge=0, allow_inf_nan=False)
    """The dollars that all runs together may spend from one local midnight to the next."""
    max_agents: int | None = Field(default=None, ge=1)
    """How many agents may go at once across all runs: 16, or a run's `jobs` if that is more."""
    max_tasks: int = Field(default=4, ge=1)
    """How many runs the service has in progress at once."""
    keep_days: float = Field(default=14.0, ge=0, allow_inf_nan=False)
    """Days for which a stopped run keeps logs and transcripts, and a delivered one its commits."""
    history_days: float = Field(default=180.0, ge=2, allow_inf_nan=False)
    """Days for which a delivered run keeps the summary that `show`, `report` and `revise` read."""
    cache_gb: float = Field(default=10.0, ge=0, allow_inf_nan=False)
    """The gigabytes that idle worktrees and package caches may take."""
    fleet: Fleet | None = None
    """The `database`, `temporal` and `exchange` of a [fleet](fleet.md)."""
    intake: list[Intake] = []
    """Repositories whose labelled issues the service takes as tasks."""
    schedule: list[Schedule] = []
    """Tasks and graphs that the service submits at set times."""
    notify: list[str] = []
    """Apprise URLs that are told when a run is done, has failed or waits for you."""

    @field_validator("schedule")
    @classmethod
    def _have_distinct_names(cls, schedules: list[Schedule]) -> list[Schedule]:
        names = [one.name for one in schedules]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two are named '{twice[0]}'. Rename one")
        return schedules
