"""The Coder. It works in the mirror, which never holds the Benchmark."""

from collections.abc import Awaitable
from dataclasses import replace

from graphlemon.engine.joins import join
from graphlemon.engine.results import Rejected, Result
from graphlemon.engine.scope import Scope
from graphlemon.factory import feedback
from graphlemon.factory.artifacts import Account, Sdd
from graphlemon.factory.benchmark import taken_paths
from graphlemon.factory.byproducts import byproducts, rewritten_by_tests
from graphlemon.factory.case import Case
from graphlemon.factory.drawing import CoderDrawing, CoderNode
from graphlemon.factory.stations import adapted, last_try, run_nodes, run_one
from graphlemon.graph import globs
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest, Node
from graphlemon.text import listed, printable
from graphlemon.workspace import trailers

# A new file by one of these names is scratch work, unless the plan or another file mentions it.
SCRATCH = (
    *("*.bak", "*.orig", "*.rej", "*.swp", "*.tmp", "*~", "nohup.out"),
    *("/*.log", "/scratch.*", "/scratch_*", "/scratch/", "/tmp/", "/tmp_*"),
    *("/junit.xml", "/coverage.xml", "/lcov.info", "/cover.out", "/coverage.out", "/htmlcov/"),
)


async def build(scope: Scope, case: Case) -> Json:
    if case.plan["sdd"] is None:
        return await _alone(scope, case, "writer")
    station, scope = case.task.stations["coder"], case.within(scope, case.mirror, case.code)
    scope = scope.but(rights=replace(scope.rights, rewritten=rewritten_by_tests(case)))
    inputs = await _inputs(case)
    try:
        drawn = await run_one(scope, station, "draw", inputs, ":draw")
    except Rejected as rejected:  # The design may be at fault, which is for the jury to say.
        return _blocked(case.code, [], rejected)
    drawing = CoderDrawing.model_validate(drawn.output)
    inputs["modules"] = drawing.modules(Sdd.model_validate(case.plan["sdd"]))
    names = list(inputs["modules"])
    nodes = [_expanded(station, node) for node in drawing.nodes]
    nodes += [
        adapted(station.by_id["together"], "together", depends_on=names),
        station.by_id["integrator"],
    ]
    return await _outcome(
        scope, case, [*names, "integrator"], run_nodes(scope, station, nodes, inputs)
    )


async def fix(scope: Scope, case: Case) -> Json:
    return await _alone(scope, case, "fixer")


async def _alone(scope: Scope, case: Case, name: str) -> Json:
    station, scope = case.task.stations["coder"], case.within(scope, case.mirror, case.code)
    work = run_nodes(scope, station, [station.by_id[name]], await _inputs(case))
    return await _outcome(scope, case, [name], work)


async def _inputs(case: Case) -> dict[str, Json]:
    return {
        "task": case.words,
        "repository": case.facts,
        "prd": case.plan["prd"],
        "sdd": case.plan["sdd"],
        "modules": {},
        "feedback": await feedback.for_coder(case) if case.latest("coder") else "",
    }


def _expanded(station: Manifest, drawn: CoderNode) -> Node:
    """The template, with each `inputs.modules.module` turned to this module."""
    template = station.by_id["module"].model_dump_json(exclude_unset=True)
    own = Node.model_validate_json(
        template.replace("inputs.modules.module", f"inputs.modules['{drawn.node_id}']")
    )
    return adapted(own, drawn.node_id, model=drawn.model, depends_on=drawn.depends_on)


async def _outcome(scope: Scope, case: Case, writers: list[str], work: Awaitable[Result]) -> Json:
    try:
        result = await work
    except Rejected as rejected:  # Not a crash: the jury should see this work, and say why.
        tries = [last_try(scope, name) for name in writers]
        commits = [one.commit if one else None for one in tries]
        joined = await join(scope.child(":rejected"), commits)
        return _blocked(*await _tidied(scope, case, joined or case.code), rejected)
    answers = {
        name: Account.model_validate(result.output[name]) for name in writers if result.output[name]
    }
    stopped = {name: one for name, one in answers.items() if one.status != "done"}
    account = "\n".join(
        f"{name} ({one.status}): {one.summary}" for name, one in (stopped or answers).items()
    )
    commit, dropped = await _tidied(scope, case, result.commit or case.code)
    verdict = "blocked" if stopped else "built"
    outcome = {"verdict": verdict, "commit": commit, "account": account, "dropped": dropped}
    # The Coder cannot know which paths are the Benchmark's, so it is the Benchmark that moves.
    if not stopped and (taken := await taken_paths(case, commit)):
        problem = f"The Coder and the Benchmark both made {listed(taken)}."
        return outcome | {"verdict": "clashed", "problem": problem}
    return outcome


def _blocked(commit: str, dropped: list[str], rejected: Rejected) -> Json:
    return {"verdict": "blocked", "commit": commit, "account": str(rejected), "dropped": dropped}


async def _tidied(scope: Scope, case: Case, commit: str) -> tuple[str, list[str]]:
    """The commit without what is not work, and the paths of all that has been left out."""
    left_out = await trailers.read(case.mirror.git, trailers.LEFT_OUT, case.code, commit)
    left_out -= {change.path for change in await case.mirror.changes(case.code, commit)}
    forced = await trailers.read(case.mirror.git, trailers.FORCED, case.base, commit)
    commit, scratch = await _without_scratch(scope, case, commit, forced)
    if made := await byproducts(scope, case, commit, forced):
        pin, message = f"{scope.run.id}/{scope.path}/:cleaned", "Drop what the tests made"
        commit = await case.mirror.overlay(
            commit, case.code, made, message=message, author=case.author, pin=pin
        )
    return commit, sorted(map(printable, {*left_out, *scratch, *made}))


async def _without_scratch(
    scope: Scope, case: Case, commit: str, forced: set[str]
) -> tuple[str, list[str]]:
    added = [one.path for one in await case.mirror.changes(case.base, commit) if one.status == "A"]
    wanted = f"{case.words} {case.plan['prd']} {case.plan['sdd']}"
    dropped = [
        path
        for path in added
        if globs.matches(path, SCRATCH)
        and path not in forced
        and path not in wanted
        and not await case.mirror.mentions(commit, path.rpartition("/")[2])
    ]
    if dropped:
        pin, message = f"{scope.run.id}/{scope.path}/:tidied", "Drop scratch files"
        commit = await case.mirror.overlay(
            commit, case.base, dropped, message=message, author=case.author, pin=pin
        )
    return commit, dropped
