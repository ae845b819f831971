"""The Planner's answer about a backlog's parts, and the plan that code makes of it."""

import re

import pytest

import graphlemon
from graphlemon.errors import BadInput
from graphlemon.factory.backlog.assembly import assembled
from graphlemon.factory.backlog.backlog import Contents, Part
from graphlemon.factory.backlog.division import Division
from graphlemon.factory.backlog.reading import read_backlog

LIST = "- Add export\n- Fix login\n- [x] Old\n- Add import\n- Export\n  with a header\n"
SPECIFICATION = """# Notes

A tool for notes, in {{ Python }}.

## Commands
1. `add` stores a note
2. `list` shows them
   - newest first

Both take `--json`.

Thanks!
"""
ISSUES = Contents(
    title="Issues", parts=[Part(text=f"Text {n}", title=f"Title {n}", issue=n) for n in (11, 12)]
)
ADD = {"title": "Add notes", "parts": [2, 4], "brief": "Only for `add`."}
SHOW = {"title": "List notes", "parts": [3, 4], "brief": "Only for `list`.", "after": [2]}
DIVIDED = {
    "tasks": [ADD, SHOW],
    "for_all": [1],
    "conventions": "The package is `notes`.",
    "left_out": [{"part": 5, "reason": "It is a greeting."}],
}


def planned(text, **answer):
    contents = read_backlog(text, "todo.md") if isinstance(text, str) else text
    return assembled(contents, Division.model_validate(answer))


def order(plan):
    return [(task.title, *task.after) for task in plan.tasks]


def test_an_empty_answer_gives_each_item_a_task_and_all_prose_one():
    plan = planned("# Tonight\n- Same\n- Same\n## Web\n- Other\n")
    assert order(plan) == [("Same",), ("Same (2)",), ("Other",)]
    texts = ["Same", "Same", "Other\n\nThe author listed this under: Web"]
    assert [task.text for task in plan.tasks] == texts
    (task,) = planned("# Notes\n\nIt stores.\n\nIt lists.\n").tasks
    assert (task.title, task.text.endswith("It stores.\n\nIt lists.")) == ("Notes", True)


def test_a_list_needs_entries_only_for_what_differs_and_a_duplicate_loses_no_detail():
    tasks = [{"parts": [3], "after": ["4"], "context": [2]}, {"parts": [1], "duplicates": [4]}]
    question = {"about": 2, "question": "Which login?", "assumption": " "}
    plan = planned(LIST, tasks=tasks, questions=[question])
    assert order(plan) == [("Add export",), ("Fix login",), ("Add import", "Add export")]
    assert plan.tasks[0].text.endswith("- Export\n  with a header")
    assert plan.tasks[2].text.endswith("so build none.\n\n- Fix login")
    ticked, repeated = plan.left_out
    assert (ticked.text, repeated.text) == ("Old", "Export\nwith a header")
    assert "duplicate of 'Add export'" in repeated.reason
    assert [(one.task, one.is_open) for one in plan.questions] == [("Fix login", True)]


def test_each_task_of_a_specification_stands_alone_and_knows_what_is_not_its_own():
    plan = planned(SPECIFICATION, **DIVIDED)
    assert order(plan) == [("Add notes",), ("List notes", "Add notes")]
    said = [
        "List notes\n\nThe author asks for all of this:\n\n## Commands\n\n2. `list` shows them",
        "   - newest first\n\nFrom the plan of the backlog",
        "Only for `list`.",
        "Other tasks build the rest: 'Add notes'.\n\n## Commands\n\nBoth take `--json`.",
        "The package is `notes`.",
        "A tool for notes, in {{ Python }}.",
    ]
    assert re.search(".*".join(map(re.escape, said)), plan.tasks[1].text, re.DOTALL)
    assert "stores a note" not in plan.tasks[1].text


@pytest.mark.parametrize(
    ("after", "wanted"),
    [
        ([], [("a", None), ("b", 11, "a"), ("Title 12", 12, "a", "b")]),
        (["b"], [("a", 11, "b"), ("b", None), ("Title 12", 12, "a", "b")]),
    ],
)
def test_a_divided_issue_is_closed_by_the_task_that_comes_after_the_rest(after, wanted):
    first, second = ({"title": title, "parts": [1], "brief": "Half."} for title in "ab")
    plan = planned(ISSUES, tasks=[first | {"after": after}, second, {"parts": [2], "after": [1]}])
    assert [(task.title, task.issue, *task.after) for task in plan.tasks] == wanted


def test_one_task_stays_whole_whatever_the_answer():
    contents = ISSUES.model_copy(update={"parts": ISSUES.parts[:1], "is_one_task": True})
    question = {"about": "It", "question": "Why?", "assumption": "Because."}
    plan = planned(contents, **DIVIDED, questions=[question])
    assert [(task.text, task.issue) for task in plan.tasks] == [("Text 11", 11)]
    assert plan.questions_of(plan.tasks[0])[0].assumption == "Because."


