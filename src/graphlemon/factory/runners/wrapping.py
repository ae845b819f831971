"""Making a shell line report per test."""

import json
import re
import shlex
from collections.abc import Sequence

from graphlemon.factory.runners.shell import Word, invocations, runner

ROOT_NOTE = "graphlemon ran this in "
_REPORTER_FLAGS = {
    "jest": "--json",
    "vitest": "--reporter=tap --reporter=junit --no-watch",  # Version 1 watches with no terminal.
    "mocha": "--reporter=json",
}
# A reporter that is meant for people is no reason to go without results. Any other is left alone.
_OWN_REPORT = (
    "--json|(?:--reporter|(?:^| )-R)[= ]+"
    "(?![= ]|(?:spec|dot|list|min|progress|nyan|landing|default|basic|verbose|tree)(?: |$))"
)

# pytest overwrites its report, so it is given a pipe, from which every run's is collected.
# It expands variables in that path. PYTEST_CURRENT_TEST is set only for a pytest that a test
# starts, whose report thus misses the pipe. Only the family xunit1 names each test's file.
_PIPE = "$GRAPHLEMON_REPORTS/.pipe/$PYTEST_CURRENT_TEST"
_PYTEST_FLAGS = (
    "-o junit_family=xunit1 -o junit_suite_name=pytest --junit-prefix= "
    "--continue-on-collection-errors --maxfail=0"
)
_QUOTED_PIPE = '"' + _PIPE.replace("/$", r"/\$") + '"'
_OPEN = f"""\
mkdir "${{GRAPHLEMON_REPORTS:?}}/.pipe" && mkfifo {_QUOTED_PIPE} || exit 126
cat {_QUOTED_PIPE} >"$GRAPHLEMON_REPORTS/pytest.xml" &
exec 9>{_QUOTED_PIPE}
printf %s "{ROOT_NOTE}$(pwd -P)" >"$GRAPHLEMON_REPORTS/root.txt"
unset PYTEST_CURRENT_TEST
export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "'--junitxml={_PIPE} {_PYTEST_FLAGS}'
export GOFLAGS="${{GOFLAGS:+$GOFLAGS }}-test.v=true"
"""
# Node refuses a second reporter, and an old Node refuses the option.
_NODE = """\
if ! grep -qs -e --test-reporter package.json Makefile &&
  NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap" node --test-reporter-destination=stdout -e 0
then export NODE_OPTIONS="$NODE_OPTIONS --test-reporter=tap"
fi >/dev/null 2>&1 </dev/null
"""
# Prints the flag for the runner that ends a script of package.json, which is what gets arguments.
_SCRIPT_FLAG = (
    'const last = require("./package.json").scripts[process.argv[1]].split(/[&;|]/).pop();'
    "const [, runner] = last.match(/(?:^|[ /])(jest|vitest|mocha)(?:\\.js)?(?: |$)/) || [];"
    f'!/{_OWN_REPORT}/.test(last) && {json.dumps(_REPORTER_FLAGS)}[runner] || ""'
)
_SCRIPT_CALL = re.compile(
    r"(?:(npm) +(?:run +)?|(?:pnpm|yarn) +(?:run +)?)(test[\w:-]*)(?![^\s;&|)])"
)
_CLOSE = """\
code=$?
exec 9>&-
wait
rm -rf "$GRAPHLEMON_REPORTS/.pipe"
exit $code
"""
_PYTEST_ID = re.compile(r"[^\[]*\.py::(?:\w+::)*(\w+)(?:\[.*\])?", re.S)
_GO_ID = re.compile(r"[^\s:]+(?<!\.py)(?<!\.rs)::((?:Test|Example|Fuzz)\w*)(?:/.*)?")
_MOST_NAMED = 100


def narrowed(command: str, ids: Sequence[str]) -> str | None:
    """A line that runs these of the command's tests and few others, if their runner can be told."""
    for pattern, variable, option, glue in (
        (_PYTEST_ID, "PYTEST_ADDOPTS", "-k '{}'", " or "),
        (_GO_ID, "GOFLAGS", "-run=^({})$", "|"),
    ):
        found = [match[1] for match in map(pattern.fullmatch, ids) if match]
        if len(found) == len(ids) and len(names := sorted(set(found))) <= _MOST_NAMED:
            chosen = shlex.quote(option.format(glue.join(names)))
            return f'export {variable}="${variable} "{chosen}; {command}'
    return None


def reporting(command: str) -> str:
    """A line for `sh -c` that runs `command`, with known runners reporting every test.

    It needs an empty folder in $GRAPHLEMON_REPORTS. Pass the files left there to `read_results`.
    """
    node = ""
    if "--test-reporter" not in command:
        runs_node = any(words[0].name == "node" for words in invocations(command))
        node = _NODE if runs_node else f"[ ! -f package.json ] || {_NODE}"
    return f"{_OPEN}{node}/bin/sh -c {shlex.quote(_with_flags(command))} 9>&-\n{_CLOSE}"


def _with_flags(command: str) -> str:
    if "<<" in command:  # The lines of a here-document are not commands.
        return command
    edits = [edit for words in invocations(command) for edit in _edits(words)]
    edits += [edit for words in invocations(command) for edit in _script_edits(command, words)]
    for text, start, end in sorted(edits, key=lambda edit: edit.start, reverse=True):
        command = command[:start] + text + command[end:]
    return command


def _edits(words: list[Word]) -> list[Word]:
    """Replacements in the line. Flags go last, where they outrank the line's own."""
    texts = [word.text for word in words]
    last = words[texts.index("--", 1) - 1] if "--" in texts[1:] else words[-1]

    def after(word: Word, flags: str) -> list[Word]:
        return [Word(" " + flags, word.end, word.end)]

    match runner(words):
        case "pytest":
            return after(last, f"--junitxml={_QUOTED_PIPE} {_PYTEST_FLAGS}")
        case "unittest":
            return after(last, "-v") + _without(words, "-f", "--failfast")
        case "django":
            return after(last, "-v 2") + _without(words, "--failfast")
        case "go":
            return after(words[texts.index("test")], "-v") + _without(words, "-failfast")
        case "cargo":
            hushing = _without(words, "-q", "--quiet", "--no-fail-fast")
            return after(words[texts.index("test")], "--no-fail-fast") + hushing
        case "jest" | "vitest" | "mocha" as name:
            return [] if _chooses_reporter(texts) else after(last, _REPORTER_FLAGS[name])
    return []


def _script_edits(command: str, words: list[Word]) -> list[Word]:
    """For `npm test` and its like, whose runner only package.json names."""
    texts, end = [word.text for word in words], words[-1].end
    calls = (call for call in _SCRIPT_CALL.finditer(command) if call.end() <= end)
    call = next((call for call in calls if call.start() <= words[0].start < call.end()), None)
    if not call or _chooses_reporter(texts):
        return []
    dashes = " --" if call[1] and "--" not in texts else ""
    flag = f"$(node -p {shlex.quote(_SCRIPT_FLAG)} {call[2]} 2>/dev/null)"
    return [Word(f"{dashes} {flag}", end, end)]


def _chooses_reporter(arguments: list[str]) -> bool:
    return bool(re.search(_OWN_REPORT, " ".join(arguments)))


def _without(words: list[Word], *flags: str) -> list[Word]:
    return [Word("", word.start, word.end) for word in words if word.text in flags]
