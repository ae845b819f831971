"""Following a command through scripts, Makefiles and their like, to the programs that it runs."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from graphlemon.project import scripts
from graphlemon.project.learning.purposes import Purpose, purpose_by_name, purpose_of, said
from graphlemon.project.runners import Runner, runner_of
from graphlemon.project.shell import Word, program_at, tokens
from graphlemon.project.stacks import Tree, table
from graphlemon.project.statements import HERE_DOCUMENT, statements
from graphlemon.project.steps import in_folder
from graphlemon.project.tox_and_nox import UNCLEAR, nox_runs, tox_commands

_DEEPEST = 8
_MOST_CALLS = 2000
_MOST_KEPT = 50
_EXEC = {"npm": "npx --no-install ", "pnpm": "pnpm exec ", "yarn": "yarn ", "bun": "bun x "}
_NEEDS_NO_LAUNCHER = re.compile(
    r"(\w+=|(npm|npx|pnpm|yarn|bun|node|sh|bash|cd|make|set|export|if|for|echo) |\S*/|\W)"
)
_FOLDER_FLAG = re.compile(r" (?:--prefix|--cwd|--dir|-C)[ =](\S+)")
_MEMBERS = re.compile(
    r" (?:(?:-w|--workspace|--filter|-F|workspace)[ =]\S+"
    r"|-r|--recursive|-ws|--workspaces|workspaces(?: foreach)?)(?= )"
)
_HOLDS_A_COMMAND = re.compile(r"\$\(([^()]+)\)|^xargs(?: -\S+| \d+| \{\})* (.+)| -exec ([^;+]+)")
_OWN_COMMANDS = ("install", "i", "ci", "add", "publish", "exec", "dlx", "version", "config")
_RECIPE = re.compile(r"^@?([\w-]+)[^:=\n]*(?:=[^:\n]*)?:(?!=)(.*)\n((?:(?:[ \t].*)?\n)*)", re.M)


@dataclass(frozen=True)
class Call:
    """A statement of a script, with the statements that it runs in turn."""

    folder: str
    line: str
    own_purpose: Purpose
    """What its own words say."""
    said: str = ""
    """If it starts one program, that program and its arguments."""
    runner: Runner | None = None
    is_known: bool = False
    """Whether its purpose comes from knowing the program, and not from a name."""
    inner: tuple["Call", ...] = ()
    stands_alone: bool = True
    """Whether `line` does the same when it is run by itself in `folder`."""
    role: Purpose | None = None
    """The purpose that its place in a job gives it, whatever it runs."""

    @property
    def purpose(self) -> Purpose:
        if self.role:
            return self.role
        found = min((one.purpose for one in self.inner), default=self.own_purpose)
        if not self.said:
            return found
        # A script that is called "build" may run only `tsc`, and "test" a runner that is not known.
        outranks = self.own_purpose in (Purpose.PUBLISH, Purpose.TEST, Purpose.BUILD)
        if self.own_purpose is Purpose.CHECK and found is Purpose.BUILD:
            return Purpose.CHECK
        if found is Purpose.UNKNOWN or found > Purpose.INSTALL:
            return self.own_purpose if self.own_purpose is not Purpose.UNKNOWN else found
        if self.own_purpose is Purpose.TEST and found is Purpose.CHECK:
            is_all_known = all(one.purpose is not Purpose.UNKNOWN for one in self.leaves())
            return Purpose.CHECK if is_all_known else Purpose.TEST
        return min(found, self.own_purpose) if outranks else found

    def walk(self) -> Iterator["Call"]:
        yield self
        for one in self.inner:
            yield from one.walk()

    def leaves(self) -> list["Call"]:
        return [one for one in self.walk() if not one.inner]

    def inner_lines(self) -> list[str]:
        """The tests, checks and builds behind it, as lines from the repository's root."""
        found = (x for x in self.leaves() if x is not self and x.purpose <= Purpose.UNKNOWN)
        return [*dict.fromkeys(in_folder(one.folder, one.line) for one in found)][:_MOST_KEPT]


