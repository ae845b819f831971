"""The scripted model: a Messages API on loopback, for the real agent binary to talk to."""

from importlib import import_module
from typing import TYPE_CHECKING

from graphlemon.agents.scripted.script import Script, load_script

if TYPE_CHECKING:
    from graphlemon.agents.scripted.server import ScriptedApi
else:

    def __getattr__(name: str) -> object:
        """Every run imports `Script`, and few need the server."""
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}.server"), name)


__all__ = ["Script", "ScriptedApi", "load_script"]
