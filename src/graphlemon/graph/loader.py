"""From a file to a checked manifest, with every problem that it has.

A faulty key is reported and then left out, so that the checker still sees the rest.
"""

import json
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from graphlemon.errors import BadInput
from graphlemon.graph.checker import KnownNames, check
from graphlemon.graph.data import MAX_DEPTH, Json, describe, either, shorten
from graphlemon.graph.documents import limit_size, measure, read_document
from graphlemon.graph.inputs import has_default
from graphlemon.graph.models import KINDS, Check, Manifest, Model, Node
from graphlemon.graph.problems import Document, DocumentError, Mark, Problem, Report, SourcePosition
from graphlemon.graph.schemas import Generated, mismatch, schema_problem, unknown_keywords
from graphlemon.graph.validation_messages import explain, keys_of, meant_key, unknown_key

__all__ = ["InvalidGraph", "KnownNames", "Loaded", "Problem", "load", "load_data"]

M = TypeVar("M", bound=Model)
N = TypeVar("N", bound=Node)

# Null here is as good as leaving the key out. Elsewhere that could drop a check or a limit unseen.
_MAY_BE_EMPTY = (
    *("name", "description", "depends_on", "inputs", "env"),
    *("model", "effort", "role", "profile", "skills", "concurrency", "retries", "timeout"),
)
_CUT_SHORT = "YAML takes the # here, and all after it, for a comment. If it is text, use quotes."


class InvalidGraph(BadInput):
    """The message lists the errors; `problems` has the warnings too.

    Args:
        problems: Every error and warning of the manifest.
    """

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(str(each) for each in problems if each.severity == "error"))
        self.problems = list(problems)


@dataclass(frozen=True)
class Loaded:
    manifest: Manifest | None  # None if any problem is an error.
    problems: list[Problem]

    def require(self) -> Manifest:
        if self.manifest is None:
            raise InvalidGraph(self.problems)
        return self.manifest


def load(path: Path, known: KnownNames) -> Loaded:
    return _checked(lambda files: _Loader(files).file(path), known)


def load_data(
    data: Json,
    known: KnownNames,
    *,
    file: str = "<graph>",
    folder: Path | None = None,
    drawn: bool = False,
    marks: Mark | None = None,
) -> Loaded:
    """Load a manifest that is already data. One that an agent drew may not name files or code."""

    def build(files: _Files) -> Manifest | None:
        files.size = measure(data, file)
        top = SourcePosition(files.report, Document(file, data, marks or Mark(1)))
        return _Loader(files, folder, drawn).graph(data, top)

    return _checked(build, known)


def _checked(build: Callable[["_Files"], Manifest | None], known: KnownNames) -> Loaded:
    manifest, report = None, Report()
    try:
        if manifest := build(_Files(report)):
            check(manifest, known, report)
    except DocumentError as error:
        report.problems.append(Problem("error", error.file, error.line, error.message))
    report.forget_places()
    problems = sorted(dict.fromkeys(report.problems), key=lambda p: (p.file, p.line))
    failed = any(problem.severity == "error" for problem in problems)
    return Loaded(None if failed else manifest, problems)


@dataclass
class _Files:
    report: Report
    size: int = 0
    documents: dict[Path, tuple[Document, int] | None] = field(default_factory=dict)
    graphs: dict[tuple[Path, int], tuple[Manifest | None, int]] = field(default_factory=dict)

    def grow(self, size: int, file: str) -> None:
        self.size += size
        limit_size(self.size, file)

    def read(self, path: Path) -> Document | None:
        if path not in self.documents:
            self.documents[path] = None
            try:
                document = read_document(path)
                self.documents[path] = document, measure(document.data, document.file)
            except DocumentError as error:
                self.report.note("error", error.file, error.line, error.message)
            else:
                for line in document.cut_lines:
                    self.report.note("warning", document.file, line, _CUT_SHORT)
        if found := self.documents[path]:
            self.grow(found[1], str(path))
        return found[0] if found else None


