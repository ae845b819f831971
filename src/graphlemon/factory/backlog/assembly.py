"""From the Planner's answer to a plan in which every part of the backlog has its place."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import count

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.factory.backlog.backlog import Contents
from graphlemon.factory.backlog.division import Division, DrawnQuestion, DrawnTask
from graphlemon.factory.backlog.plan import BacklogPlan, LeftOut, PlannedTask, Question, require_few
from graphlemon.factory.backlog.task_texts import text_of
from graphlemon.text import first_line, listed

_SOURCE = "The plan"
_MOST_MISTAKES = 30


def assembled(contents: Contents, division: Division) -> BacklogPlan:
    """Raises `BadInput` with the answer's mistakes, in words for the Planner."""
    if contents.is_one_task:
        (part,) = contents.parts
        whole = PlannedTask(title=part.title or contents.title, text=part.text, issue=part.issue)
        asked = [_question(one, whole.title) for one in division.questions]
        return BacklogPlan(tasks=[whole], questions=asked)
    _refuse(_misplaced(contents, division))
    tasks = _titled(contents, _with_unnamed_items(contents, division))
    require_few(len(tasks), _SOURCE)
    return _Assembly(contents, division, tasks).plan()


def _refuse(mistakes: Iterator[str] | list[str]) -> None:
    if found := [*dict.fromkeys(mistakes)]:
        raise BadInput("\n".join(found[:_MOST_MISTAKES]))


def _places_nothing(division: Division) -> bool:
    return not (division.tasks or division.for_all or division.left_out)


def _unplaced(contents: Contents, division: Division) -> list[int]:
    """An item that is another task's `context` still has to be built."""
    placed = {*division.for_all, *(one.part for one in division.left_out)}
    placed |= {number for task in division.tasks for number in (*task.parts, *task.duplicates)}
    read = {number for task in division.tasks for number in task.context}
    return [
        number
        for number, part in enumerate(contents.parts, 1)
        if number not in placed and not (part.title is None and number in read)
    ]


def _misplaced(contents: Contents, division: Division) -> Iterator[str]:
    parts, tasks = dict(enumerate(contents.parts, 1)), division.tasks
    built = Counter(number for task in tasks for number in {*task.parts})
    repeated = [number for task in tasks for number in task.duplicates]
    unused = [one.part for one in division.left_out]
    read = [*division.for_all, *(number for task in tasks for number in task.context)]
    if unknown := {*built, *repeated, *unused, *read} - parts.keys():
        yield f"There is no part {_numbers(unknown)}. They are numbered 1 to {len(parts)}."
        return
    if twice := [n for n, times in Counter([*built, *repeated, *unused]).items() if times > 1]:
        yield f"Part {_numbers(twice)}: a part is built, a duplicate or left out, and only one."
    if issues := [n for n in division.for_all if parts[n].issue and n not in built]:
        yield f"Part {_numbers(issues)}: an issue needs a task, or a reason in `left_out`."
    prose = {number for number, part in parts.items() if part.title is None}
    unplaced = set[int]() if _places_nothing(division) else {*_unplaced(contents, division)}
    # In a specification, an item that was overlooked is more likely a detail than a task.
    if missing := unplaced if prose & built.keys() else unplaced & prose:
        yield (
            f"Part {_numbers(missing)} has no place. Put each in a task's `parts`, in `for_all` or "
            "in `left_out`. Only for prose is a task's `context` enough. Once a task builds prose, "
            "no item becomes a task by itself."
        )
    for index, task in enumerate(tasks, 1):
        name, is_divided = f"Entry {index} of `tasks`", any(built[n] > 1 for n in task.parts)
        if not task.title.strip() and (is_divided or len({*task.parts} - prose) != 1):
            yield f"{name} needs a `title`, since it is not one whole item."
        if not task.brief.strip() and (is_divided or not task.parts):
            yield f"{name} needs a `brief` that says which share of the work is its own."
        if len(issues := [n for n in {*task.parts} if parts[n].issue]) > 1:
            yield f"{name} builds the issues in parts {_numbers(issues)}. Give each its own task."
    titles = Counter(_one_line(task.title) for task in tasks)
    for title in (title for title, times in titles.items() if title and times > 1):
        yield f"Several tasks have the title {title!r}. Give each its own."


def _with_unnamed_items(contents: Contents, division: Division) -> list[DrawnTask]:
    """They keep the author's order. If there are none, the Planner's holds."""
    unplaced = _unplaced(contents, division)
    prose = [number for number in unplaced if contents.parts[number - 1].title is None]
    added = [DrawnTask(parts=[number]) for number in unplaced if number not in prose]
    if prose:
        title = first_line(contents.parts[prose[0] - 1].text) if added else contents.title
        added.append(DrawnTask(parts=prose, title=title))
    tasks = [*division.tasks, *added]
    return sorted(tasks, key=lambda task: min(task.parts, default=0)) if added else tasks


