"""A job's matrix, and which of its variants are worth running on this machine."""

import itertools
import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from graphlemon.project.ci.building import combined, not_run
from graphlemon.project.ci.expressions import Partial, Unknown
from graphlemon.project.ci.jobs import Ci
from graphlemon.project.stacks import table
from graphlemon.project.yaml_files import as_list, as_text

Variant = dict[str, object]

MOST_VARIANTS = 256
ON_MAC = sys.platform == "darwin"
CHECK = re.compile(
    r"(?i)(?<![a-z])([a-z]*lint(ing|ers?)?|mypy|pyright|typing|type-?checks?|types|docs?|fmt"
    r"|format(ting)?|style|flake8|ruff|black|prettier|pre-commit|clippy|rubocop|phpstan)(?![a-z])"
)
_PART_KEY = re.compile(
    r"(?i)(.*[-_.])?(folder|dir|directory|path|package|pkg|project|module|service|app|crate"
    r"|workspace|component|example|gem|shard(.?index)?|group|chunk|partition|split|index)"
)
_TASK_KEY = re.compile(
    r"(?i)(.*[-_.])?(task|command|cmd|script|run|suite|job|step|tests?|hook|nox(.?session)?"
    r"|tox(.?env)?|test.?type)|check|env|session|tool"
)
_RUNTIME = r"python|node|go|ruby|java|php|dotnet|rust"
_OTHER_NAMES = {"py": "python", "pyver": "python", "jdk": "java", "nodejs": "node", "golang": "go"}
_UNUSUAL = re.compile(
    r"(?i)pypy|graal|jruby|truffle|valgrind|saniti[sz]|musl|aarch|mingw|wasm|lowest|i[36]86|\d\.\d+t\b"
    r"|(?<![a-z])(nightly|beta|alpha|rc|dev(el)?|head|tip|main|master|next|canary|pre(release)?|ea"
    r"|experimental|[atm]san|ubsan|miri|min(imal|imum)?|oldest|old(stable)?|legacy|msrv"
    r"|arm|x86(?!.64)|s390x|ppc|riscv|cross|android|ios|clang|mysql|mariadb|oracle|mssql|no)"
    r"(?![a-z])"
)
_NEWEST = re.compile(r"stable|latest|current|highest|lts.*")


def expand(matrix: object) -> list[Variant]:
    """Every variant, by GitHub's rules for `exclude` and `include`."""
    axes = {key: as_list(value) for key, value in table(matrix).items()}
    included, excluded = axes.pop("include", []), axes.pop("exclude", [])
    if math.prod(map(len, axes.values())) > 16 * MOST_VARIANTS or len(included) > MOST_VARIANTS:
        raise ValueError("a matrix in it is too large")
    products = itertools.product(*axes.values()) if axes else ()
    crossed = [dict(zip(axes, values, strict=True)) for values in products]
    crossed = [one for one in crossed if not any(_within(part, one) for part in excluded)]
    added: list[Variant] = []
    for extra in filter(None, map(table, included)):
        shared = {key: extra[key] for key in extra if key in axes}
        fitting = [one for one in crossed if all(one[key] == shared[key] for key in shared)]
        for one in fitting:
            one.update(extra)
        added += [] if fitting else [extra]
    if len(crossed + added) > MOST_VARIANTS:
        raise ValueError("a matrix in it is too large")
    is_open = any(isinstance(one, Unknown) for one in (matrix, *included))
    variants = crossed + added or [{}]
    return [Partial(one) for one in variants] if is_open else variants


def _within(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(key)) for key, value in part.items())
    return part == whole


def system_of(runner: object) -> str:
    """The operating system that a runner's labels name."""
    labels = str(runner).lower()
    if re.search(r"windows|\bwin(32|64)?\b", labels):
        return "Windows"
    return "macOS" if re.search(r"mac-?os|\b(mac|osx|darwin)\b", labels) else "Linux"


@dataclass(frozen=True)
class Choice:
    kept: dict[str, Variant]
    """By the source of the job that each gives."""
    passed_over: list[Variant]
    """The others for the same operating system."""
    named: Ci


