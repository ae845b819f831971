"""`run`: a shell line or an argv."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from graphlemon.engine import authorship, contracts, node_digests, user_text
from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.errors import Fault
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node
from graphlemon.jobs.configured_addresses import network_line
from graphlemon.jobs.protocol import CommandJob
from graphlemon.journal import NodeRecord
from graphlemon.process.command import CannotStart
from graphlemon.process.limits import LimitExceeded
from graphlemon.text import listed, tail


async def run(scope: Scope, node: Node) -> Result:
    work = partial(_work, scope, node)
    return await leaf(scope, "run", node_digests.body(node), work, timeout=node.timeout_seconds)


def describe_exit(ran: Json) -> str:
    printed = tail("\n".join(part for part in (ran["stdout"].strip(), ran["stderr"]) if part))
    return f"exited with {ran['code']}" + (f":\n{printed}" if printed else "")


async def _work(scope: Scope, node: Node, row: NodeRecord) -> Result:
    inputs = contracts.checked_inputs(scope, node, row)
    if isinstance(node.run, str):
        argv = ["sh", "-c", node.run]
    else:
        argv = [render(word, scope.names) for word in node.run or ()]
    env = {name: render(text, scope.names) for name, text in node.env.items()}
    if reasons := scope.names.get("rejection"):
        env["GRAPHLEMON_REJECTION"] = reasons.replace("\0", "")
    spec = contracts.worktree_spec(scope, node)
    stdin = json.dumps(inputs) if node.has("inputs") else ""
    job = CommandJob(spec, tuple(argv), env, stdin)
    if _is_confined(scope, node):
        job = replace(job, confined=True, user_text=user_text.of_command(scope, node))
    elif _wants_sandbox(scope, node):
        job = replace(job, gets_services=True)
    try:
        outcome = await execute(scope, row, job)
    except LimitExceeded as error:
        if node.is_check:  # The code under the check can be the cause.
            return Result(None, scope.commit, rejection=str(error))
        raise
    except CannotStart as error:
        raise CannotStart(f"{error}{_advice(scope, node, ())}") from error
    ran = {key: outcome.output[key] for key in ("code", "stdout", "stderr")}
    advice = _advice(scope, node, outcome.output.get("blocked", ())) if ran["code"] else ""
    if ran["code"] not in node.ok_codes:
        raise Fault(describe_exit(ran) + advice)
    discarded = outcome.output.get("discarded")
    if discarded and not (node.sandbox or node.is_check or scope.rights.confined):
        raise Fault(
            f"it wrote {listed(discarded)} in a home of its own, which is not kept. If that is "
            f"as it should be, add `sandbox: true` to it.{_advice(scope, node, ())}"
        )
    if node.sandbox:
        ran["blocked"] = outcome.output.get("blocked", [])
    if node.is_check and advice:  # No expression can read a check's output.
        ran["advice"] = advice
    output = _output(node, ran)
    return contracts.job_result(scope, node, spec, outcome, output)


def _is_confined(scope: Scope, node: Node) -> bool:
    if node.sandbox is False:
        return False
    is_on = scope.run.admission.settings.sandbox != "off"
    return scope.rights.confined or (is_on and _wants_sandbox(scope, node))


def _wants_sandbox(scope: Scope, node: Node) -> bool:
    return not authorship.is_users(scope, scope.commit) if node.sandbox is None else node.sandbox


def _advice(scope: Scope, node: Node, blocked: Sequence[str]) -> str:
    """A further line for the user, since the sandbox may be why the command failed."""
    if not (scope.run.executor.sandboxed and _is_confined(scope, node)):
        return ""
    fix = "The settings `env`, `read_paths` and `write_paths` let more in."
    if blocked:
        line = network_line(scope.run.admission.settings, blocked)
        fix = f"To let it reach {listed(blocked)}, put this in .graphlemon/config.toml: {line}"
    if scope.rights.confined and not blocked:  # Its failure is for an agent to mend.
        return ""
    if scope.rights.confined or node.sandbox:
        return f"\nIt ran in the sandbox. {fix}"
    return (
        "\nIt ran in the sandbox, because it works on an agent's commit; to give it your own "
        f"rights, as for a deploy, add `sandbox: false` to it and resume with --graph FILE. {fix}"
    )


def _output(node: Node, ran: Json) -> Json:
    stdout = ran["stdout"]
    text = stdout.removeprefix("\ufeff")  # `cat` passes on a file's byte order mark.
    if node.output_schema is None:
        lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        return {**ran, "lines": lines if text else []}
    try:
        return json.loads(text)
    except ValueError as error:
        raise Fault(
            f"it has an output_schema, so it must print JSON and nothing else, but: {error}. "
            f"It printed: {tail(stdout, 300)!r}"
        ) from None
