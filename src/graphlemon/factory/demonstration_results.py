"""What a demonstration gave. The journal stores these."""

from pathlib import PurePath

from pydantic import BaseModel


class Seen(BaseModel, frozen=True):
    code: int
    output: str
    screenshot: str | None = None
    """For a web page, the path of its picture. Equal pictures have the same name."""
    trouble: str = ""
    """What kept it from showing anything, to follow "It", as in "does not end"."""

    def looks_like(self, other: "Seen") -> bool:
        if self.screenshot and other.screenshot:
            return PurePath(self.screenshot).name == PurePath(other.screenshot).name
        return (self.code, self.output) == (other.code, other.output)


class Demonstrated(BaseModel, frozen=True):
    title: str
    command: str
    page: str = ""
    bug_example: bool = False
    before: Seen
    after: Seen | None = None
    """There is none where there is nothing to do."""
    doubt: str = ""
    """Why it does not show the change working, if it does not."""


def doubt_about(before: Seen, after: Seen | None) -> str:
    """Trouble at the base alone is no doubt, since a hang may be the bug that was mended."""
    last, subject = (after, "After the change, it") if after else (before, "It")
    if last.trouble:
        return f"{subject} {last.trouble}."
    if after and after.looks_like(before):
        return "It shows the same before and after the change."
    if before.screenshot and not (last.screenshot or last.code):
        return "After the change, it gives no screenshot."
    if not last.code:
        return ""
    if after is None:
        return "It fails."
    # A crash that is still there differs from the old one, if only by a line's number.
    return f"It fails after the change, {'as it did' if before.code else 'and did not'} before."