def choose(
    variants: list[tuple[Variant, str]], source: str, text: str, machine: Mapping[str, str]
) -> Choice:
    """Keeps one variant for each kind of work. Each comes with its system, and `text` is the job.

    A Mac takes Linux's variants when it has none of its own, since most projects name no other.
    """
    systems = sorted({system for _, system in variants})
    ours = "macOS" if ON_MAC and "macOS" in systems else "Linux"
    local = [variant for variant, system in variants if system == ours]
    if not local:
        named = not_run("the job", source, f"it runs only on {' and '.join(systems)}")
        return Choice({}, [], named if variants else combined([]))
    kinds: dict[str, list[Variant]] = {}
    for variant in local:
        # No variant of a job that needs another's files can run here, so one is enough to name.
        work = "" if "download-artifact" in text else _work(_flat(variant), text)
        kinds.setdefault(work, []).append(variant)
    kept = {
        f"{source} ({work})" if work and len(kinds) > 1 else source: min(
            same, key=lambda variant: _oddness(_flat(variant), text, machine)
        )
        for work, same in kinds.items()
    }
    others = [variant for variant, _ in variants if variant not in kept.values()]
    named = _name_others(others, [*kept.values()], source) if others else combined([])
    return Choice(kept, [variant for variant in local if variant in others], named)


def _flat(variant: Variant, prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in variant.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif (text := " ".join(map(as_text, as_list(value)))) not in ("", "false"):
            flat[prefix + key] = text
    return flat


def _work(values: dict[str, str], text: str) -> str:
    """What a variant does, without the versions and options with which it does it."""
    words: list[str] = []
    for key, value in values.items():
        is_folder = re.search(rf"working-directory': '[^']*matrix\.{re.escape(key)}\b", text)
        if is_folder or _PART_KEY.fullmatch(key):
            words.append(value)
        elif _TASK_KEY.fullmatch(key) and not re.search(r"(?<![a-z])(py|pypy)(\d|\b)|\d\.", value):
            usual = [word for word in re.split(r"[-_,\s]+", value) if not _UNUSUAL.search(word)]
            words += [word for word in usual if word not in ("", "test", "tests", "true")]
        elif not re.search("(?i)name|feature|extra", key):
            words += [found[0] for found in CHECK.finditer(value)]
    return " ".join(dict.fromkeys(words))


def _oddness(
    values: dict[str, str], text: str, machine: Mapping[str, str]
) -> tuple[float, float, int, list[list[float]]]:
    """The least is the plainest, then the nearest to this machine, then the newest."""
    unusual, distance, ages = 0.0, 0.0, []
    for key, value in sorted(values.items()):
        said = key if value.lower() in ("true", "on", "yes", "1") else value
        unusual += bool(_UNUSUAL.search(said)) + 0.5 * bool(re.search("(?i)postgres|pgsql", said))
        numbers = _numbers(re.sub(r"\bpy(\d)(\d+)", r"\1.\2", value))
        if ours := _numbers(machine.get(_runtime(key, value, text), "")):
            gaps = zip(numbers, ours, (1000, 1), strict=False)
            distance += abs(sum((a - b) * weight for a, b, weight in gaps)) if numbers else 1.5
        newest = [math.inf] if _NEWEST.fullmatch(value) else numbers or [0]
        ages.append([-number for number in newest])
    return unusual, distance, len(values), ages


def _runtime(key: str, value: str, text: str) -> str:
    """The language whose version a key holds, by its name, its value or where the job uses it."""
    for word in re.findall("[a-z]+", f"{key} {value}".lower()):
        if re.fullmatch(_RUNTIME, name := _OTHER_NAMES.get(word, word)):
            return name
    use = re.search(rf"\b({_RUNTIME})(-version)?\W+(matrix\.)?{re.escape(key)}\b", text)
    return use[1] if use else ""


def _numbers(version: str) -> list[float]:
    found = re.search(r"\d{1,9}(\.\d{1,9})*", version)
    return [float(number) for number in found[0].split(".")] if found else []


def _name_others(others: list[Variant], kept: list[Variant], source: str) -> Ci:
    seen = {pair for variant in kept for pair in _flat(variant).items()}
    values: dict[str, dict[str, None]] = {}
    for key, value in (pair for one in others for pair in _flat(one).items() if pair not in seen):
        values.setdefault(key, {})[" ".join(value.split())] = None
    if len(values) > 1:
        values.pop("name", None)
    listed = "; ".join(f"{key} {', '.join(texts)}" for key, texts in values.items())
    listed = listed if len(listed) <= 120 else listed[:120].rpartition(" ")[0] + "…"
    what = f"{len(others)} other variant{'s' * (len(others) > 1)}: {listed}".removesuffix(": ")
    return not_run(what, source, "only the variant nearest to this machine is run")
