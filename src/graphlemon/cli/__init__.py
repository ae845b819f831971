"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import sys
from itertools import takewhile
from typing import Any, NoReturn

import click

from graphlemon.cli import (
    backtest_command,
    first_use_commands,
    gc_command,
    graph_commands,
    journal_commands,
    lesson_commands,
    merge_command,
    queue_commands,
    run_commands,
)
from graphlemon.cli.completion import add_completion
from graphlemon.cli.output import INTERRUPTED, show_json, tell
from graphlemon.errors import BadInput, Fault
from graphlemon.text import require_text


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        arguments = list(ctx.args)

        def stop(code: int, message: str, hint: str = "") -> NoReturn:
            tell(f"error: {message}{hint}")
            # Not from the parsed options, because parsing them may be what failed.
            if "--json" in takewhile("--".__ne__, arguments):
                show_json({"error": message})
            sys.exit(code)

        try:
            for argument in arguments:
                require_text(argument, "The argument")
            return super().invoke(ctx)
        except click.UsageError as error:
            stop(2, error.format_message(), f"\nSee: {(error.ctx or ctx).command_path} --help")
        except BadInput as error:
            stop(2, str(error))
        except (Fault, OSError) as error:
            if isinstance(error, FileNotFoundError) and error.filename is None:  # From getcwd.
                stop(2, "The current folder no longer exists. Change to one that does.")
            stop(1, str(error))
        except KeyboardInterrupt:
            stop(INTERRUPTED, "interrupted")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="graphlemon")
def main() -> None:
    """A lights-out software factory: a task goes in, a tested branch comes out.

    \b
    Exit codes: 0 done, 1 failed, 2 bad input (nothing was started),
    3 waiting for a person, 130 interrupted.
    """


# `--help` lists the commands in the order of these modules, and then as they are written.
_FOR_RUNS = run_commands, merge_command, journal_commands, queue_commands
_FOR_A_START = first_use_commands, backtest_command
for _module in (*_FOR_RUNS, lesson_commands, gc_command, graph_commands, *_FOR_A_START):
    for _name, _command in vars(_module).items():
        if isinstance(_command, click.Command) and not _name.startswith("_"):
            main.add_command(_command)
add_completion(main)
