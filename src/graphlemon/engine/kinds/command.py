"""`run`: a shell line or an argv."""

import json
from functools import partial

from graphlemon.engine import contracts, definitions
from graphlemon.engine.leaves import execute, leaf
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.errors import Fault
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import render
from graphlemon.graph.models import Node
from graphlemon.jobs.protocol import CommandJob
from graphlemon.journal import NodeRecord
from graphlemon.text import tail

_BOM = "\ufeff"  # `cat` passes on a file's.


async def run(scope: Scope, node: Node) -> Result:
    work = partial(_work, scope, node)
    return await leaf(scope, "run", definitions.body(node), work, timeout=node.timeout_seconds)


def describe_exit(ran: Json) -> str:
    printed = tail("\n".join(part for part in (ran["stdout"].strip(), ran["stderr"]) if part))
    return f"exited with {ran['code']}" + (f":\n{printed}" if printed else "")


async def _work(scope: Scope, node: Node, row: NodeRecord) -> Result:
    inputs = contracts.handed(scope, node, row)
    if isinstance(node.run, str):
        argv = ["sh", "-c", node.run]
    else:
        argv = [render(word, scope.names) for word in node.run or ()]
    env = {name: render(text, scope.names) for name, text in (node.env or {}).items()}
    if reasons := scope.names.get("rejection"):
        env["GRAPHLEMON_REJECTION"] = reasons.replace("\0", "")
    site = contracts.site(scope, node)
    stdin = json.dumps(inputs) if node.has("inputs") else ""
    job = CommandJob(site, tuple(argv), env, stdin, confined=scope.rights.confined)
    outcome = await execute(scope, row, job)
    ran = outcome.output
    if ran["code"] not in node.ok_codes:
        raise Fault(describe_exit(ran))
    output = _plain(ran) if node.output_schema is None else _parsed(ran["stdout"])
    return contracts.finished(scope, node, site, outcome, output)


def _plain(ran: Json) -> Json:
    text = ran["stdout"].removeprefix(_BOM).replace("\r\n", "\n")
    return {**ran, "lines": text.removesuffix("\n").split("\n") if text else []}


def _parsed(stdout: str) -> Json:
    try:
        return json.loads(stdout.removeprefix(_BOM))
    except ValueError as error:
        raise Fault(
            f"it has an output_schema, so it must print JSON and nothing else, but: {error}. "
            f"It printed: {tail(stdout, 300)!r}"
        ) from None
