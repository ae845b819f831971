"""A repository's pre-commit hooks, as steps that need only PyPI and npm.

pre-commit clones each hook's repository, which the sandbox does not allow. So set-up installs the
tools from their registries, and describes them to the real pre-commit as local hooks. It then
chooses the files at each run, as it does in CI.
"""

import json
import re
import shlex
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from graphlemon.project.stacks import Tree, table
from graphlemon.project.steps import NotRun, Project, Step
from graphlemon.project.yaml_files import as_list, as_text, parse_yaml

CONFIG = ".pre-commit-config.yaml"
PROGRAM = "pre-commit-hook"
"""What set-up puts on PATH. Given a check's name, it runs those hooks on all files."""

_SHARED = "shared"
_TEXTS = ("entry", "files", "exclude")
_LISTS = ("args", "types", "types_or", "exclude_types")
_FLAGS = ("always_run", "pass_filenames", "require_serial")
_OWN_LANGUAGES = {"pygrep": "pygrep", "fail": "fail", "script": "script"} | {
    "unsupported_script": "script"
}
_AT_COMMIT_ONLY = re.compile(
    r"no-commit-to-branch|identity|commitizen(-branch)?|commitlint|gitlint|conventional-pre-commit"
)
_LOCAL_FORMATTER = re.compile(
    r"(?!.*(lint|--fix|--check))"
    r".*\b(black|isort|(ruff|biome|clang)[ -]format|prettier|(go|rust|sh|cargo |go )fmt|dprint)\b"
)
_VERSION = re.compile(r"v?(\d+(\.\d+)+([-.]?(a|b|rc|alpha|beta|post)\.?\d+)?)")
_Settings = Mapping[str, object]


class _CannotRun(Exception):
    """Its message is the clause that says why."""


@dataclass(frozen=True)
class _Hook:
    check: str
    """The name of the check that runs it."""
    local: _Settings
    """What pre-commit is told of it."""
    layout: bool
    installer: str = ""
    """`--pip`, `--npm` or nothing."""
    python: str = "python3"
    packages: tuple[str, ...] = ()
    isolated: bool = False
    program: str = ""
    """One that its packages must bring."""
    sorting: tuple[str, ...] = ()


async def read_hooks(
    tree: Tree, only: Collection[str] = (), skip: Collection[str] = (), stage: str = "pre-commit"
) -> Project:
    """What `pre-commit run --all-files` would run. `only` and `skip` hold ids or aliases."""
    if CONFIG not in tree.files:
        return Project()
    text = await tree.text(CONFIG)
    try:
        config = table(parse_yaml(text))
        if not isinstance(config.get("repos"), list):
            raise ValueError("it lists no `repos`")
    except ValueError as error:
        why = f"it cannot be read: {error}"
        return Project(not_run=(NotRun(what="pre-commit", source=CONFIG, why=why),))
    checks: dict[str, list[_Hook]] = {}
    not_run, seen = [], list[str]()
    for repo in map(table, as_list(config["repos"])):
        known = _known(as_text(repo.get("repo")))
        for own in map(table, as_list(repo.get("hooks"))):
            id, alias = as_text(own.get("id")), as_text(own.get("alias"))
            hook = table(known, "hooks", id) | own
            # Names are given before any hook is left out, so that each call gives the same ones.
            seen.append(name := re.sub(r"[^\w.-]+", "-", alias or id).strip(".-") or "hook")
            name += f"-{seen.count(name)}" * (seen.count(name) > 1)
            stages = _texts(hook.get("stages") or config.get("default_stages")) or [stage]
            is_chosen = not only or id in only or alias in only
            if not is_chosen or id in skip or (alias and alias in skip):
                continue
            if _AT_COMMIT_ONLY.fullmatch(id) or _stage(stage) not in map(_stage, stages):
                continue
            group = hook.get("group") or (None if hook.get("layout") else known.get("group"))
            check = as_text(group) if group and not only and "group" not in own else name
            try:
                found = _hook(check, hook, repo, known, config, text)
                checks.setdefault(check, []).append(found)
            except _CannotRun as why:
                not_run.append(NotRun(what=f"pre-commit's {name}", source=CONFIG, why=str(why)))
    return Project(steps=tuple(_steps(checks, config)) if checks else (), not_run=tuple(not_run))


