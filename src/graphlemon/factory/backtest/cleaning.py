"""Taking out of a message or an issue what would lead to the solution, or is not the task."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from graphlemon.factory.backtest.changed_files import ChangedFiles
from graphlemon.factory.backtest.linked_issues import CLOSES

COMMIT_ID = re.compile(r"\b[0-9a-f]{7,64}\b")
_BLOCK = re.compile(
    r"(?P<fence>^ {0,3}(?P<mark>`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^ {0,3}(?P=mark).*|\Z))"
    r"|(?P<patch>^(?:diff --git |--- \S.*\n\+\+\+ |@@ -\d).*"
    r"(?:\n+(?:[-+ @\\]|diff |index |\w+ file ).*)*)"
    r"|(?P<indented>^(?: {4}|\t).*(?:\n+(?: {4}|\t).*)*)"
    r"|^.+",
    re.M,
)
_FORGE_URL = r"https?://[^\s)>]+/(?:pulls?|commits?|compare|merge_requests|issues)/[^\s)>]*[\w/]"
_REFERENCE = rf"(?:(?:[\w.-]+/[\w.-]+)?#\d+\b|\bgh-\d+|\b(?:issue|pr) ?#?\d+|<?{_FORGE_URL}>?)"
_LEAD = (
    rf"\b(?:{CLOSES}|refs?|see(?: also)?|related(?: to)?|per|issue|bug|pr)\b:? *(?:issue |bug )?"
)
_REFERENCES = rf"(?:{_LEAD})?{_REFERENCE}(?:(?:,? | ?& | and |,)(?:{_LEAD})?{_REFERENCE})*"
_DROPPED = {
    rf"\[([^\]\n]{{0,200}})\]\({_FORGE_URL}\)": r"\1",
    rf" ?[(\[]{_REFERENCES}[)\]]": "",
    rf"^([-*] )?{_REFERENCES}(?:[:.,]| -|$) *": r"\1",
    rf"[,;.] (?={_LEAD}){_REFERENCES}(?=\.?$)": "",
    rf"<?{_FORGE_URL}>?": "[a link]",
    r"\b(?:PR|pull request) ?#?\d+": "a pull request",
    r" ?\[(?:skip ci|ci skip)\]": "",
}
_FILLER = frozenset(
    """
    a add added adding address addressed addresses addressing adds after again all an and another
    apply as attempt authors broken bug bugfix bugs build bump case cases change changed changelog
    changes chore ci clean cleanup cleanups close closes code comment comments commit docs
    documentation done edit edits error errors failing feat feedback few final first fix fixed fixes
    fixing fixup for from hotfix improvement improvements in initial issue issues it last link lint
    main master merge minor misc more nit nits of on oops per pr previous problem progress pull
    refactor regression release request requested resolve resolves review reviewer reviews small
    some squash stuff suggestion suggestions temp test tests that the things this tmp to try tweak
    tweaks typo typos up update updated updates various version wip with work 修复 修正 更新
    """.split()  # noqa: SIM905
)
# These scripts put no spaces between words, of which most have about two characters.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_][^\s,.:;()'\"`/-]*")


@dataclass(frozen=True)
class Solution:
    """The lines of a commit's code, with no spaces."""

    added: set[str]
    old: set[str]
    names: frozenset[str] = frozenset()
    """What its files define, in lower case."""

    @classmethod
    def of(cls, files: ChangedFiles) -> "Solution":
        old = _squeezed(line for file in files.code for line in file.old.split("\n"))
        tested = _squeezed(line for file in files.tests for line in file.new.split("\n"))
        added = _squeezed(line for file in files.code for line in file.added_lines)
        telling = {
            line
            for line in added - old - tested
            if len(line) >= 8
            and re.search(r"[=(\[{]|^(return|if|raise|throw)", line)
            and not line.startswith(("#", "//", "*", ">>>", "..."))
        }
        names = (one.name.lower() for file in files.code for one in file.after.definitions)
        return cls(telling, old, frozenset(names))

    def is_in(self, block: str) -> bool:
        """Whether the block shows the fix. A reproduction may share a line with it by chance."""
        lines = [x for x in block.split("\n") if re.search(r"\w", x) and not _is_fence(x)]
        bare = [_squeeze(re.sub(r"^\s*(\+|> )", "", line)) for line in lines]
        repeated = [x for x, one in zip(lines, bare, strict=True) if one in self.added]
        known = sum(one in self.old for one in bare) + len(repeated)
        is_patch = any(line.lstrip().startswith("+") for line in repeated)
        return bool(repeated) and (is_patch or len(repeated) > 1 or known * 2 >= len(lines))


def cleaned(text: str, solution: Solution, commit_ids: Collection[str]) -> str:
    def without_ids(text: str) -> str:
        return COMMIT_ID.sub(lambda one: "[a commit]" if one[0] in commit_ids else one[0], text)

    def kept(block: re.Match[str]) -> str:
        is_code = block["fence"] or block["patch"] or block["indented"]
        if solution.is_in(block[0]):
            return "\0"
        return block[0] if is_code else _prose(block[0], solution) or "\0"

    text = re.sub(r"\0\n?", "", _BLOCK.sub(kept, text.replace("\0", "")))
    return re.sub(r"\n{3,}", "\n\n", without_ids(text)).strip()


def _prose(line: str, solution: Solution) -> str:
    line = re.sub(r"`([^`]+)`", lambda x: "…" if _squeeze(x[1]) in solution.added else x[0], line)
    for pattern, replacement in _DROPPED.items():
        line = re.sub(pattern, replacement, line, flags=re.I)
    is_bullet_of_nothing = line.startswith(("* ", "- ")) and not _telling_words(line)
    return "" if is_bullet_of_nothing and not re.search(r"\d", line) else line.rstrip()


def says_something(text: str, names: Collection[str] = (), least: int = 1) -> bool:
    """A word is no filler if it is among the `names` of the changed code, as in "Fix update"."""
    is_garbled = text.count("\ufffd") * 5 > len(text)
    named = {word for word in _WORD.findall(text.lower())[1:] if word in names}
    return len(_telling_words(text) | named) >= least and not is_garbled


def each_once(messages: Iterable[str]) -> str:
    """A pull request's title is often the subject of one of its commits, or in its body."""
    said: dict[str, str] = {}
    for message in messages:
        for part in [message] if "```" in message else re.split(r"\n\n(?=\S)", message):
            said.setdefault(" ".join(re.sub(r"\A[*-] |`|\.\Z", "", part).lower().split()), part)
    return "\n\n".join(said.values())


def _telling_words(text: str) -> set[str]:
    words = _WORD.findall(re.sub(r"\bv\d[\w.]*", "", text.lower()))
    return {word.strip("[]!") for word in words} - _FILLER


def _is_fence(line: str) -> bool:
    return line.lstrip().startswith(("```", "~~~"))


def _squeeze(line: str) -> str:
    return "".join(line.split()).rstrip(";,")


def _squeezed(lines: Iterable[str]) -> set[str]:
    return set(map(_squeeze, lines))
