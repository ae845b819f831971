"""`doctor --live`: a request to each model that is set, and then a tiny task."""

from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from graphlemon import demo
from graphlemon.agents.programs import open_agent
from graphlemon.agents.protocol import Agent, AgentCall, AgentContext, AgentResult, Ending
from graphlemon.api.tasks import run_task
from graphlemon.doctor import Finding
from graphlemon.errors import GraphlemonError
from graphlemon.process.confinement import Confinement
from graphlemon.process.orphans import supervising
from graphlemon.runs.driver import Watcher
from graphlemon.settings import Settings, home_folder
from graphlemon.settings.models import Models
from graphlemon.settings.toml_text import as_toml
from graphlemon.text import printable

LIVE_TASK = "Add shout(text) to textkit/words.py. It returns the text in upper case."
LIVE_BUDGET = 2.0
"""For the models' trials and the task together."""
TRIAL_PATH = ":doctor"
_TRIAL_SECONDS = 120.0

_OTHER_MODEL = "Give {roles} a model that your provider serves, under [models] in config.toml."
_FIXES = {
    Ending.MODEL_REFUSED: _OTHER_MODEL,
    # A cloud or a gateway may refuse one model with the status that it has for a bad login.
    Ending.LOGIN: "If the login is good, it has no access to this model. " + _OTHER_MODEL,
    Ending.REFUSED: "Give {roles} another effort or model, under [models] in config.toml.",
}
_LATER = "Try again later. If only this model fails, change {roles} under [models] in config.toml."


async def examine_models(settings: Settings, watcher: Watcher | None) -> AsyncIterator[Finding]:
    left, all_answer = LIVE_BUDGET, True
    for (model, effort), roles in _trials(settings.models).items():
        what = printable(f"'{model}'{f' at {effort} effort' if effort else ''}, for {roles}")
        if left <= 0:
            yield Finding("model", "warning", f"{what}, was not tried: ${LIVE_BUDGET:g} is spent.")
            continue
        async with open_agent(settings) as agent:
            result = await _ask(agent, model, effort, left)
        left = round(left - result.spent.cost_usd, 3)
        if result.ending is Ending.DONE:
            yield Finding("model", "ok", f"{what}, answered.")
        else:
            fix = _FIXES.get(result.ending, _LATER).format(roles=roles)
            yield Finding("model", "failed", f"{what}, failed: {printable(result.error)}\n{fix}")
            all_answer = False
    if all_answer and left > 0:
        yield await _live_task(settings.models, left, watcher)
    elif all_answer:
        yield Finding("live task", "warning", f"It was not run: ${LIVE_BUDGET:g} is spent.")


def _trials(models: Models) -> dict[tuple[str, str | None], str]:
    """Each model with each of its efforts, and the roles that use it so."""
    roles: dict[tuple[str, str | None], list[str]] = {}
    for role, choice in models.chosen.items():
        if choice.model:
            roles.setdefault((choice.model, choice.effort), []).append(role)
    return {trial: ", ".join(names) for trial, names in roles.items()}


async def _ask(agent: Agent, model: str, effort: str | None, budget: float) -> AgentResult:
    call = AgentCall(
        path=TRIAL_PATH,
        prompt="Reply with the one word: ok",
        model=model,
        effort=effort,
        only_models=(model,),
        budget_usd=budget,
        idle_seconds=_TRIAL_SECONDS,
        conversation=str(uuid4()),
    )
    with supervising(home_folder()), TemporaryDirectory(prefix="graphlemon-") as folder:
        # It has no tools, so there is nothing to confine.
        context = AgentContext(Path(folder), {}, Confinement(()), sandboxed=False)
        try:
            return await agent.run(call, context, lambda update: None)
        finally:
            agent.replace_transcript(call.conversation, b"")


async def _live_task(models: Models, budget: float, watcher: Watcher | None) -> Finding:
    try:
        sample = await demo.new_sample(f"models = {as_toml(models.model_dump())}\n")
        run = await run_task(LIVE_TASK, repo=sample, test=demo.TEST, budget=budget, watcher=watcher)
    except GraphlemonError as error:
        return Finding("live task", "failed", str(error))
    if run.status != "done":
        causes = [one["reason"] for one in run.waiting] + [one["error"] for one in run.failures]
        return Finding("live task", "failed", f"{causes[0]}\nSee: graphlemon show {run.id}")
    done = f"Run {run.id} delivered a tested branch of a sample, for about ${run.cost_usd:.2f}."
    return Finding("live task", "ok", done)
