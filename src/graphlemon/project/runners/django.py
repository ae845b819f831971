"""Django's `manage.py test`. It runs unittest, under whose name its results are read."""

from graphlemon.project.runners import Runner, unittest
from graphlemon.project.stacks.python import PYTHON, PYTHON_HOOK

RUNNER = Runner(
    name="django",
    recognises=lambda program, arguments: program == "manage.py" and "test" in arguments[:2],
    report_flags="-v 2",
    fail_fast_flags=("--failfast",),
    hooks=(PYTHON_HOOK,),
    is_complete_unaided=unittest.RUNNER.is_complete_unaided,
    stack=PYTHON,
)
