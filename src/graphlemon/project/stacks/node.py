"""Node: the project's package manager, and the hook that each Node loads."""

import json
import posixpath
import re
import shlex

from graphlemon.project.hooks import Hook
from graphlemon.project.stacks import Commands, Stack, Tree, table
from graphlemon.project.yaml_files import parse_yaml


async def _detect(tree: Tree) -> Commands:
    package = await tree.data("package.json", json.loads)
    manager = _manager(tree, package)
    setup = _setup(tree, package, manager) or None
    if _has_tests(package):
        return Commands(setup, f"{manager} test")
    members = await _workspace_members(tree, package, manager)
    tested = [x for x in members if _has_tests(await tree.data(f"{x}/package.json", json.loads))]
    if tested:
        return Commands(setup, await _tests_of(tree, manager, members, tested))
    plain = any(re.search(r"\.test\.[cm]?js$", path) for path in tree.files)
    return Commands(setup, "node --test" if plain else None)


def _manager(tree: Tree, package: dict[str, object]) -> str:
    named = str(package.get("packageManager")).partition("@")[0]
    if named in ("npm", "pnpm", "yarn"):
        return named
    if not tree.files.isdisjoint(["pnpm-lock.yaml", "pnpm-workspace.yaml"]):
        return "pnpm"
    return "yarn" if "yarn.lock" in tree.files else "npm"


def _setup(tree: Tree, package: dict[str, object], manager: str) -> str:
    if manager == "pnpm":
        locked = "pnpm-lock.yaml" in tree.files
        return f"pnpm install {'--frozen-lockfile' if locked else '--no-frozen-lockfile'}"
    if manager == "yarn":
        modern = re.match(r"yarn@(?!1\.)", str(package.get("packageManager")))
        frozen = "--immutable" if modern or ".yarnrc.yml" in tree.files else "--frozen-lockfile"
        return f"yarn install {frozen}" if "yarn.lock" in tree.files else "yarn install"
    if not tree.files.isdisjoint(["package-lock.json", "npm-shrinkwrap.json"]):
        return "npm ci"
    setup = "npm install --no-package-lock" if package else ""
    if package and not any(map(package.get, ["dependencies", "devDependencies", "workspaces"])):
        return f"if grep -qi dependencies package.json; then {setup}; fi"  # A task may bring one.
    return setup


def _has_tests(package: dict[str, object]) -> bool:
    script = str(table(package, "scripts").get("test", ""))
    return bool(script.strip()) and "no test specified" not in script


async def _workspace_members(tree: Tree, package: dict[str, object], manager: str) -> list[str]:
    listed = table(package, "workspaces").get("packages", package.get("workspaces"))
    if manager == "pnpm":
        listed = (await tree.data("pnpm-workspace.yaml", parse_yaml)).get("packages")
    patterns = [*map(str, listed)] if isinstance(listed, list) else []

    def is_named(folder: str, pattern: str) -> bool:
        escaped = re.escape(posixpath.normpath(pattern)).replace(r"\*\*/", "(.*/)?")
        return bool(re.fullmatch(escaped.replace(r"\*\*", ".*").replace(r"\*", "[^/]*"), folder))

    return [
        folder
        for folder, _, name in sorted(path.rpartition("/") for path in tree.files)
        if folder and name == "package.json"
        if any(is_named(folder, one) for one in patterns)
        if not any(is_named(folder, one[1:]) for one in patterns if one.startswith("!"))
    ]


async def _tests_of(tree: Tree, manager: str, members: list[str], tested: list[str]) -> str:
    """A line that runs each package's tests, whether or not another's fail."""
    texts = [await tree.text(f"{folder}/package.json") for folder in members]
    # The script that `npm init` writes fails, and yarn has no way that all its versions share.
    if manager == "yarn" or any("no test specified" in text for text in texts):
        lines = (f"(cd {shlex.quote(folder)} && {manager} test) || code=1; " for folder in tested)
        return f"code=0; {''.join(lines)}exit $code"
    return "pnpm -r test" if manager == "pnpm" else "npm test --workspaces --if-present"


NODE = Stack(
    _detect,
    r"\b(?:npm|npx|pnpm|yarn|node|node_modules|jest|vitest|mocha)\b",
    priority=20,
    markers=r"package\.json|pnpm-workspace\.yaml",
)

_PRELOAD = r'export NODE_OPTIONS="--require \"$_hooks/preload.cjs\" $NODE_OPTIONS"'
# Its variable for this would make pnpm 9 and 10 exit with 0 when a single script fails.
_PNPM = """
case " $* " in
*" --bail "* | *" --no-bail "*) ;;
*" -r "* | *" --recursive "* | *" --filter"* | *" -F "*)
  case " $* " in *" test"*) set -- --no-bail "$@" ;; esac ;;
esac
exec pnpm "$@"
"""
NODE_HOOK = Hook(
    before=f"has_default NODE_OPTIONS || {_PRELOAD}",
    files=("preload.cjs", "reporters.cjs", "node.mjs", "node_modules/vitest.mjs"),
    shims={
        "node": f'case $NODE_OPTIONS in *"$_hooks/"*) ;; *) {_PRELOAD} ;; esac; exec node "$@"',
        "pnpm": _PNPM,
    },
)
