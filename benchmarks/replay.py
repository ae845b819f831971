"""Usage: python benchmarks/replay.py PACKAGE OLD NEW [options of `graphlemon do`]

Replays the change between two source releases of a pytest project through the factory, with the
model scripted from the real difference. See docs/replay.md.
"""

import os
import sys
from pathlib import Path

_MADE_PYTHON = Path(__file__).resolve().parents[1] / ".venv/bin/python"


def main(arguments: list[str]) -> int:
    if {"-h", "--help"} & {*arguments}:
        print(__doc__)
        return 0
    if len(arguments) < 3 or any(word.startswith("-") for word in arguments[:3]):
        print(__doc__.partition("\n")[0], file=sys.stderr)
        return 2
    try:
        from replaying.replay import replay

        from graphlemon.errors import BadInput, GraphlemonError
    except ImportError as error:
        if _MADE_PYTHON.exists() and Path(sys.executable) != _MADE_PYTHON:
            os.execv(_MADE_PYTHON, [_MADE_PYTHON, __file__, *arguments])
        print(
            f"{sys.executable} cannot import graphlemon ({error}). Run `make demo` or "
            "`python -m pip install .` in graphlemon's folder first.",
            file=sys.stderr,
        )
        return 2
    package, old, new, *options = arguments
    try:
        return replay(package, old, new, options)
    except GraphlemonError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
