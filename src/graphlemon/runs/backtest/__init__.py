"""A backtest under way: finding its cases, running each side, and judging them."""
