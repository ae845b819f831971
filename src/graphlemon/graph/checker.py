"""Finding what would go wrong in a well-formed manifest, before anything is spent."""

import re
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from graphlemon.graph import static_types, warnings
from graphlemon.graph.data import MAX_ITEMS, Json, Location, describe, shorten, spell_location
from graphlemon.graph.expression_fields import ExpressionField, bound_names, expression_fields
from graphlemon.graph.inference import Inference, TypeScope
from graphlemon.graph.inputs import has_default
from graphlemon.graph.models import KINDS, Jury, Manifest, Node, Perspective
from graphlemon.graph.problems import Report, SourcePosition
from graphlemon.graph.schemas import mismatch
from graphlemon.graph.static_types import NUMBER, TEXT, UNKNOWN, StaticType, list_of, record
from graphlemon.graph.syntax import BadSyntax, is_plain, parse_expression, parse_template
from graphlemon.graph.tally import INCONCLUSIVE
from graphlemon.graph.topology import dependencies, final_nodes
from graphlemon.graph.values import ExpressionError, suggest

_MAX_CYCLES = 20
_TOP = TypeScope({}).bind(
    nodes=record(), inputs=record(), failures=record(), run=record(id=TEXT, base=TEXT)
)
_FAILURES = list_of(record(path=TEXT, error=TEXT))
_BOUND = {
    **dict.fromkeys(("item", "previous", "output", "rejection"), UNKNOWN),
    "index": NUMBER,
    "round": NUMBER,
    "seen": list_of(UNKNOWN),
    "angle": TEXT,
}
_LISTS_OF_TEXTS = {"writes": "Globs", "best_of.angles": "Angles"}
_DOTTED = re.compile(r"\b(nodes|inputs|failures)\.([^\s.|()\[\]{},'\"=<>!+*/~:%]+)")
_TAG = re.compile(r"\{[{%][^{}]*")


@dataclass(frozen=True)
class KnownNames:
    """The names that a manifest may use."""

    skills: Collection[str] = ()
    profiles: Collection[str] = ()
    obstacles: Callable[[Manifest], Iterable[tuple[Node, str, str]]] | None = None
    """Finds what would stop a run on this machine: each a node, its key and the complaint."""


def check(manifest: Manifest, known: KnownNames, report: Report) -> None:
    """Add the problems of a manifest whose parts are registered in the report."""
    _Checker(known, report).graph(manifest, _TOP, {})
    for node, key, complaint in known.obstacles(manifest) if known.obstacles else ():
        if not report.is_damaged(node):
            report.place(node).at(key).error(complaint)


