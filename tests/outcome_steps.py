"""What people do with a delivered branch, as steps for real git, and asking what came of it."""

import asyncio

import pytest

from delivered_branches import Project, edited
from graphlemon.journal import Journal
from graphlemon.status.judging.pieces import keep_pieces
from graphlemon.status.judging.records import JUDGEMENTS
from graphlemon.status.looks import look_at
from graphlemon.status.outcomes import edits_of
from harness import git, write_files

A = "graphlemon/a"
CODE = "def total(prices):\n    amount = sum(prices)\n    return round(amount, 2)\n"
MENDED = CODE.replace("2)", "3)")


class Shop(Project):
    """It has delivered `a`, in two commits. A step is a method."""

    def __init__(self, lemon):
        super().__init__(lemon)
        self.count, self.store = 0, lemon.home / "stores/shop"
        source = {"base": self.tip("main"), "mirror": str(self.store)}
        changes = {"shared.txt": edited(l3="the third line")}, {"a.py": CODE}
        self.deliver("a", *changes, spec={"source": source})

    def do(self, steps):
        for step in steps.split():
            getattr(self, step)()

    def look(self, id="a", *, afresh=False):
        with Journal(self.lemon.home) as journal:
            kept = journal.memos.under(JUDGEMENTS) if afresh else {}
            for key in kept:
                journal.memos.set(key, None)
            view = asyncio.run(look_at(journal, id))
            for key, memo in kept.items():
                journal.memos.set(key, memo)
            return view

    def edits(self, *skip):
        with Journal(self.lemon.home) as journal:
            return asyncio.run(edits_of(journal, self.root, skip))

    def change(self, name, old, new):
        file = self.lemon.folder / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def save(self, message, *options):
        self.git("add", "--all")
        self.git("commit", "-qm", message, *options)

    def on_branch(self, *args):
        self.git("switch", "-q", A)
        self.git(*args)
        self.git("switch", "-q", "main")

    def elsewhere(self):
        self.count += 1
        write_files(self.lemon.folder, {f"other{self.count}.txt": f"other work {self.count}\n"})
        self.save("Other work")

    def nearby(self):
        self.count += 1
        self.change("shared.txt", f"line {9 + self.count}\n", f"nearby work {self.count}\n")
        self.save("Work in the same file")

    def overwrite(self):
        self.change("shared.txt", "the third line", "something else again")
        self.change("a.py", "round(amount", "max(amount")
        self.save("Later work on the same lines")

    def clash(self):
        self.change("shared.txt", "line 3\n", "another third\n")
        self.save("Work on the same line")

    def rename(self):
        self.git("mv", "shared.txt", "moved.txt")
        self.save("Move a file")

    def move_ours(self):
        self.git("mv", "a.py", "b.py")
        self.save("Move the new file")

    def merge(self):
        self.git("merge", "-q", "--no-ff", "--no-edit", A)

    def forward(self):
        self.git("merge", "-q", "--ff-only", A)

    def rebase(self):
        self.on_branch("rebase", "-q", "main")
        self.forward()

    def pick(self):
        self.git("cherry-pick", f"main..{A}")

    def pick_first(self):
        self.git("cherry-pick", "-x", f"{A}~")

    def pick_last(self):
        self.git("cherry-pick", "-x", A)

    def pick_reworded(self):
        for commit in (f"{A}~", A):
            self.git("cherry-pick", "-n", commit)
            self.save("In other words")

    def stage(self):
        self.git("merge", "-q", "--squash", A)

    def squash(self):
        self.stage()
        self.git("commit", "-q", "--no-edit")

    def squash_titled(self):
        self.stage()
        self.save("Step 1 of a (#12)")

    def squash_bare(self):
        self.stage()
        self.save("In other words")

    def begin_merge(self):
        self.git("merge", "-q", "--no-ff", "--no-commit", A)

    def mend(self):
        self.change("a.py", "2)", "3)")

    def add_file(self):
        write_files(self.lemon.folder, {"changelog.d/12.txt": "Totals are rounded.\n"})

    def reorder(self):
        first, second, third = CODE.splitlines(keepends=True)
        write_files(self.lemon.folder, {"a.py": first + third + second})

    def finish(self):
        self.save("In other words")

    def conflict(self, *how):
        with pytest.raises(AssertionError):
            self.git(*how or ("merge", A))
        assert self.git("diff", "--name-only", "--diff-filter=U") == "shared.txt"

    def conflict_squash(self):
        self.conflict("merge", "--squash", A)

    def keep_both(self):
        write_files(self.lemon.folder, {"shared.txt": edited(l3="another third\nthe third line")})

    def keep_theirs(self):
        write_files(self.lemon.folder, {"shared.txt": edited(l3="another third")})

    def blend(self):
        write_files(self.lemon.folder, {"shared.txt": edited(l3="another third line")})

    def add(self):
        self.commit(A, {"a.py": MENDED}, "Round to three places")

    def amend(self, *options):
        self.git("switch", "-q", A)
        self.mend()
        self.git("commit", "-qa", "--amend", *options or ["--no-edit"])
        self.git("switch", "-q", "main")

    def amend_reworded(self):
        self.amend("-m", "In other words")

    def reword(self):
        self.on_branch("commit", "-q", "--amend", "-m", "In other words")

    def update(self):
        self.on_branch("merge", "-q", "--no-edit", "main")

    def revise(self):
        self.deliver("again", {"more.py": "def more():\n    return 'revised'\n"}, revises="a")

    def resolver(self):
        """As `graphlemon merge` does when an agent has resolved a conflict."""
        write_files(self.lemon.folder, {"shared.txt": edited(l3="resolved")})
        self.git("checkout", A, "--", "a.py")
        self.save("Step 1 of a\n\nGraphlemon-Run: a")
        with Journal(self.lemon.home) as journal:
            journal.memos.set("merged/a", {"tip": self.tip(A), "commit": self.tip("main")})

    def revert(self):
        self.git("revert", "--no-edit", "HEAD")

    def revert_merge(self):
        self.git("revert", "--no-edit", "-m", "1", "HEAD")

    def undo(self):
        self.change("shared.txt", "the third line", "line 3")
        self.git("rm", "-q", "a.py")
        self.save("Back that out")

    def redo(self):
        self.change("shared.txt", "line 3\n", "the third line\n")
        write_files(self.lemon.folder, {"a.py": CODE})
        self.save("Bring it back")

    def reset(self):
        self.git("reset", "-q", "--hard", "HEAD~")

    def delete(self):
        self.git("branch", "-qD", A)

    def rename_branch(self):
        self.git("branch", "-m", A, "mine")

    def empty_branch(self):
        self.git("branch", "-f", A, "main")

    def stored(self):
        """As a run's own store has its commits."""
        git(self.lemon.root, "clone", "-q", "--bare", self.root, str(self.store))

    def retained(self):
        """As retention leaves a run whose commits it drops."""
        with Journal(self.lemon.home) as journal:
            asyncio.run(keep_pieces(journal, journal.run("a")))

    def prune(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "-q", "--prune=now")