async def follow(tree: Tree, folder: str, script: str) -> list[Call]:
    """The statements of a script that starts in `folder`."""
    return await _Follower(tree, [0]).script(folder, script)


def folder_from(folder: str, path: str) -> str:
    return "" if (joined := scripts.path_from(folder, path)) == "." else joined


def just_recipes(text: str) -> dict[str, tuple[list[str], str]]:
    """Each recipe of a justfile: the recipes that it needs, and its script."""
    text = text.replace("\r\n", "\n") + "\n"
    return {
        name: (re.findall(r"(?<![\w\"'-])[a-z_][\w-]*", needs.partition("#")[0]), body)
        for name, needs, body in _RECIPE.findall(text)
    }


@dataclass(frozen=True)
class _Follower:
    tree: Tree
    count: list[int]
    depth: int = 0

    async def text(self, folder: str, name: str) -> str:
        return await self.tree.text(scripts.path_from(folder, name))

    async def script(self, folder: str, script: str, launcher: str = "") -> list[Call]:
        found, left = [], list[str]()
        for line in statements(script):
            if line in ("popd", "cd -") and left:
                line = f"cd {shlex.quote(posixpath.relpath(f'/{left.pop()}', f'/{folder}'))}"
            elif line.startswith(("pushd ", "cd ")):
                line = re.sub(r"^pushd ", "cd ", line)
                left.append(folder)
            if launcher and not _NEEDS_NO_LAUNCHER.match(line):
                line = launcher + line
            found.append(call := await self._statement(folder, line))
            folder = _after(call)
        return found

    async def _statement(self, folder: str, line: str) -> Call:
        # The lines of a here-document are not commands.
        code = HERE_DOCUMENT.sub(lambda x: x[0].removesuffix(x["body"]).ljust(len(x[0])), line)
        commands = [one for one in tokens(code) if isinstance(one, list)]
        if len(commands) == 1:
            return await self._command(folder, line, commands[0])
        inner, here = [], folder
        for words in commands:
            text = line[words[0].start : words[-1].end]
            moved = [x._replace(start=x.start - words[0].start) for x in words]
            inner.append(replace(await self._command(here, text, moved), stands_alone=False))
            here = _after(inner[-1])
        return Call(folder, line, Purpose.NOTHING, inner=tuple(inner))

    async def _command(self, folder: str, line: str, words: list[Word]) -> Call:
        purpose, runner = purpose_of(words), runner_of(words[program_at(words) :])
        call = Call(folder, line, purpose, said(words), runner, purpose is not Purpose.UNKNOWN)
        self.count[0] += 1
        if self.depth > _DEEPEST or self.count[0] > _MOST_CALLS:
            return call
        deeper = replace(self, depth=self.depth + 1)
        try:
            name, inner = await deeper._called(call, words)
        except UNCLEAR:
            name, inner = call.said, []
        if not inner and call.own_purpose in (Purpose.NOTHING, Purpose.CONTEXT):
            # As in `test -z "$(gofmt -l .)"` and `find . | xargs pylint`.
            texts = ["".join(found) for found in _HOLDS_A_COMMAND.findall(line)]
            behind = await deeper.script(folder, "\n".join(texts))
            inner = [replace(x, stands_alone=False) for x in behind if x.purpose <= Purpose.CHECK]
        if purpose is not Purpose.PUBLISH and (name or purpose is Purpose.UNKNOWN):
            named = purpose_by_name(name or _name_of(call.said))
            is_vague = named is Purpose.UNKNOWN and not name
            purpose = purpose if is_vague or (purpose is Purpose.TEST and not inner) else named
        program = words[program_at(words)]
        text = await self.text(folder, program.text) if inner and "/" in program.text else "#!"
        if text and not text.startswith(
            "#!"
        ):  # CI's bash runs such a script itself, and sh would too.
            call = replace(call, line=f"{line[: program.start]}bash {line[program.start :]}")
        return replace(call, own_purpose=purpose, inner=tuple(inner))

    async def _called(self, call: Call, words: list[Word]) -> tuple[str, list[Call]]:
        """The name of the script, target or environment that a command runs, and its statements."""
        folder, at = call.folder, program_at(words)
        program, *arguments = [call.said.split(" ")[0], *(one.text for one in words[at + 1 :])]
        names = [word.name for word in words[: at + 1]]
        if program in ("make", "gmake"):
            return await self._make(folder, arguments)
        if program == "just":
            return await self._just(folder, arguments)
        if program in ("tox", "nox"):
            return await self._environments(folder, program, arguments)
        if program == "composer":
            return await self._composer(folder, [x for x in arguments if x[:1] != "-"])
        if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2"):
            defined = scripts.package_scripts(await self.text(folder, "package.json"))
            chosen = [one for x in arguments for one in defined if fnmatch(one, x.split(" ")[0])]
            return "", await self.script(folder, "\n".join(f"npm run {x}" for x in chosen))
        if program in ("turbo", "lerna"):
            chosen = [one for one in arguments if one != "run" and one[:1] != "-"]
            return " ".join(chosen), await self._members(folder, "npm", chosen)
        for manager in _EXEC.keys() & names:
            rest = [word.text for word in words[names.index(manager) + 1 :]]
            return await self._package(folder, manager, rest)
        is_shell = program in ("sh", "bash")
        if is_shell and any(re.fullmatch(r"-\w*c", one) for one in arguments):
            return "", await self.script(folder, shlex.split(call.line)[-1])
        path = next((x for x in arguments if x[:1] != "-"), "") if is_shell else words[at].text
        if posixpath.basename(path) in ("mvnw", "gradlew"):  # A wrapper only starts its tool.
            return "", []
        text = await self.text(folder, path) if is_shell or "/" in path else ""
        if not (text and (is_shell or path.endswith(".sh") or re.match(r"#!.*sh\b", text))):
            return "", []
        launcher = "".join(re.findall(r"^(?:uv|poetry|pdm) run ", call.line))
        found = await self.script(folder, text, launcher)
        return posixpath.basename(path), [
            replace(one, stands_alone="$" not in text) for one in found
        ]

    async def _make(self, folder: str, arguments: list[str]) -> tuple[str, list[Call]]:
        folder, files, goals = scripts.make_arguments(folder, arguments)
        folder = folder_from(folder, ".")
        text = next(filter(None, [await self.text(folder, file) for file in files]), "")
        entries, found = scripts.make_entries(text), list[Call]()
        for goal in goals or entries.get(".DEFAULT_GOAL", [])[-1:]:
            for line in sorted(entries.get(goal, []), key=lambda line: line[:1] == "\t"):
                filled = scripts.recipe_line(entries, line)
                if line[:1] != "\t":
                    needs = [x for x in filled.split() if x in entries and re.match(r"\w", x)]
                    lines = (f"make {shlex.quote(one)}" for one in needs)
                    found += await self.script(folder, "\n".join(lines))
                    continue
                used = set(re.findall(r"\$[({](\w+)", line)) - {"MAKE"}
                is_exact = used <= entries.keys() and "$" not in filled.replace("$$", "")
                calls = await self.script(folder, filled.replace("$$", "$"))
                found += [replace(one, stands_alone=is_exact) for one in calls]
        return " ".join(goals), found

    async def _just(self, folder: str, arguments: list[str]) -> tuple[str, list[Call]]:
        text = next(filter(None, [await self.text(folder, name) for name in scripts.JUSTFILES]), "")
        recipes, found = just_recipes(text), list[Call]()
        chosen = [one for one in arguments if one in recipes] or [*recipes][: not arguments]
        for needs, body in map(recipes.__getitem__, chosen):
            lines = (f"just {one}" for one in needs if one in recipes)
            found += await self.script(folder, "\n".join(lines))
            plain = re.sub(r"(?m)^[ \t]+[@-]*|\{\{.*?\}\}", "", body)
            calls = await self.script(folder, plain)
            found += [replace(one, stands_alone="{{" not in body) for one in calls]
        return " ".join(chosen), found

    async def _environments(
        self, folder: str, program: str, arguments: list[str]
    ) -> tuple[str, list[Call]]:
        async def read(name: str) -> str:
            return await self.text(folder, name)

        chosen = re.findall(r"(?:^| )(?:-[efms]|--sessions?)[ =]?(\S+)", " ".join(arguments))
        name = " ".join(chosen) or "test"
        try:
            if program == "nox":
                found = [nox_runs(await read("noxfile.py"), arguments)]
            else:
                found = await tox_commands(arguments, read)
        except UNCLEAR:
            return name, []
        # Set-up builds tox's environment, so its programs can be called by their paths.
        is_built = program == "tox" and re.fullmatch(r"[\w.-]+", name) and chosen
        calls = []
        for line in (line for lines in found for line in lines):
            alone = bool(is_built) and "{" not in line
            inner = await self.script(folder, line, f".tox/{name}/bin/" * alone)
            calls += [replace(one, stands_alone=alone) for one in inner]
        return name, calls

    async def _composer(self, folder: str, operands: list[str]) -> tuple[str, list[Call]]:
        name = next((one for one in operands if one not in ("run", "run-script")), "")
        project = await self.tree.data(scripts.path_from(folder, "composer.json"), json.loads)
        if (script := table(project, "scripts").get(name)) is None:
            return "", []
        lines = (str(one) for one in (script if isinstance(script, list) else [script]))
        text = "\n".join(re.sub(r"^@(?!php )", "composer ", one).lstrip("@") for one in lines)
        return name, [replace(one, stands_alone=False) for one in await self.script(folder, text)]

    async def _package(self, folder: str, manager: str, rest: list[str]) -> tuple[str, list[Call]]:
        line = " ".join(["", *rest, ""]).partition(" -- ")[0] + " "
        folder = folder_from(folder, "".join(_FOLDER_FLAG.findall(line)[-1:]))
        words = _MEMBERS.sub("", _FOLDER_FLAG.sub("", line)).split()
        operands = [word for word in words if word[0] != "-"]
        is_run = operands[:1] in (["run"], ["run-script"])
        name = "".join(operands[is_run:][:1])
        if name in _OWN_COMMANDS and not is_run:
            return "", []
        name = {"t": "test", "pack": "prepack"}.get(name, name)
        if _MEMBERS.search(line):
            return name, await self._members(folder, manager, [name])
        found = await self._package_script(folder, manager, name)
        return "build" if name == "prepack" else name if found or is_run else "", found

    async def _package_script(self, folder: str, manager: str, name: str) -> list[Call]:
        defined = scripts.package_scripts(await self.text(folder, "package.json"))
        stages = [
            x for x in (f"pre{name}", name, f"post{name}") if x in defined and name in defined
        ]
        lines = [str(defined[stage]) for stage in stages]
        return [one for line in lines for one in await self.script(folder, line, _EXEC[manager])]

    async def _members(self, folder: str, manager: str, names: list[str]) -> list[Call]:
        """Any package below may be a member. None stands alone, since a filter may leave it out."""
        inside = self.tree.within(folder).files
        members = sorted(posixpath.dirname(x) for x in inside if x.endswith("/package.json"))
        return [
            replace(one, stands_alone=False)
            for member in members
            for name in names
            for one in await self._package_script(folder_from(folder, member), manager, name)
        ]


def _name_of(said: str) -> str:
    """A program and its subcommand. A path among its arguments says nothing of it."""
    words = said.split()[:2]
    is_script = words[:1] in (["node"], ["tsx"], ["ts-node"], ["ruby"], ["perl"])
    return " ".join(posixpath.basename(x) for x in words if is_script or "/" not in x)


def _after(call: Call) -> str:
    """The folder in which the next statement runs."""
    moved = re.fullmatch(r"cd ([^$`~/-][^$`]*)", call.said)
    return folder_from(call.folder, moved[1]) if moved else call.folder
