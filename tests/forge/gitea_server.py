"""A real Gitea on loopback, with SQLite."""

import os
import re
import socket
import subprocess
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx

from programs import program
from watching import until

PASSWORD = "only-for-this-test"
SCOPES = ("write:repository", "write:issue")

# Lists are cut into pages of two, so that every one of them has several.
CONFIG = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[repository]
; Actions is off in a repository until `Runner` turns it on.
DEFAULT_REPO_UNITS = repo.code,repo.releases,repo.issues,repo.pulls,repo.wiki,repo.projects
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """Its users are named for what they may do in each repository that `repository` makes."""

    def __init__(self, url, admin_token):
        self.url, self.tokens, self._made = url, {"root": admin_token}, 0
        self._client = httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60)

    def add_user(self, name):
        fields = {"email": f"{name}@example.invalid", "must_change_password": False}
        self.ask("root", "POST", "/admin/users", username=name, password=PASSWORD, **fields)
        self.tokens[name] = self.new_token(name, *SCOPES)

    def new_token(self, user, *scopes):
        fields = {"name": uuid.uuid4().hex, "scopes": scopes}
        made = self._client.post(f"/users/{user}/tokens", json=fields, auth=(user, PASSWORD))
        return made.raise_for_status().json()["sha1"]

    def ask(self, user, method, path, /, **fields):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        answer = self._client.request(method, path, json=fields or None, headers=headers)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def forward(self, request):
        """Its answer to a request that a server of the test's has received in its place."""
        url = self.url + request.url.raw_path.decode()
        headers = {"Authorization": request.headers["authorization"]}
        return self._client.request(request.method, url, json=request.fields, headers=headers)

    def render(self, hosted, text):
        fields = {"Text": text, "Mode": "comment", "Context": f"/{hosted.name}"}
        path = f"/repos/{hosted.name}/markdown"
        return self._client.post(path, json=fields, auth=("owner", PASSWORD)).text

    def repository(self, owner="owner", private=True):
        self._made += 1
        name = f"shop{self._made}"
        self.ask("root", "POST", f"/admin/users/{owner}/repos", name=name, private=private)
        hosted = Hosted(self, f"{owner}/{name}")
        if owner == "owner":
            hosted.ask("owner", "PUT", "/collaborators/writer", permission="write")
            hosted.ask("owner", "PUT", "/collaborators/reader", permission="read")
        return hosted


@dataclass
class Hosted:
    gitea: Gitea
    name: str

    @property
    def url(self):
        return f"{self.gitea.url}/{self.name}.git"

    def url_for(self, user):
        return self.url.replace("://", f"://{user}:{PASSWORD}@")

    def ask(self, user, method, path, /, **fields):
        return self.gitea.ask(user, method, f"/repos/{self.name}{path}", **fields)

    def issue(self, user, title, body=""):
        return self.ask(user, "POST", "/issues", title=title, body=body)["number"]

    def comment(self, user, number, body):
        self.ask(user, "POST", f"/issues/{number}/comments", body=body)

    def review(self, user, number, body, event="COMMENT", comments=()):
        """`event` is also APPROVED, REQUEST_CHANGES or PENDING. A removed line is negative."""
        placed = [
            {"path": path, "new_position" if line > 0 else "old_position": abs(line), "body": text}
            for path, line, text in comments
        ]
        path = f"/pulls/{number}/reviews"
        return self.ask(user, "POST", path, body=body, event=event, comments=placed)["id"]

    def status(self, commit, context, state, description="", **more):
        fields = {"context": context, "state": state, "description": description}
        self.ask("owner", "POST", f"/statuses/{commit}", **fields, **more)

    def comments(self, number):
        """Those in the conversation and on lines, oldest first. Only the latter have a `path`."""
        found = self.ask("owner", "GET", f"/issues/{number}/comments")
        for review in self.ask("owner", "GET", f"/pulls/{number}/reviews"):
            found += self.ask("owner", "GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        return sorted(found, key=lambda one: one["id"])

    def resolve(self, user, comment):
        """Resolves the thread that begins with this comment, which only the page can do."""
        with httpx.Client(base_url=self.gitea.url, trust_env=False, timeout=60) as browser:

            def post(path, **form):
                browser.get("/user/login")
                return browser.post(path, data=form | {"_csrf": browser.cookies["_csrf"]})

            post("/user/login", user_name=user, password=PASSWORD)
            path = f"/{self.name}/issues/resolve_conversation"
            post(path, origin="diff", action="Resolve", comment_id=comment).raise_for_status()

    def pulls(self):
        return self.ask("owner", "GET", "/pulls?state=all")


class Runner:
    """Takes a repository's jobs as a runner of Actions does, and reports what it is told to."""

    def __init__(self, hosted):
        self._url, self._headers = f"{hosted.gitea.url}/api/actions/runner.v1.RunnerService", {}
        hosted.ask("owner", "PATCH", "", has_actions=True)
        token = hosted.ask("owner", "POST", "/actions/runners/registration-token")["token"]
        made = self._call("Register", name="runner", token=token, labels=["any"])["runner"]
        self._headers = {"x-runner-uuid": made["uuid"], "x-runner-token": made["token"]}

    def finish_next(self, result, log):
        id = until(lambda: self._call("FetchTask").get("task"), 120, every=0.1)["id"]
        now = datetime.now(UTC).isoformat()
        self._call("UpdateLog", taskId=id, rows=[{"time": now, "content": log}], noMore=True)
        self._call("UpdateTask", state={"id": id, "result": f"RESULT_{result}", "stoppedAt": now})

    def _call(self, method, **fields):
        options = {"headers": self._headers, "trust_env": False, "timeout": 60}
        return httpx.post(f"{self._url}/{method}", json=fields, **options).raise_for_status().json()


@contextmanager
def running_gitea(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "app.ini").write_text(CONFIG.format(folder=folder, port=port))
    command = [program("gitea"), "--config", folder / "app.ini"]
    place = {"cwd": folder, "env": {"HOME": str(folder), "PATH": os.environ["PATH"]}}
    subprocess.run([*command, "migrate"], check=True, capture_output=True, **place)
    admin = f"admin user create --admin --username root --password {PASSWORD} --access-token"
    admin += " --email root@example.invalid --must-change-password=false"
    said = subprocess.check_output([*command, *admin.split()], text=True, **place)
    gitea = Gitea(f"http://127.0.0.1:{port}", re.search(r"\b[0-9a-f]{40}\b", said)[0])

    def answers():
        assert server.poll() is None, "Gitea has stopped"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **place) as server:
        try:
            until(answers, 120)
            for name in ("owner", "writer", "reader"):
                gitea.add_user(name)
            yield gitea
        finally:
            server.kill()
