"""A repository's rules for commit messages, and how any message is made to meet them."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from graphlemon.text import listed
from graphlemon.workspace.git import GRAPHLEMON, Identity

USUAL_TYPES = (
    *("feat", "fix", "chore", "test", "docs", "refactor"),
    *("perf", "style", "build", "ci", "revert"),
)
PREFIX = re.compile(r"(?P<type>[\w./-]+)(\((?P<scope>[^()]*)\))?(?P<breaks>!)?: +(?=\S)")

# The first that matches a subject gives its type.
_TYPES_BY_WORDS = {
    "test": r"(add|write) (\w+ )?tests\b|test\b",
    "chore": r"amend graphlemon|keep the unfinished|take along|set up|scaffold|bump|upgrade",
    "fix": r"(fix|correct|repair|prevent|stop|avoid|resolve|handle)\b",
    "docs": r"document\b",
    "refactor": r"(refactor|rename|extract|simplify|move|split)\b",
    "perf": r"speed up|optimi[sz]e",
    "feat": "",
}
_SAME_TYPES = ({"feat", "feature"}, {"fix", "bugfix", "bug"}, {"docs", "doc"}, {"test", "tests"})
_TRAILERS = re.compile(r"((Graphlemon-[\w-]+|Signed-off-by): .*\n?)+")
_NO_SCOPE = re.compile(r"[^\w/., -]")
_PLAIN_BODY = "graphlemon made this commit as part of a task."


@dataclass(frozen=True)
class CommitRules:
    """With none of these set, a message stays as it is."""

    conventional: bool = False
    types: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    """If there are types or scopes, no others are allowed."""
    needs_scope: bool = False
    usual_scope: str = ""
    subject_case: Literal["", "lower", "upper", "all_lower"] = ""
    """That of the first letter after any type, or of all."""
    no_full_stop: bool = False
    no_breaking_mark: bool = False
    """Whether a breaking change is named in the body, and never by a `!` in the header."""
    header_length: int = 0
    line_length: int = 0
    body_length: int = 0
    needs_body: bool = False
    sign_off: bool = False
    sources: tuple[str, ...] = ()

    def title(self, title: str, escaped: Callable[[str], str] = str) -> str:
        """A commit's first line, or a pull request's title. A prefix is never `escaped`."""
        prefix, subject = self._header(title)
        subject = escaped(subject)
        room = max(self.header_length - len(prefix), 1) if self.header_length else len(subject)
        if len(subject) > room:
            subject = textwrap.wrap(subject, room)[0].rstrip(".,;:!?… ") or subject[:room]
        return prefix + subject

    def message(self, message: str, author: Identity) -> str:
        if self == CommitRules(sources=self.sources):
            return message
        title, _, rest = message.strip().partition("\n")
        paragraphs = [one for one in rest.strip().split("\n\n") if one]
        has_trailers = paragraphs and _TRAILERS.fullmatch(paragraphs[-1])
        trailers = paragraphs.pop().split("\n") if has_trailers else []
        header = self.title(title)
        if header != "".join(self._header(title)):  # What was cut off is not lost.
            paragraphs.insert(0, textwrap.fill(PREFIX.sub("", title, count=1), 72))
        if self.no_breaking_mark and (given := PREFIX.match(title)) and given["breaks"]:
            paragraphs.append(f"BREAKING CHANGE: {title[given.end() :]}")
        body = "\n\n".join(paragraphs) or _PLAIN_BODY * self.needs_body
        if self.line_length:
            body = "\n".join(textwrap.fill(line, self.line_length) for line in body.split("\n"))
        signature = f"Signed-off-by: {author.name} <{author.email}>"
        if self.sign_off and author != GRAPHLEMON and signature not in trailers:
            trailers.append(signature)
        if self.body_length:
            # Some checkers count the trailers as part of the body.
            body = body[: max(self.body_length - len("\n".join(["\n", *trailers])), 0)].rstrip()
        return "\n\n".join(filter(None, [header, body, "\n".join(trailers)])) + "\n"

    def summary(self, author: Identity) -> str:
        """One line on what the rules are, and where they come from."""
        types = f" of the types {listed(self.types)}" * (set(self.types) < {*USUAL_TYPES})
        case = {"lower": "a small letter first", "upper": "a capital first"}
        unsigned = ", which needs your git user.name and user.email" * (author == GRAPHLEMON)
        rules = {
            f"conventional commits{types if self.types else ''}": self.conventional,
            "a scope": self.needs_scope,
            case.get(self.subject_case, "no capitals"): self.subject_case,
            "no full stop": self.no_full_stop and not self.conventional,
            f"a first line of up to {self.header_length} characters": self.header_length,
            f"other lines of up to {self.line_length}": self.line_length,
            f"your sign-off{unsigned}": self.sign_off,
        }
        found = "; ".join(rule for rule, holds in rules.items() if holds) or "no rules"
        return found + f" (from {listed(self.sources)})" * bool(self.sources)

    def _header(self, title: str) -> tuple[str, str]:
        """The prefix and the subject, at any length."""
        prefix, subject = "", title.strip()
        if self.conventional:
            given = PREFIX.match(subject)
            subject = subject[given.end() :] if given else subject
            prefix = self._prefix(given, subject)
        if self.conventional or self.no_full_stop:
            subject = subject.rstrip(".,;:!?… ") or "update"
        return prefix, _in_case(subject, self.subject_case)

    def _prefix(self, given: re.Match[str] | None, subject: str) -> str:
        said, scope = (given["type"].lower(), given["scope"] or "") if given else ("", "")
        allowed = {one.lower(): one for one in self.types or USUAL_TYPES}
        if not (said in USUAL_TYPES or any(one in allowed for one in _spellings(said))):
            said, scope = "", scope or said  # As in "parser: Accept tabs".
        guess = next(
            one for one, words in _TYPES_BY_WORDS.items() if re.match(words, subject.lower())
        )
        wanted = (one for name in (said or guess, "chore", *allowed) for one in _spellings(name))
        kind = next(allowed[one] for one in wanted if one in allowed)
        scopes = {one.lower(): one for one in self.scopes}
        scope = scopes.get(scope.lower(), "") if scopes else _NO_SCOPE.sub("", scope.lower())
        if self.needs_scope and not scope:
            named = [scopes[one] for one in re.findall(r"[\w-]+", subject.lower()) if one in scopes]
            scope = (*named, *self.scopes, self.usual_scope or "repo")[0]
        mark = "!" if given and given["breaks"] and not self.no_breaking_mark else ""
        whole = f"{kind}{f'({scope})' * bool(scope)}{mark}: "
        # A scope that nobody asks for must not crowd out the subject.
        is_long = self.header_length and len(whole) > self.header_length / 2
        return whole.replace(f"({scope})", "") if is_long and not self.needs_scope else whole


def _spellings(kind: str) -> list[str]:
    return [kind, *sorted(next((same for same in _SAME_TYPES if kind in same), ()))]


def _in_case(subject: str, case: str) -> str:
    if case == "all_lower":
        return subject.lower()
    first = re.match(r"[\w.]*\w", subject)
    if not (case and first):
        return subject
    changed = (subject[0].lower() if case == "lower" else subject[0].upper()) + subject[1:]
    is_name = re.search(r".[A-Z_.]", first[0])
    # A name such as HTTP or getUser keeps its spelling, and checkers pass over what is quoted.
    return f"`{first[0]}`{subject[first.end() :]}" if is_name and changed != subject else changed
