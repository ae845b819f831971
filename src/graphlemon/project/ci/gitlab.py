"""The jobs of GitLab CI that a merge request must pass."""

import posixpath
import re
from collections.abc import Mapping

from graphlemon.project.ci.building import (
    COMMIT,
    ROOT,
    VARIABLE,
    JobBuilder,
    Variables,
    assigned,
    combined,
    image_versions,
    not_run,
    plain,
    substitute,
    unreadable,
)
from graphlemon.project.ci.expressions import SECRET, UNKNOWN, Unknown, joined, worst_unknown
from graphlemon.project.ci.gitlab_files import GitlabFiles
from graphlemon.project.ci.gitlab_rules import AFTER_MERGE, BEFORE_MERGE, as_run
from graphlemon.project.ci.jobs import Ci, Container
from graphlemon.project.ci.variants import MOST_VARIANTS, choose, expand, system_of
from graphlemon.project.stacks import Tree, table
from graphlemon.project.yaml_files import as_list, as_text

_FILE = ".gitlab-ci.yml"
_PREDEFINED = {"CI_PROJECT_DIR": ROOT, "CI_COMMIT_SHA": COMMIT}
_DEFAULTS = ("image", "services", "before_script", "tags")
_NOT_JOBS = {*_DEFAULTS, "default", "variables", "stages", "workflow", "cache", "after_script"}
_DEPLOYS = re.compile(r"(?i)deploy|publish|release|upload|notif|^(pages|production|staging)$")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS(WORD|WD|PHRASE)?(_|$)|KEY(_|$)|CREDENTIAL|JWT|AUTH$")
_CHANGES_FOLDER = re.compile(rf"""cd +["']?((?:{re.escape(ROOT)})?[\w./@-]*)["']?""")
_EXPORTS = re.compile(r"""export (\w+)=(?:"([^"`\\(]*)"|'([^'$]*)'|([^\s"'`\\(;&|]*))""")
_LEAVES_STATE = re.compile(
    r"(?m)(^|[;&]|\bthen\b)[ \t]*+((cd|pushd|export|source|\.|eval|set|unset|alias|function|nvm"
    r"|conda activate)\s|\w+\(\)|\w+=(\"[^\"]*\"|'[^']*'|\$\(.*\)|\S*)\s*($|;|&&))"
)


async def read_gitlab(tree: Tree, machine: Mapping[str, str]) -> Ci:
    if _FILE not in tree.files:
        return Ci()
    files = GitlabFiles(tree)
    try:
        await files.include(_FILE, {})
        data = {name: files.entry(name) for name in files.data if not name.startswith(".")}
        found = _read(data, BEFORE_MERGE, tree, machine)
        found = found if found.jobs else combined([found, _read(data, AFTER_MERGE, tree, machine)])
    except (ValueError, RecursionError) as error:
        found = unreadable(_FILE, error)
    return combined([found, *files.unread])


def _read(
    data: dict[str, object],
    pipelines: tuple[Variables, ...],
    tree: Tree,
    machine: Mapping[str, str],
) -> Ci:
    shared, starting = table(data, "variables"), []
    for pipeline in pipelines:
        env = {**_variables(shared), **pipeline}
        if (workflow := as_run(table(data, "workflow"), env, tree.files)) is not None:
            starting.append((pipeline, shared | table(workflow, "variables")))
    stages = [".pre", *as_list(data.get("stages", ["build", "test"]))]
    defaults = {key: table(data, "default").get(key, data.get(key)) for key in _DEFAULTS}
    found: list[tuple[int, Ci]] = []
    for name in (name for name in data if name not in _NOT_JOBS):
        job = table(data, name)
        job = _inherited(defaults, job, "default") | job
        stage = as_text(job.get("stage", "test"))
        deploys = _DEPLOYS.search(stage) or re.match(r"(?i)(deploy|publish|pages)(\b|_)", name)
        if deploys or any(job.get(key) for key in ("environment", "release", "pages")):
            continue
        for pipeline, outer in starting:
            own = job | {"variables": _inherited(outer, job, "variables") | table(job, "variables")}
            if run := as_run(own, {**_variables(own["variables"]), **pipeline}, tree.files):
                order = stages.index(stage) if stage in stages else len(stages)
                found.append((order, _job(f"{_FILE}: {name}", run, machine)))
                break
    return combined(one for _, one in sorted(found, key=lambda pair: pair[0]))


def _inherited(outer: dict[str, object], job: dict[str, object], kind: str) -> dict[str, object]:
    wanted = table(job, "inherit").get(kind, True)
    return {key: value for key, value in outer.items() if wanted is True or key in as_list(wanted)}


