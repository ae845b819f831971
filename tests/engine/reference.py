"""The Work Graph language again, one node at a time and in memory, for random graphs only.

It shares no code with the engine. A result is kept under its path with its *cause*: its
definition and the versions of all that it was made from. It is reused while the cause is the same.
"""

import itertools
import json
import re
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace

LAYERS = ("when", "for_each", "on_error", "repeat", "best_of", "verify", "retries")
SEATS = ("juror1", "juror2", "juror3")


def number(*parts):
    return zlib.crc32(json.dumps(parts, sort_keys=True).encode())


@dataclass
class World:
    """What leaves do. All of it depends on the era, so a stale result differs from a fresh one."""

    seed: int
    era: int = 0
    failing: float = 0.0
    tries: Counter = field(default_factory=Counter)

    def roll(self, path, what):
        return number(self.seed, self.era, path, what) % 1000 / 1000

    def fails(self, path, flaky=False):
        self.tries[path] += 1
        unlucky = self.roll(re.sub(r"~\d+$", "", path), "fault") < self.failing
        return unlucky or (flaky and self.tries[path] == 1)

    def output(self, path, inputs):
        return number(self.era, path, inputs)

    def accepts(self, path, needs):
        """A check passes from generation `needs` on."""
        generation = re.search(r"(?:~(\d+))?/:verify\[\d+\]$", path)[1]
        return int(generation or 1) >= needs


class Failed(Exception):
    def __init__(self, paths, retry=True):
        self.paths, self.retry = set(paths), retry


@dataclass(frozen=True)
class Got:
    output: object
    files: frozenset = frozenset()
    failures: frozenset = frozenset()
    version: int = 0


@dataclass(frozen=True)
class At:
    path: str = ""
    names: dict = field(default_factory=dict)
    cause: tuple = ()
    files: frozenset = frozenset()

    def to(self, step, *cause, **names):
        path = self.path + step if self.path else step.lstrip("/")
        return replace(self, path=path, cause=(*self.cause, *cause), names=self.names | names)


def inside(path, outer):
    return re.match(re.escape(outer) + r"($|[/\[@~])", path) is not None


def gather(thunks):
    """Runs all, also after a failure."""
    good, bad = [], []
    for thunk in thunks:
        try:
            good.append(thunk())
        except Failed as failed:
            bad.append(failed)
    return good, bad


def combined(output, gots, at):
    files = at.files.union(*(got.files for got in gots))
    return Got(output, files, frozenset().union(*(got.failures for got in gots)))


def either(bad):
    return Failed(set().union(*(one.paths for one in bad)), any(one.retry for one in bad))


