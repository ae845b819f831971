"""A run's screenshots. Each is named for its content, so equal pictures have one name."""

import hashlib
import re
from base64 import b64decode
from pathlib import Path

from graphlemon.bounded_reads import MB
from graphlemon.settings import run_folder
from graphlemon.workspace.disk import write_durably

MOST_MB = 4
NAME = re.compile(r"[0-9a-f]{16}\.png")
# A header whose width and height are under 4,096, since a small file can unpack to a vast picture.
_PNG = re.compile(rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR(\0\0[\0-\x0f].){2}.*IEND\xaeB`\x82", re.DOTALL)


def screenshots_folder(home: Path, run_id: str) -> Path:
    return run_folder(home, run_id) / "screenshots"


def keep(encoded: str, folder: Path) -> Path | None:
    """An agent's code ran beside the browser, and so could have put anything in its place."""
    try:
        picture = b64decode(encoded)
    except ValueError:
        return None
    if len(picture) > MOST_MB * MB or not _PNG.fullmatch(picture):
        return None
    file = folder / f"{hashlib.sha256(picture).hexdigest()[:16]}.png"
    write_durably(file, picture, staging=folder)
    return file
