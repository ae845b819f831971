"""The Benchmark's files, which only the sealed store holds."""

from graphlemon.factory.state import TaskScope, TaskState


async def add_benchmark(scope: TaskScope, onto: str, source: str, files: list[str]) -> str:
    """A sealed commit: `onto`, with these files as they are in `source`."""
    pin = f"{scope.run.id}/{scope.path}/:benchmark/{onto}/{source}"
    message = "Add acceptance tests"
    return await scope.state.sealed.overlay(
        onto, source, files, message=message, author=scope.state.author, pin=pin
    )


async def with_benchmark(scope: TaskScope, commit: str) -> str:
    plan = scope.state.plan
    if plan.benchmark is None:
        return commit
    return await add_benchmark(scope, commit, plan.commit, plan.benchmark.files)


async def taken_paths(state: TaskState, code: str) -> list[str]:
    """The Benchmark's paths that someone else has used since it was written."""
    files = state.benchmark.files if state.benchmark else []
    return await clashing(state, code, state.plan.commit, files)


async def clashing(state: TaskState, code: str, source: str, files: list[str]) -> list[str]:
    """Those of the files in `source` that would replace something in the base, or in `code`."""
    made = [one.path for one in await state.mirror.changes(state.base, code) if one.status == "A"]

    async def is_taken(path: str) -> bool:
        if path in made:  # Both may have needed the same empty `__init__.py`.
            return await state.mirror.read(code, path) != await state.sealed.read(source, path)
        nested = any(one.startswith(f"{path}/") or path.startswith(f"{one}/") for one in made)
        return nested or await state.mirror.read(state.base, path) is not None

    return [path for path in files if await is_taken(path)]


async def sources(state: TaskState, commit: str, files: list[str]) -> dict[str, str]:
    found = {path: await state.sealed.read(commit, path) for path in files}
    return {path: data.decode(errors="replace") for path, data in found.items() if data is not None}
