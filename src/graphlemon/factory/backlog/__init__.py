"""A backlog: its text, and the plan that the Planner makes of it."""
