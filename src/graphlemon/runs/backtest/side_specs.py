"""What a side's run freezes. The sides of a case differ only in who does the work."""

from graphlemon.factory.backtest import plain_agent
from graphlemon.factory.backtest.records import Case, Past, Side
from graphlemon.factory.roles import writer_model
from graphlemon.factory.task import Task
from graphlemon.jobs.delivery import branch_of
from graphlemon.library import Library
from graphlemon.runs.backtest.past import private_source
from graphlemon.runs.backtest.scope import BacktestScope
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import REPOSITORY_FOLDER, Settings
from graphlemon.workspace import Repository, Store


async def new_spec(scope: BacktestScope, run_id: str, case: Case, side: Side) -> Spec:
    ours, backtest_id, stations = scope.spec, scope.run.id, scope.backtest.stations
    repository, source = await private_source(
        scope.journal.home, Repository(ours.folder), backtest_id, run_id, case.parent
    )
    spec = Spec(
        folder=ours.folder,
        settings=(settings := settings_of(scope, case, side, side.budget)),
        library=await _library_at(Store(source.mirror), case.parent, ours.library),
        script=ours.script,
        source=source,
        past=Past(backtest=backtest_id, repository=repository.root, project=case.project),
        submission=Submission(follows=None, notices=[]),
    )
    if side.name == "plain":
        model, effort = writer_model(settings, ours.library, stations)
        inputs = plain_agent.inputs_of(case.task.text, case.project, model)
        manifest = plain_agent.manifest_of(effort, stations["coder"].by_id["writer"].role)
        return spec.replaced(manifest=manifest, inputs=inputs)
    task = Task(
        text=case.task.text, stations=stations, branch=branch_of(run_id), project=case.project
    )
    return spec.replaced(task=task)


async def _library_at(mirror: Store, commit: str, library: Library) -> Library:
    """A skill may have been amended since, with what a later task had learnt."""
    files = {name: f"{REPOSITORY_FOLDER}/skills/{name}/SKILL.md" for name in library.skills}
    there = set(await mirror.files(commit))
    own = {name: await mirror.read_text(commit, x) for name, x in files.items() if x in there}
    return library.with_own_skills(own)


def settings_of(scope: BacktestScope, case: Case, side: Side, budget: float) -> Settings:
    """One node may have all of a side's budget, since the plain agent is one node."""
    settings = case.with_environment(scope.spec.settings.overridden(side.changes))
    limits = {"budget": budget, "node_budget": side.budget}
    return settings.model_copy(update=limits)
