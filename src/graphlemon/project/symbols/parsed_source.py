"""The symbols of a file in any language that has a grammar. They name most things alike."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from graphlemon.project.guard.statements import parse
from graphlemon.project.symbols.records import (
    ANY_NUMBER,
    LOOKS_UP,
    SAYS_SOMETHING,
    Call,
    Definition,
    Kind,
    Reach,
    Symbols,
    Text,
    Use,
    reach_by_name,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_SCRIPTS = ("javascript", "typescript", "tsx")
_DEFINES: dict[Kind, re.Pattern[str]] = {
    "function": re.compile(
        r"(\w+_)?(function|method|constructor|macro)_(declaration|definition|item|signature\w*)"
        r"|(singleton_)?method|function_declarator|method_elem|preproc_function_def"
    ),
    "type": re.compile(
        r"(\w+_)?(class|interface|struct|enum|record|object|trait|type|type_alias)"
        r"_(declaration|item|specifier|spec)|class|module"
    ),
    "value": re.compile(
        r"(variable|init)_declarator|(const|var)_spec|(const|static)_item|enum_(variant|constant)"
        r"|(field|property|enum_member|variable)_declaration|(public_)?field_definition|enumerator"
        r"|property_(signature|element)|const_element|enum_(entry|case|assignment)|preproc_def"
        r"|(short_var|let)_declaration|assignment(_expression)?|pair"
    ),
}
_FUNCTION = re.compile(r"arrow_function|function_expression|func_literal|\w*(lambda|closure)\w*")
_NAME = re.compile(r"\w*identifier\w*|name|constant")
_CALL = re.compile(r"(\w+_)?(call|invocation|new|object_creation)(_expression)?")
_ARGUMENTS = re.compile(r"(value_)?arguments|argument_list|token_tree")
_ENTRY = re.compile(r"pair|keyed_element|field_initializer")
_STRING = re.compile(r"(\w+_)?string(_literal)?|regex")
_CONTENT = re.compile(r"\w*(content|fragment)|escape_sequence|regex_pattern")
_INDEX = re.compile(r"(subscript|index|element_access)_expression|element_reference")
_BLOCK = re.compile(r"\w*block|compound_statement|body_statement")
_CONSTRUCTORS = ("constructor", "initialize", "__construct")
_EXPORTS = re.compile(
    r"(?m)^\s*(?:export (?:default \w+;?$|\{[^}]*\})|.*\bexports\b.*= *\{[^}]*\})"
)
_EXPORTED_AS = re.compile(r"(?m)\bexports\b.*= *(\w+);?$")


def read(language: str, text: str) -> Symbols:
    exported = " ".join([*_EXPORTS.findall(text), *_EXPORTED_AS.findall(text)])
    reader = _Reader(language, set(re.findall(r"\w+", exported)))
    reader.visit(parse(language, text.encode(errors="replace")), _Place())
    return reader.found


@dataclass(frozen=True)
class _Place:
    owner: str = ""
    is_local: bool = False
    is_message: bool = False


@dataclass
class _Reader:
    language: str
    exported: set[str]
    """The names that a script exports apart from where it defines them."""
    found: Symbols = field(default_factory=Symbols)

    def visit(self, node: "Node", place: _Place) -> None:
        if "comment" in node.type:
            return
        if _STRING.fullmatch(node.type) and node.named_children:
            self.found.texts += [Text(x, _lines(node), place.is_message) for x in _pieces(node)]
        elif _NAME.fullmatch(node.type) and not node.named_children:
            self.found.uses.append(_use(node))
            after = node.next_sibling
            if after and after.type == "token_tree":  # A call within a Rust macro.
                count = sum(one.type == "," for one in after.children) + (after.child_count > 2)
                self.found.calls.append(Call(_text(node), _lines(node), count))
        elif _CALL.fullmatch(node.type):
            self._call(node)
        elif _INDEX.fullmatch(node.type):
            self._look_up(node.named_children[-1:])
        elif node.type == "pair" and _STRING.fullmatch((key := node.named_children[0]).type):
            self.found.uses += [Use(x, _lines(key)[0], "key") for x in _pieces(key)]
        elif "parameter" in node.type:
            self.found.bound.update(map(_parameter_name, node.named_children))
        is_message = place.is_message and not _BLOCK.fullmatch(node.type)
        is_message = is_message or bool(SAYS_SOMETHING.search(_receiver(node)))
        inner = replace(self._define(node, place), is_message=is_message)
        for child in node.named_children:
            self.visit(child, inner)

    def _call(self, node: "Node") -> None:
        name, given = _last_word(_callee(node)), _arguments(node)
        spreads = any(re.match("spread|splat|variadic", one.type) for one in given)
        self.found.calls.append(Call(name, _lines(node), ANY_NUMBER if spreads else len(given)))
        if LOOKS_UP.fullmatch(name):
            self._look_up(given[:1])

    def _look_up(self, keys: list["Node"]) -> None:
        for key in keys:
            if _STRING.fullmatch(key.type):
                self.found.uses += [Use(x, _lines(key)[0], "lookup") for x in _pieces(key)]

    def _define(self, node: "Node", place: _Place) -> _Place:
        """Notes what the node defines, if anything, and gives the place that is inside it."""
        if node.type == "impl_item":
            return replace(place, owner=_first_word(_text(node.child_by_field_name("type"))))
        self.found.definitions += [Definition(name, "export") for name in _passed_on(node)]
        kind = next((x for x, types in _DEFINES.items() if types.fullmatch(node.type)), None)
        target = _target(node) if kind else None
        is_mention = node.type.endswith("_specifier") and not node.child_by_field_name("body")
        if not (kind and target) or is_mention:
            runs = _FUNCTION.fullmatch(node.type) or _ARGUMENTS.fullmatch(node.type)
            return replace(place, is_local=True) if runs else place
        value = _value(node)
        if node.type == "variable_declarator" and _text(value).startswith("require("):
            return place
        *holders, name = re.findall(r"#?\w+", _text(target)) or [""]
        if target.type.endswith(("_list", "_pattern")):
            self.found.bound.update([*holders, name])
            return replace(place, is_local=True)
        is_own = holders[:1] in (["this"], ["self"]) or target.type == "instance_variable"
        if not (holders or node.type == "pair"):
            self.found.bound.add(name)
        holders = [x for x in holders if x not in ("module", "exports", "prototype", "this")]
        receiver = _last_word(re.sub(r"\[.*", "", _text(node.child_by_field_name("receiver"))))
        owner = receiver or next(reversed(holders), place.owner)
        if value and _FUNCTION.fullmatch(value.type):
            kind = "function"
        if is_own or not place.is_local:
            parameters = _parameters(value or node) if kind == "function" else ()
            self._note(Definition(name, kind, owner, parameters, self._reach(node, name, owner)))
        if name == "exports":
            return replace(place, is_local=kind == "function")
        if kind == "function":
            return _Place(owner or name, is_local=True)
        if kind == "type" or (value and value.type in ("object", "class")):
            return replace(place, owner=name)
        return place

    def _note(self, new: Definition) -> None:
        known = self.found.definitions
        if new.owner and new.name in (*_CONSTRUCTORS, new.owner):
            for at, one in enumerate(known):
                if one.name == new.owner and len(new.parameters) > len(one.parameters):
                    known[at] = one._replace(parameters=new.parameters)
        elif new.name != "exports":
            known.append(new)

    def _reach(self, node: "Node", name: str, owner: str) -> Reach:
        start = _start_of_statement(node, name)
        if name.startswith("#") or re.search(r"\bprivate\b", start):
            return "none"
        if self.language == "go":
            return "public" if name[:1].isupper() else "private"
        if self.language == "rust":
            holder = node.parent and node.parent.parent
            inherits = holder and (holder.child_by_field_name("trait") or "impl" not in holder.type)
            is_public = "pub " in start or (inherits and node.type != "field_declaration" and owner)
            return "public" if is_public else "private"
        if self.language in _SCRIPTS and not owner:
            if not ("export" in start or node.type == "pair" or name in self.exported):
                return "none"
        elif self.language in ("c", "cpp") and not owner and re.match(r"static (?!inline)", start):
            return "none"
        return reach_by_name(name)


def _text(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _lines(node: "Node") -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def _first_word(text: str) -> str:
    return next(iter(re.findall(r"\w+", text)), "")


def _last_word(text: str) -> str:
    return next(reversed(re.findall(r"\w+", text[-200:])), "")


def _field(node: "Node", *names: str) -> "Node | None":
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _value(node: "Node") -> "Node | None":
    return _field(node, "value", "right")


def _target(node: "Node") -> "Node | None":
    """The node that has the name which this one defines."""
    found = _field(node, "name", "left", "key", "pattern", "property", "declarator")
    while found and found.type.endswith("declarator"):
        found = _field(found, "name", "declarator")
    if found:
        return None if _INDEX.fullmatch(found.type) else found
    names = (x for x in node.named_children if x != node.child_by_field_name("type"))
    return next((x for x in names if _NAME.fullmatch(x.type)), None)


def _passed_on(node: "Node") -> list[str]:
    """The names in `export {a, b as c} from` and in `pub use`."""
    is_from = node.type == "export_statement" and node.child_by_field_name("source")
    is_use = node.type == "use_declaration" and _text(node).startswith("pub ")
    return re.findall(r"(\w+)\s*[,};]", _text(node)) if is_from or is_use else []


def _start_of_statement(node: "Node", name: str) -> str:
    """What stands before the name, where its modifiers are."""
    while node.parent and re.search(r"decla|export|function_definition", node.parent.type):
        if node.parent.type.endswith("_list"):
            break
        node = node.parent
    return re.split(rf"\b{re.escape(name)}\b", _text(node)[:500])[0]


def _parameters(node: "Node") -> tuple[str, ...]:
    while (inner := _field(node, "declarator")) and not _field(node, "parameters"):
        node = inner
    held = (x for x in node.named_children if x.type.endswith("value_parameters"))
    if not (given := _field(node, "parameters", "parameter") or next(held, None)):
        return ()
    names = []
    for one in given.named_children or [given]:
        if not re.search("comment|self", one.type):
            names += [*map(_text, one.children_by_field_name("name"))] or [_parameter_name(one)]
    return tuple(name.lstrip("$") for name in names)


def _parameter_name(node: "Node") -> str:
    inner = _field(node, "name", "pattern", "left", "declarator") or node
    return "options" if inner.type == "object_pattern" else _first_word(_text(inner))


def _callee(node: "Node") -> str:
    """What stands before a call's arguments."""
    given = next((x for x in node.named_children if _ARGUMENTS.fullmatch(x.type)), None)
    before = (node.text or b"")[: given.start_byte - node.start_byte if given else None]
    return before[-200:].decode(errors="replace")


