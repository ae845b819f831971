"""From a command that checks formatting to the one that writes it."""

import re
from typing import NamedTuple

from graphlemon.project.shell import Word, program_at, tokens


class _Formatter(NamedTuple):
    command: str
    """A pattern for the program's name and its subcommand. `add` goes straight after these."""
    drop: str = ""
    """A pattern for the arguments that make it only check, or that `add` repeats."""
    add: str = ""
    becomes: str = ""
    """What takes the place of the subcommand."""


_CHECK = "--check|--diff"
_FORMATTERS = (
    _Formatter("ruff format", f"{_CHECK}|--exit-non-zero-on-(format|fix)|--output-format[= ]\\S+"),
    # It sorts imports only where the project's rules ask for that, and mends nothing else.
    _Formatter(
        "ruff check",
        r"--diff|--(no-)?fix(-only)?|--unsafe-fixes|--exit-non-zero-on-fix|--statistics"
        r"|--(extend-)?fixable[= ]\S+",
        "--fix-only --fixable I001",
    ),
    _Formatter("black|blue|pyink|mdformat|blacken-docs|pyproject-fmt|stylua", _CHECK),
    _Formatter("isort", f"{_CHECK}|--check-only|--df|-c"),
    _Formatter("yapf|autopep8", "-[dirq]+|--(diff|exit-code|in-place|recursive|quiet)", "-i -r"),
    _Formatter("(ufmt|usort) (check|diff|format)", becomes="format"),
    _Formatter("prettier", "--check|-c|--list-different|-l|--write|-w", "--write"),
    _Formatter("oxfmt", "--check|--list-different"),
    _Formatter("biome format", "--write|--fix", "--write"),
    _Formatter(
        "biome (ci|check)",
        r"--write|--fix|--unsafe|--apply\S*|--error-on-warnings|--\S+-enabled=\S+",
        "--write",
        "format",
    ),
    _Formatter("dprint (check|fmt)", becomes="fmt"),
    _Formatter(r"cargo( \+\S+)? fmt|rustfmt|(deno|zig) fmt|mix format", "--check(-formatted)?"),
    _Formatter("taplo (fmt|format)", _CHECK),
    _Formatter("(terraform|tofu) fmt", "--?(check|diff)(=true)?|-write=false"),
    _Formatter("gofmt|gofumpt|goimports|shfmt", "-[ldw]|--diff|--list|--write", "-w"),
    _Formatter("go fmt"),
    _Formatter("golangci-lint fmt", "--diff|-d"),
    _Formatter(r"clang-format(-[\d.]+)?", "--dry-run|-n|--?Werror|-i|--output-repl.*", "-i"),
    # Its other subcommands apply analysers' fixes.
    _Formatter(
        "dotnet format",
        r"--verify-no-changes|--check|whitespace"
        r"|--(severity|(exclude-)?diagnostics)[= ]\S+",
        "whitespace",
    ),
    _Formatter("(dotnet )?csharpier (check|format)", becomes="format"),
    _Formatter("dotnet csharpier", "--check"),
    _Formatter(
        "php-cs-fixer(.phar)? (fix|check)", "--dry-run|--diff|--stop-on-violation", "", "fix"
    ),
    _Formatter("pint", "--test|--bail"),
    _Formatter(
        "rubocop|standardrb", "-[aAxP]|--auto-?correct(-all)?|--fix.*|--parallel", "--fix-layout"
    ),
    _Formatter("dart format", r"--set-exit-if-changed|(-o|--output)[= ]none"),
)
_BUILD_TOOL = re.compile(r"mvnw?|gradlew?")
_GOAL = re.compile(
    r"(?P<maven>(\S+:)?(spotless|fmt|spring-javaformat)(-maven-plugin)?:)"
    r"(check|validate|apply|format)"
    r"|(?P<gradle>(\S*:)?(spotless\w*?|ktfmt))(Check|Apply|Format)"
)
_OTHER_LAUNCHER = re.compile(r"bundle|composer|npm|bun|php|xargs|exec|x|dlx|tool|run|-.*")
# What follows is the name of a script, which may only be called after a formatter.
_SCRIPT = re.compile(r"\b(p?npm|yarn|bun|composer)\b.* run\b")
_TAKES_VALUE = re.compile(r"-[fspPDTx]|-pl|--(file|settings|projects|project-dir|exclude-task)")
_NO_FORMATTING = re.compile(r"--version|-V|--help|-h|--stdin.*|--watch|-")


def formatting_line(check: str) -> str | None:
    """The line that writes the layout that one simple command checks, or None for any other."""
    found = [token for token in tokens(check.strip()) if token != "\n"]
    if len(found) != 1 or isinstance(words := found[0], str):
        return None
    check, at = check.strip(), program_at(words)
    while at < len(words) - 1 and _OTHER_LAUNCHER.fullmatch(words[at].name):
        at += 1

    def source(some: list[Word]) -> list[str]:
        return [check[word.start : word.end] for word in some]

    program, rest = re.sub(r"(?<=.)(@|==).*", "", words[at].name), words[at + 1 :]
    if _SCRIPT.search(" ".join(word.name for word in words[:at])):
        return None
    if any(_NO_FORMATTING.fullmatch(word.text) for word in rest):
        return None
    if _BUILD_TOOL.fullmatch(program):
        return _build_tool_line(source(words[: at + 1]), source(rest))
    if program == "dotnet" and {"style", "analyzers"} & {word.text for word in rest[:2]}:
        return None
    for formatter in _FORMATTERS:
        for count in (2, 1, 0):
            named = " ".join([program, *(word.text for word in rest[:count])])
            if count <= len(rest) and re.fullmatch(formatter.command, named):
                start = source(words[: at + 1 + count])
                if formatter.becomes:
                    start[-1] = formatter.becomes
                kept = source(_without(formatter.drop, rest[count:]))
                kept = kept[:-1] if kept[-1:] == ["--"] else kept
                return " ".join([*start, *formatter.add.split(), *kept])
    return None


def _without(pattern: str, words: list[Word]) -> list[Word]:
    """The pattern may stand for a flag together with its value."""
    kept, rest = [], list(words)
    while rest:
        word = rest.pop(0)
        if rest and re.fullmatch(pattern, f"{word.text} {rest[0].text}"):
            rest.pop(0)
        elif not (pattern and re.fullmatch(pattern, word.text)):
            kept.append(word)
    return kept


def _build_tool_line(start: list[str], arguments: list[str]) -> str | None:
    """Maven or Gradle with its options, and none of its goals but the formatter's."""
    kept, formats = [], False
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if goal := _GOAL.fullmatch(argument):
            verb = "format" if re.search(r"(?<![a-z])(kt)?fmt", argument) else "apply"
            kept.append(goal["maven"] + verb if goal["maven"] else goal["gradle"] + verb.title())
            formats = True
        elif argument.startswith("-") or _TAKES_VALUE.fullmatch(before):
            kept.append(argument)
    return " ".join([*start, *kept]) if formats else None
