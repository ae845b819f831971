"""Showing a change from outside, by running the same thing before it and after it."""
