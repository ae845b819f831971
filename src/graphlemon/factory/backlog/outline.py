"""A text's items, prose and headings, as people write them. Each keeps its author's words."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from graphlemon.factory.backlog.backlog import Part
from graphlemon.factory.backlog.plan import LeftOut
from graphlemon.text import first_line

_COUNT = r"(?:\d{1,3}|[A-Za-z]|[ivx]{2,4}|[IVX]{2,4})"
_NUMBER = (
    rf"(?:{_COUNT}[.)]|\({_COUNT}\)|#\d{{1,3}}[.:]?|\d{{1,3}}(?:\.?\)|:| [-\u2013]))(?=\s|$)"
    r"|\d{1,3}[.)](?=[^\W\d])|\d{1,3}(?:\.\d{1,2})+\.?(?=\s+[A-Z\[])|\d{1,3}[、\uff09\uff0e]"
)
_BULLET = r"(?:[-*+\u2013—→]|[-=]>)(?=\s|$)|[•◦▪■●○‣·・\uf0b7]|-(?=[^\W\d]{2}|\[)"
_BOX = r"(?:(?P<open>\[\s?\](?!\()|[☐⬜])|(?P<ticked>\[ ?[xX✓✔] ?\](?!\()|[☑☒✅✓✔]))\ufe0f?"
_MARKER = re.compile(rf"\s*+(?:(?P<number>{_NUMBER})|{_BULLET})?\s*+(?:{_BOX})?\s*+")
_RULE = re.compile(r"\s*+[-*_](?:\s*+[-*_]){2,}+\s*+")
_STRUCK = re.compile(r"(?:~~(?:(?!~~).)++~~\W*?)+", re.DOTALL)
_EMPHATIC = re.compile(r".*:[*_]*|\*\*[^*]+\*\*")
_FRONT_MATTER = re.compile(r"---\n\w+:.*\n(?:.+\n)*?---(?=\n)")
_MID_SENTENCE = re.compile(r"[^#].{60,}[\w,]$")
_START = re.compile(r"[-*+]\s|[•\[]|\(?[1aAi]\b")
_LONGEST_LABEL = 80
_LABEL_LEVEL = 7
_LISTS = ("bullet_list", "ordered_list")
_ILLUSTRATIONS = ("fence", "code_block", "blockquote")
# Only blocks matter. A link's definition would otherwise be in none.
_MARKDOWN = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["inline", "reference"])


@dataclass
class Outline:
    title: str | None = None
    parts: list[Part] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def outline_of(text: str) -> Outline:
    """`text` has only line feeds between its lines."""
    outline = Outline()
    if front := _FRONT_MATTER.match(text):
        outline.left_out.append(LeftOut(text=front[0], reason="It is the file's front matter."))
        text = text[front.end() :]
    _Reader(text.split("\n"), outline).read()
    _take_title(outline)
    return outline


def _take_title(outline: Outline) -> None:
    """A heading over all the parts is the title. One that leads into them stays with them too."""
    tops = {part.headings[0] if part.headings else "" for part in outline.parts}
    if len(tops) == 1 and (top := tops.pop()):
        outline.title = first_line(top.strip("*_:")) or None
        if outline.title == top.strip("*_"):
            outline.parts = [
                part.model_copy(update={"headings": part.headings[1:]}) for part in outline.parts
            ]


def _marker(line: str) -> re.Match[str] | None:
    found = _MARKER.match(line)
    return found if found and found[0].strip() and not _RULE.fullmatch(line) else None


def _as_commonmark(lines: list[str]) -> Iterator[str]:
    """The same lines, with `-` for every marker and each list at the margin, to be parsed."""
    margin: int | None = None
    is_ticked = False
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        words, marker = line.strip(), _marker(line)
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
        if marker and margin is None and _MID_SENTENCE.match(before) and not _START.match(words):
            words = "wrapped"  # A number or a dash has happened to fall at the start of a line.
        elif marker:
            # Numbers may be aligned at their right, so one space more is no deeper level.
            margin = indent if margin is None or indent <= margin + 1 else margin
            words, is_ticked = "- item", marker["ticked"] is not None
        elif words and margin is not None and indent <= margin:
            # Markdown would take either of these for the end of the item above.
            is_label = _marker(after) and _is_emphatic(words) and not words.startswith("#")
            if is_label or (is_ticked and _marker(before) and words[0].isupper()):
                words = "###### apart"
            if indent < margin or not before.strip() or words.startswith("#"):
                margin = None
        yield " " * (indent - (margin or 0)) + words


def _is_emphatic(line: str) -> bool:
    return len(line) <= _LONGEST_LABEL and _EMPHATIC.fullmatch(line) is not None


@dataclass
class _Heading:
    level: int
    words: str
    has_text: bool = False
    has_parts: bool = False


@dataclass
class _Reader:
    lines: list[str]
    outline: Outline
    headings: list[_Heading] = field(default_factory=list)

    def read(self) -> None:
        root = SyntaxTreeNode(_MARKDOWN.parse("\n".join(_as_commonmark(self.lines))))
        blocks = self._blocks(root)
        for index, (node, span) in enumerate(blocks):
            text = self._text(span)
            following = blocks[index + 1][0] if index + 1 < len(blocks) else None
            if node.type == "list_item":
                self._item(node, span, [])
            elif level := self._level(node, text, following, is_first=index == 0):
                self._close(level)
                is_underlined = node.markup in ("=", "-")
                words = self._text(span[:-1]) if is_underlined else text
                words = re.sub(r"^#+(\s+|$)|\s#+$", "", words).strip()
                self.headings.append(_Heading(level, words))
            elif text.startswith("<!--") and text.find("-->") == len(text) - 3:
                self.outline.left_out.append(LeftOut(text=text, reason="It is a comment."))
            elif node.type != "hr":
                self._close(_LABEL_LEVEL)
                self._add(Part(text=text), [])
        self._close(0)

    def _blocks(self, root: SyntaxTreeNode) -> list[tuple[SyntaxTreeNode, range]]:
        """Code or a quotation belongs to what it follows, even if it is not indented."""
        blocks: list[tuple[SyntaxTreeNode, range]] = []
        for node in root.children:
            if node.type in _ILLUSTRATIONS and blocks and self._takes_more(blocks[-1][0]):
                blocks[-1] = blocks[-1][0], range(blocks[-1][1].start, _span(node).stop)
            else:
                blocks += [(one, _span(one)) for one in _items(node) or [node]]
        return blocks

    def _takes_more(self, node: SyntaxTreeNode) -> bool:
        is_open_item = node.type == "list_item" and not self._is_done(node)
        return node.type == "paragraph" or is_open_item

    def _level(
        self, node: SyntaxTreeNode, text: str, following: SyntaxTreeNode | None, *, is_first: bool
    ) -> int | None:
        """A short line above a list is a heading too, unless it is a sentence."""
        if node.type == "heading" and (text.startswith("#") or "\n" in text):
            return int(node.tag[1])
        is_text = node.type in ("paragraph", "heading")
        is_short = is_text and "\n" not in text and len(text) <= _LONGEST_LABEL
        if not (following and is_short) or text[-1] in ".?。":
            return None
        if is_first and not _is_emphatic(text):
            heads = following.type in ("list_item", "heading")
            return 1 if heads or _is_emphatic(self._text(_span(following))) else None
        return _LABEL_LEVEL if following.type == "list_item" else None

    def _close(self, level: int) -> None:
        while self.headings and self.headings[-1].level >= level:
            last = self.headings.pop()
            if last.has_parts or not last.words:
                continue
            if last.has_text:
                self._leave_out(last.words, "Nothing under this heading is open.")
            else:  # Tasks may be listed as headings, but a section may as well be empty.
                self._add(Part(text=last.words), [])

    def _item(self, node: SyntaxTreeNode, span: range, within: list[str]) -> None:
        if self._is_done(node):
            inner = list(self._still_open(node))
            self._leave_out(self._words(span, inner), "It is ticked or struck through.")
            for one in inner:
                self._item(one, _span(one), [*within, f"{self._lead(node)} (done already)"])
            return
        done = list(self._wholly_done(node))
        if text := self._words(span, done):
            marker = _marker(self.lines[span.start])
            title = first_line(self._lead(node) or text)
            self._add(Part(text=text, title=title, number=marker and marker["number"]), within)
        for one in done:
            self._item(one, _span(one), [])

    def _is_done(self, item: SyntaxTreeNode) -> bool:
        return self._has_box(item, "ticked") or _STRUCK.fullmatch(self._lead(item)) is not None

    def _has_box(self, item: SyntaxTreeNode, kind: str) -> bool:
        return bool((marker := _marker(self.lines[_span(item).start])) and marker[kind])

    def _still_open(self, item: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
        """Under an item that is done, only an empty box is still to do. The rest is its detail."""
        for inner in _subitems(item):
            is_open = self._has_box(inner, "open") and not self._is_done(inner)
            yield from [inner] if is_open else self._still_open(inner)

    def _wholly_done(self, item: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
        for inner in _subitems(item):
            is_done = self._is_done(inner) and not any(self._still_open(inner))
            yield from [inner] if is_done else self._wholly_done(inner)

    def _lead(self, item: SyntaxTreeNode) -> str:
        """An item's first paragraph, as one line."""
        return " ".join(self._words(_span(item.children[0] if item.children else item), []).split())

    def _words(self, span: range, without: list[SyntaxTreeNode]) -> str:
        """An item's text, less its marker and the indentation that comes with that."""
        dropped = {number for one in without for number in _span(one)}
        first, *rest = (self.lines[number] for number in span if number not in dropped)
        first = first[marker.end() :] if (marker := _marker(first)) else first
        return "\n".join([first, textwrap.dedent("\n".join(rest))]).strip()

    def _text(self, span: range) -> str:
        return textwrap.dedent("\n".join(self.lines[span.start : span.stop])).strip()

    def _add(self, part: Part, within: list[str]) -> None:
        for heading in self.headings:
            heading.has_parts = True
        headings = [*(one.words for one in self.headings if one.words), *within]
        self.outline.parts.append(part.model_copy(update={"headings": headings}))

    def _leave_out(self, text: str, reason: str) -> None:
        for heading in self.headings:
            heading.has_text = True
        self.outline.left_out.append(LeftOut(text=text, reason=reason))


def _span(node: SyntaxTreeNode) -> range:
    assert node.map is not None
    return range(*node.map)


def _items(node: SyntaxTreeNode) -> list[SyntaxTreeNode]:
    return node.children if node.type in _LISTS else []


def _subitems(item: SyntaxTreeNode) -> list[SyntaxTreeNode]:
    return [inner for block in item.children for inner in _items(block)]
