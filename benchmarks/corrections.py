"""Times a task's look for people's edits, after 1,000 deliveries. See docs/lessons.md."""

import asyncio
import os
import time

from outcomes import Lemon, Project, fill, isolated_lemon

from graphlemon.journal import Journal, RunRecord
from graphlemon.runs.writers_edits import writers_edits
from graphlemon.workspace import Repository


def main(lemon: Lemon) -> None:
    project, known = Project(lemon), set[str]()
    fill(project)
    task, git = (
        RunRecord("next", "task", "", 0, False, repo=project.root),
        Repository(lemon.folder).git,
    )

    def look(label: str) -> None:
        with Journal(lemon.home) as journal:
            began = time.perf_counter()
            found = asyncio.run(writers_edits(journal, task, git, "A", known.__contains__))
        print(f"{label:<24}{time.perf_counter() - began:6.2f} s, {len(found)} new corrections")
        known.update(one.key for one in found)

    look("the first")
    look("with nothing new")
    project.commit("main", {"other/0.txt": "More.\n"})
    look("after a new commit")
    print(f"Load: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with isolated_lemon() as lemon:
        main(lemon)
