"""No TOML file can make its reader take long."""

import tomllib

import pytest

from clocks import cpu_limit
from graphlemon.bounded_reads import TooDeep, parse_toml

KEY = "a." * 3000 + "a"
DEEP = {
    "tabs": "a\t.\t" * 3000 + "a=1",
    "an inline table": f"x={{{KEY}=1}}",
    "escaped quotes": r'"\"".' * 3000 + "a=1",
    "a header": f"[[{KEY}]]",
    "after a quoted hash": f'x={{b="#",{KEY}=1}}',
    "after a string that ends in quotes": f'x={{b="""a"""",{KEY}=1}}',
    "after a literal backslash": f"x={{b='\\',{KEY}=1}}",
    "after quotes in a comment": f"# '''\n{KEY}=1",
    "many keys": "".join(f"k{n}{'.a' * 30}=1\n" for n in range(1000)),
    "keys inside keys": "x=" + "{a.a.a.a=" * 50 + "1" + "}" * 50,
    "lists": "x=" + "[" * 100_000,
}


@pytest.mark.parametrize("text", DEEP.values(), ids=DEEP)
def test_deep_toml_is_refused(text):
    with cpu_limit(2), pytest.raises(TooDeep):
        parse_toml(text)


@pytest.mark.parametrize("form", ['x="{}"', "x='{}'", 'x="""\n{}"""', "x='''\n{}'''", "x=1 #{}"])
def test_dots_in_strings_and_comments_are_free(form):
    text = form.format(KEY * 10)
    assert parse_toml(text) == tomllib.loads(text)


def test_a_string_without_an_end_is_read_once():
    with cpu_limit(2), pytest.raises(tomllib.TOMLDecodeError):
        parse_toml('x="' + r"\"" * 200_000)
