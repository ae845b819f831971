"""A parsed file as statements, without what a formatter may change.

The grammars name most things alike, so one set of node kinds serves all languages.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

from graphlemon.project.guard.edits import quoted
from graphlemon.project.guard.file_roles import language_of

if TYPE_CHECKING:
    from tree_sitter import Node

# These grammars' packages hold several, so each has a function that is named after it.
_SHARED_PACKAGES = {"typescript": "typescript", "tsx": "typescript", "php": "php"}
_BLOCK = re.compile(
    r"(statement_|do_|switch_)?block|compound_statement|(field_)?declaration_list|statement_list"
    r"|(class|interface|constructor|block)_body|body_statement|lambda_literal|then|else"
)
_CONDITIONAL = re.compile(r"preproc_(if|ifdef|else|elif|elifdef)")
_FUNCTION = re.compile(
    r"(arrow|anonymous)_function|(function|lambda|closure|anonymous_method)_expression"
    r"|func_literal|lambda|(function|method)_(declaration|definition|item)|method"
)
_LIST = re.compile(
    r"(string_|symbol_)?array|array_(initializer|expression)|element_value_array_initializer"
    r"|initializer_(list|expression)|literal_value|collection_(literal|expression)"
    r"|object|hash|export_clause"
)
_MAKES_LIST = re.compile(
    r"(\b(\w*(Stream|List|Set)\.of|asList|(\w+L|l)istOf|\w*[aA]rrayOf|(set|map|sequence)Of|Values"
    r"|GENERATE|forAll|withData|CsvSource|TestCases)(<.*>)?|\bvec!)$"
)
_ENTRY = re.compile(r"pair|shorthand_\w+|method_definition|keyed_element|export_specifier")
_STRING = re.compile(r"(\w+_)?string(_literal)?|heredoc(_body)?|nowdoc|char(acter)?_literal|regex")
_MARK = re.compile(r"(marker_|file_)?annotation|attribute(_item)?|decorator")
_MARK_HOLDER = re.compile(r"modifiers|attribute_(list|group)")
_INERT = re.compile(
    r"\w*comment|throws|type_annotation|empty_statement|preproc_(end)?region|php_(end_)?tag"
    r"|hash_bang_line|[;(){}\n]"
)
# Comments that a runner or a compiler reads.
_DIRECTIVE = re.compile(r"//(go:build| \+build) .*|// *(Unordered o|O)utput:.*")
_DOC_TAG = re.compile(r"@(test|dataProvider|depends|group|requires|before|after|doesNot)\w*[^\n*]*")
_DECLARES = re.compile(
    r"(lexical|variable|local_variable|field|property|var|const|type)_declaration|declaration"
    r"|(expression|export|local_declaration)_statement|var_spec_list|template_declaration"
    r"|\w+_pattern|(expression|left_assignment)_list|multi_variable_declaration"
)
_BINDS = re.compile(
    r"\w+_declarator|(var|const|type)_spec|(let|short_var)_declaration|(const|static)_item"
    r"|(\w+_)?assignment(_expression|_statement)?|compound_assignment_expr|property_element"
)
_DEFINES = re.compile(
    r"(\w+_)?(function|method|class|interface|struct|enum|record|object|trait|constructor|namespace"
    r"|mod|macro)_(declaration|definition|item|specifier)|(singleton_)?method|class|module"
    r"|local_function_statement|preproc_(function_)?def"
)


@dataclass
class Table:
    """A list or a map that is written out."""

    shapes: list[str]  # Each row has a shape and a source.
    sources: list[str]
    is_keyed: bool = False


@dataclass
class Block:
    statements: list["Statement"]
    is_function: bool = False


@dataclass(eq=False)
class Statement:
    kind: str
    source: str
    lines: range
    # Its tree, less its marks, blocks and tables. Equal for the same code in any layout.
    shape: str = ""
    # Its text outside marks and blocks, with no spare space and every string emptied.
    code: str = ""
    strings: list[str] = field(default_factory=list)  # Its strings outside tables.
    words: set[str] = field(default_factory=set)  # The words of its code and its strings.
    name: str = ""  # It names the function, class or macro that the statement defines.
    binds: list[str] = field(default_factory=list)  # What it declares or assigns.
    marks: list["Statement"] = field(default_factory=list)  # Annotations and attributes.
    blocks: list[Block] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)

    @property
    def quoted(self) -> str:
        return quoted(self.source)

    @property
    def inner(self) -> list["Statement"]:
        return [statement for block in self.blocks for statement in block.statements]

    @cached_property
    def all_words(self) -> set[str]:
        return self.words.union(*(other.all_words for other in (*self.marks, *self.inner)))


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.inner)


def parse(language: str, data: bytes) -> "Node":
    from tree_sitter import Language, Parser  # Only some changes need a parser.

    package = import_module(f"tree_sitter_{_SHARED_PACKAGES.get(language, language)}")
    grammar = getattr(
        package, f"language_{language}" if language in _SHARED_PACKAGES else "language"
    )
    return Parser(Language(grammar())).parse(data + b"\n").root_node


def read(path: str, text: str) -> list[Statement] | None:
    """The file's statements, or None if its language has no grammar or the text is broken."""
    if not (language := language_of(path)):
        return None
    root = parse(language, text.encode())
    try:
        return None if _is_broken(root) else _statements(root.named_children)
    except RecursionError:
        return None


