"""Vitest, which is read through the hook."""

from graphlemon.project.runners import Guarded, section
from graphlemon.project.runners.node import javascript_runner

RUNNER = javascript_runner(
    name="vitest",
    recognises=lambda program, arguments: program == "vitest",
    guarded=Guarded(
        files=r"vitest\.(config|setup|workspace)\..*",
        keys=section("vitest"),
        test_detection=r"\benv\.VITEST\b",
    ),
)
