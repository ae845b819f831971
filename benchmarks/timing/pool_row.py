"""A writing node on a large repository, against git's own way to get a worktree."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import graphlemon
from timing import shapes
from timing.bench import Bench, Figure, git, median, run, spelled, stopwatch
from timing.ours import chained

# The first node fills the pool, and the second finds files that are too young for git to trust.
_COLD, _WARM = 2, 3


def large_repository(folder, count):
    """Files of 2 KB, twenty to a folder, packed as after a clone. Gives their names."""
    names = [f"p{index // 400}/m{index // 20 % 20}/f{index}.py" for index in range(count)]
    stream = ["commit refs/heads/main\ncommitter b <b@example.invalid> 0 +0000\ndata 0\n"]
    for index, name in enumerate(names):
        text = f"def f{index}(x):\n    return x + {index}\n" * 60
        stream.append(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n")
    git(folder, "init", "-q", "-b", "main")
    run(["git", "fast-import", "--quiet", "--depth=0"], folder, stdin="".join(stream))
    return names


def measure(count, rounds):
    folder = Path.cwd()
    names = large_repository(folder, count)
    write = {"run": f"echo more >> {names[0]}", "writes": ["*"]}
    ours, fresh = [], []
    for number in range(rounds):
        view = graphlemon.run_graph({"nodes": chained([write] * (_COLD + _WARM))})
        written = git(folder, "show", f"{view.branch}:{names[0]}").count("more")
        shapes.require(written == _COLD + _WARM, f"{written} edits were delivered")
        ends = [datetime.fromisoformat(node.ended_at) for node in view.nodes[_COLD - 1 :]]
        ours += [(end - before).total_seconds() for before, end in pairwise(ends)]
        fresh.append(_add_worktree(folder, folder.parent / f"fresh{number}", names[-1]))
    return {"ours": median(ours), "fresh": median(fresh)}


def _add_worktree(folder, new, a_file):
    seconds, _ = stopwatch(lambda: git(folder, "worktree", "add", "-q", "--detach", str(new)))
    shapes.require((new / a_file).exists(), "git made no worktree")
    return seconds


def pool(bench: Bench) -> Iterator[Figure]:
    count = bench.count(20_000)
    times = bench.ask("pool_row", "measure", count=count, rounds=min(2, bench.rounds))
    ratio = times["ours"] / times["fresh"]
    yield Figure(
        f"A writing node on {count:,} files, pool warm",
        f"**{ratio:.2f} ×** a fresh `git worktree add` ({spelled(times['ours'])} and "
        f"{spelled(times['fresh'])})",
        "at most 0.25 ×",
        ratio <= 0.25,
    )


if __name__ == "__main__":
    shapes.serve(globals())