def _arguments(node: "Node") -> list["Node"]:
    given = (x for x in node.named_children if _ARGUMENTS.fullmatch(x.type))
    return [x for one in given for x in one.named_children if "comment" not in x.type]


def _use(node: "Node") -> Use:
    name, line, parent = _text(node), _lines(node)[0], node.parent
    assert parent is not None
    before = node.prev_sibling
    # The arguments of a Rust macro are only tokens.
    if before and before.type in (".", "::", "->", "?.", "&.", "optional_chain"):
        return Use(name, line, "member", _last_word(_text(before.prev_sibling)))
    entry = parent.parent if parent.type == "literal_element" else parent
    is_first = entry and entry.start_byte == node.start_byte
    if (entry and is_first and _ENTRY.fullmatch(entry.type)) or "shorthand" in node.type:
        return Use(name, line, "bare" if "pattern" in node.type else "key")
    return Use(name, line, "bare")


def _pieces(string: "Node") -> list[str]:
    """Its fixed parts, between the values that are put into it."""
    pieces = [""]
    for child in string.named_children:
        if _CONTENT.fullmatch(child.type):
            pieces[-1] += _text(child)
        else:
            pieces.append("")
    return list(filter(None, pieces))


def _receiver(node: "Node") -> str:
    """The name of what takes the texts within this node."""
    if node.type.startswith("throw"):
        return "throw"
    if _CALL.fullmatch(node.type):
        return _callee(node).rpartition(")")[2].strip()
    if _DEFINES["value"].fullmatch(node.type) or _ENTRY.fullmatch(node.type):
        return _last_word(_text(_field(node, "name", "left", "key", "pattern")))
    return _first_word(_text(node)) if node.type == "attribute" else ""
