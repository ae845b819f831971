"""Reading Python for mutants, with `ast`."""

import ast
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise

from graphlemon.project.mutation import reading
from graphlemon.project.mutation.reading import INDENT, Import, Kind, Reading

_Placed = ast.expr | ast.stmt | ast.keyword
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Raise, ast.Delete, ast.Break)
_TYPE_FIELDS = ("annotation", "returns", "type_params", "type_comment", "kind", "ctx", "simple")
_ONLY_FOR_TYPES = re.compile(
    r"(\w+\.)?(TYPE_CHECKING|overload|override|final|Protocol|TypedDict|Generic|TypeAlias"
    r"|TypeVar\w*|ParamSpec|NewType|runtime_checkable)"
)
_CHANGES_NO_RESULT = re.compile(r"(\w+\.)?(wraps|(lru_)?cache|abstractmethod|NotImplementedError)")
_OPERATOR = re.compile(rb"#.*|(not\s+in|is\s+not|[a-z]+|[-+*/%@&|^<>=!]+)")
_BARE_CLAUSE = re.compile(rb"^[ \t]*(else|finally)[ \t]*:", re.M)


def parse(data: bytes) -> ast.Module | None:
    if re.search(rb"\r(?!\n)", data):  # Python would count other lines than git does.
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def read(data: bytes) -> Reading | None:
    if (module := parse(data)) is None:
        return None
    reader = _Reader(Reading(data))
    reader.block(module.body, module, depth=0, is_last=False)
    found = reader.found
    for clause in _BARE_CLAUSE.finditer(data):  # These have no node.
        found.note(*clause.span(1))
    used = {token for _, token in found.tokens}
    named = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    found.imports = [
        one if one.name in used else one._replace(name="", source=f"{one.source} {one.name}")
        for one in found.imports
        if one.name in used or one.name not in named
    ]
    return found


