"""Gate 3's static half: a change may add tests, but not weaken old ones or their runner."""

from graphlemon.factory.guard.inspection import tampering, violations

__all__ = ["tampering", "violations"]
