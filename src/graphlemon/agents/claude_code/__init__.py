"""Claude Code behind the `Agent` protocol. `agent.py` is the way in."""
