"""Changes to a test file that cannot be parsed, where every old line must stay."""

import re
from collections.abc import Iterator

from graphlemon.project.guard.edits import Edit, Superseded, quoted

# Lines that switch off the old ones after them, in most languages.
_SWITCHES_OFF = re.compile(
    r"((.*(&&|\|\||\bthen|[{;)]) *)?(exit|return)( 0|\(0?\))?( *;.*| *\}| if .*)?"
    r"|(skip|pending|GTEST_SKIP|(try )?XCTSkip\w*|throw XCTSkip"
    r"|plan skip_all|pytest\.skip)\b(?! *=).*"
    r"|@(\w+\.)*(Disabled|Ignore|[sS]kip|xfail|(module)?tag :skip)\w*\b.*|#\[ignore.*|set \+e"
    r"|# *if (0|false)|# *define NDEBUG|if \(?(0|[fF]alse)\b.*|try *[:{]"
    r"|/\*(?!.*\*/).*|=begin|=pod|--\[\[|: *<<.*|__END__)"
)
_CLOSES = re.compile(r"\*/|^(=end|=cut)|\]\]$")


def violations(edit: Edit, superseded: Superseded) -> Iterator[str]:
    old, new = _lines(edit.old), _lines(edit.new)
    free = _superseded_lines(edit.path, old, superseded)
    start, previous = 0, ""
    for at, line in enumerate(old):
        if at in free:
            continue
        try:
            found = new.index(line, start)
        except ValueError:
            yield (
                f"{edit.path} no longer has {quoted(line)}{_owner(old, at)}. The guard cannot "
                "parse this file, so every old line counts; restore it, and only add lines."
            )
            return
        if added := at - 1 not in free and _switch(previous, new[start:found], line):
            yield (
                f"{edit.path} gained {quoted(added)} before {quoted(line)}, which can keep "
                "that from being checked; remove it."
            )
        start, previous = found + 1, line
    # A shell script's result is that of its last line.
    if old and (last := "".join(new[start : start + 1])) in ("exit 0", "true", ":"):
        yield f"{edit.path} gained `{last}`, which hides the result of its old lines; remove it."


def _lines(text: str | None) -> list[str]:
    return [line.rstrip() for line in (text or "").split("\n") if line.strip()]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _owner(lines: list[str], at: int) -> str:
    outer = (line for line in reversed(lines[:at]) if _indent(line) < _indent(lines[at]))
    return next((f" under {quoted(line)}" for line in outer), "")


def _switch(previous: str, added: list[str], following: str) -> str | None:
    """The added line that acts on the old ones. Those inside a new test or function do not."""
    if added and previous.endswith("\\") and added[0].lstrip().startswith(("-", "|")):
        return added[0]
    depth = min(map(_indent, added), default=0)
    for at, line in enumerate(added):
        text, rest = line.strip(), added[at + 1 :]
        if _indent(line) > max(depth, _indent(following)) or not _SWITCHES_OFF.fullmatch(text):
            continue
        opens = text.startswith(("/*", "=", "--", "try", "if", "#if", "@", "#["))
        # What the new lines open and go on to use is theirs.
        goes_on = any(_indent(one) <= _indent(line) or _CLOSES.search(one) for one in rest)
        if not (opens and goes_on):
            return line
    return None


def _superseded_lines(path: str, lines: list[str], superseded: Superseded) -> set[int]:
    """Each line that names a superseded test, with what is indented under it and closes it."""
    free: set[int] = set()
    words = set(re.findall(r"\w+", " ".join(lines)))
    for at, line in enumerate(lines):
        titles = [a or b for a, b in re.findall(r"""["']([^"']+)["']|(\w+) *[({)]""", line)]
        if not any(superseded.means(path, words, title) for title in titles):
            continue
        end, depth = at + 1, _indent(line)
        while end < len(lines) and (_indent(lines[end]) > depth or lines[end].strip() == "{"):
            end += 1
        closes = end > at + 1 and re.match(r"\s*([})]|end\b)", "".join(lines[end : end + 1]))
        free.update(range(at, end + bool(closes)))
    return free
