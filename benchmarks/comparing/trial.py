"""Takes one repository through the command line, as a user with no settings would."""

import json
import os
import re
import subprocess
import sys
import time
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import JsonValue

from comparing.labels import Entry, Plant
from comparing.observations import Observation, Printed, Validation

_TASK = "Make the edit that the benchmark plants."
_PRD: JsonValue = {
    "title": "Plant a fault",
    "summary": _TASK,
    "interface": "It stays as it is.",
    "requirements": [{"id": "R1", "proof": "review", "text": "The edit is made."}],
    "risk": "low",
}
_MOST_SECONDS = 900
# These say where toolchains and registries are. No login or setting of the user's is passed on.
_KEPT = re.compile(
    r"PATH|LANG|TMPDIR|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)|(HTTPS?|NO)_PROXY|JAVA_HOME"
    r"|(PIP|UV|NPM_CONFIG|RUSTUP|PYENV|NVM)_\w+",
    re.IGNORECASE,
)


def observe(entry: Entry, mirrors: Path | None, out: Path) -> Observation:
    """`out` gets each task's log and JSON. A repository that cannot be tried is a miss."""
    began = time.monotonic()
    with TemporaryDirectory(prefix="repositories-", ignore_cleanup_errors=True) as folder:
        trial = _Trial(entry, Path(folder).resolve(), out)
        try:
            trial.clone(mirrors)
            seen = trial.run()
        except subprocess.TimeoutExpired:
            seen = Observation(commit=entry.commit, stopped=f"it took over {_MOST_SECONDS} s")
        except ValueError as error:
            seen = Observation(commit=entry.commit, stopped=str(error))
    return seen.model_copy(update={"seconds": time.monotonic() - began})


@dataclass
class _Trial:
    entry: Entry
    root: Path
    out: Path

    @property
    def checkout(self) -> Path:
        return self.root / self.entry.name.partition("/")[2]

    def clone(self, mirrors: Path | None) -> None:
        source = self.entry.address
        if mirrors:
            mirror = mirrors / self.entry.folder_name
            source = str(mirror / "repo" if (mirror / "repo/HEAD").exists() else mirror)
        self.checkout.mkdir()
        (self.root / ".home").mkdir()
        self._git("clone", "-q", "--no-checkout", "--", source, ".")
        self._git("checkout", "-q", "-B", "main", self.entry.commit)
        self._git("config", "user.name", "benchmark")
        self._git("config", "user.email", "benchmark@example.invalid")

    def run(self) -> Observation:
        """Both plants share a task, unless one gate's verdict would then hide the other's."""
        test, lint = self.entry.test_plant, self.entry.lint_plant
        together = [lint] if lint and lint.kind == "check" else []
        printed, last_words = self._do("plants", [test, *together])
        first = printed.first_validation
        second = first if together else Validation()
        if lint and not together and first.gates:
            alone, _ = self._do("lint", [lint])
            second = alone.first_validation
            if alone.branch:
                second.delivered = self._git("show", f"{alone.branch}:{lint.path}")
        return Observation(
            commit=self.entry.commit,
            stopped="" if first.gates else last_words,
            needed_agent=printed.needed_agent,
            baseline=printed.baseline,
            test_plant=first,
            lint_plant=second,
        )

    def _do(self, name: str, plants: list[Plant]) -> tuple[Printed, str]:
        """Also gives why the task ended, in a line."""
        script = self.root / f".{name}.json"
        script.write_text(json.dumps(self._script(plants)), encoding="utf-8")
        log, result = (
            self.out / f"{self.entry.folder_name}.{name}.{end}" for end in ("log", "json")
        )
        command = [sys.executable, "-P", "-m", "graphlemon", "do", _TASK, "--id", name, "--json"]
        with log.open("wb") as stderr, result.open("wb") as stdout:
            subprocess.run(
                [*command, "--script", str(script)],
                cwd=self.checkout,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                timeout=_MOST_SECONDS,
            )
        printed = Printed.model_validate_json(result.read_bytes() or "{}")
        return printed, printed.ending or f"it printed no result; see {log.name}"

    def _script(self, plants: list[Plant]) -> JsonValue:
        """No fixer and no juror is scripted, so a task ends at its first failed validation."""
        # Claude Code refuses a command with control characters, such as a file's CRLF.
        patch = b64encode(os.fsencode(self._patch(plants))).decode()
        nodes: dict[str, JsonValue] = {
            "planner@1/:draw": [{"answer": {"size": "small", "prd": _PRD}}],
            "coder@1/writer": [
                {"bash": f"echo {patch} | base64 -d | git apply"},
                {"answer": {"status": "done", "summary": "Made the edit."}},
            ],
            "validator@1/review*": [{"answer": {"category": "pass", "detail": "Scripted."}}],
        }
        if self.entry.learner:
            nodes["learning*/learner*"] = [{"answer": self.entry.learner}]
        return {"nodes": nodes}

    def _patch(self, plants: list[Plant]) -> str:
        for plant in plants:
            plant.apply(self.checkout)
        self._git("add", "--", *(plant.path for plant in plants))
        patch = self._git("diff", "--cached")
        self._git("reset", "-q", "--hard")
        return patch

    def _git(self, *arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments], cwd=self.checkout, env=self._environment(), capture_output=True
        )
        if done.returncode:
            raise ValueError(f"`git {arguments[0]}` failed: {os.fsdecode(done.stderr).strip()}")
        return os.fsdecode(done.stdout)

    def _environment(self) -> dict[str, str]:
        # rustup looks for its toolchains in the home, which is about to be an empty one.
        rustup = Path.home() / ".rustup"
        kept = {"RUSTUP_HOME": str(rustup)} if rustup.is_dir() else {}
        kept |= {name: value for name, value in os.environ.items() if _KEPT.fullmatch(name)}
        return kept | {"HOME": f"{self.root}/.home", "GRAPHLEMON_HOME": f"{self.root}/.state"}
