"""Whether a new version of a function still checks all that the old one did."""

import ast
import re
from collections.abc import Sequence

from graphlemon.project.guard import edits
from graphlemon.project.guard.python_definitions import Function, called, calls, is_test, same

_Loop = ast.For | ast.AsyncFor
_With = ast.With | ast.AsyncWith

_SKIP = re.compile(r"(^|\.)(skip(if|If|Unless|Test)?|SkipTest|xfail|expectedFailure|importorskip)$")
_INTERFERENCE = re.compile(
    r"(^|\.)(_?exit|setattr|delattr|setitem|setenv|patch(\.\w+)?|exec|eval|globals|vars)($|\()"
)
_ASSERTION = re.compile(r"(^|\.)_?(assert\w*|raises|warns)$")


def quoted(node: ast.AST) -> str:
    return edits.quoted(ast.unparse(node))


def interferes(node: ast.AST) -> bool:
    """Whether running this skips tests or alters what they see."""
    if isinstance(node, ast.Assign) and re.search(r"\bmark\.\w+", called(node.value)):
        return False  # A mark kept under a name does nothing until a test wears it.
    return any(_SKIP.search(name) or _INTERFERENCE.search(name) for name in calls(node))


def weakening(old: Function, new: Function) -> str | None:
    """What happened to the function, as the rest of a sentence about it."""
    if type(old) is not type(new):
        return "was changed between `def` and `async def`"
    if found := changed_marks(old.decorator_list, new.decorator_list):
        return found
    before, after = _parameters(old), _parameters(new)
    added = after.keys() - before.keys()
    if is_test(old):
        # A fixture that no line of the test mentions is there for its side effect.
        added -= _variables(new) - _variables(old)
    else:
        added = {name for name in added if after[name] is None or name in _variables(old)}
    if added or any(after.get(name, "") != default for name, default in before.items()):
        return "has different parameters"
    known = _variables(old) | before.keys()
    return _changed_body(old.body, new.body, known, open_ended=is_test(old))


def changed_marks(old: Sequence[ast.expr], new: Sequence[ast.expr]) -> str | None:
    for mark in old:
        if not _SKIP.search(called(mark)) and not any(_extends(mark, other) for other in new):
            return _lost_case(mark, new) or f"lost or changed its decorator {quoted(mark)}"
    for mark in new:
        if not any(_extends(other, mark) for other in old):
            return f"gained the decorator {quoted(mark)}"
    return None


def _lost_case(mark: ast.expr, new: Sequence[ast.expr]) -> str | None:
    present = {ast.dump(inner) for other in new for inner in ast.walk(other)}
    tables = getattr(mark, "args", [])[1:] if called(mark).endswith("parametrize") else []
    cases = (case for table in tables for case in getattr(table, "elts", []))
    lost = next((case for case in cases if ast.dump(case) not in present), None)
    return f"no longer has the case {quoted(lost)}" if lost else None


def _extends(old: ast.expr, new: ast.expr) -> bool:
    if same([old], [new]):
        return True
    if not (isinstance(old, ast.Call) and isinstance(new, ast.Call) and called(old) == called(new)):
        return False
    if not called(old).endswith(("parametrize", "fixture", "expand")):
        return False
    before, after = _arguments(old), _arguments(new)
    return before.keys() == after.keys() and all(
        _words(value) == _words(after[key])
        if key in (0, "argnames") and called(old).endswith("parametrize")
        else has_more_cases(value, after[key])
        for key, value in before.items()
    )


def _arguments(call: ast.Call) -> dict[object, ast.expr]:
    named = [(keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg != "ids"]
    return dict([*enumerate(call.args), *named])


def _words(node: ast.expr) -> list[str]:
    return re.findall(r"\w+", ast.unparse(node))


def has_more_cases(old: ast.expr, new: ast.expr) -> bool:
    return _cases(old) <= _cases(new)


def _cases(node: ast.expr) -> set[str]:
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return {case for element in node.elts for case in _case(element)}
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _cases(node.left) | _cases(node.right)
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {f"{key and ast.dump(key)}: {ast.dump(value)}" for key, value in pairs}
    return {"*" + ast.dump(node)}


def _case(node: ast.expr) -> set[str]:
    if isinstance(node, ast.Starred):
        return _cases(node.value)
    is_param = isinstance(node, ast.Call) and called(node) == "pytest.param"
    if is_param and isinstance(node, ast.Call) and all(key.arg == "id" for key in node.keywords):
        node = node.args[0] if len(node.args) == 1 else ast.Tuple(node.args, ast.Load())
    return {ast.dump(node)}


def _parameters(function: Function) -> dict[str, str | None]:
    """Each parameter's default."""
    given = function.args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    pairs = zip(positional + given.kwonlyargs, defaults, strict=True)
    return {argument.arg: ast.dump(default) if default else None for argument, default in pairs}


def _variables(node: ast.AST) -> set[str]:
    named = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name | ast.Attribute))
    return set(map(ast.unparse, named))


