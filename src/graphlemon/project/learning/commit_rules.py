"""Learning the rules for commit messages from a repository's settings, CI, guide and history."""

import json
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Literal, NamedTuple

from graphlemon.bounded_reads import parse_toml
from graphlemon.project.commit_rules import PREFIX, USUAL_TYPES, CommitRules
from graphlemon.project.stacks import Tree, table
from graphlemon.project.yaml_files import as_list, as_text, parse_yaml
from graphlemon.settings import CommitMessages
from graphlemon.workspace import Store
from graphlemon.workspace.git import GRAPHLEMON, Identity

_LOOKED_AT, _COUNTED, _FEWEST = 200, 30, 5
_FIELDS = ("%an <%ae>", "%s", "%(trailers:key=Signed-off-by,key=Graphlemon-Run)")
_BOT = re.compile(r"\bbot\b|dependabot|renovate|github-actions|pre-commit-ci|weblate", re.I)
# Ours has no trailer. Git and release tools write the others.
_NOT_BY_HAND = re.compile(r"(.*: )?add acceptance tests$|merge |revert \"|v?\d+\.\d+\S*$", re.I)

_CONVENTIONAL = CommitRules(conventional=True)
_SIGNED = CommitRules(sign_off=True)
_COMMITLINT = replace(
    _CONVENTIONAL, types=USUAL_TYPES, subject_case="lower", header_length=100, line_length=100
)
_ANGULAR = replace(
    _CONVENTIONAL,
    types=tuple(one for one in USUAL_TYPES if one != "chore"),
    subject_case="lower",
    no_breaking_mark=True,
    header_length=72,
)
_GITLINT = CommitRules(no_full_stop=True, header_length=72, line_length=80, needs_body=True)

_COMMITLINT_FILE = re.compile(r"(\.\w+/)?(\.?commitlintrc(\.\w+)?|commitlint\.config\.\w+)")
_RELEASE_FILE = re.compile(
    r"\.?cz\.(toml|json|yaml)|\.czrc|\.cz-config\.c?js|\.releaserc(\.\w+)?|release\.config\.[cm]?js"
    r"|(\.github/)?\.?release-please-config\.json|cog\.toml"
)
_OTHER_CONVENTION = re.compile(
    r"""(name|path|preset|commit_parser)["']? *[:=] *["']?[\w/.@-]*"""
    r"(cz.customize|jira|emoji|gitmoji|scipy|eslint|ember|atom|jshint)\b"
)
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_TITLE_ACTION = re.compile(r"semantic-(pull-request|pr\b)|conventional-(commit|pr)|release-please")
_DCO_ACTION = re.compile(r"\bdco\b|sign(ed)?-?off")
_DCO_SCRIPT = re.compile(r"\bdco-check\b|grep .*Signed-off-by")
_GUIDE = re.compile(r"(\.github/|docs?/)?contributing(\.(md|rst|txt|adoc))?", re.I)
_GUIDE_WORDS = {
    r"conventional ?commits?\b|angular.{0,20}commit (message )?(conv|guide|format)": _CONVENTIONAL,
    r"signed-off-by|git commit (-s|--signoff)\b|developer.{0,3} certificate of origin": _SIGNED,
}
_WAIVER = re.compile(
    r"\b(no need|optional|no longer|(not|n't) (use|follow|need|require|necessary|enforce|have to))"
)


class Commit(NamedTuple):
    author: str
    subject: str
    trailers: str = ""


async def commit_rules_at(store: Store, commit: str, own: CommitMessages | None) -> CommitRules:
    """The rules at a commit, with what the user has set in `own` on top."""
    options = ("-z", "--no-merges", f"--max-count={_LOOKED_AT}", f"--format={'%x00'.join(_FIELDS)}")
    log = await store.git.output("log", *options, commit, "--")
    said = log.decode(errors="replace").split("\0")
    history = [Commit(*said[at : at + 3]) for at in range(0, len(said) - 2, 3)]

    return await learn_commit_rules(await Tree.at(store, commit), history, own)


