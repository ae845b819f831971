"""Ruby's test-unit, which is read through the hook."""

from graphlemon.project.runners import Guarded
from graphlemon.project.runners.minitest import ruby_runner

RUNNER = ruby_runner(
    name="testunit",
    recognises=lambda program, arguments: program in ("test-unit", "testrb"),
    guarded=Guarded(
        files=r"\.test-unit|\.?test-unit\.yml", test_detection=r"\bdefined\?\(? ?(::)?Test::Unit\b"
    ),
)
