"""The dashboard, and the JSON API under it."""
