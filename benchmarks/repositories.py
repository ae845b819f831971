"""Compares the tests and checks that graphlemon learns with those of real repositories' own CI.

Each repository is cloned at its commit and given a scripted task, with no settings. The Coder
plants a test failure and a lint failure, which the gates must catch. See docs/ci.md.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
from comparing import table
from comparing.labels import Entry, load
from comparing.observations import Observation
from comparing.scoring import Score, score
from comparing.trial import observe

_ROOT = Path(__file__).resolve().parents[1]
_LABELS = [_ROOT / "benchmarks/repositories.toml", _ROOT / "benchmarks/repositories-held-out.toml"]
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(help=__doc__, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--from", "mirrors", type=_FOLDER, help="Clone from FOLDER/owner+name[/repo].")
@click.option("--jobs", type=click.IntRange(1), default=2, help="How many to try at once.")
@click.option("--out", type=_FOLDER, default=_ROOT / ".tools/repositories", help="For results.")
@click.option("--labels", type=_FILE, multiple=True, default=_LABELS, help="Another list to try.")
@click.option("--without-held-out", is_flag=True, help="Neither try nor show the held-out ones.")
@click.option("--saved", is_flag=True, help="Try nothing, and score the results in --out.")
@click.option("--update-docs", is_flag=True, help="Write all the results in --out to docs/ci.md.")
def main(
    names: tuple[str, ...],
    mirrors: Path | None,
    jobs: int,
    out: Path,
    labels: tuple[Path, ...],
    without_held_out: bool,
    saved: bool,
    update_docs: bool,
) -> None:
    everything = load(labels)
    entries = [one for one in everything if not (one.held_out and without_held_out)]
    if unknown := [name for name in names if not any(one.is_called(name) for one in entries)]:
        raise click.UsageError(f"No repository is called {unknown[0]!r}.")
    chosen = [one for one in entries if not names or any(map(one.is_called, names))]

    def attempt(entry: Entry) -> None:
        seen = observe(entry, mirrors, out)
        _result_file(entry, out).write_text(seen.model_dump_json(indent=1), encoding="utf-8")
        verdict = "; ".join(score(entry, seen).misses) or "right"
        print(f"{entry.name} ({seen.seconds:.0f} s): {verdict}", file=sys.stderr, flush=True)

    if not saved:
        out.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(attempt, chosen))
    scores = _scores(chosen, out)
    print(table.render(scores))
    if update_docs:
        table.write_into(_ROOT / "docs/ci.md", _scores(everything, out))
    sys.exit(0 if all(one.is_right for one in scores) else 1)


def _result_file(entry: Entry, out: Path) -> Path:
    return out / f"{entry.folder_name}.json"


def _scores(entries: list[Entry], out: Path) -> list[Score]:
    """One with no result is a miss, so that a partial run cannot flatter the total."""
    scores = []
    for entry in entries:
        file = _result_file(entry, out)
        seen = Observation.model_validate_json(file.read_bytes()) if file.exists() else None
        if seen is None or seen.commit != entry.commit:
            seen = Observation(commit=entry.commit, stopped="it has not been tried")
        scores.append(score(entry, seen))
    return scores


if __name__ == "__main__":
    main()
