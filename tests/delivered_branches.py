"""Real branches with the journal's rows of the runs that delivered them, and no run made."""

import asyncio
import time

from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.status.branches import branches_of
from harness import write_files

LINES = "".join(f"line {number}\n" for number in range(1, 31))


def edited(**lines):
    """`LINES` with some changed, as in `edited(l3="three")`."""
    text = LINES
    for name, new in lines.items():
        text = text.replace(f"line {name[1:]}\n", f"{new}\n")
    return text


class Project:
    def __init__(self, lemon):
        self.lemon, self.git, self.root = lemon, lemon.git, str(lemon.folder.resolve())
        lemon.repository({"shared.txt": LINES})

    def commit(self, branch, files, message="A person's own", start=None):
        self.git("switch", "-q", *(["-c", branch, start] if start else [branch]))
        write_files(self.lemon.folder, files)
        self.git("add", "--all")
        self.git("commit", "-qm", message)
        self.git("switch", "-q", "main")
        return self.tip(branch)

    def tip(self, branch):
        return self.git("rev-parse", branch)

    def deliver(self, id, *changes, on="main", revises=None, **facts):
        """Makes a commit of each change. By default there is one, which adds a file."""
        branch, start = f"graphlemon/{revises or id}", None if revises else on
        base = self.tip(start or branch)
        for number, files in enumerate(changes or [{f"{id}.txt": id}]):
            message = f"Step {number} of {id}\n\nGraphlemon-Run: {id}"
            self.commit(branch, files, message, None if number else start)
        self.record(id, branch, self.tip(branch), base, revises=revises, **{"target": on} | facts)

    def record(self, id, branch, commit, base, *, readiness="ready", days_ago=0, **facts):
        at, kind = time.time() - days_ago * 86400, facts.pop("kind", "task")
        result = {"readiness": readiness, "summary": f"It does {id}.", **facts.pop("result", {})}
        run = RunRecord(id, kind, f"Do {id}", at, False, status=Status.DONE, ended_at=at)
        run.repo, run.branch, run.commit, run.result = self.root, branch, commit, result
        spec = {"settings": {}, "folder": self.root, "source": {"base": base}}
        revises, spec = facts.pop("revises", None), spec | facts.pop("spec", {})
        if kind == "task":
            spec["task"] = {"land": "branch", "revises": revises and {"run_id": revises}, **facts}
        with Journal(self.lemon.home) as journal, journal.create(run, spec):
            pass

    def branches(self, **options):
        with Journal(self.lemon.home) as journal:
            return {one.id: one for one in asyncio.run(branches_of(journal, self.root, **options))}
