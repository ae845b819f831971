"""The side that the factory is measured against: one Claude Code run, told what a coder is."""

from pydantic import BaseModel, Field

from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest
from graphlemon.project.steps import Project
from graphlemon.settings.models import Role

NODE = "plain"
_PROMPT = """\
Do this task in the repository that is your working folder, so that a maintainer could merge the \
change as it is. Add tests as the repository does, and run its tests and checks before you finish. \
It is set up already.
"""


class Answer(BaseModel):
    done: bool = Field(
        description="Whether the task is done, with no test or check the worse for it."
    )
    summary: str = Field(description="What you changed and ran, or what kept you from it.")


def manifest_of(effort: str | None, role: Role | None = None) -> Manifest:
    """It takes `inputs_of`, so that no text is read as a template."""
    node = {
        "node_id": NODE,
        "agent": _PROMPT,
        "profile": "plain",
        "role": role,
        "model": "{{ inputs.model }}",
        "writes": ["*"],
        "inputs": {"task": "inputs.task", "commands": "inputs.commands"},
        "output_schema": Answer.model_json_schema(),
    } | ({"effort": effort} if effort else {})
    inputs = dict.fromkeys(("task", "commands", "model"), True)
    return Manifest.model_validate({"inputs": inputs, "nodes": [node], "result": f"nodes.{NODE}"})


def inputs_of(task: str, project: Project, model: str | None) -> dict[str, Json]:
    commands = {
        "setup_command": project.setup_of_tests,
        "test_command": project.test,
        "lint_commands": project.lines("check"),
    }
    return {"task": task, "commands": commands, "model": model or ""}
