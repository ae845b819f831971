"""The one supervisor that starts, confines and stops every child: none outlives its owner."""

from graphlemon.process.child import TIMED_OUT, Child, Finished, run, spawn
from graphlemon.process.command import CannotStart, Command, Disturbed, TooMuchOutput
from graphlemon.process.confinement import Confinement, Connections, Limits
from graphlemon.process.limits import LimitExceeded
from graphlemon.process.orphans import supervising, sweep
from graphlemon.process.probe import sandbox_problem

__all__ = [
    "TIMED_OUT",
    "CannotStart",
    "Child",
    "Command",
    "Confinement",
    "Connections",
    "Disturbed",
    "Finished",
    "LimitExceeded",
    "Limits",
    "TooMuchOutput",
    "run",
    "sandbox_problem",
    "spawn",
    "supervising",
    "sweep",
]
