"""Shell completion, of run ids, node paths and recipes too. It only reads, and never complains.

A Tab must not wait for pydantic and SQLAlchemy to load, so this finds the home, the journal and the
recipes by itself.
"""

import os
import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import click
from click import shell_completion
from click.shell_completion import CompletionItem, add_completion_class, split_arg_string

from graphlemon.cli.output import show
from graphlemon.factory.lessons.keys import key_of
from graphlemon.text import first_line, printable

Offers = list[CompletionItem]
Source = Callable[[click.Context, str], Offers]

_MOST = 200
_PAST_ALL = "\U0010ffff"
_OPEN = ("waiting", "running", "queued", "interrupted")
_STATUSES = {"answer": _OPEN, "cancel": _OPEN, "revise": ("done",)}
"""These commands take only the runs that have one of these statuses."""
_READERS = ("show", "logs", "events", "draw")
"""Only these take a side of a backtest."""


class _WholeWords(shell_completion.ShellComplete):
    """Offers a value with the `--option=` before it, since the shell replaces the whole word."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        option = re.findall(r"(--[^=]*=)?", incomplete)[0]
        offers = super().get_completions(args, incomplete)
        return [CompletionItem(option + one.value, one.type, one.help) for one in offers]


class _Zsh(_WholeWords, shell_completion.ZshComplete):
    pass


class _Fish(_WholeWords, shell_completion.FishComplete):
    pass


class _Bash(_WholeWords, shell_completion.BashComplete):
    """Bash splits words at the `@` and `:` of node paths, and quotes nothing that it is offered."""

    source_template = """\
%(complete_func)s() {
    local type value
    COMPREPLY=()
    while IFS=, read -r type value; do
        case $type in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value") ;;
        esac
    done < <(env TYPED="${COMP_LINE:0:COMP_POINT}" REPLACED="$2" %(complete_var)s=bash_complete \\
        "${1/#\\~/$HOME}")
}
complete -o nosort -F %(complete_func)s %(prog_name)s\
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        # The added letter makes a word of nothing, after a space.
        _, *args, last = split_arg_string(os.environ["TYPED"] + "x")
        self._typed = last[:-1]
        return args, last[:-1]

    def format_completion(self, item: CompletionItem) -> str:
        line, replaced = os.environ["TYPED"], os.environ["REPLACED"]
        quoted = line.removesuffix(replaced).endswith(("'", '"'))
        kept = len(self._typed) - len(replaced if quoted else re.sub(r"\\(.)", r"\1", replaced))
        rest = item.value[max(kept, 0) :]
        if not quoted:
            rest = re.sub(r"[^\w@:~/.,=+-]", r"\\\g<0>", rest)
        elif re.search(r"""['"$`\\!]""", rest):
            return ""
        return f"{item.type},{rest}"


