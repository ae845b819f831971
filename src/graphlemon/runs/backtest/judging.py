"""Judging what a side made of a case, in the same way for every side."""

from graphlemon.engine.steps import failure
from graphlemon.factory.backtest.changes import change_of
from graphlemon.factory.backtest.overlay import RealTests
from graphlemon.factory.backtest.records import Case, Judgement, Verdict
from graphlemon.factory.backtest.ungiven_words import ungiven_words
from graphlemon.factory.backtest.verdicts import examined
from graphlemon.factory.commands.running import run_check
from graphlemon.factory.commands.service_waits import rerun_on_resume
from graphlemon.runs.backtest.scope import BacktestScope
from graphlemon.runs.backtest.selection import Tried, spec_for_commands
from graphlemon.runs.spec import Spec
from graphlemon.text import printable
from graphlemon.workspace import Store

_MOST_WORDINGS = 10


async def judge(scope: BacktestScope, case: Case, side: Spec, commit: str) -> Judgement:
    """`commit` is in the side's repository. It may be the case's parent."""
    row = scope.run.journal.last_attempt(case.trial)
    assert row is not None
    assert side.source is not None
    assert side.past is not None
    standard = Tried.model_validate(row.output).standard
    assert standard is not None
    # The backtest's settings and not the side's, which a compared file may have loosened.
    settings = case.with_environment(scope.spec.settings)
    past = side.past.model_copy(update={"project": case.project})
    spec = spec_for_commands(scope, settings, side.source, past)
    store, hide = Store(scope.source.mirror), scope.run.journal.secrets.hide
    async with scope.in_past(spec) as place:
        await place.mirror.take(side.repository, commit, pin=place.pin(":judged"))
        # The machine's faults are no verdict on a side, so they fail this node until a resume.
        async with rerun_on_resume(place):
            set_up = await run_check(place.in_sealed(case.parent).child("set_up"), "true")
            if set_up.code:
                raise failure(place, f"Set-up no longer works at the parent: {set_up.output}")
            findings = await examined(RealTests(place, store, case.commit), commit, standard)
        change = await change_of(place.mirror, case.parent, commit)
    words = await ungiven_words(store, case, findings.failures, change.diff)
    problems = [
        f"{name} wants words that the task never gave: {words[name]}"
        for name in list(words)[:_MOST_WORDINGS]
    ]
    findings.failures = {x: text for x, text in findings.failures.items() if x not in words}
    verdict: Verdict = "wrong" if findings.sentences else "wording" if words else "solved"
    return Judgement(
        verdict=verdict,
        problems=[printable(hide(one)) for one in (*findings.sentences, *problems)],
        change=change.model_copy(update={"diff": hide(change.diff)}),
    )
