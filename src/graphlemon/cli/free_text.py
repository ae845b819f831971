"""Commands whose argument is free text, which may begin with a dash, as a Markdown list does."""

import re
from collections.abc import Collection
from difflib import get_close_matches

import click


class TakesText(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [one for one in self.get_params(ctx) if isinstance(one, click.Option)]
        valued = {name for one in options if not one.is_flag for name in one.opts}
        named: list[str] = []
        texts: list[str] = []
        rest = iter(args)
        for argument in rest:
            if argument == "--":
                texts += rest
            elif not _is_option(argument, valued):
                texts.append(argument)
            elif argument not in valued:
                named.append(argument)
            elif (value := next(rest, None)) is not None:
                named += [argument, value]
            else:  # Click says that its value is missing, or offers some.
                return super().parse_args(ctx, args if ctx.resilient_parsing else [argument])
        dashed = any(text.startswith("-") for text in texts)
        try:
            return super().parse_args(ctx, [*named, "--", *texts] if dashed else args)
        except click.NoSuchOption as error:
            if texts:
                raise
            said = f"{error.format_message()}\nIf it is your text, put -- before it."
            raise click.UsageError(said, ctx) from None


def _is_option(argument: str, valued: Collection[str]) -> bool:
    """A misspelt option counts as one too. Taken for text, it would start a paid run."""
    if not argument.startswith("-") or argument == "-":
        return False
    if re.fullmatch(r"[\w-]+(=\S*)?\s*", argument, re.ASCII):
        return True
    # It may hold its value too: `--tset="make check"`, or "--land merge" in one pair of quotes.
    given = re.match(r"-+([\w-]+)(=|\s+\S+\s*\Z|\Z)", argument)
    names = [name.lstrip("-") for name in valued]
    return bool(given and get_close_matches(given[1], names, cutoff=0.7))
