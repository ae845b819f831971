"""Learning a repository's commands by rule, from its CI, its scripts and its usual files."""
