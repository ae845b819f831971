"""A backtest's result as figures, as words and as a page."""
