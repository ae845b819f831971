"""Freeing disk space."""

from collections.abc import Sequence

from graphlemon.errors import BadInput
from graphlemon.retention.collection import collect
from graphlemon.retention.sweep import Swept
from graphlemon.settings import home_folder


async def gc(
    *,
    dry_run: bool = False,
    older_than: float | None = None,
    forget: Sequence[str] = (),
    quick: bool = False,
) -> Swept:
    """Frees what is old or can be made again, and never undelivered work.

    Args:
        dry_run: Whether only to say what would go.
        older_than: An age in seconds, in place of the setting `keep_days`.
        forget: The ids of runs to delete, whatever they hold.
        quick: Whether to leave large mirrors unpacked, and what is kept unmeasured.
    """
    if older_than is not None and not older_than >= 0:
        raise BadInput(f"older_than cannot be {older_than!r}. Give zero or more seconds.")
    return await collect(home_folder(), older_than, forget, dry_run=dry_run, quick=quick)
