"""Cutting a shell script into the statements that can be run apart, and joining lines again."""

import re
import shlex
from collections.abc import Iterable, Iterator

from graphlemon.project.shell import TOKEN

_OPENS = {"if": "fi", "for": "done", "while": "done", "until": "done", "case": "esac", "{": "}"}
_BEFORE_A_COMMAND = ("if", "then", "elif", "else", "do", "while", "until", "{", "!")
# The rest of such a chain depends on its first command, which may fail without harm.
_CONDITION = re.compile(r"(\[\[?|test|command -v|which) ")
HERE_DOCUMENT = re.compile(
    r"""(?P<start>(?<!<)<<-? *['"]?(?P<end>\w+)['"]?)(?P<rest>[^\n]*)"""
    r"(?P<body>(\n[^\n]*)*?\n[ \t]*(?P=end))(?=\n|$)"
)
_SET_ASIDE = re.compile(r"\0(\d+)\0([^\n]*)")
# Only with its -e does a failure inside a loop count.
_NEEDS_BASH = re.compile(
    r"\[\[|\[ [^]]* == |<\(|<<<|&>|\w=\(|\$\{\w+[/^,[]|\$'|\bpipefail\b|[;\n] *do\s"
    r"|(^|[\s;])(source|shopt|pushd|popd|function|declare) |(?<![$\w])\{[^\s{}]*,[^\s{}]*\}"
)


def statements(script: str) -> list[str]:
    """The parts between newlines, `;` and `&&`. Pipelines, loops and `||` stay whole."""
    bodies: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        bodies.append(found["body"])
        return f"{found['start']}\0{len(bodies) - 1}\0{found['rest']}"

    found = []
    for chain in _chains(
        HERE_DOCUMENT.sub(set_aside, script.replace("\r\n", "\n").replace("\0", ""))
    ):
        is_whole = "||" in chain or _CONDITION.match(chain[0])
        found += [" ".join(chain)] if is_whole else chain[::2]
    lines = (re.sub(r"\s*\\\n\s*", " ", one) for one in found if one)
    return [_SET_ASIDE.sub(lambda x: f"{x[2]}{bodies[int(x[1])]}", line) for line in lines]


def _chains(script: str) -> Iterator[list[str]]:
    """Each list of commands, with the `&&` or `||` between them."""
    chain: list[str] = []
    closers: list[str] = []
    start, end, is_first, goes_on = None, 0, True, False
    for token in TOKEN.finditer(script):
        text = token[0]
        if text.startswith(("#", "\\\n")) or (text == "\n" and goes_on):
            continue
        goes_on = text in ("&&", "||", "|")
        if not closers and text in ("\n", ";", "", "&&", "||"):
            chain += [] if start is None else [script[start:end]]
            start, is_first = None, True
            if goes_on:
                chain.append(text)
            elif chain:
                yield chain
                chain = []
            continue
        start, end = token.start() if start is None else start, token.end()
        if closers and text == closers[-1] and (is_first or text == ")"):
            closers.pop()
        elif text == "(" or (is_first and text in _OPENS):
            closers.append(_OPENS.get(text, ")"))
        is_first = token["end"] is not None or (is_first and text in _BEFORE_A_COMMAND)
    if start is not None:  # The shell will say what is unclosed.
        yield [*chain, script[start:]]


def in_turn(lines: Iterable[str]) -> str:
    """A line that runs each while all have passed. Each keeps its `cd` and exports to itself."""
    *earlier, last = [*lines] or [""]
    return " && ".join([*map(apart, earlier), grouped(last) if earlier else last])


def all_of(lines: Iterable[str]) -> str:
    """A line that runs every one, and fails if any did."""
    lines = list(lines)
    if len(lines) < 2:
        return "".join(lines)
    return "".join(
        ["failed=0; ", *(f"({_closed(line)}) || failed=1; " for line in lines), "exit $failed"]
    )


def apart(line: str) -> str:
    changes_the_shell = re.search(r"(^|[;&|\n] *)(cd|export|set|exit|\.|source) ", line)
    return f"({_closed(line)})" if changes_the_shell else grouped(line)


def grouped(line: str) -> str:
    """The line as one link of an `&&` chain."""
    chains = list(_chains(line))
    is_plain = len(chains) == 1 and "||" not in chains[0] and "<<" not in line
    if is_plain and not line.endswith("&") and "#" not in line:
        return line
    return f"{{ {_closed(line)}{'' if line.endswith('&') or _closed(line) != line else ';'} }}"


def _closed(line: str) -> str:
    """Nothing may follow a comment, or the end of a here-document, on its line."""
    return f"{line}\n" if re.search(r"<<|(^|\s)#", line) else line


def for_sh(line: str) -> str:
    """CI runs scripts with bash, and our commands are run by sh."""
    unquoted = re.sub(r"""(?<!\$)'[^']*'|"(?:[^"\\$]|\\.)*\"""", "''", line)
    return f"bash -ec {shlex.quote(line)}" if _NEEDS_BASH.search(unquoted) else line
