"""One frame of a run's tree, for a terminal of any size. Its cost follows that size alone."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from rich.text import Text

from graphlemon.cli.live_tree import LiveNode, LiveTree
from graphlemon.cli.output import MARKS, money, one_line, short_error
from graphlemon.text import duration

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_NARROW = 76
"""Below this many columns, what a node is doing gets a line of its own."""
_FIGURES_WIDTH = 15
_LABELS_WIDTH = 48
"""Names keep this width while items, with labels of all lengths, come and go."""
_SHORT_REMARK = 6
_MOST_ITEMS, _MOST_FAILED_ITEMS = 12, 3
_SILENT = {"agent": "working", "run": "running"}
"""This is shown as the activity of a node that has yet to say anything."""
_URGENT = ("working", "waiting", "failed", "running", "interrupted")
_GROUPS = (*_URGENT, "done", "skipped", "blocked", "pending")
_WORDS = {"working": "running", "running": "queued", "interrupted": "stopped", "pending": "to come"}


class _Allowance(NamedTuple):
    """How many children each node may show."""

    nodes: int
    items: int


class _Row(NamedTuple):
    node: LiveNode
    focus: LiveNode
    """The node whose activity the row shows. For an item, that is the one at work in it."""
    guide: str
    """The tree's lines before the name."""
    inner_guide: str
    """The tree's lines before the rows beneath this one."""
    left_out: str = ""
    """If set, the row only counts the children of `node` that have no row."""


