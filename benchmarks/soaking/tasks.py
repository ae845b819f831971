"""Small real tasks: each adds a command to a shell project, whose tests cost almost nothing."""

from dataclasses import dataclass
from pathlib import Path

import graphlemon
from graphlemon.agents.scripted import Script
from harness import git, write_files
from shop import DONE, PASS

_TASKS_PER_REPOSITORY = 20
TEST = "sh run-tests.sh"
_RUNNER = """\
echo "TAP version 13"
for test in ${1:-tests/*.sh}; do
  if sh "$test"; then echo "ok - $test"; else echo "not ok - $test"; failed=1; fi
done
exit ${failed:-0}
"""
_FILES = {
    "run-tests.sh": _RUNNER,
    "bin/hello.sh": "echo hello\n",
    "tests/hello.sh": '[ "$(sh bin/hello.sh)" = hello ]\n',
}


@dataclass(frozen=True)
class Task:
    number: int
    root: Path

    @property
    def id(self):
        return f"t{self.number}"

    @property
    def repository(self):
        return self.root / f"project{self.number // _TASKS_PER_REPOSITORY}"

    @property
    def merges(self):
        return self.number % 3 == 0

    @property
    def branch(self):
        return "main" if self.merges else f"graphlemon/{self.id}"

    @property
    def files(self):
        """The change, and then its acceptance test."""
        command = f"bin/add{self.number}.sh"
        test = f'[ "$(sh {command} 1000)" = {1000 + self.number} ]\n'
        return {command: f"echo $(($1 + {self.number}))\n", f"tests/add{self.number}.sh": test}

    @property
    def _text(self):
        return f"Ticket #{self.number}: write a command that adds {self.number} to its argument."

    def make_repository(self):
        if not self.repository.exists():
            write_files(self.repository, _FILES)
            git(self.repository, "init", "-q", "-b", "main")
            git(self.repository, "add", "-A")
            git(self.repository, "commit", "-q", "-m", "Start")
        return self.repository

    def arguments(self):
        return [self._text, "--id", self.id, "--test", TEST]

    def submit(self):
        land = "merge" if self.merges else "branch"
        graphlemon.submit(self._text, repo=self.make_repository(), id=self.id, test=TEST, land=land)

    def script(self):
        (command, code), (test, proof) = self.files.items()
        prd = {
            "title": f"Add {command}",
            "summary": "A command that adds.",
            "interface": f"sh {command} NUMBER",
            "requirements": [{"id": "R1", "proof": "test", "text": "It prints the sum."}],
            "risk": "low",
        }
        covered = [{"requirement": "R1", "ids": [test]}]
        benchmark = {"files": [test], "command": f"{TEST} {test}", "tests": covered}
        # As a Coder does that starts a server and forgets it.
        stray = [{"bash": "sh -c 'sleep 3000 &' >&- 2>&-"}] * (self.number % 4 == 1)
        nodes = {
            "planner@1/:draw": [{"answer": {"size": "small", "prd": prd}}],
            "planner@1/benchmark": [{"write": test, "content": proof}, {"answer": benchmark}],
            "coder@1/writer": [{"write": command, "content": code}, *stray, DONE],
            "validator@1/fold_tests": [
                {"answer": {"summary": "They stay in a file of their own."}}
            ],
            "validator@1/review": PASS,
        }
        return Script(nodes=nodes)
