"""The scores as Markdown, for the terminal and for docs/ci.md."""

from collections.abc import Sequence
from pathlib import Path

import click

from comparing.scoring import Score

START = "<!-- `python benchmarks/repositories.py --update-docs` writes this table. -->"
END = "<!-- end of the table -->"
_LONGEST_CAUSE = 240


def render(scores: Sequence[Score]) -> str:
    groups = {
        "All": list(scores),
        "By rules alone": [one for one in scores if not one.needed_agent],
        "With the agent": [one for one in scores if one.needed_agent],
        "Held out": [one for one in scores if one.entry.held_out],
    }
    totals = [_totals(name, group) for name, group in groups.items() if group]
    columns = ["Repository", "Shape", "Its CI's tests", "Ours", "Checks run", "Test plant"]
    return "\n\n".join(
        [
            _table(["Repositories", "Right", "Missed, and said so", "Missed otherwise"], totals),
            _table([*columns, "Lint plant", "Result"], [_row(one) for one in scores]),
        ]
    )


def write_into(page: Path, scores: Sequence[Score]) -> None:
    before, start, rest = page.read_text(encoding="utf-8").partition(START)
    _, end, after = rest.partition(END)
    if not (start and end):
        raise click.ClickException(f"{page} needs the line {START}, and later {END}")
    page.write_text(f"{before}{START}\n\n{render(scores)}\n\n{END}{after}", encoding="utf-8")


def _totals(name: str, group: list[Score]) -> list[str]:
    right, named = sum(one.is_right for one in group), sum(one.is_named_miss for one in group)
    share = f"{right} of {len(group)} ({right / len(group):.0%})"
    return [name, share, str(named), str(len(group) - right - named)]


def _row(score: Score) -> list[str]:
    entry, cause = score.entry, "; ".join(score.misses)
    wanted = " to ".join(map(str, dict.fromkeys(entry.passed or ["exit 0"])))
    run = sum(state == "runs" for state in score.checks.values())
    result = "Right" if score.is_right else "**Miss**"
    result += ", with the agent" * score.needed_agent
    if cause:
        result += f": {cause[:_LONGEST_CAUSE]}{'…' * (len(cause) > _LONGEST_CAUSE)}"
    return [
        f"[{entry.name}]({entry.address}/tree/{entry.commit[:10]}){' (held out)' * entry.held_out}",
        entry.shape,
        f"{wanted}, {entry.runners}",
        score.tests,
        f"{run} of {len(entry.checks)}" if entry.checks else "none in its CI",
        score.test_plant,
        score.lint_plant,
        result,
    ]


def _table(head: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(_cell, cells))} |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")