class Reference:
    def __init__(self, seed):
        self.world = World(seed)
        self.kept, self.series, self.versions = {}, {}, itertools.count(1)

    def run(self, graph):
        """One pass. `ran` counts its leaves that gave a result, and `turns` is its script."""
        self.ran, self.turns = Counter(), {}
        try:
            return self.graph(graph, At())
        except Failed as failed:
            return failed

    def redo(self, target):
        for layer, path in list(self.kept):
            rest = target[len(path) :]
            first_generation = layer == "body" and rest.startswith(("~", "/:verify["))
            if inside(path, target) or (inside(target, path) and not first_generation):
                del self.kept[layer, path]

    def forget(self, *paths):
        """What an edit has cut out of the run does not come back with the next edit."""
        for path in paths:
            self.kept = {key: one for key, one in self.kept.items() if not inside(key[1], path)}

    def keep(self, layer, at, definition, work):
        cause = json.dumps([at.cause, definition], sort_keys=True)
        if self.kept.get((layer, at.path), (None,))[0] != cause:
            self.kept.pop((layer, at.path), None)
            self.kept[layer, at.path] = cause, replace(work(), version=next(self.versions))
        return self.kept[layer, at.path][1]

    def graph(self, graph, at):
        done, bad = {}, []
        for node in graph["nodes"]:  # The generator lists upstream nodes first.
            seen = at.names.get("nodes", {}) | done
            needs = sorted(reads(node))
            if any(name not in seen for name in needs):
                continue
            inner = at.to("/" + node["node_id"], [seen[name].version for name in needs], nodes=seen)
            inner = replace(inner, files=at.files.union(*(seen[name].files for name in needs)))
            try:
                done[node["node_id"]] = self.layers(node, inner, LAYERS)
            except Failed as failed:
                bad.append(failed)
        if bad:
            raise either(bad)
        awaited = set().union(*map(reads, graph["nodes"]))
        finals = {name: got.output for name, got in done.items() if name not in awaited}
        return combined(finals, done.values(), at)

    def layers(self, node, at, layers):
        outside = {"node_id", "depends_on", *LAYERS} - {*layers}
        definition = {key: value for key, value in node.items() if key not in outside}
        if not layers:
            return self.keep("body", at, definition, lambda: self.body(node, at))
        layer, inner = layers[0], lambda at: self.layers(node, at, layers[1:])
        if layer not in node:
            return inner(at)
        if layer in ("when", "retries"):
            return getattr(self, layer)(node, at, inner)
        if layer == "on_error":
            return self.on_error(at, definition, inner)
        return self.keep(layer, at, definition, lambda: getattr(self, layer)(node, at, inner))

    def when(self, node, at, inner):
        if node["when"]:
            self.kept.pop(("when", at.path), None)
            return inner(at)
        if ("when", at.path) not in self.kept:
            self.forget(at.path)
        return self.keep("when", at, None, lambda: Got(None, at.files))

    def for_each(self, node, at, inner):
        items = enumerate(node["for_each"])
        places = [at.to(f"[{index}]", item, item=item) for index, item in items]
        self.forget(f"{at.path}[{len(places)}]")
        good, bad = gather(lambda place=place: inner(place) for place in places)
        if bad:
            raise either(bad)
        self.require_a_success(at, places)
        return combined([got.output for got in good], good, at)

    def require_a_success(self, at, places):
        nulls = [("on_error", place.path) for place in places]
        if nulls and all(null in self.kept for null in nulls):
            raise Failed({at.path}.union(*(self.kept.pop(null)[1].failures for null in nulls)))

    def on_error(self, at, definition, inner):
        cause = json.dumps([at.cause, definition], sort_keys=True)
        if self.kept.get(("on_error", at.path), (None,))[0] != cause:
            self.kept.pop(("on_error", at.path), None)
            try:
                return inner(at)
            except Failed as failed:
                null = Got(None, at.files, frozenset(failed.paths), next(self.versions))
                self.kept["on_error", at.path] = cause, null
        return self.kept["on_error", at.path][1]

    def repeat(self, node, at, inner):
        spec, rounds, places, seen, dry = node["repeat"], [], [], [], 0
        one_round = {key: node[key] for key in node.keys() - {"depends_on", *LAYERS[:4]}}
        last = Got(None, at.files)
        for count in range(1, spec["max_rounds"] + 1):
            place = at.to(f"@{count}", last.version, round=count, previous=last.output)
            places.append(place := replace(place, files=last.files))
            per_round = "until_dry" in spec and "on_error" in node
            rounds.append(
                last := self.on_error(place, one_round, inner) if per_round else inner(place)
            )
            if "until" in spec:
                if count >= int(spec["until"].split()[-1]):
                    return combined(last.output, rounds, at)
                continue
            new = [item for item in [count % 2] if item not in seen]  # As the generator has it.
            seen += new
            dry = 0 if new or last.failures else dry + 1
            if dry == spec["until_dry"]["rounds"]:
                return combined(seen, rounds, at)
        self.require_a_success(at, places)
        got = combined(last.output if "until" in spec else seen, rounds, at)
        if spec.get("on_limit", "fail" if "until" in spec else "continue") == "fail":
            raise Failed({at.path, *got.failures}, retry=False)
        return replace(got, failures=got.failures | {at.path})

    def best_of(self, node, at, inner):
        angles = enumerate(node["best_of"]["angles"])
        places = [at.to(f"/:angle[{index}]", angle) for index, angle in angles]
        tries, bad = gather(lambda place=place: inner(place) for place in places)
        if not tries:
            raise either([Failed([at.path]), *bad])
        if len(tries) > 1:
            judge = at.to("/:judge[0]", [got.version for got in tries])
            scores = [number(self.world.era, place.path) % 2 for place in places]
            card = {f"try_{n}": {"note": "", "score": score} for n, score in enumerate(scores)}
            card = self.keep("body", judge, None, lambda: Got(self.agent(judge, card))).output
            tries = tries[::-1] if card["try_1"]["score"] > card["try_0"]["score"] else tries
        output = {"winner": tries[0].output, "others": [got.output for got in tries[1:]]}
        failures = frozenset().union(*(got.failures for got in tries), *(one.paths for one in bad))
        return Got(output, tries[0].files, failures)

    def verify(self, node, at, inner):
        got = inner(place := at)
        # A resume grants one more generation to a node that had none left.
        series = got.version, json.dumps(node["verify"])
        last = self.series.setdefault(series, 2)
        for generation in range(1, last + 1):
            if generation > 1:
                place = replace(at.to(f"~{generation}", got.version), files=got.files)
                got = inner(place)
            checked = replace(place, files=got.files)
            verdicts = (
                self.layers(check, checked.to(f"/:verify[{index}]", got.version), ()).output
                for index, check in enumerate(node["verify"])
            )
            if all(verdicts):
                self.forget(*(f"{at.path}~{later}" for later in range(generation + 1, 9)))
                return got
        self.forget(*(f"{at.path}~{later}" for later in range(last + 1, 9)))
        self.series[series] += 1
        raise Failed([at.path], retry=False)

    def retries(self, node, at, inner):
        try:
            return inner(at)
        except Failed as failed:
            if not failed.retry:
                raise
        return inner(at)

    def body(self, node, at):
        inputs = {name: value_of(expr, at.names) for name, expr in node.get("inputs", {}).items()}
        if "graph" in node:
            return self.graph(node["graph"], at)
        if "plan" in node:
            drawn = {"nodes": [{"node_id": "d", "value": self.world.output(at.path, None)}]}
            place, drawing = at.to("/:draw", inputs), {"edges": [], "manifest": drawn}
            got = self.keep("body", place, None, lambda: Got(self.agent(place, drawing)))
            return self.graph(got.output["manifest"], at.to("", got.version))
        if "jury" in node:
            return self.jury(at, inputs)
        if "agent" in node:
            return Got(self.agent(at, str(self.world.output(at.path, inputs)), inputs), at.files)
        if "value" in node:
            return Got(value_of(node["value"], at.names), at.files)
        if "run" in node:
            self.ran[at.path] += 1
            files = at.files | {f"f{node['env']['NAME']}"}
            return Got(sorted(files), files)
        if "call" in node and self.world.fails(at.path, inputs.get("flaky")):
            raise Failed([at.path])
        self.ran[at.path] += 1
        if "needs" in inputs:
            return Got(self.world.accepts(at.path, inputs["needs"]), at.files)
        return Got(self.world.output(at.path, inputs if "call" in node else None), at.files)

    def agent(self, at, answer, inputs=None):
        if self.world.fails(at.path):
            self.turns[at.path] = [{"error": 400}]
            raise Failed([at.path], retry=False)
        self.ran[at.path] += 1
        expected = re.findall(r"\d{5,}", json.dumps(inputs))
        self.turns[at.path] = [{"answer": answer, "expect": expected}]
        return answer

    def jury(self, at, inputs):
        def vote(place):
            category = "pass" if self.world.roll(place.path, "vote") < 0.6 else "fail"
            return Got(self.agent(place, {"category": category, "detail": ""}, inputs))

        places = [at.to(f"/{seat}", inputs) for seat in SEATS]
        votes, bad = gather(lambda p=p: self.keep("body", p, None, lambda: vote(p)) for p in places)
        counted = Counter(got.output["category"] for got in votes).most_common(1)
        if not counted or counted[0][1] < 2:
            raise either([Failed([at.path]), *bad])
        return Got({"category": counted[0][0]}, at.files, frozenset(either(bad).paths))


def reads(node):
    """The nodes that this one waits for, in its own graph or further out."""
    text = json.dumps({key: value for key, value in node.items() if key != "graph"})
    names = {*re.findall(r"nodes\.(\w+)", text), *node.get("depends_on", ())}
    inner = node.get("graph", {"nodes": []})["nodes"]
    return names.union(*map(reads, inner)) - {one["node_id"] for one in inner}


def value_of(expr, names):
    if not isinstance(expr, str):
        return expr
    if expr.startswith("["):
        return [value_of(part, names) for part in expr[1:-1].split(", ")]
    return names["nodes"][expr[6:]].output if expr.startswith("nodes.") else names[expr]
