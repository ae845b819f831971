"""One pass over a backlog. It holds no process while its tasks work: each one's end wakes it."""

from graphlemon.engine.results import NodeFailed, Resting, Result, Stopped, Waiting
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import step
from graphlemon.factory.backlog import graph, planning
from graphlemon.factory.backlog.plan import BacklogPlan, Clarifier
from graphlemon.journal import Failure, Journal, NodeRecord, Status
from graphlemon.journal.ledger import SMALLEST_SHARE
from graphlemon.runs.backlog.scope import BacklogScope
from graphlemon.runs.backlog.tasks import FUNCTIONS, is_under_way
from graphlemon.runs.spec import Spec
from graphlemon.status.backlogs import budget_of, progress
from graphlemon.status.deliveries import last_revision
from graphlemon.text import listed


async def run_backlog(
    root: Scope, journal: Journal, spec: Spec, clarify: Clarifier | None
) -> Result:
    assert spec.backlog is not None
    owned, backlog_id = root.run.journal, root.run.id
    plan = await _plan(root, spec, clarify)
    if spec.backlog.dry_run:
        return Result(plan.model_dump(), None)
    journal.backlogs.set_budget(backlog_id, budget := budget_of(spec.frozen(), len(plan.tasks)))
    root.run.admission.set_budget(budget)  # Its resolvers work for all of its tasks.
    journal.queue.add(backlog_id)
    # From here on no hold on agents keeps it from its tasks' news, and no prompt does either.
    owned.run.has_agents, root.run.asker = False, None
    scope = BacklogScope(**vars(root), journal=journal, spec=spec, plan=plan, functions=FUNCTIONS)
    _forget_revised(scope)
    _keep_failures(scope)
    try:
        if plan.tasks:
            await run_graph(scope, graph.manifest_of(plan), graph.inputs_of(plan))
    except Stopped as stop:
        raise _stop_of(scope, stop) from None
    return Result(progress(journal, owned.run), None)


async def _plan(scope: Scope, spec: Spec, clarify: Clarifier | None) -> BacklogPlan:
    assert spec.backlog is not None
    backlog, planner = spec.backlog, scope.child(graph.PLANNING)

    async def make(_: NodeRecord) -> Result:
        plan = backlog.contents.plan or await planning.plan(planner, backlog)
        return Result(
            (graph.from_one_start(plan) if backlog.template.unborn else plan).model_dump(), None
        )

    async def put_questions(_: NodeRecord) -> Result:
        plan = BacklogPlan.model_validate(made.output)
        if clarify and not all(one.answer for one in plan.questions):
            plan = plan.model_copy(update={"questions": await clarify(plan)})
        return Result(plan.checked("The answered plan").model_dump(), None)

    made = await step(planner, "graph", "plan", make)
    asking = scope.child(graph.CLARIFYING).after(made.stamp)
    return BacklogPlan.model_validate((await step(asking, "value", "ask", put_questions)).output)


def _forget_revised(scope: BacklogScope) -> None:
    """The node of a revised task is done again, and so are those of all that build on it."""
    journal, owned = scope.journal, scope.run.journal
    members = journal.backlogs.members(scope.run.id)
    for number in range(1, len(scope.plan.tasks) + 1) if members and members.revisions else ():
        row, run_id = (
            owned.last_attempt(graph.task_node(number)),
            graph.run_of(scope.run.id, number),
        )
        has_branch = journal.has(run_id) and journal.run(run_id).branch
        if row and row.stamp and has_branch and row.output != [last_revision(journal, run_id).id]:
            owned.supersede([row])


def _keep_failures(scope: BacklogScope) -> None:
    """A pass tries failed nodes again, as a resume should. But each task's end brings a pass."""
    run = scope.run
    for row in run.journal.rows():
        if row.status != Status.FAILED or row.superseded:
            continue
        if row.kind == "ask":
            row.status = Status.WAITING  # The same attempt goes on, and finds its refusal.
        elif row.kind == "merge":
            why = Failure(row.path, row.error or "")
            run.unmerged[frozenset(row.inputs)] = NodeFailed([why], retry=False)
            run.visited.add(row.path)


def _stop_of(scope: BacklogScope, stop: Stopped) -> Stopped:
    """The tasks speak for themselves in the report, so their own waits are not repeated."""
    journal, record = scope.journal, scope.run.journal.run
    own = [one for one in stop.waits if one.path not in scope.awaited]
    if not scope.awaited:
        return stop
    members = journal.backlogs.members(record.id)
    assert members is not None
    spent, runs = journal.backlogs.spent(members), journal.runs_called([*scope.awaited.values()])
    if members.budget - spent < SMALLEST_SHARE and not any(
        map(journal.is_owned, scope.awaited.values())
    ):
        why = (
            f"The budget of ${members.budget:g}, for all its tasks, is spent "
            f"(${spent:.2f} so far). Resume with a larger --budget."
        )
        return Waiting(stop.failures, [*own, Failure(graph.BUDGET_WAIT, why)])
    if record.parked or not any(is_under_way(journal, run) for run in runs):
        why = f"It goes on after {listed(sorted(run.id for run in runs))}."
        return Waiting(stop.failures, [*own, Failure(graph.TASKS_WAIT, why)])
    return Resting(stop.failures, own)
