"""A stand-in for GitHub, written from its documentation. It has one repository, acme/shop."""

import re
from collections import defaultdict
from itertools import count

TOKEN = "ghp_madeUpForThisTest0123456789abcdefghij"
PAGE = 2
# As the API gives them: `maintain` is reported as write, and `triage` as read.
RIGHTS = {"owner": "admin", "writer": "write", "triager": "read", "reader": "read"}
NOT_FOUND = 404, {"message": "Not Found"}


def invalid(message):
    return 422, {"message": "Validation Failed", "errors": [{"code": "custom", "message": message}]}


def user(login):
    return login and {"login": login}


def as_pull(pull):
    head, base = {"ref": pull["head"], "sha": "0" * 40}, {"ref": pull.get("base", "main")}
    return pull | {"head": head, "base": base}


class GitHub:
    def __init__(self):
        self.url = None
        self.issues, self.pulls, self.requests = {}, {}, []
        self.comments, self.events, self.edits = (defaultdict(list) for _ in range(3))
        self.may_write = True
        self.interruptions = []
        """Answers that are given first, one for each request."""
        self._numbers, self._seconds = count(1), count()

    def now(self):
        return "2026-01-01T00:{:02}:{:02}Z".format(*divmod(next(self._seconds), 60))

    def issue(self, author, title, body=None, **more):
        number = next(self._numbers)
        self.issues[number] = {"number": number, "title": title, "body": body, "labels": []}
        self.issues[number] |= {"user": user(author), "state": "open", "updated_at": self.now()}
        self.issues[number] |= more
        return number

    def comment(self, who, number, body):
        self.comments[number].append({"user": user(who), "body": body})
        self.issues[number]["updated_at"] = self.now()

    def happen(self, who, number, event, **details):
        self.issues[number]["updated_at"] = when = self.now()
        self.events[number].append(
            {"actor": user(who), "event": event, "created_at": when, **details}
        )

    def label(self, who, number, name):
        self.issues[number]["labels"].append({"name": name})
        self.happen(who, number, "labeled", label={"name": name})

    def edit(self, who, number, body):
        self.issues[number] |= {"body": body, "updated_at": (when := self.now())}
        self.edits[number].insert(0, {"editedAt": when, "editor": user(who)})

    def respond(self, request):
        self.requests.append(request)
        if self.interruptions:
            return self.interruptions.pop(0)
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if request.url.path == "/api/graphql":
            return self.history(request.fields["variables"]["number"])
        here = re.fullmatch("/api/v3/(?:repos/acme/shop|repositories/7)(.*)", request.url.path)
        parts = [int(one) if one.isdecimal() else one for one in here[1].split("/")] if here else []
        query = request.url.params
        match request.method, *parts[1:]:
            case ["GET"] if here:
                return 200, {"id": 7, "full_name": "acme/shop", "default_branch": "main"}
            case "GET", "issues":
                found = [
                    one
                    for one in reversed(self.issues.values())
                    if one["state"] == query["state"]
                    and query["labels"].lower()
                    in [label["name"].lower() for label in one["labels"]]
                ]
                return self._page(request, found)
            case "GET", "issues", number if number in self.issues:
                return 200, self.issues[number]
            case "GET", "issues", number, "comments" | "events" as kind:
                return self._page(request, getattr(self, kind)[number])
            case ("POST", "pulls") | ("GET", "collaborators", _, _) if not self.may_write:
                return 403, {"message": "Resource not accessible by personal access token"}
            case "GET", "collaborators", login, "permission" if login in RIGHTS:
                return 200, {"permission": RIGHTS[login]}
            case "GET", "pulls":
                owner, _, branch = query["head"].rpartition(":")
                found = [one for one in self.pulls.values() if not owner or one["head"] == branch]
                return self._page(request, list(map(as_pull, found)))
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
            (one["head"], one["state"]) == (fields["head"], "open") for one in self.pulls.values()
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

    def _page(self, request, items):
        page = int(request.url.params.get("page", 1))
        following = str(request.url.copy_set_param("page", page + 1))
        link = f'<{following.replace("repos/acme/shop", "repositories/7")}>; rel="next"'
        headers = {"Link": link} if len(items) > page * PAGE else {}
        return 200, items[(page - 1) * PAGE : page * PAGE], headers