def _changed_body(
    old: list[ast.stmt], new: list[ast.stmt], known: set[str], *, open_ended: bool
) -> str | None:
    """Old statements must all remain, in order. Only an open end takes any new statement."""
    old = [node for node in old if not isinstance(node, ast.Import | ast.ImportFrom)]
    rest = [node for node in new if not isinstance(node, ast.Import | ast.ImportFrom)]
    for position, statement in enumerate(old):
        at = next((at for at, node in enumerate(rest) if _keeps(statement, node, known)), None)
        if at is None:
            return f"no longer has {quoted(_lost(statement, new))} as it was"
        for node in rest[:at]:
            if not _is_harmless(node, known - _reset(old[position:])):
                return f"now runs {quoted(node)} before its old lines"
        rest = rest[at + 1 :]
    for node in rest:
        if _ends_quietly(node) or not (open_ended or _is_harmless(node, known)):
            return f"now ends with {quoted(node)}"
    return None


def _reset(statements: list[ast.stmt]) -> set[str]:
    """Variables that these lines assign before they read them."""
    seen: set[str] = set()
    reset = set()
    for node in statements:
        if isinstance(node, ast.Assign):
            assigned = {target.id for target in node.targets if isinstance(target, ast.Name)}
            reset |= assigned - seen - _variables(node.value)
        seen |= _variables(node)
    return reset


def _lost(statement: ast.stmt, new: list[ast.stmt]) -> ast.stmt:
    """The line within a block that is gone, else the block."""
    present = {ast.dump(inner) for node in new for inner in ast.walk(node)}
    lines = (node for node in ast.walk(statement) if isinstance(node, ast.stmt))
    gone = (node for node in lines if not hasattr(node, "body") and ast.dump(node) not in present)
    return next(gone, statement)


def _keeps(old: ast.stmt, new: ast.stmt, known: set[str]) -> bool:
    if isinstance(old, ast.Expr) and isinstance(new, ast.Assign):  # Its result is now kept.
        return same([old.value], [new.value]) and _is_harmless(new, known)
    if type(old) is not type(new):
        return False
    if isinstance(old, ast.Assert) and isinstance(new, ast.Assert):
        return same([old.test], [new.test])
    if isinstance(old, Function) and isinstance(new, Function):
        return old.name == new.name and not weakening(old, new)
    if isinstance(old, ast.Assign) and isinstance(new, ast.Assign):
        is_table = "cases" in ast.unparse(old.targets[0]).lower()
        kept = has_more_cases(old.value, new.value) if is_table else same([old.value], [new.value])
        return kept and same(old.targets, new.targets)
    if isinstance(old, _Loop) and isinstance(new, _Loop):
        return (
            same([old.target, *old.orelse], [new.target, *new.orelse])
            and has_more_cases(old.iter, new.iter)
            and not _changed_body(old.body, new.body, known, open_ended=False)
        )
    # Under `raises`, a new line could be the one that raises.
    if isinstance(old, _With) and isinstance(new, _With) and not _expects(old):
        alike = same(old.items, new.items)
        return alike and not _changed_body(old.body, new.body, known, open_ended=False)
    return same([old], [new])


def _expects(block: _With) -> bool:
    return any(_ASSERTION.search(called(item.context_expr)) for item in block.items)


def _is_harmless(node: ast.stmt, known: set[str]) -> bool:
    """Whether it is an assertion, or keeps a value under a name that the old lines do not use."""
    if interferes(node) or _ends_quietly(node):
        return False
    match node:
        case ast.Assert():
            return not any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node))
        case ast.Expr(value=value):
            return bool(_ASSERTION.search(called(value)))
        case ast.With():
            return _expects(node)
        case ast.Assign(targets=targets):
            names = [ast.unparse(part) for one in targets for part in getattr(one, "elts", [one])]
            return all(re.fullmatch(r"(self\.|cls\.)?\w+", n) and n not in known for n in names)
    return False


def _ends_quietly(node: ast.stmt) -> bool:
    """A skip hides the result, and with a `yield` the body never runs."""
    if isinstance(node, Function | ast.ClassDef):
        return False
    yields = any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in ast.walk(node))
    return yields or any(map(_SKIP.search, calls(node)))
