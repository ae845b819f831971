"""A stand-in for GitHub, with one repository, acme/shop, and bare forks of it.

Each request and reply is held to GitHub's OpenAPI description. A route gives only the fields
that matter, and the other required ones are filled in with blanks.
"""

import json
import re
import time
from collections import defaultdict
from contextlib import contextmanager
from hashlib import sha256
from itertools import count

from forge.github_ci import Ci
from forge.github_description import Departure, description
from forge.github_reviews import Reviews, user
from forge.loopback import serving

TOKEN = "ghp_madeUpForThisTest0123456789abcdefghij"
PAGE = 2
HOURLY_LIMIT = 5000
# As the API gives them: `maintain` is reported as write, and `triage` as read.
RIGHTS = {"owner": "admin", "writer": "write", "triager": "read", "reader": "read"}
IDS = {"acme/shop": 7, "reader/shop": 8, "triager/shop": 9, "acme/copy": 10}
_READER = {"permission": "read"}
NOT_FOUND = 404, {"message": "Not Found"}


def invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]}


def source_of(pull):
    """Its repository and its branch there."""
    owner, _, branch = pull["head"].rpartition(":")
    return pull.get("head_repo", f"{owner or 'acme'}/shop"), branch


def as_pull(pull, *, listed=False):
    """It is kept as it was asked for, with its branches' names. A test may add its `sha`."""
    name, branch = source_of(pull)
    head = {"ref": branch, "sha": pull.get("sha", "0" * 40), "repo": {"id": IDS[name]}}
    hidden = ("sha", "head_repo", *(("mergeable", "maintainer_can_modify") if listed else ()))
    shown = {key: value for key, value in pull.items() if key not in hidden}
    return shown | {"head": head, "base": {"ref": pull.get("base", "main")}}


@contextmanager
def running_github():
    github = GitHub()
    with serving(github.respond) as github.url, serving(github.ci.store) as github.ci.store_url:
        yield github
    assert not github.departures, "\n".join(github.departures)


