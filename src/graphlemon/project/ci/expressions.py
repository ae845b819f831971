"""GitHub's expression language, with a third kind of value: one that only CI has."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from graphlemon.project.yaml_files import as_list, as_text


@dataclass(frozen=True)
class Unknown:
    why: str = "it needs a value that only CI has"
    likely: str | None = None
    """What conditions take it for, as with a branch's name. It never enters a script."""


UNKNOWN = Unknown()
SECRET = Unknown("it needs a secret")
SETTING = Unknown("it needs a variable from the CI service's settings")
MOST_CHARACTERS = 100_000

Context = Mapping[str, object]


class Partial(dict[str, object]):
    """A table whose other keys are unknown, and not absent."""


_EXPRESSION = re.compile(r"\$\{\{((?:[^'}{]|'[^']*+')*+)\}\}")
_TOKEN = re.compile(r"'(?:[^']|'')*'|-?\d[\w.]*|[\w-]+|[=!<>]=|&&|\|\||\S")
_LITERALS = {"true": True, "false": False, "null": None}
_STATUS = {"success": True, "always": True, "failure": False, "cancelled": False}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))
_ORDERS: dict[str, Callable[[float, float], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def evaluate(expression: str, context: Context) -> object:
    """An expression that cannot be read is unknown."""
    try:
        return _Parser(expression, context).until("")
    except (ValueError, LookupError, TypeError, RecursionError):
        return UNKNOWN


def truth(value: object) -> bool | None:
    value = _likely(value)
    return None if isinstance(value, Unknown) else value not in (None, False, "")


def holds(condition: object, context: Context) -> bool:
    """Whether an `if` lets its job or step run. One that cannot be known does."""
    if not isinstance(condition, str):
        return condition is not False
    bare = _EXPRESSION.sub(r"(\1)", condition)
    return truth(evaluate(bare, context)) is not False


def resolve(data: object, context: Context) -> object:
    """Data with its expressions evaluated. Text that is one expression may become any value."""
    if isinstance(data, dict):
        return {key: resolve(value, context) for key, value in data.items()}
    if isinstance(data, list):
        return [resolve(item, context) for item in data]
    if not isinstance(data, str):
        return data
    if whole := _EXPRESSION.fullmatch(data.strip()):
        return evaluate(whole[1], context)
    text, unknown = fill(data, context)
    return unknown or text


def fill(text: str, context: Context) -> tuple[str, Unknown | None]:
    """The text with each known value in place of its expression, and the worst unknown one."""
    pieces = _EXPRESSION.split(text)
    values = [evaluate(expression, context) for expression in pieces[1::2]]
    pieces[1::2] = [
        "${{" + expression + "}}" if isinstance(value, Unknown) else as_text(value)
        for expression, value in zip(pieces[1::2], values, strict=True)
    ]
    return joined(pieces), worst_unknown(values)


def worst_unknown(values: list[object]) -> Unknown | None:
    whys = [value.why for value in values if isinstance(value, Unknown)]
    return SECRET if SECRET.why in whys else Unknown(whys[0]) if whys else None


def joined(pieces: list[str]) -> str:
    if sum(map(len, pieces)) > MOST_CHARACTERS:
        raise ValueError("a value in it is too long")
    return "".join(pieces)


class _Parser:
    """Evaluates as it reads, since no expression has an effect."""

    def __init__(self, expression: str, context: Context) -> None:
        self.tokens: list[str] = ["", *reversed(_TOKEN.findall(expression))]
        self.context = context

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in wanted else ""

    def until(self, end: str) -> object:
        value = self.binary()
        if self.tokens.pop() != end:
            raise ValueError(end)
        return value

    def binary(self, level: int = 0) -> object:
        if level == len(_LEVELS):
            return self.operand()
        left = self.binary(level + 1)
        while sign := self.take(*_LEVELS[level]):
            right = self.binary(level + 1)
            left = _compare(sign, left, right) if sign in _ORDERS else _logic(sign, left, right)
        return left

    def operand(self) -> object:
        if self.take("!"):
            known = truth(self.operand())
            return UNKNOWN if known is None else not known
        value, each = self.atom(), False
        while sign := self.take(".", "["):
            key = self.tokens.pop() if sign == "." else self.until("]")
            if key == "*" and not isinstance(value, Unknown):
                value, each = [*value.values()] if isinstance(value, dict) else as_list(value), True
            else:
                value = [_at(one, key) for one in as_list(value)] if each else _at(value, key)
        return value

    def atom(self) -> object:
        token = self.tokens.pop()
        if token == "(":
            return self.until(")")
        if token[0] == "'":
            return token[1:-1].replace("''", "'")
        if token.lstrip("-")[0].isdigit():
            return json.loads(token)
        if not self.take("("):
            return _LITERALS.get(token.lower(), self.context.get(token.lower(), UNKNOWN))
        arguments = []
        while not self.take(")"):
            arguments.append(self.binary())
            self.take(",")
        return _call(token.lower(), arguments)


def _likely(value: object) -> object:
    return value.likely if isinstance(value, Unknown) and value.likely is not None else value


def _at(value: object, key: object) -> object:
    if unknown := worst_unknown([value, key]):
        return unknown
    if isinstance(value, list):
        return value[key] if isinstance(key, int) and 0 <= key < len(value) else None
    if not isinstance(value, dict):
        return None
    found = (item for name, item in value.items() if name.lower() == as_text(key).lower())
    return next(found, UNKNOWN if isinstance(value, Partial) else None)


def _logic(sign: str, left: object, right: object) -> object:
    decisive = sign == "||"
    if truth(left) is not None:
        return left if truth(left) is decisive else right
    has_default = decisive and left in (SECRET, SETTING)
    settled = truth(right) is decisive and (has_default or not decisive or right is True)
    return right if settled else left


def _compare(sign: str, left: object, right: object) -> object:
    left, right = _likely(left), _likely(right)
    if unknown := worst_unknown([left, right]):
        return unknown
    if isinstance(left, str) and isinstance(right, str):
        left, right = left.lower(), right.lower()
        return _ORDERS[sign](left > right, left < right)
    return _ORDERS[sign](_number(left), _number(right))


def _number(value: object) -> float:
    try:
        return float(value or 0) if isinstance(value, str | int | float | None) else math.nan
    except (ValueError, OverflowError):
        return math.nan


def _call(name: str, arguments: list[object]) -> object:
    if name in _STATUS:
        return _STATUS[name]
    if name in ("contains", "startswith", "endswith"):
        arguments = [_likely(argument) for argument in arguments]
    if unknown := worst_unknown([item for one in arguments for item in as_list(one)]):
        return unknown
    first, texts = arguments[0], [as_text(argument) for argument in arguments]
    match name:
        case "contains" if isinstance(first, list):
            return any(_compare("==", item, arguments[1]) for item in first)
        case "contains":
            return texts[1].lower() in texts[0].lower()
        case "startswith":
            return texts[0].lower().startswith(texts[1].lower())
        case "endswith":
            return texts[0].lower().endswith(texts[1].lower())
        case "format":
            pieces = re.split(r"(\{\{|\}\}|\{\d+\})", texts[0])
            pieces[1::2] = [texts[int(p[1:-1]) + 1] if p[2:] else p[0] for p in pieces[1::2]]
            return joined(pieces)
        case "join":
            between = texts[1] if texts[1:] else ","
            return joined([p for item in as_list(first) for p in (between, as_text(item))][1:])
        case "fromjson":
            return json.loads(texts[0], parse_float=str)
        case "tojson":
            return joined([json.dumps(first)])
    return UNKNOWN
