"""What a task would run in a repository, where that was learnt, and how it does at HEAD."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Literal

from graphlemon.agents.scripted.script import Script
from graphlemon.doctor import Finding
from graphlemon.errors import BadInput, Fault
from graphlemon.factory.command_results import SuiteRun
from graphlemon.factory.commands.coverage import files_like_tests
from graphlemon.factory.commands.shortfalls import shortfall
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Measured
from graphlemon.factory.stations.loading import load_stations
from graphlemon.factory.task import Task
from graphlemon.jobs.services.kinds import KINDS, install_hint, port_of
from graphlemon.journal import Event, Journal
from graphlemon.library import Library
from graphlemon.process.orphans import supervising
from graphlemon.project.ci.pre_commit import CONFIG
from graphlemon.project.ci.services import Environment
from graphlemon.project.steps import SETTINGS, Project, Step
from graphlemon.retention.trial_runs import trial
from graphlemon.runs.driver import Watcher
from graphlemon.runs.found_commands import find, memory_of
from graphlemon.runs.launching import NewRun, launch
from graphlemon.runs.preparation import new_id, take_source
from graphlemon.runs.spec import Spec, Submission
from graphlemon.settings import Settings, home_folder
from graphlemon.text import head, listed
from graphlemon.workspace import Repository, Store

LEARNING_BUDGET = 3.0
_MOST_CAUSES = 5
_LONGEST_LINE = 300


async def examine_commands(
    repository: Repository,
    settings: Settings,
    store: Store,
    commit: str,
    watcher: Watcher | None,
    *,
    learn: bool,
) -> AsyncIterator[Finding]:
    """Runs a task's baseline, and nothing after it. Only `learn` lets an agent be asked."""
    with Journal(home_folder()) as journal:
        found = await find(
            repository.root, settings, store, commit, memory_of(journal, repository.root)
        )
    for finding in _services(settings, found.environment):
        yield finding
    try:
        measured, cost = await _measure(repository, settings, watcher, learn=learn)
    except (BadInput, Fault) as error:
        yield Finding("tests", "failed", f"{_shown(found.project.having('test'))}\n{error}".strip())
        return
    project = measured.project or found.project
    if project.agent_said is not None:
        spent = f" It cost about ${cost:.2f}." if cost else ""
        yield Finding(
            "agent", "ok", f"An agent has looked at the commands: {project.agent_said}{spent}"
        )
    if steps := project.having("setup"):
        own = [step for step in steps if step.source != CONFIG]
        hooks = [f"The tools of the hooks (from {CONFIG})"] * (own != steps)
        yield Finding("set-up", "ok", "\n".join([_shown(own), *hooks]).strip())
    files = await files_like_tests(store, commit)
    yield _tests(project, measured, shortfall(project, measured.suite, files))
    for step, run in zip(project.having("check"), measured.checks, strict=False):
        old = "\nIt fails already, so only new complaints will count:\n" + _last_lines(run.output)
        yield Finding(
            "check", "warning" if run.code else "ok", _shown([step]) + old * bool(run.code)
        )
    if steps := project.having("format"):
        yield Finding("format", "ok", _shown(steps))
    if project.not_run:
        lines = ["No gate runs these, so only your CI will:", *map(str, project.not_run)]
        yield Finding("left to CI", "warning", "\n".join(lines))


