"""Gate 3's static half: a change may add tests, but not weaken old ones or their runner."""

from graphlemon.project.guard.file_kinds import is_code, is_test_code
from graphlemon.project.guard.inspection import tampering, violations

__all__ = ["is_code", "is_test_code", "tampering", "violations"]