async def commit_rules_line(
    store: Store, commit: str, own: CommitMessages | None, author: Identity
) -> str:
    """What `doctor` says of them."""
    return (await commit_rules_at(store, commit, own)).summary(author)


async def learn_commit_rules(
    tree: Tree, history: Sequence[Commit], own: CommitMessages | None = None
) -> CommitRules:
    rules = CommitRules()
    async for source, found in _stated(tree):
        rules = _joined(rules, found, source)
    rules = _joined(rules, _habits(history), "recent commits")
    if rules.needs_scope and not rules.scopes:
        given = (prefix["scope"] for one in history if (prefix := PREFIX.match(one.subject)))
        usual = Counter(filter(None, given)).most_common(1)
        rules = replace(rules, usual_scope=usual[0][0] if usual else "")
    if not (own and (chosen := own.model_dump(exclude_none=True))):
        return rules
    if own.conventional is False:
        rules = replace(rules, needs_scope=False, subject_case="")
    chosen |= {"types": tuple(own.types)} if own.types is not None else {}
    return replace(rules, **chosen, sources=("settings", *rules.sources))


def _joined(old: CommitRules, new: CommitRules, source: str) -> CommitRules:
    """What meets both. Where they cannot be joined, the older holds."""
    joined = old
    for field in fields(CommitRules):
        one, other = getattr(old, field.name), getattr(new, field.name)
        both = one or other
        if one and other and field.name.endswith("_length"):
            both = min(one, other)
        elif one and other and isinstance(one, tuple):
            both = tuple(name for name in one if name in other) or one
        joined = replace(joined, **{field.name: both})
    is_news = joined != old and source not in old.sources
    return replace(joined, sources=(*old.sources, source)) if is_news else joined


async def _stated(tree: Tree) -> AsyncIterator[tuple[str, CommitRules]]:
    """Each file that has rules, with the checkers' own settings first."""
    paths = sorted(path for path in tree.files if path.count("/") < 3)
    package = await tree.data("package.json", json.loads)
    checkers = {path: await tree.text(path) for path in filter(_COMMITLINT_FILE.fullmatch, paths)}
    if "commitlint" in package:
        checkers["package.json"] = json.dumps(package["commitlint"])
    for path, text in checkers.items():
        yield path, _commitlint(text)
    if ".gitlint" in tree.files:
        yield ".gitlint", _gitlint(await tree.text(".gitlint"))
    hooks = await tree.data(".pre-commit-config.yaml", parse_yaml)
    for repo in as_list(hooks.get("repos")):
        for hook in map(table, as_list(table(repo).get("hooks"))):
            yield ".pre-commit-config.yaml", _hook(hook, tree)
    for path in filter(_WORKFLOW.fullmatch, paths):
        text = await tree.text(path)
        if re.search(r"commit|semantic|conventional|release-please|dco|sign(ed)?-?off", text, re.I):
            for found in _workflow(await tree.data(path, parse_yaml), bool(checkers)):
                yield path, found
    for path in paths:
        if re.fullmatch(r"\.github/semantic\.ya?ml", path):
            settings = await tree.data(path, parse_yaml)
            yield path, _titles(settings) if settings.get("enabled") is not False else CommitRules()
        elif re.fullmatch(r"\.github/dco\.ya?ml", path):
            yield path, _SIGNED
        elif _RELEASE_FILE.fullmatch(path):
            yield path, _release_tool(await tree.text(path))
        elif _GUIDE.fullmatch(path):
            for found in _guide(await tree.text(path)):
                yield path, found
    tools = table(await tree.data("pyproject.toml", parse_toml), "tool")
    for name in sorted(tools.keys() & {"commitizen", "semantic_release"}):
        yield "pyproject.toml", _release_tool(json.dumps(tools[name], default=str))
    adapter, release = table(package, "config", "commitizen"), table(package, "release")
    has_file = any(map(_RELEASE_FILE.fullmatch, paths))
    if adapter or (not has_file and "semantic-release" in table(package, "devDependencies")):
        yield "package.json", _release_tool(json.dumps([adapter, release]))


