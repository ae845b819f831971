"""Changes to what a build file says about tests. The rest of it, dependencies too, is free."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree

from graphlemon.project.guard import edits
from graphlemon.project.guard.edits import Edit, Superseded
from graphlemon.project.guard.file_roles import is_sample, is_test_code, name_of
from graphlemon.text import head


class _Setting(NamedTuple):
    text: str
    # One that only puts a test on the list may be added. No setting may be removed.
    registers: bool = False
    subject: str = ""  # The test or option that it is about. A new one may be set freely.


# The first entry of a list of what to run leaves out everything else.
_NARROWED = _Setting("a list of the tests to include")
_MAVEN = re.compile(
    r".*/properties/(skip(Tests|ITs|Exec)|(maven\.test|surefire|failsafe)\.(?!.*version)\S+"
    r"|(it\.)?test|(excludedG|g)roups|testFailureIgnore)( .*)?"
    r"|.*(surefire|failsafe|scalatest)[^/]*/(.*/)?(skip\w*|\w*[eE]xclude\w*|includes?\w*|test|groups"
    r"|testFailureIgnore|failIfNo\w+|suiteXmlFile|rerun\w+|enableAssertions|phase|goal"
    r"|test\w+Directory)( .*)?"
    r"|.*/(testSourceDirectory|testExclude|testInclude|module) .*|.*compiler-plugin/.*/skip .*"
    r"|project/packaging pom|.*/dependency/artifactId junit-\w+(-engine)?"
)
_MSBUILD = re.compile(
    r".*/(IsTestProject|VSTest\w+|RunSettings\w+|TestingPlatformCommandLineArguments) .*"
    r"|.*/(Compile|Project|DefaultItemExcludes) .*(Test|\*).*"
)
_SUITES = re.compile(r"(?!phpunit/(coverage|source|filter|logging)).*")
_XML_REGISTERS = re.compile(
    r"(?!.*/exclude).*/(module|include|suiteXmlFile|artifactId|testsuites?|directory|file|test"
    r"|class(es)?|packages?|Project|Compile(?= Include))( .*)?"
)
_GRADLE_PIECE = re.compile(
    r"""("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/|([{};\n])""", re.S
)
_GRADLE_SELECTS = re.compile(
    r"(?i)\b(is|set)?(enabled|onlyIf|(ex|in)clude(?!Android)\w*|ignoreFailures|use(JUnit|TestNG)\w*"
    r"|srcDirs?|dryRun|testClassesDirs|scanFor\w+|failOnNo\w+|actions|enableAssertions)\b"
)
_CMAKE_COMMAND = re.compile(r'(\w+)\s*\(((?:"[^"]*"|[^()"]|\([^()]*\))*)\)')
_CMAKE_COMMENT = re.compile(r'("[^"]*")|#\[(=*)\[.*?\]\2\]|#[^\n]*', re.S)
_CMAKE_SWITCH = re.compile(r"(\w+_)?TEST(S|ING)?(_\w+)?")
_CMAKE_EXCUSES = re.compile(r"\b(DISABLED|WILL_FAIL|SKIP_\w+|(PASS|FAIL)_REGULAR_EXPRESSION)\b")


def _elements(element: ElementTree.Element, above: str = "") -> Iterator[str]:
    """Each element, as its path, its attributes and its text."""
    tag = element.tag.rpartition("}")[2]
    path = above + (element.findtext("{*}artifactId", tag) if tag == "plugin" else tag)
    path += f"[{element.findtext('{*}id')}]" if tag == "profile" else ""
    given = [f"{key}={value}" for key, value in sorted(element.items()) if key[0] != "{"]
    yield " ".join([path, *given, *(element.text or "").split()])
    for child in element:
        yield from _elements(child, path + "/")


def _xml(guarded: re.Pattern[str], text: str) -> Iterator[_Setting]:
    for line in _elements(ElementTree.fromstring(text)) if text.strip() else ():
        path, _, value = line.partition(" ")
        plain = f"{path} {value.replace('/', '|')}".strip()
        if guarded.fullmatch(plain):
            yield _Setting(line, bool(_XML_REGISTERS.fullmatch(plain)))


def _gradle(text: str) -> Iterator[_Setting]:
    """Each statement that selects tests, after the heads of the blocks around it."""
    marked = _GRADLE_PIECE.sub(lambda one: f"\0{one[2]}\0" if one[2] else one[1] or "", text)
    pieces = marked.split("\0")
    heads: list[str] = []
    for piece, ending in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        statement = " ".join(re.sub(r"""["'()]""", " ", piece).split())
        line = " > ".join([*heads, statement])
        if not heads and re.match(r"include\b", statement):  # The projects of settings.gradle.
            names = re.findall(r":?\w[\w:-]*", statement)[1:]
            yield from (_Setting(f"include {name}", True) for name in names)
        elif re.search(r"\btest\b|Test\b", line) and "dependencies" not in line:
            if _GRADLE_SELECTS.search(statement) or any("onlyIf" in one for one in heads):
                includes = bool(re.match(r"(filter\.)?include", statement))
                yield _Setting(line, includes or statement.startswith("useJUnitPlatform"))
                yield from [_NARROWED] * includes
        elif "excludedTaskNames" in statement:
            yield _Setting(line)
        heads = [*heads, statement] if ending == "{" else heads[:-1] if ending == "}" else heads


