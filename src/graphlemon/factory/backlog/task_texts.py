"""A task's text: its author's words, unchanged, and what the Planner adds to them."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from graphlemon.factory.backlog.backlog import Contents, Part
from graphlemon.factory.backlog.division import Division, DrawnTask
from graphlemon.text import listed


def text_of(
    task: DrawnTask, division: Division, contents: Contents, builders: Mapping[int, Sequence[str]]
) -> str:
    """`builders` has the titles of the tasks that build each part."""

    def quoted(numbers: Iterable[int]) -> str:
        return "\n\n".join(_with_headings([contents.parts[n - 1] for n in sorted({*numbers})]))

    divided = {number for number in task.parts if len(builders[number]) > 1}
    others = [repr(one) for n in sorted(divided) for one in builders[n] if one != task.title]
    background = {*task.context, *division.for_all} - {*task.parts, *task.duplicates}
    brief = "From the plan of the backlog that this task is part of:\n", task.brief
    if _is_one_item(task, contents, builders):
        item = contents.parts[task.parts[0] - 1]
        sections = [
            ("", item.text),
            ("The author listed this under: ", " > ".join(item.headings)),
            brief,
        ]
    else:
        sections = [
            ("", task.title),
            ("The author asks for all of this:\n\n", quoted({*task.parts} - divided)),
            brief,
            (
                "Of the following, this task is asked only for the share that is described above. "
                f"Other tasks build the rest: {listed([*dict.fromkeys(others)])}.\n\n",
                quoted(divided),
            ),
        ]
    sections += [
        ("The author also asked for it in these words:\n\n", quoted(task.duplicates)),
        ("All the tasks of this backlog keep to the following.\n", division.conventions),
        ("Other tasks come from the same file, so leave it as it is: ", contents.file or ""),
        (
            "What follows is background, from the same author. Its rules bind this task too. The "
            "features that it describes exist already or are other tasks', so build none.\n\n",
            quoted(background),
        ),
    ]
    return "\n\n".join(lead + words.strip() for lead, words in sections if words.strip())


def _is_one_item(
    task: DrawnTask, contents: Contents, builders: Mapping[int, Sequence[str]]
) -> bool:
    """Whether it is one whole item or issue, whose words then speak for themselves."""
    if len(task.parts) != 1:
        return False
    return contents.parts[task.parts[0] - 1].title is not None and len(builders[task.parts[0]]) == 1


def _with_headings(parts: list[Part]) -> Iterator[str]:
    last: list[str] = []
    for part in parts:
        if part.headings != last:
            labels = [one for one in part.headings[-1:] if one.endswith(":")]
            titles = part.headings[: len(part.headings) - len(labels)]
            yield from [f"## {' > '.join(titles) or 'Under no heading'}", *labels]
        last = part.headings
        if part.title is None or part.issue:
            yield part.text
        else:
            marker = f"{part.number or '-'} "
            yield marker + textwrap.indent(part.text, " " * len(marker)).lstrip()
