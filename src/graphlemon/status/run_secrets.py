"""A run's secrets as a reader knows them, and hiding them in its view."""

from dataclasses import replace
from pathlib import Path

from graphlemon.journal import Journal
from graphlemon.redaction import Secrets, secrets_at_hand, secrets_of_spec
from graphlemon.settings import Settings, home_folder
from graphlemon.status.views import NodeView, RunView


def secrets_of(journal: Journal, run_id: str) -> Secrets:
    """Gives the secrets that this process has, and those that any of the run's processes had."""
    spec = journal.spec(run_id)
    settings = Settings.model_validate(spec["settings"])
    here = secrets_at_hand(journal.home, settings, Path(spec["folder"]))
    values = (*here.values, *secrets_of_spec(spec).values)
    return Secrets(values, journal.stored_secrets.fingerprints(run_id) or (), escape=False)


def secrets_in_list(journal: Journal, run_id: str, of_home: Secrets) -> Secrets:
    """Serves a list of many runs, where reading each one's spec and files would take too long."""
    if (fingerprints := journal.stored_secrets.fingerprints(run_id)) is None:
        return secrets_of(journal, run_id)
    return Secrets(of_home.values, fingerprints, escape=False)


def secrets_by_id(run_id: str) -> Secrets:
    with Journal(home_folder()) as journal:
        return secrets_of(journal, run_id)


def hidden(view: RunView, secrets: Secrets | None = None) -> RunView:
    """Hides a run's secrets. Only the Python API gives its values whole."""
    data = (secrets or secrets_by_id(view.id)).hide_in(view.as_json())
    # The id stays whole, since the rest of the run is looked up by it.
    return replace(RunView(**data), id=view.id, nodes=[NodeView(**one) for one in data["nodes"]])