def _words(data: object) -> tuple[str, ...]:
    """Those of a list or a text, without patterns."""
    words = re.split(r"""[\s,"'`\[\]]+""", " ".join(map(as_text, as_list(data))))
    return tuple(word for word in words if re.fullmatch(r"[\w/@-]+", word))


def _commitlint(text: str) -> CommitRules:
    """Its settings may be a program, which is read and never run."""
    if re.search(r"\bmodule\.exports\b|\bexport\b", text):
        text = re.sub(r"(?s)/\*\s.*?\*/|(?<![:\w])//[^\n]*", "", text)
    else:
        with suppress(ValueError):
            text = json.dumps(parse_yaml(text))

    def rule(name: str) -> tuple[str, tuple[str, ...]]:
        """Gives `always`, `never`, `off` or nothing, and its values."""
        level = r"""["']?(\d|\w+\.\w+)["']?(?: as const)?"""
        rest = r"""(?:\s*,\s*["'](always|never)["']\s*(?:,\s*(\[[^\]]*\]|["'][^\]]*|\d+))?)?"""
        if not (found := re.search(rf"""["']{name}["']\s*:\s*\[\s*{level}{rest}""", text)):
            return "", ()
        values = _words(re.findall(r"""["'][^"']*["']|\d+""", found[3] or ""))
        return (found[2] or "always", values) if found[1].endswith(("2", "Error")) else ("off", ())

    def length(default: int, *names: str) -> int:
        found = [rule(name) for name in names]
        limits = [int(one) for _, values in found for one in values if one.isdecimal()]
        return min([*limits, *[default] * bool(default and not found[0][0])], default=0)

    rules = CommitRules()
    if "config-angular" in text:
        rules = _ANGULAR
    elif re.search(r"""extends["']?\s*:""", text) and "gitmoji" not in text:
        # Most presets that people share build on the conventional one.
        rules = _COMMITLINT
    (types_when, types), (case_when, cases) = rule("type-enum"), rule("subject-case")
    case: Literal["", "lower", "upper", "all_lower"] = "" if case_when else rules.subject_case
    if case_when == "never" and "sentence-case" in cases:
        case = "lower"
    elif case_when == "always" and {"sentence-case", "sentencecase"} & {*cases}:
        case = "upper"
    elif case_when == "always" and {"lower-case", "lowercase"} & {*cases}:
        case = "all_lower"
    scopes_when, scopes = rule("scope-enum")
    trailer = rule("signed-off-by")[0] == "always" or (
        rule("trailer-exists")[0] == "always" and "Signed-off-by" in text
    )
    return replace(
        rules,
        conventional=(rules.conventional and rule("type-empty")[0] != "always")
        or types_when == "always"
        or rule("type-empty")[0] == "never",
        types=types if types_when == "always" else () if types_when else rules.types,
        scopes=scopes if scopes_when == "always" else (),
        needs_scope=rule("scope-empty")[0] == "never",
        subject_case=case,
        no_full_stop=rule("subject-full-stop")[0] == "never",
        header_length=length(rules.header_length, "header-max-length", "subject-max-length"),
        line_length=length(rules.line_length, "body-max-line-length"),
        body_length=length(0, "body-max-length"),
        needs_body=rule("body-empty")[0] == "never",
        sign_off=trailer,
    )


def _gitlint(text: str) -> CommitRules:
    text = re.sub(r"(?m)^\s*[#;].*", "", text)

    def value(section: str, key: str) -> tuple[str, ...]:
        found = re.search(rf"(?m)^\[(?:{section})\][^\[]*?^{key} *[=:](.*)", text)
        return _words(found[1]) if found else ()

    ignored, added = value("general", "ignore"), value("general", "contrib")

    def length(default: int, *names: str) -> int:
        given = [int(one) for one in value("|".join(names), "line-length") if one.isdecimal()]
        return 0 if {*names} & {*ignored} else (*given, default)[0]

    conventional = ("contrib-title-conventional-commits", "CT1")
    return replace(
        _GITLINT,
        conventional=bool({*conventional} & {*added}),
        types=value("|".join(conventional), "types"),
        header_length=length(_GITLINT.header_length, "title-max-length", "T1"),
        line_length=length(_GITLINT.line_length, "body-max-line-length", "B1"),
        needs_body=not {"body-is-missing", "B6"} & {*ignored},
        sign_off=bool({"contrib-body-requires-signed-off-by", "CC1"} & {*added}),
    )


