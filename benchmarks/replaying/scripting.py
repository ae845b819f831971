"""The task, and the script that has the agents do it as the real release did."""

import io
import json
import os
import re
import shlex
import tarfile
from pathlib import Path

from graphlemon.graph import globs
from graphlemon.graph.data import Json
from replaying.division import Division
from replaying.modules import is_module
from replaying.trees import File, Tree, changed

# Beyond these, files come from an archive: a script is at most 2 MB, and a context is smaller.
_MOST_WRITES = 12
_LONGEST_WRITE = 30_000
_MOST_LISTED = 200
# A shorter text could be in a prompt by chance.
_SHORTEST_SECRET, _LONGEST_SECRET = 20, 200
_PLAIN_PATH = re.compile(r"\w[\w-]*(/\w[\w-]*)*\.\w+")


def task_for(package: str, old: str, new: str) -> str:
    return f"Bring {package} from {old} to {new}"


def script_for(task: str, division: Division, suite: str, folder: Path) -> Json:
    """`folder` gets the files that its commands read, if there are any."""
    old, code, benchmark = division.old, division.code, division.benchmark
    prd = _prd(task, division)
    requirement = prd["requirements"][0]["text"]
    coverage = {
        "files": sorted(benchmark),
        "command": division.command,
        "tests": [{"requirement": "R1", "ids": division.proofs[:_MOST_LISTED]}],
    }
    tester = [*_edits(old, old | benchmark, folder / "benchmark"), {"answer": coverage}]
    coder = [
        *_edits(old, code, folder / "change"),
        {"bash": suite, "may_fail": True},
        {"answer": {"status": "done", "summary": "Made the edits of the real release."}},
    ]
    review = {"category": "pass", "detail": "Scripted: this is the real release's change."}
    # The real change is the only one that this script knows, so a failure is for a person.
    verdict = {"category": "environment", "detail": "Scripted: the real change did not pass."}
    stop = {"status": "blocked", "summary": "Scripted: the real change broke one of the rules."}
    return {
        "nodes": {
            "planner@1/:draw": [{"answer": {"size": "small", "prd": prd}}],
            **({"planner@1/benchmark*": tester} if benchmark else {}),
            "coder@1/writer": coder,
            "validator@*/fold_tests": [{"answer": {"summary": "Scripted: they stay as they are."}}],
            "validator@*/review*": [{"answer": review}],
            "jury@*": [{"answer": verdict}],
            "coder@*/fixer": [{"answer": stop}],
        },
        "expect": {
            "planner@*": [task, "test_command"],
            "planner@1/benchmark*": [requirement],
            "coder@*": [task, requirement, "test_command", *_plain(division.superseded)[:5]],
            "validator@*": [task, requirement, "diff --git"],
        },
        "forbid": {"coder@*": _secrets(division, json.dumps(prd, ensure_ascii=False) + suite)},
    }


def _plain(texts: list[str]) -> list[str]:
    """Those that a prompt shows as they are, with nothing escaped."""
    return [text for text in texts if re.fullmatch(r"[\w/.:-]+", text, re.ASCII)]


def _prd(task: str, division: Division) -> Json:
    kept = {
        "proof": "existing_suite",
        "text": "What these existing tests check still works.",
        "tests": division.still_passing[:_MOST_LISTED],
    }
    wanted = {"proof": "test", "text": "It behaves as the new release does."}
    requirements = [wanted, kept] if division.benchmark else [kept]
    paths = changed(division.old, division.code)[:_MOST_LISTED]
    return {
        "title": task[:72],
        "summary": "Make the changes of the new release.",
        "interface": f"That of the new release, in which these files differ: {', '.join(paths)}",
        "requirements": [{"id": f"R{at}", **one} for at, one in enumerate(requirements, 1)],
        "superseded_tests": division.superseded,
        "may_change": [f"/{globs.escape(path)}" for path in division.may_change],
        "risk": "low",
    }


def _secrets(division: Division, told: str) -> list[str]:
    """The Benchmark's paths, test names and lines that are nowhere in the Coder's own sight."""
    trees = (division.old, division.code)
    files = {file.data for tree in trees for file in tree.values()}
    public = b"\n".join([*files, *(os.fsencode(path) for tree in trees for path in tree)])
    public += told.encode()
    sources = [file.data for path, file in division.benchmark.items() if is_module(path)]
    names = [name for data in sources for name in re.findall(rb"def (test\w+)", data)]
    lines = [line.strip() for data in sources for line in data.splitlines()]
    known = {line.strip() for line in public.splitlines()}
    secrets = [path for path in division.benchmark if is_module(path)]
    for text in dict.fromkeys(names + lines):
        fits = _SHORTEST_SECRET <= len(text) <= _LONGEST_SECRET and len(secrets) < _MOST_LISTED
        if fits and text not in known and text not in public:
            secrets.append(text.decode(errors="replace"))
    return secrets


def _edits(old: Tree, new: Tree, stem: Path) -> list[Json]:
    """Turns that make `new` of `old`: Write for ordinary text, and a shell for the rest."""
    paths = changed(old, new)
    typed = [path for path in paths if _is_typable(path, old.get(path), new.get(path))]
    writes = {path: new[path].data.decode() for path in typed[:_MOST_WRITES]}
    turns: list[Json] = []
    if removed := [path for path in paths if path not in new]:
        listing = stem.with_suffix(".removed")
        listing.write_bytes(b"\0".join(map(os.fsencode, removed)))
        source = f"--pathspec-file-nul --pathspec-from-file={shlex.quote(str(listing))}"
        turns.append({"bash": f"git --literal-pathspecs rm -qf {source}"})
    if packed := {path: new[path] for path in paths if path in new and path not in writes}:
        archive = stem.with_suffix(".tar")
        _pack(packed, archive)
        turns.append({"bash": f"tar -xmof {shlex.quote(str(archive))}"})
    return turns + [{"write": path, "content": text} for path, text in writes.items()]


def _is_typable(path: str, old: File | None, new: File | None) -> bool:
    """Write keeps a file's mode, encoding and line endings, and follows links."""
    if new is None or not _PLAIN_PATH.fullmatch(path):
        return False
    return path.endswith((".py", ".md", ".rst", ".txt", ".toml")) and all(
        file == File(file.data) and 0 < len(file.data) <= _LONGEST_WRITE and _is_text(file.data)
        for file in (old or new, new)
    )


def _is_text(data: bytes) -> bool:
    return not re.search("[\0\r\ufeff\ufffd]", data.decode(errors="replace"))


def _pack(tree: Tree, archive: Path) -> None:
    with tarfile.open(archive, "w") as tar:
        for path, file in tree.items():
            member = tarfile.TarInfo(path)
            member.mode = 0o755 if file.executable else 0o644
            if file.link:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.data)
            else:
                member.size = len(file.data)
            tar.addfile(member, io.BytesIO(file.data))
