"""One look at a pull request: what is new on it, the round under way, and the replies owed."""

import asyncio
import logging
from collections.abc import Sequence

from graphlemon.factory.lessons.corrections import Correction, Corrections
from graphlemon.factory.lessons.own_words import own_words
from graphlemon.factory.tended import TENDED
from graphlemon.forge.remarks import Remark
from graphlemon.forge.rest import Refused
from graphlemon.redaction import secrets_of_run
from graphlemon.service.tending import base_conflicts, red_ci, replies, reviews, rounds
from graphlemon.service.tending.pull import Pull
from graphlemon.service.tending.state import Round, Thread
from graphlemon.status.outcomes import note_pull_request

log = logging.getLogger(__name__)

WRITE_SECONDS = 1.0
"""The pause between two comments that GitHub asks for."""


async def look(pull: Pull) -> None:
    state, request = pull.state, pull.request
    if state.is_closed and not (request.is_open or request.is_merged):
        return None
    remarks = await pull.forge.remarks(request.number)
    # A reply that a person edits later must not then pass for a request.
    ours = (one.id for one in remarks if one.by_a_writer and replies.is_ours(one))
    state.handled = [*dict.fromkeys([*state.handled, *ours])]
    threads = reviews.unheard(remarks, set(state.handled))
    _keep_for_lessons(pull, threads, remarks)
    state.number = request.number
    if not request.is_open:
        return await _close(pull)
    if state.is_closed:
        await note_pull_request(pull.journal, pull.repository, pull.remote, pull.task.id, request)
        state.is_closed = False
    if request.head not in state.published:
        state.published.append(request.head)
    try:
        has_ended = state.round is None or await rounds.advance(pull)
        if has_ended and await _begin_round(pull, threads):
            pull.runs.save()
            await rounds.advance(pull)
    finally:
        pull.runs.save()
    return await _send(pull, remarks)


async def _begin_round(pull: Pull, threads: list[Thread]) -> bool:
    """A review comes first, since its revision may change the rest."""
    state, head = pull.state, pull.request.head
    if threads:
        state.begin(Round(head=head, threads=threads))
    elif not pull.is_being_revised() and (found := await _trouble_with_head(pull)):
        # The forge learns of a push from a queue, and may still tell of the commit before it.
        is_current = await pull.remote.fetch(pull.branch) == head
        if is_current:
            state.begin(found)
    return state.round is not None


async def _trouble_with_head(pull: Pull) -> Round | None:
    """Each is tried once for a commit. GitHub runs no CI on a pull request that conflicts."""
    forge, remote, request, head = pull.forge, pull.remote, pull.request, pull.request.head
    if request.may_conflict and (onto := await base_conflicts.find(forge, remote, request)):
        return None if f"merge/{head}" in pull.state.handled else Round(head=head, onto=onto)
    if f"ci/{head}" in pull.state.handled:
        return None
    red = await red_ci.find(forge, remote, request)
    return Round(head=head, red=red) if red else None


def _keep_for_lessons(pull: Pull, threads: Sequence[Thread], remarks: Sequence[Remark]) -> None:
    corrections = Corrections(pull.journal.memos, str(pull.task.repo), scripted=pull.task.scripted)
    outsiders = [one for one in remarks if not one.by_a_writer]
    for one in (remark for thread in threads for remark in thread.new):
        correction = Correction(
            key=f"review/{pull.request.url}/{one.id}",
            kind="review",
            cites=one.url,
            text=own_words(one.text, (x.text for x in outsiders if x.at <= one.at)),
            run=pull.task.id,
            at=one.at.timestamp(),
            **one.model_dump(include={"path", "line", "hunk"}),
        )
        corrections.add(correction)


async def _close(pull: Pull) -> None:
    """One that was closed unmerged is still looked at now and then, since it can be reopened."""
    await pull.runs.withdraw()
    await note_pull_request(pull.journal, pull.repository, pull.remote, pull.task.id, pull.request)
    if pull.request.is_merged:
        pull.journal.memos.set(TENDED + pull.task.id, None)
    else:
        pull.state.is_closed = True
        pull.runs.save()


async def _send(pull: Pull, remarks: Sequence[Remark]) -> None:
    """A reply that was posted just before a kill is among `remarks`, and is known by its mark."""
    state, ids = pull.state, {one.id for one in remarks}
    for turn, reply in enumerate(list(state.unsent)):
        mark = replies.mark(state.nonce, reply.key)
        is_wanted = reply.to is None or reply.to.id in ids
        if is_wanted and not any(mark in one.text for one in remarks):
            await asyncio.sleep(WRITE_SECONDS * bool(turn))
            secrets = secrets_of_run(pull.journal.home, pull.settings, pull.spec.folder)
            body = replies.body_of(secrets.hide(reply.text), reply.to, mark)
            try:
                if reply.to:
                    await pull.forge.reply(pull.request.number, reply.to, body)
                else:
                    await pull.forge.comment(pull.request.number, body)
            except Refused as refusal:
                if refusal.status in (401, 403):  # It waits for a token that may comment.
                    raise
                log.warning("A reply on %s is dropped: %s", pull.request.url, refusal)
        state.unsent.remove(reply)
        pull.runs.save()
