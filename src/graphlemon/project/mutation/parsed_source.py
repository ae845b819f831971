"""Reading any language that has a grammar. They name most things alike, so one walk serves all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from graphlemon.project.guard.statements import parse
from graphlemon.project.mutation import reading
from graphlemon.project.mutation.reading import Import, Kind, Reading

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class _Spelling:
    nothing: str = ""
    """A value that is accepted in place of any other."""
    dropped: str = "if (false) { %s }"
    """A statement that does not run. Where names must be used, it still uses them."""
    crash: str = ""
    """A statement that stops the program, and after which a compiler still expects more."""
    empty: str = ""
    """In a compiled language, a value that many functions could return."""
    true: str = "true"
    false: str = "false"


_TYPESCRIPT = _Spelling("(undefined as never)", "if (Math.random() > 1) { %s }")
_C = _Spelling(dropped="if (0) { %s }", crash="__builtin_trap();", empty="0", true="1", false="0")
_SPELLINGS = {
    "javascript": _Spelling("undefined"),
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "ruby": _Spelling("nil", "(if false then %s end)"),
    "php": _Spelling("null"),
    "go": _Spelling(dropped="if false { %s }", crash="if true { panic(0) };"),
    "rust": _Spelling("panic!()", "if false { %s }", "if true { panic!() };", "Default::default()"),
    "java": _Spelling(crash="if (true) throw new Error();", empty="null"),
    "kotlin": _Spelling("TODO()", crash="if (true) throw Error();"),
    "c_sharp": _Spelling(
        "default", crash='if ("" != null) throw new System.Exception();', empty="default"
    ),
    "c": _C,
    "cpp": _C,
}

# By the type that a function is declared to return, how to return something else.
_OTHER_RESULTS = {
    r"bool(ean)?": ("!(%s)", "is negated"),
    r"u?int\d*(_t)?|[iu](\d+|size)|long|size_t|double|float\d*": ("(%s) + 1", "is one more"),
    r"string": ('(%s) + "XX"', "gains `XX` at its end"),
}
_PLAIN_VALUE = re.compile(
    r"""true|false|-?[\d.]+|null(ptr)?|NULL|None|nil|undefined|default|""|(Ok)?\(+\)+"""
    r"|\w+::(new|default)\(\)"
)
_INERT = re.compile(
    r"\w*comment|hash_bang_line|php_(end_)?tag|empty_statement|package_(clause|declaration|header)"
    r"|type_(annotation|parameters|arguments|alias_declaration|predicate_annotation)|literal_type"
    r"|asserts_annotation|(interface|ambient)_declaration|\w+_signature|implements_clause|throws"
    r"|(accessibility|override)_modifier|type_item|preproc_(include|(end)?region)|[;,()'\"`]"
)
_IMPORT = re.compile(
    r"import(_statement|_declaration)?|(namespace_)?use_declaration|using_directive"
)
_INERT_TEXT = re.compile(
    r"""export type\b|(["'])use strict\1|require(_relative)?[ (]+["'][^"']*["']\)?$"""
    r"|@(Override|Suppress\w*|Nullable|No[nt]Null)\b|#!?\[(allow|doc|inline|must_use|warn|deny)"
)
_REQUIRES = re.compile(r"(?:const|let|var) ([^=]+)= require\(.([^()]*).\)([.\w]*);?$")
_ASSERTS = re.compile(r"(debug_)?assert\w*!?[ (]")
_FORMATS = re.compile(r"(?i)(.*\.)?(format|sprintf|gettext|_+)!?")
_RUST_TEST = re.compile(r"#\[(cfg\((all\()?test\b|(\w+::)?test\b)")
_BLOCK = re.compile(
    r"(statement_)?block|compound_statement|statement_list|constructor_body|lambda_literal|program"
    r"|body_statement|block_body|then|else|do|begin|ensure|else_clause|case_statement"
    r"|switch_(case|default|section|block_statement_group)"
)
_STATEMENT = re.compile(
    r"(expression|assignment|inc|dec|defer|go|send|echo|unset|break|continue|goto)_statement"
    r"|(return|throw)(_statement|_expression)?|(operator_)?assignment|call|yield|break|next|super"
)
_DECLARATION = re.compile(
    r"(let|short_var|var|local_variable|local|property)?_?declaration(_statement)?"
)
_HOLDS_MORE = re.compile(
    r"\w*(statement|declaration|definition|item|parameters|modifier|list|clause|label|comment)"
    r"|(if|when|match|try|for|while|loop)_expression|if|unless|case|while|until|for|begin|rescue"
    r"|else|ensure|class|module|\w*method|\w*block|preproc\w+|\w*body|alias|singleton_class"
)
_LEAVES = re.compile(r"(return|throw|raise|panic)\b")
_FUNCTION = re.compile(
    r"(?!\w*(call|invocation))\w*(function|method|lambda|closure|func_|class)\w*"
)
_GIVES_ITS_LAST = re.compile(
    r"arrow_(function|expression_clause)|function_body|match_arm|when_entry"
)
_CALL = re.compile(r"(\w+_)?(call|invocation|new|object_creation)(_expression)?")
_ARGUMENTS = re.compile(r"(value_)?arguments|argument_list|token_tree")
_LIST = re.compile(r"array(_creation_expression)?|object|hash|literal_value|initializer_list")
_STRING = re.compile(r"(\w+_)?string(_literal)?")
_CONSTANT = re.compile(r"(\w+_)?(number|integer|int|float|real|boolean)(_literal)?|true|false")
_OPERATION = re.compile(r"binary(_expression)?|\w*assignment\w*")
_AND, _OR = ("&&", "and"), ("||", "or")
_LOOP = re.compile(r"(while|for|do)(_\w+)?")
_CHOICE = re.compile(r"(ternary|conditional)(_expression)?")
_BINDS_IN_CONDITION = re.compile(r"\blet\b|\binstanceof \w+ \w|\bis \w+ \w|\bout var\b|;")


def errors_in(language: str, data: bytes) -> int:
    """A grammar knows no macros, so a sound file may have some."""

    def count(node: "Node") -> int:
        inside = sum(count(child) for child in node.children if child.has_error)
        return inside or int(node.has_error)

    return count(parse(language, data))


def read(language: str, data: bytes) -> Reading:
    reader = _Reader(Reading(data), language)
    reader.visit(parse(language, data))
    found = reader.found
    used = {"", *(token for _, token in found.tokens)}
    found.imports = [one for one in found.imports if one.name in used]
    return found


def _span(node: "Node") -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _field(node: "Node", *names: str) -> "Node | None":
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _within(node: "Node") -> Iterator["Node"]:
    yield node
    for child in node.named_children:
        yield from _within(child)


def _parts(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if not child.type.endswith("comment")]


def _callee_end(call: "Node") -> int:
    rest = (one for one in call.children if _ARGUMENTS.fullmatch(one.type) or "block" in one.type)
    return next((one.start_byte for one in rest), call.end_byte)


def _connective(node: "Node") -> tuple[str, ...]:
    """`_AND` or `_OR` if the node is such an operation, and otherwise nothing."""
    signs = {one.type for one in node.children} if _OPERATION.fullmatch(node.type) else set()
    return next((one for one in (_AND, _OR) if not signs.isdisjoint(one)), ())


def _is_last(node: "Node") -> bool:
    following = node.next_named_sibling
    return following is None or (following.type.endswith("comment") and _is_last(following))


def _above(node: "Node") -> "Node":
    """What holds a statement, beyond its block."""
    parent = node.parent or node
    is_block = parent.parent and re.fullmatch(r"\w*(block|list|compound_statement)", parent.type)
    return _above(parent) if is_block else parent


class _Reader:
    def __init__(self, found: Reading, language: str) -> None:
        self.found, self.language, self.spelling = found, language, _SPELLINGS[language]
        self._clamps: set[Node] = set()

    def _text(self, node: "Node | None") -> str:
        """Its start is enough to know it by."""
        start, end = _span(node) if node else (0, 0)
        return self.found.text(start, min(end, start + 400))

    def visit(self, node: "Node") -> None:
        found, kind, edits = self.found, node.type, len(self.found.edits)
        if _IMPORT.fullmatch(kind) and node.child_count and self._text(node)[:4] != "pub ":
            return self._import(node)
        if kind.endswith("_declaration") and (required := _REQUIRES.match(self._text(node))):
            for line in range(node.start_point[0] + 1, node.end_point[0] + 2):
                names = re.findall(r"[\w$]+", required[1])
                found.imports += [Import(line, x, required[2] + required[3]) for x in names]
            return None
        if self._is_inert(node):
            return None
        if kind in ("as_expression", "satisfies_expression", "non_null_expression"):
            return self.visit(node.children[0])
        if not node.is_error:
            self._mutate(node)
        if not node.child_count:
            return found.note(*_span(node))
        if _OPERATION.fullmatch(kind) or _CALL.fullmatch(kind) or kind.startswith("unary"):
            found.tokens.append((node.start_point[0] + 1, kind))  # It stands for the parentheses.
        is_test = False
        for child in node.children:
            is_mark = child.type == "attribute_item"
            is_test = is_test or (is_mark and bool(_RUST_TEST.match(self._text(child))))
            earlier = len(found.edits)
            if not is_test:
                self.visit(child)
            if len(found.edits) > earlier and self._only_tells(child, node):
                del found.edits[earlier:]
            is_test = is_test and (is_mark or child.type.endswith("comment"))
        name = self._callee(node) or self._text(_field(node, "name", "left", "key", "pattern"))
        if node.parent and node.parent.type.startswith("preproc") and kind == "binary_expression":
            del found.edits[edits:]  # A test sees only one way of building.
        elif node.start_point[0] == node.end_point[0] and reading.TUNING.fullmatch(name):
            found.edits[edits:] = [x for x in found.edits[edits:] if x.kind is not Kind.CONSTANT]
        return None

    def _import(self, node: "Node") -> None:
        source = self._text(_field(node, "source")).strip("'\"")
        for one in _within(node):
            line = one.start_point[0] + 1
            if one.type == "blank_identifier" and one.parent:
                self.found.imports.append(Import(line, "", self._text(one.parent)))
            elif source and one.type == "identifier":
                self.found.imports.append(Import(line, self._text(one), source))
        if source and len(_parts(node)) == 1:
            self.found.imports.append(Import(node.start_point[0] + 1, "", source))

    def _callee(self, node: "Node | None") -> str:
        if node is None or not _CALL.fullmatch(node.type):
            return ""
        end = _callee_end(node)
        return self.found.text(max(node.start_byte, end - 100), end).strip()

    def _logs(self, node: "Node") -> bool:
        if re.fullmatch(r"if(_statement|_expression|_modifier)?|unless(_modifier)?", node.type):
            branches = [one for one in _parts(node) if one != _field(node, "condition")]
            return not _field(node, "initializer") and all(map(self._logs, branches))
        if node.type == "expression_statement" or _BLOCK.fullmatch(node.type):
            return bool(_parts(node)) and all(map(self._logs, _parts(node)))
        return bool(reading.LOGS.fullmatch(self._callee(node)))

    def _is_inert(self, node: "Node") -> bool:
        kind, parent = node.type, node.parent
        if parent is None:
            return False
        if _STRING.fullmatch(parent.type):
            return not node.is_named
        if _INERT.fullmatch(kind) and (kind != "type_arguments" or not self.spelling.crash):
            return True
        if self.language == "php" and re.search("parameter$|function_def|method_", parent.type):
            return kind.endswith("_type") or kind == ":"
        if not node.is_named:
            return kind in ("?", "readonly") and bool(re.search("parameter|field", parent.type))
        if kind == "export_statement" and (declared := _field(node, "declaration")):
            return self._is_inert(declared)
        is_whole = _BLOCK.fullmatch(parent.type) or "annotation" in kind or "attribute_item" in kind
        return bool(is_whole and _INERT_TEXT.match(self._text(node)))

    def _wording(self, node: "Node") -> str:
        """Its words, if it is itself a string or formats one."""
        if _STRING.fullmatch(node.type):
            return self._text(node)
        joins = node.type.startswith("binary") and any(x.type in ("+", ".") for x in node.children)
        holds = _ARGUMENTS.fullmatch(node.type) or node.type.endswith(
            ("argument", "expression_list")
        )
        if joins or holds or _FORMATS.fullmatch(self._callee(node)):
            return "".join(map(self._wording, node.named_children))
        return ""

    def _only_tells(self, node: "Node", parent: "Node") -> bool:
        """Whether it gets no mutants. Its hunk is still undone."""
        if _BLOCK.fullmatch(parent.type) and (_ASSERTS.match(self._text(node)) or self._logs(node)):
            return True
        if _ARGUMENTS.fullmatch(parent.type):
            callee, text = self._callee(parent.parent), self._wording(node)
            if reading.COMPLAINS.fullmatch(callee) or callee == "super":
                return " " in text
            return bool(reading.HELPS.fullmatch(callee) and re.match(r".[^-].* ", text))
        if node != _field(parent, "value", "right"):
            return False
        name = self._text(_field(parent, "name", "left", "key", "pattern"))
        if reading.MESSAGE.fullmatch(name):
            following = self.found.text(node.end_byte, node.end_byte + 80).lstrip("; \t\r\n")
            return following.startswith(("throw", "raise", "panic")) and bool(self._wording(node))
        return bool(reading.WORDING.fullmatch(name) and self._wording(node))

    def _mutate(self, node: "Node") -> None:
        found, kind, parent = self.found, node.type, node.parent
        if parent is None or not node.is_named:
            return
        is_body = node in (_field(parent, "body"), _field(parent, "consequence"))
        if _BLOCK.fullmatch(parent.type) and node != _field(parent, "value"):
            self._statement(node, has_braces=parent.type != "else_clause")
        elif is_body and parent.type.endswith(("_statement", "_modifier")):
            self._statement(node, has_braces=False)
        elif self._is_result(node, parent) and self.spelling.nothing:
            self._replace(node)
        elif _LIST.fullmatch(parent.type) or (parent.type == "argument_list" and kind == "pair"):
            found.drop_element(*_span(node))
        if (condition := _field(node, "condition")) and not re.match("preproc|when_", kind):
            self._condition(node, condition)
        if connective := _connective(node):
            self._drop_operands(node, connective)
        elif _OPERATION.fullmatch(kind) and node not in self._clamps:
            has_text = any(_STRING.fullmatch(one.type) for one in node.children)
            for operator in (one for one in node.children if not one.is_named):
                if not (has_text and operator.type in ("+", "+=")):
                    found.swap(*_span(operator), _span(node))
        elif _STRING.fullmatch(kind):
            if node not in (_field(parent, "key"), _field(parent, "source"), _field(parent, "tag")):
                found.lengthen(*_span(node))
        elif _CONSTANT.fullmatch(kind) or self._text(node) in ("true", "false"):
            if not _LOOP.fullmatch((parent.parent or parent).type) and parent.type != "array_type":
                found.swap(*_span(node), _span(parent))
        elif callee := self._callee(node):
            end = _callee_end(node)
            found.drop_link(node.start_byte, end, node.end_byte)
            if re.search(r"\b[mM](in|ax)$", callee):
                found.swap(end - 3, end, _span(node))

    def _drop_operands(self, node: "Node", connective: tuple[str, ...]) -> None:
        spelling = self.spelling
        sign, value = ("||", spelling.true) if connective == _AND else ("&&", spelling.false)
        for part in _parts(node):
            text = self._text(part)
            is_fixed = _PLAIN_VALUE.fullmatch(text) or _STRING.fullmatch(part.type)
            is_chain = _connective(part) == connective  # Its own parts are dropped in turn.
            if not (is_fixed or is_chain or _BINDS_IN_CONDITION.search(text)):
                assigns = any("assignment" in one.type for one in _within(part))
                # `false` has properties, so it would pass for a default such as `{}`.
                is_default = connective != _AND and part.type in ("object", "array")
                given = (is_default and spelling.nothing) or value
                self.found.drop_operand(*_span(part), _span(node), sign, given, assigns=assigns)

    def _is_result(self, node: "Node", parent: "Node") -> bool:
        """Whether it is the whole value of a short function, of a case or of a variable."""
        if _BLOCK.fullmatch(node.type) or _FUNCTION.fullmatch(node.type):
            return False
        if parent.type == "variable_declarator":
            return not self.spelling.crash and node == _field(parent, "value")
        return bool(_GIVES_ITS_LAST.fullmatch(parent.type)) and _is_last(node)

    def _replace(self, value: "Node") -> None:
        """A truth or a number has a better mutant of its own."""
        if not _PLAIN_VALUE.fullmatch(self._text(value)):
            nothing = self.spelling.nothing
            how = "becomes `undefined`" if "undefined" in nothing else ""
            self.found.edit(Kind.STATEMENT, *_span(value), nothing, how)

    def _statement(self, node: "Node", *, has_braces: bool) -> None:
        found, spelling, kind, text = self.found, self.spelling, node.type, self._text(node)
        braces = "%s" if has_braces or self.language == "ruby" else "{ %s }"
        inner = next(iter(_parts(node)), node) if kind == "expression_statement" else None
        if inner and _HOLDS_MORE.fullmatch(inner.type):
            return
        # In these languages any expression is a statement, and the last is its block's value.
        is_value = self.language in ("ruby", "rust", "kotlin") and not _HOLDS_MORE.fullmatch(kind)
        acts = is_value or _STATEMENT.fullmatch(kind)
        if spelling.crash and (acts or (_DECLARATION.fullmatch(kind) and "=" in text)):
            crash = braces % f"{spelling.crash} %s"
            found.wrap(Kind.CRASH, *_span(node), crash, "is made to crash")
        if kind == "return_statement" and _parts(node) and not spelling.crash:
            if self._text(value := _parts(node)[0]) in ("null", "undefined"):
                found.edit(Kind.STATEMENT, *_span(value), f"(1 || {spelling.nothing})", "becomes 1")
            self._replace(value)
        elif acts and self._can_go(node, is_value):
            found.wrap(Kind.STATEMENT, *_span(node), braces % spelling.dropped, "is dropped")
        elif (inner or node).type.startswith("return") and spelling.crash:
            self._other_result(_parts(inner or node))
        elif is_value and _FUNCTION.fullmatch(_above(node).type) and not _LEAVES.match(text):
            self._other_result([node])

    def _other_result(self, values: list["Node"]) -> None:
        if len(values) != 1 or _PLAIN_VALUE.fullmatch(self._text(value := values[0])):
            return
        function = value
        while function.parent and not _FUNCTION.fullmatch(function.type):
            function = function.parent
        declared = self._text(_field(function, "result", "return_type", "returns", "type"))
        for pattern, (form, how) in _OTHER_RESULTS.items():
            if re.fullmatch(pattern, declared):
                self.found.wrap(Kind.STATEMENT, *_span(value), form, how)
                return
        if self.spelling.empty and "Result" not in declared:  # Rust has no default for that.
            self.found.edit(Kind.STATEMENT, *_span(value), self.spelling.empty)

    def _can_go(self, node: "Node", is_value: bool) -> bool:
        """Whether the code would compile without this statement, and might act otherwise."""
        holder, text, is_last = _above(node), self._text(node), _is_last(node)
        if self.spelling.crash and (_LEAVES.match(text) or (is_value and is_last)):
            return holder.type.startswith("if") and all(
                x.type[:4] != "else" for x in holder.children
            )
        if is_last and re.fullmatch(r"return;?", text):
            return not _FUNCTION.fullmatch(holder.type)
        if is_last and text.startswith("break") and re.search("switch|case", holder.type):
            return not _is_last(holder)
        return text not in ("nil", "private", "protected")

    def _condition(self, node: "Node", test: "Node") -> None:
        if test.type in ("parenthesized_expression", "condition_clause", "expression_statement"):
            if len(_parts(test)) != 1:
                return
            test = _parts(test)[0]
        found, text, spelling = self.found, self._text(test), self.spelling
        if _BINDS_IN_CONDITION.search(text) or text in ("true", "1"):
            return
        if _LOOP.fullmatch(node.type):  # Flipped, it would often never end.
            found.wrap(Kind.CONDITION, *_span(test), f"(%s) && {spelling.false}", "never holds")
        elif _CHOICE.fullmatch(node.type):  # A flip would show if either branch is tested.
            found.wrap(Kind.CONDITION, *_span(test), f"((%s) || {spelling.true})", "always holds")
            found.wrap(Kind.CONDITION, *_span(test), f"((%s) && {spelling.false})", "never holds")
        else:
            found.wrap(Kind.CONDITION, *_span(test), "!(%s)", "is flipped")
        left, right = (self._text(_field(test, side)) for side in ("left", "right"))
        is_order = any(one.type in reading.BOUNDARIES for one in test.children)
        if is_order and reading.is_clamp(
            left, right, self._text(_field(node, "consequence", "body"))
        ):
            self._clamps.add(test)