def _is_broken(node: "Node") -> bool:
    # A macro such as Catch2's `TEST_CASE("…") { … }` reads as a call that lacks its semicolon.
    is_wrong = node.is_error or (node.is_missing and node.type != ";")
    return is_wrong or any(_is_broken(child) for child in node.children if child.has_error)


def _text(node: "Node") -> str:
    return (node.text or b"").decode()


def _lines(node: "Node") -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def _comment(node: "Node", text: str) -> Statement:
    text, words = text.strip(), set(re.findall(r"\w+", text))
    return Statement(node.type, text, _lines(node), shape=text, code=text, words=words)


def _statements(nodes: Sequence["Node"]) -> list[Statement]:
    found: list[Statement] = []
    marks: list[Statement] = []
    takes_block = in_output = False
    remaining = iter(nodes)
    for node in remaining:
        if node.type == "preproc_if" and node.children[0].type == "if":
            found.append(_statement(node))
            found[-1].blocks.append(Block(_statements(list(_up_to_endif(remaining)))))
        elif node.type.endswith("comment"):
            text = _text(node)
            if in_output or _DIRECTIVE.fullmatch(text):
                found.append(_comment(node, text))
                in_output = in_output or "utput:" in text
            elif text.startswith("/**"):
                marks += [_comment(node, tag[0]) for tag in _DOC_TAG.finditer(text)]
        elif node.type == "attribute_item":
            marks.append(_statement(node))
        elif takes_block and node.type == "compound_statement":
            found[-1].blocks.append(Block(_statements(node.named_children)))
            takes_block = False
        elif node.type in ("statement_list", "body_statement", "block_body"):
            found += _statements(node.named_children)
        elif not _INERT.fullmatch(node.type):
            found.append(_statement(node))
            found[-1].marks += marks
            marks, in_output = [], False
            takes_block = bool(node.children) and node.children[-1].is_missing
    return found


def _up_to_endif(nodes: Iterator["Node"]) -> Iterator["Node"]:
    """C#'s grammar leaves what an `#if` encloses beside it."""
    depth = 1
    for node in nodes:
        depth += (node.type == "preproc_if") - (node.type == "preproc_endif")
        if not depth:
            return
        yield node


def _statement(node: "Node") -> Statement:
    statement = Statement(node.type, _text(node), _lines(node))
    statement.shape = _Reader(statement).shape(node)
    statement.words |= set(re.findall(r"\w+", statement.code))
    statement.name, statement.binds = _defined(node), _bound(node)
    return statement


