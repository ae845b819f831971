"""Telling a person what has landed, failed or needs them."""
