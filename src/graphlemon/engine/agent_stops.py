"""What follows when an agent stops for a reason that is not its own. None spends a retry."""

import random
import time
from collections import Counter

from graphlemon.agents.protocol import Ending
from graphlemon.engine.results import Waiting
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import failure
from graphlemon.jobs.protocol import Outcome
from graphlemon.journal import Cause, Failure

FIRST_DELAY_SECONDS = 2.0
_LONGEST_DELAY_SECONDS = 300.0
# About half an hour. Before the model's first answer, it is more likely a wrong address.
_OUTAGE_TRIES, _FIRST_CONTACT_TRIES = 14, 4
_MOST_IN_A_ROW = {Ending.HUNG: 3, Ending.LOST: 10}

_ADD_CREDIT = "Add credit to the account, then resume."
_CHECK_ACCOUNT = "Check the account and its spend limits with your provider, then resume."
_COMMON = "Several runs in a row were refused like this."
_CHECK_NETWORK = "The model is overloaded or out of reach. Check the network, then resume."


class Paused(Waiting):
    """The attempt has stopped, and another will take up its conversation."""


class AgentStops:
    """Counts one node's stops, and decides after each whether to retry, wait or fail."""

    def __init__(self, scope: Scope, model: str) -> None:
        self.delay = 0.0
        """How long to wait before the next attempt."""
        self.login_doubted = False
        self._scope, self._admission = scope, scope.run.admission
        self._model = model
        self._in_a_row: Counter[Ending] = Counter()

    def model_replied(self) -> None:
        self._in_a_row.clear()
        self._admission.served = True
        self._admission.pause.served(self._model)

    def after(self, outcome: Outcome) -> Exception:
        """How the attempt with this outcome ends."""
        ending, why, admission = outcome.ending, outcome.error, self._admission
        if ending is Ending.SERVER_ERROR:  # A bad hour must not fail a whole queue, run by run.
            ending = Ending.OUTAGE if admission.unattended else Ending.FAULT
        self._in_a_row[ending] += 1
        count, self.delay = self._in_a_row[ending], 0.0
        match ending:
            case Ending.MODEL_REFUSED if admission.waits_for_access(self._model):
                admission.pause.withdrawn(self._model, why)
            # A gateway may pass a plain request, and refuse any that has tools.
            case Ending.REFUSED if admission.is_common(why):
                admission.park(Cause.ACCOUNT, f"{why} {_COMMON} {_CHECK_ACCOUNT}")
            case Ending.FAULT | Ending.REFUSED | Ending.MODEL_REFUSED:
                return failure(self._scope, why, retry=ending is Ending.FAULT)
            case Ending.HUNG | Ending.LOST if count >= _MOST_IN_A_ROW[ending]:
                return failure(self._scope, f"{why} That is {count} times in a row.", retry=False)
            case Ending.LIMIT | Ending.MODEL_LIMIT:
                model = self._model if ending is Ending.MODEL_LIMIT else None
                hold = admission.pause.begin(Cause.LIMIT, why, outcome.resets_at, model)
                until = time.strftime("%a %H:%M", time.localtime(hold.until))
                why = f"a usage limit is in force; trying again at {until}"
            case Ending.BUDGET:
                why = "it has used its share of the budget, and asks for another"
            case Ending.CREDIT:
                admission.park(Cause.CREDIT, f"{why} {_ADD_CREDIT}")
            case Ending.ACCOUNT:
                admission.park(Cause.ACCOUNT, f"{why} {_CHECK_ACCOUNT}")
            # Parallel agents can race to refresh one login, so a refusal gets one more try alone.
            case Ending.LOGIN if self.login_doubted:
                admission.park(Cause.LOGIN, why)
            case Ending.OUTAGE:
                if count >= (_OUTAGE_TRIES if admission.served else _FIRST_CONTACT_TRIES):
                    admission.park(Cause.OUTAGE, f"{why} {_CHECK_NETWORK}")
                else:
                    longest = min(FIRST_DELAY_SECONDS * 2 ** (count - 1), _LONGEST_DELAY_SECONDS)
                    self.delay = longest * random.uniform(0.5, 1)
                    why = f"trying again in {self.delay:.0f} s. {why}"
        self.login_doubted = ending is Ending.LOGIN
        return Paused(waits=[Failure(self._scope.path, why)])
