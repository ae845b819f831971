"""Telling a command that runs the code from one that only reads it, such as a linter."""

import re
from pathlib import PurePosixPath

from graphlemon.project.learning.calls import follow
from graphlemon.project.learning.purposes import Purpose
from graphlemon.project.stacks import Tree

_INTERPRETER = r"(?:python[\d.]*|node|ruby|php|perl|lua|(?:ba|z)?sh|(?:go|deno|bun) run)"
_TEST_SCRIPT = re.compile(rf"({_INTERPRETER} )?\S*(?<![a-z])(run)?tests?(_\w+)?\.\w+( |$)")
_STARTS = re.compile(
    r"(?:\w+=\S* |(?:uv|poetry|pdm) run |bundle exec )*(?:\S*/)?"
    rf"(?:{_INTERPRETER} -[cer] (.*)|(?:{_INTERPRETER}(?: -[muex]+)* )?(\S+))",
    re.S,
)


async def runs_the_file(tree: Tree, command: str, path: str) -> bool:
    """Whether it checks and builds nothing, and starts a test script, the file or its package."""
    script = "\n".join([command, *re.findall(r"\$\(([^()]+)\)", command)])
    calls = [one for call in await follow(tree, "", script) for one in call.walk()]
    if any(one.own_purpose in (Purpose.CHECK, Purpose.BUILD, Purpose.HOOKS) for one in calls):
        return False
    names = {part.partition(".")[0] for part in PurePosixPath(path).parts}
    for call in calls:
        if not call.inner and (call.runner or _TEST_SCRIPT.match(call.said)):
            return True
        if call.own_purpose <= Purpose.UNKNOWN and (found := _STARTS.match(call.line)):
            inline = re.findall(r"(?:import|from|require\w*)\W+([\w-]+)", found[1] or "")
            if names.intersection(
                inline or [PurePosixPath(found[2] or "-").name.partition(".")[0]]
            ):
                return True
    return False
