"""What the engine tries on a change that has passed its gates, so that the reviewer has facts."""

from pydantic import BaseModel

from graphlemon.factory.commands.running import run_tests
from graphlemon.factory.concerns import Concern, Doubt, Kind
from graphlemon.factory.demonstration_results import Demonstrated
from graphlemon.factory.demonstrations.running import demonstrate
from graphlemon.factory.doubts import by_id, of_mutation
from graphlemon.factory.mutation.running import with_the_suite
from graphlemon.factory.mutation_results import Mutation
from graphlemon.factory.scope import TaskScope
from graphlemon.factory.stations.folding import Tested

_MOST_SHOWN = 40
_WORDS = {
    Kind.DEFECT: "a mend that was asked for",
    Kind.QUESTION: "a question for the owner",
    Kind.EARLIER: "raised before this code was written: settle it if it does not hold now",
    Kind.CAVEAT: "a coder's caveat",
    Kind.UNSEEN: "not shown",
    Kind.UNTESTED: "untested: it cannot be settled",
    Kind.SURVIVOR: "a surviving mutant",
    Kind.UNTRIED: "not tried: it cannot be settled",
}


class Experiments(BaseModel):
    mutation: Mutation | None = None
    demonstrations: list[Demonstrated] = []
    doubts: list[Doubt] = []
    open_doubts: list[str] = []
    """The `doubts` with their ids, as the reviewer reads them."""


async def run(
    scope: TaskScope, gates_passed: bool, reviewed: bool, tested: Tested, raised: list[Doubt]
) -> dict[str, object]:
    if reviewed or not gates_passed:
        return Experiments().model_dump(mode="json")
    mutation = await with_the_suite(scope.child("mutants"), tested.mutation)
    demonstrations = await demonstrate(scope.child("demonstrations"), scope.prd)
    unseen = [f"{one.title}: {one.doubt}" for one in demonstrations if one.doubt]
    if await _is_outside_the_suite(scope, tested):
        unseen.append(f"`{scope.commands.test}` does not run the new tests, so CI would not.")
    doubts = [
        *raised,
        *(Doubt(kind=Kind.UNSEEN, concern=Concern(reason=one)) for one in unseen),
        *of_mutation(mutation, tested.once_killed),
    ]
    lines = [f"{id} ({_WORDS[one.kind]}) {one.concern}" for id, one in by_id(doubts).items()]
    found = Experiments(
        mutation=mutation,
        demonstrations=demonstrations,
        doubts=doubts,
        open_doubts=lines[:_MOST_SHOWN],
    )
    return found.model_dump(mode="json")


async def _is_outside_the_suite(scope: TaskScope, tested: Tested) -> bool:
    if not (tested.ids and scope.commands.test):
        return False
    suite = await run_tests(scope.child("suite"), scope.commands.test, once=True)
    return suite.tests is not None and not any(map(suite.matching, tested.ids))
