"""A branch that failed with its target would not show that alone, so a revision needs both."""

from graphlemon.errors import BadInput
from graphlemon.factory.merging.records import SET_ASIDE, SetAside
from graphlemon.journal import Journal
from graphlemon.workspace import Repository, Store


async def as_it_failed(
    journal: Journal, repository: Repository, branch: str, tip: str, run_id: str
) -> tuple[str, list[str]]:
    """Moves the branch to the side branch on which it failed, if any. Gives its tip and notices."""
    known = map(SetAside.model_validate, journal.memos.under(SET_ASIDE).values())
    aside = next((x for x in known if x.fails and (x.branch, x.tip) == (branch, tip)), None)
    side = aside and aside.side_branch and await repository.branch_tip(aside.side_branch)
    if not (aside and side and side != tip and await repository.holds(side, tip)):
        return tip, []
    mirror = await Store.mirror(journal.home, repository, side, pin=f"{run_id}/:taken/{side}")
    if not await repository.advance(mirror, side, branch, tip):
        raise BadInput(f"{branch} has just moved. Try again.")
    # It stays set aside until the revision has landed.
    journal.memos.set(SET_ASIDE + aside.id, aside.model_dump() | {"tip": side})
    return side, [f"{aside.into} is now merged into {branch}, since they failed together."]
