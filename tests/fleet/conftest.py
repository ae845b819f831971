from functools import partial

import pytest

from fleets import Fleet
from servers import Temporal


@pytest.fixture(autouse=True)
def patient_database(monkeypatch):
    """PostgreSQL hangs up on a worker that stalls in a transaction, and the worker copes.

    A test's own calls do not, and on a busy machine a garbage collection can stall it that long.
    """
    monkeypatch.setattr("graphlemon.journal.postgres._STALLED", "0")


@pytest.fixture
def fleet_of(lemon, postgres_server, tmp_path):
    """Each test has a Temporal of its own, so that it gets no workflows of another's."""
    temporal = Temporal(tmp_path)
    temporal.start()
    yield partial(Fleet, lemon, postgres_server, temporal)
    temporal.stop()
