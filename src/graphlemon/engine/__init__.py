"""The Work Graph engine: an interpreter whose every result is journalled under its path."""
