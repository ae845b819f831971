"""What a failing test keeps the rest of a command from running or from showing."""

import configparser
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import reduce

from graphlemon.project import scripts
from graphlemon.project.rakefiles import RAKEFILES, rake_tasks
from graphlemon.project.runners import Runner, runner_of
from graphlemon.project.scripts import make_arguments, make_entries, path_from, recipe_line
from graphlemon.project.shell import Word, invocations, program_at, tokens
from graphlemon.project.stacks import Read
from graphlemon.project.testing.step_effects import Effect, if_passed, in_turn, together, unknown
from graphlemon.project.tox_and_nox import nox_commands, tox_commands
from graphlemon.text import head

_DEEPEST = 12
_SHELLS = ("sh", "bash", "dash", "zsh", ".", "source")
_NO_VERDICT = re.compile(
    r"(\w+=\S*|cd|echo|printf|true|:|export|unset|set|trap|wait|fi|rm|mkdir|touch|tee|cat|sleep"
    r"|(\.|source) \S*activate|coverage (erase|combine|html|xml)|(\[\[?|test) \$\S+ (-eq|-ne|!?=))"
    r"( .*)?",
    re.S,
)
# What is known to run no tests. Anything else may, and may stop at the first that fails.
_TOOL = re.compile(
    r"(ruff|flake8|mypy|pyright|black|isort|py(lint|flakes|codestyle|_compile)|compileall|bandit"
    r"|eslint|tsc|prettier|biome|standard|xo|gofmt|staticcheck|shellcheck|pre-commit|pip3?|venv"
    r"|virtualenv|sync|(npm )?(install|ci)|coverage|report|babel|esbuild|rollup|webpack|vite|rimraf"
    r"|cc|gcc|clang|git|cp|mv|ln|chmod|grep|diff|find|command|which|false|\[\[?|test -\w"
    r"|node (--check|-c)|go (vet|build|mod|generate|fmt)|cargo (build|check|clippy|fmt)"
    r"|cmake|ninja|rubocop|standardrb|phpstan|psalm|phpcs|php-cs-fixer|pint"
    r"|composer (install|validate|dump-?autoload)"
    r"|docker[ -]compose (up|down)"
    r"|(?!.*test)((node|sh|bash|make|npm run) )?\S*(lint|format|build|setup|typecheck)\S*)( .*)?",
    re.S,
)
_REPORTS = re.compile(r"\bnot ok\b|GRAPHLEMON_REPORTS")
_UNCLEAR = re.compile(r"for|while|until|case|function|eval")
_COUNTS_CODES = re.compile(r"\bexit +\"?\$|=\$\?|\|\| *\w+=")
_COVERAGE_VERDICT = "--check-coverage"  # A launcher such as c8 then fails for a reason of its own.
_FOLDER_FLAG = re.compile(r" (?:--prefix|--cwd|--dir|-C)[ =](\S+)")
_WORKSPACE_FLAG = re.compile(r" (?:-w|--workspace)[ =](\S+)| (?:-ws|--workspaces)\b")


async def hidden_by_failure(command: str, read: Read, *, green: bool = False) -> str | None:
    """A phrase for what an old failure may hide, or None if it can hide nothing.

    Args:
        command: The test command.
        read: Gives the scripts, Makefiles and settings that it leads to.
        green: Whether it exited with 0 all the same. It then hides only steps that did not run.
    """
    effect = await _Shell(read, green=green).script(command, _quoted(command))
    if green:
        return effect.hidden if effect.runner else None
    return effect.hidden if effect.tests else f"the rest of {_quoted(command)}"


async def hidden_by_complaint(command: str, read: Read) -> str | None:
    """Like `hidden_by_failure`, for a check, in which any step may be the one that fails."""
    return (await _Shell(read, is_check=True).script(command, _quoted(command))).hidden


def _quoted(line: str) -> str:
    return f"`{head(' '.join(line.split()), 80)}`"


def _has_flag(source: str, *flags: str) -> bool:
    return any(re.search(rf" {re.escape(flag)}\b", source) for flag in flags)


def _all(combine: Callable[[Effect, Effect], Effect], effects: Iterable[Effect]) -> Effect:
    return reduce(combine, effects, Effect())