def _job(source: str, job: dict[str, object], machine: Mapping[str, str]) -> Ci:
    if "trigger" in job:
        return not_run("the job", source, "it starts another pipeline")
    if "extends_missing" in job:
        return not_run("the job", source, "it extends a job that is included from elsewhere")
    matrices = as_list(table(job, "parallel").get("matrix"))[:MOST_VARIANTS] or [{}]
    tags = " ".join(map(as_text, as_list(job.get("tags"))))
    variants = [
        (variant, system_of(substitute(tags, plain(_variables(variant)))))
        for variant in [one for matrix in matrices for one in expand(matrix)][:MOST_VARIANTS]
    ]
    choice = choose(variants, source, str(job), machine)
    found = [_variant(name, job, variant) for name, variant in choice.kept.items()]
    return combined([*found, choice.named])


def _variant(source: str, job: dict[str, object], variant: dict[str, object]) -> Ci:
    # A job that GitLab splits by number is run whole, as the one part of one.
    whole = {"CI_NODE_INDEX": "1", "CI_NODE_TOTAL": "1"} if as_text(job.get("parallel")) else {}
    env = _variables(table(job, "variables") | variant | whole)
    env |= dict.fromkeys([*table(job, "secrets"), *table(job, "id_tokens")], SECRET)
    builder = JobBuilder(source, env, image_versions(_image(job.get("image"), env)))
    for service in as_list(job.get("services")):
        image = _image(service, env)
        aliases = as_text(table(service).get("alias")).replace(",", " ").split()
        name = aliases[0] if aliases else re.split("[:@]", image)[0].replace("/", "-")
        own = plain(env | _variables(table(service).get("variables")))
        builder.containers += [Container(name, image, own)] if image else []
    items = [*as_list(job.get("before_script")), *as_list(job.get("script"))]
    _add_steps(builder, [substitute(as_text(one), _PREDEFINED) for one in items])
    return builder.build()


def _add_steps(job: JobBuilder, items: list[str]) -> None:
    """All items share one shell. Past one whose effect we cannot follow, they stay one script."""
    folder = ""
    for at, item in enumerate(map(str.strip, items)):
        env = {**job.env, **job.exported}
        if moved := _CHANGES_FOLDER.fullmatch(substitute(item, plain(env))):
            if moved[1] not in ("", "-"):
                folder = moved[1] if ROOT in moved[1] else posixpath.join(folder, moved[1])
                continue
        elif exported := _EXPORTS.fullmatch(item.replace(ROOT, "${CI_PROJECT_DIR}")):
            value = exported[2] or exported[3] or exported[4] or ""
            here = {"PWD": posixpath.join(ROOT, folder.replace(ROOT, ".")).rstrip("/")}
            job.exported[exported[1]] = _expanded(value, env | here)
            continue
        is_last = bool(_LEAVES_STATE.search(item))
        if script := "\n".join(map(str.strip, items[at:])) if is_last else item:
            names = set(re.findall(r"\$\{?+(\w++)(?!:?-)", script)) - env.keys() - assigned(script)
            unknown = worst_unknown([_undefined(name) for name in sorted(names)])
            job.add(script, "", folder, {}, unknown.why if unknown else "")
        if is_last:
            return


def _undefined(name: str) -> Unknown | None:
    if _SECRET_NAME.search(name):
        return SECRET
    return UNKNOWN if name.startswith(("CI_", "GITLAB_")) else None


def _image(image: object, env: Variables) -> str:
    """A proxy's address before the name is left out, since only GitLab knows it."""
    name = substitute(as_text(table(image).get("name", image)), plain(env))
    return re.sub(r"^\$\{?\w+\}?/", "", name)


def _variables(data: object) -> dict[str, str | Unknown]:
    texts = {key: as_text(table(value).get("value", value)) for key, value in table(data).items()}
    env: dict[str, str | Unknown] = {}
    for _ in range(3):  # A value may use variables that are defined after it.
        for key, text in texts.items():
            env[key] = _expanded(text, env)
    return env


def _expanded(text: str, env: Variables) -> str | Unknown:
    known = {**_PREDEFINED, "HOME": "${HOME}", "PATH": "${PATH}", **env}
    pieces = VARIABLE.split(text.replace("$$", "\0"))
    names = [braced or bare for braced, bare in zip(pieces[1::3], pieces[2::3], strict=True)]
    values = [known[name] if name in known else _undefined(name) or UNKNOWN for name in names]
    pieces[1::3], pieces[2::3] = [as_text(value) for value in values], [""] * len(names)
    return worst_unknown([*values]) or joined(pieces).replace("\0", "$")
