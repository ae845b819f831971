"""`verify` and `regenerate`: checks on a node's work, and further generations when one rejects."""

import inspect
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

from graphlemon.engine.generations import Generations
from graphlemon.engine.kinds.jury import vote_schema
from graphlemon.engine.kinds.run import describe_exit
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body, is_ruled, rule_failed, withdraw
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.graph.models import KINDS, Node
from graphlemon.journal import Status
from graphlemon.text import head

# Any exit code is a verdict, but that of a command ended from outside, as when memory runs out.
_VERDICTS = {*range(256)} - {128 + signal for signal in (SIGHUP, SIGINT, SIGKILL, SIGTERM)}


def applies(node: Node) -> bool:
    return bool(node.verify) or (node.has("writes") and KINDS[node.kind].edits_files)


async def run(scope: Scope, node: Node, body: Body) -> Result:
    async def judge(tried: Scope, result: Result) -> str | None:
        seen = tried.on(result.commit).seeing(output=result.output, rejection=None)
        for index, check in enumerate(node.verify):
            inner = seen.child(f":verify[{index}]").after(result.stamp)
            verdict = await scope.run.run_node(inner, _as_node(inner, check))
            generations.absent_jurors += verdict.failures
            if reasons := _reasons(inner, check, verdict):
                if check.kind == "run" and verdict.output:
                    generations.advice = verdict.output.get("advice", "")
                return reasons
        return None

    generations = Generations(scope, node, body, judge)
    return await generations.run()


def _reasons(scope: Scope, check: Node, result: Result) -> str | None:
    """Why the check rejects, if it does. One that crashes says neither yes nor no."""
    if is_ruled(scope, scope.path, Status.SKIPPED):
        return None
    output = result.output
    label = f"The check `{head(check.description or _summary(check), 200)}`"
    if check.kind == "run":
        if result.rejection:
            return f"{label} did not finish. {result.rejection}"
        return None if output["code"] in check.ok_codes else f"{label} {describe_exit(output)}"
    if check.kind in ("agent", "jury"):
        return None if output["category"] == "pass" else output["detail"] or output["category"]
    if isinstance(output, bool):
        return None if output else f"{label} is false."
    if check.kind == "call" and isinstance(output, str) and output:
        return output
    withdraw(scope, scope.run.journal.last_attempt(scope.path))
    error = BadInput(f"a check must give true or false, but this gave {head(repr(output), 100)}.")
    raise rule_failed(scope, check.kind, error)


def _as_node(scope: Scope, check: Node) -> Node:
    changes: dict[str, Json] = {}
    if check.kind == "run":
        changes = {"ok_codes": sorted({*_VERDICTS, *check.ok_codes})}
    if check.kind == "agent":
        changes = {"output_schema": vote_schema(["pass", "fail"])}
        changes["profile"] = check.profile or "checker"
    if not check.has("inputs") and _wants_output(scope, check):
        changes["inputs"] = {"output": "output"}
    return check.model_copy(update=changes)


def _wants_output(scope: Scope, check: Node) -> bool:
    if check.call is None:
        return check.kind != "value"
    return "output" in inspect.signature(scope.function(check.call)).parameters


def _summary(check: Node) -> str:
    text = getattr(check, check.kind)
    return " ".join(map(str, text)) if isinstance(text, list) else str(text)
