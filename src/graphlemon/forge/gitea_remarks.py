"""Reviews on Gitea, where a thread is no more than the comments that share a line."""

from datetime import datetime

from pydantic import AwareDatetime, BaseModel

from graphlemon.forge.remarks import Account, Remark, Said, Verdict
from graphlemon.forge.rest import Rest
from graphlemon.forge.shapes import Text, each

# Its other states are PENDING and REQUEST_REVIEW.
_SUBMITTED: dict[str, Verdict] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENT": "",
}


class _Review(Said):
    state: str
    dismissed: bool
    official: bool
    comments_count: int
    submitted_at: AwareDatetime


class _OnLine(Said):
    created_at: AwareDatetime
    path: Text
    position: int
    original_position: int
    """It is the number of a line on the old side, and then `position` is 0."""
    diff_hunk: Text
    resolver: Account | None

    @property
    def thread(self) -> str:
        return f"{'new' if self.position else 'old'}-{self.line}-{self.path}"

    @property
    def line(self) -> int:
        return self.position or self.original_position


class _Event(BaseModel):
    type: str
    review_id: int
    created_at: AwareDatetime


async def reviewed(rest: Rest, name: str, number: int) -> list[Remark]:
    path = f"/repos/{name}/pulls/{number}/reviews"
    reviews = [one for one in await _reviews(rest, path) if one.state in _SUBMITTED]
    dismissals = await _dismissals(rest, name, number) if any(r.dismissed for r in reviews) else {}
    remarks = []
    for review in reviews:
        dismissed_at = dismissals.get(review.id) if review.dismissed else None
        if review.body or _SUBMITTED[review.state]:
            more = {"verdict": _SUBMITTED[review.state], "settled": dismissed_at is not None}
            remarks.append(review.unplaced("review", review.submitted_at).model_copy(update=more))
        if not review.comments_count:
            continue
        comments = each(_OnLine, await rest.get(f"{path}/{review.id}/comments"))
        # Only a thread's first comment is marked. A later review of that line starts afresh.
        resolved = {one.thread for one in comments if one.resolver}
        for one in sorted(comments, key=lambda one: one.id):
            # A reply on the page joins the review that it answers, even a dismissed one.
            is_dismissed = dismissed_at is not None and one.created_at <= dismissed_at
            place = {
                "thread": one.thread,
                "path": one.path,
                "line": one.line or None,
                "hunk": one.diff_hunk,
                "settled": one.thread in resolved or is_dismissed,
            }
            remarks.append(one.unplaced("line", one.created_at).model_copy(update=place))
    return remarks


async def official_reviewers(rest: Rest, name: str, number: int) -> set[str]:
    """Those whose verdict counts: writers, or whom a branch's protection names as approvers."""
    reviews = await _reviews(rest, f"/repos/{name}/pulls/{number}/reviews")
    # A request for a review is also official if whoever asked for it is.
    return {x.user.login for x in reviews if x.user and x.official and _SUBMITTED.get(x.state)}


async def reply_in_thread(rest: Rest, name: str, number: int, remark: Remark, text: str) -> bool:
    """The API has no replies. A review with one comment on the same line shows as one."""
    side = remark.thread.partition("-")[0]
    comment = {"path": remark.path, f"{side}_position": remark.line, "body": text}
    return bool(remark.line) and await post_review(rest, name, number, comments=[comment])


async def post_review(rest: Rest, name: str, number: int, **fields: object) -> bool:
    """Posts nothing while the token's owner has a pending one, which Gitea would submit too."""
    path = f"/repos/{name}/pulls/{number}/reviews"
    if any(one.state == "PENDING" for one in await _reviews(rest, path)):
        return False
    await rest.send("POST", path, event="COMMENT", **fields)
    return True


async def _reviews(rest: Rest, path: str) -> list[_Review]:
    # Asked for no page, it gives everything. Its pages do not say whether another follows.
    return each(_Review, await rest.get(path))


async def _dismissals(rest: Rest, name: str, number: int) -> dict[int, datetime]:
    """A review also counts as `dismissed` once its author gives another, which settles nothing."""
    timeline = await rest.get(f"/repos/{name}/issues/{number}/timeline")
    events = each(_Event, [one for one in timeline or () if one])
    return {one.review_id: one.created_at for one in events if one.type == "dismiss_review"}
