"""What one of GitHub's actions does, by the tables of `actions.toml`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from graphlemon.project.ci.building import Variables, plain
from graphlemon.project.ci.expressions import UNKNOWN, Context, Unknown, fill, resolve, truth
from graphlemon.project.ci.jobs import Container
from graphlemon.project.stacks import table
from graphlemon.project.yaml_files import as_text

ONLY_GITHUB = "only GitHub can run this action"
_NAMED_BY_REF = ("psf/black", "crate-ci/typos")
_SETUP = re.compile(r"[^/]+/(?:(?:gha|actions?)-)?(?:setup|install)-(?!action)([a-z]+)(-[\w-]+)?")


@dataclass(frozen=True)
class Effect:
    script: str = ""
    problem: str = ""
    versions: Mapping[str, str] = field(default_factory=dict)
    container: Container | None = None
    publishes: bool = False


def effect_of(uses: str, inputs: Variables, beside: Mapping[str, bool]) -> Effect:
    """`beside` has the names of the files in the folder where the action works."""
    name, _, ref = uses.partition("@")
    ref = "" if re.fullmatch("[0-9a-f]{40}|master|main", ref) else ref
    version = as_text(inputs.get("version", ref if name in _NAMED_BY_REF else "")).strip()
    exact = re.fullmatch(r"(?:v|== *)?(\d+\.\d+\.\d+)", version)
    wanted = re.sub(r"^v?(\d[\d.]*\d|\d)(\.[x*])?$", r"==\1.*", version)
    pin = f"@{exact[1]}" if exact else ""
    span = wanted if not exact and re.fullmatch(r"[=~<>!][\w=~<>!.,* ]+", wanted) else ""
    context = {"inputs": dict(inputs), "ref": ref, "files": beside, "pin": pin, "range": span}
    if container := table(_row("containers", name)):
        texts, env = plain(variables(container, context)), variables(container.get("env"), context)
        ports = (texts["port"],) if "port" in texts else ()
        image = texts.get("image", texts["name"])
        given = {key: value for key, value in plain(env).items() if value}
        return Effect(container=Container(texts["name"], image, given, ports))
    if key := _row("wrappers", name):
        script = inputs.get(str(key), "")
        return Effect(script) if isinstance(script, str) else Effect(f"uses: {name}", script.why)
    versions = _versions(name, inputs, context)
    if template := _row("scripts", name):
        script, unknown = fill(str(template), context)
        if unknown:
            return Effect(f"uses: {name}", ONLY_GITHUB)
        return Effect(" ".join(script.split()), versions=versions)
    if versions or _is("noise", name, whole=True) or is_housekeeping(name):
        return Effect(versions=versions)
    if is_publishing(name) or (name.startswith("docker/") and _is_on(inputs.get("push", ""))):
        return Effect(publishes=True)
    return Effect(f"uses: {name}", as_text(_row("problems", name)) or ONLY_GITHUB)


def variables(data: object, context: Context) -> dict[str, str | Unknown]:
    """An `env` or a `with`, whose values are text."""
    values = table(resolve(data, context)).items()
    return {key: value if isinstance(value, Unknown) else as_text(value) for key, value in values}


def is_housekeeping(name: str) -> bool:
    return _is("housekeeping", name)


def is_publishing(name: str) -> bool:
    return _is("publishing", name)


def _is_on(value: str | Unknown) -> bool:
    return value != "false" and truth(value) is not False


def _versions(name: str, inputs: Variables, context: Context) -> dict[str, str]:
    wanted = variables(_row("versions", name), context)
    if not wanted and (found := _SETUP.fullmatch(name)) and not _is("noise", name, whole=True):
        keys = (f"{found[1]}-version", f"{found[1]}_version", "version")
        wanted = {found[1]: next((inputs[key] for key in keys if key in inputs), "")}
    if name.lower() == "taiki-e/install-action":
        tools = re.findall(r"([\w-]+)@?([\d.]*)", as_text(inputs.get("tool", context["ref"])))
        wanted = dict(tools) or {"cargo": UNKNOWN}
    # Of several versions, the last is the one on the PATH.
    versions = {tool: "".join(as_text(text).split()[-1:]) for tool, text in wanted.items()}
    return {tool: text for at, (tool, text) in enumerate(versions.items()) if text or not at}


@cache
def _tables() -> dict[str, object]:
    return tomllib.loads(files(__package__).joinpath("actions.toml").read_text("utf-8"))


def _row(section: str, name: str) -> object:
    rows = table(_tables(), section).items()
    return next((row for key, row in rows if re.fullmatch(key, name.lower())), None)


def _is(kind: str, name: str, *, whole: bool = False) -> bool:
    pattern = re.compile(str(table(_tables(), "kinds")[kind]), re.VERBOSE | re.IGNORECASE)
    return bool(pattern.fullmatch(name) if whole else pattern.search(name))
