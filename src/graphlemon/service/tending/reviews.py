"""A review: which remarks are heard, the run that reads them, and the revision's words."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel, Field, create_model

from graphlemon.factory.artifacts import Artifact
from graphlemon.factory.history import History
from graphlemon.factory.outputs import Planned
from graphlemon.factory.review_diff import review_diff
from graphlemon.forge.markdown import as_shown
from graphlemon.forge.remarks import Remark
from graphlemon.graph.data import Json
from graphlemon.graph.models import Manifest
from graphlemon.journal import Journal, RunRecord
from graphlemon.runs.spec import Source
from graphlemon.service.tending.replies import is_ours, unmarked
from graphlemon.service.tending.state import Thread
from graphlemon.text import first_line, head
from graphlemon.workspace import Store

LONGEST_REVIEW = 80_000
"""The characters of a round's new remarks. In a longer one, each gets an equal share."""
_LONGEST_EARLIER = 1000
_MOST_EARLIER = 10
_HUNK_LINES = 6


class Reading(Artifact):
    change: str = Field(default="", max_length=400, description="One sentence, or empty.")
    answer: str = Field(default="", max_length=900, description="What to post, or empty.")


def unheard(remarks: Sequence[Remark], handled: Collection[str]) -> list[Thread]:
    by_thread: dict[str, list[Remark]] = {}
    for remark in remarks:
        if as_shown(remark.text).strip():
            by_thread.setdefault(remark.thread, []).append(remark)
    found = []
    for said in by_thread.values():
        # An outsider can copy the mark, so it does not make a remark worth showing to an agent.
        kept = [one for one in said if one.by_a_writer]
        new = [one for one in kept if not (one.id in handled or one.settled or is_ours(one))]
        if new:
            earlier = [one for one in kept if one not in new][-_MOST_EARLIER:]
            found.append(Thread(earlier=earlier, new=new, left_out=len(said) - len(kept)))
    return found


def graph_for(threads: Sequence[Thread]) -> Manifest:
    fields: dict[str, Json] = {str(n): (Reading, ...) for n in range(1, len(threads) + 1)}
    schema: type[BaseModel] = create_model("Readings", __base__=Artifact, **fields)
    names = ("plan", "diff", "threads")
    reader = {
        "node_id": "reader",
        "agent": "Say what each of these threads needs, by its number.",
        "profile": "review-reader",
        "role": "reviewer",
        "inputs": {name: f"inputs.{name}" for name in names},
        "output_schema": schema.model_json_schema(),
    }
    return Manifest.model_validate({"inputs": dict.fromkeys(names, True), "nodes": [reader]})


async def inputs_for(
    journal: Journal, task: RunRecord, source: Source, fork: str, threads: Sequence[Thread]
) -> dict[str, Json]:
    """`fork` is the commit at which the pull request left its base."""
    prd, share = History.of(journal.nodes(task.id)).last(Planned).prd, _share(threads)
    assert prd is not None
    described = {
        str(number): {
            **_place(thread),
            "remarks": [
                *(_said(one, _LONGEST_EARLIER) for one in thread.earlier),
                *(_said(one, share) | {"new": True} for one in thread.new),
            ],
            **({"left_out": thread.left_out} if thread.left_out else {}),
        }
        for number, thread in enumerate(threads, 1)
    }
    return {
        "plan": prd.model_dump(include={"title", "summary", "requirements", "assumptions"}),
        "diff": (await review_diff(Store(source.mirror), fork, source.base)).text,
        "threads": described,
    }


def readings_of(run: RunRecord, threads: Sequence[Thread]) -> list[tuple[Thread, Reading]]:
    answer = run.result["reader"]
    return [(one, Reading.model_validate(answer[str(n)])) for n, one in enumerate(threads, 1)]


def request_for(changes: Sequence[tuple[Thread, Reading]]) -> str:
    """The words of the revision. The first line is its title."""
    share, more = _share([thread for thread, _ in changes]), len(changes) - 1
    parts = [f"Review: {first_line(changes[0][1].change, 200)}" + f" (+{more} more)" * bool(more)]
    for number, (thread, reading) in enumerate(changes, 1):
        place = _place(thread)
        where = ", line ".join(str(place[key]) for key in ("path", "line") if key in place)
        lines = [f"{number}. {where}{': ' * bool(where)}{reading.change}"]
        if "code" in place:
            lines.append(f"The diff there, when it was reviewed:\n{_indented(place['code'])}")
        said = [_said(one, _LONGEST_EARLIER) for one in thread.earlier]
        said += [_said(one, share) for one in thread.new]
        lines += [f"{one['by']} wrote:\n{_indented(one['text'])}" for one in said]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def _share(threads: Sequence[Thread]) -> int:
    lengths = [len(one.text) for thread in threads for one in thread.new]
    return LONGEST_REVIEW // (len(lengths) if sum(lengths) > LONGEST_REVIEW else 1) or 1


def _place(thread: Thread) -> dict[str, Json]:
    first = [*thread.earlier, *thread.new][0]
    code = "\n".join(head(line, 200) for line in first.hunk.splitlines()[-_HUNK_LINES:])
    place = {"path": first.path, "line": first.line, "code": code}
    return {key: value for key, value in place.items() if value}


def _said(remark: Remark, length: int) -> dict[str, Json]:
    by = "graphlemon" if is_ours(remark) else remark.author
    said = {"by": by, "text": head(as_shown(unmarked(remark.text)).strip(), length)}
    return said | ({"verdict": remark.verdict} if remark.verdict else {})


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())