_SHELLS = {shell.name: add_completion_class(shell) for shell in (_Bash, _Zsh, _Fish)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete commands, run ids, nodes and recipes."""
    main = context.find_root().command
    show(_SHELLS[shell](main, {}, "graphlemon", "_GRAPHLEMON_COMPLETE").source())


def add_completion(main: click.Group) -> None:
    """A parameter's name says what it takes, in every command."""
    main.add_command(completion)
    groups = [main, *(one for one in main.commands.values() if isinstance(one, click.Group))]
    for command in (one for group in groups for one in group.commands.values()):
        for parameter in command.params:
            option = isinstance(parameter, click.Option)
            if source := _SOURCES.get(parameter.opts[0] if option else parameter.name or ""):
                parameter.shell_complete = partial(_offers, source)  # type: ignore[method-assign]


def _offers(source: Source, context: click.Context, typed: str) -> Offers:
    try:
        return [one for one in source(context, typed) if one.value.isprintable()]
    except Exception:  # Whatever is wrong, the command will say so. A prompt is no place.
        return []


def _query(sql: str, *values: object) -> list[tuple[str, ...]]:
    import sqlite3

    from platformdirs import user_data_path

    home = Path(os.environ.get("GRAPHLEMON_HOME") or user_data_path("graphlemon")).expanduser()
    if not (journal := home.resolve() / "journal.db").exists():
        return []
    address = f"{journal.as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True, timeout=0.5)) as connection:
        return list(connection.execute(sql, values))


def _runs(context: click.Context, typed: str) -> Offers:
    statuses = _STATUSES.get(context.command.name or "", ())
    among = f"AND status IN ({', '.join('?' * len(statuses))})" if statuses else ""
    if context.command.name not in _READERS:
        among += " AND 'backtest-of/' || id NOT IN (SELECT key FROM memo)"
    rows = _query(
        f"SELECT id, title FROM work_graph_run WHERE id BETWEEN ? AND ? {among} "
        f"ORDER BY created_at DESC LIMIT {_MOST}",
        *(typed, typed + _PAST_ALL, *statuses),
    )
    return [CompletionItem(id, help=printable(first_line(title, 60))) for id, title in rows]


def _nodes(context: click.Context, typed: str) -> Offers:
    """Offers one level at a time, as with files, but for `answer` open questions at any depth."""
    asking = context.command.name == "answer"
    which = "kind = 'ask' AND status IN ('running', 'waiting', 'interrupted')"
    # While an option lacks its value, click leaves the arguments before it unparsed.
    run_id = context.params.get("id") or context.args[0]

    def beginning(start: str) -> list[tuple[str, ...]]:
        return _query(
            "SELECT path, kind FROM work_node_run WHERE run_id = ?1 AND path BETWEEN ?2 AND ?3 "
            "AND NOT superseded "
            f"AND {which if asking else 'NOT instr(substr(path, length(?2) + 2), char(47))'} "
            f"GROUP BY path ORDER BY length(path), path LIMIT {_MOST}",
            *(run_id, start, start + _PAST_ALL),
        )

    rows = beginning(typed)
    if len(rows) == 1:  # Its children are offered too, or the shell would end the word here.
        rows = beginning(rows[0][0])
    return [CompletionItem(path, help=kind) for path, kind in rows]


def _lessons(context: click.Context, typed: str) -> Offers:
    project = str(_project(Path(context.params.get("repo") or ".").resolve()))
    rows = _query(
        "SELECT json_extract(one.value, '$.id'), json_extract(one.value, '$.text') "
        "FROM memo, json_each(memo.value) AS one "
        "WHERE memo.key IN (?, ?) AND json_extract(one.value, '$.state') != 'forgotten'",
        *(key_of(project, scripted=scripted) for scripted in (False, True)),
    )
    texts = {id: text for id, text in rows if id.startswith(typed)}
    return [CompletionItem(id, help=printable(first_line(x, 60))) for id, x in texts.items()]


def _project(folder: Path) -> Path:
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)


def _graphs(context: click.Context, typed: str) -> Offers:
    """Offers recipes, this folder's manifests and, for `draw`, runs. Failing those, any file."""
    here = Path.cwd()
    libraries = Path(__file__).parents[1] / "library", _project(here) / ".graphlemon"
    named = {file.stem: "recipe" for one in libraries for file in one.glob("recipes/*.y*ml")}
    named |= {file.name: "manifest" for file in here.glob("[!.]*.y*ml")}
    fitting = sorted(name for name in named if name.startswith(typed))
    offers = [CompletionItem(name, help=named[name]) for name in fitting]
    if context.command.name == "draw":
        offers += _runs(context, typed)
    return offers or _files(context, typed)


def _files(context: click.Context, typed: str) -> Offers:
    return [CompletionItem(typed, "file")]


_SOURCES: dict[str, Source] = {
    **dict.fromkeys(("id", "--after", "--forget"), _runs),
    **dict.fromkeys(("path", "--from"), _nodes),
    **dict.fromkeys(("graph", "--graph"), _graphs),
    **dict.fromkeys(("--file", "--backlog", "--script", "--path", "-o"), _files),
    "lesson": _lessons,
    "--repo": lambda _, typed: [CompletionItem(typed, "dir")],
}
