"""One `verify` check: how each kind says yes or no. A check that crashes says neither."""

from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM
from typing import NamedTuple

from graphlemon.engine.functions import takes
from graphlemon.engine.kinds.jury import vote_schema
from graphlemon.engine.kinds.run import describe_exit
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import rule_failed, withdraw
from graphlemon.errors import BadInput
from graphlemon.graph.data import Json
from graphlemon.graph.models import Node
from graphlemon.journal import Failure, Status
from graphlemon.text import head

# Any exit code is a verdict, but that of a command ended from outside, as when memory runs out.
_VERDICTS = {*range(256)} - {128 + signal for signal in (SIGHUP, SIGINT, SIGKILL, SIGTERM)}


class Objection(NamedTuple):
    reasons: str
    advice: str = ""
    """Only the user sees this, since an agent can change neither manifest nor settings."""


async def objection(scope: Scope, check: Node, absent_jurors: list[Failure]) -> Objection | None:
    """Runs the check, and says why if it rejects. Absent jurors go to `absent_jurors`."""
    result = await scope.run.run_node(scope, _as_node(scope, check))
    absent_jurors.extend(result.failures)
    ruling = scope.run.journal.ruling(scope.path)
    if ruling and not ruling.superseded and ruling.status == Status.SKIPPED:
        return None
    if not (reasons := _reasons(scope, check, result)):
        return None
    ran = result.output if check.kind == "run" else None
    return Objection(reasons, ran.get("advice", "") if ran else "")


def _reasons(scope: Scope, check: Node, result: Result) -> str | None:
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
    return takes(scope.function(check.call), "output")


def _summary(check: Node) -> str:
    text = getattr(check, check.kind)
    return " ".join(map(str, text)) if isinstance(text, list) else str(text)
