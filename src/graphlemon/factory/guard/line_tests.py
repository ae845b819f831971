"""Changes to JavaScript, TypeScript, Go and Rust tests, compared line by line."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from graphlemon.factory.guard import edits
from graphlemon.factory.guard.edits import Edit, Superseded
from graphlemon.factory.guard.places import is_test_code
from graphlemon.text import head

_COMMENT = re.compile(
    r"""(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`|\\.)"""
    r"|//(?!go:build| \+build)[^\n]*|/\*.*?\*/|(?<!\S)# [^\n]*",
    re.S,
)
_IMPORT = re.compile(
    r"""^[ \t]*(import \([^)]*\)|import\b[^;'"()]*['"][^\n]*|(pub )?use [^;]*;"""
    r"""|(const|let|var) (\w+|\{[^{}]*\}) = require\([^\n]*|(from \S+ )?import [\w., ]+$)""",
    re.M,
)
_HEAD = re.compile(
    r"""(?:await )?(?:t\.)?[xf]?(?:describe|suite|context|it|test|Run)(?:\.\w+)*\("""
    r"""\s*(['"`])(.*?)\1"""
    r"|(?:(?:pub|async|export) )*(?:func|fn|mod|def|class|function) (?:\([^)]*\) )?(\w+)"
)
_SKIP = re.compile(
    r"\b(it|test|describe|suite|context|t|this|ctx|mark|pytest)\.(\w+\.)?"
    r"([sS]kip\w*|todo|failing|fails|xfail|runIf)\b|\bx(it|test|describe)\(|[{,] *(skip|todo) *:"
    r"|^(skip|todo) *:|#\[(ignore|should_panic|cfg\((?!test\))|cfg_attr)|#!\[cfg|^//(go:| \+)build"
)
_TAKES_OVER = re.compile(
    r"\b(it|test|describe|suite|context)\.only\b|^f(it|describe)\(|[{,] *only *: *true"
)
_LEAVES = re.compile(r"(^|^if\b.*[ {)])return\b|\b(process\.exit|os\.Exit|process::exit)\(")
_SETS_UP = re.compile(r"^(jest|vi)\.mock\(|^(before|after)(Each|All)?\(|^(try|if \(?false)\b")
_FOR_TESTS = re.compile(r"#\[(cfg\((all\()?|\w+::)?test\b")

Blocks = dict[tuple[str, ...], list[str]]


def violations(edit: Edit, superseded: Superseded) -> Iterator[str]:
    old, new = _blocks(edit.path, edit.old or ""), _blocks(edit.path, edit.new or "")
    kept = {names: lines for names, lines in old.items() if not superseded.names(edit.path, *names)}
    # What lies outside every test matters for as long as one of them is kept.
    if any(old) and not any(kept):
        kept = {}
    elif kept and () not in old:
        kept[()] = []
    for names, lines in kept.items():
        place = f"{edit.path}: `{' > '.join(names)}`" if names else edit.path
        if names and names not in new:
            serves_kept = any(other[: len(names)] == names for other in kept if other != names)
            inner = any(other[: len(names)] == names for other in old if other != names)
            if names[:-1] in (*new, ()) and (serves_kept or not inner):
                yield f"{place} was removed or renamed; {edits.KEEP_TEST}."
        elif problem := _weakening(lines, new.get(names, []), in_test=bool(names)):
            yield f"{place} {problem}; {edits.KEEP_TEST}."
    for names, lines in new.items():
        for line in _added(old.get(names, []), lines):
            if _TAKES_OVER.search(line):
                yield f"{edit.path}: `{head(line, 80)}` stops other tests from running; remove it."
        if names == ("TestMain",) and names not in old and not any(".Run()" in x for x in lines):
            yield f"{edit.path}: the new `TestMain` never runs the tests; remove it."


def _weakening(old: list[str], new: list[str], *, in_test: bool) -> str | None:
    if _essence("".join(old)) == _essence("".join(new)):
        return None  # Only the line breaks moved.
    for line in _added(old, new):
        if _SKIP.search(line):
            return f"is now skipped by `{head(line, 80)}`"
    wanted = [line for line in old if not _SKIP.search(line)]
    known = set(map(_essence, old))
    at = 0
    for line in new:
        if at < len(wanted) and _essence(line) == _essence(wanted[at]):
            at += 1
        elif _essence(line) not in known and (
            _SETS_UP.search(line) or (in_test and at < len(wanted) and _LEAVES.search(line))
        ):
            return f"now runs `{head(line, 80)}` around its old lines"
    return f"no longer has `{head(wanted[at], 80)}`" if at < len(wanted) else None


def _added(old: list[str], new: list[str]) -> list[str]:
    extra = Counter(map(_essence, new)) - Counter(map(_essence, old))
    return [line for line in new if _essence(line) in extra]


def _essence(line: str) -> str:
    """What a formatter leaves alone."""
    pieces = re.split(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""", line)
    code = [re.sub(r"[\s;{}()]|,(?=[\s)\]}]*$|\s*[)\]}])", "", piece) for piece in pieces]
    return "".join(f'"{pieces[at][1:-1]}"' if at % 2 else code[at] for at in range(len(pieces)))


def _blocks(path: str, text: str) -> Blocks:
    """The lines of each test, suite or function, found by indentation."""
    text = _IMPORT.sub("", _COMMENT.sub(lambda found: found["text"] or "", text))
    lines = [line for line in text.split("\n") if line.strip()]
    if not is_test_code(path):
        lines = list(_inline_tests(lines))
    blocks: Blocks = defaultdict(list)
    opened: list[tuple[int, str]] = []
    attributes: list[str] = []
    for line in lines:
        code = line.strip()
        while opened and _indent(line) <= opened[-1][0] and code[0] not in ")]{":
            opened.pop()
        if code.startswith(("#[", "@")):
            attributes.append(code)
            continue
        if found := _HEAD.match(code):
            opened.append((_indent(line), found[3] or found[2]))
        if code.strip("{}()[];, "):
            blocks[tuple(name for _, name in opened)] += [*attributes, code]
            attributes = []
    return blocks


def _inline_tests(lines: list[str]) -> Iterator[str]:
    """The items of a Rust source file that exist only for tests."""
    depth = None
    attributes: list[str] = []
    for line in lines:
        code = line.strip()
        if depth is None and code.startswith("#["):
            attributes.append(line)
            continue
        if any(map(_FOR_TESTS.search, attributes)):
            depth = _indent(line)
            yield from attributes
        attributes = []
        if depth is not None:
            yield line
        if depth == _indent(line) and code.endswith(("}", ";")):
            depth = None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
