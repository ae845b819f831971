"""What the readers of all CI services share: making a plain step and a plain job."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from graphlemon.project.ci.expressions import SECRET, Unknown, worst_unknown
from graphlemon.project.ci.jobs import Ci, CiJob, CiStep, Container
from graphlemon.project.steps import NotRun

Variables = Mapping[str, str | Unknown]

ROOT = "$(git rev-parse --show-toplevel)"
TEMP = "${TMPDIR:-/tmp}"
COMMIT = "$(git rev-parse HEAD)"
VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))")
MOST_DEPTH = 8

_PLACE = "|".join(map(re.escape, (ROOT, TEMP, COMMIT)))
_NEEDS_SHELL = re.compile(rf"({_PLACE}|\$(?:HOME|PATH)\b|\$\{{(?:HOME|PATH)\}})")
_CACHE = re.compile(r"(?i).*cache.*|.*_HOME|GOPATH")
_IMAGE = re.compile(
    r"(?:.*/)?(?:(?P<python>python)|(?P<node>node)|(?P<go>golang|go)|(?P<ruby>ruby)|(?P<php>php)"
    r"|(?P<rust>rust)|(?P<java>openjdk|eclipse-temurin|amazoncorretto)|(?P<dotnet>dotnet/sdk)"
    r"|(?P<bun>bun)|(?P<maven>maven)|(?P<gradle>gradle))(?=[:@]|$)"
)


class Budget:
    """Files that include each other could otherwise ask for work without end."""

    def __init__(self, left: int) -> None:
        self.left = left

    def spend(self, depth: int = 0) -> None:
        self.left -= 1
        if self.left < 0 or depth > MOST_DEPTH:
            raise ValueError("it includes too much, or itself")


@dataclass
class JobBuilder:
    source: str
    env: Variables
    versions: dict[str, str] = field(default_factory=dict)
    containers: list[Container] = field(default_factory=list)
    steps: list[CiStep] = field(default_factory=list)
    exported: dict[str, str | Unknown] = field(default_factory=dict)
    """What earlier steps have set for later ones."""
    title: str = ""

    def add(self, script: str, name: str, folder: str, own: Variables, problem: str = "") -> None:
        env = {**self.env, **self.exported, **own}
        used = set(re.findall(r"\$\{?(\w+)", script)) - assigned(script)
        needed = [v for key, v in env.items() if key in used or own.get(key) == SECRET]
        if unknown := worst_unknown([*needed]):
            problem = unknown.why if unknown == SECRET else problem or unknown.why
        folder = posixpath.normpath(folder.replace(ROOT, "."))
        if re.match(r"[/~$]|\.\.(/|$)", folder):
            folder, problem = ".", problem or "it runs outside the repository"
        # Only a shell can say where the repository is. CI's caches and labels are no use to us.
        exports = [
            f"export {key}={_shell_word(value)}"
            for key, value in env.items()
            if isinstance(value, str) and _NEEDS_SHELL.search(value) and not problem
            if key.isidentifier()
            and (key in used or not (_CACHE.fullmatch(key) or COMMIT in value))
        ]
        script = "\n".join([*exports, _quote_places(script.strip())])
        changed = {key: value for key, value in plain(env).items() if self.env.get(key) != value}
        self.steps.append(CiStep(script, name, "" if folder == "." else folder, changed, problem))

    def build(self) -> Ci:
        missing = tuple(key for key, value in self.env.items() if isinstance(value, Unknown))
        steps, containers = tuple(self.steps), tuple(self.containers)
        env = plain(self.env)
        job = CiJob(self.source, steps, env, missing, containers, self.versions, self.title)
        return Ci((job,) if steps else ())


def plain(env: Variables) -> dict[str, str]:
    """The variables whose values are known text."""
    return {k: v for k, v in env.items() if isinstance(v, str) and not _NEEDS_SHELL.search(v)}


def assigned(script: str) -> set[str]:
    return set(re.findall(r"(?:^|[\s;(])(?:for (?=\w+ in )|(?=\w+=))(\w+)", script))


def substitute(script: str, values: Mapping[str, str]) -> str:
    """Puts these values in place of the CI service's own variables."""
    return VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), script)


def image_versions(image: str) -> dict[str, str]:
    if not (found := _IMAGE.match(image)):
        return {}
    version = re.match(r":(\d+(\.\d+)*)", image[found.end() :])
    return {str(found.lastgroup): version[1] if version else ""}


def not_run(what: str, source: str, why: str) -> Ci:
    return Ci(not_run=(NotRun(what=what, source=source, why=why),))


def unreadable(path: str, error: Exception) -> Ci:
    return not_run("its jobs", path, f"the file cannot be read: {error}")


def can_run(ci: Ci) -> bool:
    return any(not step.problem for job in ci.jobs for step in job.steps)


def combined(parts: Iterable[Ci]) -> Ci:
    parts = list(parts)
    named = dict.fromkeys(one for part in parts for one in part.not_run)
    return Ci(tuple(job for part in parts for job in part.jobs), tuple(named))


def _shell_word(value: str) -> str:
    pieces = enumerate(_NEEDS_SHELL.split(value))
    return "".join(f'"{text}"' if at % 2 else shlex.quote(text) for at, text in pieces if text)


def _quote_places(script: str) -> str:
    """A path may hold spaces, and single quotes would keep the shell from finding it."""

    def quoted(found: re.Match[str]) -> str:
        if found[0][0] == "'":
            return re.sub(_PLACE, "'\"\\g<0>\"'", found[0])
        return found[0] if found[0][0] == '"' else f'"{found[0]}"'

    return re.sub(rf""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|{_PLACE}""", quoted, script)