def _hook(hook: dict[str, object], tree: Tree) -> CommitRules:
    id, line = hook.get("id"), " ".join(map(as_text, as_list(hook.get("args"))))
    if id == "gitlint" and ".gitlint" not in tree.files:
        return _GITLINT
    if id != "conventional-pre-commit":
        return CommitRules()
    scopes = re.search(r"--scopes[ =](\S+)", line)
    return replace(
        _CONVENTIONAL,
        types=_words(re.sub(r"--scopes[ =]\S+|(?<!\S)--\S+", "", line)),
        scopes=_words(scopes[1]) if scopes else (),
        needs_scope="--force-scope" in line,
    )


def _workflow(workflow: dict[str, object], has_commitlint: bool) -> Iterator[CommitRules]:
    for job in map(table, table(workflow, "jobs").values()):
        for step in map(table, [job, *as_list(job.get("steps"))]):
            action = as_text(step.get("uses")).lower().partition("@")[0]
            if "commitlint" in action and not has_commitlint:
                yield _COMMITLINT
            elif _TITLE_ACTION.search(action):
                yield _titles(table(step, "with"))
            elif _DCO_ACTION.search(action) or _DCO_SCRIPT.search(as_text(step.get("run"))):
                yield _SIGNED


def _titles(settings: dict[str, object]) -> CommitRules:
    """The inputs of the actions and apps that check a pull request's title."""
    names = ("types", "task_types", "allowed-commit-types")
    pattern = as_text(settings.get("subjectPattern"))
    is_lower = re.match(r"\^\(*(\?!\[A-Z\]|\[a-z|\[\^A-Z)", pattern)
    return replace(
        _CONVENTIONAL,
        types=next(filter(None, (_words(settings.get(name)) for name in names)), ()),
        scopes=_words(settings.get("scopes")),
        needs_scope=as_text(settings.get("requireScope")) == "true",
        subject_case="lower" if is_lower else "upper" if pattern.startswith("^[A-Z]") else "",
    )


def _release_tool(text: str) -> CommitRules:
    """Commitizen, semantic-release and their like expect conventional commits by default."""
    limit = re.search(r"""(message_length_limit|maxHeaderWidth)["']? *[:=] *(\d{1,4})""", text)
    conventional = not _OTHER_CONVENTION.search(text)
    return CommitRules(conventional=conventional, header_length=int(limit[2]) if limit else 0)


def _guide(text: str) -> Iterator[CommitRules]:
    sentences = [" ".join(one.split()) for one in re.split(r"[.!?]\s|\n\s*\n", text.lower())]
    for words, rules in _GUIDE_WORDS.items():
        about = [sentence for sentence in sentences if re.search(words, sentence)]
        if about and not any(map(_WAIVER.search, about)):
            yield rules


def _habits(history: Sequence[Commit]) -> CommitRules:
    """What most of the recent commits by people do."""
    commits = [
        one
        for one in history
        if not (_BOT.search(one.author) or GRAPHLEMON.email in one.author)
        and not ("Graphlemon-Run" in one.trailers or _NOT_BY_HAND.match(one.subject))
    ][:_COUNTED]
    if len(commits) < _FEWEST:
        return CommitRules()
    prefixes = [PREFIX.match(one.subject) for one in commits]
    typed = [one for one in prefixes if one and one["type"] in USUAL_TYPES]
    starts = [one.string[one.end()] for one in typed]
    is_conventional = len(typed) >= 0.7 * len(commits)
    is_upper = sum(map(str.isupper, starts)) > sum(map(str.islower, starts))
    return CommitRules(
        conventional=is_conventional,
        subject_case="" if not is_conventional else "upper" if is_upper else "lower",
        sign_off=sum(bool(one.trailers.strip()) for one in commits) >= 0.8 * len(commits),
    )
