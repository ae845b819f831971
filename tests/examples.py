"""The modules that the architecture page shows, so that tests run the very text."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/architecture.md"


def example(path):
    return re.search(rf"```python\n# src/graphlemon/{path}\n(.*?)```", PAGE.read_text(), re.S)[1]
