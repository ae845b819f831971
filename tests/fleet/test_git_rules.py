"""Workers commit as the git of the machine that submitted the run would."""

import pytest

from harness import git
from serving import submit_nodes

pytestmark = pytest.mark.fleet


def test_a_worker_ignores_what_the_submitter_ignores(lemon, fleet_of):
    lemon.repository({})
    (lemon.folder / ".git/info/exclude").write_text("private\n")
    with fleet_of() as fleet:
        submit_nodes(lemon, "r", {"node_id": "n", "run": "touch private work", "writes": ["*"]})
        fleet.hire(1)
        fleet.reaches("r", "done")
        assert git(fleet.exchange, "ls-tree", "--name-only", "graphlemon/r") == "work"
