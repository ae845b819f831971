import pytest

from process.sandboxes import require_sandbox


@pytest.fixture
def sandbox():
    require_sandbox()