def _titled(contents: Contents, tasks: list[DrawnTask]) -> list[DrawnTask]:
    """Items may begin alike, and are then numbered."""
    taken, titled = {_one_line(task.title) for task in tasks}, []
    for task in tasks:
        parts = sorted({*task.parts})
        if not (title := _one_line(task.title)):
            stem = next(filter(None, (contents.parts[n - 1].title for n in parts)), "Untitled")
            tries = (f"{stem} ({n})" if n > 1 else stem for n in count(1))
            taken.add(title := next(one for one in tries if one not in taken))
        titled.append(task.model_copy(update={"title": title, "parts": parts}))
    return titled


class _Assembly:
    def __init__(self, contents: Contents, division: Division, tasks: list[DrawnTask]) -> None:
        self.contents, self.division, self.tasks = contents, division, tasks
        self.titles = [task.title for task in tasks]
        self.builders: dict[int, list[str]] = defaultdict(list)
        self.mistakes: list[str] = []
        for task in tasks:
            for number in (*task.parts, *task.duplicates):
                self.builders[number].append(task.title)

    def plan(self) -> BacklogPlan:
        tasks = [self._planned(task) for task in self.tasks]
        questions = [asked for one in self.division.questions for asked in self._asked(one)]
        if self.division.for_all and not tasks:
            self.mistakes.append("There is no task to read `for_all`. Add one, or leave those out.")
        _refuse(self.mistakes)
        left_out = [*self.contents.left_out, *self._left_out()]
        plan = BacklogPlan(tasks=tasks, questions=questions, left_out=left_out).checked(_SOURCE)
        return plan.model_copy(update={"tasks": self._closing_issues(tasks)})

    def _planned(self, task: DrawnTask) -> PlannedTask:
        named = (
            one for name in task.after for one in self._named(name, f"{task.title!r} is after")
        )
        after = [title for title in dict.fromkeys(named) if title != task.title]
        text = text_of(task, self.division, self.contents, self.builders)
        return PlannedTask(title=task.title, text=text, after=after)

    def _asked(self, question: DrawnQuestion) -> list[Question]:
        titles = self._named(question.about, "A question is about")
        if len(titles) > 1:
            fix = "Give the title of the first task that needs the answer."
            self.mistakes.append(
                f"A question is about part {question.about}, which is divided. {fix}"
            )
        return [_question(question, title) for title in titles]

    def _named(self, name: int | str, place: str) -> list[str]:
        if isinstance(name, str) and (title := _one_line(name)) in self.titles:
            return [title]
        if isinstance(name, str) and not name.isdecimal():
            fix = did_you_mean(name, self.titles) or " Give a task's title or a part's number."
            self.mistakes.append(f"{place} {name[:100]!r}, which is no task's title.{fix}")
            return []
        if not (titles := self.builders.get(int(name), [])):
            self.mistakes.append(f"{place} part {name}, which no task builds.")
        return titles

    def _left_out(self) -> Iterator[LeftOut]:
        reasons = {one.part: one.reason for one in self.division.left_out}
        for task in self.tasks:
            covered = f"It is a duplicate of {task.title!r}, which is given its words too."
            reasons |= dict.fromkeys(task.duplicates, covered)
        for number, reason in sorted(reasons.items()):
            part = self.contents.parts[number - 1]
            text = f"Issue {part.issue}: {part.text}" if part.issue else part.text
            yield LeftOut(text=text, reason=reason)

    def _closing_issues(self, tasks: list[PlannedTask]) -> list[PlannedTask]:
        """Of the tasks that divide an issue, the last closes it, and comes after all the others."""
        by_title = {task.title: task for task in tasks}
        for number in sorted({number for task in self.tasks for number in task.parts}):
            if issue := self.contents.parts[number - 1].issue:
                needs = {title: task.after for title, task in by_title.items()}
                order = [*TopologicalSorter(needs).static_order()]
                *others, last = sorted(self.builders[number], key=order.index)
                after = [*dict.fromkeys([*needs[last], *others])]
                by_title[last] = by_title[last].model_copy(update={"issue": issue, "after": after})
        return [*by_title.values()]


def _question(drawn: DrawnQuestion, title: str) -> Question:
    assumption = (drawn.assumption or "").strip() or None
    return Question(task=title, question=drawn.question, assumption=assumption)


def _one_line(title: str) -> str:
    return " ".join(title.split())


def _numbers(numbers: set[int] | list[int]) -> str:
    return listed([str(number) for number in sorted(numbers)], 200)
