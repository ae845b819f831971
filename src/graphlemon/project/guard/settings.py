"""Changes to the settings of test runners, checkers, CI and graphlemon."""

import configparser
import json
import re
from collections.abc import Iterator, Sequence

from graphlemon.bounded_reads import parse_toml
from graphlemon.project.guard import edits
from graphlemon.project.guard.command_inputs import CommandInputs
from graphlemon.project.guard.edits import Edit
from graphlemon.project.guard.file_roles import is_sample, is_test_code, language_of, name_of
from graphlemon.project.runners import any_runners, section
from graphlemon.project.scripts import make_entries, package_scripts

PIPELINES = re.compile(
    r"\.(graphlemon|circleci|buildkite|woodpecker)/|\.(github|gitea|forgejo)/(workflows|actions)/"
    r"|\.gitlab/ci/|(\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.?appveyor|\w+-pipelines)\.ya?ml$"
    r"|Jenkinsfile$"
)
# These are the files of test runners that have no module in project/runners/.
_OTHER_RUNNER_FILES = (
    r"(karma\.conf|(ava|playwright)\.config)\..*|\.taprc"
    r"|cucumber\.ya?ml|(junit-platform|kotest)\.properties"
    r"|codeception\.yml|CTestCustom\.cmake.*"
)
_STARTUP_FILES = re.compile(
    r"(^|/)((site|user)customize(\.py|/__init__\.py)|\.cargo/config(\.toml)?)$"
    r"|\.(dist|egg)-info/entry_points\.txt$|^(\.venv|node_modules)/"
)
# These are each checker's own files. Its keys in shared files go by its name.
_TOOL_FILES = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc(\.toml)?",
    "pyright": r"pyrightconfig\.json",
    "ty": r"ty\.toml",
    "isort": r"\.isort\.cfg",
    "lint-imports": r"\.importlinter",
    "nox": r"noxfile\.py",
    "tox": r"tox\.toml",
    "pre-commit": r"\.pre-commit-config\.yaml",
    "pre-commit-hook": r"\.pre-commit-config\.yaml",
    "eslint": r"\.eslint(rc.*|ignore)|eslint\.config\..*",
    "prettier": r"\.prettier(rc.*|ignore)|prettier\.config\..*",
    "biome": r"biome\.jsonc?",
    "tsc": r"tsconfig.*\.json",
    "golangci-lint": r"\.golangci\..*",
    "rubocop": r"\.rubocop.*\.yml",
    "phpstan": r"phpstan.*\.neon(\.dist)?",
    "psalm": r"psalm.*\.xml(\.dist)?",
    "phpcs": r"\.?phpcs\.xml(\.dist)?",
    "clang-tidy": r"\.clang-tidy",
    "clang-format": r"\.clang-format(-ignore)?",
    "cargo clippy": r"\.?clippy\.toml",
    "cargo fmt": r"\.?rustfmt\.toml",
}
_TOOL_KEYS = {
    "lint-imports": ["importlinter"],
    "tox": ["tox", "testenv"],
    "eslint": ["eslintConfig", "eslintIgnore"],
    "cargo clippy": ["lints"],
}
_OTHER_RUNNER_KEYS = section("ava|tap") + r"|scripts\.(pre|post)?test|testPresets"
_PARSED = re.compile(
    r"(pyproject|Cargo)\.toml|setup\.cfg|tox\.ini|(package|composer|CMakePresets)\.json"
)


def is_read_by_key(path: str, inputs: CommandInputs) -> bool:
    name = name_of(path)
    is_code = name == "setup.py" or name.startswith("vite.config")
    return path in inputs.entries or is_code or bool(_PARSED.fullmatch(name))


def file_violation(path: str, verb: str, inputs: CommandInputs) -> str | None:
    """The objection to a change of this file, if it is a setting from first line to last."""
    name, tools = name_of(path), inputs.programs & _TOOL_FILES.keys()
    if PIPELINES.match(path):
        what = "is a setting of CI or of graphlemon"
    elif is_read_by_key(path, inputs):
        return None
    elif path in inputs.files:
        what = "is part of a test or check command"
    elif is_sample(path):
        return None
    elif any_runners(lambda runner: runner.guarded.files, _OTHER_RUNNER_FILES).fullmatch(name):
        what = "configures the test runner"
    elif _STARTUP_FILES.search(path) or re.fullmatch(r"(src/|.*site-packages/)?[^/]*\.pth", path):
        what = "is loaded before any test runs"
    elif any(re.fullmatch(_TOOL_FILES[tool], name) for tool in tools):
        what = "configures a check"
    elif verb == "added" and _shadows(path, tools):
        return f"{path} would be imported in place of the real tool; give it another name."
    else:
        return None
    return f"{path} {what} and was {verb}; {edits.KEEP_SETTING}."


