"""The Benchmark's files, which only the sealed store holds."""

from graphlemon.factory.scope import TaskScope


async def add_benchmark(scope: TaskScope, onto: str, source: str, files: list[str]) -> str:
    """A sealed commit: `onto`, with these files as they are in `source`."""
    pin = f":benchmark/{onto}/{source}"
    return await scope.overlay(scope.sealed, onto, source, files, "Add acceptance tests", pin)


async def with_benchmark(scope: TaskScope, commit: str) -> str:
    plan = scope.plan
    if plan.benchmark is None:
        return commit
    return await add_benchmark(scope, commit, plan.commit, plan.benchmark.files)


async def taken_paths(scope: TaskScope, code: str) -> list[str]:
    """The Benchmark's paths that someone else has used since it was written."""
    files = scope.benchmark.files if scope.benchmark else []
    return await clashing(scope, code, scope.plan.commit, files)


async def clashing(scope: TaskScope, code: str, source: str, files: list[str]) -> list[str]:
    """The `files` in `source` that would replace something in the base, or in `code`."""
    made = await scope.mirror.added(scope.base, code)

    async def is_taken(path: str) -> bool:
        if path in made:  # Both may have needed the same empty `__init__.py`.
            return await scope.mirror.read(code, path) != await scope.sealed.read(source, path)
        nested = any(one.startswith(f"{path}/") or path.startswith(f"{one}/") for one in made)
        return nested or await scope.mirror.read(scope.base, path) is not None

    return [path for path in files if await is_taken(path)]


async def sources(scope: TaskScope, commit: str, files: list[str]) -> dict[str, str]:
    found = {path: await scope.sealed.read(commit, path) for path in files}
    return {path: data.decode(errors="replace") for path, data in found.items() if data is not None}
