"""Following each open pull request of ours until it is merged or closed."""
