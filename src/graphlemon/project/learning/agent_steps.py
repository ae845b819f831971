"""An agent's steps, laid over those of the rules."""

from collections.abc import Sequence

from graphlemon.project.steps import NotRun, Project, Step


def with_agents(project: Project, steps: Sequence[Step], said: str) -> Project:
    """Its set-up replaces that of the tests, and its tests those of their folders.

    Its checks join the others, so that it can take no gate away.
    """
    own = Project(steps=tuple(steps))
    if setup := own.having("setup"):
        project = project.with_setup_of_tests(setup)
    folders = {step.folder for step in own.having("test")}
    kept = [step for step in project.having("test") if step.folder not in folders]
    why = "an agent's command runs in its place"
    replaced = (x for x in project.having("test") if x.in_ci and x not in kept)
    not_run = [NotRun.of(step.from_root, step.source, why) for step in replaced]
    project = project.replacing("test", [*kept, *own.having("test")])
    added = [one for one in own.having("check") if one.from_root not in project.lines("check")]
    project = project.replacing("check", [*project.having("check"), *added])
    return project.model_copy(update={"agent_said": said, "not_run": (*not_run, *project.not_run)})
