"""List prices, for a running estimate. Claude Code's own figure replaces it when a turn ends."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphlemon.agents.protocol import Spent


class Price(NamedTuple):
    """Dollars per million tokens. Output and cache writes are fixed multiples of input."""

    input: float
    cache_read: float


# The first key found in a model's name counts. A test compares these with the pinned binary's.
PRICES = {
    "haiku-4": Price(1.0, 0.1),
    "haiku": Price(0.1, 0.01),
    "sonnet-4": Price(3.0, 0.3),
    "sonnet-5-6": Price(2.0, 0.1),
    "sonnet": Price(2.0, 0.2),
    "opus-5-5": Price(4.0, 0.2),
    "opus-5-6": Price(4.0, 0.2),
    "opus": Price(5.0, 0.5),
    "fable-5-2": Price(8.0, 0.2),
    "fable": Price(10.0, 1.0),
}
UNKNOWN = PRICES["opus"]


def estimate(model: str, usage: Mapping[str, Any]) -> Spent:
    """The cost of one response, from its `usage` as the Messages API reports it."""
    price = next((price for key, price in PRICES.items() if key in model), UNKNOWN)
    fresh = usage.get("input_tokens") or 0
    output = usage.get("output_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    weighted = fresh + 5 * output + 1.25 * (written - for_an_hour) + 2 * for_an_hour
    cost = (weighted * price.input + read * price.cache_read) / 1e6
    return Spent(cost, fresh, output, read, written)