class _Checker:
    def __init__(self, known: KnownNames, report: Report) -> None:
        self.known = known
        self.report = report
        self.file_results: dict[int, StaticType] = {}

    def graph(self, graph: Manifest, outer: TypeScope, handed: dict[str, StaticType]) -> StaticType:
        """Checks a graph, and gives the type of its result."""
        outputs, damaged = dict.fromkeys(graph.by_id, UNKNOWN), self.report.is_damaged(graph)
        inputs = {
            name: static_types.of_schema(schema) if schema else handed.get(name, UNKNOWN)
            for name, schema in graph.inputs.items()
        }
        scope = outer.bind(
            nodes=_shadowing(outputs, outer.names["nodes"]),
            failures=_shadowing(dict.fromkeys(graph.by_id, _FAILURES), outer.names["failures"]),
            inputs=_shadowing(inputs, UNKNOWN if damaged else outer.names["inputs"]),
        )
        before = len(self.report.problems)
        order = self.order(graph)
        is_sound = len(self.report.problems) == before
        for node in order:
            outputs[node.node_id] = self.node(node, scope)
        if is_sound and not any(map(self.report.is_damaged, graph.nodes)):
            warnings.review(graph, self.report)
        if graph.has("result"):
            field = ExpressionField(("result",), "value", graph.result, ())
            return self.expression(field, self.report.place(graph), scope)
        if not is_sound:
            return UNKNOWN
        return StaticType("object", {node_id: outputs[node_id] for node_id in final_nodes(graph)})

    def order(self, graph: Manifest) -> list[Node]:
        """The nodes, upstream ones first if no cycle prevents it."""
        twins = [node for node in graph.nodes if graph.by_id[node.node_id] is not node]
        first: dict[str, Node] = {}
        for node in graph.nodes:
            if first.setdefault(node.node_id, node) is not node:
                place = self.report.place(node).at("node_id")
                place.error("is the id of an earlier node too. Rename one of them")
        edges = {node_id: list(each) for node_id, each in dependencies(graph).items()}
        for _ in range(_MAX_CYCLES):
            try:
                return twins + [graph.by_id[one] for one in TopologicalSorter(edges).static_order()]
            except CycleError as error:
                cycle = error.args[1][::-1]
                edges[cycle[0]].remove(cycle[1])
                names = cycle if len(cycle) <= 20 else [*cycle[:10], "…", *cycle[-10:]]
                self.report.place(graph.by_id[cycle[0]]).error(
                    f"waits for itself, in the cycle {' -> '.join(names)}. "
                    "Remove one of these references; a loop is written with 'repeat'"
                )
        return graph.nodes

    def node(self, node: Node, scope: TypeScope) -> StaticType:
        """Checks a node, and gives the type of its output."""
        place, damaged = self.report.place(node), self.report.is_damaged(node)
        if damaged:
            # The modifier that binds a name may be the part that was left out.
            scope = scope.bind(**dict.fromkeys(_BOUND, UNKNOWN))
        self.own_keys(node, place, scope)
        bound, found = dict(_BOUND), {}

        def within(names: tuple[str, ...]) -> TypeScope:
            return scope.bind(**{name: bound[name] for name in names})

        own = list(expression_fields(node))
        for field in (each for each in own if "output" not in each.names):
            before = len(self.report.problems)
            found[field.location] = self.expression(field, place, within(field.names))
            if field.location == ("for_each",):
                bound["item"] = found[field.location].item
            elif field.location == ("when",) and isinstance(node.when, str):
                sound = all(each.severity != "error" for each in self.report.problems[before:])
                scope = TypeScope(scope.names, (*scope.conditions, node.when) if sound else ())

        output = self.body(node, found, within(bound_names(node, "body")))
        bound["output"] = output = UNKNOWN if damaged else output
        for each in node.verify:
            self.node(each, within((*bound_names(node, "checks"), "output")))
        if node.best_of:
            bound["output"] = output = _best_of_output(output)
        for field in (each for each in own if "output" in each.names):
            inferred = self.expression(field, place, within(field.names))
            if node.repeat and node.repeat.until_dry:
                output = list_of(inferred.item.non_null())
                inference = Inference(scope, place.at("repeat", "until_dry", "key"))
                for key in node.repeat.until_dry.key:
                    inference.field(output.item, key.split(".")[0], "each item", optional=False)
        return UNKNOWN if damaged else _with_modifiers(node, output)

    def body(self, node: Node, found: dict[Location, StaticType], scope: TypeScope) -> StaticType:
        """The type that the node gives without its modifiers. Checks any nested graph."""
        output = found.get(("value",)) or KINDS[node.kind].output
        if node.sandbox:
            output = record(**output.fields or {}, blocked=list_of(TEXT))
        if node.jury:
            return _verdict(node.jury, scope.names.get("item"))
        if graph := node.graph:
            self.nested_inputs(node, graph)
            if not graph.closed:
                output = self.graph(graph, scope, {n: found["inputs", n] for n in node.inputs})
            elif id(graph) in self.file_results:
                output = self.file_results[id(graph)]
            else:
                output = self.file_results[id(graph)] = self.graph(graph, _TOP, {})
        return output if node.output_schema is None else static_types.of_schema(node.output_schema)

    def nested_inputs(self, node: Node, graph: Manifest) -> None:
        if self.report.is_damaged(node) or self.report.is_damaged(graph):
            return
        place = self.report.place(node)
        for name, source in node.inputs.items():
            if name not in graph.inputs:
                hint = suggest(name, graph.inputs) or " Declare it there, under 'inputs'."
                cause = f"hands its graph '{name}', which that does not take."
                place.at("inputs", name).error(cause + hint)
            elif not isinstance(source, str) and (reason := mismatch(source, graph.inputs[name])):
                cause = f"hands its graph a '{name}' that does not fit: {reason}"
                place.at("inputs", name).error(cause)
        for name, schema in graph.inputs.items():
            if name not in node.inputs and not has_default(schema):
                cause = f"does not hand its graph the input '{name}'. Add it under 'inputs'"
                place.at("graph").error(cause)

    def own_keys(self, node: Node, place: SourcePosition, scope: TypeScope) -> None:
        def require(what: str, name: str | None, choices: Collection[str], *at: str | int) -> None:
            if name is not None and name not in choices:
                hint = suggest(name, choices) or f" There is no {what} yet."
                place.at(*at).error(f"names the {what} '{name}', which does not exist.{hint}")

        for index, name in enumerate(node.depends_on):
            require("node", name, scope.members("nodes"), "depends_on", index)
        for index, name in enumerate(node.skills):
            require("skill", name, self.known.skills, "skills", index)
        require("profile", node.profile, self.known.profiles, "profile")
        for name, seat in node.jury.perspectives.items() if node.jury else ():
            if isinstance(seat, Perspective):
                require("profile", seat.profile, self.known.profiles, "jury", "perspectives", name)
        if node.is_check and node.jury and "pass" not in node.jury.categories:
            cause = "is a jury without the category 'pass', so it could never pass. Add it"
            place.at("jury", "categories").error(cause)
        if isinstance(node.run, str) and "{{" in node.run:
            place.at("run").error(
                "has {{ in a shell line, which is never a template, so that data cannot become "
                'code. Pass the value in env and write "$NAME", or make run an argv list'
            )

    def expression(
        self, field: ExpressionField, place: SourcePosition, scope: TypeScope
    ) -> StaticType:
        """Checks an expression or template, and gives the type of its value."""
        key, place = spell_location(field.location), place.at(*field.location)
        source = field.source
        if not isinstance(source, str):
            return self.literal(field, key, place)
        if field.form == "template" and is_plain(source):
            return TEXT
        if fix := _needs_brackets(field, scope):
            place.error(fix)
            return UNKNOWN
        hint = "" if field.form != "value" else " Text needs quotes of its own: \"'like this'\"."
        if key in _LISTS_OF_TEXTS:
            hint = f' {_LISTS_OF_TEXTS[key]} go in a list: ["{shorten(source)}"].'
        try:
            parsed = (parse_template if field.form == "template" else parse_expression)(source)
            inference = Inference(scope, place, hint).expecting(parsed)
            if field.form == "condition":
                inference.condition(parsed)
                return static_types.BOOLEAN
            inferred = inference.infer(parsed)
        except ExpressionError as error:
            cause = str(error)
            if key in _LISTS_OF_TEXTS and isinstance(error, BadSyntax):
                cause = f"a lone text is an expression.{hint}"
            place.error(f"has a mistake in {key}: {cause}")
            return UNKNOWN
        except RecursionError:
            place.error(f"has a mistake in {key}: it nests too deeply. Split it up")
            return UNKNOWN
        if field.form == "list" and inferred.is_not("array"):
            cause = f"needs a list for {key}, but `{shorten(source)}` is {inferred.words}."
            place.error(cause + _list_hint(inferred))
            return UNKNOWN
        return inferred

    def literal(self, field: ExpressionField, key: str, place: SourcePosition) -> StaticType:
        value = field.source
        if field.form == "condition" and not isinstance(value, bool):
            place.error(f"needs true or false for {key}, not {describe(value)}")
        elif field.form == "list" and not isinstance(value, list):
            fix = f". Write range({value})" if type(value) is int else ""
            place.error(f"needs a list for {key}, not {describe(value)}{fix}")
        elif field.form == "list" and len(value) > MAX_ITEMS:
            place.error(f"has over the limit of {MAX_ITEMS:,} items. Batch them")
        elif text := warnings.stray_reference(value):
            place.warn(
                f"has `{shorten(text)}` inside a literal, where it stays text. To evaluate it, "
                f"put all of {key} in quotes, as one expression: \"{{'a': nodes.a}}\""
            )
        return static_types.of_value(value)


