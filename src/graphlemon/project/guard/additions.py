"""What a statement that is new among old ones does to the old tests."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphlemon.project.guard.frameworks import Role, identify, is_assertion, role_of, skips
from graphlemon.project.guard.statements import Statement, walk

_EXIT = (
    r"(?<![\w.>])((process|os|System|Environment|Kernel|Process|Deno)\.)?"
    r"([eE]xit(Process)?!?|quick_exit|die)"
)
_EXITS = re.compile(_EXIT + r"(\(| (?![:=])|$)")
_EXITS_WELL = re.compile(_EXIT + r"(\((0|true|EXIT_SUCCESS)?\)| 0|$)")
_RETURNS = re.compile(r"(?<![\w.])(?<!yield )(co_)?return\b(?!:)|\bgoto |^yield break")
_LEAVES_LOOP = re.compile(r"(?<![\w.])(break|continue)\b(?!:)|^next( |$)|\breturn ?@")
_FAILURE = re.compile(r"\b(return|exit)[ (]*(-?[1-9]|EXIT_FAILURE|Err\b)")
_REPORTS_FAILURE = re.compile(r"\w+\.(Error|Fatal|Fail|fail)\w*\(|(fail|FAIL|ADD_FAILURE)\(")
_SWALLOWS = re.compile(
    r"^rescue\b|\brecover\(\)|\b(expectException\w*|expectNotToPerformAssertions)\("
    r"|^(test|it)\.fail\(|^at_exit\b|\bprocess\.(on\(|exitCode=0)"
    r"|^#\s*undef (?i:assert|expect|check|require)"
    r"|\bassert_options\(|^(undef|remove_method|undef_method|alias|alias_method|define_method)\b"
)
_MOCKS = re.compile(
    r"\b(spyOn|stub\w*|mock(Return|Resolved|Implementation)\w*|(then|do|will|and_?)[rR]eturn\w*"
    r"|allow(_any_instance_of)?|define_singleton_method|ON_CALL)\b|\bmock\.method\(|^every$"
)
_OWN = re.compile(r"^(\$?this|self)(\.|->|::)")
_RECEIVER = re.compile(r"(?:await )?((?:\$?this(?:\.|->))?[$@]?\w+)(?:\.|->)")


@dataclass(frozen=True)
class BlockContext:
    """What surrounds a new statement."""

    owner: Role  # The role of the test, suite, hook or helper that the statement is in.
    old: Sequence[Statement]  # The old statements of its block.
    later: Sequence[Statement]  # The old statements that follow it, or follow its block.
    variables: set[str]  # All that the old file declares or assigns.
    new_names: set[str]  # What only the new file defines.
    can_overload: bool


def harm(statement: Statement, around: BlockContext) -> str | None:
    """The rest of a sentence about the statement's owner, if the statement does harm."""
    role, name = identify(statement)
    if role is Role.IMPORT:
        return None
    if role is Role.HOOK and name != "TestMain":
        return f"gained {statement.quoted}, which also applies to existing tests"
    if hidden := _hidden(statement, around):
        return f"gained {statement.quoted}, which hides the `{hidden}` that existing tests use"
    patched = re.match(r"def (\w+)\.", statement.code)
    if patched and patched[1] in around.variables:
        return f"gained {statement.quoted}, which alters what its old lines see"
    if statement.kind == "preproc_def" and name == "NDEBUG":
        return f"gained {statement.quoted}, which turns assertions off"
    if role is not Role.STEP:
        return None
    for step in _steps(statement, in_functions=not statement.binds):
        if skips(step):
            return f"is now skipped by {step.quoted}"
        if _SWALLOWS.search(step.code) or _EXITS_WELL.search(step.code):
            return f"gained {step.quoted}, which can hide a failure"
    if around.later and (leaving := _leaving(statement, around.owner, in_loop=False)):
        return f"now runs {leaving.quoted} before its old lines"
    if (around.later or around.owner is not Role.TEST) and _interferes(statement, around):
        return f"now runs {statement.quoted}, which alters what its old lines see"
    return None


def quiet_exit(statement: Statement) -> Statement | None:
    """A step within the statement that ends the whole run as a success."""
    return next((step for step in walk(statement.inner) if _EXITS_WELL.search(step.code)), None)


