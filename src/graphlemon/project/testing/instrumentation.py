"""Making a test command report each test, and narrowing it to a few tests.

A runner that the line itself names gets flags. One that lies behind scripts is met where it starts,
by its hooks.
"""

import shlex
from collections.abc import Mapping, Sequence
from importlib.resources import files

from graphlemon.project import hooks
from graphlemon.project.runners import Runner, all_runners, runner_of
from graphlemon.project.shell import Word, invocations
from graphlemon.project.testing.ids import apart

ROOT_NOTE = "graphlemon ran this in "
TEMPORARY_NOTE = "graphlemon's temporary files went to "
RUNNER_NOTE = "graphlemon can narrow the runner "
_MOST_NAMED = 100
_LONGEST_SETTING = 20_000

# A variable of ours would take the place of the project's `NAME ?= x` or `${NAME:-x}`.
# Such a one is left unset, and a shim adds to it later.
_OPEN = r"""
_hooks=${GRAPHLEMON_REPORTS:?}/.hooks
for _dir in bin node_modules php python ruby shims; do mkdir -p "$_hooks/$_dir" || exit 126; done
has_default() {
  ! printenv $1 >/dev/null && printf %s "$_command" | grep -qsE "$1 *[?]=|[$][{]$1:?[-=][^}]" - \
    [Mm]akefile GNUmakefile package.json ./*.mk ./*.sh ./*/Makefile ./*/*.sh scripts/* bin/*
}"""
_RUN = """\
chmod +x "$_hooks/shim.sh"
for _shim in "$_hooks"/shims/*; do
  ! command -v "${_shim##*/}" >/dev/null || ln -s ../shim.sh "$_hooks/bin/${_shim##*/}"
done
PATH="$_hooks/bin:$PATH" /bin/sh -c "$_command" 9>&-
_code=$?"""


def reporting(command: str) -> str:
    """A line for `sh -c` that runs `command`, with known runners reporting every test.

    It needs an empty folder in $GRAPHLEMON_REPORTS. Pass the files left there to `read_results`.
    """
    runners = all_runners().values()
    used = dict.fromkeys(hook for runner in runners for hook in runner.hooks)
    # The files are part of the line, since a sandbox or another machine may not see this package.
    texts = {
        path: (files(hooks) / path.rpartition("/")[2]).read_text(encoding="utf-8")
        for path in ("shim.sh", *(path for hook in used for path in hook.files))
    }
    texts |= {f"shims/{name}": text for hook in used for name, text in hook.shims.items()}
    notes = {"root": f"{ROOT_NOTE}$(pwd -P)"}
    notes |= {"tmp": f"{TEMPORARY_NOTE}$TMPDIR", "home": f"{TEMPORARY_NOTE}$HOME"}
    edits = []
    # The lines of a here-document are not commands.
    for words in () if "<<" in command else invocations(command):
        if runner := runner_of(words):
            edits += _flag_edits(runner, words)
            if runner.narrowing and runner.narrowing.flag:
                notes[f"runner-{runner.name}"] = RUNNER_NOTE + runner.name
    for text, start, end in sorted(edits, key=lambda edit: edit.start, reverse=True):
        command = command[:start] + text + command[end:]
    lines = [
        f"_command={shlex.quote(command)}{_OPEN}",
        f"unset GRAPHLEMON_RUNNER {' '.join(runner.only_variable for runner in runners)}",
        *(f'printf %s "{text}" >"$GRAPHLEMON_REPORTS/{name}.txt"' for name, text in notes.items()),
        *(f'printf %s {shlex.quote(text)} >"$_hooks/{path}"' for path, text in texts.items()),
        *(hook.before for hook in used),
        _RUN,
        *(hook.after for hook in used),
        'rm -rf "$_hooks"; exit $_code',
    ]
    return "\n".join(lines)


def _flag_edits(runner: Runner, words: list[Word]) -> list[Word]:
    """Each edit is a text, and the span of the line that it replaces."""
    flags, only = runner.report_flags, runner.only_variable
    if runner.narrowing and runner.narrowing.flag:
        flags += f' ${{{only}:+{runner.narrowing.flag} "${only}"}}'
    at = words[runner.flags_after([word.text for word in words])].end
    dropped = (*runner.fail_fast_flags, *runner.conflicting_flags)
    removals = [word._replace(text="") for word in words if word.text in dropped]
    return [Word(f" {flags}", at, at), *removals]


def narrowed(command: str, ids: Sequence[str], runners: Mapping[str, str]) -> str | None:
    """A line that runs these tests and few others, or None if only a whole run will do.

    Args:
        command: The test command. A runner in it that has none of these tests runs all of its own.
        ids: The tests, as they were reported.
        runners: The name of each test's runner where that is known, as in `TestRun.runners`.
    """
    ways = {name: runner.narrowing for name, runner in all_runners().items() if runner.narrowing}
    chosen: dict[str, set[str]] = {}
    for id in ids:
        runner = runners.get(id) or next(
            (one for one in ways if ways[one].owns_id(apart(id)[1])), ""
        )
        if runner not in ways or not (names := ways[runner].names(apart(id)[1])):
            return None
        chosen.setdefault(runner, set()).update(names)
    assignments = []
    for runner, way in ways.items():
        if runner in chosen:
            only = all_runners()[runner].only_variable
            assignments.append(f"{only}={shlex.quote(way.value(sorted(chosen[runner])))}")
            if way.appends_to:
                assignments.append(f'{way.appends_to}="${way.appends_to} ${only}"')
    settings = "; export ".join(assignments)
    if sum(map(len, chosen.values())) > _MOST_NAMED or len(settings) > _LONGEST_SETTING:
        return None
    return f"export {settings}; {command}" if chosen else None
