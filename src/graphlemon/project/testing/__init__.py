"""Finding a repository's test command, and reading what it did, test by test."""
