"""Runs git, deaf to hooks and to the variables that would point it at another repository."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path

from graphlemon.errors import BadInput, Fault
from graphlemon.process.child import Finished, run
from graphlemon.process.command import Command

OUTPUT_LIMIT = 1 << 30

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.fsync": "objects,pack-metadata,reference",
    "core.fsyncMethod": "batch",
    "core.splitIndex": "false",
    "core.quotePath": "false",
    "fetch.fsckObjects": "false",  # The user already has this history, warts and all.
    "gc.auto": "0",
    "maintenance.auto": "false",
    "merge.conflictStyle": "diff3",  # A resolver needs the ancestor to see who changed what.
    "protocol.file.allow": "always",
    "protocol.version": "2",  # Only this one serves a commit by its id.
}
_ALWAYS = {
    "LC_ALL": "C",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}
# The GIT_ variables that say who the user is and where their settings are.
_PERSONAL = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH")
_TRANSPORT = ("GIT_SSH", "GIT_SSL_", "GIT_PROXY_")
_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}

# A fetch that brings objects and leaves no other trace.
FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-write-commit-graph",
    "--no-auto-maintenance",
    "--no-recurse-submodules",
    "--stdin",
)


@dataclass(frozen=True)
class Identity:
    name: str
    email: str


GRAPHLEMON = Identity("graphlemon", "graphlemon@localhost")


@dataclass(frozen=True)
class Git:
    """Git, aimed at one repository. `locks` stay held until each call's processes are gone."""

    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    locks: tuple[int, ...] = ()
    seconds_to_finish: float = 0

    @classmethod
    def of_user(cls, folder: Path) -> "Git":
        """It has the user's settings, which say what they ignore and whom they trust."""
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_PERSONAL)
        }
        return cls(folder, inherited | _ALWAYS)

    @classmethod
    def of_store(cls, path: Path) -> "Git":
        """It has no settings but the store's own, so no filter or merge driver is defined."""
        isolated = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(path),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
        }
        return cls(path, isolated | _ALWAYS)

    @property
    def folder(self) -> Path:
        """A store's git folder."""
        return Path(self.env["GIT_DIR"])

    def using(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **{name: str(env[name]) for name in env}})

    def committing(self, author: Identity, committer: Identity, date: int) -> "Git":
        env: dict[str, str] = {}
        for role, who in (("AUTHOR", author), ("COMMITTER", committer)):
            facts = {"NAME": who.name, "EMAIL": who.email, "DATE": f"@{date} +0000"}
            env |= {f"GIT_{role}_{key}": value for key, value in facts.items()}
        return self.using(**env)

    def holding(self, *locks: int) -> "Git":
        return replace(self, locks=self.locks + locks)

    async def attempt(self, *args: str, stdin: bytes = b"", limit: int = OUTPUT_LIMIT) -> Finished:
        program = shutil.which("git")
        if program is None:
            raise BadInput("git is not on PATH. Install git 2.38 or newer.")
        if not self.cwd.is_dir():
            raise Fault(f"{self.cwd} is gone. Put it back, or start a new run.")
        settings = [word for item in _SETTINGS.items() for word in ("-c", "=".join(item))]
        command = Command(
            (program, *settings, *args),
            self.cwd,
            dict(self.env),
            locks=self.locks,
            seconds_to_finish=self.seconds_to_finish,
        )
        return await run(command, stdin=stdin, limit=limit)

    async def output(
        self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,), limit: int = OUTPUT_LIMIT
    ) -> bytes:
        finished = await self.attempt(*args, stdin=stdin, limit=limit)
        if finished.code not in ok:
            raise Fault(f"{self.cwd}: git {args[0]} failed: {complaint(finished)}")
        return finished.stdout

    async def text(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(await self.output(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    async def records(
        self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)
    ) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(await self.output(*args, stdin=stdin, ok=ok)).split("\0")[:-1]

    async def common_folder(self) -> Path:
        """The git folder that a repository's linked worktrees share."""
        return Path(await self.text("rev-parse", "--path-format=absolute", "--git-common-dir"))

    async def empty_tree(self) -> str:
        return await self.text("hash-object", "-t", "tree", "--stdin")

    async def write_blob(self, content: bytes) -> str:
        return await self.text("hash-object", "-w", "--stdin", stdin=content)

    async def read_blobs(self, ids: Sequence[str]) -> list[bytes]:
        query = ("cat-file", "--batch=%(objectsize)")
        batch = BytesIO(await self.output(*query, stdin=terminated(ids, "\n")))
        return [batch.read(int(batch.readline()) + 1)[:-1] for _ in ids]

    async def fetch(self, source: Path, commit: str) -> None:
        """A partial clone may have to download the files that the changes are relative to."""
        await networked(self).output(*FETCH, str(source), stdin=terminated([commit], "\n"))

    async def reaches(self, refs: str, commits: Iterable[str]) -> bool:
        """Whether each commit is in the history of `refs`, which is an option such as `--all`."""
        query = ("rev-list", "--max-count=1", "--stdin", "--not", refs)
        unreached = await self.attempt(*query, stdin=terminated(commits, "\n"))
        return unreached.code == 0 and not unreached.stdout

    async def filters(self, paths: Iterable[str], *settings: str, cached: bool) -> dict[str, str]:
        """The value of the attribute `filter` for each path."""
        query = (*settings, "check-attr", *["--cached"] * cached, "-z", "--stdin", "filter")
        records = await self.records(*query, stdin=terminated(paths))
        return dict(zip(records[::3], records[2::3], strict=True))


@dataclass(frozen=True)
class BareRepository:
    """A bare repository of ours, from which the user's repository can fetch. `Store` is one."""

    path: Path

    @property
    def git(self) -> Git:
        return Git.of_store(self.path)


def networked(git: Git) -> Git:
    """Adds the user's ways of reaching a server, and turns all prompts off."""
    transport = {name: text for name, text in os.environ.items() if name.startswith(_TRANSPORT)}
    return git.using(**transport, **_NO_PROMPTS)


def terminated(records: Iterable[str], end: str = "\0") -> bytes:
    return os.fsencode("".join(record + end for record in records))


def complaint(finished: Finished) -> str:
    return finished.stderr.decode(errors="replace").strip() or f"exit code {finished.code}"
