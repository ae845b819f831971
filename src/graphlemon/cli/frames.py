"""One picture of an outline, for a terminal of any size. Its cost follows that size alone."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from graphlemon.cli.run_tree import Branch, Outline
from graphlemon.cli.styles import STATES, Line, Span, clipped, gist, money, one_line, width_of
from graphlemon.text import duration

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_NARROW = 76
"""Below this many columns, what a node is doing gets a line of its own."""
_FIGURES = 15
"""The columns of time and cost."""
_LABELLED = 48
"""The columns of names while items, with names of all lengths, come and go."""
_SHORT_REMARK = 6
_MOST_ITEMS, _MOST_FAILED_ITEMS = 12, 3
_SILENT = {"agent": "working", "run": "running"}
"""What stands for the activity of a node that has yet to say anything."""
_URGENT = ("working", "waiting", "failed", "running", "interrupted")
_TALLIES = {
    "working": "running",
    "waiting": "waiting",
    "failed": "failed",
    "running": "queued",
    "interrupted": "stopped",
    "done": "done",
    "skipped": "skipped",
    "blocked": "blocked",
    "pending": "to come",
}


class _Allowance(NamedTuple):
    """How many children each node may show."""

    nodes: int
    items: int


class _Row(NamedTuple):
    branch: Branch
    focus: Branch
    """Whose news it tells. An item's row speaks for the one node at work in it."""
    twig: str
    """The lines that lead to it."""
    stem: str
    """Those that go on beneath it."""
    left_out: str = ""
    """If set, the row stands for those children of `branch` that have none."""


