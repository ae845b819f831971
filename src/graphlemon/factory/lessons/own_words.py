"""A person's own words, without what they only quote. An outsider may have written that."""

import re
from collections.abc import Iterable, Iterator

from graphlemon.forge.markdown import as_shown

QUOTED = "[quoted]"

# A fence with one of these labels holds a program's output or a pasted text, and not code.
_NOT_CODE = re.compile(r"|te?xt|plain\w*|logs?|console|output|shell-session|md|markdown|pytb")
_HTML_QUOTE = re.compile(r"<(blockquote|details|pre|q)\b.*(</\1>)|<blockquote\b.*", re.I | re.S)
_MAIL_QUOTE = re.compile(r"^(On .{1,200} wrote:|-+ ?Original Message ?-+)\s*$(?s:.*)", re.M)
# Scripts without spaces count a word for each character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_SHORTEST_COPY = 6


def own_words(text: str, others: Iterable[str] = ()) -> str:
    """Cuts what is marked as a quotation or a log, and what is copied from any of `others`."""
    from markdown_it import MarkdownIt  # It is slow to import, and most tasks read nothing.

    unmailed = _MAIL_QUOTE.sub(QUOTED, as_shown(text).replace("\r", "\n"))
    lines = _HTML_QUOTE.sub(QUOTED, unmailed).split("\n")
    for token in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines)):
        is_log = token.type == "fence" and _NOT_CODE.fullmatch(token.info.strip().lower())
        if token.map and (is_log or token.type in ("blockquote_open", "code_block")):
            first, end = token.map
            lines[first:end] = [QUOTED, *[""] * (end - first - 1)]
    return without_copies("\n".join(lines), others).strip()


def without_copies(text: str, others: Iterable[str]) -> str:
    """Cuts each run of words that one of `others` has too, whatever its case and punctuation."""
    theirs = {words for other in others for words, _, _ in _runs(other)}
    kept, reached = list[str](), 0
    for words, start, end in _runs(text) if theirs else ():
        if words in theirs:
            if start >= reached:
                kept += [text[reached:start], QUOTED]
            reached = end
    return "".join([*kept, text[reached:]])


def says_anything(text: str) -> bool:
    return bool(_WORD.search(text.replace(QUOTED, "")))


def _runs(text: str) -> Iterator[tuple[tuple[str, ...], int, int]]:
    found = list(_WORD.finditer(text))
    words = [one[0].casefold() for one in found]
    for first, last in enumerate(found[_SHORTEST_COPY - 1 :]):
        yield tuple(words[first : first + _SHORTEST_COPY]), found[first].start(), last.end()
