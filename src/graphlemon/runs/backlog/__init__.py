"""A backlog's run, which makes a run of each task and follows it."""
