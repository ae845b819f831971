"""Getting a task's work to the user: a branch, a merge or a pull request."""
