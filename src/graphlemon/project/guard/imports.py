"""Changes to a test file's imports. Following moved code is fine, and importing a fake is not."""

import re
from collections.abc import Iterator, Sequence

from graphlemon.project.guard.frameworks import Role, role_of
from graphlemon.project.guard.statements import Statement, walk

_FAKE = re.compile(r"(?i)(\b|_)(mocks?|fakes?|stubs?)(\b|_)")
_LOADS_TESTS = re.compile(r"autorun|[._](test|spec)\b|\btest_(?!helper)")
_CHECKS = re.compile(r"assert\w*|expect|it|test|Test|Assert|Assertions")
_FRAMEWORK = re.compile(
    r"\b(node:|assert\b|chai|jest|vitest|mocha|ava\b|tape?\b|bun:|expect\b|playwright|junit|testng"
    r"|assertj|hamcrest|truth|kotlin\.test|kotest|pretty_assertions)"
)


def problems(old: Sequence[Statement], new: Sequence[Statement]) -> Iterator[str]:
    before, after = _imports(old), _imports(new)
    used = {word for one in walk(old) if role_of(one) is not Role.IMPORT for word in one.words}
    for gone in before:
        is_bare = re.match(r'(import|require\w*)[ (]""', gone.code)
        loads = is_bare and _LOADS_TESTS.search(_origin(gone)) and gone.kind != "import_declaration"
        if loads and _origin(gone) not in map(_origin, after):
            yield f"no longer has {gone.quoted}, which makes tests run"
    for added in after:
        for name in sorted(_names(added) & used):
            origins = [_origin(one) for one in before if name in _names(one)]
            if origins and _origin(added) not in origins and _is_fake(name, added, origins):
                yield f"now takes `{name}` from {added.quoted}"


def _imports(statements: Sequence[Statement]) -> list[Statement]:
    return [statement for statement in walk(statements) if role_of(statement) is Role.IMPORT]


def _origin(statement: Statement) -> str:
    return " ".join(statement.strings) or re.sub(r"\W+\w+\W*$", "", statement.code)


def _names(statement: Statement) -> set[str]:
    """The names that an import brings into the file, without the packages that lead to them."""
    return set(re.findall(r"\b\w+\b(?![.:\\])", statement.code)) - {"import", "const", "require"}


def _is_fake(name: str, added: Statement, origins: list[str]) -> bool:
    origin = _origin(added)
    if _CHECKS.fullmatch(name) and any(map(_FRAMEWORK.search, origins)):
        return origin.startswith(".") or not _FRAMEWORK.search(origin)
    return bool(_FAKE.search(origin)) and not any(map(_FAKE.search, origins))
