"""Node: the project's package manager, and the hook that each Node loads."""

import json
import re

from graphlemon.project.hooks import Hook
from graphlemon.project.stacks import Commands, Stack, Tree, table


async def _detect(tree: Tree) -> Commands:
    package = await tree.data("package.json", json.loads)
    if "pnpm-lock.yaml" in tree.files:
        manager, setup = "pnpm", "pnpm install --frozen-lockfile"
    elif "yarn.lock" in tree.files:
        frozen = "--immutable" if ".yarnrc.yml" in tree.files else "--frozen-lockfile"
        manager, setup = "yarn", f"yarn install {frozen}"
    elif not tree.files.isdisjoint(["package-lock.json", "npm-shrinkwrap.json"]):
        manager, setup = "npm", "npm ci"
    else:
        needed = any(map(package.get, ["dependencies", "devDependencies", "workspaces"]))
        manager, setup = "npm", "npm install --no-package-lock" if package else ""
        if package and not needed:  # Until a task brings the first.
            setup = f"if grep -qi dependencies package.json; then {setup}; fi"
    script = str(table(package, "scripts").get("test", ""))
    if not script.strip() or "no test specified" in script:
        plain = any(re.search(r"\.test\.[cm]?js$", path) for path in tree.files)
        return Commands(setup or None, "node --test" if plain else None)
    return Commands(setup or None, f"{manager} test")


NODE = Stack(
    _detect,
    r"\b(?:npm|npx|pnpm|yarn|node|node_modules|jest|vitest|mocha)\b",
    priority=20,
    markers=r"package\.json",
)

_PRELOAD = r'export NODE_OPTIONS="--require \"$_hooks/preload.cjs\" $NODE_OPTIONS"'
NODE_HOOK = Hook(
    before=f"has_default NODE_OPTIONS || {_PRELOAD}",
    files=("preload.cjs", "reporters.cjs", "node.mjs", "vitest.mjs"),
    shims={"node": f'case $NODE_OPTIONS in *"$_hooks/"*) ;; *) {_PRELOAD} ;; esac; exec node "$@"'},
)
