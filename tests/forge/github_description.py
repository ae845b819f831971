"""GitHub's published OpenAPI description, to which we and the stand-in are held."""

import json
import re
from datetime import datetime
from functools import cache

from jsonschema import Draft4Validator, FormatChecker
from jsonschema.exceptions import best_match

from programs import tool_file

# The manual gives these for every endpoint, and the description only for some.
ANYWHERE = (401, 403, 404)
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
FORMATS = FormatChecker(())


class Departure(AssertionError):
    pass


@FORMATS.checks("date-time", ValueError)
def is_a_time(value):
    return not isinstance(value, str) or datetime.fromisoformat(value).tzinfo


def as_json_schema(schema):
    """`nullable` is all that OpenAPI 3.0 adds to JSON Schema."""
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema


def alternatives(schema):
    return schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or ()


@cache
def description():
    return Description(tool_file("github-openapi/api.github.com.json").read_bytes())


class Description:
    def __init__(self, text):
        self.whole = json.loads(text, object_hook=as_json_schema)
        self.validator = Draft4Validator(self.whole, format_checker=FORMATS)
        self.templates = {}
        for template in sorted(self.whole["paths"], key=lambda one: one.count("{")):
            self.templates.setdefault(template.count("/"), []).append(template)

    def check_request(self, method, path, query, body, *, whole=True):
        """Gives the operation. Unless the body must be `whole`, its fields are not checked."""
        operation, given = self._operation(method, path)
        given |= {("query", name): value for name, value in query.items()}
        for parameter in map(self._resolved, operation.get("parameters", ())):
            name, schema = parameter["name"], self._resolved(parameter["schema"])
            if (value := given.pop((parameter["in"], name), None)) is not None:
                is_number = schema.get("type") == "integer" and value.isdecimal()
                self._validate(schema, int(value) if is_number else value, name)
            elif parameter.get("required"):
                raise Departure(f"the parameter {name} is missing")
        for _, name in given:
            raise Departure(f"there is no parameter {name}")
        if schema := self._schema_of(operation.get("requestBody", {})):
            if whole:
                self._validate(schema, body, "request")
                self._completed(schema, body, "request")
        elif body is not None:
            raise Departure("it takes no body")
        return operation

    def completed_reply(self, operation, status, data):
        """`data` is checked, and gains a blank for each required field that it does not give."""
        if str(status) in operation["responses"]:
            schema = self._schema_of(operation["responses"][str(status)])
        elif status in ANYWHERE:
            schema = {"$ref": "#/components/schemas/basic-error"}
        else:
            raise Departure(f"it never answers {status}")
        if not schema:
            if data is not None:
                raise Departure(f"its {status} has no body")
            return None
        data = self._completed(schema, data, "reply")
        self._validate(schema, data, "reply")
        return data

    def _operation(self, method, path):
        for template in self.templates.get(path.count("/"), ()):
            pairs = list(zip(template.split("/"), path.split("/"), strict=True))
            fits = all(part == given or (part[:1] == "{" and given) for part, given in pairs)
            if fits and (operation := self.whole["paths"][template].get(method.lower())):
                named = {("path", part[1:-1]): given for part, given in pairs if part[:1] == "{"}
                return operation, named
        raise Departure("there is no such endpoint")

    def _validate(self, schema, value, place):
        if error := best_match(self.validator.evolve(schema=schema).iter_errors(value)):
            raise Departure(f"{place}{error.json_path[1:]}: {error.message[:300]}")

    def _completed(self, schema, value, place):
        """Also refuses a field that the description does not name, which JSON Schema lets pass."""
        if isinstance(value, list):
            items = self._branch(schema, "array").get("items", {})
            return [self._completed(items, one, f"{place}[]") for one in value]
        if not isinstance(value, dict):
            return value
        schema = self._branch(schema, "object", value)
        if not (fields := schema.get("properties")):
            return value
        if not schema.get("additionalProperties"):
            for name in value.keys() - fields.keys():
                raise Departure(f"{place} has no field {name}")
        missing = (name for name in schema.get("required", ()) if name not in value)
        value = {name: self._blank(fields[name]) for name in missing} | value
        return {
            name: self._completed(fields.get(name, {}), one, f"{place}.{name}")
            for name, one in value.items()
        }

    def _branch(self, schema, kind, names=()):
        """Of the schema's alternatives, the first of that type that has all these fields."""
        schema = self._resolved(schema)
        choices = () if "properties" in schema else alternatives(schema)
        branches = [self._branch(one, kind, names) for one in choices]
        return min(
            (one for one in branches if one.get("type") == kind),
            key=lambda one: len(set(names) - one.get("properties", {}).keys()),
            default=schema,
        )

    def _blank(self, schema):
        schema = self._resolved(schema)
        if choices := alternatives(schema):
            return self._blank(choices[0])
        if schema.get("format") == "date-time":
            return "2026-01-01T00:00:00Z"
        return schema["enum"][0] if "enum" in schema else BLANKS.get(schema.get("type"))

    def _schema_of(self, message):
        return self._resolved(message).get("content", {}).get("application/json", {}).get("schema")

    def _resolved(self, part):
        if reference := part.get("$ref"):
            kind, name = re.fullmatch("#/components/(.+)/(.+)", reference).groups()
            return self._resolved(self.whole["components"][kind][name])
        return part
