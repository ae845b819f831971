"""Line endings and byte order marks stay, unless the task changes them."""

import pytest

from graphlemon.workspace import checkout
from graphlemon.workspace.job_actions import JobActions

CRLF, LF, BOM = "a\r\nb\r\n", "a\nb\n", "\ufeff"
EDITED, EDITED_CRLF = "a\nB\nc\n", "a\r\nB\r\nc\r\n"
WRITE = None
SED = r"sed -i 's/\r$//' f.txt"

# The old text, the new one, the shell line that made it, the task, and what is committed.
ROWS = {
    "rewritten": (CRLF, EDITED, WRITE, "", EDITED_CRLF),
    "rewritten as it was": (CRLF, LF, WRITE, "", CRLF),
    "by a here-document": (CRLF, EDITED, "cat > f.txt <<E", "", EDITED_CRLF),
    "by a script": (CRLF, EDITED, "python edit.py", "", EDITED_CRLF),
    "after a look at the endings": (CRLF, EDITED, r"grep -c $'\r' f.txt", "", EDITED_CRLF),
    "appended to": (CRLF, CRLF + "c\n", "echo c >> f.txt", "", CRLF + "c\r\n"),
    "no last newline": (CRLF, "a\nb\nc", WRITE, "", CRLF + "c"),
    "mixed": ("a\r\nb\nc\r\nd", "0\na\nb\nC\nd\ne", WRITE, "", "0\r\na\r\nb\nC\r\nd\r\ne"),
    "to CRLF": (LF, EDITED_CRLF, WRITE, "", EDITED),
    "one CRLF among LF": (LF, LF + "c\r\n", WRITE, "", LF + "c\r\n"),
    "a mark": (BOM + CRLF, EDITED, WRITE, "", BOM + EDITED_CRLF),
    "binary": ("\0\r\n", "\0\n1", WRITE, "", "\0\n1"),
    "told to keep them": (CRLF, EDITED, WRITE, "Change f.txt, and keep its CRLF.", EDITED_CRLF),
    "told that they stay": (CRLF, LF, WRITE, "Line endings must not change.", CRLF),
    "a task about its input": (CRLF, EDITED, WRITE, "f.txt accepts CRLF input.", EDITED_CRLF),
    "about what it reads": (CRLF, EDITED, WRITE, "Convert CRLF to LF in the input.", EDITED_CRLF),
    "only described": (CRLF, EDITED, WRITE, "Change f.txt, which uses CRLF.", EDITED_CRLF),
    "converted by sed": (CRLF, LF, SED, "", LF),
    "converted by sed, and edited": (CRLF, EDITED, SED, "", EDITED),
    "converted by a formatter": (CRLF, LF, "prettier --write .", "", LF),
    "converted by Write": (CRLF, LF, WRITE, "Convert f.txt to LF.", LF),
    "and edited": (CRLF, EDITED, WRITE, "Add c to f.txt. Give it Unix line endings.", EDITED),
    "keeping the rest": (CRLF, EDITED, WRITE, "Convert f.txt to LF, and keep the rest.", EDITED),
    "in another language": (CRLF, LF, WRITE, "f.txtの改行をLFに", LF),
    "converted to CRLF": (LF, EDITED_CRLF, WRITE, "*.txt must use CRLF", EDITED_CRLF),
    "the mark removed": (BOM + CRLF, EDITED, WRITE, "Remove the BOM of f.txt", EDITED_CRLF),
}


async def committed(project, old, new, actions):
    project.commit(old)
    store, base = await project.mirror()
    async with checkout(store, base) as worktree:
        project.write(new, worktree.path)
        taken = await project.snapshot(worktree, base, actions=actions)
    return [(await store.read(taken.commit, path)).decode() for path in new]


@pytest.mark.parametrize(("old", "new", "line", "task", "right"), ROWS.values(), ids=ROWS)
async def test_endings_stay_unless_they_are_changed_on_purpose(
    project, old, new, line, task, right
):
    actions = JobActions(task, [line]) if line else JobActions(task, edited=["/the/worktree/f.txt"])
    assert await committed(project, {"f.txt": old}, {"f.txt": new}, actions) == [right]


@pytest.mark.parametrize(("task", "commands"), [("Convert f.txt to LF.", []), ("", [SED])])
async def test_converting_one_file_leaves_another_alone(project, task, commands):
    old, new = {"f.txt": CRLF, "g.txt": CRLF}, {"f.txt": LF, "g.txt": EDITED}
    actions = JobActions(task, commands, ["f.txt", "g.txt"])
    assert await committed(project, old, new, actions) == [LF, EDITED_CRLF]


async def test_a_commands_output_is_taken_as_it_is(project):
    actions = JobActions(by_agent=False)
    assert await committed(project, {"f.txt": CRLF}, {"f.txt": EDITED}, actions) == [EDITED]
