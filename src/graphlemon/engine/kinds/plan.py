"""`plan`: an agent draws a manifest for a goal, and the engine runs it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from graphlemon.engine import contracts
from graphlemon.engine.generations import regenerating
from graphlemon.engine.kinds.agent import SHELL, tools_of
from graphlemon.engine.prompts import agent_keys, answer_schema, internal_agent, with_data
from graphlemon.engine.results import Result
from graphlemon.engine.scheduler import run_graph
from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.expressions import render
from graphlemon.graph.inputs import bind_inputs, has_default
from graphlemon.graph.loader import Loaded, load_data
from graphlemon.graph.models import Manifest, Node
from graphlemon.graph.schemas import mismatch

TRIES = 3
_EDGES = {
    "type": "array",
    "items": {"type": "string"},
    "description": "One line for each edge: from, to, and the data or commit that flows.",
}

Objections = Callable[[Manifest], list[str]]


async def run(scope: Scope, node: Node) -> Result:
    return await contracts.node_step(scope, node, _draw_and_run)


async def draw(
    scope: Scope, briefing: str, objections: Objections, result_schema: Json = None, **keys: Json
) -> Result:
    """Has an agent draw a manifest that passes the checker. The output is its answer."""

    async def judge(_: Scope, result: Result) -> str | None:
        loaded = _load(scope, result)
        errors = [one.message for one in loaded.problems if one.severity == "error"]
        return "\n".join(errors or objections(loaded.require())) or None

    keys = {"profile": "draughtsman", **keys, "skills": ["work-graph", *keys.get("skills", ())]}
    node = internal_agent(**keys, output_schema=_drawing(result_schema))
    node = node.model_copy(update={"regenerate": TRIES - 1})  # A manifest may not, with no checks.
    return await regenerating(scope.seeing(briefing=briefing), node, judge)


def _drawing(result_schema: Json) -> Json:
    """The schema of the answer. Its example is what `--script auto` draws."""
    survey = {"node_id": "survey", "agent": "Describe this folder."}
    example: Json = {"nodes": [survey]}
    if result_schema is not None:
        example = {"nodes": [survey | {"output_schema": result_schema}], "result": "nodes.survey"}
    manifest = {"type": "object", "description": "The Work Graph.", "examples": [example]}
    return answer_schema(edges=_EDGES, manifest=manifest)


async def _draw_and_run(scope: Scope, node: Node, inputs: dict[str, Json]) -> Result:
    assert node.plan is not None
    tools = frozenset(tools_of(scope, node))
    # With no shell of its own, a plan may still read by command where a sandbox holds it to that.
    commands = SHELL[0] in tools or (scope.run.executor.sandboxed and not node.has("tools"))
    writes = list(contracts.write_globs(scope, node))
    rights = {"tools": sorted(tools), "writes": writes, "commands": commands}
    data: Json = {"rights": rights} | ({"inputs": inputs} if inputs else {})
    if node.output_schema is not None:
        data["result_schema"] = node.output_schema
    goal = render(node.plan, scope.names)
    keys = {key: value for key, value in agent_keys(node).items() if key != "tools"}
    drawing = await draw(
        scope.child(":draw").after(goal, data),
        with_data(f"Draw a Work Graph that reaches this goal.\n\n{goal}", data),
        lambda manifest: list(_objections(manifest, node, rights, inputs)),
        node.output_schema,
        **keys,
    )
    manifest = _load(scope, drawing).require()
    inner = contracts.scope_of_children(scope, node).after(drawing.stamp)
    limits = replace(inner.rights, tools=tools, confined=True)
    inner = replace(inner, names={}, user_inputs=None, rights=limits)
    bound = bind_inputs(manifest, {name: inputs[name] for name in manifest.inputs.keys() & inputs})
    return await run_graph(inner, manifest, bound)


def _load(scope: Scope, drawing: Result) -> Loaded:
    return load_data(drawing.output["manifest"], scope.library.known, file="drawing", drawn=True)


def _objections(manifest: Manifest, plan: Node, rights: Json, inputs: Json) -> Iterator[str]:
    """What the drawing asks for beyond its rights. Globs are held to theirs as they write."""
    for name, schema in manifest.inputs.items():
        if name not in inputs and not has_default(schema):
            yield f"The input '{name}' is not among those that you were given. Remove it."
        elif name in inputs and (why := mismatch(inputs[name], schema)):
            yield f"The input '{name}' does not fit the schema that you gave it: {why}."
    for node in manifest.walk():
        name = f"'{node.node_id}'"
        if node.has("writes") and not rights["writes"]:
            yield f"{name} has `writes`, but this plan may write nothing."
        if node.kind == "run" and not rights["commands"]:
            yield f"{name} runs a command, but this plan has no shell. Use an agent that reads."
        if extra := sorted(set(node.tools or ()) - set(rights["tools"])):
            yield f"{name} asks for {', '.join(extra)}, which this plan does not have."
    # Otherwise this would show only after all had been paid for.
    if plan.output_schema is not None and not manifest.has("result"):
        yield "The manifest has no `result`. Give one that matches the result_schema."
