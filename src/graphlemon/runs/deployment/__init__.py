"""Where a run's work is done: on this machine, or by a fleet. Only this module chooses."""

from graphlemon.journal import Journal, RunRecord
from graphlemon.runs.deployment.fleet import FleetDeployment
from graphlemon.runs.deployment.local import LocalDeployment
from graphlemon.runs.deployment.protocol import Deployment

__all__ = ["LOCAL", "Deployment", "deployment_for_queue", "deployment_of"]

LOCAL: Deployment = LocalDeployment()
"""A run that starts in the foreground is local, even in a home that has joined a fleet."""


def deployment_for_queue(journal: Journal) -> Deployment:
    return FleetDeployment(journal.fleet) if journal.fleet else LOCAL


def deployment_of(journal: Journal, run: RunRecord) -> Deployment:
    return deployment_for_queue(journal) if run.in_fleet else LOCAL
