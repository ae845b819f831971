"""`agent`: one Claude Code process in a fresh context."""

import uuid
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from functools import partial

from graphlemon.agents.protocol import AgentCall, AgentUpdate, Ending, Replied, Spent, WorktreeTaken
from graphlemon.engine import contracts, node_digests
from graphlemon.engine.agent_stops import AgentStops, Paused
from graphlemon.engine.budget import Parked, Share
from graphlemon.engine.leaves import execute
from graphlemon.engine.prompts import with_data
from graphlemon.engine.results import Result, Waiting
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import attempt, recall, rule, rule_failed
from graphlemon.errors import BadInput
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node
from graphlemon.jobs.protocol import AgentJob, JobKey, RecoveryJob, WorktreeSpec
from graphlemon.journal import Cause, Failure, NodeRecord, Status
from graphlemon.journal.holds import DEFAULT_MODEL
from graphlemon.settings.models import Choice

READING = ("Read", "Grep", "Glob")
SHELL = ("Bash",)
EDITING = ("Write", "Edit")
DEFAULT_TIMEOUT_SECONDS = 2 * 3600

_GO_ON = (
    "You were paused. Finish the task, and give your whole answer. Any programs that you had "
    "started are gone, and your last steps may be missing from this conversation, but your edits "
    "are in your working folder."
)
_REJECTED = (
    "An earlier try at this was rejected. Any edits that it made are in your working folder. "
    "Go on from that work, mend what the reasons below name, and give a complete answer again."
)


async def run(scope: Scope, node: Node) -> Result:
    fingerprint = scope.fingerprint(node_digests.body(node))
    if found := recall(scope, fingerprint):
        return found
    admission = scope.run.admission
    timeout = node.timeout_seconds or DEFAULT_TIMEOUT_SECONDS
    model = DEFAULT_MODEL
    with suppress(BadInput):  # The attempt meets it again, and journals it.
        model = _model(scope, node) or model
    stops = AgentStops(scope, model)
    while True:
        try:
            async with (
                admission.login_retry if stops.login_doubted else nullcontext(),
                admission.agent(scope.path, model, scope.priority, stops.delay) as share,
            ):
                work = partial(_call, scope, node, share, stops)
                with suppress(Paused):
                    return await attempt(scope, "agent", fingerprint, work, timeout, reopen=False)
        except Parked as parked:
            record = scope.run.journal.run
            # A limit may hold one model for days, and the others can go on after any other cause.
            if parked.cause and record.parked in (None, Cause.LIMIT):
                record.parked = parked.cause
            why, limit = str(parked), parked.limit
            rule(scope, "agent", Status.WAITING, event="node_waiting", error=why, limit=limit)
            raise Waiting(waits=[Failure(scope.path, why)]) from None
        except BadInput as error:
            raise rule_failed(scope, "agent", error) from None


def tools_of(scope: Scope, node: Node) -> tuple[str, ...]:
    """The tools of a node's agents."""
    possible = READING + (SHELL if scope.store else ()) + (EDITING if node.has("writes") else ())
    if (chosen := node.tools) is None:
        preferred = scope.library.profile(node.profile).tools
        impossible = {*SHELL, *EDITING} - {*possible}
        chosen = [t for t in (possible if preferred is None else preferred) if t not in impossible]
    elif not scope.store and (changing := [t for t in chosen if t in SHELL + EDITING]):
        raise BadInput(
            f"it asks for {', '.join(changing)}, but this graph runs in your own folder, where "
            "agents only read. Add `isolate: true` at the top of the manifest."
        )
    allowed = scope.rights.tools
    return tuple(tool for tool in chosen if allowed is None or tool in allowed)


def _chosen(scope: Scope) -> Choice:
    return scope.run.admission.settings.models.choice(scope.role, scope.seat)


def _model(scope: Scope, node: Node) -> str | None:
    if chosen := _chosen(scope).model:
        return chosen
    named = render(node.model, scope.names) if node.model else None
    return named or scope.library.profile(node.profile).model


def _unfinished_attempts(scope: Scope, row: NodeRecord) -> list[NodeRecord]:
    """The attempts, the latest first, whose conversation and edits this one takes up."""
    attempts = {one.attempt: one for one in scope.run.journal.at(scope.path)}
    found: list[NodeRecord] = []
    for number in range(row.attempt - 1, 0, -1):
        one = attempts[number]
        if one.superseded or one.status not in (Status.WAITING, Status.INTERRUPTED):
            break
        if not one.conversation or (found and one.conversation != found[0].conversation):
            break
        found.append(one)
    # A conversation that never got a reply cannot be resumed.
    return found if any(one.cost_usd for one in found) else []


