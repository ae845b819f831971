"""The jobs of GitHub Actions that a pull request must pass."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from graphlemon.project.ci.actions import is_housekeeping, is_publishing, variables
from graphlemon.project.ci.building import (
    COMMIT,
    ROOT,
    TEMP,
    Budget,
    JobBuilder,
    can_run,
    combined,
    image_versions,
    not_run,
    plain,
    unreadable,
)
from graphlemon.project.ci.expressions import (
    SECRET,
    SETTING,
    UNKNOWN,
    Context,
    Partial,
    Unknown,
    holds,
    resolve,
)
from graphlemon.project.ci.github_steps import StepReader, default_inputs, looks_like_gate, may_fail
from graphlemon.project.ci.jobs import Ci, Container
from graphlemon.project.ci.variants import CHECK, Choice, choose, expand, system_of
from graphlemon.project.stacks import Tree, table
from graphlemon.project.yaml_files import as_list, as_text, parse_yaml

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_FOR_TESTS = re.compile(r"\b(ci|tests?|testing)\b(?!.?pypi)", re.IGNORECASE)
_SAYS_TEST = re.compile(r"test|\bci\b|lint|check", re.IGNORECASE)
_MAIN_ONLY = "a push to a named branch"
_BRANCH = "some-change"


async def read_github(tree: Tree, machine: Mapping[str, str]) -> Ci:
    before_merge: list[Ci] = []
    after_merge: list[Ci] = []
    for path in sorted(filter(_WORKFLOW.fullmatch, tree.files)):
        try:
            workflow = table(parse_yaml(await tree.text(path)))
            if event := _event(workflow.get("on")):
                reader = _Workflow(tree, machine, Budget(5000), workflow, f"{path}: ")
                found = await reader.read(_context("push" if event == _MAIN_ONLY else event))
                # A change that breaks the tests of the main branch is not green either.
                is_later = event == _MAIN_ONLY and not _SAYS_TEST.search(path.rpartition("/")[2])
                (after_merge if is_later else before_merge).append(found)
        except (ValueError, RecursionError) as error:
            before_merge.append(unreadable(path, error))
    gating = combined(before_merge)
    return gating if can_run(gating) else combined([gating, *after_merge])


def _event(on: object) -> str | None:
    """The event by which a change that is yet to be merged starts the workflow."""
    events = on if isinstance(on, dict) else dict.fromkeys(map(as_text, as_list(on)))
    for name in ("pull_request", "merge_group", "push"):
        filters = {key: [*map(as_text, as_list(v))] for key, v in table(events, name).items()}
        branches, paths = filters.get("branches", ["**"]), filters.get("paths", ["**"])
        if (
            name not in events
            or all(path.startswith((".github/", "!")) for path in paths)
            or all(branch.startswith(("release", "!")) for branch in branches)
            or not {"opened", "synchronize", "checks_requested"}
            & {*filters.get("types", ["opened"])}
        ):
            continue
        if name != "push":
            return name
        if "**" in filters.get("branches-ignore", ()) or (
            {"tags", "tags-ignore"} & {*filters}
            and not {"branches", "branches-ignore"} & {*filters}
        ):
            return None
        return name if any(fnmatchcase(_BRANCH, one) for one in branches) else _MAIN_ONLY
    return None


def _context(event: str) -> Context:
    """What a person chooses, such as a title or a branch's name, is never known text."""
    is_request, blank, someone = event == "pull_request", Unknown(likely=""), Unknown(likely="me")
    branch, main = Unknown(likely=_BRANCH), Unknown(likely="main")
    request = Partial(title=blank, body=blank, draft=False, merged=False, labels=[])
    request |= {"user": Partial(login=someone), "head": Partial(ref=branch)}
    payload = {
        "action": "synchronize" if is_request else None,
        "number": UNKNOWN,
        "before": UNKNOWN,
        "after": UNKNOWN,
        "merge_group": UNKNOWN if event == "merge_group" else None,
        "pull_request": request if is_request else None,
        "head_commit": Partial(message=blank) if event == "push" else None,
        "repository": Partial(fork=False, default_branch=main),
        "sender": Partial(login=someone),
    }
    github = Partial(event_name=event, event=payload, workspace=ROOT, token=SECRET, actor=someone)
    github |= {
        "ref": Unknown(likely="refs/pull/1/merge" if is_request else f"refs/heads/{_BRANCH}"),
        "ref_name": branch,
        "sha": COMMIT,
        "ref_type": "branch",
        "head_ref": branch if is_request else "",
    }
    return {"github": github, "secrets": SECRET, "vars": SETTING, "inputs": {}}


