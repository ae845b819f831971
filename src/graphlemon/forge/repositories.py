"""What a forge says of a repository, and how two of them are related."""

from pydantic import BaseModel

from graphlemon.forge.rest import Rest
from graphlemon.forge.shapes import parsed


class _Related(BaseModel):
    id: int


class _Rights(BaseModel):
    push: bool = False


class Hosted(BaseModel):
    id: int
    full_name: str
    """The name that it has now, which after a rename is not the remote's."""
    default_branch: str
    parent: _Related | None = None
    source: _Related | None = None
    """On GitHub, the first of a line of forks."""
    permissions: _Rights = _Rights()
    """Those of the token's account."""
    open_issues_count: int = 0

    def is_fork_of(self, project: "Hosted") -> bool:
        return any(one and one.id == project.id for one in (self.parent, self.source))


async def look_up(rest: Rest, name: str) -> Hosted:
    return parsed(Hosted, await rest.get(f"/repos/{name}"))
