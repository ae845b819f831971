"""Running a task's tests and checks, and reading what their results mean."""