@cache
def _known_repositories() -> dict[str, object]:
    return tomllib.loads(Path(__file__).with_name("known_hooks.toml").read_text("utf-8"))


def _known(address: str) -> dict[str, object]:
    name = "/".join(re.split("[/:]", address.lower().rstrip("/").removesuffix(".git"))[-2:])
    found = (one for pattern, one in _known_repositories().items() if re.fullmatch(pattern, name))
    return table(next(found, None))


def _texts(data: object) -> list[str]:
    return [as_text(one) for one in as_list(data)]


def _stage(name: str) -> str:
    """Older settings say `commit` and `push`."""
    return name.removeprefix("pre-")


def _hook(
    check: str, hook: _Settings, repo: _Settings, known: _Settings, config: _Settings, text: str
) -> _Hook:
    id, language = as_text(hook.get("id")), as_text(hook.get("language"))
    is_local = repo.get("repo") == "local"
    if repo.get("repo") == "meta":
        raise _CannotRun("it needs every hook's own repository")
    if not is_local and id not in table(known, "hooks"):
        raise _CannotRun(f"it must be cloned from {as_text(repo.get('repo'))}")
    local: dict[str, object] = {"id": id, "name": id, "entry": id}
    local["language"] = _OWN_LANGUAGES.get(language, "system")
    local |= {key: as_text(hook[key]) for key in _TEXTS if key in hook}
    local |= {key: _texts(hook[key]) for key in _LISTS if key in hook}
    local |= {key: hook[key] in (True, "yes", "on") for key in _FLAGS if key in hook}
    line = " ".join([str(local["entry"]), *_texts(hook.get("args"))])
    if re.search(r"--schemafile[ =]https?:", line):
        raise _CannotRun("it fetches its schema from the web")
    layout = bool(_LOCAL_FORMATTER.match(line) if is_local else hook.get("layout"))
    packages, program = _texts(hook.get("additional_dependencies")), ""
    if language.startswith("docker"):
        raise _CannotRun("it needs Docker")
    if any(re.search(r"git\+|github:|://", package) for package in packages):
        raise _CannotRun("one of its dependencies is in no registry")
    isolated = bool(packages or known.get("isolated"))
    if not is_local:
        language = language or ("python" if "pip" in known else "node" if "npm" in known else "")
    if language not in ("python", "python_venv", "node"):
        if packages:
            raise _CannotRun(f"its {language} dependencies are not installed here")
        return _Hook(check, local, layout and language != "pygrep")
    if package := as_text(known.get("npm") or known.get("pip")):
        packages = _with_package(package, _version(as_text(repo.get("rev")), text), packages)
        program = as_text(table(known, "hooks", id).get("entry") or id).split()[0]
    if language == "node":
        return _Hook(
            check, local, layout, "--npm" * bool(packages), "", (*packages,), True, program
        )
    version = hook.get("language_version") or table(config, "default_language_version").get(
        "python"
    )
    python = "python" + "".join(re.findall(r"3\.\d+", as_text(version))[:1] or "3")
    sorting = _texts(table(known, "hooks", id).get("sorting"))
    return _Hook(
        check, local, layout, "--pip", python, (*packages,), isolated, program, (*sorting,)
    )


def _version(rev: str, text: str) -> str:
    """`autoupdate --freeze` gives a commit, with its tag in a comment."""
    comment = re.search(rf"""rev: *["']?{re.escape(rev)}["']? *# *(?:frozen: *)?(\S+)""", text)
    for said in (rev, comment[1] if comment else ""):
        if found := _VERSION.fullmatch(said):
            return found[1]
    raise _CannotRun(f"its `rev`, {rev[:12] or 'missing'}, names no version")


