"""List prices, for a running estimate. Claude Code's figure replaces it, for a model that it knows.

They come from the table that genai-prices carries, which fetches nothing unless it is told to.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphlemon.agents.protocol import Spent

UNKNOWN_PRICED_AS = "claude-opus-5"


def estimate(model: str, usage: Mapping[str, Any]) -> Spent:
    """The cost of one response, from its `usage` as the Messages API reports it."""
    from genai_prices import Usage, calc_price

    fresh = usage.get("input_tokens") or 0
    output = usage.get("output_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    tokens = Usage(
        input_tokens=fresh + read + written,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(for_an_hour, written),
    )
    name = model[max(model.find("claude"), 0) :]  # Clouds and gateways add a prefix.
    try:
        price = calc_price(tokens, name, provider_id="anthropic")
    except LookupError:
        price = calc_price(tokens, UNKNOWN_PRICED_AS, provider_id="anthropic")
    return Spent(float(price.total_price), fresh, output, read, written)


def repriced(total: Spent, estimated: Spent, model: str) -> Spent:
    """Claude Code's `total` at the prices of the `model` that answered, as `estimated` is.

    It prices an id that it does not know as its default model, whichever one stands behind that
    id. A budget that was kept by the estimate would then be overspent, or be spent twice.
    """
    unseen = {
        "input_tokens": total.input_tokens - estimated.input_tokens,
        "output_tokens": total.output_tokens - estimated.output_tokens,
        "cache_read_input_tokens": total.cache_read_tokens - estimated.cache_read_tokens,
        "cache_creation_input_tokens": total.cache_write_tokens - estimated.cache_write_tokens,
    }
    rest = estimate(model, {key: max(count, 0) for key, count in unseen.items()})
    return replace(total, cost_usd=estimated.cost_usd + rest.cost_usd)
