"""Reading a file that has no grammar, line by line."""

import re

from graphlemon.project.guard.file_roles import is_code, name_of
from graphlemon.project.mutation.reading import INDENT, Kind, Reading

_SLASHES = r"^[ \t]*//.*|/\*(?s:.*?)\*/"
_COMMENTS = {
    "css scss less swift scala groovy dart m mm zig sol cu fs fsx gleam proto jsonc": _SLASHES,
    "sql lua hs elm": r"--\[\[(?s:.*?)\]\]|(^|[ \t])--( .*|$)|^[ \t]*--.*|/\*(?s:.*?)\*/",
    "html htm xml vue svelte erb j2 jinja jinja2 twig": r"<!--(?s:.*?)-->|\{#.*?#\}|" + _SLASHES,
    "clj cljs cljc el ini": r"^[ \t]*[;#].*",
    "erl": r"^[ \t]*%.*",
    "ml": r"\(\*(?s:.*?)\*\)",
    "vb vim": r"""^[ \t]*['"].*""",
    "py ex exs jl": r'^[ \t]*(#.*|(@\w*doc )?"""(?s:.*?)""")',
}
_BY_ENDING = {one: pattern for endings, pattern in _COMMENTS.items() for one in endings.split()}
_HASH = r"""^[ \t]*#(?!!).*|[ \t]# [^'"\n]*$"""
_NESTS_BY_INDENT = re.compile(
    r".*\.(ya?ml|py|hs|elm|nim|coffee|fsx?|sass|pug|haml|mk)|\w*[Mm]akefile"
)
# A line that only closes a block, or that only tells a person something.
_DOES_NOTHING = re.compile(
    r"([\W_]|\b(fi|done|esac|end|else|then|do)\b)*|#!.*|(echo|printf) [^;|&]*>&2|import .*"
    r"|(?i:log(ger)?)[._:](?i:debug|info|warn(ing)?|error)\b.*"
)


def read(path: str, data: bytes) -> Reading:
    found, name = Reading(data), name_of(path)
    comment = re.compile(_BY_ENDING.get(name.rpartition(".")[2], _HASH), re.M)
    text = data.decode("utf-8-sig", errors="backslashreplace").replace("\r\n", "\n")
    lines = comment.sub(lambda one: "\n" * one[0].count("\n"), text).split("\n")
    for number, line in enumerate(lines, 1):
        if line.strip() and _NESTS_BY_INDENT.fullmatch(name):
            found.tokens.append((number, INDENT + line.removesuffix(line.lstrip())))
        found.tokens += [(number, word) for word in re.findall(r"""".*?"|'.*?'|\w+|\S""", line)]
        if is_code(path) and not _DOES_NOTHING.fullmatch(line.strip()):
            start, end = found.starts[number - 1 : number + 1]
            # A shell's block may not be empty.
            is_command = name.endswith("sh") and not re.search(r"\\$", lines[number - 2] + line)
            found.edit(Kind.STATEMENT, start, end, ":\n" if is_command else "", "is dropped")
    return found
