"""One replay, from the download to a second look at the delivered branch."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click

from graphlemon.cli.run_commands import do
from graphlemon.errors import BadInput
from graphlemon.settings import Settings, home_folder, load_settings
from graphlemon.text import listed
from replaying.division import Division, comparable, divide
from replaying.environment import equipped, lacks_packages
from replaying.releases import download
from replaying.scripting import script_for, task_for
from replaying.trees import File, Tree, changed, git, listing, make_repository, write
from replaying.trials import Trials, counts, with_commands

_OURS = ("task", "file", "issue", "repo", "script")


def replay(package: str, old_version: str, new_version: str, options: list[str]) -> int:
    """Gives the exit code of `graphlemon do`."""
    with TemporaryDirectory(prefix="replay-trials-") as scratch:
        settings, land = _read(options, Path(scratch))
        old, new = comparable(*download(package, old_version, new_version))
        if not (paths := changed(old, new)):
            raise BadInput(
                f"{package} {old_version} and {new_version} have the same files, so there is "
                "nothing to replay. Choose two releases that differ."
            )
        trials = Trials(with_commands(settings, old), Path(scratch))
        _tell(f"Files that differ: {len(paths)}. Trying both releases with `{trials.suite}`.")
        folder = Path(mkdtemp(prefix=f"replay-{package}-"))
        try:
            trials, division = _rehearse(package, old, new, trials, folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
        _describe(division)

        repository, script = folder / "repository", folder / "script.json"
        task = task_for(package, old_version, new_version)
        make_repository(repository, old, f"Import {package} {old_version}")
        (archives := folder / "archives").mkdir()
        turns = script_for(task, division, trials.suite, archives)
        script.write_text(json.dumps(turns, indent=1), encoding="utf-8")
        # The sandbox closes /tmp, but for the paths that the settings name.
        _pass_on([*trials.settings.env, f"REPLAY_ARCHIVES={archives}"], repository)
        code = _do(task, "--repo", str(repository), "--script", str(script), *options)
        _tell(f"The repository is in {repository}")
        _tell(f"Before: {counts(division.before)}.")
        if code == 0:
            _inspect(repository, _delivered(repository, land), division, trials)
        return code


def _read(options: list[str], nowhere: Path) -> tuple[Settings, str]:
    """The settings and `--land`, by `do`'s own parser, so that mistakes show before a download."""
    try:
        given = do.make_context("do", list(options)).params
    except click.UsageError as error:
        raise BadInput(f"{error.format_message()} See `graphlemon do --help`.") from None
    if any(given[name] is not None for name in _OURS):
        raise BadInput("A replay makes its own task, --repo and --script. Leave them out.")
    if given["land"] == "pr":
        raise BadInput("A replay's repository is on no forge. Use --land branch or --land merge.")
    flags = {name: value for name, value in given.items() if name in Settings.model_fields}
    return load_settings(home_folder(), nowhere, flags), given["land"]


def _rehearse(
    package: str, old: Tree, new: Tree, trials: Trials, folder: Path
) -> tuple[Trials, Division]:
    (baseline,) = trials.run(old, trials.suite)
    if trials.settings.setup is None and lacks_packages(trials.suite, baseline):
        _tell(f"Installing what the tests need in {folder / 'tools/.venv'}, to go first on PATH.")
        trials = equipped(trials, package, new, folder / "tools")
        (baseline,) = trials.run(old, trials.suite)
    return trials, divide(old, new, baseline, trials)


def _pass_on(variables: list[str], repository: Path) -> None:
    files = {
        ".graphlemon/config.toml": f"env = {json.dumps(variables, ensure_ascii=False)}\n",
        ".git/info/exclude": "/.graphlemon/\n",
    }
    write(repository, {path: File(text.encode()) for path, text in files.items()})


def _do(*arguments: str) -> int:
    # Ctrl-C reaches `do` too, which needs time to stop its children and say how to resume.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call([sys.executable, "-P", "-m", "graphlemon", "do", *arguments])
    finally:
        signal.signal(signal.SIGINT, usual)


def _describe(division: Division) -> None:
    if division.benchmark:
        _tell(f"Benchmark: {listed(sorted(division.benchmark))}.")
        _tell(f"Failing before and passing after: {listed(division.proofs)}.")
    else:
        _tell("No new test fails before and passes after, so the proof is the existing suite.")
    for label, names in (
        ("Superseded", division.superseded),
        ("May change", division.may_change),
        ("Left out, for failing with the new release's own code", division.left_out),
    ):
        if names:
            _tell(f"{label}: {listed(names)}.")


def _delivered(repository: Path, land: str) -> str:
    """The branch that holds the work."""
    which = ("--show-current",) if land == "merge" else ("--list", "graphlemon/*")
    return git(repository, "branch", *which).strip()


def _inspect(repository: Path, branch: str, division: Division, trials: Trials) -> None:
    git(trials.scratch, "clone", "-q", "--branch", branch, str(repository), "branch")
    (after,) = trials.run_in(trials.scratch / "branch", trials.suite)
    _tell(f"On {branch}: {counts(after)}.")
    with trials.checkout(division.code | division.benchmark) as folder:
        unlike = listing(folder, "HEAD").items() ^ listing(repository, branch).items()
    if unlike:
        _tell(f"The branch differs from what was scripted in: {listed(sorted(dict(unlike)))}.")
    else:
        _tell("The branch holds exactly the files that were scripted.")


def _tell(line: str) -> None:
    print(f"replay: {line}", file=sys.stderr, flush=True)
