"""Node's own runner, which is read through the hook."""

from graphlemon.project.reports.javascript import read_javascript
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks.node import NODE, NODE_HOOK, ending_in_any

RUNNER = Runner(
    name="node",
    recognises=lambda program, arguments: program == "node" and "--test" in arguments,
    hooks=(NODE_HOOK,),
    read_hook_file=read_javascript,
    # A subtest runs only if those around it do, so each of their titles is chosen.
    narrowing=Narrowing(lambda test_id: test_id.split(" > "), ending_in_any),
    guarded=Guarded(test_detection=r"\bNODE_TEST_CONTEXT\b"),
    stack=NODE,
)
