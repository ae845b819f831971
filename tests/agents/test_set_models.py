"""A model that the user has set is the only one asked for, and is paid for at its own price."""

import asyncio
from dataclasses import replace

import pytest

from graphlemon.agents.claude_code.agent import ClaudeCode
from graphlemon.agents.claude_code.prices import repriced
from graphlemon.agents.protocol import ACCOUNT_CHECK, Ending, Spent
from graphlemon.agents.scripted import Script, ScriptedApi


class Gateway(ScriptedApi):
    behind = None
    """The model that its replies name."""

    def respond(self, request):
        message = super().respond(request)
        return message | {"model": self.behind or message["model"]}


def ask(bench, nodes, *models, env=None, behind=None, **fields):
    with Gateway(Script.model_validate({"nodes": nodes}), models=models) as api:
        api.behind, login = behind, api.login(bench.config)
        agent = ClaudeCode(replace(login, env={**login.env, **(env or {})}))
        call = bench.call(model=models[0], only_models=models, **fields)
        result = asyncio.run(agent.run(call, bench.context(), bench.reports.append))
    return result, [request.body for request in api.requests]


def test_an_old_id_is_not_swapped_for_a_newer_one(bench):
    _, [body] = ask(bench, {"node": [{"say": "ok"}]}, "claude-opus-4-1")
    assert body["model"] == "claude-opus-4-1"


def test_neither_a_subagent_nor_the_users_variables_choose_another_model_or_effort(bench):
    task = {"description": "Look", "prompt": "Look.", "subagent_type": "Explore", "model": "haiku"}
    turns = [{"tool": "Agent", "input": task, "may_fail": True}, {"say": "ok"}]
    env = {"CLAUDE_CODE_EFFORT_LEVEL": "max", "CLAUDE_CODE_SUBAGENT_MODEL": "opus"}
    _, bodies = ask(bench, {"node": turns}, "gw/a", env=env, tools=("Task",), effort="low")
    assert len(bodies) > 2
    assert {(one["model"], one["output_config"]["effort"]) for one in bodies} == {("gw/a", "low")}


@pytest.mark.parametrize(
    ("models", "ending"), [(["gw/a"], Ending.MODEL_REFUSED), (["gw/a", "gw/b"], Ending.ACCOUNT)]
)
def test_a_refusal_is_traced_with_set_models_alone(bench, models, ending):
    refuses = [{"error": 400}]
    result, bodies = ask(bench, {"node": refuses, ACCOUNT_CHECK: refuses}, *models)
    assert (result.ending, {body["model"] for body in bodies}) == (ending, {*models})


@pytest.mark.parametrize(("behind", "each"), [("claude-fable-5", 1), (None, 0.5)])
def test_a_share_holds_for_an_id_whose_price_claude_code_does_not_know(bench, behind, each):
    turns = [{"bash": "true", "usage": {"input_tokens": 100_000}}] * 9
    result, bodies = ask(
        bench, {"node": turns}, "gw/a", behind=behind, tools=("Bash",), budget_usd=1.9
    )
    assert (result.ending, len(bodies)) == (Ending.BUDGET, 2 / each)
    assert result.spent.cost_usd == pytest.approx(2)


def test_requests_that_were_not_streamed_are_priced_too():
    total = repriced(Spent(99, 3_000_000), Spent(1, 1_000_000), "claude-haiku-4-5")
    assert total == Spent(3, 3_000_000)
