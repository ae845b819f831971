"""Checking one expression or template against the types of the names that it can see."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from jinja2 import nodes as tree

from graphlemon.graph import static_types
from graphlemon.graph.data import TYPE_WORDS, Json, describe, either, shorten
from graphlemon.graph.expressions import CONDITION_HINT
from graphlemon.graph.filters import DEFAULTS, FILTERS
from graphlemon.graph.predicates import DEFINED_TESTS
from graphlemon.graph.problems import SourcePosition
from graphlemon.graph.references import source_reads
from graphlemon.graph.static_types import BOOLEAN, NUMBER, TEXT, UNKNOWN, StaticType, list_of
from graphlemon.graph.syntax import TEST_ARGUMENT, parse_expression, spell
from graphlemon.graph.values import field_hint, suggest

_TABLES = ("nodes", "inputs", "failures")
_PATCH = static_types.record(file=TEXT, lines=NUMBER, binary=BOOLEAN, text=TEXT)
_LOOP = static_types.record(index=NUMBER, index0=NUMBER, length=NUMBER, first=BOOLEAN, last=BOOLEAN)
_EQUALITY = ("eq", "ne", "==", "!=", "equalto", "in", "notin")
_WHERE_DEFINED = {
    **dict.fromkeys(("item", "index"), "inside 'for_each', and not in its 'when'"),
    **dict.fromkeys(("round", "previous", "seen"), "inside 'repeat'"),
    "output": "in 'until', 'until_dry' and checks",
    "angle": "inside 'best_of'",
    "rejection": "in the body of a node that has 'verify' or 'writes'",
}


@dataclass(frozen=True)
class TypeScope:
    names: Mapping[str, StaticType]
    # The `when` of this node and of those around it.
    conditions: tuple[str, ...] = ()

    def bind(self, **names: StaticType) -> "TypeScope":
        return TypeScope({**self.names, **names}, self.conditions)

    def members(self, table: str) -> Mapping[str, StaticType]:
        return self.names[table].fields or {}


@dataclass(frozen=True)
class Inference:
    scope: TypeScope
    place: SourcePosition
    # What to suggest for a name that is like no other.
    hint: str = ""
    # These references are tested with `is defined` or the like, and so may be absent.
    optional: frozenset[str] = frozenset()
    # This is set inside a branch, where the author has presumably ruled null out.
    guarded: bool = False

    def expecting(self, *trees: tree.Node) -> "Inference":
        """This inference, aware of what the trees and the enclosing conditions test for."""
        every = (*trees, *map(parse_expression, self.scope.conditions))
        return replace(self, optional=frozenset(name for each in every for name in _tested(each)))

    def condition(self, node: tree.Node) -> None:
        match node:
            case tree.And() | tree.Or():
                self.condition(node.left)
                self.branch().condition(node.right)
            case tree.Not():
                self.condition(node.node)
            case _ if (inferred := self.infer(node)).is_not("boolean"):
                cause = f"needs true or false, but {spell(node)} is {inferred.words}."
                self.place.error(f"{cause} {CONDITION_HINT}")

    def branch(self, **names: StaticType) -> "Inference":
        return replace(self, scope=self.scope.bind(**names), guarded=True)

    def infer(self, node: tree.Node) -> StaticType:
        match node:
            case tree.Const():
                return static_types.of_value(node.value)
            case tree.Name():
                return self.name(node.name)
            case tree.Getitem(node=tree.Name(name=table), arg=tree.Const()) if table in _TABLES:
                return self.member(table, node)
            case tree.Getitem(arg=tree.Const(value=str(key))):
                optional = spell(node) in self.optional
                return self.field(self.infer(node.node), key, spell(node.node), optional=optional)
            case tree.Getitem():
                owner, key_type = self.infer(node.node), self.infer(node.arg)
                if isinstance(node.arg, tree.Slice):
                    return replace(owner, enum=None)
                return owner.item if key_type.type == "number" else UNKNOWN
            case tree.Filter():
                return self.filter(node)
            case tree.And() | tree.Or():
                return static_types.any_of([self.infer(node.left), self.branch().infer(node.right)])
            case tree.CondExpr():
                self.infer(node.test)
                sides = [self.branch().infer(e) if e else TEXT for e in (node.expr1, node.expr2)]
                return static_types.any_of(sides)
            case tree.If():
                self.infer(node.test)
                for part in (*node.body, *node.elif_, *node.else_):
                    self.branch().infer(part)
                return UNKNOWN
            case tree.For():
                self.loop(node)
                return UNKNOWN
        return self.combine(node, [self.infer(child) for child in node.iter_child_nodes()])

    def combine(self, node: tree.Node, parts: list[StaticType]) -> StaticType:
        """The type of a node that only combines its children."""
        match node:
            case tree.Compare(ops=[tree.Operand(op=test, expr=other)]):
                self.compare(parts[0], spell(node.expr), test, other)
            case tree.Test(args=[other]):
                self.compare(parts[0], spell(node.node), node.name, other)
            case tree.List():
                return list_of(static_types.any_of(parts))
            case tree.Pair():
                return parts[1]
            case tree.Dict():
                keys = [getattr(pair.key, "value", None) for pair in node.items]
                fields = {str(key): part for key, part in zip(keys, parts, strict=True)}
                return StaticType("object", None if None in keys else fields)
            case tree.Concat():
                return TEXT
            case tree.BinExpr() | tree.Neg():
                return StaticType(parts[0].type)
        return BOOLEAN if isinstance(node, tree.Compare | tree.Test | tree.Not) else UNKNOWN

    def loop(self, node: tree.For) -> None:
        items = self.infer(node.iter)
        names = {name.name: UNKNOWN for name in node.target.find_all(tree.Name)}
        if isinstance(node.target, tree.Name):
            names[node.target.name] = items.item.non_null() if node.test else items.item
        inner = replace(self, scope=self.scope.bind(**{**names, "loop": _LOOP}))
        for part in (*filter(None, [node.test]), *node.body):
            inner.infer(part)
        for part in node.else_:
            self.infer(part)

    def name(self, name: str) -> StaticType:
        if name in ("nodes", "failures"):
            self.place.error(f"uses '{name}' without a fixed id. Write {name}.x or {name}['x']")
        elif name in self.scope.names:
            return self.scope.names[name]
        elif name not in self.optional:
            self.place.error(f"uses the unknown name '{name}'.{self.name_hint(name)}")
        return UNKNOWN

    def name_hint(self, name: str) -> str:
        for table in ("nodes", "inputs"):
            if name in self.scope.members(table):
                return f" Did you mean '{table}.{name}'?"
        if name in _WHERE_DEFINED:
            return f" It exists only {_WHERE_DEFINED[name]}."
        if name.lower() in ("yes", "no", "on", "off"):
            return " Write true or false."
        return suggest(name, self.scope.names, self.hint)

    def member(self, table: str, node: tree.Getitem) -> StaticType:
        members, key = self.scope.names[table].fields, getattr(node.arg, "value", None)
        if members is None or key in members:
            return (members or {}).get(str(key), UNKNOWN)
        hint = suggest(str(key), members) or " Declare it under 'inputs' at the top of the graph."
        self.place.error(f"reads {spell(node)}, which does not exist.{hint}")
        return UNKNOWN

    def field(self, owner: StaticType, key: str, name: str, *, optional: bool) -> StaticType:
        if owner.null_cause and not optional and not self.rules_out(owner.null_cause):
            self.place.warn(
                f"reads '{key}' of {name}, which is null if {owner.null_cause.reason}. "
                "Test it with 'is none', or use default, coalesce or compact"
            )
        if owner.fields and key in owner.fields:
            return owner.fields[key]
        if owner.is_not("object") and not optional:
            hint = field_hint(str(owner.type), key)
            if not hint and re.fullmatch(r"output|nodes(\.\w+|\[.*\])", name):
                hint = " An output_schema would give it fields."
            self.place.error(f"reads '{key}' of {name}, which is {owner.words}.{hint}")
        elif owner.fields is not None and not optional:
            hint = suggest(key, owner.fields)
            self.place.error(f"reads '{key}' of {name}, which has no such field.{hint}")
        return UNKNOWN

    def rules_out(self, null_cause: static_types.NullCause) -> bool:
        return self.guarded or any(
            null_cause.node_id in source_reads(when).nodes
            or (null_cause.when is not None and null_cause.when in when)
            for when in self.scope.conditions
        )

    def compare(self, inferred: StaticType, name: str, test: str, other: tree.Node) -> None:
        if inferred.enum is None or test not in _EQUALITY:
            return
        if test.endswith("in") != isinstance(other, tree.List):
            return
        for value in other.items if isinstance(other, tree.List) else [other]:
            if isinstance(value, tree.Const) and value.value not in (*inferred.enum, None):
                hint = suggest(str(value.value), map(str, inferred.enum))
                cause = f"compares {name} with {describe(value.value)}, which it can never be."
                self.place.warn(cause + hint)

    def filter(self, node: tree.Filter) -> StaticType:
        assert node.node is not None
        given, chosen, name = self.infer(node.node), FILTERS[node.name], spell(node.node)
        for argument in (*node.args, *node.kwargs):
            self.infer(argument)
        if given.is_not(*chosen.takes):
            wanted = either([TYPE_WORDS[each] for each in chosen.takes])
            cause = f"applies '{node.name}' to {name}, which is {given.words}."
            self.place.error(f"{cause} It needs {wanted}")
            return UNKNOWN
        item, picked = given.item, self.picked(node, given.item)
        match node.name:
            case "map":
                return list_of(UNKNOWN if node.args or len(node.kwargs) > 1 else picked)
            case "flatten" if not node.args and not node.kwargs and item.type == "array":
                return list_of(item.item)
            case "batch" | "pack":
                return list_of(list_of(item))
            case "patches":
                return list_of(_PATCH)
            case "split" | "lines" | "keys":
                return list_of(TEXT)
            case "compact" | "select" | "reject":
                return list_of(item.non_null())
            case "selectattr" | "rejectattr" if _tests_defined(node):
                return list_of(UNKNOWN)
            case "list" if given.type == "array":
                return given
        if chosen.gives in ("same", "item"):
            return replace(given, enum=None, null_cause=None) if chosen.gives == "same" else item
        return StaticType(chosen.gives)

    def picked(self, node: tree.Filter, item: StaticType) -> StaticType:
        """The type of what a filter picks from each item, by `attribute` or as `selectattr`."""
        keywords: dict[Json, tree.Node] = {each.key: each.value for each in node.kwargs}
        path = node.args[0] if TEST_ARGUMENT.get(node.name) else keywords.get("attribute")
        name = "each item"
        if path is not None:
            if not isinstance(path, tree.Const) or not isinstance(path.value, str):
                return UNKNOWN
            optional = "default" in keywords or _tests_defined(node)
            for key in path.value.split("."):
                if key.isdecimal() or "," in key:
                    return UNKNOWN
                item, name = self.field(item, key, name, optional=optional), f"'{shorten(key)}'"
        match node.args[TEST_ARGUMENT.get(node.name, len(node.args)) :]:
            case [tree.Const(value=str(test)), other]:
                self.compare(item, name, test, other)
        return item


def _tests_defined(node: tree.Filter) -> bool:
    return any(getattr(test, "value", None) in DEFINED_TESTS for test in node.args[1:2])


def _tested(root: tree.Node) -> Iterator[str]:
    """The references under `is defined`, `default` or `'key' in`, and those on the way to them."""
    for node in (root, *root.find_all((tree.Filter, tree.Test, tree.Compare))):
        subject: tree.Node | None = None
        match node:
            case tree.Filter() | tree.Test() if node.name in (*DEFAULTS, *DEFINED_TESTS):
                subject = node.node
            case tree.Compare(ops=[tree.Operand(op="in" | "notin", expr=owner)]):
                yield spell(tree.Getitem(owner, node.expr, "load"))
        while isinstance(subject, tree.Getitem):
            yield spell(subject)
            subject = subject.node
        if isinstance(subject, tree.Name) and subject.name in _WHERE_DEFINED:
            yield subject.name
