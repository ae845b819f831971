"""The few lines of a demonstration's outputs that tell the most."""

from collections.abc import Iterator

from graphlemon.factory.demonstration_results import Demonstrated, Seen
from graphlemon.text import head

_LONGEST_LINE = 160


def excerpt(shown: Demonstrated, most: int, width: int, *, is_local: bool) -> Iterator[str]:
    """Gives the command, and up to `most` lines of each side."""
    yield from _command(shown, most, width)
    yield from _sides(shown, most, min(width, _LONGEST_LINE), is_local=is_local)


def _command(shown: Demonstrated, most: int, width: int) -> list[str]:
    """Its title goes with it as a comment, where there is room."""
    first, *rest = shown.command.strip().splitlines() or [""]
    lines = [f"$ {first}", *(f"  {line}" for line in rest[: most - 1])]
    lines[-1] += " …" * (len(rest) >= most)
    title = " ".join(" at ".join(filter(None, (shown.title, shown.page))).split())
    if title and len(titled := f"{lines[0]}  # {title}") <= width and not rest:
        return [titled]
    if title and len(lines[0]) > width and not rest:  # Half a command says less than its title.
        return [head(f"# {title}", width)]
    return [head(line, max(width, _LONGEST_LINE)) for line in lines]


def _sides(shown: Demonstrated, most: int, width: int, *, is_local: bool) -> Iterator[str]:
    """The bar keeps a program's lines from passing for the report's."""
    sides = [("before", shown.before, shown.after), ("after", shown.after, shown.before)]
    if shown.after is None:
        sides = [("now", shown.before, None)]
    labelled = {
        f"{name}, exit {seen.code}" if seen.code else name: (seen, other)
        for name, seen, other in sides
        if seen
    }
    margin = max(map(len, labelled))
    for label, (seen, other) in labelled.items():
        lines = _output(seen, other, most, width - margin - len(" | "))
        if seen.screenshot:
            lines.append(seen.screenshot if is_local else "(a screenshot, in the dashboard)")
        for number, line in enumerate(lines or ["(no output)"]):
            yield f"{'' if number else label:<{margin}} | {line}"


def _output(seen: Seen, other: Seen | None, most: int, width: int) -> list[str]:
    """Prefers what the other side lacks, and of a failure its end, where the cause usually is."""
    kept = lines = _lines(seen)
    if len(lines) > most:
        shared = set(_lines(other) if other else ())
        own = [x for x in lines if x not in shared and any(map(str.isalnum, x))] or lines
        kept = own[-most:] if seen.code else own[:most]
    left_out = len(lines) - len(kept)
    note = f"  (+{left_out:,} line{'s' * (left_out > 1)})" * bool(left_out)
    return [head(line, width) for line in kept[:-1]] + [
        head(line, width - len(note)) + note for line in kept[-1:]
    ]


def _lines(seen: Seen) -> list[str]:
    return [line.rstrip().expandtabs(4) for line in seen.output.splitlines() if line.strip()]
