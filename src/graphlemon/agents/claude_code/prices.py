"""List prices, for a running estimate. Claude Code's own figure replaces it when a turn ends.

They come from the table that genai-prices carries, which fetches nothing unless it is told to.
"""

from collections.abc import Mapping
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
