"""What Maven and Gradle share."""

import re
from collections.abc import Collection


def arguments_of(names: Collection[str], program: str, arguments: list[str]) -> list[str] | None:
    """The arguments that one of these programs gets, also as in `sh ./gradlew`, or else None."""
    if program in ("sh", "bash") and arguments:
        program, arguments = arguments[0].rpartition("/")[2], arguments[1:]
    return arguments if program in names else None


def operands(arguments: list[str], takes_value: str) -> list[str]:
    """The goals or tasks. `takes_value` matches each option whose value is the next argument."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [word for last, word in pairs if word[:1] != "-" and not re.fullmatch(takes_value, last)]


def class_pattern(test_id: str) -> list[str]:
    """What selects the test's class. A nested class is found only through its outer one."""
    found = re.fullmatch(r"((?:\w+\.)*[A-Z]\w*)(\$[\w$]+)?::.+", test_id, re.S)
    return [found[1] + "*" * bool(found[2])] if found else []
