"""A backtest's results, written as a letter for each side and case."""

import hashlib

from graphlemon.factory.backtest import records
from graphlemon.project.steps import Project

LABELS = {"factory": "Factory", "plain": "Plain agent", "compared": "cheap.toml"}
# The verdict, whether the work was called done, and the factory's readiness.
LETTERS = {
    "S": ("solved", True, "ready"),
    "R": ("wrong", True, "ready"),
    "W": ("wrong", True, "needs_review"),
    "F": ("wrong", False, None),
    "o": ("wording", True, "ready"),
    "-": (None, False, None),
}
DIFF = """\
diff --git a/shop.py b/shop.py
index 1111111..2222222 100644
--- a/shop.py
+++ b/shop.py
@@ -7,2 +7,2 @@ def total(prices):
     prices = list(prices)
-    return 0
+    {}
"""


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def case(number, text="Add up the prices"):
    return records.Case(
        commit=commit(number),
        parent=commit(number - 1),
        subject=text,
        date="2025-03-14",
        task=records.Wording(text=text, source="the commit's message"),
        test_files=["test_shop.py"],
        tests=["test_shop.py::test_total"],
        project=Project(),
        real=records.Change(code_lines=10, test_lines=20, diff=DIFF.format(text)),
    )


def attempt(number, side, letter, text="It went so"):
    verdict, called_done, readiness = LETTERS[letter]
    change = records.Change(code_lines=12, test_lines=5, diff=DIFF.format(text))
    problems = [] if verdict == "solved" else [f"test_total fails: {text}", "A second problem."]
    dearness = {"factory": 3, "plain": 1, "compared": 1.5}[side] * (number + (side == "plain"))
    return records.Attempt(
        commit=commit(number),
        side=side,
        run=f"past-{number}-{side}",
        called_done=called_done,
        readiness=None if side == "plain" else readiness,
        said=text,
        judgement=verdict and records.Judgement(verdict=verdict, problems=problems, change=change),
        dollars=dearness / 10,
        seconds=dearness * 60,
        agent_calls=1 if side == "plain" else 7,
    )


def result(text="Add up the prices", **letters):
    """A space is a case that the side has not finished."""
    count = max(map(len, letters.values()))
    return records.BacktestResult(
        cases=[case(number, text) for number in range(1, count + 1)],
        sides={side: LABELS[side] for side in letters},
        attempts=[
            attempt(number, side, letter, text)
            for side, own in letters.items()
            for number, letter in enumerate(own, 1)
            if letter != " "
        ],
    )
