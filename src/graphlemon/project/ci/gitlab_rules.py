"""Whether GitLab runs a job for a change, by `rules`, `only`, `except` and `when`."""

import re
from fnmatch import fnmatchcase

import regex

from graphlemon.project.ci.building import Variables
from graphlemon.project.ci.expressions import UNKNOWN, Unknown, evaluate, truth
from graphlemon.project.stacks import table
from graphlemon.project.yaml_files import as_list, as_text


def _pipeline(source: str, branch: str, **more: str) -> Variables:
    likely = {
        "CI_PIPELINE_SOURCE": source,
        "CI_COMMIT_BRANCH": branch if source == "push" else "",
        "CI_COMMIT_REF_NAME": branch,
        "CI_COMMIT_REF_SLUG": branch,
        "CI_COMMIT_REF_PROTECTED": str(branch != "some-change").lower(),
        "CI_COMMIT_TAG": "",
        "CI_COMMIT_MESSAGE": "A change",
        "CI_COMMIT_TITLE": "A change",
        "CI_DEFAULT_BRANCH": "master" if branch == "master" else "main",
        "CI_MERGE_REQUEST_LABELS": "",
        "CI_MERGE_REQUEST_TITLE": "",
        "CI_MERGE_REQUEST_ID": "",
        "CI_MERGE_REQUEST_IID": "",
        "CI_OPEN_MERGE_REQUESTS": "",
    }
    return {name: Unknown(likely=value) for name, value in (likely | more).items()}


BEFORE_MERGE = (
    _pipeline(
        "merge_request_event",
        "some-change",
        CI_MERGE_REQUEST_ID="1",
        CI_MERGE_REQUEST_IID="1",
        CI_OPEN_MERGE_REQUESTS="1",
        CI_MERGE_REQUEST_SOURCE_BRANCH_NAME="some-change",
    ),
    _pipeline("push", "some-change"),
)
AFTER_MERGE = (_pipeline("push", "main"), _pipeline("push", "master"))

_OPERAND = r"""\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:[^/\\]|\\.)*/[a-z]*|null"""
_COMPARISON = re.compile(rf"({_OPERAND})(?:\s*([=!][=~])\s*({_OPERAND}))?")


def as_run(
    job: dict[str, object], env: Variables, files: frozenset[str]
) -> dict[str, object] | None:
    """The job with what its first matching rule adds, or None if no merge waits for it."""
    if "rules" in job:
        for rule in map(table, as_list(job["rules"])):
            matches = _matches(rule, env, files)
            changed = job | rule | {"variables": table(job, "variables") | table(rule, "variables")}
            # A rule that may or may not match counts only where it lets the job run.
            if matches or (matches is None and _gates(changed)):
                return changed if _gates(changed) else None
        return None
    if "only" in job and False in _listed(job["only"], env):
        return None
    return job if _gates(job) and True not in _listed(job.get("except"), env) else None


def _gates(job: dict[str, object]) -> bool:
    by_itself = job.get("when") not in ("never", "manual", "on_failure")
    return by_itself and job.get("allow_failure") is not True


def _matches(rule: dict[str, object], env: Variables, files: frozenset[str]) -> bool | None:
    answers = [_condition(as_text(rule["if"]), env) if "if" in rule else True]
    if "exists" in rule:
        paths = as_list(table(rule, "exists").get("paths", rule["exists"]))
        globs = [as_text(path).replace("**/", "*") for path in paths]
        answers.append(any(fnmatchcase(file, glob) for glob in globs for file in files))
    return False if False in answers else None if None in answers or "changes" in rule else True


def _listed(filters: object, env: Variables) -> list[bool | None]:
    """For each kind of filter under `only` or `except`, whether any of it fits."""
    kinds = filters if isinstance(filters, dict) else {"refs": filters}
    answers: list[bool | None] = []
    if refs := [as_text(ref).partition("@")[0] for ref in as_list(kinds.get("refs"))]:
        is_push, branch = _value("$CI_PIPELINE_SOURCE", env) == "push", "$CI_COMMIT_BRANCH"
        words = ("branches", "pushes", _value(branch, env)) if is_push else ("merge_requests",)
        patterns = (ref for ref in refs if ref.startswith("/") and is_push)
        fits = any(_condition(f"{branch} =~ {pattern}", env) for pattern in patterns)
        answers.append(fits or any(ref in words for ref in refs))
    if conditions := as_list(kinds.get("variables")):
        answers.append(_condition(" || ".join(f"({as_text(one)})" for one in conditions), env))
    return answers


def _condition(text: str, env: Variables) -> bool | None:
    """With each comparison decided, what is left reads as one of GitHub's expressions."""

    def decide(found: re.Match[str]) -> str:
        left, sign, right = _value(found[1], env), found[2], _value(found[3] or "null", env)
        if isinstance(left, Unknown) or isinstance(right, Unknown):
            return "unknown"
        if not sign:
            return str(bool(left))
        if sign[1] == "=":
            return str((left == right) == (sign == "=="))
        pattern, _, flags = right.removeprefix("/").rpartition("/")
        try:
            fits = regex.search(pattern or right, left, regex.I * ("i" in flags), timeout=0.1)
        except (regex.error, TimeoutError):
            return "unknown"
        return str(bool(fits) == (sign == "=~"))

    return truth(evaluate(_COMPARISON.sub(decide, text), {}))


def _value(operand: str, env: Variables) -> str | Unknown:
    if operand[0] != "$":
        return "" if operand == "null" else operand if operand[0] == "/" else operand[1:-1]
    name = operand.strip("${}")
    value = env.get(name, UNKNOWN if name.startswith(("CI_", "GITLAB_")) else "")
    return value.likely if isinstance(value, Unknown) and value.likely is not None else value