@dataclass
class _Reader:
    """Fills in one statement. Within a row of a table, everything counts as the row's shape."""

    statement: Statement
    _in_row: bool = False

    def shape(self, node: "Node", parent: str = "") -> str:
        kind, statement = node.type, self.statement
        if _INERT.fullmatch(kind):
            self._note(kind if kind in "(){}" else "")
            return ""
        if not self._in_row and node.is_named and self._set_apart(node, parent):
            return ""
        if node.is_named and _STRING.fullmatch(kind) and kind != "concatenated_string":
            content = re.sub(r"""^(["'`])(.*)\1$""", r"\2", _text(node), flags=re.S)
            content = re.sub(r"""\\(["'])""", r"\1", content)
            self._note('""')
            statement.words.update(re.findall(r"\w+", content))
            statement.strings += [] if self._in_row else [content]
            return repr(content)
        if not node.children:
            self._note(_text(node))
            return " ".join(_text(node).replace("\\\n", " ").split())
        parts = [part for part in self._parts(node) if part]
        # A last comma is a formatter's.
        parts = [p for p, q in zip(parts, [*parts[1:], "]"], strict=False) if (p, q) != (",", "]")]
        return parts[0] if len(parts) == 1 else f"({' '.join(parts)})"

    def _parts(self, node: "Node") -> Iterator[str]:
        guarded: list[Node] = []
        for at, child in enumerate(node.children):
            role = node.field_name_for_child(at)
            is_own = child.is_named and not self._in_row
            lacks_braces = child.type.endswith("_statement") and not _BLOCK.fullmatch(child.type)
            if is_own and _CONDITIONAL.fullmatch(node.type) and role not in ("condition", "name"):
                guarded.append(child)
            elif is_own and role in ("consequence", "body") and lacks_braces:
                self.statement.blocks.append(Block(_statements([child])))
            else:
                yield self.shape(child, node.type)
        if guarded:
            self.statement.blocks.append(Block(_statements(guarded)))

    def _note(self, token: str) -> None:
        code = self.statement.code
        apart = re.fullmatch(r"\w[\w:@$\"]", code[-1:] + token[:1]) and token not in (":", "::")
        self.statement.code = code + " " * bool(apart and token != ":=") + token

    def _set_apart(self, node: "Node", parent: str) -> bool:
        """Keep a mark, a block or a table with the statement, if that is what the node is."""
        kind, statement = node.type, self.statement
        if _BLOCK.fullmatch(kind):
            is_function = bool(_FUNCTION.fullmatch(parent))
            statement.blocks.append(Block(_statements(node.named_children), is_function))
        elif parent and _MARK.fullmatch(kind) and not _MARK.fullmatch(statement.kind):
            statement.marks.append(_statement(node))
        elif _MARK_HOLDER.fullmatch(kind) and kind != "modifiers":
            for child in node.named_children:
                self._set_apart(child, kind)
        elif kind == "modifiers" and all(_MARK.fullmatch(one.type) for one in node.children):
            statement.marks += map(_statement, node.children)
        elif self._has_a_row_per_line(node, parent):
            rows = [" ".join(line.split()) for line in _text(node).strip('"`{}').split("\n")]
            shapes = [re.sub(r" ?([|,]) ?", r"\1", row) for row in rows]
            statement.tables.append(Table(shapes, rows))
            statement.words.update(re.findall(r"\w+", _text(node)))
        elif _LIST.fullmatch(kind) or self._lists_its_arguments(node):
            self._table(node)
        else:
            return False
        return True

    def _lists_its_arguments(self, node: "Node") -> bool:
        if node.type == "array_creation_expression":  # Java's and C#'s hold an initializer.
            return not _text(node).startswith("new")
        is_arguments = node.type in ("argument_list", "value_arguments", "token_tree")
        return is_arguments and bool(_MAKES_LIST.search(self.statement.code[-80:]))

    def _has_a_row_per_line(self, node: "Node", parent: str) -> bool:
        """Whether this is a Jest or JUnit table in a string, or a Rust macro that makes tests."""
        code = self.statement.code
        if node.type == "token_tree":
            return parent == "macro_invocation" and _text(node).startswith("{")
        is_string = node.type in ("template_string", "string_literal")
        return is_string and code.endswith((".each", "textBlock="))

    def _table(self, node: "Node") -> None:
        self._in_row = True
        rows = [child for child in node.named_children if not _INERT.fullmatch(child.type)]
        if node.type == "token_tree":  # A macro's tokens are not grouped between the commas.
            shapes = sources = self._token_rows(node)
        else:
            shapes, sources = [self._row(row) for row in rows], list(map(_text, rows))
        self._in_row = False
        is_keyed = all(_ENTRY.fullmatch(row.type) for row in rows) and node.type != "array"
        self.statement.tables.append(Table(shapes, sources, is_keyed))

    def _row(self, node: "Node") -> str:
        self._note(",")
        return self.shape(node)

    def _token_rows(self, node: "Node") -> list[str]:
        rows = [""]
        for token in node.children[1:-1]:
            rows = [*rows, ""] if token.type == "," else [*rows[:-1], rows[-1] + self._row(token)]
        return [row for row in rows if row]


def _field(node: "Node", *names: str) -> "Node | None":
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _defined(node: "Node") -> str:
    if node.type in ("export_statement", "template_declaration"):
        return next(filter(None, map(_defined, node.named_children)), "")
    if not _DEFINES.fullmatch(node.type):
        return ""
    named = node
    while inner := _field(named, "declarator", "name"):
        named = inner
    return "" if named is node else _text(named).strip("`")


def _bound(node: "Node", is_target: bool = False) -> list[str]:
    if _BINDS.fullmatch(node.type):
        target = _field(node, "declarator", "name", "left", "pattern")
        return _bound(target, is_target=True) if target else []
    if _DECLARES.fullmatch(node.type):
        # Kotlin puts the name straight into the declaration, and the type after it.
        if node.type == "variable_declaration" and node.children[0].type == "identifier":
            names = [name for child in node.children for name in _bound(child)]
            return names or [_text(node.children[0])]
        return [name for child in node.named_children for name in _bound(child, is_target)]
    return [_text(node)] if is_target else []
