"""GitHub and Gitea: finding a remote's forge, and its issues and pull requests."""
