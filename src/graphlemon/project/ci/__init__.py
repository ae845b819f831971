"""Readers of what a repository's CI runs. They judge nothing: `project/learning/` does."""