@dataclass
class _Workflow:
    tree: Tree
    machine: Mapping[str, str]
    budget: Budget
    data: dict[str, object]
    prefix: str
    depth: int = 0
    results: dict[str, str] = field(default_factory=dict)
    """Of each job that was read: "success", "skipped" or "publishes"."""

    async def read(self, context: Context) -> Ci:
        jobs, found = table(self.data, "jobs"), []
        waiting = {name: [*map(as_text, as_list(table(jobs, name).get("needs")))] for name in jobs}
        while waiting:
            self.budget.spend(self.depth)
            ready = (name for name, needs in waiting.items() if not waiting.keys() & needs)
            if (name := next(ready, None)) is None:
                raise ValueError("its jobs need each other")
            needs = {need: self.results.get(need, "success") for need in waiting.pop(name)}
            found.append(await self._job(name, table(jobs, name), needs, context))
        return combined(found)

    async def _job(
        self, name: str, job: dict[str, object], needs: dict[str, str], context: Context
    ) -> Ci:
        ended = {need: {"result": result, "outputs": UNKNOWN} for need, result in needs.items()}
        context = {**context, "needs": ended}
        goes_on = re.search(r"(always|cancelled|failure)\(", as_text(job.get("if")))
        if not holds(job.get("if"), context) or ("skipped" in needs.values() and not goes_on):
            self.results[name] = "skipped"
            return Ci()
        environment = resolve(job.get("environment"), context)
        deploys = environment and not _FOR_TESTS.search(str(environment))
        if deploys or "publishes" in needs.values():
            self.results[name] = "publishes"
            return Ci()
        uses = as_text(job.get("uses"))
        if uses and not uses.startswith("./"):
            return self._remote(name, uses.partition("@")[0])
        variants = []
        for variant in expand(resolve(table(job, "strategy").get("matrix"), context)):
            here = {**context, "matrix": variant}
            if not may_fail(job, here):
                runner = job.get("runs-on") or [*table(job, "with").values()]
                variants.append((variant, system_of(resolve(runner, here))))
        choice = choose(variants, self.prefix + name, str(job), self.machine)
        found = []
        for source, variant in choice.kept.items():
            system = next(system for one, system in variants if one is variant)
            runner = Partial(os=system, temp=TEMP, arch="X64", debug="")
            here = {**context, "matrix": variant, "runner": runner}
            if uses:
                found.append(await self._called(uses, job, source, here))
            else:
                found.append(await self._variant(name, job, source, here, choice))
        kept = combined(found)
        return combined([kept, choice.named]) if can_run(kept) or not choice.kept else kept

    def _remote(self, name: str, uses: str) -> Ci:
        jobs, file = table(self.data, "jobs").values(), uses.rpartition("/")[2]
        gives_matrix = any(f"needs.{name}.outputs" in str(table(job, "strategy")) for job in jobs)
        if gives_matrix or is_housekeeping(file) or is_publishing(file):
            return Ci()
        return not_run(uses, self.prefix + name, "the workflow is in another repository")

    async def _called(self, uses: str, job: Context, source: str, context: Context) -> Ci:
        if (path := uses.removeprefix("./")) not in self.tree.files:
            return not_run(uses, source, "the repository has no such workflow")
        try:
            called = table(parse_yaml(await self.tree.text(path)))
        except ValueError as error:
            return unreadable(path, error)
        inputs = default_inputs(table(called, "on", "workflow_call"))
        inputs |= {key.lower(): value for key, value in table(job, "with").items()}
        inner = _Workflow(self.tree, self.machine, self.budget, called, f"{source} / ")
        inner.depth = self.depth + 1
        return await inner.read({**context, "inputs": resolve(inputs, context)})

    async def _variant(
        self, name: str, job: dict[str, object], source: str, context: Context, choice: Choice
    ) -> Ci:
        env = variables(self.data.get("env"), context)
        env |= variables(job.get("env"), {**context, "env": env})
        context = {**context, "env": env}
        containers = _services(job.get("services"), context)
        ports = {one.name: {"ports": _host_ports(one)} for one in containers}
        context["job"] = Partial(status="success", services=ports)
        container = resolve(job.get("container"), context)
        versions = image_versions(as_text(table(container).get("image", container)))
        env = variables(table(job, "container").get("env"), context) | env
        builder = JobBuilder(source, env, versions, containers, title=as_text(job.get("name")))
        reader = StepReader(self.tree, builder, self.budget, _borrowed(job, context, choice))
        defaults = table(self.data, "defaults", "run") | table(job, "defaults", "run")
        await reader.read(job.get("steps"), context, defaults, {})
        while builder.steps and builder.steps[-1].script.endswith("download-artifact"):
            builder.steps.pop()
        if reader.publishes:
            self.results[name] = "publishes"
            scripts = (step.script for step in builder.steps if not step.script.startswith("uses:"))
            return builder.build() if any(map(looks_like_gate, scripts)) else Ci()
        # Without the repository's files, a job can only sum up others or tend the pull request.
        has_files = reader.checkout is not None or "-artifact" in str(job.get("steps"))
        only_tends = job.get("needs") or is_housekeeping(source)
        return Ci() if only_tends and not has_files else builder.build()


def _borrowed(job: Context, context: Context, choice: Choice) -> set[str]:
    """The conditions of checks that CI runs in just one variant, when that one is not kept."""
    if context["matrix"] is not next(iter(choice.kept.values())):
        return set()
    return {
        condition
        for step in map(table, as_list(job.get("steps")))
        if "matrix." in (condition := as_text(step.get("if")))
        and CHECK.search(f"{step.get('name')} {step.get('run')} {step.get('uses')}")
        and not any(holds(condition, {**context, "matrix": one}) for one in choice.kept.values())
        and any(holds(condition, {**context, "matrix": one}) for one in choice.passed_over)
    }


def _services(services: object, context: Context) -> list[Container]:
    containers = []
    for name, service in table(resolve(services, context)).items():
        if image := table(service).get("image", service):
            env = plain(variables(table(service).get("env"), {}))
            ports = tuple(filter(None, map(as_text, as_list(table(service).get("ports")))))
            containers.append(Container(name, as_text(image) or name, env, ports))
    return containers


def _host_ports(container: Container) -> dict[str, str]:
    pairs = (port.partition("/")[0].split(":")[-2:] for port in container.ports)
    return {pair[-1]: pair[0] for pair in pairs}