def _with_package(package: str, version: str, more: list[str]) -> list[str]:
    """A dependency that names the tool itself sets its version, and `.[extra]` is the tool."""
    is_node = any(package == table(one).get("npm") for one in _known_repositories().values())
    if any(re.match(rf"{re.escape(package)}(\[.*\])? *(@|==)", one) for one in more):
        return more
    extras = next((one[1:] for one in more if one.startswith(".[")), "")
    pinned = f"{package}@{version}" if is_node else f"{package}{extras}=={version}"
    return [pinned, *(one for one in more if not one.startswith("."))]


def _steps(checks: Mapping[str, list[_Hook]], config: _Settings) -> Iterator[Step]:
    def set_up(*words: str) -> Step:
        return Step(role="setup", line=shlex.join([PROGRAM, *words]), source=CONFIG)

    yield Step(role="setup", line=_writing_program(), source=CONFIG)
    chosen = {key: as_text(config[key]) for key in ("files", "exclude") if key in config}
    yield set_up("--files", "".join(f"{key}: {_json(one)}," for key, one in chosen.items()))
    places, environments = _environments(checks)
    for name, (installer, *rest) in environments.items():
        yield set_up(installer, name, *rest)
    for check, hooks in checks.items():
        yield set_up("--add", check, places[check], _json([hook.local for hook in hooks]))
    for check, hooks in checks.items():
        line, source, first = f"{PROGRAM} {check}", f"{CONFIG}: {check}", hooks[0]
        entries = dict.fromkeys(as_text(hook.local.get("entry")) for hook in hooks)
        calls = tuple(entries) if first.local.get("language") in ("system", "script") else ()
        yield Step(role="check", line=line, source=source, calls=calls)
        if first.sorting:
            sorter = {**first.local, "args": [*_texts(first.local.get("args")), *first.sorting]}
            yield set_up("--add", f"{check}-imports", places[check], _json([sorter]))
            line += "-imports"
        if first.sorting or all(hook.layout for hook in hooks):
            # A hook fails when it changes a file, so it has worked if it then passes.
            yield Step(role="format", line=f"{line} || {line}", source=source)


def _environments(checks: Mapping[str, list[_Hook]]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Gives the file that each check needs, and what installs each environment."""
    pythons = [hook.python for hooks in checks.values() for hook in hooks if not hook.isolated]
    shared = ["--pip", max(pythons, key=len, default="python3"), "pre-commit"]
    places, environments = {}, {_SHARED: shared}
    for check, hooks in checks.items():
        hook = max(hooks, key=lambda one: len(one.packages))
        if not hook.installer:
            places[check] = "local"
            continue
        wanted = [hook.installer, *filter(None, [hook.python]), *hook.packages]
        new = [one for one in hook.packages if one not in shared]
        clashes = any(old.split("==")[0] == one.split("==")[0] for one in new for old in shared)
        if hook.isolated or clashes:
            same = (name for name, one in environments.items() if one == wanted)
            name = next(same, f"for-{check}")
            environments[name] = wanted
        else:
            name = _SHARED
            shared += new
        folder = "node_modules/.bin" if hook.installer == "--npm" else "bin"
        places[check] = f"{name}/{folder}/{hook.program}" if hook.program else name
    return places, environments


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)


def _writing_program() -> str:
    lines = Path(__file__).with_name(f"{PROGRAM}.sh").read_text("utf-8").splitlines()
    script = " ".join(line.strip() for line in lines if not line.lstrip().startswith("#"))
    file = f'"$GRAPHLEMON_TOOLS/bin/{PROGRAM}"'
    writing = f"printf '#!/bin/sh\\n%s\\n' {shlex.quote(script)} >{file}"
    return f'mkdir -p "$GRAPHLEMON_TOOLS/bin" && {writing} && chmod +x {file}'