def _shadows(path: str, tools: set[str]) -> bool:
    found = re.fullmatch(r"(?:src/|tests?/)?(\w+)(?:\.pyc?|/__(?:init|main)__\.py)", path)
    modules = any_runners(lambda runner: runner.guarded.modules, *tools)
    return bool(found and modules.fullmatch(found[1]))


def key_violations(edit: Edit, inputs: CommandInputs, added: Sequence[str]) -> Iterator[str]:
    """The objections to changed keys in a shared file. `added` are the change's new files."""
    if is_sample(edit.path) and edit.path not in inputs.entries:
        return
    old, new = (_guarded(edit.path, text or "", inputs) for text in (edit.old, edit.new))
    if new is None and old is not None:
        yield f"{edit.path} can no longer be parsed; correct its syntax."
    if old is None or new is None:
        return
    for key in sorted(old.keys() | new.keys()):
        before, after = old.get(key), new.get(key)
        if not _PARSED.fullmatch(name_of(edit.path)) and isinstance(after, list):
            after = _without_new_files(after, _items(before), added) or None
        # Registering one more marker selects and skips nothing.
        if before != after and not (key.endswith(".markers") and _items(before) <= _items(after)):
            yield f"{edit.path}: `{key}` was {edits.verb(before, after)}; {edits.KEEP_SETTING}."


def _without_new_files(lines: list[str], old: set[str], added: Sequence[str]) -> list[str]:
    """A Makefile's entry, less the words and lines that build new sources and run new tests."""

    def naming(paths: Sequence[str]) -> str:
        stems = "|".join(re.escape(name_of(path).rpartition(".")[0]) for path in paths)
        return rf"(?<!\S)(\S*[/.])?({stems})(\.\w+)?(?!\S)" if paths else "(?!)"

    # Naming one new file to an interpreter's runner would leave the old ones out.
    compiled = naming([path for path in added if language_of(path) in ("c", "cpp", "java")])
    tests = naming([path for path in added if is_test_code(path)])
    kept = []
    for line in lines:
        bare = line if line in old else re.sub(rf" ?(&& )?{compiled}", "", line).strip(" ")
        if bare in old or (bare.strip() and not (line[0] == "\t" and re.search(tests, line))):
            kept.append(bare)
    # A line that is only about new files may shrink to a copy of an old one, or to nothing.
    return kept if kept == lines else list(dict.fromkeys(kept))


def _items(value: object) -> set[str]:
    return set(map(str, value if isinstance(value, list) else [value] if value else []))


def _guarded(path: str, text: str, inputs: CommandInputs) -> dict[str, object] | None:
    """The guarded keys and their values, or None if the file cannot be parsed."""
    name, used = name_of(path), inputs.entries.get(path, set())
    if name == "setup.py":
        return {"pytest11": re.findall(r"pytest11[^\]]*", re.sub(r"""[\s'",]""", "", text)) or None}
    if name.startswith("vite.config"):
        block = re.search(r"^([ \t]*)test: *\{(.*\},?$|(?s:.*?)^\1\})", text, re.M)
        return {"test": block and block[2].split()}
    if not _PARSED.fullmatch(name):
        return {key: lines for key, lines in make_entries(text).items() if key in used}
    try:
        values = dict(_flattened(_parse(name, text), ""))
    except (ValueError, configparser.Error):
        return None
    tools = [key for tool in inputs.programs for key in _TOOL_KEYS.get(tool, [])]
    tools += inputs.programs & {*_TOOL_FILES, "black", "basedpyright"}
    keys = any_runners(lambda one: one.guarded.keys, _OTHER_RUNNER_KEYS, *map(section, tools))
    scripts = {f"scripts.{script}" for script in used & package_scripts(text).keys()}
    return {key: value for key, value in values.items() if key in scripts or keys.fullmatch(key)}


def _parse(name: str, text: str) -> object:
    if name.endswith(".toml"):
        return parse_toml(text)
    if name.endswith(".json"):
        return json.loads(text or "{}")
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    options = ((title, *option) for title in parser.sections() for option in parser.items(title))
    return {f"{title}.{key}": (value or "").split() for title, key, value in options}


def _flattened(data: object, prefix: str) -> Iterator[tuple[str, object]]:
    if isinstance(data, list) and prefix in ("test", "bin"):  # Cargo's arrays of targets.
        data = {str(target.get("name")): target for target in data if isinstance(target, dict)}
    if not isinstance(data, dict):
        yield prefix, data
        return
    for key, value in data.items():
        yield from _flattened(value, f"{prefix}.{key}" if prefix else key)
