"""The report as Markdown."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from graphlemon.factory.reporting.sections import Entry, Telling

# What would open a heading, a quotation, a list, a checkbox or a rule at the start of a bullet.
_OPENS_A_BLOCK = re.compile(r"^(?=[#>\[+*_-]|\d+[.)] )")


def page(telling: Telling) -> str:
    top = ["# " + ": ".join(filter(None, telling.headline)), *_blocks(telling.opening())]
    sections = telling.sections().items()
    if telling.room:
        lines = (line for heading, entries in sections for line in _labelled(heading, entries))
        return "\n".join([*top, "", *lines])
    parts = (f"## {heading}\n" + "\n".join(_blocks(entries)) for heading, entries in sections)
    return "\n\n".join(["\n".join(top), *parts])


def status_line(telling: Telling, *, is_revision: bool, merged: str = "") -> str:
    """What a pull request opens with, above the reports of all the runs that have made it.

    `merged` is the name of its base, if the latest run has only merged that.
    """
    (readiness, title), concerns = telling.headline, telling.report.concerns
    line = f"**{readiness}**"
    if merged:
        line += f" after a merge of {merged}, whose report is the last below"
    elif is_revision:
        line += f" after the latest revision ({title}), whose report is the last below"
    if concerns:
        count = "1 concern" if len(concerns) == 1 else f"{len(concerns):,} concerns"
        line += f": {count} to read first"
    return f"{line}."


def _blocks(entries: Sequence[Entry]) -> Iterator[str]:
    """Verbatim text is indented, since no text can end such a block as it could end a fence."""
    for number, (form, group) in enumerate(groupby(entries, lambda entry: entry.form)):
        if form == "verbatim":
            # After a list, indented lines would be more of its last item.
            yield from ["", "Also:", ""] if number else []
            yield from (f"    {entry.text}" for entry in group)
        else:
            yield from (f"- {_text(one)}" if form == "bullet" else one.text for one in group)


def _labelled(heading: str, entries: Sequence[Entry]) -> Iterator[str]:
    """One list with no headings, so that it takes no more lines than on a terminal."""
    for number, entry in enumerate(entries):
        if number and entry.form == "verbatim":
            yield f"  {entry.text}"
        elif heading == "Requirements" or (number and heading == "Changed"):
            yield f"- {_text(entry)}"
        else:
            yield f"- {heading}: {_text(entry)}"


def _text(entry: Entry) -> str:
    if entry.place:
        return f"`{entry.place}`  {entry.text}"
    return _OPENS_A_BLOCK.sub("\u2060", entry.text)
