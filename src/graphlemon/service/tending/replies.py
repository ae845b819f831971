"""What we post on a pull request, and how we know it again."""

import hashlib
import re

from graphlemon.forge.markdown import inert
from graphlemon.forge.remarks import Remark
from graphlemon.journal import RunRecord, Status
from graphlemon.status.views import readiness_of
from graphlemon.text import head

LONGEST_REPLY = 1500
# A quotation of a reply has its mark after a ">", and is its author's own remark.
_MARK = re.compile(r"^<sub>Written by graphlemon\.</sub> <!-- \w+ -->\s*\Z", re.MULTILINE)


def mark(nonce: str, key: str) -> str:
    """The token is often a person's own, so a reply is known by its last line, not its author."""
    digest = hashlib.sha256(f"{nonce}/{key}".encode()).hexdigest()[:20]
    return f"<sub>Written by graphlemon.</sub> <!-- {digest} -->"


def is_ours(remark: Remark) -> bool:
    return _MARK.search(remark.text) is not None


def unmarked(text: str) -> str:
    return _MARK.sub("", text).strip()


def body_of(text: str, to: Remark | None, mark: str) -> str:
    """The conversation has no threads, so there a reply opens with what it answers."""
    said = " ".join(to.text.split()) if to and not to.path else ""
    quotation = f"> {inert(head(said, 120))}" if said else ""
    return "\n\n".join(filter(None, (quotation, inert(head(text, LONGEST_REPLY)), mark)))


def about_revision(run: RunRecord | None, wanted: str) -> str:
    """It never quotes a failure, which may name paths and hosts of the owner's.

    Nor does it say that a failed revision has changed nothing, since one can fail after its push.
    """
    if run is None or run.status != Status.DONE:
        return f"I leave this to a person: {wanted}"
    if run.commit is None:
        return f"Nothing was changed, since the tests show that this holds already: {wanted}"
    doubt = "\n\nThe description names what needs a second look."
    return f"Revised in {run.commit[:10]}: {wanted}" + doubt * (readiness_of(run)[0] != "ready")
