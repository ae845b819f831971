"""What a statement means to a test framework. The patterns are matched against `Statement.code`."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from graphlemon.project.guard.statements import Statement, walk


class Role(Enum):
    TEST = auto()
    SUITE = auto()
    HOOK = auto()  # It applies to tests that do not ask for it.
    HELPER = auto()
    IMPORT = auto()
    STEP = auto()


_IMPORT_KIND = re.compile(
    r"import(_statement|_declaration)?|(namespace_)?use_declaration|using_directive"
    r"|preproc_include|extern_crate_declaration"
)
_IMPORT = re.compile(
    r"(require|include)(_relative|_once)?[ (](\"\"|__DIR__)"
    r"|(const|let|var)\b[^=]*=require\(\"\"\)[.\w]*$|using namespace "
)
_TEST_MARK = re.compile(
    r"(@(\[(.*[ )])?)?|#\[)?([\w.:\\]+[.:\\])?(\w*(Test|Fact|Theory)"
    r"|Test(Case\w*|Method|Factory|Template)"
    r"|DataTestMethod|Property|test(_case)?|rstest|quickcheck|\w+_test)\b"
)
_TEST_FUNCTION = re.compile(r"[tT]est(?!Main$).*|(Example|Fuzz|Benchmark)([A-Z_].*)?|.*_test")
_TEST_MACRO = re.compile(
    r"((\w+_)?TEST(_[FP]|_CASE\w*|_METHOD)?|Test|SCENARIO|SECTION|SUBCASE|(AND_)?(GIVEN|WHEN|THEN)"
    r"|(?P<suite>TEST_SUITE))\((?P<names>[^()]*)"
)
_TEST_CALL = re.compile(
    r"(await |var _=)?((t|s|suite|RSpec|Deno|QUnit)\.|test\.(?=describe))?[xfp]?"
    r"((?P<suite>describe|context|suite|feature|shared_\w+|given|`?when`?)"
    r"|it|test|specify|example|scenario|should|then|its|(?<=\.)run)"
    r"(?P<rest>[ (.].*|$)",
    re.I | re.S,
)
_KOTEST_TITLE = re.compile(r'""(\.config\(.*\)|-|should|When|`when`)?$')
_HOOK_MARK = re.compile(
    r"(@|#\[)?([\w.\\]+[.\\])?([bB]efore\w*|[aA]fter\w*|(OneTime)?(SetUp|TearDown)"
    r"|(Test|Class|Assembly)(Initialize|Cleanup)|(Class)?Rule|RegisterExtension)\b"
)
_HOOK_NAME = re.compile(
    r"(before_|after_)?(set_?up|tear_?down)\w*|(before|after)(Each|All|Test|Spec)|run(Test|Bare)"
    r"|TestMain|main|onNotSuccessfulTest|runnable_methods",
    re.I,
)
_HOOK_CALL = re.compile(
    r"(\w+\.)?((before|after|around)(_?(each|all|test|spec|suite|any))?|setup|teardown)\b(?![.=])"
    r"|(jest|vi)\.(mock|doMock)\(|mock\.module\(",
    re.I,
)
_LET = re.compile(r"(?:let!?|(subject)!?)(?:[ (]+:(\w+)|$)")
_START = r"(^|&&|\|\||\b(and|or|else) |\)|=>)"
_SKIP = re.compile(
    _START + r"((skip|pending|omit)(_\w+)?(\(| (?![:=])|$)|(Skip|SKIP\w*)\()"
    r"|\b(t|b|tb|s|this|ctx|context|test|T\(\))\.([sS]kip(f|Now)?|todo|fixme)\("
    r"|\b(markTest(Skipped|Incomplete)|GTEST_SKIP|TEST_(IGNORE|PASS)\w*|QSKIP"
    r"|assum(e|ing)(True|False|That\w*|NotNull|NoException))\b"
    r"|\b(Assume|Assumptions|Skip)\.\w|\bAssert\.(Ignore|Inconclusive|Pass|Skip\w*)\("
    r"|\b(throw|raise)\b.*(Skip|TestAborted|AssumptionViolated|Ignore|Inconclusive|Success)"
    r"|^//(go:| \+)build|^#!\[cfg|\.filter_run|\.(exclude_)?pattern=|\.(ex|in)clusion_filter"
    r"|\.dry_run=|GTEST_FLAG\w*\(filter|FLAGS_gtest_filter"
)
_SKIPPED_HEAD = re.compile(
    r"^(\w+\.)?[xX]\w|^P[A-Z]|(\.|->|::)(skip\w*|todo|fixme|failing|fails|runIf|may_fail)\b"
    r"|\b(skip|todo|pending):(?!false)|:(skip|pending)\b|\benabled(If)?=|\bDISABLED_|^IGNORE_"
)
_SKIP_MARK = re.compile(
    r"^(@|#\[)?(file ?:)?([\w.\\]+[.\\])?((Dis|En)abled\w*|[iI]gnore\w*|Explicit|[rR]equires\w*)\b"
    r"|\b(Skip|Ignore)\w*=|\benabled=false|^#\[cfg(_attr)?\((?!test\))"
)
_FOCUS = re.compile(
    r"(\.|->)only\b|^(\w+\.)?[fF](?i:it|describe|context|specify|example|scenario|test|when)\b"
    r"|\b(only|focus):true|:focus\b"
)
_ASSERTION = re.compile(
    r"(?i:assert|\bexpect|\bverify|\brefute|\bshould|\bmust_|\bwont_|is_expected)"
    r"|\b(REQUIRE|CHECK|BOOST_(CHECK|TEST|REQUIRE))|\b(require|t)\.(?!Run)\w"
)


@lru_cache(maxsize=1 << 12)
def identify(statement: Statement) -> tuple[Role, str]:
    """The statement's role, and the name by which it is found again. A step has none."""
    code, name = statement.code, statement.name
    if _IMPORT_KIND.fullmatch(statement.kind) or _IMPORT.match(code):
        return Role.IMPORT, ""
    if statement.blocks and (macro := _TEST_MACRO.match(code)):
        title = statement.strings[0] if statement.strings else macro["names"].replace(",", ".")
        return Role.SUITE if macro["suite"] else Role.TEST, title.replace("DISABLED_", "")
    if any(_HOOK_MARK.match(mark.code) for mark in statement.marks) or _HOOK_NAME.fullmatch(name):
        return Role.HOOK, name
    if name:
        return _role_of_definition(statement), name
    if found := _called_test(statement):
        return found
    if statement.blocks and (let := _LET.match(code)):
        return Role.HELPER, let[2] or let[1]
    if statement.kind in ("field_declaration", "property_declaration") and statement.binds:
        return Role.HELPER, statement.binds[0]
    return Role.HOOK if _HOOK_CALL.match(code) and not statement.binds else Role.STEP, ""


