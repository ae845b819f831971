"""Times `report` and `show` in a repository with 1,000 deliveries. See docs/outcomes.md."""

import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from delivered_branches import Project
from harness import Lemon, isolated_lemon

TASKS = 1000
FATES = ["forward"] * 4 + ["squash"] * 8 + ["bare"] * 2 + ["edit"] * 3 + ["drop"] * 2 + ["revert"]
WAITING = 20
PROMPTS = "x" * 60_000
"""A spec is this large until retention trims it, as it has all but the last hundred."""


class Importer:
    """Writes commits for `git fast-import`."""

    def __init__(self) -> None:
        self.text, self.marks = list[str](), 0

    def commit(self, branch: str, parent: str, message: str, files: dict[str, str]) -> str:
        self.marks += 1
        who = f"committer A <a@example.com> {1_700_000_000 + self.marks} +0000"
        lines = [f"commit refs/heads/{branch}", f"mark :{self.marks}", who, _data(message)]
        lines.append(f"from {parent}")
        lines += [f"M 644 inline {path}\n{_data(text)}" for path, text in files.items()]
        self.text.append("\n".join(lines) + "\n")
        return f":{self.marks}"


def _data(text: str) -> str:
    return f"data {len(text)}\n{text}"


def fill(project: Project) -> None:
    """Each task adds 20 lines to one of 50 modules, a test file, and a line to the changelog.

    Those that wait leave the changelog alone, or each pair of them would conflict.
    """
    importer, tip, files, made = Importer(), project.tip("main"), dict[str, str](), []
    for n in range(TASKS):
        id, module, test = f"t{n}", f"src/m{n % 50}.py", f"tests/test_{n}.py"
        fate = "wait" if n >= TASKS - WAITING else FATES[n % len(FATES)]
        code = "".join(f"value_{n}_{line} = compute({line})\n" for line in range(20))
        added = {module: code, test: f"assert value_{n}_0\n", "NEWS.md": f"- Task {n}\n"}
        added = {module: code, test: added[test]} if fate == "wait" else added
        before = {path: files.get(path, "") for path in added}
        ours = {path: before[path] + text for path, text in added.items()}
        message = f"Do task {n}\n\nGraphlemon-Run: {id}\n"
        commit = importer.commit(f"graphlemon/{id}", tip, message, ours)
        made.append((id, commit, tip, fate))
        if fate == "forward":
            tip, files = commit, files | ours
        elif fate not in ("drop", "wait"):
            ours[test] += "assert checked_by_a_person\n" * (fate == "edit")
            words = "In other words" if fate == "bare" else f"Squash\n\n{message}"
            tip = importer.commit("main", tip, words, ours)
            tip = importer.commit("main", tip, "Undo", before) if fate == "revert" else tip
            files |= before if fate == "revert" else ours
        tip = importer.commit("main", tip, "Other work", {f"other/{n % 50}.txt": f"work {n}\n"})
    marks = project.lemon.root / "marks"
    command = ["git", "fast-import", "--quiet", f"--export-marks={marks}"]
    subprocess.run(command, input="".join(importer.text).encode(), cwd=project.root, check=True)
    project.git("reset", "-q", "--hard")
    ids = dict(line.split() for line in marks.read_text().splitlines())
    for n, (id, commit, base, _) in enumerate(made):
        spec = {"prompts": PROMPTS if n >= TASKS - 100 else ""}
        facts = {"target": "main", "days_ago": (TASKS - n) / 10, "spec": spec}
        project.record(id, f"graphlemon/{id}", ids[commit], ids.get(base, base), **facts)
    project.git("branch", "-qD", *(f"graphlemon/{id}" for id, *_, fate in made if fate != "wait"))
    print(dict(Counter(fate for *_, fate in made)))


def timed(lemon: Lemon, label: str, *args: str) -> str:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.perf_counter(), cpu()
    command = [sys.executable, "-m", "graphlemon", *args, "--json"]
    output = subprocess.run(command, cwd=lemon.folder, check=True, capture_output=True).stdout
    print(f"{label:<32}{time.perf_counter() - began:6.2f} s, {cpu() - used:6.2f} s of Python's CPU")
    return output.decode()


def main(lemon: Lemon) -> None:
    project = Project(lemon)
    fill(project)
    timed(lemon, "show, with no earlier look", "show", "t984")
    first = json.loads(timed(lemon, "report, the first", "report"))["outcomes"]
    timed(lemon, "report, with nothing new", "report")
    project.commit("main", {"NEWS.md": (lemon.folder / "NEWS.md").read_text() + "- More\n"})
    assert json.loads(timed(lemon, "report, after a new commit", "report"))["outcomes"] == first
    timed(lemon, "show", "show", "t4")
    print(first[0]["by_readiness"]["ready"], f"Load: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with isolated_lemon() as lemon:
        main(lemon)
