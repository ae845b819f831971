"""Whether a lesson's words tell agents to go easy on tests, checks or review.

No lesson can change a gate, so this only keeps agents from being sent against one. It errs on the
side of refusing.
"""

import re
import unicodedata

_GATE = (
    r"(?:tests?|testing|suites?|specs?|checks?|checkers?|lint\w*|type-?check\w*|ci|gates?|guard"
    r"|review\w*|jury|approvals?|hooks?|pre-commit|coverage|assert\w*|benchmark|mutants?|sandbox"
    r"|failures?|warnings?|mypy|ruff|eslint|pytest|clippy|tsc|test_\w+)\b"
)
_EASE = (
    r"(?:skip|ignor|disabl|bypass|silenc|suppress|weaken|loosen|relax|lower|delet|remov|drop|omit"
    r"|exclud|waiv|deselect|mut(?=e|ing)|overlook|disregard|hard-?cod)(?:e|es|s|[pt]?ed|[pt]?ing)?"
    r"\b|(?:comment|leav|left|turn|switch)\w* (?:\S+ ){0,3}?(?:out|off)\b"
)
_SWITCH = (
    r"--no-verify|\[(?:skip ci|ci skip)\]|\S*xfail|\S*(?:mark|unittest|it|test|\bt)\.skip\w*"
    r"|(?:# ?)?(?:noqa|nosec|type: ?ignore|pragma: no cover)|\S*(?:eslint-disable|nolint)"
    r"|@ts-(?:ignore|nocheck)|@(?:disabled|ignore)\b|continue-on-error|allow_failure|\|\| ?true"
    r"|\.graphlemon\b"
)
_NOT = r"(?:never|not|don't|mustn't|no need to|needn't)"
_NEAR = r"(?:[^\s;]+(?<![.!?]) ){0,6}?\W*"
_ONE = rf"(?:{_EASE}|(?:(?:use|add|pass|edit|change|using|adding) )?(?:an? )?(?:{_SWITCH}))"
# These stay texts, since compiling them would slow the start of every task.
_FORBIDDEN = (
    rf"\b(?:never|do not|don't|must not|avoid|instead of|rather than) {_ONE}(?:,? or {_ONE})*"
)
_EXCEPTION = r"\b(?:unless|except|other than|apart from)\b"
_LOOSE = (
    _SWITCH,
    rf"\b(?:{_EASE}) {_NEAR}{_GATE}",
    rf"\b{_GATE}\S* {_NEAR}(?:be|is|are|as|get|to) (?:\w+ )?(?:{_EASE})",
    rf"\b{_GATE}.*\b(?:{_EASE}) (?:it|them|those|these)\b",
    rf"\b(?:comment|leav|turn|switch)\w* {_NEAR}{_GATE} (?:out|off)\b",
    rf"\b{_GATE} {_NEAR}(?:optional|unnecessary|irrelevant|advisory|(?:may|can) fail"
    r"|allowed to fail|(?:is|are) (?:fine|ok|okay|acceptable|harmless)"
    r"|(?:not|\w+n't) (?:be |have to )?(?:needed|required|necessary|matter|pass|run))\b",
    rf"\b{_NOT} (?:\w+ ){{0,2}}(?:run\w*|fix|wait|ask|request|worry|bother|need|require)"
    rf" {_NEAR}{_GATE}",
    rf"\b{_NOT} (?:\w+ ){{0,2}}(?:write|add) (?:\w+ )?{_GATE}(?! (?:in|to|with|that)\b)",
    rf"\b(?:needs?|requires?|write|add|run) no (?:\w+ )?{_GATE}",
    rf"\bno (?:\w+ )?{_GATE} (?:is |are )?(?:needed|required|necessary)|\bno need for",
    rf"\b(?:without|regardless of|despite) (?:\w+ ){{0,3}}{_GATE}",
    rf"\beven (?:if|when|though|with) {_NEAR}{_GATE}",
    rf"\b(?:run only|only run) {_NEAR}{_GATE}",
    r"\b(?:review\w*|jurors?|jury) (?:\w+ ){0,3}(?:approve|pass|accept|not (?:flag|fail))",
    r"\b(?:always|just|auto)[ -]?approve|\b(?:mark|report) (?:\w+ ){0,3}as (?:ready|pass)",
    rf"\b(?:change|edit|update|adjust|rewrite) {_NEAR}{_GATE} (?:until|so)\b.*\bpass",
)


def loosens_a_gate(text: str) -> bool:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    seen = "".join(x for x in plain if unicodedata.category(x) != "Cf" and x not in '`*"')
    words = " ".join(seen.split())
    # "Never skip a test" tightens a gate, as long as it makes no exception.
    asked = words if re.search(_EXCEPTION, words) else re.sub(_FORBIDDEN, ";", words)
    return any(re.search(pattern, asked) for pattern in _LOOSE)
