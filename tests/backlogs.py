"""Backlogs of cheap tasks, each of which writes one page and is ready."""

import graphlemon
from graphlemon.journal import Journal
from shop import DONE, PASS, small
from watching import until


def plan(*tasks, **more):
    """Each task is its name, and then those of the tasks that it comes after."""
    split = (one.split() for one in tasks)
    made = [{"title": name, "text": f"Write {name}.", "after": after} for name, *after in split]
    return {"tasks": made, **more}


def writes(name, command=None, **turn):
    proof = {"id": "R1", "proof": "review", "text": "It is written."}
    return {
        "planner@1/:draw": [small(title=f"Write {name}", requirements=[proof])[0] | turn],
        "coder@1/writer": [{"bash": command or f"echo {name} > {name}.md"}, DONE],
        "*validator*/review*": PASS,
    }


def submit(lemon, tasks, runs, **options):
    script = lemon.script({"runs": runs})[1]
    given = {"repo": lemon.folder, "id": "b", "script": script, "test": "true"} | options
    return graphlemon.submit(backlog=tasks, **given)


def at_rest(lemon, status, seconds=200):
    """The backlog, once nothing more will happen to it without a person."""
    with Journal(lemon.home) as journal:

        def is_at_rest():
            entries = journal.queue.entries()
            return all(one.status == "waiting" and not one.answered for one in entries)

        until(lambda: is_at_rest() and is_at_rest(), seconds, every=0.1)
    view = graphlemon.show("b")
    assert view.status == status, (view.failures, view.waiting, view.result)
    return view


def states(view):
    return {task["title"]: task["status"] for task in view.result["tasks"]}


def pages(git, ref):
    return [name for name in git("ls-tree", "--name-only", ref).split() if name.endswith(".md")]
