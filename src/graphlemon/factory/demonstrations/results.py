"""What a demonstration gave. The journal stores these."""

from pydantic import BaseModel


class Seen(BaseModel, frozen=True):
    code: int
    output: str
    screenshot: str | None = None
    """For a web page, the path of its picture."""


class Demonstrated(BaseModel, frozen=True):
    title: str
    command: str
    page: str = ""
    before: Seen
    after: Seen | None = None
    """There is none where there is nothing to do."""
    doubt: str = ""
    """Why it does not show the change working, if it does not."""
