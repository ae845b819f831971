"""The two texts that a failed assertion compared, as the runners print them."""

import re
from typing import NamedTuple

from graphlemon.text import head

_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`\n]*`|/(?:[^/\\\n]|\\.)+/[a-z]*"""
_WANTED, _GOT = f"(?P<wanted>{_STRING})", f"(?P<got>{_STRING})"
_ERROR = r"\A(?:AssertionError: )?"
# The first that matches counts. With `one` and `other`, either may be the one that was wanted.
_FORMS = [
    re.compile(form, re.M)
    for form in (
        # pytest
        rf"Expected regex: {_WANTED}\n *Actual message: {_GOT}$",
        rf"Regex: {_WANTED}\n *Input: {_GOT}$",
        rf"Regex pattern did not match.*\n *Regex: {_WANTED}\n *Emitted warnings: (?P<got>.*)",
        rf"{_ERROR}assert {_WANTED} in (?P<got>{_STRING}|\[.*\])$",
        rf"{_ERROR}assert (?P<one>.*) == (?P<other>.*)$",
        # unittest, which shortens long texts in the first line and not in the diff.
        rf"{_ERROR}{_WANTED} does not match {_GOT}$",
        rf"{_ERROR}(?:Regex didn't match: )?{_WANTED} not found in (?P<got>{_STRING}|\[.*\])$",
        rf"{_ERROR}['\"].*\[\d+ chars\].*\n(?P<diff>(?:[-+? ] .*\n*)+)\Z",
        rf"{_ERROR}(?:\w+ differ: )?(?P<one>.*) != (?P<other>.*)$",
        # SuperTest
        rf"\AError: expected {_WANTED} response body, got {_GOT}$",
        # Node's assert, chai and Vitest.
        rf"\A.*the regular expression {_WANTED}\. Input:\n+{_GOT}$",
        rf"^  Comparison \{{\n\+ +message: {_GOT},?\n- +message: {_WANTED},?\n(?:  .*\n)+actual",
        r"^actual: (?P<one>.*)\nexpected: (?P<other>.*)$",
        # Jest
        rf"^Expected(?: substring| pattern| message)?: +{_WANTED}\nReceived[\w ]*: +{_GOT}$",
        # cargo
        r"(?:^ *left|\A…\s*\w*): (?P<one>.*)\n *right: (?P<other>.*)$",
        rf"^ *panic message: `?{_GOT}`?,?\n *expected substring: `?{_WANTED}`?$",
        # Go has no one form. These are testify's, and those that its authors advise.
        rf"^\s*expected: {_WANTED}\n\s*actual *: {_GOT}$",
        rf"{_GOT} does not contain {_WANTED}$",
        rf"\A\S+\.go:\d+: .*\b(?:want|expected)[a-z :]* {_WANTED}[,;]? "
        r"(?:but )?got:? (?P<got>.*)\Z",
        r"\A\S+\.go:\d+: .*(?:\bgot:?| =) (?P<got>.*?)[,;]? (?:want|expected)"
        rf"[a-z :]* (?P<wanted>{_STRING}|[^\n\"]*)\Z",
    )
]
_PYTEST_BLOCK = re.compile(r"(?m)(?:^E(?: .*)?$\n?)+")
_CAUSES_THE_NEXT = re.compile(r"\n(During handling of|The above exception was) ")
_LAST_OF_TRACEBACK = re.compile(r"(?s).*\nTraceback \(most recent call last\):\n(?:  [^\n]*\n)+")
_FRAME = re.compile(r"\s+at .*:\d+|note: run with ")
_MOST_LINES, _LONGEST = 4, 400


class Compared(NamedTuple):
    wanted: str
    got: str
    is_reversible: bool = False
    """Whether the runner does not say which is which."""


def compared_texts(message: str) -> list[Compared] | None:
    """None unless each failure in a test's message is only that of one text against another."""
    found = [_compared(failure) for failure in _failures(message)]
    return [pair for one in found for pair in one] if found and all(found) else None


def what_failed(message: str) -> str:
    """The first lines of a test's first failure, without the source that a runner prints first."""
    lines = (_failures(message) or [message])[0].split("\n")
    told = [line.strip() for line in lines if line.strip() and not _FRAME.match(line)]
    return head("\n".join(told[:_MOST_LINES]), _LONGEST)


def _failures(message: str) -> list[str]:
    """There are none if the message was cut, and its runner goes on after a failure."""
    is_cut = message.startswith("…")
    if blocks := _PYTEST_BLOCK.findall(message):
        after = _PYTEST_BLOCK.split(message)[1:]
        last = [
            x for x, rest in zip(blocks, after, strict=True) if not _CAUSES_THE_NEXT.search(rest)
        ]
        if is_cut and "\nSubtest: " in message:
            return []
        indent = len(blocks[-1]) - len(blocks[-1][1:].lstrip(" ")) - 1
        return [re.sub(rf"(?m)^E {{0,{indent}}}", "", block).rstrip() for block in last]
    if re.search(r"(?m)^\s*\S+\.go:\d+: ", message):
        parts = re.split(r"(?m)^\s*(?=\S+\.go:\d+: |panic: )", message.removesuffix("\nFAIL"))
        return [] if is_cut else [part.strip() for part in parts if part.strip()]
    if message.startswith(("FAIL: ", "ERROR: ")):
        parts = re.split(r"(?m)^(?=(?:FAIL|ERROR): )", message)[1:]
        return [_LAST_OF_TRACEBACK.sub("", part).strip() for part in parts]
    return [part for part in re.split(r"(?m)^(?=\w*Error\b[^\n]*: )", message) if part.strip()]


def _compared(failure: str) -> list[Compared]:
    found = next(filter(None, (form.search(failure) for form in _FORMS)), None)
    parts = found.groupdict() if found else {}
    if "wanted" in parts:
        return [Compared(_unquoted(parts["wanted"]), _unquoted(parts["got"]))]
    if "diff" in parts:
        removed, added = ("\n".join(re.findall(rf"(?m)^[{x}] (.*)", parts["diff"])) for x in "-+")
        return [Compared(removed, added, is_reversible=True)]
    # Of two values that hold texts, such as lists or results, all else must be the same.
    if not parts or re.sub(_STRING, "…", parts["one"]) != re.sub(_STRING, "…", parts["other"]):
        return []
    pairs = zip(
        re.findall(_STRING, parts["one"]), re.findall(_STRING, parts["other"]), strict=False
    )
    return [Compared(_unquoted(a), _unquoted(b), is_reversible=True) for a, b in pairs if a != b]


def _unquoted(text: str) -> str:
    if re.fullmatch(_STRING, text):
        text = text[1 : text.rindex(text[0])]
    return re.sub(r"\\(.)", lambda x: {"n": "\n", "t": "\t", "r": ""}.get(x[1], x[1]), text)
