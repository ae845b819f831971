"""Minitest, also under Rails, and what it shares with all Ruby runners: the hook reads them."""

import re
from functools import partial

from graphlemon.project.reports.hook_lines import read_hook_lines
from graphlemon.project.runners import Guarded, Narrowing, Runner
from graphlemon.project.stacks.ruby import RUBY, RUBY_HOOK

_FILE = re.compile(r".*?\.rb(?:::| > )")
# A stack, the source that Ruby shows around a syntax error, and minitest's temporary files.
_NOISE = re.compile(r"\s+at .*|\s*>? *\d* \|.*|\s*[\^~]+|(---|\+\+\+|@@) .*")


def _cause(failure: str) -> str:
    said = "\n".join(line for line in failure.split("\n") if not _NOISE.fullmatch(line))
    return re.sub(r"\nDid you mean\?.*(\n {8,}.*)*", "", said)


def _runs_tests(program: str, arguments: list[str]) -> bool:
    """Rake and Ruby may as well start test-unit, which the same hook reads."""
    operands = [word for word in arguments if not word.startswith("-") and "=" not in word]
    if program == "ruby":
        named = re.search(r"\btest_\S*\.rb|_test\}?\.rb|\brails test\b", " ".join(arguments))
        return bool(named) and "-c" not in arguments
    is_task = bool(operands and re.fullmatch(r"test(:(?!prepare)\w+)?", operands[0]))
    return is_task and program in ("rake", "rails")


ruby_runner = partial(
    Runner,
    hooks=(RUBY_HOOK,),
    read_hook_file=partial(read_hook_lines, cause=_cause),
    cannot_start=r"cannot load such file|Could not find gem |Don't know how to build task",
    # A test is chosen by the end of its id, since the hook knows its file by another path.
    narrowing=Narrowing(lambda test_id: [_FILE.sub("", test_id, count=1)], "\n".join),
    stack=RUBY,
)

RUNNER = ruby_runner(
    name="minitest",
    recognises=_runs_tests,
    guarded=Guarded(
        files=r"\.minitest\.rb",
        internals=r"\b(module|class) Minitest::(\w*Reporter|Result|Runnable)\b",
        test_detection=r"\bdefined\?\(? ?(::)?Minitest\b",
    ),
)
