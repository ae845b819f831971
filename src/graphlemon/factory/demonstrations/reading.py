"""Turning what `show.sh` gave into something that a person can compare with another run."""

import re
from collections.abc import Callable
from html.parser import HTMLParser
from http import HTTPStatus
from pathlib import Path

from graphlemon.factory.demonstration_results import Seen
from graphlemon.factory.demonstrations import screenshots
from graphlemon.jobs.protocol import CommandOutput
from graphlemon.text import first_line, printable

_Hide = Callable[[str], str]

_MOST_LINES, _MOST_CHARACTERS = 60, 4000
_FOLDERS = (".", "$TMPDIR", "~", "$GRAPHLEMON_TOOLS")
_NOT_FOUND = 127
# In a pipe, or before a `;`, a missing program leaves no exit code.
_SAID_NOT_FOUND = re.compile(r"^sh: .*: (command )?not found$", re.MULTILINE)


def reports_in(ran: CommandOutput) -> dict[str, str]:
    parts = (report.partition("\n") for report in ran.get("reports", []))
    return {name: text for name, _, text in parts}


def read(ran: CommandOutput, seconds: float, hide: _Hide, screenshots_folder: Path) -> Seen:
    reports = reports_in(ran)
    code, text, trouble, screenshot = ran["code"], ran["stdout"], "", None
    if ran.get("timed_out"):
        text, trouble = f"{text.rstrip()}\nIt was stopped after {seconds:g} s.", "does not end"
    elif "page" in reports:
        screenshot, why_none = _screenshot(reports, hide, screenshots_folder)
        status = int(found[0]) if (found := re.match(r"\d{3}", reports.get("status", ""))) else 0
        code = int(status >= HTTPStatus.BAD_REQUEST)
        # A server's log is full of times, so it is shown only where it explains the page.
        log = text if status >= HTTPStatus.INTERNAL_SERVER_ERROR else ""
        lines = [why_none, f"HTTP {status}" * code, _text_of(reports["page"]), log]
        text = "\n".join(filter(None, lines))
    elif code == _NOT_FOUND or _SAID_NOT_FOUND.search(text):
        trouble = "calls a program that is not found"
    output = shown(_relative(text, reports.get("folders", "").split("\n")), hide)
    return Seen(code=code, output=output, screenshot=screenshot, trouble=trouble)


def shown(text: str, hide: _Hide) -> str:
    """Blank lines and indents stay, since they may be just what has changed."""
    lines = printable(hide(text)).removesuffix("\n").split("\n")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["…"]
    text, half = "\n".join(lines), _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]}\n…\n{text[-half:]}"


def _relative(text: str, folders: list[str]) -> str:
    """Each run has folders of its own. On macOS, `/tmp` is also called `/private/tmp`."""
    named = [one for one in zip(folders, _FOLDERS, strict=False) if one[0].startswith("/")]
    for folder, name in sorted(named, key=lambda one: -len(one[0])):
        for spelling in (f"/private{folder}", folder):
            text = text.replace(f"{spelling}/", "" if name == "." else f"{name}/")
            text = text.replace(spelling, name)
    return text


def _screenshot(reports: dict[str, str], hide: _Hide, folder: Path) -> tuple[str | None, str]:
    """Its path, or else a line that says why there is none."""
    if "screenshot" not in reports:
        said = reports.get("browser_error")
        why = "no browser was found" if said is None else f"the browser failed: {first_line(said)}"
    elif any(hide(text) != text for text in (reports["page"], _text_of(reports["page"]))):
        why = "the page holds a secret"
    elif file := screenshots.keep(reports["screenshot"], folder):
        return str(file), ""
    else:
        why = f"the browser gave no PNG of up to {screenshots.MOST_MB} MB"
    return None, f"(There is no screenshot, since {why}.)"


class _PageText(HTMLParser):
    _UNSEEN = frozenset({"script", "style", "template", "noscript"})
    _INLINE = frozenset({"a", "b", "code", "em", "i", "label", "small", "span", "strong", "time"})

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen += tag in self._UNSEEN
        self.parts.append("" if tag in self._INLINE else " " if tag in ("td", "th") else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in self._UNSEEN))
        self.parts.append("" if tag in (*self._INLINE, "td", "th") else "\n")

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self._unseen else data)


def _text_of(html: str) -> str:
    page = _PageText()
    page.feed(html.replace("<![", "<!"))  # Older Pythons raise at an unknown marked section.
    page.close()
    lines = (" ".join(line.split()) for line in "".join(page.parts).split("\n"))
    return "\n".join(filter(None, lines))