@dataclass
class _Shell:
    """Follows one shell's lines, and those of the scripts that they call."""

    read: Read
    is_check: bool = False
    green: bool = False
    folder: str = ""
    depth: int = 0
    errexit: bool = False
    scripts: str = ""  # The text of every file on the way here.

    async def text(self, path: str) -> str:
        path = path_from(self.folder, path)
        content = None if path.startswith(("/", "../")) else await self.read(path)
        text = (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        self.scripts += text
        return text

    def child(self, folder: str = "") -> "_Shell":
        inner = path_from(self.folder, folder)
        return replace(self, folder=inner, depth=self.depth + 1, errexit=False)

    async def script(self, line: str, name: str) -> Effect:
        if self.depth > _DEEPEST or re.search(r"<<|\w *\(\)", line):
            return unknown(name)
        try:
            effect = await self._list(tokens(line), line)
        except (ValueError, AttributeError, TypeError, SyntaxError, configparser.Error):
            return unknown(name)  # Settings may have any shape.
        return replace(effect, exits=False, stops=False)

    async def _list(self, rest: Iterator[list[Word] | str], line: str) -> Effect:
        """Follows the tokens up to the closing bracket. A chain is what `&&`, `||` and `|` join."""
        following = together if _COUNTS_CODES.search(line) else in_turn
        done, chain, operator = Effect(), Effect(), ";"
        for token in rest:
            if token in (")", "}"):
                break
            if isinstance(token, str) and token not in ("(", "{"):
                operator = operator if token == "\n" and operator in ("&&", "||", "|") else token
                continue
            if operator not in ("&&", "||", "|"):
                done, chain = following(done, chain), Effect()
            if isinstance(token, str):
                step = await (replace(self) if token == "(" else self)._list(rest, line)
            else:
                step = await self._command(token, line)
            if self.green:
                step = replace(step, verdict=None, hidden=step.hidden if step.runner else None)
            chain = (if_passed if operator == "&&" else in_turn)(chain, step)
            if self.errexit:
                excused = operator == "||" and not (step.exits or step.first)
                chain = replace(chain, stops=chain.tests and not excused)
            operator = ";"
        return following(done, chain)

    async def _command(self, whole: list[Word], line: str) -> Effect:
        source = line[whole[0].start : whole[-1].end]
        at, name = program_at(whole), _quoted(source)
        program, arguments = whole[at].name, [word.text for word in whole[at + 1 :]]
        said = " ".join([program, *arguments])
        if _UNCLEAR.fullmatch(whole[0].text):
            raise ValueError(source)
        # What follows an `if` may depend on whether the tests passed.
        self.errexit |= whole[0].text == "if" or bool(re.match(r"set .*(-\w*e|errexit)", said))
        if program == "rake":
            return await self._rake(arguments, name)
        if known := runner_of(whole[at:]):
            masks = self._may_mask(known, whole[at].text, source)
            hidden = f"the rest of {name}" if masks else None
            return Effect(tests=True, first=name, hidden=hidden, runner=True)
        if _REPORTS.search(source) or any(map(runner_of, invocations(source))):
            return unknown(name)
        if program == "cd" and arguments and not re.search(r"[$`]", arguments[0]):
            self.folder = path_from(self.folder, arguments[0])
        if program == "exit":
            return Effect(exits=True)
        if _NO_VERDICT.fullmatch(said) or all(re.match(r"\w+=|then$|else$", w.text) for w in whole):
            return Effect()
        found = await self._called(whole, at, line, name)
        if self.is_check:
            return replace(found or Effect(), tests=True, first=(found and found.first) or name)
        if _TOOL.fullmatch(said) and not (found and found.runner):
            return Effect(first=name, verdict=name)
        return found or unknown(name)

    def _may_mask(self, runner: Runner, program: str, source: str) -> bool:
        """Whether a failure can hide more within this one run of a runner."""
        if _has_flag(source, _COVERAGE_VERDICT, *runner.masking_flags):
            return True
        missed = [hook.misses(program, source, self.scripts) for hook in runner.hooks]
        # The test command's own line gets flags, and a script's depends on the hooks.
        if not self.depth or (missed and not any(missed)):
            return False
        return _has_flag(source, *runner.fail_fast_flags) or not runner.is_complete_unaided(source)

    async def _called(self, whole: list[Word], at: int, line: str, name: str) -> Effect | None:
        """The effect of the script, target or environment that a command runs, if it has one."""
        names, texts = [word.name for word in whole], [word.text for word in whole]
        program, arguments = names[at], texts[at + 1 :]
        if program in ("make", "gmake"):
            return await self._make(arguments, name)
        if program == "composer":
            named = (one for one in arguments if not re.fullmatch(r"-.*|run(-script)?", one))
            return await self._composer(next(named, ""))
        if program in ("tox", "nox"):
            read = tox_commands if program == "tox" else nox_commands
            effects = [
                _all(if_passed, [await self.child().script(one, _quoted(one)) for one in lines])
                for lines in await read(arguments, self.text)
            ]
            return _all(together, effects) if any(one.first for one in effects) else None
        if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2"):
            return await self._several_scripts(program, arguments)
        for manager in {"npm", "pnpm", "yarn"}.intersection(names[: at + 1]):
            return await self._package(manager, texts[names.index(manager) + 1 :], name)
        flags = "".join(text for text in arguments if re.fullmatch(r"-\w+", text))
        operands = [word for word in whole[at + 1 :] if not word.text.startswith("-")]
        shell, called = self.child(), program in _SHELLS and bool(operands)
        if called and "c" in flags:
            text = re.sub(r"(?s)^(['\"])(.*)\1$", r"\2", line[operands[0].start : operands[0].end])
        else:
            path = operands[0].text if called else texts[at]
            text = await shell.text(path) if called or "/" in path else ""
            if not (text and (called or path.endswith(".sh") or re.match(r"#!.*sh\b", text))):
                return None
            name = _quoted(path)
        shell.errexit = (called and "e" in flags) or bool(re.match(r"#!.* -\w*e", text))
        effect = await shell.script(text, name)
        self.errexit |= program in (".", "source") and shell.errexit
        return effect

    async def _make(self, arguments: list[str], name: str) -> Effect | None:
        folder, files, goals = make_arguments("", arguments)
        shell = self.child(folder)
        text = next(filter(None, [await shell.text(file) for file in files]), "")
        if not text and await shell.text("../CMakeLists.txt"):  # CMake writes this Makefile.
            tests = Effect(tests=True, first=name, runner=True)
            if {*goals} <= {"all", "test"}:
                return tests if "test" in goals else Effect(first=name, verdict=name)
        entries = make_entries(text)
        goals = goals or entries.get(".DEFAULT_GOAL", [])[-1:]
        flags = " ".join(["", *arguments, *entries.get("MAKEFLAGS", [])])
        at_once = re.search(r" (-[a-z]*[kj]|--keep-going|--jobs)", flags)
        made: set[str] = set()

        def beside(one: Effect, other: Effect) -> Effect:
            both = together(one, other) if at_once else if_passed(one, other)
            stopping = at_once and "j" in at_once[0] and not both.hidden
            return replace(both, hidden=if_passed(one, other).hidden) if stopping else both

        async def target(goal: str) -> Effect:
            if goal in made:
                return Effect()
            made.add(goal)
            if goal not in entries:  # A file, unless a pattern or an included file has its rule.
                return Effect() if re.search(r"[./|]", goal) else unknown(name)
            needs = " ".join(line for line in entries[goal] if line[:1] != "\t")
            if ";" in needs:
                return unknown(name)
            before = [await target(need) for need in recipe_line(entries, needs).split()]
            recipe = Effect()
            for line in reversed([line for line in entries[goal] if line[:1] == "\t"]):
                filled = recipe_line(entries, line).replace("$$", "$")
                step = await shell.child().script(filled, _quoted(filled))
                recipe = (in_turn if re.match(r"\t[@+]*-", line) else if_passed)(step, recipe)
            return if_passed(_all(beside, before), recipe)

        return _all(beside, [await target(goal) for goal in goals]) if goals else None

    async def _rake(self, arguments: list[str], name: str) -> Effect:
        tasks = rake_tasks("".join([await self.text(file) for file in RAKEFILES]))
        done: set[str] = set()

        def effect_of(goal: str) -> Effect:
            if goal in done:
                return Effect()
            done.add(goal)
            if goal not in tasks or tasks[goal].has_code:
                step = f"`rake {goal}`"
                is_tool = _TOOL.fullmatch(goal) or goal in ("compile", "clean")
                return Effect(self.is_check, step, step) if is_tool else unknown(name)
            own = (
                Effect(True, f"`rake {goal}`", runner=True) if tasks[goal].runs_tests else Effect()
            )
            return _all(if_passed, [*map(effect_of, tasks[goal].needs), own])

        goals = [word for word in arguments if not word.startswith("-") and "=" not in word]
        return _all(if_passed, map(effect_of, goals or ["default"]))

    async def _composer(self, script: str) -> Effect | None:
        listed = scripts.package_scripts(await self.text("composer.json")).get(script)
        effects = []
        for one in listed if isinstance(listed, list) else filter(None, [listed]):
            line = re.sub(r"^@(?:putenv |(?=php |composer ))", "", str(one))
            line = re.sub(r"^@", "composer ", line)
            if "disableProcessTimeout" not in line:
                effects.append(await self.child().script(line, _quoted(line)))
        return _all(if_passed, effects) if effects else None

    async def _pnpm_packages(self, line: str, name: str) -> Effect:
        """A filter is taken to choose every package. Only the lock file lists them."""
        words = re.sub(r" (--filter|-F)[ =]\S+", "", line).split()
        script = next((word for word in words if word[0] != "-" and word != "run"), "")
        lock = await self.text("pnpm-lock.yaml")
        importers = "".join(re.findall(r"^importers:\n((?: .*\n|\n)*)", lock, re.M))
        folders = re.findall(r"^  '?(?!\.:)([^\s'].*?)'?:(?: \{\})?$", importers, re.M)
        effects = [await self.child(one)._script_named(script) or Effect() for one in folders]
        if not any(one.first for one in effects) or "include-workspace" in line:
            return unknown(name)
        # From version 11 it skips the packages that depend on one that failed, and no longer
        # passes the shim on to its scripts.
        is_old = re.search(r'"pnpm@(\d|10)\.', await self.text("package.json"))
        may_skip = "link:" in lock and not re.search(" --(no-sort|parallel) ", line)
        is_shimmed = script.startswith("test") and not self.is_check and (is_old or not self.depth)
        goes_on = " --no-bail " in line or (is_shimmed and " --bail " not in line)
        if goes_on and (is_old or not may_skip):
            return _all(together, effects)
        # The order is not known, so any package may be the one that comes last.
        effect = _all(if_passed, effects)
        return replace(effect, hidden=effect.hidden and f"the rest of {name}")

    async def _package(self, manager: str, arguments: list[str], name: str) -> Effect | None:
        line = " ".join(["", *arguments, ""]).partition(" -- ")[0]
        shell = self.child("".join(_FOLDER_FLAG.findall(line)[-1:]))
        chosen = _WORKSPACE_FLAG.findall(line) if manager == "npm" else []
        if manager == "pnpm" and re.search(r" (-r|--recursive|--filter|-F)\b", line):
            return await shell._pnpm_packages(_FOLDER_FLAG.sub("", line), name)
        if re.search(r" (-r|--recursive|--filter|-F|workspaces?)\b", line):
            return unknown(name)
        words = _WORKSPACE_FLAG.sub("", _FOLDER_FLAG.sub("", line)).split()
        operands = [word for word in words if word[0] != "-" and word not in ("run", "run-script")]
        script = "test" if operands[:1] == ["t"] else "".join(operands[:1])
        if not chosen:
            return await shell._script_named(script)
        effects = []
        for folder in chosen if all(chosen) else await shell._workspaces():
            inner = shell.child(folder)
            if not await inner.text("package.json"):
                return unknown(name)
            effects.append(await inner._script_named(script) or Effect())
        return _all(together, effects) if effects and "include-workspace" not in line else None

    async def _workspaces(self) -> list[str]:
        """Only the lock file lists the folders that a pattern stands for."""
        listed = json.loads(await self.text("package.json")).get("workspaces", [])
        if "*" not in str(listed):
            return [str(folder) for folder in listed]
        locked = json.loads(await self.text("package-lock.json")).get("packages", {})
        return [folder for folder in locked if folder and "node_modules" not in folder]

    async def _script_named(self, script: str) -> Effect | None:
        defined = scripts.package_scripts(await self.text("package.json"))
        if script not in defined:
            return None
        stages = (f"pre{script}", script, f"post{script}")
        lines = [str(defined[stage]) for stage in stages if stage in defined]
        return _all(if_passed, [await self.child().script(line, _quoted(line)) for line in lines])

    async def _several_scripts(self, program: str, arguments: list[str]) -> Effect | None:
        defined = scripts.package_scripts(await self.text("package.json"))
        patterns = [word.split(" ")[0] for word in arguments if not word.startswith("-")]
        names = [script for pattern in patterns for script in defined if fnmatch(script, pattern)]
        effects = [await self._script_named(script) or Effect() for script in names]
        if {"-c", "--continue-on-error"}.intersection(arguments):
            return _all(together, effects)
        # In parallel, the first failure ends those before it too.
        parallel = program == "run-p" or {"-p", "--parallel"}.intersection(arguments)
        effect = _all(if_passed, effects)
        earlier = _all(if_passed, reversed(effects)).hidden if parallel else None
        return replace(effect, hidden=effect.hidden or earlier) if names else None
