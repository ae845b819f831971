"""Test modules: telling them from their helpers, renaming them, and taking tests out of them."""

import ast
import re
import shlex
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import PurePosixPath

from graphlemon.project.runners import pytest, runner_of
from graphlemon.project.shell import invocations
from replaying.trees import File, Tree

_MODULE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
_TAKE_A_VALUE = (
    "-m",
    "-c",
    "-k",
    "-p",
    "--cov",
    "--ignore",
    "--deselect",
    "--rootdir",
    "--confcutdir",
)


def is_module(path: str) -> bool:
    return bool(_MODULE.fullmatch(path))


def file_of(test: str) -> str:
    return test.partition("::")[0]


def function_of(test: str) -> str:
    """The id without its case."""
    return re.sub(r"(?s)(::\w+)\[.*", r"\1", test, count=1)


def renamed_copies(modules: Tree, taken: Collection[str]) -> Tree:
    """These modules under new names, by which they also import each other."""
    names = {path: _new_name(PurePosixPath(path), taken) for path in modules}
    copies = {}
    for path, file in modules.items():
        data = file.data
        for before, after in names.items():
            old, new = (PurePosixPath(name).stem.encode() for name in (before, after))
            word = rb"\b%s\b" % re.escape(old)
            imported = re.search(rb"(?m)^\s*(from|import) .*" + word, data)
            if imported and before != path and b"_" in old:  # Plain `tests` is a package.
                data = re.sub(word, new, data)
        copies[names[path]] = file._replace(data=data)
    return copies


def _new_name(path: PurePosixPath, taken: Collection[str]) -> str:
    """One that pytest still collects."""
    if path.stem in ("test", "tests"):
        stem = "test_acceptance"
    else:
        stem = re.sub(r"(_test)?$", r"_acceptance\1", path.stem, count=1)
    renamed = path.with_stem(stem)
    return _new_name(renamed, taken) if str(renamed) in taken else str(renamed)


def command_for(suite: str, modules: list[str], tree: Tree) -> str:
    """The suite's own line, with these modules in place of the paths that it gives pytest."""
    calls = [words for words in invocations(suite) if runner_of(words) is pytest.RUNNER]
    if len(calls) != 1 or not modules:
        return suite
    words = calls[0]
    places = {str(place) for path in tree for place in (path, *PurePosixPath(path).parents)}
    line = f"{suite[: words[-1].end]} {shlex.join(modules)}{suite[words[-1].end :]}"
    for before, word in reversed(list(pairwise(words))):
        place = str(PurePosixPath(word.text))
        if place in places and before.text not in _TAKE_A_VALUE:
            line = line[: before.end] + line[word.end :]
    return line


def without_tests(tree: Tree, tests: Iterable[str]) -> Tree:
    """Takes out each test's function, or its whole module where there is no such function."""
    tree = dict(tree)
    removed, elsewhere = set(), []
    for test in dict.fromkeys(map(function_of, tests)):
        path, *names = test.split("::")
        if rest := _without(tree[path], names):
            tree[path] = rest
            removed.add(names[-1])
        else:
            elsewhere.append(test)
    # An inherited test has gone with its base class's function.
    whole = {file_of(test) for test in elsewhere if test.rpartition("::")[2] not in removed}
    return {path: file for path, file in tree.items() if path not in whole}


def _without(file: File, names: list[str]) -> File | None:
    if not names:
        return None
    owner: ast.AST = ast.parse(file.data)
    for name in names:
        found = [
            node
            for node in ast.walk(owner)
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
            and node.name == name
        ]
        if not found:
            return None
        owner = found[0]
    node = found[0]
    start = min(one.lineno for one in (node, *node.decorator_list)) - 1
    lines = file.data.splitlines(keepends=True)
    ending = b"\r\n" if lines[start].endswith(b"\r\n") else b"\n"
    # Inside a class or an `if`, it may have been the only statement.
    filler = [lines[start][: node.col_offset] + b"pass" + ending] if node.col_offset else []
    lines[start : node.end_lineno] = filler
    return file._replace(data=b"".join(lines))
