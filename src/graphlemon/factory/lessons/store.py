"""One repository's lessons, in a memo. Each change is one transaction, so none is lost."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.factory.lessons.keys import key_of, main_checkout
from graphlemon.factory.lessons.lesson import (
    EVERYWHERE,
    Lesson,
    Source,
    checked_paths,
    checked_text,
    id_of,
    joined_paths,
)
from graphlemon.journal.memos import Memos
from graphlemon.redaction import Secrets
from graphlemon.text import head, printable

__all__ = ["Lesson", "Lessons", "Source", "main_checkout", "no_such_lesson"]

MOST_ACTIVE = 200
MOST_INACTIVE = 200
MOST_SOURCES = 20

_ById = dict[str, Lesson]


class Lessons:
    """A scripted task sees the real lessons too, but its changes reach no real task.

    A method that is given a bad text, path or id raises BadInput, and changes nothing.
    """

    def __init__(self, memos: Memos, repo: str, secrets: Secrets, *, scripted: bool) -> None:
        self._memos, self._secrets, self._scripted = memos, secrets, scripted
        self._repo = main_checkout(repo)

    def all(self) -> list[Lesson]:
        """With the lapsed and the forgotten, oldest first."""
        return list(self._seen().values())

    def active(self) -> list[Lesson]:
        return [lesson for lesson in self.all() if lesson.state == "active"]

    def add(
        self,
        text: str,
        paths: Sequence[str],
        sources: Sequence[Source],
        *,
        needs: Sequence[str] = (),
    ) -> Lesson | None:
        """Merges it into any lesson with the same words. With no paths, it bears on all.

        Gives None if these very sources gave a lesson that is forgotten, or this one that lapsed.
        """
        text = checked_text(self._secrets.hide(text))
        new = Lesson(
            id=id_of(text),
            text=text,
            paths=self._checked(paths) or (EVERYWHERE,),
            needs=self._checked(needs),
            sources=self._joined((), sources),
        )
        with self._changing() as lessons:
            twins = (one for one in lessons.values() if new.id in (id_of(one.text), one.id))
            if twin := next(twins, None):
                return self._merge(lessons, twin, new)
            forgotten = [one for one in lessons.values() if one.state == "forgotten"]
            return self._keep(lessons, new) if _is_news(new.sources, forgotten) else None

    def merge(
        self,
        id: str,
        sources: Sequence[Source],
        *,
        text: str | None = None,
        paths: Sequence[str] = (),
        needs: Sequence[str] = (),
    ) -> Lesson | None:
        """Gives a lesson its twin's sources and paths, and `text` as its new words.

        Words that a person added stay. A lapsed or forgotten lesson comes back only for a source
        that it did not have; else this gives None.
        """
        with self._changing() as lessons:
            twin = _called(id, lessons)
            new = Lesson(
                id=id,
                text=checked_text(self._secrets.hide(text)) if text else twin.text,
                paths=self._checked(paths) or twin.paths,
                needs=self._checked(needs),
                sources=self._joined((), sources),
            )
            return self._merge(lessons, twin, new)

    def lapse(self, id: str, why: str) -> Lesson:
        """For a lesson that is contradicted. Whether its code is gone is read from each commit."""
        with self._changing() as lessons:
            if (lesson := _called(id, lessons)).state == "active":
                why = head(printable(" ".join(self._secrets.hide(why).split())), 500)
                lessons[id] = lesson.model_copy(update={"state": "lapsed", "why": why})
            return lessons[id]

    def forget(self, id: str) -> Lesson:
        """A person's word, which holds for real and scripted tasks alike."""
        with self._memos.together():
            real, scripted = self._read(scripted=False), self._read(scripted=True)
            lesson = _called(id, scripted | real)
            change = {"state": "forgotten", "why": ""}
            for lessons, kind in ((real, False), (scripted, True)):
                if id in lessons:
                    lessons[id] = lessons[id].model_copy(update=change)
                    self._write(lessons, scripted=kind)
            return lesson.model_copy(update=change)

    def _merge(self, lessons: _ById, twin: Lesson, new: Lesson) -> Lesson | None:
        if twin.state != "active" and not _is_news(new.sources, [twin]):
            return None
        stands = twin.state == "active"
        merged = Lesson(
            id=twin.id,
            text=twin.text if _is_added(twin.sources) and not _is_added(new.sources) else new.text,
            paths=joined_paths(twin.paths, new.paths) if stands else new.paths,
            needs=() if _is_added([*twin.sources, *new.sources]) else new.needs or twin.needs,
            sources=self._joined(twin.sources, new.sources),
        )
        return self._keep(lessons, merged)

    def _keep(self, lessons: _ById, lesson: Lesson) -> Lesson | None:
        """With no room, the drawn lesson with the least backing lapses, which may be this one."""
        lessons[lesson.id] = lesson.model_copy(update={"scripted": self._scripted})
        active = [one for one in lessons.values() if one.state == "active"]
        if len(active) > MOST_ACTIVE:
            least = min(active, key=lambda one: one.backing)
            if _is_added(least.sources):
                raise BadInput(
                    f"This repository has {MOST_ACTIVE} lessons that people added, the most. "
                    "Run `graphlemon lessons forget ID` for one, or export some to AGENTS.md first."
                )
            why = f"{MOST_ACTIVE} others have more backing."
            lessons[least.id] = least.model_copy(update={"state": "lapsed", "why": why})
        return lessons[lesson.id]

    def _checked(self, paths: Sequence[str]) -> tuple[str, ...]:
        if any(self._secrets.hide(path) != path for path in paths):
            raise BadInput("A lesson's path holds a secret. Name its folder instead.")
        return checked_paths(paths)

    def _joined(self, old: Sequence[Source], new: Sequence[Source]) -> tuple[Source, ...]:
        """Past the limit, the latest stay, and a person's own."""
        assert new, "a lesson cites its source"
        hidden = (one.model_copy(update={"cites": self._secrets.hide(one.cites)}) for one in new)
        found = {one.key: one for one in (*old, *hidden)}.values()
        kept = sorted(found, key=lambda one: (one.kind == "added", one.at))[-MOST_SOURCES:]
        return tuple(sorted(kept, key=lambda one: one.at))

    @contextmanager
    def _changing(self) -> Iterator[_ById]:
        with self._memos.together():
            before = self._seen()
            yield (after := dict(before))
            mark = {"scripted": self._scripted}
            changed = {k: v.model_copy(update=mark) for k, v in after.items() if v != before.get(k)}
            self._write(self._read(scripted=self._scripted) | changed, scripted=self._scripted)

    def _seen(self) -> _ById:
        real = self._read(scripted=False)
        # What a script made of a lesson gives way to a real source that came later.
        own = self._read(scripted=True).items() if self._scripted else ()
        return real | {id: one for id, one in own if not _is_later(real.get(id), one)}

    def _read(self, *, scripted: bool) -> _ById:
        lessons = map(
            Lesson.model_validate, self._memos.get(key_of(self._repo, scripted=scripted)) or ()
        )
        return {lesson.id: lesson for lesson in lessons}

    def _write(self, lessons: _ById, *, scripted: bool) -> None:
        # The forgotten are dropped last, since they keep a lesson from being drawn again.
        inactive = [one for one in lessons.values() if one.state != "active"]
        inactive.sort(key=lambda one: (one.state == "forgotten", one.sources[-1].at))
        dropped = {one.id for one in inactive[:-MOST_INACTIVE]}
        kept = [one.model_dump(mode="json") for one in lessons.values() if one.id not in dropped]
        self._memos.set(key_of(self._repo, scripted=scripted), kept or None)


def _is_added(sources: Sequence[Source]) -> bool:
    return any(source.kind == "added" for source in sources)


def _is_later(lesson: Lesson | None, other: Lesson) -> bool:
    return lesson is not None and lesson.sources[-1].at > other.sources[-1].at


def _is_news(sources: Sequence[Source], lessons: Sequence[Lesson]) -> bool:
    known = {source.key for lesson in lessons for source in lesson.sources}
    return _is_added(sources) or any(source.key not in known for source in sources)


def _called(id: str, lessons: _ById) -> Lesson:
    if id not in lessons:
        raise no_such_lesson(id, lessons)
    return lessons[id]


def no_such_lesson(id: str, known: Iterable[str]) -> BadInput:
    return BadInput(
        f"This repository has no lesson '{printable(head(id, 40))}'."
        f"{did_you_mean(id[:40], known)} `graphlemon lessons` lists their ids."
    )
