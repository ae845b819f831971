"""The dashboard, and the JSON API under it."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)
"""What the content security policies of the dashboard and of a shared page have in common."""
