"""The steps of one variant of a GitHub job, with local composite actions written out."""

import posixpath
import re
import shlex
from dataclasses import dataclass, field

from graphlemon.project.ci.actions import ONLY_GITHUB, effect_of, variables
from graphlemon.project.ci.building import (
    COMMIT,
    ROOT,
    TEMP,
    Budget,
    JobBuilder,
    Variables,
    substitute,
)
from graphlemon.project.ci.expressions import (
    SECRET,
    UNKNOWN,
    Context,
    Partial,
    Unknown,
    fill,
    holds,
    resolve,
    truth,
)
from graphlemon.project.ci.jobs import OTHER_REPOSITORY
from graphlemon.project.ci.variants import CHECK
from graphlemon.project.stacks import Tree, table
from graphlemon.project.yaml_files import as_list, as_text, parse_yaml

_TO_FILE = r""" *+(?:>>|\| *tee -a) *["']?\$\{?GITHUB_%s\}?["']?"""
_SETS_VALUE = r"""(?m)^[ \t]*echo +(["']?[\w-]+=.{0,500}?)""" + _TO_FILE + r"[ \t]*$"
_ADDS_PATH = re.compile(rf"""(?m)^echo +"?({re.escape(ROOT)}[\w./-]*)"?{_TO_FILE % "PATH"} *$""")
_BRANCHES = re.compile(r"(?m)^[ \t]*+(if|case|for|while)\b")
_ONLY_IN_CI = re.compile(r"\$\{?(GITHUB_(?!TOKEN|ACTIONS)|RUNNER_)\w+")
_PLACES = {"GITHUB_WORKSPACE": ROOT, "RUNNER_TEMP": TEMP, "GITHUB_SHA": COMMIT} | {
    f"GITHUB_{name}": "/dev/null" for name in ("ENV", "PATH", "OUTPUT", "STEP_SUMMARY")
}
_TESTS = re.compile(r"(?<![a-z])((py|vi|unit|c)?tests?|jest|r?spec|check|verify|[tn]ox)(?![a-z])")


def looks_like_gate(script: str) -> bool:
    return bool(_TESTS.search(script) or CHECK.search(script))


def may_fail(owner: dict[str, object], context: Context) -> bool:
    value = resolve(owner.get("continue-on-error"), context)
    return value != "false" and truth(value) is True


