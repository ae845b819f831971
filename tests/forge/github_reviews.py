"""The reviews of the stand-in for GitHub."""

from collections import defaultdict
from itertools import count

# By the names that `Hosted.review` takes for Gitea.
STATES = {"COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "APPROVED": "APPROVED"}


def user(login):
    return login and {"login": login, "id": 1, "type": "Bot" if "[bot]" in login else "User"}


class Reviews:
    def __init__(self, now):
        self.reviews, self.comments = defaultdict(list), defaultdict(list)
        self.resolved = set()
        """The id of the first comment of each such thread."""
        self._now, self._review_ids, self._comment_ids = now, count(1), count(1)

    def review(self, who, number, body, event="COMMENT", comments=()):
        """Gives its id. A removed line is negative. A PENDING one is listed, as to its author."""
        id = next(self._review_ids)
        url = f"https://github.invalid/acme/shop/pull/{number}#pullrequestreview-{id}"
        made = {"id": id, "user": user(who), "body": body, "state": "PENDING", "html_url": url}
        self.reviews[number].append(made)
        for path, line, text in comments:
            place = {"path": path, "line": abs(line), "original_line": abs(line)}
            place |= {"side": "RIGHT" if line > 0 else "LEFT", "diff_hunk": "@@ -1 +1 @@"}
            self._comment(who, number, id, text, place)
        if event != "PENDING":
            self.submit(number, id, event)
        return id

    def submit(self, number, id, event="COMMENT"):
        self.find(number, id).update(state=STATES[event], submitted_at=self._now())

    def find(self, number, id):
        return next(one for one in self.reviews[number] if one["id"] == id)

    def reply(self, who, number, first, text):
        """A reply is a review of its own, with no body. Only a first comment takes one."""
        for one in self.comments[number]:
            if one["id"] == first and "in_reply_to_id" not in one:
                review = self.review(who, number, "")
                return self._comment(who, number, review, text, one | {"in_reply_to_id": first})
        return None

    def threads(self, variables, size):
        firsts = [one for one in self.comments[variables["number"]] if "in_reply_to_id" not in one]
        start = int(variables["after"] or 0)
        nodes = [
            {
                "isResolved": one["id"] in self.resolved,
                "comments": {"nodes": [{"id": one["node_id"]}]},
            }
            for one in firsts[start : start + size]
        ]
        page = {"hasNextPage": len(firsts) > start + size, "endCursor": str(start + size)}
        pull = {"reviewThreads": {"pageInfo": page, "nodes": nodes}}
        return 200, {"data": {"repository": {"pullRequest": pull}}}

    def reviewers(self, number, writers):
        logins = [one["user"] and one["user"]["login"] for one in self.reviews[number]]
        nodes = [
            {"authorCanPushToRepository": login in writers, "author": login and {"login": login}}
            for login in logins
        ]
        return 200, {"data": {"repository": {"pullRequest": {"reviews": {"nodes": nodes}}}}}

    def _comment(self, who, number, review, text, place):
        id = next(self._comment_ids)
        made = place | {"id": id, "node_id": f"PRRC_{id}", "pull_request_review_id": review}
        made |= {"user": user(who), "body": text, "created_at": self._now()}
        made["html_url"] = f"https://github.invalid/acme/shop/pull/{number}#discussion_r{id}"
        self.comments[number].append(made)
        return made
