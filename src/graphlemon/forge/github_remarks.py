"""Reviews and their threads on GitHub."""

from hashlib import sha256

from pydantic import AliasPath, AwareDatetime, BaseModel, Field

from graphlemon.errors import BadInput
from graphlemon.forge.graphql import ask
from graphlemon.forge.remarks import Remark, Said, Verdict
from graphlemon.forge.rest import MOST_PAGES, Refused, Rest
from graphlemon.forge.shapes import Text, each, parsed

_VERDICTS: dict[str, Verdict] = {"APPROVED": "approved", "CHANGES_REQUESTED": "changes_requested"}
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { id } } }
      }
    }
  }
}"""
# An app has no login here, so it is never taken for the user of the same name.
_REVIEWERS = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviews(last: 100) { nodes { authorCanPushToRepository author { ... on User { login } } } }
    }
  }
}"""


class _Reviewer(BaseModel):
    login: str = Field("", validation_alias=AliasPath("author", "login"))
    can_push: bool = Field(alias="authorCanPushToRepository")


class _Reviewers(BaseModel):
    nodes: list[_Reviewer] = Field(validation_alias=AliasPath("pullRequest", "reviews", "nodes"))


class _Review(Said):
    state: str
    submitted_at: AwareDatetime | None = None


class _OnLine(Said):
    node_id: str
    pull_request_review_id: int | None
    in_reply_to_id: int | None = None
    created_at: AwareDatetime
    path: Text
    line: int | None = None
    original_line: int | None = None
    diff_hunk: Text

    @property
    def first(self) -> int:
        return self.in_reply_to_id or self.id


class _Node(BaseModel):
    id: str


class _Comments(BaseModel):
    nodes: list[_Node]


class _Thread(BaseModel):
    is_resolved: bool = Field(alias="isResolved")
    comments: _Comments


class _PageInfo(BaseModel):
    has_next: bool = Field(alias="hasNextPage")
    cursor: str | None = Field(alias="endCursor")


class _Threads(BaseModel):
    page: _PageInfo = Field(alias="pageInfo")
    nodes: list[_Thread]


class _PullRequest(BaseModel):
    threads: _Threads = Field(alias="reviewThreads")


class _Repository(BaseModel):
    pull: _PullRequest = Field(alias="pullRequest")


async def reviewed(rest: Rest, name: str, number: int) -> list[Remark]:
    path = f"/repos/{name}/pulls/{number}"
    # The reviews are read first. One that is submitted after that waits, whole, for the next look.
    reviews = each(_Review, await rest.pages(f"{path}/reviews", per_page=100))
    comments = each(_OnLine, await rest.pages(f"{path}/comments", per_page=100))
    submitted = {one.id: one.submitted_at for one in reviews if one.submitted_at}
    dismissed = {one.id for one in reviews if one.state == "DISMISSED"}
    version = sha256(repr((reviews, comments)).encode()).hexdigest()
    nodes = await _resolved(rest, name, number, version) if comments else set()
    resolved = {one.first for one in comments if one.node_id in nodes}

    remarks = []
    for review in reviews:
        if review.id in submitted and (review.body or review.state in _VERDICTS):
            more = {"verdict": _VERDICTS.get(review.state, ""), "settled": review.id in dismissed}
            remarks.append(review.unplaced("review", submitted[review.id]).model_copy(update=more))
    for one in comments:
        if (part_of := one.pull_request_review_id) is None or part_of in submitted:
            place = {
                "thread": f"line-{one.first}",
                "path": one.path,
                "line": one.line or one.original_line,
                "hunk": one.diff_hunk,
                "settled": one.first in resolved or part_of in dismissed,
            }
            at = max(one.created_at, submitted[part_of]) if part_of else one.created_at
            remarks.append(one.unplaced("line", at).model_copy(update=place))
    return remarks


async def reviewers_who_push(rest: Rest, name: str, number: int, version: str) -> set[str]:
    """GraphQL tells this to anyone who may read the pull request."""
    what = f"which reviewers of #{number} have write access"
    answer = await ask(rest, name, _REVIEWERS, what, version, number=number)
    return {one.login for one in parsed(_Reviewers, answer).nodes if one.can_push}


async def reply_in_thread(rest: Rest, name: str, number: int, remark: Remark, text: str) -> bool:
    first = remark.thread.removeprefix("line-")
    try:
        await rest.send("POST", f"/repos/{name}/pulls/{number}/comments/{first}/replies", body=text)
    except Refused as refusal:
        # The thread was deleted, or the token's owner is in the middle of a review.
        if refusal.status in (404, 422):
            return False
        raise
    return True


async def _resolved(rest: Rest, name: str, number: int, version: str) -> set[str]:
    """The node id of the first comment of each resolved thread, which only GraphQL tells."""
    found: set[str] = set()
    after = None
    for _ in range(MOST_PAGES):
        what = f"which threads of #{number} are resolved"
        answer = await ask(rest, name, _THREADS, what, version, number=number, after=after)
        threads = parsed(_Repository, answer).pull.threads
        found |= {
            first.id for one in threads.nodes if one.is_resolved for first in one.comments.nodes
        }
        if not threads.page.has_next:
            return found
        after = threads.page.cursor
    raise BadInput(f"#{number} has more than {MOST_PAGES} pages of threads, which is the limit.")
