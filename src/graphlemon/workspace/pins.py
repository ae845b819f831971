"""A home's stores as they lie on disk, and the pins in them, run by run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from graphlemon.workspace import layout
from graphlemon.workspace.store import Store

# These hold the user's own commits, and so are nobody's work.
_TAKEN = re.compile(r"(base|dirty|reviewed|taken-[0-9a-f]+)-[0-9a-f]{12}(\.was-\w+)?")


@dataclass(frozen=True)
class Pins:
    """The pins of one run in one store."""

    store: Store
    folder: Path

    @classmethod
    def of(cls, store: Store, run_id: str) -> "Pins":
        return cls(store, store.path / "refs/pins" / group_of(run_id))

    @property
    def work(self) -> set[str]:
        """The commits that the run made."""
        made = (pin for pin in self.folder.glob("*") if not is_taken(pin.name))
        return {pin.read_text().strip() for pin in made}


def is_taken(name: str) -> bool:
    return _TAKEN.fullmatch(name) is not None


def group_of(run_id: str) -> str:
    return layout.ref_name(run_id).split("/")[2]


def pins_in(store: Store) -> Iterator[Pins]:
    return (Pins(store, folder) for folder in store.path.glob("refs/pins/*"))


def mirrors(home: Path) -> list[Store]:
    return [Store(path) for path in sorted(home.glob("stores/[!.]*"))]


def sealed_stores(home: Path) -> list[Store]:
    return [Store(path) for path in sorted(home.glob("sealed/[!.]*"))]
