"""Gate 3's static half: a change may add tests, but not weaken old ones or their runner."""

from graphlemon.project.guard.inspection import tampering, violations
from graphlemon.project.guard.places import is_code, is_test_code

__all__ = ["is_code", "is_test_code", "tampering", "violations"]
