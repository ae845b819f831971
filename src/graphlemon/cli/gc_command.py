"""The command that frees disk space."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from graphlemon.cli.output import json_option, show_either, table, tell
from graphlemon.errors import BadInput
from graphlemon.text import listed, seconds_in

if TYPE_CHECKING:
    from graphlemon.retention.sweep import Item, Swept


@click.command()
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--older-than", metavar="AGE", help="Such as 1w or 12h, in place of `keep_days`.")
@click.option("--forget", multiple=True, metavar="ID", help="Delete that run, whatever it holds.")
@json_option
def gc(dry_run: bool, older_than: str | None, forget: tuple[str, ...], as_json: bool) -> None:
    """Free disk space. Work that is not in your repository is kept."""
    from graphlemon.api import retention
    from graphlemon.runs.interruption import wait_for

    seconds = seconds_in(older_than or "")
    if older_than is not None and seconds is None:
        fix = "Write an age such as 3d, 1w or 0s."
        raise BadInput(f"--older-than cannot be {older_than[:80]!r}. {fix}")
    swept = wait_for(lambda: retention.gc(dry_run=dry_run, older_than=seconds, forget=forget))
    show_either(as_json, asdict(swept), "\n\n".join(_account(swept)))
    for problem in swept.problems:
        tell(f"error: {problem}")
    click.get_current_context().exit(1 if swept.problems else 0)


def _account(swept: "Swept") -> Iterator[str]:
    verb = "Would free" if swept.dry_run else "Freed"
    yield f"{verb} {_size(swept.freed_bytes)}.\n{_grouped(swept.freed)}".strip()
    if swept.kept:
        yield f"Kept {_size(sum(item.bytes for item in swept.kept))}.\n{_grouped(swept.kept)}"
    for item in swept.kept:
        if item.advice:
            subject = f"Run {item.name}" if item.kind == "run" else item.name
            yield f"{subject}: {item.reason}.\n  {item.advice}"


def _grouped(items: Iterable["Item"]) -> str:
    groups: dict[tuple[str, str], list[Item]] = {}
    for item in sorted(items, key=lambda item: -item.bytes):
        groups.setdefault((item.kind, item.reason), []).append(item)
    rows: list[tuple[str, ...]] = []
    for (kind, reason), alike in groups.items():
        names = listed([item.name.rpartition("/")[2] for item in alike], 3)
        rows.append((f"  {_size(sum(item.bytes for item in alike)):>8}", kind, reason, names))
    return table(rows)


def _size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)
