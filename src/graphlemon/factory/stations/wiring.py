"""What the factory itself puts into the stations' graphs: inputs, answers, checks and gates.

A station's file holds only words and choices, and is laid over this.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import wraps
from inspect import isawaitable
from typing import get_type_hints

from pydantic import BaseModel, TypeAdapter

from graphlemon.engine.call_functions import nesting
from graphlemon.factory import artifacts, drawn_graphs
from graphlemon.factory.backlog import division, planning
from graphlemon.factory.gate_results import GateResult
from graphlemon.factory.gates import Gate, all_gates
from graphlemon.factory.lessons import advice
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations import (
    benchmark_checks,
    coder,
    experiments,
    folding,
    gates_and_review,
    jury,
    learning,
    mending,
    planner,
    reproducing,
    scaffold,
)
from graphlemon.settings.models import Role

NodeData = Mapping[str, object]


@dataclass(frozen=True)
class Wiring:
    inputs: Sequence[type[BaseModel]]
    answers: Mapping[str, type[artifacts.Artifact]]
    """What the factory reads from each agent, by the id of its node."""
    role: Role
    """The role in `[models]` of its nodes, those that a repository adds included."""
    roles: Mapping[str, Role] = field(default_factory=dict)
    """The nodes that have another."""
    votes: Mapping[str, type[artifacts.Artifact]] = field(default_factory=dict)
    """What it reads from each juror, where that node is a jury."""
    checks: Mapping[str, NodeData] = field(default_factory=dict)
    """The check that comes first in each node's `verify`."""
    nodes: Sequence[NodeData] = ()
    """The nodes that are code, and so are in no file."""


def _call(function: str, *nodes: str, **inputs: str) -> dict[str, object]:
    """It is handed the outputs of `nodes`, and `inputs` as expressions, or else just `output`."""
    inputs |= {name: f"nodes['{name}']" for name in nodes}
    return {"call": f"graphlemon.factory:{function}", "inputs": inputs or None}


WIRING = {
    "planner": Wiring(
        [planner.Inputs, division.Inputs],
        answers={
            "backlog": division.Division,
            "scaffold": artifacts.Scaffold,
            "learner": artifacts.LearntCommands,
            "check_finder": artifacts.PickedJobs,
            "draw": drawn_graphs.PlannerGraph,
            "brd": artifacts.Brd,
            "prd": artifacts.Prd,
            "sdd": artifacts.Sdd,
            "benchmark": artifacts.Benchmark,
        },
        role="planner",
        roles={
            "scaffold": "coder",
            "benchmark": "tester",
            "notes": "reader",
            "learner": "reader",
            "check_finder": "reader",
        },
        checks={
            "backlog": _call(planning.CHECK),
            "scaffold": _call("check_scaffold"),
            "learner": _call("check_commands"),
            "check_finder": _call("check_picked_jobs"),
            "draw": _call("check_planner_drawing"),
            "prd": _call("check_prd"),
            "sdd": _call("check_sdd"),
            "benchmark": _call("check_benchmark", output="output", prd="nodes.prd"),
        },
    ),
    "coder": Wiring(
        [coder.Inputs],
        answers={
            "draw": drawn_graphs.CoderGraph,
            **dict.fromkeys(("writer", "module", "integrator", "fixer"), artifacts.Account),
        },
        role="coder",
        roles={"draw": "planner", "fixer": "fixer"},
        checks={
            "draw": _call(
                "check_coder_drawing",
                output="output",
                sdd="inputs.sdd",
                revising='inputs.feedback != ""',
            ),
            "module": {"when": 'output.status == "done"'}
            | _call("check_module", command="inputs.modules.module.test_command"),
        },
        nodes=[
            {"node_id": "together", "depends_on": ["module"]}
            | _call("run_together", modules="inputs.modules")
        ],
    ),
    "validator": Wiring(
        [gates_and_review.Inputs, folding.Inputs, mending.Inputs],
        answers={
            "fold_tests": artifacts.Fold,
            "review": artifacts.Review,
            "mender": artifacts.Mend,
        },
        role="reviewer",
        roles={"fold_tests": "tester", "mender": "coder"},
        votes=dict.fromkeys(("review", "review_jury"), artifacts.Review),
        nodes=[
            *(
                {"node_id": name} | _call(f"{name}_gate", *gate.after)
                for name, gate in all_gates().items()
            ),
            {"node_id": "gates_passed"} | _call("gates_passed", *all_gates()),
            {"node_id": "experiments"}
            | _call(
                "run_experiments",
                "gates_passed",
                reviewed="inputs.reviewed",
                tested="inputs.tested",
                raised="inputs.raised",
            ),
        ],
    ),
    "jury": Wiring(
        [jury.Inputs],
        answers={"amendment": artifacts.Amendment},
        role="juror",
        roles={"amendment": "planner"},
    ),
}


def _typed(function: Callable[..., object]) -> Callable[..., Awaitable[object]]:
    """Reads a node's inputs as the types of the function's parameters, and passes no others."""

    @nesting
    @wraps(function)  # The engine hands a check its `output` if the signature asks for it.
    async def call(scope: TaskScope, **inputs: object) -> object:
        types = get_type_hints(function)
        given: dict[str, object] = {"scope": scope} if "scope" in types else {}
        for name in inputs.keys() & types.keys():
            given[name] = TypeAdapter(types[name]).validate_python(inputs[name])
        output = function(**given)
        return await output if isawaitable(output) else output

    return call


def _of_plan(check: Callable[..., bool | str]) -> Callable[..., Awaitable[object]]:
    """The check of a part of the plan, which also sends it back for the lessons of its files."""
    typed = _typed(check)

    @wraps(typed)
    async def call(scope: TaskScope, **inputs: object) -> object:
        verdict = await typed(scope, **inputs)
        own = [verdict] if isinstance(verdict, str) else []
        return artifacts.as_check([*own, *advice.objections(scope)])

    return call


def _of_gate(gate: Gate) -> Callable[..., Awaitable[object]]:
    @nesting
    async def call(scope: TaskScope, **inputs: object) -> object:
        earlier = {name: GateResult.read(name, inputs.get(name)) for name in gate.after}
        return (await gate.check(scope, earlier)).model_dump()

    return call


@nesting
async def _gates_passed(scope: TaskScope, **outputs: object) -> bool:
    return not gates_and_review.failed(
        {name: GateResult.read(name, outputs[name]) for name in outputs}
    )


# Unfinished runs hold these keys, so they stay when a function is moved or renamed.
FUNCTIONS = {
    "check_scaffold": _typed(scaffold.check_scaffold),
    "check_commands": _typed(learning.check_commands),
    "check_picked_jobs": _typed(reproducing.check_picked_jobs),
    "check_planner_drawing": _of_plan(drawn_graphs.check_planner_graph),
    "check_prd": _of_plan(artifacts.check_prd),
    "check_sdd": _of_plan(artifacts.check_sdd),
    "check_benchmark": _typed(benchmark_checks.check_benchmark),
    "check_coder_drawing": _typed(drawn_graphs.check_coder_graph),
    "check_module": _typed(coder.check_module),
    "run_together": _typed(coder.run_together),
    "gates_passed": _gates_passed,
    "run_experiments": _typed(experiments.run),
    **{f"{name}_gate": _of_gate(gate) for name, gate in all_gates().items()},
}
