"""What a repository is: its stacks, its test runners and its tests' syntax."""
