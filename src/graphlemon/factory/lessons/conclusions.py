"""What the reader of corrections answers, and how much of that the store is given."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence

from pydantic import BaseModel, Field

from graphlemon.errors import BadInput
from graphlemon.factory.artifacts import Artifact
from graphlemon.factory.lessons.lesson import MOST_CHARACTERS, MOST_PATHS, Lesson, Source, words_of
from graphlemon.factory.lessons.loosening import loosens_a_gate
from graphlemon.factory.lessons.own_words import QUOTED
from graphlemon.factory.lessons.store import Lessons
from graphlemon.factory.sealed_text import WITHHELD
from graphlemon.redaction import HIDDEN, Secrets, secrets_written_in

MOST_AT_ONCE = 5

_LIKE_A_KEY = re.compile(r"(?=[^\W_]*\d)(?=[^\W_]*[a-zA-Z])[a-zA-Z0-9]{20,}")


class Taught(Artifact):
    text: str = Field(max_length=MOST_CHARACTERS, description="What to do, and when.")
    paths: list[str] = Field(
        max_length=MOST_PATHS,
        description="Whose change should bring it to mind, as lines of a .gitignore.",
    )
    corrections: list[int] = Field(description="The numbers of those that teach it.")
    needs: list[str] = Field(
        default=[], max_length=3, description="Files or folders without which it is void."
    )
    same_as: list[str] = Field(default=[], description="Ids of present lessons that say the same.")


class Contradicted(Artifact):
    lesson: str = Field(description="Its id.")
    correction: int = Field(description="The number of the one that contradicts it.")


class Conclusions(Artifact):
    lessons: list[Taught] = Field(default=[], max_length=MOST_AT_ONCE)
    contradicted: list[Contradicted] = []


class Kept(BaseModel):
    """What a reading has changed. It has no refused lesson's words, which may be sealed."""

    read: list[str] = []
    added: list[str] = []
    merged: list[str] = []
    lapsed: list[str] = []
    refused: list[str] = []
    failed: str = ""


async def why_unfit(
    taught: Taught, secrets: Secrets, unsealed: Callable[[str], Awaitable[str]]
) -> str | None:
    """Judges a lesson by its words alone. `unsealed` cuts held-back tests out of a text."""
    whole = "\n".join([taught.text, *taught.paths, *taught.needs])
    if HIDDEN in secrets_written_in(whole).hide(secrets.hide(whole)) or _LIKE_A_KEY.search(whole):
        return "it may hold a secret"
    if WITHHELD in await unsealed(whole):
        return "it names or quotes a held-back test"
    if QUOTED in whole:
        return "it rests on a quotation"
    return "it would loosen a gate" if loosens_a_gate(taught.text) else None


def keep(
    answer: Conclusions, unfit: Sequence[str | None], given: Mapping[int, Source], lessons: Lessons
) -> Kept:
    """`unfit` is `why_unfit` of each lesson, and `given` has the corrections by their numbers."""
    kept, outdated = Kept(read=[one.cites for one in given.values()]), set[int]()
    present = {one.id: one for one in lessons.active()}
    for one in answer.contradicted:
        lesson, source = present.get(one.lesson), given.get(one.correction)
        if lesson is None or source is None:
            kept.refused.append("A contradiction: it names no present lesson or given correction.")
        elif source.at <= lesson.sources[-1].at:
            kept.refused.append(f"A contradiction: {lesson.id} is newer than the correction.")
            outdated.add(one.correction)
        else:
            lessons.lapse(lesson.id, f"It is contradicted by {source.cites}.")
            kept.lapsed.append(lesson.id)
    for number, (taught, why) in enumerate(zip(answer.lessons, unfit, strict=True), 1):
        cited = set(taught.corrections)
        if not (cited and cited <= given.keys()):
            why = why or "it does not cite the corrections that were given"
        elif cited <= outdated:
            why = why or "a newer lesson contradicts its correction"
        try:
            why = why or _store(taught, [given[x] for x in sorted(cited)], lessons, kept)
        except BadInput as error:
            why = str(error).rstrip(".")
        if why:
            kept.refused.append(f"Lesson {number}: {why}.")
    return kept


def _store(taught: Taught, sources: list[Source], lessons: Lessons, kept: Kept) -> str | None:
    """Gives the reason if the lesson is not kept."""
    words = words_of(taught.text)
    alike = [x for x in lessons.all() if x.id in taught.same_as or words_of(x.text) == words]
    twins = sorted((x for x in alike if x.state == "active"), key=lambda x: x.backing, reverse=True)
    if any(one.state == "forgotten" for one in alike):
        return "a person has had it forgotten"
    if any(one.state == "lapsed" and words_of(one.text) == words for one in alike) and (
        {one.id for one in alike} & {*kept.lapsed}
    ):
        return "the same answer says that it is contradicted"
    if not twins:
        added = lessons.add(taught.text, taught.paths, sources, needs=taught.needs)
        kept.added += [added.id] if added else []
        return None if added else "its corrections have given it before"
    first, *others = twins
    # An old correction that is read late must not reword what a newer one has taught.
    text = taught.text if max(one.at for one in sources) > first.sources[-1].at else None
    lessons.merge(first.id, sources, text=text, paths=taught.paths, needs=taught.needs)
    for other in (one for one in others if not _is_by_hand(one)):
        lessons.merge(first.id, other.sources, paths=other.paths)
        lessons.lapse(other.id, f"It is merged into {first.id}.")
    kept.merged.append(first.id)
    return None


def _is_by_hand(lesson: Lesson) -> bool:
    return any(source.kind == "added" for source in lesson.sources)
