"""A backtest measures the models that it began with, but a mistyped one must not cost its work."""

from collections.abc import Collection
from pathlib import Path

from graphlemon.agents.protocol import NO_VALID_ANSWER
from graphlemon.factory.backtest.records import Side
from graphlemon.journal import Journal, NodeRecord, Status
from graphlemon.runs.spec import Spec
from graphlemon.settings import load_settings
from graphlemon.settings.models import ROLES, Models


def with_corrected_models(journal: Journal, run_id: str, spec: Spec) -> Spec:
    """The spec with what the files say now, for each role whose model has answered no side."""
    assert spec.backtest is not None
    rows = (row for side in journal.backtests.sides(run_id) for row in journal.nodes(side))
    answered = {row.model for row in rows if row.model and _was_answered(row)}

    def now(frozen: Models, over: Path | None = None) -> Models:
        return corrected(
            frozen, load_settings(journal.home, spec.folder, {}, over).models, answered
        )

    def of_side(side: Side) -> Side:
        if not (side.file and side.file.is_file()):
            return side
        models = now(spec.settings.overridden(side.changes).models, side.file)
        return side.model_copy(update={"changes": side.changes | {"models": models.model_dump()}})

    return spec.replaced(
        settings=spec.settings.model_copy(update={"models": now(spec.settings.models)}),
        backtest=spec.backtest.model_copy(update={"sides": [*map(of_side, spec.backtest.sides)]}),
    )


def _was_answered(row: NodeRecord) -> bool:
    """A useless answer, or one that the budget cut short, is in the table too."""
    if row.status == Status.FAILED:
        return (row.error or "").startswith(NO_VALID_ANSWER)
    return row.cost_usd > 0


def corrected(frozen: Models, today: Models, answered: Collection[str]) -> Models:
    def is_untried(role: str) -> bool:
        choices = frozen.juror if role == "juror" else [getattr(frozen, role)]
        return any(one.model and one.model not in answered for one in choices)

    return frozen.model_copy(update={x: getattr(today, x) for x in filter(is_untried, ROLES)})
