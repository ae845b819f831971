"""A backtest as a Work Graph: it selects the cases, and then has each side try each."""

from graphlemon.factory.backtest.records import Backtest, SideName
from graphlemon.graph.models import Manifest

SELECTING, CASES = "select", "case"
SELECT, WORK, JUDGE, RECORD = (
    f"graphlemon.backtest:{name}" for name in ("select", "work", "judge", "record")
)
"""What its nodes call. The backtest's scope knows these functions, and no module has them."""
BUDGET_WAIT = ":budget"


def run_of(backtest: str, number: int, side: SideName) -> str:
    return f"{backtest}-{number}-{side}"


def judging_node(side: SideName) -> str:
    return f"judge-{side}"


def manifest_of(backtest: Backtest, cases_at_once: int) -> Manifest:
    nodes: list[dict[str, object]] = [{"node_id": SELECTING, "call": SELECT, "retries": 0}]
    if not backtest.dry_run:
        nodes.append(
            {
                "node_id": CASES,
                # The items are what progress names each case by.
                "for_each": f"nodes.{SELECTING}.cases | map(attribute='subject') | list",
                "concurrency": cases_at_once,
                "graph": {"nodes": [x for side in backtest.sides for x in _nodes_of(side.name)]},
            }
        )
    return Manifest.model_validate({"nodes": nodes})


def _nodes_of(side: SideName) -> list[dict[str, object]]:
    place = {"index": "index", "side": repr(side)}
    judging = judging_node(side)
    return [
        {"node_id": side, "call": WORK, "inputs": place, "retries": 0},
        {"node_id": judging, "call": JUDGE, "inputs": place | {"worked": f"nodes.{side}"}},
        # Only once the verdict is on disk may the side's repository go.
        {"node_id": f"record-{side}", "call": RECORD, "inputs": {"attempt": f"nodes['{judging}']"}},
    ]
