"""Marking a new pull request as one that the service tends."""

import secrets

from graphlemon.journal.memos import Memos

TENDED = "tended/"
"""The prefix of the memos that each hold what the service knows of a task's pull request."""


def mark(memos: Memos, run_id: str) -> None:
    """With the nonce, nobody else can write a comment that passes for a reply not yet sent."""
    memos.set(TENDED + run_id, {"nonce": secrets.token_hex(16)})