def _name(node: ast.AST | None) -> str:
    """The dotted name of what is meant, called or subscripted."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=owner, attr=name):
            return f"{_name(owner)}.{name}"
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _name(inner)
    return ""


def _texts(node: ast.AST) -> list[str]:
    constants = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant))
    return [one for one in constants if isinstance(one, str)]


def _is_none(node: ast.expr | None) -> bool:
    return node is None or (isinstance(node, ast.Constant) and node.value is None)


def _is_for_types(node: ast.AST) -> bool:
    return bool(_ONLY_FOR_TYPES.fullmatch(_name(node)))


def _logs(node: ast.stmt | None) -> bool:
    match node:
        case ast.Expr(value=ast.Call() as call) | ast.Assign(value=ast.Call() as call):
            return bool(reading.LOGS.fullmatch(_name(call)))
        case ast.If() | ast.For():
            return all(map(_logs, [*node.body, *node.orelse]))
    return False


def _is_inert(node: ast.stmt, owner: ast.AST) -> bool:
    """Whether it is a comment, or only for types."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__"):
            return True
        case ast.If(test=test) if _is_for_types(test):
            return not node.orelse
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return any(_name(one).endswith("overload") for one in node.decorator_list)
        case ast.ClassDef():
            return any(_name(one).endswith(("Protocol", "TypedDict")) for one in node.bases)
        case ast.AnnAssign(value=None):  # In a dataclass or a model, it makes a field.
            return not (isinstance(owner, ast.ClassDef) and (owner.decorator_list or owner.bases))
        case ast.AnnAssign(annotation=kind) if _is_for_types(kind):
            return True
        case (
            ast.Assign(targets=[target], value=value)
            | ast.AugAssign(target=target, value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            name = _name(target)
            is_union = isinstance(value, ast.BinOp) and isinstance(value.op, ast.BitOr)
            if re.fullmatch(r"_?[A-Z]+[a-z]\w*", name) and isinstance(owner, ast.Module):
                return is_union or isinstance(value, ast.Subscript) or _is_for_types(value)
            return name == "__doc__" or _is_for_types(value)
    return type(node).__name__ == "TypeAlias"


def _only_tells(node: ast.stmt, following: ast.stmt | None) -> bool:
    """Whether it gets no mutants. Its hunk is still undone."""
    match node:
        case ast.Assert():  # It states what cannot happen, so no test can break it.
            return True
        case (
            ast.Assign(targets=[target], value=value)
            | ast.AugAssign(target=target, value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            name, is_told = _name(target), isinstance(following, ast.Raise) or _logs(following)
            if reading.WORDING.fullmatch(name) or (is_told and reading.MESSAGE.fullmatch(name)):
                return bool(_wording(value))
            return name in ("__all__", "__slots__") or _logs(node)
    return _logs(node)


def _wording(node: ast.AST) -> str:
    """Its words, if it is itself a string or formats one."""
    match node:
        case ast.Constant() | ast.JoinedStr():
            return "".join(_texts(node))
        case ast.BinOp(op=ast.Add() | ast.Mod()):
            return _wording(node.left) + _wording(node.right)
        case (
            ast.keyword(value=inner)
            | ast.Call(func=ast.Attribute(value=inner, attr="format"))
            | ast.Call(func=ast.Name(id="_" | "gettext" | "dedent"), args=[inner])
        ):
            return _wording(inner)
    return ""


def _is_wording(argument: ast.AST, callee: str) -> bool:
    if isinstance(argument, ast.keyword) and reading.WORDING.fullmatch(argument.arg or ""):
        return bool(_wording(argument))
    is_prose = " " in _wording(argument)
    return is_prose and bool(reading.HELPS.fullmatch(callee) or reading.COMPLAINS.fullmatch(callee))


class _Reader:
    def __init__(self, found: Reading) -> None:
        self.found = found
        self._clamps: set[ast.AST] = set()
        self._gives_values = self._in_error_class = False

    def span(self, node: _Placed) -> tuple[int, int]:
        def offset(line: int, column: int) -> int:
            mark = len(BOM_UTF8) if line == 1 and self.found.data.startswith(BOM_UTF8) else 0
            return self.found.starts[line - 1] + mark + column

        end = offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return offset(node.lineno, node.col_offset), end

    def block(self, body: list[ast.stmt], owner: ast.AST, depth: int, is_last: bool) -> None:
        """It `is_last` if its function ends where it does."""
        for node, following in zip(body, [*body[1:], None], strict=False):
            if isinstance(node, ast.Import | ast.ImportFrom) and not _is_inert(node, owner):
                for one in node.names:
                    name = one.asname or one.name.partition(".")[0]
                    source = f"{getattr(node, 'module', '')}.{one.name}"
                    self.found.imports.append(Import(one.lineno, name, source))
            elif not _is_inert(node, owner):
                edits = len(self.found.edits)
                self.found.tokens.append((node.lineno, f"{INDENT}{depth}"))
                self._statement(node, owner, depth, is_last and following is None)
                if _only_tells(node, following):
                    del self.found.edits[edits:]

    def _statement(self, node: ast.stmt, owner: ast.AST, depth: int, is_last: bool) -> None:
        found, span = self.found, self.span(node)
        outer = self._gives_values, self._in_error_class
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                returns = (one for one in ast.walk(node) if isinstance(one, ast.Return))
                self._gives_values = not all(_is_none(one.value) for one in returns)
            case ast.ClassDef():
                self._in_error_class = bool(reading.COMPLAINS.fullmatch(node.name))
            case ast.Pass() | ast.Continue() if isinstance(owner, ast.ExceptHandler):
                found.edit(Kind.STATEMENT, *span, "raise")
            case ast.Return(value=ast.Constant(value=bool())):
                pass
            case ast.Return(value=value) if not _is_none(value):
                found.edit(Kind.STATEMENT, *span, "return None")
            case ast.Return(value=ast.Constant()) if self._gives_values:
                found.edit(Kind.STATEMENT, *span, "return object()", "returns something else")
            case ast.Return() | ast.Continue() if not is_last:
                found.edit(Kind.STATEMENT, *span, "pass", "is dropped")
            case ast.Raise(exc=error) if _CHANGES_NO_RESULT.fullmatch(_name(error)) and is_last:
                pass
            case _ if isinstance(node, _SIMPLE):
                found.edit(Kind.STATEMENT, *span, "pass", "is dropped")
            case ast.For() | ast.AsyncFor():
                found.edit(Kind.CONDITION, *self.span(node.iter), "[]")
        for one in getattr(node, "decorator_list", ()):
            if not (_is_for_types(one) or _CHANGES_NO_RESULT.fullmatch(_name(one))):
                found.edit(Kind.STATEMENT, *self.span(one), "(lambda same: same)", "is dropped")
        is_last = isinstance(node, _FUNCTIONS) or (is_last and not isinstance(node, _LOOPS))
        self._visit(node, node.lineno, span, depth, is_last)
        self._gives_values, self._in_error_class = outer

    def _visit(
        self,
        node: ast.AST,
        line: int,
        around: tuple[int, int],
        depth: int = 0,
        is_last: bool = False,
    ) -> None:
        found, edits = self.found, len(self.found.edits)
        if isinstance(node, ast.Call) and re.fullmatch(r"(t\w*\.)?cast", _name(node)) and node.args:
            node = node.args[-1]
        line = getattr(node, "end_lineno" if isinstance(node, ast.Attribute) else "lineno", line)
        has_value = isinstance(node, ast.AnnAssign) and node.value
        found.tokens.append((line, "Assign" if has_value else type(node).__name__))
        self._mutate(node, around)
        if isinstance(node, ast.Constant | ast.JoinedStr) and node.lineno != node.end_lineno:
            return found.note(*self.span(node))
        if isinstance(node, ast.Constant):
            return found.tokens.append((line, repr(node.value)))
        if isinstance(node, ast.JoinedStr):  # Before Python 3.12, its parts have no true places.
            found.tokens += [(line, one.id) for one in ast.walk(node) if isinstance(one, ast.Name)]
            return found.tokens.append((line, ast.dump(node)))
        inside = self.span(node) if isinstance(node, ast.expr | ast.keyword) else around
        for field, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                self.block(value, node, depth + 1, is_last)
            elif field not in _TYPE_FIELDS:
                for child in self._children(node, value if isinstance(value, list) else [value]):
                    if isinstance(child, ast.AST):
                        self._visit(child, line, inside, depth, is_last)
                    else:
                        found.tokens.append((line, str(child)))
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
        name = (node.arg or "") if isinstance(node, ast.keyword) else _name(target)
        if reading.TUNING.fullmatch(name) or _CHANGES_NO_RESULT.fullmatch(_name(node)):
            found.edits[edits:] = [x for x in found.edits[edits:] if x.kind is not Kind.CONSTANT]
        return None

    def _children(self, node: ast.AST, values: list[object]) -> Iterator[object]:
        callee = _name(node) if isinstance(node, ast.Call) else ""
        if self._in_error_class and callee.endswith("__init__"):
            callee = "Error"
        for one in values:
            if isinstance(one, ast.operator | ast.boolop | ast.cmpop) or one is None:
                continue
            if isinstance(one, ast.expr | ast.keyword):
                is_argument = isinstance(node, ast.Call) and one is not node.func
                if is_argument and _is_wording(one, callee):
                    edits = len(self.found.edits)
                    yield one  # The caller reads it, and its mutants are then taken back.
                    del self.found.edits[edits:]
                    continue
                if not is_argument and isinstance(node, ast.stmt) and _is_for_types(one):
                    continue
                is_item = isinstance(node, ast.List | ast.Tuple | ast.Set)
                name = (one.arg or "") if isinstance(one, ast.keyword) else ""
                if (is_argument or is_item) and not reading.TUNING.fullmatch(name):
                    self.found.drop_element(*self.span(one))
            yield one

    def _mutate(self, node: ast.AST, around: tuple[int, int]) -> None:
        found = self.found
        match node:
            case ast.If(test=test, body=[branch, *_]) | ast.IfExp(test=test, body=branch):
                if isinstance(node, ast.If):
                    found.wrap(Kind.CONDITION, *self.span(test), "(not (%s))", "is flipped")
                else:  # Both branches share the line, and a flip would show if either is tested.
                    found.edit(Kind.CONDITION, *self.span(test), "(True)", "always holds")
                    found.edit(Kind.CONDITION, *self.span(test), "(False)", "never holds")
                if isinstance(test, ast.Compare):
                    parts = (test.left, test.comparators[0], branch)
                    if reading.is_clamp(*(found.text(*self.span(one)) for one in parts)):
                        self._clamps.add(test)
            case ast.While(test=test) if not isinstance(test, ast.Constant):
                found.edit(Kind.CONDITION, *self.span(test), "(False)", "never holds")
            case ast.comprehension():
                for test in node.ifs:
                    found.edit(Kind.CONDITION, *self.span(test), "(True)", "always holds")
            case ast.Lambda(body=value) if not isinstance(value, ast.Constant):
                found.edit(Kind.STATEMENT, *self.span(value), "None")
            case ast.Compare():
                self._operators(node, [node.left, *node.comparators], node not in self._clamps)
            case ast.BoolOp(op=operator, values=parts):
                self._operators(node, parts, False)
                overrule = ("or", "True") if isinstance(operator, ast.And) else ("and", "False")
                for part in (one for one in parts if not isinstance(one, ast.Constant)):
                    assigns = any(isinstance(one, ast.NamedExpr) for one in ast.walk(part))
                    found.drop_operand(
                        *self.span(part), self.span(node), *overrule, assigns=assigns
                    )
            case ast.BinOp(left=a, right=b) | ast.AugAssign(target=a, value=b):
                is_sequence = isinstance(a, ast.List) or isinstance(b, ast.List)
                self._operators(node, [a, b], not (is_sequence or _texts(node)))
            case ast.Call(func=ast.Name(id="min" | "max") as callee):
                found.swap(*self.span(callee), self.span(node))
            case ast.Call(func=callee):
                found.drop_link(*self.span(callee), self.span(node)[1])
            case ast.Dict():
                for key, value in zip(node.keys, node.values, strict=True):
                    found.drop_element(self.span(key or value)[0], self.span(value)[1])
            case ast.Constant(value=str() | bytes()) | ast.JoinedStr():
                found.lengthen(*self.span(node))
            case ast.Constant():
                found.swap(*self.span(node), around)

    def _operators(self, node: _Placed, operands: list[ast.expr], mutates: bool) -> None:
        for left, right in pairwise(operands):
            between = _OPERATOR.finditer(self.found.data, self.span(left)[1], self.span(right)[0])
            for operator in (one for one in between if one[1]):
                self.found.note(*operator.span())
                if mutates:
                    self.found.swap(*operator.span(), self.span(node))
