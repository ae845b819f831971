"""The Org Graph: Planner, Coder, Validator and jury, from a task to a tested branch."""
