"""What a backtest knows and decides without a run: its records, its cases and their tasks."""