async def _measure(
    repository: Repository, settings: Settings, watcher: Watcher | None, *, learn: bool
) -> tuple[Measured, float]:
    def pass_on(event: Event) -> None:
        # The rest is about a run that the user did not ask for, and cannot resume.
        if watcher and watcher.on_event and event.path:
            watcher.on_event(event)

    home, root, library = home_folder(), repository.root, Library.load(repository.root)
    only: Literal["learn", "measure"] = "learn" if learn else "measure"
    task = Task(text="Run the tests.", stations=load_stations(root, library), branch="", only=only)
    settings = settings.overridden({"budget": LEARNING_BUDGET * learn})
    with Journal(home) as journal, supervising(home), trial(journal, id := new_id(journal, None)):
        source, _ = await take_source(home, repository, id)
        script = None if learn else Script(auto=True)
        spec = Spec(folder=root, settings=settings, library=library, script=script)
        spec = spec.replaced(source=source, task=task)
        new = NewRun(id, task.text, spec, Submission(follows=None, notices=[]))
        run = await launch(journal, new, Watcher(pass_on), None)
        history = History.of(journal.nodes(id))
    if run.waiting:
        raise Fault(f"A task would wait, and say this. {run.waiting[0]['reason']}")
    if run.status != "done":
        raise Fault(run.failures[0]["error"] if run.failures else "The tests did not finish.")
    return history.last(Measured), run.cost_usd


def _services(settings: Settings, found: Environment) -> Iterator[Finding]:
    given = [(one, SETTINGS) for one in settings.services or ()]
    learnt = zip(found.services, found.sources, strict=True)
    for service, source in learnt if settings.services is None else given:
        what = f"{KINDS[service.kind].title} at port {port_of(service)} (from {source})"
        if hint := install_hint(service):
            yield Finding("service", "warning", f"{what}. {hint}")
        else:
            yield Finding("service", "ok", f"{what}. Each job gets an empty one of its own.")


def _tests(project: Project, measured: Measured, short: str | None) -> Finding:
    suite, lines = measured.suite, [_shown(project.having("test"))] if project.test else []
    if suite.tests:
        counts = [len(suite.having(status)) for status in ("passed", "failed", "skipped")]
        lines += ["{} passing, {} failing, {} skipped.".format(*counts), *_causes(suite)]
    elif suite.code and suite.output and suite.output not in (short or ""):
        lines.append(_last_lines(suite.output))
    if short and measured.verdict == "short":
        lines += [
            short,
            "A task would first ask an agent for better commands. To ask one now, for up "
            f"to ${LEARNING_BUDGET:.0f}: graphlemon doctor --learn",
        ]
        return Finding("tests", "failed", "\n".join(lines))
    if not project.test:
        lines.append(short or "No test runner was found, so a task will begin by adding one.")
        lines.append("If there are tests, set `test` to run them.")
    elif suite.tests is None:
        lines.append(f"It exits with {suite.code}, and reports no single tests.")
    elif not suite.tests:
        lines.append(short or "It finds no tests. If there are some, set `test` to run them.")
    elif short:
        lines.append(f"{short} Changes would be held to the others alone.")
    # Many skips, or a bare exit code, are the project's own way once the command is settled.
    if short and (suite.code or suite.tests == {} or not project.test):
        return Finding("tests", "failed", "\n".join(lines))
    is_whole = suite.having("passed") and not suite.code and not short
    return Finding("tests", "ok" if is_whole else "warning", "\n".join(lines))


def _causes(suite: SuiteRun) -> Iterator[str]:
    """The failures by their cause, the commonest first."""
    by_cause = defaultdict[str, list[str]](list)
    for name in suite.having("failed"):
        lines = (suite.causes.get(name) or [suite.messages.get(name, "")])[0].strip().split("\n")
        by_cause[head(lines[0], 160)].append(name)
    for cause, names in sorted(by_cause.items(), key=lambda one: -len(one[1]))[:_MOST_CAUSES]:
        yield f"{listed(names, 2)}: {cause}"


def _shown(steps: Iterable[Step]) -> str:
    lines = []
    for step in steps:
        behind = listed([f"`{head(line, 60)}`" for line in step.calls], 4)
        runs = f", which runs {behind}" if behind else ""
        lines.append(f"`{head(step.from_root, _LONGEST_LINE)}`{runs} (from {step.source})")
    return "\n".join(lines)


def _last_lines(output: str) -> str:
    return "\n".join(head(line, 160) for line in output.strip().split("\n")[-4:])
