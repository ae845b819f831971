"""How far a backlog has got: its plan, with the state of each task's run."""

from collections import Counter

from graphlemon.factory.backlog import graph
from graphlemon.factory.backlog.plan import BacklogPlan
from graphlemon.graph.data import Json
from graphlemon.journal import Journal, RunRecord, Status
from graphlemon.text import first_line


def plan_of(journal: Journal, run: RunRecord) -> BacklogPlan | None:
    """It is None until the Planner has made it."""
    for path in (graph.CLARIFYING, graph.PLANNING):
        rows = journal.browsing.at(run.id, path)
        if found := [row.output for row in rows if row.output and not row.superseded]:
            return BacklogPlan.model_validate(found[-1])
    given = journal.spec(run.id)["backlog"]["contents"].get("plan")
    return BacklogPlan.model_validate(given) if given else None


def progress(journal: Journal, run: RunRecord) -> Json:
    """A backlog's `result`. That of a dry run, or of one whose detail has expired, is stored."""
    if journal.history.is_trimmed(run.id) or journal.spec(run.id)["backlog"].get("dry_run"):
        return run.result
    if (plan := plan_of(journal, run)) is None:
        return None
    members = journal.backlogs.members(run.id)
    paid = members.paid if members else [run.id]
    ids = [*paid, *(members.revisions if members else ())]
    runs, costs = {one.id: one for one in journal.runs_called(ids)}, journal.browsing.costs(ids)
    spans = sorted(journal.browsing.spans(run.id), key=lambda one: one.started_at)
    nodes = {one.path: one for one in spans if not one.superseded}
    firsts = [graph.run_of(run.id, number) for number in range(1, len(plan.tasks) + 1)]
    chains = _chains(journal, runs, firsts, paid)
    tasks = []
    for number, task in enumerate(plan.tasks, 1):
        own = chains.get(run_id := graph.run_of(run.id, number), [])
        node = nodes.get(graph.task_node(number))
        status, detail = Status.PENDING.value, ""
        if own:
            reasons = own[-1].failures if own[-1].status == Status.FAILED else own[-1].waits
            status, detail = own[-1].status, reasons[0].error if reasons else ""
        elif (asked := nodes.get(graph.question_node(number))) and asked.status != Status.DONE:
            status, detail = asked.status, asked.error or ""
            detail = "It has an open question." if status == Status.WAITING else detail
        if node and node.status == Status.FAILED and status in (Status.PENDING, Status.DONE):
            status, detail = node.status, detail or node.error or ""
        elif node and node.status == Status.BLOCKED and status == Status.PENDING:
            status, detail = node.status, node.error or ""
        delivered = [one for one in own if one.status == Status.DONE and one.result]
        last = next(reversed([one for one in delivered if one.branch] or delivered), None)
        state = {
            "id": own[-1].id if own else run_id,
            "has_run": bool(own),
            "status": str(status),
            "readiness": last and last.result.get("readiness"),
            "branch": last and last.branch,
            "pull_request": last and last.result.get("pull_request"),
            "cost_usd": round(sum(costs.get(one.id, 0.0) for one in own), 6),
            "detail": first_line(detail, 300),
        }
        tasks.append(task.model_dump() | state)
    spent = sum(costs.get(id, 0.0) for id in paid)
    budget = members.budget if members else budget_of(journal.spec(run.id), len(plan.tasks))
    return plan.model_dump() | {"tasks": tasks, "budget": budget, "cost_usd": round(spent, 6)}


def budget_of(spec: Json, tasks: int) -> float:
    """Without `--budget`, the tasks pool what each would have had alone."""
    shares = 1 if "budget" in spec.get("given_limits", ()) else max(tasks, 1)
    return float(spec["settings"]["budget"] * shares)


def in_brief(result: Json) -> str:
    """Such as "Tasks: 3 done, 2 running, 5 pending." """
    counts = Counter(task.get("status", "planned in a dry run") for task in result["tasks"])
    return f"Tasks: {', '.join(f'{n} {status}' for status, n in counts.items()) or 'none'}."


def _chains(
    journal: Journal, runs: dict[str, RunRecord], firsts: list[str], paid: list[str]
) -> dict[str, list[RunRecord]]:
    """Each task's run with those that follow it. A person's revision counts once it is done."""
    chains = {id: [runs[id]] for id in firsts if id in runs}
    chain_of = dict(chains)
    for run in sorted(runs.values(), key=lambda one: one.created_at):
        counts = run.status == Status.DONE or run.id in paid
        if run.kind == "task" and run.id not in chains and counts:
            chain_of[run.id] = chain_of.get(journal.spec(run.id)["task"]["revises"]["run_id"], [])
            chain_of[run.id].append(run)
    return chains