class GitHub:
    def __init__(self):
        self.url = None
        self.issues, self.pulls, self.requests = {}, {}, []
        self.comments, self.events, self.edits = (defaultdict(list) for _ in range(3))
        self.branches = {}
        """The commit of each."""
        self.may_write = True
        self.contributor = None
        """The token's account, if that may write only to its own fork."""
        self.interruptions = []
        """Answers that are given first, one for each request."""
        self.departures = []
        """From the description, by either side."""
        self.remaining = HOURLY_LIMIT
        self.reviews, self.ci = Reviews(self.now), Ci()
        self.review, self.status = self.reviews.review, self.ci.status
        self._numbers, self._seconds, self._ids = count(1), count(), count(1)
        self._description = description()

    def now(self):
        return "2026-01-01T00:{:02}:{:02}Z".format(*divmod(next(self._seconds), 60))

    def issue(self, author, title, body=None, **more):
        number = next(self._numbers)
        self.issues[number] = {"number": number, "title": title, "body": body, "labels": []}
        self.issues[number] |= {"user": user(author), "state": "open", "updated_at": self.now()}
        self.issues[number] |= more
        return number

    def comment(self, who, number, body, **more):
        self.issues[number]["updated_at"] = when = self.now()
        url = f"{self.url}/acme/shop/issues/{number}#issuecomment-{(id := next(self._ids))}"
        made = {"id": id, "user": user(who), "body": body, "created_at": when, "html_url": url}
        self.comments[number].append(made | more)
        return made

    def pull(self, branch="topic", **more):
        """An open pull request's number."""
        return self._open({"head": branch, "base": "main", "title": "Title"} | more)[1]["number"]

    def happen(self, who, number, event, **details):
        self.issues[number]["updated_at"] = when = self.now()
        self.events[number].append(
            {"actor": user(who or "ghost"), "event": event, "created_at": when, **details}
        )

    def label(self, who, number, name):
        self.issues[number]["labels"].append({"name": name})
        self.happen(who, number, "labeled", label={"name": name})

    def edit(self, who, number, body):
        self.issues[number] |= {"body": body, "updated_at": (when := self.now())}
        self.edits[number].insert(0, {"editedAt": when, "editor": {"login": who}})

    def respond(self, request):
        self.requests.append(request)
        if self.interruptions:
            return self.interruptions.pop(0)
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if request.url.path == "/api/graphql":  # The description does not cover it.
            if "reviewThreads" in request.fields["query"]:
                return self.reviews.threads(request.fields["variables"], PAGE)
            if "authorCanPushToRepository" in request.fields["query"]:
                writers = [login for login in RIGHTS if RIGHTS[login] != "read"]
                return self.reviews.reviewers(request.fields["variables"]["number"], writers)
            return self.history(request.fields["variables"]["number"])
        try:
            return self._counted(request, *self._described(request))
        except Departure as departure:
            self.departures.append(f"{request.method} {request.url}: {departure}")
            return 418, {"message": self.departures[-1]}

    def _described(self, request):
        # GitHub's links name a repository by its id, which the description leaves out.
        path = request.url.raw_path.decode().partition("?")[0]
        path = path.removeprefix("/api/v3").replace("repositories/7", "repos/acme/shop")
        # We learn whether we may open a pull request by asking for one that cannot be opened.
        is_probe = request.method == "POST" and path.endswith("/pulls") and request.fields == {}
        operation = self._description.check_request(
            request.method, path, request.url.params, request.fields, whole=not is_probe
        )
        status, data, *headers = self._route(request)
        return status, self._description.completed_reply(operation, status, data), dict(*headers)

    def _counted(self, request, status, data, headers):
        """A 304 is free, and repeats no Link. An ETag is of the body alone."""
        if (request.method, status) == ("GET", 200):
            # But a client cannot know that a page is full if PAGE has cut it short.
            is_short = int(request.url.params.get("per_page", 30)) > PAGE
            digest = sha256(json.dumps([data, is_short and "Link" in headers]).encode())
            headers["ETag"] = f'W/"{digest.hexdigest()}"'
            if request.headers.get("if-none-match") == headers["ETag"]:
                status, data, headers = 304, None, {"ETag": headers["ETag"]}
        self.remaining -= status != 304
        limit = {
            "limit": HOURLY_LIMIT,
            "remaining": self.remaining,
            "reset": int(time.time()) + 1800,
        }
        return status, data, headers | {f"x-ratelimit-{key}": str(limit[key]) for key in limit}

    def _repository(self, name):
        push = self.contributor in (None, name.partition("/")[0])
        found = {"id": IDS[name], "full_name": name, "default_branch": "main"}
        found["permissions"] = {"admin": False, "pull": True, "push": push}
        return found if name == "acme/shop" else found | {"parent": {"id": 7}}

    def _route(self, request):
        there = re.fullmatch("/api/v3/repos/([^/]+/[^/]+)(.*)", request.url.path)
        if there and there[1] in IDS.keys() - {"acme/shop"}:
            answers = {"": (200, self._repository(there[1])), "/pulls": (200, [])}
            answers |= {f"/collaborators/{x}/permission": (200, _READER) for x in RIGHTS}
            return answers.get(there[2], NOT_FOUND)
        here = re.fullmatch("/api/v3/(?:repos/acme/shop|repositories/7)(.*)", request.url.path)
        parts = [int(one) if one.isdecimal() else one for one in here[1].split("/")] if here else []
        query = request.url.params
        match request.method, *parts[1:]:
            case ["GET"] if here:
                return 200, self._repository("acme/shop")
            case "GET", "issues":
                found = [
                    one
                    for one in reversed(self.issues.values())
                    if one["state"] == query["state"]
                    and query.get("type") in (None, one.get("type", {}).get("name"))
                    and query["labels"].lower()
                    in [label["name"].lower() for label in one["labels"]]
                ]
                return self._page(request, found)
            case "GET", "issues", number if number in self.issues:
                return 200, self.issues[number]
            case "GET", "issues", number, "comments" | "events" as kind:
                return self._page(request, getattr(self, kind)[number])
            case "POST", "issues", number, "comments":
                return 201, self.comment("writer", number, request.fields["body"])
            case "GET", "branches", *names if (name := "/".join(map(str, names))) in self.branches:
                return 200, {"name": name, "commit": {"sha": self.branches[name]}}
            case "GET", "pulls", number if number in self.pulls:
                return 200, as_pull(self.pulls[number])
            case "GET", "pulls", number, "reviews" | "comments" as kind:
                return self._page(request, getattr(self.reviews, kind)[number])
            case "POST", "pulls", number, "comments", first, "replies":
                made = self.reviews.reply("writer", number, first, request.fields["body"])
                return (201, made) if made else NOT_FOUND
            case "GET", "commits" | "check-runs" | "actions", *_:
                return self.ci.route(request, self._page) or NOT_FOUND
            case ("POST", "pulls") | ("GET", "collaborators", _, _) if not self.may_write:
                return 403, {"message": "Resource not accessible by personal access token"}
            case "GET", "collaborators", _, _ if self.contributor:
                return 403, {"message": "Must have push access to view collaborator permission."}
            case "GET", "collaborators", login, "permission" if login in RIGHTS:
                return 200, {"permission": RIGHTS[login]}
            case "GET", "pulls":
                owner, _, branch = query["head"].rpartition(":")
                found = [
                    one
                    for one in self.pulls.values()
                    if not owner
                    or (source_of(one)[0].startswith(f"{owner}/") and source_of(one)[1] == branch)
                ]
                return self._page(request, [as_pull(one, listed=True) for one in found])
            case "POST" | "PATCH", "pulls", *_ if len(request.fields.get("body", "")) > 65_536:
                return invalid("body is too long (maximum is 65536 characters)")
            case "POST", "pulls":
                return self._open(request.fields)
            case "PATCH", "pulls", number:
                self.pulls[number] |= request.fields
                return 200, as_pull(self.pulls[number])
        return NOT_FOUND

    def _open(self, fields):
        if "head" not in fields:
            return 422, {"message": 'Invalid request.\n\n"base", "head" weren\'t supplied.'}
        if any(
            (source_of(one), one["state"]) == (source_of(fields), "open")
            for one in self.pulls.values()
        ):
            return invalid(f"A pull request already exists for acme:{fields['head']}.")
        number = self.issue("writer", fields["title"], pull_request={"url": "a pull request"})
        url = f"{self.url}/acme/shop/pull/{number}"
        self.pulls[number] = fields | {"number": number, "html_url": url, "state": "open"}
        return 201, as_pull(self.pulls[number])

    def history(self, number):
        edits = self.edits[number]
        issue = {
            "lastEditedAt": edits[0]["editedAt"] if edits else None,
            "userContentEdits": {
                "pageInfo": {"hasNextPage": len(edits) > 100},
                "nodes": edits[:100],
            },
        }
        return 200, {"data": {"repository": {"issue": issue}}}

    def _page(self, request, items, within=None):
        page = int(request.url.params.get("page", 1))
        size = min(PAGE, int(request.url.params.get("per_page", 30)))
        following = str(request.url.copy_set_param("page", page + 1))
        link = f'<{following.replace("repos/acme/shop", "repositories/7")}>; rel="next"'
        headers = {"Link": link} if len(items) > page * size else {}
        shown = items[(page - 1) * size : page * size]
        return 200, {"total_count": len(items), within: shown} if within else shown, headers
