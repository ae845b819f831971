"""The statuses, check runs and Actions of the stand-in for GitHub."""

from collections import defaultdict
from itertools import count

UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")
FORBIDDEN = 403, {"message": "Resource not accessible by personal access token"}


class Ci:
    def __init__(self):
        self.store_url, self.store_requests = None, []
        """Logs are kept on another server."""
        self.statuses, self.check_runs, self.runs = defaultdict(dict), defaultdict(list), []
        self.logs, self.annotations = {}, defaultdict(list)
        self.denied = set()
        """Which of "statuses", "checks" and "actions" the token may not read."""
        self._ids = count(1)

    def status(self, commit, context, state, description="", **more):
        made = {"id": next(self._ids), "context": context, "state": state}
        self.statuses[commit][context] = made | {"description": description or None} | more

    def check_run(self, commit, name, state, app="some-ci", suite=0, **output):
        """Gives its id. `state` is a conclusion, or the status of one that has none yet."""
        made = {"id": next(self._ids), "name": name, "app": {"slug": app}, "output": output}
        made |= {"check_suite": {"id": suite}, "html_url": f"https://github.invalid/{made['id']}"}
        if state in UNFINISHED:
            made |= {"status": state, "conclusion": None}
        else:
            made |= {"status": "completed", "conclusion": state}
        self.check_runs[commit].insert(0, made)
        return made["id"]

    def job(self, commit, name, state, log=None, workflow=1, event="pull_request"):
        """A new run of a workflow, with one job. `log` is text, or a list of pieces of bytes."""
        run = next(self._ids)
        about = {"workflow_id": workflow, "event": event, "head_sha": commit}
        self.runs.insert(0, {"id": run, "check_suite_id": run} | about)
        id = self.check_run(commit, name, state, "github-actions", run)
        if log is not None:
            self.logs[id] = [log.encode()] if isinstance(log, str) else log
        return id

    def route(self, request, page):
        match request.url.path.split("/")[::-1]:
            case "status", commit, *_:
                found = list(self.statuses[commit].values())
                return self._if_allowed("statuses", page(request, found, "statuses"))
            case "check-runs", commit, *_:
                found = self.check_runs[commit]
                return self._if_allowed("checks", page(request, found, "check_runs"))
            case "annotations", id, *_:
                return self._if_allowed("checks", page(request, self.annotations[int(id)]))
            case "runs", *_:
                found = [x for x in self.runs if x["head_sha"] == request.url.params["head_sha"]]
                return self._if_allowed("actions", page(request, found, "workflow_runs"))
            case "jobs", run, *_:
                found = [
                    {key: one[key] for key in ("id", "name", "status", "conclusion", "html_url")}
                    for of_commit in self.check_runs.values()
                    for one in of_commit
                    if one["check_suite"]["id"] == int(run)
                ]
                return self._if_allowed("actions", page(request, found, "jobs"))
            case "logs", id, *_ if int(id) in self.logs:
                moved = 302, None, {"Location": f"{self.store_url}/{id}?signature=made-up"}
                return self._if_allowed("actions", moved)
        return None

    def store(self, request):
        self.store_requests.append(request)
        return 200, iter(self.logs[int(request.url.path[1:])])

    def _if_allowed(self, right, answer):
        return FORBIDDEN if right in self.denied else answer