@dataclass
class StepReader:
    tree: Tree
    job: JobBuilder
    budget: Budget
    borrowed: set[str] = field(default_factory=set)
    """Conditions that count as true, though they hold only for another variant."""
    checkout: str | None = None
    """The folder of CI's workspace that holds the repository, once it is checked out."""
    publishes: bool = False
    outputs: Variables = field(default_factory=dict)
    """Those of the latest script."""

    async def read(
        self, steps: object, context: Context, defaults: Context, outer: Variables, depth: int = 0
    ) -> None:
        results = Partial()
        verdicts = " ".join(text for text in map(str, as_list(steps)) if "exit 1" in text)
        for step in map(table, as_list(steps)):
            self.budget.spend(depth)
            env = {**self.job.env, **self.job.exported, **outer}
            here = {**context, "env": env, "steps": results}
            own = {**outer, **variables(step.get("env"), here)}
            here["env"] = env | own
            runs = as_text(step.get("if")) in self.borrowed or holds(step.get("if"), here)
            # A step may be let off only until a later one fails the job for it.
            is_judged = f"steps.{as_text(step.get('id'))}.outcome" in verdicts
            if runs and (is_judged or not may_fail(step, here)):
                if "uses" in step:
                    await self._action(step, here, own, depth)
                else:
                    self._script({**defaults, **step}, here, own)
            outcome = "success" if runs else "skipped"
            outputs, self.outputs = Partial({"cache-hit": "", **self.outputs}), {}
            result = {"outcome": outcome, "conclusion": outcome, "outputs": outputs}
            results[as_text(step.get("id"))] = result

    def _script(self, step: Context, context: Context, own: Variables) -> None:
        script, unknown = fill(as_text(step.get("run")), context)
        folder, unknown_folder = fill(as_text(step.get("working-directory")), context)
        shell = fill(as_text(step.get("shell")), context)[0].strip().partition(" ")[0] or "bash"
        missing = unknown or unknown_folder
        problem = missing.why if missing else ""
        if shell.startswith("python"):
            script = f"python -c {shlex.quote(script)}"
        elif posixpath.basename(shell) not in ("bash", "sh"):
            problem = problem or f"it is a script for {shell}"
        elif step.get("shell") == "bash" and " | " in script:  # Only a bash that is named has it.
            script = f"set -o pipefail\n{script}"
        name = fill(as_text(step.get("name")), context)[0]
        self._add(script, name, "" if unknown_folder else folder, own, problem)

    def _add(self, script: str, name: str, folder: str, own: Variables, problem: str) -> None:
        script = substitute(script, {"GITHUB_WORKSPACE": ROOT})
        script, exported = _take_values(script, folder, "ENV")
        script, self.outputs = _take_values(script, folder, "OUTPUT")
        if added := _ADDS_PATH.findall(script):
            exported = {**exported, "PATH": ":".join([*reversed(added), "$PATH"])}
        script = substitute(_ADDS_PATH.sub("", script), _PLACES)
        if _ONLY_IN_CI.search(script):
            problem = problem or UNKNOWN.why
        if self.checkout:
            script = script.replace(f"{ROOT}/{self.checkout}", ROOT)
            folder = posixpath.relpath(f"/{folder.removeprefix(ROOT)}", f"/{self.checkout}")
        if self.publishes:
            problem = "it follows a step that publishes or logs in"
        if script.strip() and (not self.publishes or looks_like_gate(script)):
            self.job.add(script, name, folder, own, problem)
        self.job.exported |= exported

    async def _action(self, step: Context, context: Context, own: Variables, depth: int) -> None:
        uses, name = as_text(step["uses"]), fill(as_text(step.get("name")), context)[0]
        inputs = {key.lower(): value for key, value in variables(step.get("with"), context).items()}
        if uses.startswith("./"):
            return await self._local_action(uses, inputs, context, own, depth)
        if uses.lower().startswith("actions/checkout@"):
            path = posixpath.normpath(as_text(inputs.get("path")).replace(ROOT, "."))
            path = "" if path == "." else path
            if as_text(inputs.get("repository")) or self.checkout not in (None, path):
                self.job.add("uses: actions/checkout", name, "", {}, OTHER_REPOSITORY)
            else:
                self.checkout = path
            return None
        keys = ("working-directory", "working_directory", "build-root-directory")
        folder = next((as_text(inputs[key]) for key in keys if key in inputs), "")
        marks = ("yarn.lock", "package-lock.json", "gradlew")
        beside = {m: posixpath.normpath(f"./{folder}/{m}") in self.tree.files for m in marks}
        if uses.startswith("astral-sh/ruff-action@") and "version" not in inputs:
            required = re.search(r'"ruff *([=~<>][^";]+)', await self.tree.text("pyproject.toml"))
            inputs["version"] = required[1] if required else ""
        effect = effect_of(uses, inputs, beside)
        self.publishes |= effect.publishes
        for tool, version in effect.versions.items():
            self.job.versions[tool] = version or self.job.versions.get(tool, "")
        self.job.containers += [effect.container] if effect.container else []
        if effect.problem and not self.publishes:
            return self.job.add(effect.script, name, "", {}, effect.problem)
        # The token is for the action's own comments and downloads, which its script leaves out.
        own = {key: value for key, value in own.items() if key != "GITHUB_TOKEN" or value != SECRET}
        return self._add(effect.script, name, folder, own, effect.problem)

    async def _local_action(
        self, uses: str, inputs: Variables, context: Context, own: Variables, depth: int
    ) -> None:
        folder = posixpath.normpath(uses).removeprefix(f"{self.checkout}/")
        paths = [posixpath.normpath(f"{folder}/action.{end}") for end in ("yml", "yaml")]
        text = await self.tree.text(paths[0]) or await self.tree.text(paths[1])
        try:
            action = table(parse_yaml(text))
        except ValueError as error:
            return self.job.add(f"uses: {uses}", "", "", {}, f"its file cannot be read: {error}")
        if table(action, "runs").get("using") != "composite":
            return self.job.add(f"uses: {uses}", "", "", {}, ONLY_GITHUB)
        given = variables(default_inputs(action), context) | dict(inputs)
        github = Partial(table(context["github"]), action_path=f"{ROOT}/{folder}")
        inner = {**context, "inputs": given, "github": github}
        return await self.read(table(action, "runs").get("steps"), inner, {}, own, depth + 1)


def default_inputs(owner: object) -> dict[str, object]:
    return {key.lower(): table(one).get("default") for key, one in table(owner, "inputs").items()}


def _take_values(script: str, folder: str, file: str) -> tuple[str, Variables]:
    """Takes out the lines that give later steps a plain value. Any other value is unknown."""
    exported: dict[str, str | Unknown] = {}

    def take(line: re.Match[str]) -> str:
        name, _, value = re.sub("[\"']", "", line[1]).partition("=")
        value = substitute(value, {"PWD": f"{ROOT}/{folder}".rstrip("/."), "RUNNER_TEMP": TEMP})
        rest = substitute(value.replace(ROOT, "").replace(TEMP, ""), {"HOME": "", "PATH": ""})
        is_plain = not re.search(r"[$`\\]", rest) and len(re.findall("[\"']", line[1])) in (0, 2)
        exported[name] = value if is_plain and not _BRANCHES.search(script) else UNKNOWN
        return line[0] if exported[name] == UNKNOWN else ""

    return re.sub(_SETS_VALUE % file, take, script), exported
