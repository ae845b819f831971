"""The dashboard's styles, fonts and pictures, for pages that are one file each."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterable
from mimetypes import guess_type
from pathlib import Path

STATIC = Path(__file__).parents[1] / "web" / "static"
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)
"""What the content security policies of the dashboard and of such a page have in common."""


def policy(style: str, script: str = "") -> str:
    """Lets a page use these, and fetch nothing."""
    scripts, styles = _hash(script) if script else "'none'", _hash(style)
    return f"{POLICY}; script-src {scripts}; style-src {styles}; img-src data:; font-src data:"


def style(sheets: Iterable[str]) -> str:
    text = "".join((STATIC / sheet).read_text(encoding="utf-8") for sheet in sheets)
    return re.sub(r'url\("\.\./(.+?)"\)', lambda url: f'url("{embedded(STATIC / url[1])}")', text)


def licences(*names: str) -> str:
    """Those of the vendored files that a page holds, as a comment for a style or a script."""
    files = (STATIC / "vendor" / f"{name}.LICENSE" for name in names)
    return "\n".join(["/*", *(file.read_text(encoding="utf-8") for file in files), "*/\n"])


def embedded(file: Path) -> str:
    return data_url(guess_type(file)[0] or "application/octet-stream", file.read_bytes())


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
