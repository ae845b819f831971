"""One coder's turn on a change that has passed, for the small faults that its reviewer found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from graphlemon.factory.artifacts import Account, Prd
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.concerns import Concern
from graphlemon.factory.gates import guard
from graphlemon.factory.mutation.running import mutate
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations.folding import Tested
from graphlemon.factory.stations.running_nodes import run_one
from graphlemon.factory.stations.scratch_files import tidied


class Inputs(BaseModel):
    task: str
    prd: Prd
    repository: RepositoryFacts
    mends: list[str]
    test_command: str


class Mended(NamedTuple):
    scope: TaskScope
    """Its `code` has the mends."""
    tested: Tested
    caveats: list[str]


async def mend(scope: TaskScope, tested: Tested, mends: Sequence[Concern]) -> Mended | None:
    """Gives None if nothing has come of it that the gates could pass.

    The mender sees the tests that were held back, since all the gates have passed with them.
    """
    inputs = Inputs(
        task=scope.text,
        prd=scope.prd,
        repository=scope.repository_facts,
        mends=[str(one) for one in mends],
        test_command=tested.command,
    )
    result = await run_one(scope.in_sealed(tested.commit), "validator", "mender", inputs)
    if result.output is None or result.commit is None:
        return None
    scope = scope.child("mended").after(result.stamp)
    # The files that hold those tests stay out of the mirror, from which a fixer may yet go on.
    held = [one.path for one in await scope.sealed.changes(scope.code, tested.commit)]
    edited = {one.path for one in await scope.sealed.changes(tested.commit, result.commit)}
    code = await scope.mirror.copy_from(
        scope.sealed, scope.code, result.commit, edited - {*held}, pin=scope.pin(":code")
    )
    code, _ = await tidied(scope, code)
    scope = replace(scope, mended=await formatted(scope, scope.mirror, scope.base, code))
    commit = await scope.overlay(scope.sealed, scope.code, result.commit, held, "Mend", ":tests")
    if edited & {*held}:
        commit = await formatted(scope.child(":tests"), scope.sealed, scope.base, commit)
    if not await scope.sealed.changes(tested.commit, commit):
        return None
    if await guard.objections(scope, scope.sealed, commit):
        return None
    mutation, place = None, scope.in_sealed(commit)
    if tested.command:
        run = await run_tests(place.child(":new_tests"), tested.command, once=True)
        is_green = run.having("passed") and {*run.having("failed")} <= {
            *scope.baseline.having("failed")
        }
        mutation = await mutate(place.child(":mutants"), tested.command) if is_green else None
    tested = tested.model_copy(update={"commit": commit, "mutation": mutation})
    return Mended(scope, tested, Account.model_validate(result.output).caveats)
