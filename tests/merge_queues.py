"""Delivered branches that `merge` can take, with a suite that is quick and counts its runs."""

import asyncio
import time
from pathlib import Path

from delivered_branches import Project
from graphlemon.factory.task import Task
from graphlemon.journal import Journal, NodeRecord
from graphlemon.library import Library
from graphlemon.project import steps
from graphlemon.runs.spec import Source, Spec
from graphlemon.settings import Settings
from harness import write_files

SUITE = """\
echo run >> '{count}'
echo 'TAP version 13'
code=0 number=0
for file in tests/*.sh; do
    number=$((number + 1))
    if sh "$file"; then echo "ok $number - $file"; else echo "not ok $number - $file"; code=1; fi
done
echo "1..$number"
exit $code
"""


class Queue(Project):
    """Each of `tests/*.sh` is a test. `tests/calm.sh` fails if there is a file `storm`."""

    def __init__(self, lemon, checks=()):
        super().__init__(lemon)
        self.outside = lemon.root / "outside"
        self.outside.mkdir()
        self.settings = Settings(test="sh suite.sh", checks=list(checks))
        self.files = {
            "suite.sh": SUITE.format(count=self.outside / "count"),
            "tests/calm.sh": "test ! -e storm\n",
            ".graphlemon/config.toml": f'write_paths = ["{self.outside}"]\n',
        }
        self.commit("main", self.files, "Add the suite")

    @property
    def runs(self):
        count = self.outside / "count"
        return len(count.read_text().split()) if count.exists() else 0

    def record(self, id, branch, commit, base, **facts):
        project, unborn = steps.Project.of(self.settings), facts.pop("unborn", False)
        task = Task(text=id, stations={}, branch=branch, target=facts["target"], unborn=unborn)
        spec = Spec(
            folder=Path(self.root),
            settings=self.settings,
            library=Library.load(Path(self.root)),
            source=Source(mirror=Path("none"), base=base, author=("test", "test@example.invalid")),
            task=task,
        )
        super().record(id, branch, commit, base, **facts)
        suite = {"code": 0, "tests": {"tests/calm.sh": "passed"}}
        measured = {"suite": suite, "checks": [], "recent_commits": []}
        visits = {
            "baseline": {"verdict": "measured", "project": project.model_dump(), **measured},
            "landing": {"verdict": "landed"},
        }
        asyncio.run(self._store(id, spec, visits))

    async def _store(self, id, spec, visits):
        with Journal(self.lemon.home) as journal, journal.claim(id) as owned:
            for station, output in visits.items():
                row = NodeRecord(id, station, 1, "station", "", time.time(), "done", stamp=station)
                row.inputs, row.output = {"station": station, "round": 1}, output
                owned.save(row)
            owned.save_spec(spec.frozen())
            owned.flush()

    def join(self, id, first, second, files, own):
        """Delivers a dependant of two branches, on a merge commit that has these `files`."""
        self.git("switch", "-qc", f"graphlemon/{id}", f"graphlemon/{first}")
        self.git("merge", "-q", "--no-commit", "--no-ff", "-Xours", f"graphlemon/{second}")
        write_files(self.lemon.folder, files)
        self.git("commit", "-qam", f"Merge {first} and {second}")
        base = self.tip("HEAD")
        tip = self.commit(f"graphlemon/{id}", own, f"Step 0 of {id}\n\nGraphlemon-Run: {id}")
        self.record(id, f"graphlemon/{id}", tip, base, target=f"graphlemon/{first}")

    def merge(self, *arguments):
        return self.lemon("merge", "--json", *arguments)

    def subjects(self, commits="main"):
        return self.git("log", "--reverse", "--topo-order", "--format=%s", commits).split("\n")

    def read(self, path, commit="main"):
        return self.git("show", f"{commit}:{path}") + "\n"


def ids(ran, key):
    assert ran["result"], ran
    return [one["id"] for one in ran["result"][key]]