@dataclass(frozen=True)
class _Loader:
    files: _Files
    folder: Path | None = None
    drawn: bool = False
    depth: int = 0
    including: tuple[Path, ...] = ()

    def locate(self, name: str, place: SourcePosition) -> Path | None:
        """The file that a manifest names, if it may name one and it exists."""
        folder = self.folder or Path()
        if self.drawn:
            place.error(f"names the file {shorten(name)!r}. Write its content inline")
        elif not os.path.isfile(folder / name):  # noqa: PTH113 - is_file raises on a long name
            place.error(
                f"names the file {shorten(name)!r}, which is not in {folder}. "
                "Give a path from there, or write a mapping in its place"
            )
        else:
            return folder / name
        return None

    def file(self, path: Path) -> Manifest | None:
        # A file is built once however often it is included, but its size counts each time.
        files = self.files
        if not (document := files.read(path)):
            return None
        key, before = (path.resolve(), self.depth), files.size
        if key in files.graphs:
            files.grow(files.graphs[key][1], document.file)
        else:
            inner = replace(self, folder=path.parent, including=(*self.including, key[0]))
            graph = inner.graph(document.data, SourcePosition(files.report, document), closed=True)
            files.graphs[key] = graph, files.size - before
        return files.graphs[key][0]

    def nested(self, node: dict[str, Json], place: SourcePosition) -> Manifest | None:
        raw, inner = node["graph"], replace(self, depth=self.depth + 1)
        if inner.depth > MAX_DEPTH:
            place.error(f"nests graphs over the limit of {MAX_DEPTH} levels. Flatten it")
            return None
        if not isinstance(raw, str):
            own = place._replace(subject=f"The graph of {place.subject}")
            handed = node["inputs"] if isinstance(node.get("inputs"), dict) else {}
            return inner.graph(raw, own, handed=handed)
        path = self.locate(raw, place)
        if path and path.resolve() in self.including:
            cycle = " -> ".join(each.name for each in (*self.including, path))
            place.error(f"includes a file that includes it: {cycle}. Use 'repeat'")
            return None
        return inner.file(path) if path else None

    def graph(
        self,
        raw: Json,
        place: SourcePosition,
        *,
        closed: bool = False,
        handed: Collection[str] = (),
    ) -> Manifest | None:
        if not isinstance(raw, dict):
            found = "empty" if raw is None else describe(raw)
            place.error(f"is {found}. Write a mapping with a list under 'nodes'")
            return None
        fields = self.known_fields(raw, Manifest, place)
        if isinstance(inputs := fields.get("inputs", {}), dict) and (inputs or handed):
            # An inline graph need not declare what its node hands it.
            fields["inputs"] = {name: {} for name in handed} | {
                name: self.input_schema(schema, place.at("inputs", name))
                for name, schema in inputs.items()
            }
        if isinstance(fields.get("nodes"), list):
            fields["nodes"] = [
                self.node(node, Node, place.at("nodes", index), f"Node {index + 1}")
                for index, node in enumerate(fields["nodes"])
            ]
        fields |= {"closed": closed, "folder": self.folder and self.folder.resolve()}
        manifest = self.validate(Manifest, fields, place)
        damaged = manifest is None
        if damaged and "nodes" in fields:
            manifest = Manifest.model_validate(fields)
        if manifest:
            place.report.register(manifest, place, damaged=damaged)
        return manifest

    def node(self, raw: Json, model: type[N], place: SourcePosition, name: str) -> N:
        """The node, or as much of it as is sound."""
        place = place._replace(subject=name)
        if not isinstance(raw, dict):
            example = "run: make test" if model.is_check else "node_id: review"
            place.error(f"is {describe(raw)}. Write a mapping, such as '{example}'")
            return self.salvage(model, {}, place)
        if isinstance(raw.get("node_id"), str) and raw["node_id"] and not model.is_check:
            place = place._replace(subject=f"'{shorten(raw['node_id'])}'")
        before = len(place.report.problems)
        fields = self.known_fields(raw, model, place)
        if not any(kind in fields or kind in raw for kind in KINDS):
            place.error(f"has no kind. Give it one of {either(model.kinds())}")
        for key, complaint in list(model.misplaced(fields)):
            place.at(key).error(complaint)
            fields.pop(key, None)
        for key, fix in (("call", "Use 'run'"), ("sandbox", "Remove it")):
            if self.drawn and key in fields:
                place.at(key).error(f"has '{key}', which a drawn graph may not. {fix}")
        damaged = len(place.report.problems) > before
        damaged |= not self.resolve(fields, place)
        if node := self.validate(model, fields, place):
            place.report.register(node, place, damaged=damaged)
            return node
        # Even a bad id is kept, or each reference to it would be an error too.
        if isinstance(raw.get("node_id"), str | int | float):
            fields["node_id"] = _as_typed(raw["node_id"], place.at("node_id"))
        return self.salvage(model, fields, place)

    def resolve(self, fields: dict[str, Json], place: SourcePosition) -> bool:
        """Build the node's inner parts in place. False if one had to be left out."""
        if "run" in fields:
            fields["run"] = _as_typed(fields["run"], place.at("run"))
        if isinstance(fields.get("env"), dict):
            fields["env"] = _as_typed(fields["env"], place.at("env"))
        if isinstance(fields.get("verify"), list):
            fields["verify"] = [
                self.node(raw, Check, place.at("verify", i), f"Check {i + 1} of {place.subject}")
                for i, raw in enumerate(fields["verify"])
            ]
        built: dict[str, Json] = {
            key: self.schema(fields[key], place.at(key))
            for key in ("input_schema", "output_schema")
            if key in fields
        }
        if isinstance(jury := fields.get("jury"), dict) and "juror_schema" in jury:
            schema = self.schema(jury["juror_schema"], place.at("jury", "juror_schema"))
            built["jury"] = None if schema is None else jury | {"juror_schema": schema}
        if "graph" in fields:
            built["graph"] = self.nested(fields, place.at("graph"))
        fields |= built
        return all(part is not None for part in built.values())

    def schema(self, raw: Json, place: SourcePosition) -> Json:
        """The schema itself, given inline or as a file; None if it is faulty."""
        if isinstance(raw, Generated):
            return dict(raw)
        name = f"'{place.location[-1]}'"
        if isinstance(raw, str) and not raw.isalpha():
            path = self.locate(raw, place)
            if not (document := path and self.files.read(path)):
                return None
            raw, place = document.data, place._replace(document=document, location=())
        if problem := schema_problem(raw):
            place.error(f"has a bad schema for {name}: {problem}")
            return None
        for remark in unknown_keywords(raw):
            place.warn(f"has a doubtful schema for {name}: {remark}")
        return raw

    def input_schema(self, raw: Json, place: SourcePosition) -> Json:
        schema = self.schema({} if raw is None else raw, place)
        if schema is None:
            return {"default": None}
        # A default of null is how an input of any type is made optional.
        default = schema["default"] if has_default(schema) else None
        if default is not None and (reason := mismatch(default, schema)):
            fix = " Put it in quotes" if schema.get("type") == "string" else " Change one of them"
            complaint = f"gives '{place.location[-1]}' a default that its schema refuses: {reason}."
            place.at("default").error(complaint + fix)
        return schema

    def known_fields(
        self, raw: dict[str, Json], model: type[Model], place: SourcePosition
    ) -> dict[str, Json]:
        """The fields without unknown or empty ones. A misspelt key counts as what was meant."""
        fields, keys = {}, keys_of(model)
        for key, value in raw.items():
            if key not in keys:
                place.at(key).error(unknown_key(key, model))
                if (meant := meant_key(key, model)) and meant not in raw and value is not None:
                    fields[meant] = value
            elif value is not None or key in ("value", "result"):
                fields[key] = value
            elif key not in _MAY_BE_EMPTY:
                fix = "Give it a value (in quotes, if it starts with #) or remove it"
                place.at(key).error(f"has nothing after '{key}'. {fix}")
        return fields

    def validate(self, model: type[M], fields: dict[str, Json], place: SourcePosition) -> M | None:
        """The model; or None, with the faulty fields reported and removed."""
        try:
            return model.model_validate(fields)
        except ValidationError as error:
            # An error about the whole node concerns its keys, and has been reported already.
            for location, complaint in list(explain(error, fields, place)):
                if location:
                    place.at(*location).error(complaint)
                    fields.pop(str(location[0]), None)
            return None

    def salvage(self, model: type[N], fields: dict[str, Json], place: SourcePosition) -> N:
        """A node from the sound fields of a faulty one, for the checker's eyes only."""
        sound = {key: value for key, value in fields.items() if value is not None}
        node_id = sound.pop("node_id", f"#{place.location[-1]}")
        if not any(kind in sound for kind in KINDS):
            sound["value"] = True
        for key, _ in list(model.misplaced(sound)):
            sound.pop(key, None)
        node = model.model_validate({**sound, "node_id": "_"})
        node = node.model_copy(update={"node_id": node_id})
        place.report.register(node, place, damaged=True)
        return node


def _as_typed(value: Json, place: SourcePosition) -> Json:
    """Numbers and booleans in a command as the text that was typed: [python, 3.10], [sleep, 1]."""
    if isinstance(value, int | float):
        return place.mark.spelling or json.dumps(value)
    if isinstance(value, list):
        return [_as_typed(item, place.at(index)) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _as_typed(item, place.at(key)) for key, item in value.items()}
    return value