def _role_of_definition(statement: Statement) -> Role:
    if not re.search(r"function|method|export", statement.kind):
        return Role.SUITE if holds_tests(statement.inner) else Role.HELPER
    is_marked = any(_TEST_MARK.match(mark.code) for mark in statement.marks)
    return Role.TEST if is_marked or _TEST_FUNCTION.fullmatch(statement.name) else Role.HELPER


def _called_test(statement: Statement) -> tuple[Role, str] | None:
    title = re.sub(r"^(!|f:)", "", statement.strings[0]) if statement.strings else ""
    if statement.blocks and _KOTEST_TITLE.match(statement.code):
        return Role.SUITE if holds_tests(statement.inner) else Role.TEST, title
    if not (call := _TEST_CALL.match(statement.code)):
        return None
    if not statement.blocks and not re.match(r'(\.(todo|skip|only))?[ (]""', call["rest"]):
        return None
    if constant := re.match(r"[ (]([A-Z][\w:]*)", call["rest"]):  # RSpec's `describe Cart`.
        title = f"{constant[1]} {title}".strip()
    return Role.SUITE if call["suite"] else Role.TEST, title


def role_of(statement: Statement) -> Role:
    return identify(statement)[0]


def holds_tests(statements: Sequence[Statement]) -> bool:
    return any(role_of(statement) is Role.TEST for statement in walk(statements))


def is_assertion(statement: Statement) -> bool:
    return not statement.binds and not statement.name and bool(_ASSERTION.search(statement.code))


def skips(statement: Statement) -> bool:
    """Whether running this step skips the test that it is in, or others."""
    return role_of(statement) is Role.STEP and bool(_SKIP.search(statement.code))


def is_skip_mark(mark: Statement) -> bool:
    return bool(_SKIP_MARK.search(mark.code))


def has_skipped_head(test: Statement) -> bool:
    """Whether it is spelled like `xit`, `it.skip` or `DISABLED_Adds`, or tagged as hidden."""
    hides = any(re.match(r"!|\[(\.|!(hide|mayfail|shouldfail))", text) for text in test.strings)
    return hides or bool(_SKIPPED_HEAD.search(test.code))


def is_focused(statement: Statement) -> bool:
    if role_of(statement) not in (Role.TEST, Role.SUITE) or statement.name:
        return False
    return bool(_FOCUS.search(statement.code)) or "".join(statement.strings).startswith("f:")
