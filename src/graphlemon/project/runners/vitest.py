"""Vitest, which is read through the hook."""

from graphlemon.project.reports.javascript import read_javascript
from graphlemon.project.runners import Guarded, Narrowing, Runner, section
from graphlemon.project.stacks.node import NODE, NODE_HOOK, ending_in_any, own_title

RUNNER = Runner(
    name="vitest",
    recognises=lambda program, arguments: program == "vitest",
    hooks=(NODE_HOOK,),
    read_hook_file=read_javascript,
    narrowing=Narrowing(own_title, ending_in_any),
    guarded=Guarded(
        files=r"vitest\.(config|setup|workspace)\..*",
        keys=section("vitest"),
        test_detection=r"\benv\.VITEST\b",
    ),
    stack=NODE,
)
