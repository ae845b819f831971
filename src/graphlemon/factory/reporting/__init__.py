"""A task's report, as data and as a page."""
