"""A backlog as text for people: its plan, and how far its tasks have got."""

from collections.abc import Iterator

from graphlemon.cli.output import MARKS, Line, money, one_line, table
from graphlemon.factory.backlog import graph
from graphlemon.factory.concerns import words
from graphlemon.graph.data import Json
from graphlemon.status.views import RunView
from graphlemon.text import head

_MOST_LEFT_OUT = 30


def plan_lines(view: RunView) -> Iterator[Line]:
    """The tasks in their order, and all that was decided for the author."""
    tasks, numbers = view.result["tasks"], _numbers(view.result)
    count = f"{len(tasks)} task{'s' * (len(tasks) != 1)}"
    yield Line((one_line(view.title), "bold"), f": {count}", prefix="")
    for number, task in enumerate(tasks, 1):
        after = ", ".join(str(numbers[title]) for title in task["after"])
        label = f"{number:>{len(str(len(tasks))) + 2}}. "
        yield Line(one_line(task["title"]), (after and f"  (after {after})", "dim"), prefix=label)
    yield Line()
    yield from _left_out(view)
    yield from _questions(view)


def progress_lines(view: RunView) -> Iterator[Line]:
    """A table of the tasks, where one that does not go has the reason under it."""
    tasks, numbers = view.result["tasks"], _numbers(view.result)
    if is_dry_run(view) or not tasks:
        yield from plan_lines(view)
        return
    rows: list[tuple[str, ...]] = [("TASK", "STATUS", "READINESS", "BRANCH", "COST", "TITLE")]
    for task in tasks:
        where = one_line(task["pull_request"] or task["branch"] or "")
        facts = words(task["readiness"]), where, money(task["cost_usd"])
        rows.append((task["id"], task["status"], *facts, head(one_line(task["title"]), 72)))
    heading, *lines = table(rows).split("\n")
    yield Line(heading)
    for task, line in zip(tasks, lines, strict=True):
        yield Line((line, MARKS.get(task["status"], ("", ""))[1]))
        parents = (tasks[numbers[title] - 1] for title in task["after"])
        awaited = ", ".join(one["id"] for one in parents if one["status"] != "done")
        if why := (awaited and task["status"] != "done" and f"After {awaited}.") or task["detail"]:
            yield Line(one_line(why), prefix="  | ")
        if task["has_run"] and task["status"] in ("failed", "waiting"):
            yield Line("  $ ", (f"graphlemon show {task['id']}", "bold"))
    yield Line()
    yield from _left_out(view)
    yield from _questions(view)


def news(before: Json, now: Json) -> Iterator[str]:
    """A line for each task whose state differs between two of a backlog's results."""
    known = {task.get("id"): task.get("status") for task in (before or {}).get("tasks", ())}
    for task in (now or {}).get("tasks", ()):
        if task.get("status", "pending") not in ("pending", known.get(task.get("id"))):
            facts = task["id"], head(one_line(task["title"]), 72), one_line(task["detail"])
            yield "  ".join(filter(None, [f"{task['status']:<8}", *facts]))


def is_dry_run(view: RunView) -> bool:
    return "budget" not in view.result


def _numbers(plan: Json) -> dict[str, int]:
    return {task["title"]: number for number, task in enumerate(plan["tasks"], 1)}


def _left_out(view: RunView) -> Iterator[Line]:
    if not (left_out := view.result["left_out"]):
        return
    yield Line(("Left out", "bold"))
    for one in left_out[:_MOST_LEFT_OUT]:
        text = head(one_line(one["text"]), 80)
        yield Line(text, (f"  ({one_line(one['reason'])})", "dim"), prefix="  - ")
    if more := len(left_out[_MOST_LEFT_OUT:]):
        yield Line(f"  And {more:,} more: graphlemon show {view.id} --json")
    yield Line()


def _questions(view: RunView) -> Iterator[Line]:
    numbers, questions = _numbers(view.result), view.result["questions"]
    settled = [one for one in questions if one["answer"] or one["assumption"]]
    if settled:
        yield Line(("Answered and assumed", "bold"))
        for one in settled:
            yield Line(_unbroken(one["question"]), prefix=f"  Task {numbers[one['task']]}: ")
            label = "    Answer: " if one["answer"] else "    Assumed: "
            yield Line(_unbroken(one["answer"] or one["assumption"]), prefix=label)
        yield Line()
    closed = {node.path for node in view.nodes if node.status in ("done", "failed")}
    open_by_task: dict[int, list[str]] = {}
    for one in questions:
        if one not in settled and graph.question_node(numbers[one["task"]]) not in closed:
            open_by_task.setdefault(numbers[one["task"]], []).append(one["question"])
    if not open_by_task:
        return
    yield Line(("Open questions", "yellow"), ", each of which holds its task and those after that")
    for number, texts in sorted(open_by_task.items()):
        yield from (Line(_unbroken(text), prefix=f"  Task {number}: ") for text in texts)
        if not is_dry_run(view):
            command = f"graphlemon answer {view.id} {graph.question_node(number)} --note TEXT"
            yield Line("    $ ", (command, "bold"))
    yield Line()


def _unbroken(text: str) -> str:
    """No line of anyone's text can then pass for one of ours."""
    return " ".join(text.split())
