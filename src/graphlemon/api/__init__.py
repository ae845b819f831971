"""The public API, and all the wiring behind it."""