def _shadowing(own: dict[str, StaticType], outer: StaticType) -> StaticType:
    """A graph's own names over those of the graph around it."""
    fields: Json = outer.fields
    return UNKNOWN if fields is None else StaticType("object", ChainMap(own, fields))


def _verdict(jury: Jury, item: StaticType | None) -> StaticType:
    vote = StaticType("string", enum=tuple(jury.categories))
    judgment = UNKNOWN if jury.juror_schema else record(juror=TEXT, category=vote, detail=TEXT)
    return record(
        category=StaticType("string", enum=(*jury.categories, INCONCLUSIVE)),
        detail=TEXT,
        judgments=list_of(judgment),
        **({"item": item} if item else {}),
    )


def _best_of_output(output: StaticType) -> StaticType:
    entry = record(
        output=output, angle=TEXT, commit=TEXT, diff=TEXT, score=NUMBER, notes=list_of(TEXT)
    )
    return record(winner=output, others=list_of(output), ranking=list_of(entry))


def _with_modifiers(node: Node, output: StaticType) -> StaticType:
    """A node's output, from that of one item."""
    if node.on_error == "continue":
        output = output.null_if(node.node_id, "fails")
    if node.has("for_each"):
        output = list_of(output)
    if node.has("when") and node.when is not True:
        when = node.when if isinstance(node.when, str) else None
        output = output.null_if(node.node_id, "is skipped", when)
    return output


def _needs_brackets(field: ExpressionField, scope: TypeScope) -> str | None:
    """`nodes.a-b` would be a subtraction, and `nodes.1` an index."""
    code = " ".join(_TAG.findall(field.source)) if field.form == "template" else field.source
    for table, name in _DOTTED.findall(code):
        if not name.isidentifier() and name in scope.members(table):
            return (
                f"reads {table}.{name}, but a dot cannot reach that name. Write {table}['{name}']"
            )
    return None


def _list_hint(inferred: StaticType) -> str:
    lists = [key for key, inner in (inferred.fields or {}).items() if inner.type == "array"]
    if lists:
        return f" Did you mean its '{lists[0]}'?"
    return {
        "string": " Use '| lines', or give its node an output_schema of type array.",
        "object": " Use '| items', '| keys' or '| values'.",
        "number": " Use range(…).",
    }.get(str(inferred.type), "")
