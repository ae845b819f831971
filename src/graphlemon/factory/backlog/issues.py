"""A forge's labelled issues as a backlog, under intake's rules of trust."""

from collections.abc import Callable

from graphlemon.errors import BadInput
from graphlemon.factory.backlog.backlog import Contents, Part
from graphlemon.factory.backlog.plan import BacklogPlan, LeftOut, require_few
from graphlemon.factory.backlog.reading import require_short
from graphlemon.factory.delivery.pull_requests import reach
from graphlemon.factory.task import MAX_TASK_CHARACTERS
from graphlemon.forge.common import Forge
from graphlemon.forge.issues import why_not_taken
from graphlemon.settings import Settings
from graphlemon.text import first_line
from graphlemon.workspace import Repository

_MOST_REASONS = 5


async def read_labelled(
    repository: Repository, settings: Settings, label: str, is_taken: Callable[[str], str | None]
) -> tuple[Contents, list[str]]:
    """Also gives the origin of each issue that it takes. `is_taken` gives the run that has one."""
    if not label.strip():
        raise BadInput("The backlog's label is empty. Name the label that its issues bear.")
    parts, origins, reasons = list[Part](), list[str](), dict[int, str]()
    async with reach(repository, settings) as (forge, _):
        name, numbers = f"The label {label!r} of {forge.name}", await forge.labelled(label)
        for number in numbers:
            if run_id := is_taken(forge.origin_of(number)):
                reasons[number] = f"The run {run_id} has taken it."
        free = [number for number in numbers if number not in reasons]
        require_few(len(free), name)  # Before the several requests that each of them costs.
        for number in free:  # One at a time, as GitHub asks.
            try:
                parts.append(await _part_of(forge, number, label))
            except BadInput as error:
                reasons[number] = f"It is not taken: {why_not_taken(error)}"
            else:
                origins.append(forge.origin_of(number))
    if not numbers:
        raise BadInput(f"{name} is on no open issue. Check its spelling, or label some.")
    # Only the number is told, since even the title of such an issue is nobody's word.
    left_out = [
        LeftOut(text=f"Issue {number}", reason=reasons[number]) for number in sorted(reasons)
    ]
    if not parts:
        told = (f"{one.text}: {one.reason}" for one in left_out[-_MOST_REASONS:])
        raise BadInput("\n".join([f"{name} is on no issue that can be taken.", *told]))
    require_short("\n".join(part.text for part in parts), name)
    title = first_line(f"The issues labelled {label}")
    return Contents(title=title, parts=parts, left_out=left_out), origins


async def origins_of(
    repository: Repository,
    settings: Settings,
    plan: BacklogPlan,
    is_taken: Callable[[str], str | None],
) -> list[str]:
    """Those of a saved plan's issues, so that intake does not take them a second time."""
    async with reach(repository, settings) as (forge, _):
        origins = {one.issue: forge.origin_of(one.issue) for one in plan.tasks if one.issue}
    for number, origin in origins.items():
        if run_id := is_taken(origin):
            raise BadInput(
                f"The plan has issue {number}, which the run {run_id} has taken. Take that task "
                "out of the plan, or remove its `issue`."
            )
    return list(origins.values())


async def _part_of(forge: Forge, number: int, label: str) -> Part:
    issue = await forge.issue(number, label)
    if len(text := issue.words) > MAX_TASK_CHARACTERS:
        raise BadInput(
            f"it has {len(text):,} characters, and the limit is {MAX_TASK_CHARACTERS:,} for a "
            "task. Commit the long parts to the repository, and point to them."
        )
    return Part(text=text, title=first_line(issue.title), issue=number)
