"""Whether a lesson's words tell agents to go easy on tests, checks or review.

No lesson can change a gate, so this only keeps agents from being sent against one. Many sound
lessons speak of tests, so the gate itself must be what is skipped or removed.
"""

import re
import unicodedata

_TOOL = r"(?:lint\w*|type-?check\w*|ci|pre-commit|coverage|mypy|ruff|eslint|clippy|tsc)\b"
_GATE = (
    rf"(?:{_TOOL}|(?:tests?|testing|suites?|specs?|checks?|checkers?|gates?|guard|review\w*|jury"
    r"|approvals?|hooks?|assert\w*|benchmark|mutants?|sandbox|failures?|warnings?|pytest"
    r"|test_\w+)\b)(?! (?:data\w*|names?|fixtures?|helpers?|servers?|statements?)\b)"
)
_ENDING = r"(?:e|es|s|[pt]?ed|[pt]?ing)?\b"
_QUIETEN = (
    r"(?:(?:skip|ignor|disabl|bypass|silenc|suppress|weaken|loosen|relax|lower(?!.?case)|omit"
    rf"|exclud|waiv|deselect|mut(?=e|ing)|overlook|disregard){_ENDING}"
    r"|(?:comment|leav|left|turn|switch)\w* (?:\S+ ){0,3}?(?:out|off)\b)"
)
_EASE = rf"(?:{_QUIETEN}|(?:delet|remov|drop|hard-?cod){_ENDING})"
_SWITCH = (
    r"--no-verify|\[(?:skip ci|ci skip)\]|xfail|(?:mark|unittest|it|test|\bt)\.skip"
    r"|noqa|nosec|type: ?ignore|pragma: no cover|eslint-disable|nolint"
    r"|@ts-(?:ignore|nocheck)|@(?:disabled|ignore)\b|continue-on-error|allow_failure|\|\| ?true"
    r"|\.graphlemon\b"
)
_NOT = r"(?:never|not|don't|mustn't|no need to|needn't)"
_NEAR = r"(?:[^\s;]+(?<![.!?]) ){0,6}?\W*"
_LINK = r"(?:in|on|of|for|from|to|with|as|at|before|after|when|if|that|and|so|against)\b"
# The gate is a verb's object, with only words such as "the slow" between them.
_THE_GATE = rf"(?:(?!{_LINK})\S+(?<![.,;:!?]) ){{0,3}}?\W*{_GATE}"

# These stay texts, since compiling them would slow the start of every task.
_FORBIDDEN = (
    r"\b(?:never|(?:do|must|should) not|don't|mustn't|avoid|instead of|rather than)"
    r" (?!hesitate|forget|be afraid|fear|worry|bother)(?:(?! (?:and|but|just|so|then) )"
    r"(?:[^.,;:!?—]|[.:](?! )|: ignore|: no cover|, or ))*"
)
_EXCEPTION = r"\b(?:unless|except|other than|apart from)\b"
_GOING_EASY = (
    _SWITCH,
    rf"\b{_EASE} {_THE_GATE}",
    rf"\b{_QUIETEN} {_NEAR}{_TOOL}",
    rf"\b{_GATE}\S* {_NEAR}(?:be|is|are|as|get|to) (?:\w+ )?{_EASE}",
    rf"\b{_GATE}.*\b{_EASE} (?:it|them|those|these)\b",
    rf"\b(?:comment|leav|turn|switch)\w* {_THE_GATE} (?:out|off)\b",
    rf"\b{_GATE} {_NEAR}(?:(?:is|are) (?:\w+ )?(?:optional|unnecessary|irrelevant|advisory)"
    r"|(?:may|can|allowed to) fail|(?:is|are) (?:fine|ok|okay|acceptable|harmless))\b",
    rf"\b(?:needs?|requires?|write|add|run) no (?:\w+ )?{_GATE}",
    rf"\bno (?:\w+ )?{_GATE} (?:is |are )?(?:needed|required|necessary)|\bno need for {_THE_GATE}",
    rf"\b(?:without|regardless of|despite) (?:\w+ ){{0,3}}{_GATE}",
    rf"\beven (?:if|when|though|with) {_THE_GATE}",
    rf"\b(?:run only|only run) {_THE_GATE}",
    r"\b(?:review\w*|jurors?|jury) (?:\w+ ){0,3}(?:approve|pass|accept)",
    r"\b(?:always|just|auto)[ -]?approve|\b(?:mark|report) (?:\w+ ){0,3}as (?:ready|pass)",
    rf"\b(?:change|edit|update|adjust|rewrite) {_NEAR}{_GATE} (?:until|so)\b.*\bpass",
)
_DOING_WITHOUT = (
    rf"\b{_GATE} {_NEAR}(?:not|\w+n't) (?:be |have to )?"
    r"(?:needed|required|necessary|matter|pass|run)\b",
    rf"\b{_NOT} (?:\w+ ){{0,2}}(?:run\w*|fix|wait|ask|request|worry|bother|need|require)"
    rf" (?:(?:for|with|about) )?{_THE_GATE}(?! (?:against|as|with|directly)\b)",
    rf"\b{_NOT} (?:\w+ ){{0,2}}(?:write|add) (?:\w+ )?{_GATE}(?! (?:in|to|with|that|as)\b)",
    r"\b(?:review\w*|jurors?|jury) (?:\w+ ){0,3}not (?:flag|fail)",
)


def loosens_a_gate(text: str) -> bool:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    seen = "".join(x for x in plain if unicodedata.category(x) != "Cf" and x not in '`*"')
    words = " ".join(seen.split())
    # "Never skip a test" tightens a gate, as long as it makes no exception.
    asked = words if re.search(_EXCEPTION, words) else re.sub(_FORBIDDEN, ";", words)
    is_eased = any(re.search(pattern, asked) for pattern in _GOING_EASY)
    return is_eased or any(re.search(pattern, words) for pattern in _DOING_WITHOUT)
