"""A repository on a forge, and who may write to it."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from graphlemon.forge.repositories import Hosted
from graphlemon.forge.rest import Refused, Rest

WRITING = ("write", "admin", "owner")


@dataclass(frozen=True)
class Rights:
    rest: Rest
    hosted: Hosted
    _rights: dict[str, bool | None] = field(default_factory=dict, init=False)

    @property
    def name(self) -> str:
        return self.hosted.full_name

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    async def _may_write(self, login: str) -> bool | None:
        if login and login not in self._rights:
            self._rights[login] = await self._ask_rights(login)
        return self._rights.get(login, False)

    async def _ask_rights(self, login: str) -> bool | None:
        """Gives None if the token may not ask."""
        path = f"{self.path}/collaborators/{quote(login, safe='')}/permission"
        try:
            return (await self.rest.get(path))["permission"] in WRITING
        except Refused as refusal:
            if refusal.status not in (403, 404):
                raise
            return None if refusal.status == 403 else False


def login_of(user: Any) -> str:
    """It is empty for a user who no longer exists."""
    return str((user or {}).get("login", ""))
