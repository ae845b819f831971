"""A backtest as one HTML file, which runs no script and fetches nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from graphlemon.factory.backtest.records import Attempt, BacktestResult, Case, SideName
from graphlemon.graph.patches import split_patches
from graphlemon.settings import run_folder
from graphlemon.status import embedding
from graphlemon.status.backtests import findings, plot, words
from graphlemon.status.backtests.table import attempts_by_case, table_of
from graphlemon.text import duration, printable

_HERE = Path(__file__).parent
_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_KINDS = {"+": "added", "-": "removed", " ": ""}


class _Line(NamedTuple):
    kind: str
    text: str
    number: int | None = None


class _File(NamedTuple):
    name: str
    lines: list[_Line]


def page_path(home: Path, backtest_id: str) -> Path:
    return run_folder(home, backtest_id) / "backtest.html"


def page_of(result: BacktestResult, title: str) -> str:
    templates = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # What a macro gives is a subclass of str, which must stay one or be escaped twice.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals.update(words=words, findings=findings, plot=plot, duration=duration)
    templates.globals.update(files_of=_files_of)
    style = embedding.licences("inter", "mono")
    style += embedding.style(["css/base.css", "css/parts.css", "css/documents.css"])
    style += (_HERE / "page.css").read_text(encoding="utf-8")
    return templates.get_template("page.html").render(
        title=title,
        result=result,
        table=table_of(result),
        attempts=attempts_by_case(result),
        style=style,
        policy=embedding.policy(style),
        icon=embedding.embedded(embedding.STATIC / "icon.svg"),
    )


def _files_of(case: Case, attempts: Mapping[SideName, Attempt | None]) -> dict[str, list[_File]]:
    """By side, and under "real". Those that most have changed come first, to stand side by side."""
    diffs = {"real": case.real.diff}
    diffs |= {side: x.judgement.change.diff for side, x in attempts.items() if x and x.judgement}
    files = {
        whose: [_File(x["file"], list(_lines(x["text"]))) for x in split_patches(diff, len(diff))]
        for whose, diff in diffs.items()
    }
    changers = Counter(file.name for own in files.values() for file in own)

    def rank(file: _File) -> tuple[bool, int]:
        return file.name in case.test_files, -changers[file.name]

    return {whose: sorted(own, key=rank) for whose, own in files.items()}


def _lines(patch: str) -> Iterator[_Line]:
    number = None
    for line in re.split("\r?\n", patch.rstrip("\n")):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        if number is None and line.startswith(("diff --git ", "index ", "--- ", "+++ ")):
            continue  # The file's heading says as much.
        if number is None or line[:1] not in _KINDS:
            yield _Line("hunk", line)
        elif line.startswith("-"):
            yield _Line("removed", line)
        else:
            yield _Line(_KINDS[line[0]], line, number)
            number += 1