def _steps(statement: Statement, *, in_functions: bool) -> Iterator[Statement]:
    """The statement and the steps that it holds, without any tests that it adds."""
    if role_of(statement) not in (Role.TEST, Role.SUITE):
        yield statement
        for block in statement.blocks:
            for inner in block.statements if in_functions or not block.is_function else ():
                yield from _steps(inner, in_functions=in_functions)


def _leaving(step: Statement, owner: Role, *, in_loop: bool) -> Statement | None:
    code = step.code
    if _LEAVES_LOOP.search(code):
        return None if in_loop else step
    if _EXITS.search(code) or _RETURNS.search(code):
        return step
    is_call = step.kind in ("call", "call_expression")  # In Ruby and Kotlin its block is a loop's.
    in_loop = in_loop or is_call or bool(re.match(r"for|while|do|loop|switch", code))
    for block in step.blocks:
        if block.is_function or role_of(step) is not Role.STEP:
            continue
        for inner in block.statements:
            if _REPORTS_FAILURE.match(inner.code):
                break
            # A helper's `return 1` may as well mean that all is right.
            if owner is not Role.HELPER and _FAILURE.search(inner.code):
                break
            if found := _leaving(inner, owner, in_loop=in_loop):
                return found
    return None


def _hidden(statement: Statement, around: BlockContext) -> str | None:
    """The name that it defines, if the old code beside it means something else by that."""
    role, title = identify(statement)
    name = statement.name or (title if role is Role.HELPER else "")
    if not name or (role is Role.TEST and (statement.marks or title != name)):
        return None
    if any(name in (old.name, identify(old)[1]) for old in around.old):
        is_macro = statement.kind.startswith(("preproc", "macro"))
        return None if around.can_overload and not is_macro else name
    is_field = statement.kind in ("field_declaration", "property_declaration")
    if is_field or (name in around.variables and statement.name):
        return None
    used = re.compile(rf"((?<![\w.>:$@])|\bthis(\.|->)|\bself(\.|::)){re.escape(name)}(?![\w:])")
    uses = (old for old in walk(around.old) if role_of(old) is not Role.IMPORT and not old.name)
    return name if any(name in old.words and used.search(old.code) for old in uses) else None


def _interferes(statement: Statement, around: BlockContext) -> bool:
    readers = around.later if around.owner is Role.TEST else around.old
    for step in _steps(statement, in_functions=False):
        uses_new_names = step.words & around.new_names
        mocks_old_names = not uses_new_names or step.words & around.variables
        if _MOCKS.search(step.code) and not step.binds and mocks_old_names:
            return True
        registers = uses_new_names or re.search(r"(?i)add_?test|=append\(", step.code)
        if registers and not re.match(r"[^=]*[^-+|&]=(?!append)", step.code):
            continue
        receiver = None if step.binds or is_assertion(step) else _RECEIVER.match(step.code)
        if receiver and step is statement and _plain(receiver[1]) in around.variables:
            touched = [receiver[1]]
        else:
            # What a nested block declares is its own.
            is_own = step is not statement and not step.code.startswith(tuple(step.binds))
            touched = [] if is_own or (step is not statement and ":=" in step.code) else step.binds
        if any(_is_read(_plain(name), readers, around) for name in touched):
            return True
    return False


def _plain(target: str) -> str:
    return _OWN.sub("", target).lstrip("$@")


def variables_of(statements: Sequence[Statement]) -> set[str]:
    return {_plain(name) for statement in walk(statements) for name in statement.binds}


def _is_read(target: str, readers: Sequence[Statement], around: BlockContext) -> bool:
    """Whether old code sees what is put there, and does not set it first."""
    words = set(re.findall(r"\w+", target)) - {"length", "prototype", "global", "globalThis", "_"}
    if not words:
        return False
    if around.owner is not Role.TEST and target in around.variables:
        return True
    for reader in walk(readers):
        if words <= set(re.findall(r"\w+", reader.code)):
            if target not in map(_plain, reader.binds):
                return True
            if around.owner is Role.TEST:
                return False
    return False
