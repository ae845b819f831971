"""The queue of each target, with the commands that its branches were delivered under."""

from collections.abc import Sequence

from graphlemon.factory.history import History
from graphlemon.factory.merging.records import Queued, Target
from graphlemon.factory.outputs import Landed, Measured, Merged, Planned, Scaffolded
from graphlemon.journal import Journal
from graphlemon.project.steps import Project, Step
from graphlemon.runs.spec import Spec
from graphlemon.status.branches import Branch
from graphlemon.status.delivered_work import is_ours
from graphlemon.workspace import Store


async def target_of(
    journal: Journal, mirror: Store, chosen: Sequence[Branch], known: Sequence[Branch]
) -> Target:
    """`chosen` have one target, and their tips are in `mirror`. `known` are all that there are."""
    into, ids, tips = chosen[0].into, [one.id for one in chosen], [x.tip or "" for x in chosen]
    assert into is not None
    queue = [
        Queued(
            id=one.id,
            branch=one.name,
            tip=tip,
            title=one.runs[0].title,
            contains=tuple(id for id in one.contains if id in ids[:place]),
        )
        for place, (one, tip) in enumerate(zip(chosen, tips, strict=True))
    ]
    origins, steps, unborn, brings_tests = list[str](), dict[tuple[str, str], Step](), False, False
    history, ends, passed, superseded = (set[str]() for _ in range(4))
    for one, tip in zip(chosen, tips, strict=True):
        history |= (own := set((await mirror.git.text("rev-list", tip)).split()))
        ends |= one.ends - own  # A person has rewritten these.
        spec, first = Spec.model_validate(journal.spec(one.id)), History.of(journal.nodes(one.id))
        unborn |= bool(spec.task and spec.task.unborn)
        brings_tests |= first.latest(Scaffolded) is not None
        for past in (first, *(History.of(journal.nodes(run.id)) for run in one.runs[1:])):
            passed.update(*(x.suite.having("passed") for x in past.all(Measured)[-1:]))
            superseded.update(*(x.prd.superseded_tests for x in past.all(Planned)[-1:] if x.prd))
        if not (one.contains or one.unread):
            origins += own.intersection(await _origin(mirror, spec, first))
        if not any(one.id in other.contains for other in chosen):  # Else that one's are newer.
            steps |= {(x.role, x.from_root): x for x in _project(journal, one).steps}
    ends.update(*(one.ends for one in known if one.merged and one.into == into))
    return Target(
        branch=into,
        queue=queue,
        project=Project(steps=tuple(steps.values())),
        origins=list(dict.fromkeys(origins)),
        settled=sorted(history.intersection(ends)),
        joins=[one.tip or "" for one in joining(chosen, known)],
        unborn=unborn,
        brings_tests=brings_tests or unborn,
        passed_before=sorted(passed),
        superseded=sorted(superseded),
    )


def joining(chosen: Sequence[Branch], known: Sequence[Branch]) -> list[Branch]:
    """The other ready branches that may have merged some of these."""
    ids = {one.id for one in chosen}
    return [x for x in known if x.is_ready and x.id not in ids and ids.intersection(x.contains)]


async def _origin(mirror: Store, spec: Spec, history: History) -> list[str]:
    """The user's commit that a run's work stands on, unless it stands on another run's."""
    task, source = spec.task, spec.source
    assert source is not None
    if task and (is_ours(task.target or "") or (task.in_backlog and task.in_backlog.branches)):
        return []
    if merged := history.latest(Merged):
        return [merged.onto]
    own = source.base + "^" * len(source.uncommitted)
    return (await mirror.git.text("rev-parse", "--verify", "--quiet", own, ok=(0, 1))).split()


def _project(journal: Journal, branch: Branch) -> Project:
    """It is empty for a graph's run. The checks that could judge no change are left out."""
    history = History.of(journal.nodes(branch.latest.id))
    if (landed := history.latest(Landed)) is None:
        return Project()
    if project := history.last(Measured).project or landed.project:
        return project
    settings = Spec.model_validate(journal.spec(branch.latest.id)).settings
    return Project.of(settings.overridden({name: x or None for name, x in landed.commands}))
