"""The model and effort that an agent of the factory would run with."""

from collections.abc import Mapping

from graphlemon.graph.models import Manifest
from graphlemon.library import Library
from graphlemon.settings import Settings


def writer_model(
    settings: Settings, library: Library, stations: Mapping[str, Manifest]
) -> tuple[str | None, str | None]:
    """Those of the Coder's `writer`. None leaves the choice to Claude Code."""
    writer = stations["coder"].by_id["writer"]
    chosen, profile = settings.models.choice(writer.role), library.profile(writer.profile)
    return (
        chosen.model or writer.model or profile.model,
        chosen.effort or writer.effort or profile.effort,
    )
