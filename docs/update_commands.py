"""Rewrites the last section of commands.md from the command line's own definitions."""

from collections.abc import Iterator
from pathlib import Path

import click

from graphlemon.cli import main

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- `python docs/update_commands.py` writes all that follows. -->\n"


def sections(group: click.Group = main, *before: str) -> Iterator[str]:
    for name, command in group.commands.items():
        context = click.Context(command)
        pieces = click.Command.collect_usage_pieces(command, context)[1:]
        usage = " ".join([*before, name, *pieces])
        yield f"\n### `graphlemon {usage}`\n\n{command.help}\n"
        options = [one for one in command.params if isinstance(one, click.Option)]
        records = [one.get_help_record(context) for one in options]
        if rows := [f"| `{flag}` | {text} |\n" for flag, text in filter(None, records)]:
            yield "\n| Option | Meaning |\n|---|---|\n" + "".join(rows)
        if isinstance(command, click.Group):
            yield from sections(command, name)


def current() -> str:
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "".join(sections())


if __name__ == "__main__":
    PAGE.write_text(current(), encoding="utf-8")
