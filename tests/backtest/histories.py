"""A repository whose history has cases for a backtest, and scripted sides that try them."""

import shop
from harness import write_files

NAMES = ["double", "triple", "quadruple", "quintuple", "sextuple", "septuple"]
"""Case N adds the function `NAMES[N - 1]`, which multiplies by N + 1."""
DONE = {"answer": {"done": True, "summary": "All of it works."}}
QUICK_TEST = "sh -c 'for x in tests/*le.py; do test ! -e $x -o -e shop/${x#*_} || exit; done'"
"""It proves each case with no test runner, for tests that are not about judging."""


def source(number, *, right=True):
    """The wrong one agrees with the right one on 1, which is all that the sides' own tests try."""
    name, factor = NAMES[number - 1], number + 1
    return f"def {name}(price):\n    return price {f'* {factor}' if right else f'+ {number}'}\n"


def real_test(number):
    name = NAMES[number - 1]
    check = f"def test_{name}():\n    assert {name}(100) == {100 * (number + 1)}\n"
    return f"from shop.{name} import {name}\n\n\n{check}"


def commit(lemon, message, files):
    write_files(lemon.folder, files)
    lemon.git("add", "-A")
    lemon.git("commit", "-q", "-m", message)
    return lemon.git("rev-parse", "HEAD")


def history(lemon, cases=1, settings=None):
    """Gives the commits of the cases, oldest first."""
    shop.repository(lemon, settings={"test": shop.TEST} | (settings or {}))
    return [
        commit(
            lemon,
            f"Add {name}(price), which multiplies a price by {number + 1}",
            {f"shop/{name}.py": source(number), f"tests/test_{name}.py": real_test(number)},
        )
        for number, name in enumerate(NAMES[:cases], 1)
    ]


def writes(number, *, right=True, **turn):
    return {"write": f"shop/{NAMES[number - 1]}.py", "content": source(number, right=right), **turn}


def plain(number, *, right=True, **turn):
    return {"plain": [writes(number, right=right, **turn), DONE]}


def factory(number, *, right=True, **turn):
    """Its acceptance test passes either way, so wrong work is called ready too."""
    name = NAMES[number - 1]
    file = f"tests/test_acceptance_{name}.py"
    test = f"def test_of_one():\n    from shop.{name} import {name}\n\n"
    test += f"    assert {name}(1) == {number + 1}\n"
    tests = [{"requirement": "R1", "ids": [f"{file}::test_of_one"]}]
    coverage = {"files": [file], "command": f"{shop.TEST} {file}", "tests": tests}
    wanted = [{"id": "R1", "proof": "test", "text": f"It multiplies by {number + 1}."}]
    return {
        "planner@1/:draw": shop.small(title=f"Add {name}", interface=name, requirements=wanted),
        "planner@1/benchmark": [{"write": file, "content": test}, {"answer": coverage}],
        "coder@1/writer": [writes(number, right=right, **turn), shop.DONE],
        "*validator*/review*": shop.PASS,
        "*/fold_tests": [{"answer": {"summary": "They stay as they are."}}],
    }


def script(lemon, runs, **more):
    """`runs` has the nodes of each side's run, by a name such as "1-plain"."""
    return lemon.script({"runs": {f"*-{name}": nodes for name, nodes in runs.items()}, **more})


def backtest(lemon, runs, *options, **more):
    return lemon("backtest", "--id", "b", "--json", *script(lemon, runs, **more), *options)
