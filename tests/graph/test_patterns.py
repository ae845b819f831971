"""A schema's pattern means what it does to `re`."""

import random
import re

import pytest

from graphlemon.graph.schemas import mismatch

pytestmark = pytest.mark.filterwarnings("ignore:Possible:FutureWarning")

LETTERS = "abAes{}:[]-_1 \n\x1c\xa0\u0301²\u0663é\u017f\u212aİ\u0131ßk"
SYNTAX = r"""
    a b i . ^ $ | | * + ? *? ++ {2} {,2} {e} {s} {id} {e<=1} { } \b \B \A \Z \1 \w \W
    \d \D \s \S [^a] [^b] [a-k] [^\W\d] [^\s\S] [[:alpha:]] [a&&b] [a||b] [\w-] (a|b)
"""
PIECES = [*map(re.escape, LETTERS), *SYNTAX.split(), " ", "#", "{1, 2}"]
GROUPS = ["(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:", "(?-i:", "(?(1)"]
FLAGS = ["", "", "(?i)", "(?a)", "(?ai)", "(?m)", "(?s)", "(?x)"]


@pytest.mark.parametrize(
    ("pattern", "fits", "misfits"),
    [
        ("^/users/{id}$", "/users/{id}", "/users/1"),
        ("^/a/{s}$", "/a/{s}", "/a/"),
        ("^x{e}$", "x{e}", "zz"),
        ("^[[:alpha:]]$", "a]", "z"),
        (r"^\w$", "²", "\u0301"),
        (r"^\s$", "\x1c", "a"),
        ("(?x)^a{1, 2}$", "a{1,2}", "a"),
        ("^(?:[^a]|[^b])$", "a", ""),
    ],
)
def test_what_regex_would_read_differently(pattern, fits, misfits):
    assert mismatch(fits, {"pattern": pattern}) is None
    assert "does not match" in mismatch(misfits, {"pattern": pattern})


def made_up(chance, depth=2):
    return "".join(
        f"{chance.choice(GROUPS)}{made_up(chance, depth - 1)})"
        if depth and chance.random() < 0.2
        else chance.choice(PIECES)
        for _ in range(chance.randint(1, 4))
    )


def test_random_patterns_agree_with_re():
    chance, verdicts = random.Random(1), []
    for _ in range(600):
        pattern = chance.choice(FLAGS) + made_up(chance)
        try:
            compiled = re.compile(pattern)
        except re.error:
            continue
        for _ in range(15):
            text = "".join(chance.choices(LETTERS + pattern, k=chance.randint(0, 5)))
            verdicts.append(bool(compiled.search(text)))
            assert (mismatch(text, {"pattern": pattern}) is None) == verdicts[-1], (pattern, text)
    assert min(verdicts.count(True), verdicts.count(False)) > 500
