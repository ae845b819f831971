import gc
import warnings

import pytest


@pytest.fixture(autouse=True, scope="module")
def no_garbage_of_other_tests():
    """These tests count descriptors and fail on any warning, which must be their own."""
    with warnings.catch_warnings(action="ignore"):
        gc.collect()