async def _worktree_as_left(
    scope: Scope, spec: WorktreeSpec, earlier: list[NodeRecord]
) -> WorktreeSpec | None:
    """The worktree with the earlier attempts' edits, or None if those are lost."""
    commit = None
    for one in earlier if spec.store and spec.writes else ():
        assert spec.store is not None
        key = str(JobKey(one.run_id, one.path, one.attempt))
        if commit := one.commit:
            break
        job = RecoveryJob(spec.store, one.worktree, key)  # It only reads, so it needs no row.
        own_key = JobKey(scope.run.id, scope.path, 0)
        found = await scope.run.executor.execute(own_key, job, lambda update: None)
        if found.ending is Ending.LOST:
            return None
        if commit := found.output:
            break
    worktree = next((one.worktree for one in earlier if one.worktree), None)
    parent = spec.parent or spec.commit
    return replace(spec, commit=commit or spec.commit, parent=parent, worktree=worktree)


async def _call(
    scope: Scope, node: Node, share: Share, stops: AgentStops, row: NodeRecord
) -> Result:
    profile, chosen = scope.library.profile(node.profile), _chosen(scope)
    settings = scope.run.admission.settings
    earlier = _unfinished_attempts(scope, row)
    share.spent = share.counted = row.cost_usd
    row.conversation = (earlier[0] if earlier else row).conversation or str(uuid.uuid4())
    prompt = _prompt(scope, node, row)
    spec = contracts.worktree_spec(scope, node)
    if earlier and (as_left := await _worktree_as_left(scope, spec, earlier)):
        prompt, spec = _GO_ON, as_left
    elif earlier:
        earlier, row.conversation = [], str(uuid.uuid4())
    row.model = _model(scope, node)
    call = AgentCall(
        path=scope.path,
        prompt=prompt,
        system=scope.library.instructions(node.profile, node.skills),
        model=row.model,
        effort=chosen.effort or node.effort or profile.effort,
        only_models=tuple(settings.models.named) if chosen.model else (),
        tools=tools_of(scope, node),
        output_schema=node.output_schema,
        budget_usd=share.amount,
        idle_seconds=settings.idle_timeout,
        conversation=row.conversation,
        resume=bool(earlier),
    )
    account = partial(_account, scope, share, stops, row)
    outcome = await execute(scope, row, AgentJob(spec, call), account)
    row.model = row.model or outcome.model  # Where none was named, Claude Code chose.
    for denial in outcome.denials:
        scope.run.journal.note("tool_denied", scope.path, error=denial)
    if outcome.ending is Ending.DONE:
        return contracts.job_result(scope, node, spec, outcome, outcome.output)
    if outcome.ending is Ending.LOST:
        row.conversation = None
    raise stops.after(outcome)


def _prompt(scope: Scope, node: Node, row: NodeRecord) -> str:
    assert node.agent is not None
    prompt = with_data(render(node.agent, scope.names), contracts.checked_inputs(scope, node, row))
    if not prompt:
        raise BadInput("its prompt is empty. Give the agent something to do.")
    if advice := scope.adviser and scope.adviser(scope):
        prompt = with_data(f"{prompt}\n\n{advice.words}", advice.inputs)
        row.inputs = (row.inputs or {}) | advice.inputs
    if reasons := scope.names.get("rejection"):
        earlier = {"rejected_answer": scope.names.get("rejected_output"), "reasons": reasons}
        prompt = with_data(f"{prompt}\n\n{_REJECTED}", earlier)
    return prompt


def _account(
    scope: Scope, share: Share, stops: AgentStops, row: NodeRecord, update: AgentUpdate
) -> None:
    if isinstance(update, WorktreeTaken):
        row.worktree = update.worktree
        scope.run.journal.save(row)
    elif isinstance(update, Spent):
        row.usage = asdict(update)
        row.cost_usd = share.spent = row.usage.pop("cost_usd")
        scope.run.journal.save(row)
        scope.run.journal.flush()  # Then a kill can hide the cost of the next request only.
    elif isinstance(update, Replied):
        stops.model_replied()
