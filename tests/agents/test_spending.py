from dataclasses import astuple

import pytest

from graphlemon.agents.claude_code.command import BACKSTOP_USD
from graphlemon.agents.claude_code.prices import estimate
from graphlemon.agents.protocol import Ending

USAGE = {
    "input_tokens": 1000,
    "output_tokens": 200,
    "cache_read_tokens": 30_000,
    "cache_write_tokens": 4000,
}
MODELS = ["haiku", "sonnet", "opus", "fable"] + [
    f"claude-{name}"
    for name in ("haiku-4-5", "sonnet-4-6", "sonnet-5", "opus-5", "opus-5-5", "fable-5")
]


@pytest.mark.parametrize("model", MODELS)
def test_the_running_estimate_agrees_with_the_binary(bench, model):
    result = bench.run([{"answer": "ok", "usage": USAGE}], model=model)
    estimated, settled = bench.totals
    assert settled == result.spent
    assert astuple(settled)[1:] == tuple(USAGE.values())
    assert astuple(estimated) == pytest.approx(astuple(settled))


def test_a_long_prompt_is_estimated_at_its_higher_price(bench):
    bench.run([{"answer": "ok", "usage": {"input_tokens": 400_000}}], model="haiku")
    assert [total.cost_usd for total in bench.totals] == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize(
    ("model", "usage", "dollars"),
    [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", {"input_tokens": 1_000_000}, 1),
        ("claude-haiku-4-5@20251001", {"output_tokens": 1_000_000, "input_tokens": None}, 5),
        ("a-gateways-own-name", {"input_tokens": 1_000_000}, 5),
        (
            "claude-haiku-4-5",
            {
                "cache_creation_input_tokens": 2_000_000,
                "cache_creation": {"ephemeral_1h_input_tokens": 1_000_000},
            },
            1.25 + 2,
        ),
    ],
)
def test_prices_of_what_the_scripted_model_never_reports(model, usage, dollars):
    assert estimate(model, usage).cost_usd == pytest.approx(dollars)


def test_no_request_is_counted_twice(bench):
    turns = [{"say": "Hm.", "usage": USAGE}] * 2 + [{"answer": 1, "usage": USAGE}]
    first = bench.run(turns, output_schema={"type": "integer"})
    assert (len(bench.logged("retry")), first.spent.input_tokens) == (1, 3000)
    second = bench.run(turns, output_schema={"type": "integer"}, resume=True)
    assert second.spent.input_tokens == 1000
    assert second.spent.cost_usd == pytest.approx(first.spent.cost_usd / 3)


def test_a_killed_call_is_not_charged_to_the_next(bench):
    turns = [{"bash": "true", "usage": USAGE}, {"answer": "ok", "usage": USAGE, "delay": 60}]
    bench.interrupt(
        turns, lambda: len(bench.requests) == 2 and bench.has_saved_a_tool_result(), tools=("Bash",)
    )
    assert bench.totals[-1].input_tokens == 1000
    turns[1]["delay"] = 0
    assert bench.run(turns, tools=("Bash",), resume=True).spent.input_tokens == 1000


@pytest.mark.parametrize("schema", [None, {"type": "string"}])
def test_even_the_smallest_shares_get_the_work_done(bench, schema):
    turns = [{"bash": "echo 1 >> log"}, {"bash": "echo 2 >> log"}, {"answer": "ok"}]
    call = {"tools": ("Bash",), "output_schema": schema, "budget_usd": 1e-6}
    for resume in (False, True):
        assert bench.run(turns, resume=resume, **call).ending is Ending.BUDGET
        assert len(bench.requests) == 1
    last = bench.run(turns, resume=True, **call)
    assert (last.ending, last.output) == (Ending.DONE, "ok")
    assert (bench.cwd / "log").read_text() == "1\n2\n"


def test_a_spent_share_buys_no_reminder(bench):
    result = bench.run([{"say": "Hm."}], output_schema={"type": "integer"}, budget_usd=1e-6)
    assert result.ending is Ending.BUDGET
    assert not bench.logged("retry")


@pytest.mark.parametrize("schema", [None, {"type": "string"}])
def test_the_backstop_keeps_an_answer_that_was_paid_for(bench, schema):
    dear = {"usage": {"output_tokens": 400_000}}
    result = bench.run([{"answer": "ok"} | dear], output_schema=schema, budget_usd=0.01)
    assert result.spent.cost_usd > BACKSTOP_USD + 0.01
    assert (result.ending, result.output) == (Ending.DONE, "ok")
    turns = [{"bash": "true"} | dear, {"answer": "ok"}]
    result = bench.run(turns, tools=("Bash",), output_schema=schema, budget_usd=0.01)
    assert result.ending is Ending.BUDGET
