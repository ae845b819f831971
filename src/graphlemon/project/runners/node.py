"""Node's own runner, and what it shares with all JavaScript runners: the hook reads them."""

import re
from functools import partial

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from graphlemon.project.reports.causes import of_javascript
from graphlemon.project.reports.hook_lines import read_hook_lines
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks.node import NODE, NODE_HOOK


class CamelCaseModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


def _ending_in_any(titles: list[str]) -> str:
    """A JavaScript pattern for the tests whose full names end in one of these titles."""
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", title) for title in titles)
    return f"({'|'.join(escaped)})$".replace("\0", r"\0")


javascript_runner = partial(
    Runner,
    hooks=(NODE_HOOK,),
    read_hook_file=partial(read_hook_lines, cause=of_javascript),
    # A test is chosen by its own title, without its file and its suites.
    narrowing=Narrowing(lambda test_id: test_id.split(" > ")[-1:], _ending_in_any),
    stack=NODE,
)

RUNNER = javascript_runner(
    name="node",
    recognises=lambda program, arguments: program == "node" and "--test" in arguments,
    # A subtest runs only if those around it do, so each of their titles is chosen.
    narrowing=Narrowing(lambda test_id: test_id.split(" > "), _ending_in_any),
    guarded=Guarded(test_detection=r"\bNODE_TEST_CONTEXT\b"),
)
