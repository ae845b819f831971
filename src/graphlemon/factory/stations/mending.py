"""One coder's turn on a change that has passed, for the small faults that its reviewer found."""

from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel

from graphlemon.factory.artifacts import Mend, Prd
from graphlemon.factory.commands.formatting import formatted
from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.concerns import Concern, Kind
from graphlemon.factory.gates import guard
from graphlemon.factory.mutation.running import mutate
from graphlemon.factory.outputs import Validated
from graphlemon.factory.scope import RepositoryFacts, TaskScope
from graphlemon.factory.stations.folding import Tested, is_test_file, new_ids, passes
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


def asked_for(validated: Validated) -> list[Concern]:
    return [one.concern for one in validated.doubts if one.kind is Kind.DEFECT]


async def mend(scope: TaskScope, tested: Tested, passed: Validated) -> Mended | None:
    """Gives None if nothing has come of it that the gates could pass.

    The mender sees the tests that were held back, since all the gates have passed with them.
    """
    inputs = Inputs(
        task=scope.text,
        prd=scope.prd,
        repository=scope.repository_facts,
        mends=[str(one) for one in asked_for(passed)],
        test_command=tested.command,
    )
    result = await run_one(scope.in_sealed(tested.commit), "validator", "mender", inputs)
    if result.output is None or result.commit is None:
        return None
    scope, coded = scope.child("mended").after(result.stamp), scope.code
    edited = {one.path for one in await scope.sealed.changes(tested.commit, result.commit)}
    # Any file that may hold those tests stays out of the mirror, from which a fixer may yet go on.
    held = {one.path for one in await scope.sealed.changes(scope.code, tested.commit)}
    held |= {path for path in edited if scope.benchmark and is_test_file(path)}
    code = await scope.mirror.copy_from(
        scope.sealed, scope.code, result.commit, edited - held, pin=scope.pin(":code")
    )
    if edited - held and not scope.prd.superseded_tests:
        # The Coder's version of these tests may call what the mend has taken out.
        stale = sorted(edited & held)
        code = await scope.overlay(scope.mirror, code, scope.base, stale, "Mend", ":stale")
    code, _ = await tidied(scope, code)
    scope = replace(scope, mended=await formatted(scope, scope.mirror, scope.base, code))
    commit = await scope.overlay(scope.sealed, scope.code, result.commit, [*held], "Mend", ":tests")
    if edited & held:
        commit = await formatted(scope.child(":tests"), scope.sealed, scope.base, commit)
    if not await scope.sealed.changes(tested.commit, commit):
        return None
    if await guard.objections(scope, scope.sealed, commit):
        return None
    killed = [one.key for one in passed.mutation.having("killed")] if passed.mutation else []
    changes: dict[str, object] = {
        "commit": commit,
        "once_killed": killed,
        "ids": [],
        "mutation": None,
    }
    own_files = await scope.sealed.added(coded, tested.commit)
    if not {*own_files}.intersection(await scope.sealed.added(scope.base, commit)):
        changes["why_unfolded"] = ""  # The mend has folded them after all.
    answer = Mend.model_validate(result.output)
    if command := answer.command.strip() or tested.command:
        place = scope.in_sealed(commit)
        run = await run_tests(place.child(":new_tests"), command, once=True)
        if passes(scope, run):
            changes["ids"] = new_ids(scope, run)
            changes["mutation"] = await mutate(place.child(":mutants"), command)
    return Mended(scope, tested.model_copy(update=changes), answer.caveats)