@dataclass
class Frame:
    tree: LiveTree
    width: int
    now: float
    activity: Callable[[LiveNode], str]

    def lines(self, height: int) -> list[Text]:
        """Shows as many of each node's children as fit, the busiest first, and a footer."""
        footer = self._footer()[-height:]
        space = height - len(footer)
        allowances = list(_allowances(space))
        fitting = bisect_left(allowances, True, key=lambda most: self._overflows(most, space))
        rows = list(self._rows(self.tree.root, "", allowances[max(fitting - 1, 0)]))
        if not fitting:  # One chain is too deep, and its far end is where the work is.
            rows = [row for row in rows if not row.left_out]
        column = self._column(rows)
        drawn = [line for row in rows for line in self._draw(row, column)]
        lines = (drawn[-space:] if space else []) + footer
        for line in lines:
            line.truncate(self.width, overflow="ellipsis")
        return lines

    def _overflows(self, most: _Allowance, space: int) -> bool:
        rows = islice(self._rows(self.tree.root, "", most), space + 1)
        return sum(1 + self._needs_two_lines(row) for row in rows) > space

    def _needs_two_lines(self, row: _Row) -> bool:
        node = row.focus
        if self.width >= _NARROW or row.left_out or node.state in ("skipped", "pending"):
            return False
        if node.state == "done":
            return len(_remark(node)) > _SHORT_REMARK or bool(node.count("failed") and node.items)
        speaks = node in self.tree.at_work and node.kind in _SILENT
        return speaks or node.items is not None or bool(_remark(node))

    def _rows(self, parent: LiveNode, inner_guide: str, most: _Allowance) -> Iterator[_Row]:
        chosen = _children_shown(parent, most)
        left_out = _left_out(parent, chosen)
        for node in chosen:
            last = node is chosen[-1] and not left_out
            guide, below = ("└ ", "  ") if last else ("├ ", "│ ")
            if parent is self.tree.root:
                guide = below = ""
            focus = _focus(node)
            yield _Row(node, focus, inner_guide + guide, inner_guide + below)
            if focus.state not in ("done", "skipped", "pending"):
                yield from self._rows(focus, inner_guide + below, most)
        if left_out:
            guide = inner_guide + "└ " * (parent is not self.tree.root)
            yield _Row(parent, parent, guide, inner_guide, left_out)

    def _column(self, rows: list[_Row]) -> int:
        """Gives the width of the names. It moves in steps, so that the figures seldom jump."""
        widest = max((self._name(row).cell_len for row in rows if not row.left_out), default=0)
        if any(row.node.state == "running" and any(row.node.labels or ()) for row in rows):
            widest = max(widest, _LABELS_WIDTH)
        if self.width < _NARROW:
            return max(min(max(widest, 24), self.width - _FIGURES_WIDTH), min(self.width, 16))
        return min(max(32, -(-widest // 8) * 8), self.width * 2 // 5)

    def _name(self, row: _Row) -> Text:
        node, name = row.node, Text().append(row.guide, "dim")
        if row.left_out:
            return name.append(f"… {row.left_out}", "dim")
        quiet = node.state in ("pending", "skipped", "blocked")
        style = "dim" if quiet else "bold" if node.workers and not row.guide else ""
        name.append(*self._mark(node)).append(f" {one_line(node.name)}", style)
        if node.is_item and node.parent and (labels := node.parent.labels):
            index = int(node.name[1:].partition("]")[0]) - node.parent.first_item
            if index < len(labels):
                name.append(f" {one_line(labels[index] or '')}".rstrip())
        if row.focus is not node:
            inner = row.focus.path.removeprefix(node.path).removeprefix("/")
            name.append(f" › {one_line(inner)}", "dim")
        return name

    def _mark(self, node: LiveNode) -> tuple[str, str]:
        if node.state in ("running", "starting"):
            return _SPINNER[int(self.now * 8) % len(_SPINNER)], "cyan"
        if node.bad_verdict:
            return "✗", "yellow"
        return MARKS.get(node.state, ("○", "dim"))

    def _draw(self, row: _Row, column: int) -> list[Text]:
        node, name = row.node, self._name(row)
        if row.left_out or node.state == "pending":
            return [name]
        name.truncate(column, overflow="ellipsis", pad=True)
        line = Text.assemble(name, (f" {self._took(node):>6} ", "dim"), f"{money(node.cost):>7}")
        if self._needs_two_lines(row):
            opens = row.focus.state != "done" and any(self._rows(row.focus, "", _Allowance(1, 0)))
            lead = row.inner_guide + ("│ " if opens else "  ")
            detail = self._detail(row.focus, self.width - len(lead))
            return [line, Text.assemble((lead, "dim"), detail)]
        if (space := self.width - column - _FIGURES_WIDTH - 2) >= _SHORT_REMARK:
            return [Text.assemble(line, "  ", self._detail(row.focus, space))]
        return [line]

    def _took(self, node: LiveNode) -> str:
        if node.start is None or node.state in ("skipped", "blocked"):
            return ""
        end = self.tree.root.end if node.state == "waiting" else node.end
        seconds = max(0.0, (end or self.now) - node.start)
        return duration(seconds) if end else _whole_seconds(seconds)

    def _detail(self, node: LiveNode, space: int) -> Text:
        if node.items is not None and not _remark(node):
            return self._progress(node, node.items, space)
        if node in self.tree.at_work:
            again = f"attempt {node.attempt}  " * (node.attempt > 1)
            doing = one_line(self.activity(node) or node.remark) or _SILENT.get(node.kind, "")
            return Text.assemble((again, "yellow"), (doing, "dim"))
        if node.state == "skipped":
            return Text("skipped", "dim")
        calm = node.state == "done" and not node.bad_verdict
        style = "red" if node.state == "failed" else "dim" if calm else "yellow"
        return Text(short_error(_remark(node)), style)

    def _progress(self, node: LiveNode, items: int, space: int) -> Text:
        failed = min(node.count("failed"), items)
        failures = Text(f"  {failed:,} failed" * bool(failed), "red")
        if node.state == "done":
            return Text.assemble((f"{items:,} item{'s' * (items != 1)}", "dim"), failures)
        ended = min(node.count("done", "skipped") + failed, items)
        count = f" {ended:>{len(f'{items:,}')},}/{items:,}"
        length = max(4, min(24, space - len(count) - max(len(failures), 12)))
        full = length * ended // max(items, 1)
        red = min(max(full, 1), -(-length * failed // max(items, 1)))
        green = max(0, full - red)
        bar = ("━" * green, "green"), ("━" * red, "red"), ("─" * (length - green - red), "dim")
        line = Text.assemble(*bar, count, failures)
        # After a resume, the count holds items that took none of this pass's time.
        fresh = ended - node.items_done_earlier
        if node.state == "running" and node.start and fresh >= 5 and ended < items:
            left = (self.now - node.start) / fresh * (items - ended)
            estimate = f"  about {_whole_seconds(left)} left"
            if left >= 5 and len(line) + len(estimate) <= space:
                line.append(estimate, "dim")
        return line

    def _footer(self) -> list[Text]:
        root, opening = self.tree.root, self.tree.opening
        if root.end:
            return []  # The report that follows says how it ended.
        spent = money(root.cost)
        if opening.get("scripted"):
            spent = spent and f"{spent} scripted"
        elif opening.get("billing"):
            spent = f"{spent or '$0.00'} of ${opening['budget']:g}"
        state = f"{root.workers:,} running" if root.workers else root.state
        run = self.tree.run_id and f"run {self.tree.run_id}"
        facts = " · ".join(filter(None, (state, self._took(root), spent, run)))
        held = [Text().append(one_line(root.remark), "yellow")] if root.remark else []
        return [*[Text()] * bool(root.groups), *held, Text().append(facts, "dim")]


def _whole_seconds(seconds: float) -> str:
    return f"{int(seconds)}s" if seconds < 60 else duration(seconds)


def _remark(node: LiveNode) -> str:
    return node.remark or (node.route and f"{node.verdict} → {node.route}")


def _allowances(space: int) -> Iterator[_Allowance]:
    """Goes from the sparest frame to the fullest. Each shows all that the one before it does."""
    yield from (_Allowance(nodes, 0) for nodes in range(1, 5))
    yield from (_Allowance(4, items) for items in range(1, 4))
    yield from (_Allowance(nodes, 3) for nodes in range(5, space + 1))
    yield from (_Allowance(max(space, 4), items) for items in range(4, _MOST_ITEMS + 1))


def _focus(node: LiveNode) -> LiveNode:
    focus, groups = node, ("working", "waiting") if node.state != "failed" else ("failed",)
    while node.is_item and focus.items is None and focus.count(*groups) == 1:
        focus = next(focus.children(*groups))
    return focus


def _children_shown(parent: LiveNode, allowance: _Allowance) -> list[LiveNode]:
    most = allowance.nodes if parent.items is None else allowance.items
    if parent.items is not None:  # The bar speaks for the items that are over, or yet to begin.
        failed = islice(parent.children("failed"), _MOST_FAILED_ITEMS)
        wanted = chain(parent.children("working", "waiting"), failed)
    else:
        latest = reversed(parent.groups.get("done", {}))
        coming = parent.children("pending", "blocked")
        near = chain(islice(latest, most // 2), islice(coming, most // 2))
        wanted = chain(parent.children(*_URGENT), near, latest, coming, parent.children("skipped"))
    return sorted(islice(wanted, most), key=lambda node: node.order)


def _left_out(parent: LiveNode, chosen: list[LiveNode]) -> str:
    groups = _GROUPS if parent.items is None else ("working", "waiting")
    counts = {group: parent.count(group) for group in groups}
    for node in chosen:
        counts[node.group] = counts.get(node.group, 1) - 1
    told = [f"{n:,} {_WORDS.get(group, group)}" for group, n in counts.items() if n > 0]
    return "and " * bool(chosen and told) + ", ".join(told)