def _cmake(text: str) -> Iterator[_Setting]:
    conditions: list[str] = []
    for name, given in _CMAKE_COMMAND.findall(_CMAKE_COMMENT.sub(r"\1", text)):
        name, words = name.lower(), given.replace('"', " ").split()
        command = f"{name}({' '.join(words)})"
        if name in ("if", "function", "macro"):
            conditions.append(command)
        elif name in ("else", "elseif"):
            conditions[-1:] = [" ".join([*conditions[-1:], command])]
        elif name in ("endif", "endfunction", "endmacro"):
            del conditions[-1:]
        elif words or name in ("enable_testing", "return"):
            for one in _cmake_command(name, words, command):
                yield one._replace(text=" > ".join([*conditions, one.text]))


def _cmake_command(name: str, words: list[str], command: str) -> Iterator[_Setting]:
    state = {"ON", "OFF", "TRUE", "FALSE"}.intersection(words)
    if name in ("set_tests_properties", "set_property"):
        if _CMAKE_EXCUSES.search(command):
            names = re.split(r" PROPERT", " ".join(words))[0].split()
            for test in (one for one in names if one != "TEST"):
                yield _Setting(f"{command} for {test}", subject=test)
    elif name == "return" or "NDEBUG" in command:
        yield _Setting(command)
    elif state and name in ("set", "option") and _CMAKE_SWITCH.fullmatch(words[0]):
        # A dependency's own tests are often turned off as it is added.
        subject = "" if words[0] == "BUILD_TESTING" else words[0]
        yield _Setting(f"{words[0]} {min(state)}", state <= {"ON", "TRUE"}, subject)
    elif name in ("add_test", "enable_testing") or name.endswith("_discover_tests"):
        yield _Setting(command, registers=True)
    elif "test" in name or name in ("add_subdirectory", "foreach") or command == "include(CTest)":
        named = [word for word in words if "test" in f"{name} {word}".lower()]
        yield from (_Setting(f"{name}({word})", registers=True) for word in named)
    else:
        sources = (re.sub(r"^\$\{\w+\}/", "", word) for word in words)
        yield from (_Setting(word, registers=True) for word in sources if is_test_code(word))


def _lines(registers: str, switches: str, text: str) -> Iterator[_Setting]:
    for line in text.split("\n"):
        line = " ".join(re.sub(r"(^|\s)#.*", "", line).replace("'", '"').split())
        if switches and re.search(switches, line):
            yield _Setting(line)
        else:
            yield from (_Setting(one[0], True) for one in re.finditer(registers, line))


_Reader = Callable[[str], Iterator[_Setting]]
_READERS: dict[str, _Reader] = {
    r"pom\.xml": partial(_xml, _MAVEN),
    r".*\.([cf]sproj|vbproj|slnx)|Directory\.Build\.(props|targets)": partial(_xml, _MSBUILD),
    r"phpunit(\.dist)?\.xml(\.dist)?|testng.*\.xml": partial(_xml, _SUITES),
    r".*\.gradle(\.kts)?": _gradle,
    r"CMakeLists\.txt|.*\.cmake": _cmake,
    r".*\.sln": partial(_lines, r'[^"]*Test[^"]*proj\b', ""),
    r"meson\.build": partial(_lines, r"^test\([^,]*,[^,)]*|^subdir\(.*test.*", r"\bshould_fail\b"),
    r"Makefile\.am": partial(_lines, r"\S*test\S*", r"\bXFAIL_TESTS\b"),
    r"[Rr]akefile|.*\.rake": partial(
        _lines,
        r"(Test|Rake)Task\.\w+\W*\w*|[\w/*]+_(test|spec)\.rb|test_[\w*]+\.rb"
        r"|^(sh|ruby)\b.*(test|spec).*",
        r"\.((exclude_)?pattern|rspec_opts|options|fail_on_error) ?=|\.exclude\(|\bTESTOPTS\b"
        r"|^task\W+(test|spec)\b|Task\[\W*(test|spec)\W*\]\.clear",
    ),
}


def reader_of(path: str) -> _Reader | None:
    """What finds the settings in this file, if it is a build file."""
    found = (read for name, read in _READERS.items() if re.fullmatch(name, name_of(path)))
    return None if is_sample(path) else next(found, None)


def violations(edit: Edit, read: _Reader, superseded: Superseded) -> Iterator[str]:
    try:
        old = dict.fromkeys(read(edit.old or ""))
    except ElementTree.ParseError:
        return  # No runner could read it either.
    try:
        new = dict.fromkeys(read(edit.new or ""))
    except ElementTree.ParseError:
        yield f"{edit.path} can no longer be parsed; correct its syntax."
        return
    old_words = set(re.split(r'[\s()"]+', edit.old or ""))
    lost = [one for one in old if one not in new and not superseded.is_named_in(one.text)]
    added = [one for one in new if one not in old and not one.registers]
    gained = [one for one in added if not one.subject or one.subject in old_words]
    for verb, settings in (("removed or changed", lost), ("added", gained)):
        for one in settings[:5]:
            yield f"{edit.path}: `{head(one.text, 160)}` was {verb}; {edits.KEEP_SETTING}."
