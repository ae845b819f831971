"""The memo that marks a pull request as one that the service tends."""

import secrets

from graphlemon.journal.memos import Memos

TENDED = "tended/"
"""The prefix of the memos that each hold what the service knows of a task's pull request."""
ORIGIN = "tending/"
"""The prefix of the origins of the runs that tending makes."""


def mark(memos: Memos, run_id: str) -> None:
    """With the nonce, nobody else can write a comment that passes for a reply not yet sent."""
    memos.set(TENDED + run_id, {"nonce": secrets.token_hex(16)})


def note_trouble(memos: Memos, run_id: str, why: str | None) -> None:
    if (state := memos.get(TENDED + run_id)) and state.get("trouble") != why:
        memos.set(TENDED + run_id, state | {"trouble": why})


def troubles(memos: Memos) -> dict[str, str]:
    """By the id of its task, why each pull request cannot be tended."""
    states = memos.under(TENDED).items()
    return {key.removeprefix(TENDED): x["trouble"] for key, x in states if x.get("trouble")}


def tending_runs(memos: Memos) -> dict[str, str]:
    """The id of each run that tending has made, with that of its task."""
    prefix = f"origin/{ORIGIN}"
    found = memos.under(prefix).items()
    return {run: key.removeprefix(prefix).partition("/")[0] for key, run in found}