@dataclass
class Frame:
    outline: Outline
    width: int
    now: float
    activity: Callable[[Branch], str]

    def lines(self, height: int) -> list[Line]:
        """As many of each node's children as fit, the liveliest first, and a line for the run."""
        footer = self._footer()[-height:]
        room = height - len(footer)
        ladder = list(_ladder(room))
        fitting = bisect_left(ladder, True, key=lambda most: self._over(most, room))
        rows = list(self._rows(self.outline.root, "", ladder[max(fitting - 1, 0)]))
        if not fitting:  # One chain is too deep, and its far end is where the work is.
            rows = [row for row in rows if not row.left_out]
        names = [self._name(row) for row in rows]
        column = self._column(rows, names)
        drawn = [
            line for pair in zip(rows, names, strict=True) for line in self._draw(*pair, column)
        ]
        return [clipped(line, self.width) for line in (drawn[-room:] if room else []) + footer]

    def _over(self, most: _Allowance, room: int) -> bool:
        rows = islice(self._rows(self.outline.root, "", most), room + 1)
        return sum(1 + self._needs_two_lines(row) for row in rows) > room

    def _needs_two_lines(self, row: _Row) -> bool:
        branch = row.focus
        if self.width >= _NARROW or row.left_out or branch.state in ("skipped", "pending"):
            return False
        if branch.state == "done":
            return len(branch.remark) > _SHORT_REMARK or bool(
                branch.count("failed") and branch.items
            )
        speaks = branch in self.outline.at_work and branch.kind in _SILENT
        return speaks or branch.items is not None or bool(_remark(branch))

    def _rows(self, holder: Branch, stem: str, most: _Allowance) -> Iterator[_Row]:
        chosen = _choice(holder, most)
        left_out = _left_out(holder, chosen)
        for branch in chosen:
            last = branch is chosen[-1] and not left_out
            twig, below = ("└ ", "  ") if last else ("├ ", "│ ")
            if holder is self.outline.root:
                twig = below = ""
            focus = _focus(branch)
            yield _Row(branch, focus, stem + twig, stem + below)
            if focus.state not in ("done", "skipped", "pending"):
                yield from self._rows(focus, stem + below, most)
        if left_out:
            twig = stem + "└ " * (holder is not self.outline.root)
            yield _Row(holder, holder, twig, stem, left_out)

    def _column(self, rows: list[_Row], names: list[Line]) -> int:
        """The width of the names. It moves in steps, so that the figures seldom jump."""
        named = (name for row, name in zip(rows, names, strict=True) if not row.left_out)
        widest = max(map(width_of, named), default=0)
        if any(row.branch.state == "running" and any(row.branch.labels or ()) for row in rows):
            widest = max(widest, _LABELLED)
        if self.width < _NARROW:
            return max(min(max(widest, 24), self.width - _FIGURES), min(self.width, 16))
        return min(max(32, -(-widest // 8) * 8), self.width * 2 // 5)

    def _name(self, row: _Row) -> Line:
        branch, lead = row.branch, Span(row.twig, "faint")
        if row.left_out:
            return [lead, Span(f"… {row.left_out}", "faint")]
        quiet = branch.state in ("pending", "skipped", "blocked")
        style = "faint" if quiet else "strong" if branch.workers and not row.twig else ""
        name = [lead, self._mark(branch), Span(f" {one_line(branch.name)}", style)]
        labels = branch.parent.labels if branch.parent and branch.is_item else None
        if labels and (index := int(branch.name[1:].partition("]")[0])) < len(labels):
            name.append(Span(f" {one_line(labels[index] or '')}".rstrip()))
        if row.focus is not branch:
            inner = row.focus.path.removeprefix(branch.path).removeprefix("/")
            name.append(Span(f" › {one_line(inner)}", "faint"))
        return name

    def _mark(self, branch: Branch) -> Span:
        if branch.state in ("running", "starting"):
            return Span(_SPINNER[int(self.now * 8) % len(_SPINNER)], "busy")
        if branch.upset:
            return Span("✗", "wary")
        return Span(*STATES.get(branch.state, ("○", "faint")))

    def _draw(self, row: _Row, name: Line, column: int) -> Iterator[Line]:
        branch = row.branch
        if row.left_out or branch.state == "pending":
            yield name
            return
        name = clipped(name, column)
        figures = f"{' ' * (column - width_of(name))} {self._took(branch):>6} "
        line = [*name, Span(figures, "faint"), Span(f"{money(branch.cost):>7}")]
        if self._needs_two_lines(row):
            opens = row.focus.state != "done" and any(self._rows(row.focus, "", _Allowance(1, 0)))
            lead = row.stem + ("│ " if opens else "  ")
            yield line
            yield [Span(lead, "faint"), *self._detail(row.focus, self.width - len(lead))]
        elif (room := self.width - column - _FIGURES - 2) >= _SHORT_REMARK:
            yield [*line, Span("  "), *self._detail(row.focus, room)]
        else:
            yield line

    def _took(self, branch: Branch) -> str:
        if branch.start is None or branch.state in ("skipped", "blocked"):
            return ""
        end = self.outline.root.end if branch.state == "waiting" else branch.end
        seconds = max(0.0, (end or self.now) - branch.start)
        return duration(seconds) if end else _whole(seconds)

    def _detail(self, branch: Branch, room: int) -> Line:
        if branch.items is not None and not _remark(branch):
            return self._progress(branch, branch.items, room)
        if branch in self.outline.at_work:
            again = f"attempt {branch.attempt}  " * (branch.attempt > 1)
            doing = one_line(self.activity(branch)) or _SILENT.get(branch.kind, "")
            return [Span(again, "wary"), Span(doing, "faint")]
        if branch.state == "skipped":
            return [Span("skipped", "faint")]
        calm = branch.state == "done" and not branch.upset
        style = "bad" if branch.state == "failed" else "faint" if calm else "wary"
        return [Span(gist(_remark(branch)).replace(" -> ", " → "), style)]

    def _progress(self, branch: Branch, items: int, room: int) -> Line:
        failed = min(branch.count("failed"), items)
        failures = Span(f"  {failed:,} failed" * bool(failed), "bad")
        if branch.state == "done":
            return [Span(f"{items:,} item{'s' * (items != 1)}", "faint"), failures]
        ended = min(branch.count("done", "skipped") + failed, items)
        count = Span(f" {ended:>{len(f'{items:,}')},}/{items:,}")
        length = max(4, min(24, room - len(count.text) - max(len(failures.text), 12)))
        full = length * ended // max(items, 1)
        red = min(max(full, 1), -(-length * failed // max(items, 1)))
        green = max(0, full - red)
        bar = [Span("━" * green, "good"), Span("━" * red, "bad")]
        line = [*bar, Span("─" * (length - green - red), "faint"), count, failures]
        # After a resume, the count holds items that took none of this pass's time.
        fresh = ended - branch.inherited
        if branch.state == "running" and branch.start and fresh >= 5 and ended < items:
            left = (self.now - branch.start) / fresh * (items - ended)
            estimate = Span(f"  about {_whole(left)} left", "faint")
            if left >= 5 and width_of([*line, estimate]) <= room:
                line.append(estimate)
        return line

    def _footer(self) -> list[Line]:
        root, opening = self.outline.root, self.outline.opening
        if root.end:
            return []  # The report that follows says how it ended.
        spent = money(root.cost)
        if opening.get("scripted"):
            spent = spent and f"{spent} scripted"
        elif opening.get("billing"):
            spent = f"{spent or '$0.00'} of ${opening['budget']:g}"
        state = f"{root.workers:,} running" if root.workers else root.state
        run = self.outline.run_id and f"run {self.outline.run_id}"
        facts = " · ".join(filter(None, (state, self._took(root), spent, run)))
        held = [[Span(one_line(root.remark), "wary")]] if root.remark else []
        return [*[[]] * bool(root.groups), *held, [Span(facts, "faint")]]


def _whole(seconds: float) -> str:
    return f"{int(seconds)}s" if seconds < 60 else duration(seconds)


def _remark(branch: Branch) -> str:
    """Its own news. An error that it only passes on is shown where it arose."""
    passed_on = branch.remark.startswith(tuple(branch.path + step for step in "/[@~"))
    return "" if passed_on else branch.remark


def _ladder(room: int) -> Iterator[_Allowance]:
    """From the sparest picture to the fullest. Each shows all that the one before it does."""
    yield from (_Allowance(nodes, 0) for nodes in range(1, 5))
    yield from (_Allowance(4, items) for items in range(1, 4))
    yield from (_Allowance(nodes, 3) for nodes in range(5, room + 1))
    yield from (_Allowance(max(room, 4), items) for items in range(4, _MOST_ITEMS + 1))


def _focus(branch: Branch) -> Branch:
    focus, groups = branch, ("working", "waiting") if branch.state != "failed" else ("failed",)
    while branch.is_item and focus.items is None and focus.count(*groups) == 1:
        focus = next(focus.within(*groups))
    return focus


def _choice(holder: Branch, allowance: _Allowance) -> list[Branch]:
    most = allowance.nodes if holder.items is None else allowance.items
    if holder.items is not None:  # The bar speaks for the items that are over, or yet to begin.
        failed = islice(holder.within("failed"), _MOST_FAILED_ITEMS)
        wanted = chain(holder.within("working", "waiting"), failed)
    else:
        latest = reversed(holder.groups.get("done", {}))
        coming = holder.within("pending", "blocked")
        near = chain(islice(latest, most // 2), islice(coming, most // 2))
        wanted = chain(holder.within(*_URGENT), near, latest, coming, holder.within("skipped"))
    return sorted(islice(wanted, most), key=lambda branch: branch.order)


def _left_out(holder: Branch, chosen: list[Branch]) -> str:
    groups = _TALLIES if holder.items is None else ("working", "waiting")
    counts = {group: holder.count(group) for group in groups}
    for branch in chosen:
        counts[branch.group] = counts.get(branch.group, 1) - 1
    told = [f"{n:,} {_TALLIES[group]}" for group, n in counts.items() if n > 0]
    return "and " * bool(chosen and told) + ", ".join(told)
