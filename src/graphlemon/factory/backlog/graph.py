"""A backlog's plan as a Work Graph, with a node for each task and for its open questions."""

from graphlemon.factory.backlog.plan import BacklogPlan, PlannedTask
from graphlemon.graph.models import Manifest, Node

PLANNING, CLARIFYING = "planner@1", ":questions"
"""The paths whose outputs are the plan, before and after its questions were put."""
TASKS_WAIT, BUDGET_WAIT = ":tasks", ":budget"
"""The paths under which it waits for tasks that need a person, and for a larger budget."""
DELIVER = "graphlemon.backlog:deliver"
"""What each task's node calls. The backlog's scope knows the function, and no module has it."""


def task_node(number: int) -> str:
    return f"task-{number}"


def question_node(number: int) -> str:
    return f"question-{number}"


def run_of(backlog: str, number: int) -> str:
    return f"{backlog}-{number}"


def manifest_of(plan: BacklogPlan) -> Manifest:
    """It takes `inputs_of(plan)`, so that no text is read as a template."""
    numbers, nodes = {task.title: n for n, task in enumerate(plan.tasks, 1)}, []
    for number, task in enumerate(plan.tasks, 1):
        parents = ", ".join(f"nodes['{task_node(numbers[one])}']" for one in task.after)
        inputs = {"number": str(number), "parents": f"[{parents}]"}
        if _open_questions(plan, task):
            asking = question_node(number)
            nodes.append(Node(node_id=asking, ask=f"{{{{ inputs['{asking}'] }}}}"))
            inputs["note"] = f"nodes['{asking}'].note"
        node = {"node_id": task_node(number), "description": task.title, "inputs": inputs}
        nodes.append(Node.model_validate(node | {"call": DELIVER, "retries": 0}))
    return Manifest(nodes=nodes)


def inputs_of(plan: BacklogPlan) -> dict[str, str]:
    asked = ((n, task, _open_questions(plan, task)) for n, task in enumerate(plan.tasks, 1))
    guide = "Answer with a note, or approve to leave it to the agents. Reject to drop the task."
    return {
        question_node(number): "\n".join([f"About {task.title!r}:", *questions, guide])
        for number, task, questions in asked
        if questions
    }


def words_for(plan: BacklogPlan, task: PlannedTask, note: str) -> str:
    """What the task's agents are told, once its open questions have had this answer."""
    answer = {"answer": note.strip() or "Decide for yourself."}
    questions = [one.model_copy(update=answer) if one.is_open else one for one in plan.questions]
    return plan.model_copy(update={"questions": questions}).words_of(task)


def from_one_start(plan: BacklogPlan) -> BacklogPlan:
    """For an empty repository, where each task with no parent would begin a history of its own."""
    first = next((task for task in plan.tasks if not task.after), None)
    tasks = [
        task.model_copy(update={"after": [first.title]})
        if first and task is not first and not task.after
        else task
        for task in plan.tasks
    ]
    return plan.model_copy(update={"tasks": tasks})


def _open_questions(plan: BacklogPlan, task: PlannedTask) -> list[str]:
    return [one.question for one in plan.questions_of(task) if one.is_open]
