"""A merge's result in words."""

from collections.abc import Iterator
from textwrap import indent

from graphlemon.factory.merging.records import MergeResult
from graphlemon.graph.data import Json
from graphlemon.text import first_line, listed


def in_brief(stored: Json) -> str:
    result = MergeResult.model_validate(stored)
    ids = {"Merged": [x.id for x in result.merged], "Set aside": [x.id for x in result.set_aside]}
    said = [f"{word}: {listed(some)}." for word, some in ids.items() if some]
    return " ".join(said) or "Nothing was merged."


def in_full(stored: Json) -> str:
    return "\n\n".join(_paragraphs(MergeResult.model_validate(stored)))


def _paragraphs(result: MergeResult) -> Iterator[str]:
    for into in dict.fromkeys(one.into for one in result.merged):
        lines = [f"Merged into {into}:"]
        for one in (one for one in result.merged if one.into == into):
            lines.append(f"  {one.id}  {one.commit[:10]}  {first_line(one.title, 70)}")
            if one.resolved:
                lines.append(f"    An agent resolved {listed(one.resolved)}, and another read it.")
        yield "\n".join(lines)
    if not result.merged:
        yield "Nothing was merged."
    for aside in result.set_aside:
        body = f"{aside.reason}\nNext: {aside.command}"
        yield f"Set aside: {aside.id}  {first_line(aside.title, 70)}\n{indent(body, '  ')}"
    if result.left:
        yield "\n".join(["Left:", *(f"  {one.id}  {one.reason}" for one in result.left)])
    times = "once" if result.suite_runs == 1 else f"{result.suite_runs} times"
    if notes := result.notes + [f"The suite ran {times}."] * bool(result.suite_runs):
        yield "\n".join(notes)