def entries(*tasks):
    return {"tasks": list(tasks)}


def unused(*numbers):
    return {"left_out": [{"part": number, "reason": "No."} for number in numbers]}


MISTAKES = {
    "There is no part 0, 9": (LIST, entries({"parts": [0], "context": [9]})),
    "Part 1: a part is built, a duplicate or": (LIST, entries({"parts": [1]}) | unused(1)),
    "Part 5 has no place": (SPECIFICATION, DIVIDED | unused()),
    "Part 3 has no place": (SPECIFICATION, DIVIDED | entries(ADD | {"context": [3]})),
    "Entry 1 of `tasks` needs a `title`": (LIST, entries({"parts": [1, 2]})),
    "Entry 2 of `tasks` needs a `brief`": (LIST, entries(ADD, SHOW | {"brief": ""})),
    "Several tasks have the title 'Add notes'": (LIST, entries(ADD, ADD)),
    "Did you mean 'Add export'?": (LIST, entries({"parts": [2], "after": ["Add exports"]})),
    "after part 1, which no task builds": (LIST, entries({"parts": [2], "after": [1]}) | unused(1)),
    "form a cycle": (LIST, entries({"parts": [1], "after": [2]}, {"parts": [2], "after": [1]})),
    "about part 4, which is divided": (
        SPECIFICATION,
        DIVIDED | {"questions": [{"about": 4, "question": "Which?", "assumption": None}]},
    ),
    "no task to read `for_all`": (LIST, {"for_all": [1, 2, 3, 4]}),
    "has 201 tasks": ("- a\n" * 200, entries({"parts": [], "title": "More", "brief": "More."})),
    "builds the issues in parts 1, 2": (ISSUES, entries({"parts": [1, 2], "title": "Both"})),
    "an issue needs a task": (ISSUES, {"for_all": [1]}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_in_the_answer_is_named(message):
    text, answer = MISTAKES[message]
    with pytest.raises(BadInput, match=re.escape(message)):
        planned(text, **answer)


def dry_run(lemon, text, script):
    (file := lemon.root / "todo.md").write_text(text, encoding="utf-8")
    view = graphlemon.submit(backlog=file, repo=lemon.folder, dry_run=True, script=script)
    assert view.status == "done", view.failures
    return view.result


@pytest.mark.slow
def test_the_planner_only_reads_and_is_sent_its_mistakes(lemon):
    station = """
nodes:
  - {node_id: roadmap, run: cat ROADMAP}
  - {node_id: backlog, model: haiku, inputs: {roadmap: nodes.roadmap.stdout}}
"""
    files = {"ROADMAP": "Sync comes later.", "AGENTS.md": "Name things after fruit."}
    lemon.repository(files | {".graphlemon/stations/planner.yaml": station})
    seen = ["{{ Python }}", "author_calls_it", "Planning a backlog", *files.values()]
    turns = {
        "planner@1/backlog": [
            {"tool": "Grep", "input": {"pattern": "Sync"}, "expect": seen},
            {"answer": DIVIDED | unused(), "forbid": ["The repository is empty"]},
        ],
        "planner@1/backlog~2": [{"answer": DIVIDED, "expect": ["Part 5 has no place"]}],
    }
    result = dry_run(lemon, SPECIFICATION, lemon.script({"nodes": turns})[1])
    assert result == planned(SPECIFICATION, **DIVIDED).model_dump()
    body = lemon.requests()[0]["body"]
    assert "haiku" in body["model"]
    assert {"Bash", "Edit", "Write"}.isdisjoint(tool["name"] for tool in body["tools"])


@pytest.mark.slow
def test_a_made_up_answer_gives_a_task_for_each_item_of_an_empty_repository(lemon):
    lemon.git("init", "-q", "-b", "main")
    script = lemon.script({"auto": True, "expect": {"planner*": ["The repository is empty"]}})[1]
    result = dry_run(lemon, "- a\n- b\n", script)
    assert [(task["text"], task["after"]) for task in result["tasks"]] == [("a", []), ("b", ["a"])]
    assert (result["questions"], result["left_out"]) == ([], [])


@pytest.mark.slow
def test_tasks_are_told_to_leave_a_list_alone_that_the_repository_holds(lemon):
    lemon.repository({"docs/TODO.md": "- a\n- b\n"})
    file = lemon.folder / "docs/TODO.md"
    plan = graphlemon.submit(backlog=file, repo=lemon.folder, script="auto", dry_run=True).result
    assert [task["text"].endswith("as it is: docs/TODO.md") for task in plan["tasks"]] == [True] * 2
