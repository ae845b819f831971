"""Which mutants a change gets, and above all which it does not."""

import asyncio
import subprocess

import pytest

from graphlemon.project.mutation.mutants import is_tried, mutants_of
from graphlemon.project.mutation.proofs import runs_the_file
from graphlemon.project.mutation.reading import Kind
from graphlemon.project.stacks import Tree
from graphlemon.workspace.hunks import Hunk, hunks_in
from programs import program


@pytest.fixture
def made(tmp_path):
    def mutants(path, old, new):
        old, new = (one.encode() if isinstance(one, str) else one for one in (old, new))
        if old is None or new is None:
            return mutants_of(path, old, new, [Hunk.of_whole(old, new)])
        (tmp_path / "a").write_bytes(old)
        (tmp_path / "b").write_bytes(new)
        diff = ["git", "diff", "--no-index", "-U0", "a", "b"]
        patch = subprocess.run(diff, cwd=tmp_path, capture_output=True).stdout
        return mutants_of(path, old, new, hunks_in(patch))

    return mutants


def changes(mutants):
    return [
        f"{one.line}: {one.edit.change}"
        for one in mutants
        if one.edit.kind is not Kind.HUNK and not one.is_spare
    ]


PYTHON = """\
def fee(amount, rates, is_member=False):
    if amount < 100 and not is_member:
        raise ValueError("Too little: " + str(amount))
    try:
        rate = rates[amount]
    except KeyError:
        pass
    if amount > rate:
        amount = rate
    send(
        amount,
        timeout=30,
    )
    return max(amount, 5) if rate else None
"""


def test_each_python_line_that_acts_gets_up_to_three(made):
    assert changes(made("fee.py", None, PYTHON)) == [
        "1: `False` becomes `True`",
        "2: `amount < 100 and not is_member` is flipped",
        "2: `<` becomes `<=` in `amount < 100`",
        "2: `100` becomes `101` in `amount < 100`",
        "2: `amount < 100` is dropped from `amount < 100 and not is_member`",
        "2: `not is_member` is dropped from `amount < 100 and not is_member`",
        '3: `raise ValueError("Too little: " + str(amount))` is dropped',
        "5: `rate = rates[amount]` is dropped",
        "7: `pass` becomes `raise`",
        "8: `amount > rate` is flipped",
        "9: `amount = rate` is dropped",
        "10: `send( amount, timeout=30, )` is dropped",
        "11: `amount` is dropped",
        "14: `rate` never holds",
        "14: `rate` always holds",
        "14: `return max(amount, 5) if rate else None` becomes `return None`",
    ]


def braces(opening, declare, leave, closing="}", end=";", test="(a < 10)"):
    lines = [
        opening,
        f"{declare} twice(a){end}",
        f"if {test} {{",
        f"note(b){end}",
        leave + end,
        "}",
    ]
    return "\n".join([*lines, f"return twice(b){end}", closing, ""])


C = "int twice(int); void note(int); int f(int a) {"
CLASS = "class A { int twice(int a) { return a; } void note(int a) {} int f(int a) {"
GO = "package a; func twice(a int) int { return a }; func note(a int) {}; func f(a int) int {"
RUST = "fn twice(a: i32) -> i32 { a } fn note(_: i32) {} pub fn f(a: i32) -> i32 {"
SOURCES = {
    "a.js": braces("function f(a) {", "const b =", "throw new Error('Too few')"),
    "a.ts": braces("function f(a: number): number {", "const b: number =", "return b"),
    "a.tsx": braces("function f(a: number) {", "const b =", "return <p>{b}</p>"),
    "a.go": braces(GO, "b :=", "return b", end="", test="a < 10"),
    "a.rs": braces(RUST, "let b =", "return b", test="a < 10").replace("return twice(b);", "b"),
    "A.java": braces(CLASS, "int b =", 'throw new Error("Too few")', "} }"),
    "A.cs": braces(CLASS, "var b =", 'throw new Exception("Too few")', "} }"),
    "a.kt": braces("fun f(a: Int): Int {", "val b =", "return b", end=""),
    "a.php": braces("<?php function f($a) {", "$b =", "return $b"),
    "a.c": braces(C, "int b =", "return b"),
    "a.cpp": braces(C, "auto b =", "throw b"),
    "a.rb": "def f(a)\nb = twice(a)\nif a < 10\nnote(b)\nraise 'Too few'\nend\ntwice(b)\nend\n",
}
COMPILERS = {
    "a.c": ["gcc", "-fsyntax-only"],
    "a.cpp": ["g++", "-fsyntax-only"],
    "A.java": ["javac"],
    "a.rb": ["ruby", "--disable-gems", "-c"],
    "a.php": ["php", "-n", "-l"],
}


def compile_all(path, mutants, folder):
    name, *options = COMPILERS[path]
    files = []
    for number, one in enumerate(mutants):
        (folder / f"m{number}").mkdir()
        files.append(folder / f"m{number}" / path)
        files[-1].write_bytes(b"package m%d; " % number * (name == "javac") + one.content)
    for batch in [[one] for one in files] if name in ("ruby", "php") else [files]:
        done = subprocess.run([program(name), *options, *batch], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", SOURCES)
def test_every_line_that_acts_gets_a_mutant_in_every_grammar(made, path, tmp_path):
    mutants = [x for x in made(path, None, SOURCES[path]) if x.line > 1]
    assert {one.line for one in mutants} == {2, 3, 4, 5, 7}
    assert [one for one in changes(mutants) if one.startswith("3")] == [
        "3: `a < 10` is flipped",
        "3: `<` becomes `<=` in `a < 10`",
        "3: `10` becomes `11` in `a < 10`",
    ]
    assert {4, 5} <= {one.line for one in mutants if one.edit.kind is Kind.STATEMENT}
    assert all(one.parses() for one in mutants)
    if path in COMPILERS:
        compile_all(path, mutants, tmp_path)


def test_a_default_that_is_dropped_leaves_nothing_that_could_pass_for_it(made):
    mutants = made("a.js", None, "exports.f = (options) => (options || {}).cache\n")
    [dropped] = [one for one in mutants if one.edit.change.startswith("`{}` is dropped")]
    assert b"options || (undefined && ({}))" in dropped.content


@pytest.mark.parametrize("path", SOURCES)
def test_each_operand_is_dropped_in_every_grammar(made, path, tmp_path):
    source = SOURCES[path].replace("a < 10", "a < 10 && b > 1 && (a > 2 || b > 3)")
    mutants = [one for one in made(path, None, source) if one.edit.kind is Kind.OPERAND]
    dropped = [one.edit.change.partition(" is dropped from")[0] for one in mutants]
    assert sorted(dropped) == ["`(a > 2 || b > 3)`", "`a < 10`", "`a > 2`", "`b > 1`", "`b > 3`"]
    assert all(one.parses() for one in mutants)
    if path in COMPILERS:
        compile_all(path, mutants, tmp_path)


@pytest.mark.parametrize(
    ("cases", "survivors"),
    [
        ([(True, True, False), (False, True, False)], ["`paid or owner`", "`owner`"]),
        ([(True, True, False), (False, True, False), (True, False, False)], ["`owner`"]),
        (
            [(True, True, False), (False, True, False), (True, False, False), (True, False, True)],
            [],
        ),
    ],
)
def test_an_operand_survives_until_a_case_turns_on_it(made, cases, survivors):
    def answers(source):
        exec(source, names := {})
        return [names["may"](*case) for case in cases]

    source = "def may(known, paid, owner):\n    return known and (paid or owner)\n"
    left = [
        one for one in made("a.py", None, source)[1:] if answers(one.content) == answers(source)
    ]
    assert [one.edit.change.partition(" is dropped")[0] for one in left] == survivors


@pytest.mark.parametrize(
    ("path", "source"), [("a.py", "f(a or 0)\n"), ("a.js", "f(a || '');\n"), ("a.rb", "a or nil\n")]
)
def test_a_constant_default_is_not_dropped_since_false_may_do_as_well(made, path, source):
    dropped = [one.edit for one in made(path, None, source) if one.edit.kind is Kind.OPERAND]
    assert [source[one.start : one.end] for one in dropped] == ["a"]


@pytest.mark.parametrize(
    ("path", "source", "mutated"),
    [
        ("a.py", "f((m := g()) and m.a)\n", "f((((m := g()) or True)) and m.a)\n"),
        ("a.js", "f((m = g()) && m.a);\n", "f((((m = g())) || true) && m.a);\n"),
    ],
)
def test_an_operand_that_assigns_still_runs_or_any_test_would_kill_it(made, path, source, mutated):
    first, _ = (one for one in made(path, None, source) if one.edit.kind is Kind.OPERAND)
    assert first.content.decode() == mutated


QUIET = [
    (
        "a.py",
        'def f():\n    "Old."\n    return 1\n',
        'def f():\n    """New."""\n    return 1  # Why.\n',
    ),
    ("a.py", "x = f(1, 'a')\n", 'x = f(\n    1,\n    "a",\n)\n'),
    ("a.py", "def f(a=1):\n    b = a\n", "from x import T\ndef f(a: T = 1) -> T:\n    b: T = a\n"),
    ("a.py", "", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import a\n"),
    ("a.py", "", "Json = dict[str, int]\nT = TypeVar('T')\nclass P(Protocol):\n    a: int\n"),
    ("a.py", "import os\nimport re\nre.f()\n", "import re\nre.f()\n"),
    ("a.js", "f('a', 1)\n", '/** Why. */\nf(\n  "a",\n  1,\n);\n'),
    ("a.js", "const a = require('a');\nf();\n", "f();\n"),
    ("a.ts", "let a = f(1);\n", "import type { T } from 't';\nlet a: T = f<T>(1) as T;\n"),
    ("a.ts", "", "export type A = 1 | 2;\nexport interface B { a: 1 }\n"),
    ("a.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod tests {\n  fn t() { g(1); }\n}\n"),
    ("a.php", "<?php function f($a) {}\n", "<?php function f(?array $a): void {}\n"),
    ("a.sh", "run\necho 'Bad' >&2\n", "# Why.\n\n  run\necho 'Bad' >&2\n"),
    ("a.css", "a { color: red; }\n", "/* Why,\n and how. */\na {\n  color: red;\n}\n"),
    ("a.yml", "a: 1\n", "# Why.\na: 1  # How.\n"),
    ("__init__.py", None, ""),
]


@pytest.mark.parametrize(("path", "old", "new"), QUIET)
def test_what_no_test_should_notice_gets_no_trial(made, path, old, new):
    assert [one.edit.change for one in made(path, old, new)] == []


@pytest.mark.parametrize(
    ("path", "form", "old", "new", "others"),
    [
        ("a.py", "acl.require(\n'%s'\n)", "an admin", "a guest", 1),
        ("a.py", "acl.check(\n'%s'\n)", "write", "read", 1),
        ("a.py", "db.command(\n'drop table %s'\n)", "a", "b", 1),
        ("a.py", "sys.exit(\n%s r['has failed'] else 2\n)", "1 if", "0 if", 3),
        ("a.py", "raise ApiError(\n{'the status': %s}\n)", "403", "200", 1),
        ("a.py", "error_message = (\n%s if a else 'Too few'\n)", "2", "3", 3),
        ("a.js", "acl.check(\n'to %s'\n);", "write", "read", 1),
        ("a.js", "x = require('./%s').go(u);", "a", "b", 1),
        ("a.js", "throw new ApiError(\n{why: 'Not so', status: %s}\n);", "403", "200", 1),
        ("a.js", "const a = require('./%s');\na();", "a", "b", 0),
        ("a.py", "raise ValueError(\nf'Too %s: {a}' + b\n)", "few", "many", 0),
        ("a.py", "msg = '%s'\nraise E(msg)", "Bad", "Worse", 0),
        ("a.py", "p.add_argument('-a',\nhelp='%s'\n)", "A", "All", 0),
        ("a.py", "if a: log.info(%s)", "1", "2", 0),
        ("a.py", "__all__ = [%s]", "", "'a'", 0),
        ("a.js", "throw new TypeError(\n'Too %s: ' + a\n);", "few", "many", 0),
        ("a.js", "if (a) console.debug(%s);", "1", "2", 0),
        ("a.go", 'var e = errors.New(fmt.Sprintf("too %s"))', "few", "many", 0),
        ("a.php", "<?php throw new Exception(\n'Too %s'\n);", "few", "many", 0),
        ("a.c", "void f() {\nassert(a > %s);\n}", "1", "2", 0),
        ("a.sh", "echo '%s' >&2", "Bad", "Worse", 0),
    ],
)
def test_wording_is_undone_and_only_what_acts_is_mutated(made, path, form, old, new, others):
    undone, *mutants = made(path, form % old, form % new)
    assert undone.content.decode() == form % old
    assert len(mutants) == others


UNDONE = [
    ("a.py", "x = (a\n  + b)\n", "x = (a\n  - b)\n"),
    ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
    ("a.py", "if a:\n    f()\n    g()\n", "if a:\n    f()\ng()\n"),
    ("a.py", "if a:\n    f()\n    g()\n", "if a:\n    f()\nelse:\n    g()\n"),
    ("a.py", 'q = """\nSELECT a\n"""\n', 'q = """\nSELECT b\n"""\n'),
    ("a.py", "raise KeyError('Bad')\n", "raise ValueError('Bad')\n"),
    ("a.py", "from a import f\nf()\n", "from b import f\nf()\n"),
    ("__init__.py", "", "from .a import f\n"),
    ("a.py", "f()\ng()\n", "f()\n"),
    ("a.py", "print 'old'\n", "print 'new'\n"),
    (
        "a.py",
        b"\xef\xbb\xbfx = '\xc3\xa9' * 2\r\ny = 1",
        b"\xef\xbb\xbfx = '\xc3\xa9' * 3\r\ny = 1",
    ),
    ("a.js", "x = (a + b) * c;\n", "x = a + b * c;\n"),
    ("a.js", "import f from 'a';\nf();\n", "import f from 'b';\nf();\n"),
    ("a.js", "x = `\na\n`;\n", "x = `\nb\n`;\n"),
    ("a.rs", "", "pub use a::f;\n"),
    ("a.sql", b"SELECT '\xe9'\r\nFROM a", b"SELECT '\xe9'\r\nFROM b\r\n"),
    ("a.yml", "a:\n  b: 1\n", "a:\nb: 1\n"),
    ("a.html", "<p>Gone</p>\n", None),
]


@pytest.mark.parametrize(("path", "old", "new"), UNDONE)
def test_undoing_the_only_hunk_gives_the_old_bytes(made, path, old, new):
    undone, *others = made(path, old, new)
    assert undone.content == (old.encode() if isinstance(old, str) else old)
    assert all(one.edit.kind is not Kind.HUNK and one.parses() for one in others)


def test_only_changed_lines_are_mutated_and_all_other_bytes_stay(made):
    old = "\ufeffa = 'é' if b else 7\r\nc = 1\r\n".encode()
    mutants = made("a.py", old, old.replace(b"else 7", b"else 8"))
    assert {one.line for one in mutants} == {1}
    assert mutants[-1].content == b"\xef\xbb\xbfpass\r\nc = 1\r\n"


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.go", "func f() bool {\nreturn g()\n}\n", ["2: `g()` is negated"]),
        ("a.rs", "fn f() -> usize {\ng()\n}\n", ["2: `g()` is one more"]),
        ("a.rs", "fn f() -> Result<A> {\ng()\n}\n", ["2: `g()` is made to crash"]),
        ("A.java", "class A { B f() {\nreturn g();\n} }\n", ["2: `g()` becomes `null`"]),
        (
            "a.js",
            "a = b\n  .filter(c);\n",
            ["1: `a = b .filter(c);` is dropped", "2: `.filter(c)` is dropped"],
        ),
    ],
)
def test_a_result_or_a_link_of_a_chain_is_changed_as_its_type_allows(made, path, source, expected):
    assert changes(made(path, None, source)) == expected


def test_without_a_grammar_each_line_of_code_is_dropped(made):
    script = "#!/bin/sh\n# Why.\nif ready; then\n  run\nfi\n"
    mutants = made("a.sh", None, script)
    assert mutants[0].removes_file
    assert changes(mutants) == ["3: `if ready; then` is dropped", "4: `run` is dropped"]
    assert mutants[-1].content == script.replace("  run", ":").encode()
    assert changes(made("a.sql", None, "SELECT 1;\n")) == []


def test_a_key_follows_the_code_and_not_its_place(made):
    def keys(new):
        return [one.key for one in made("a.rs", "fn f() {\n}\n", new)]

    new = "fn f() {\n  g();\n  g();\n}\n"
    assert len({*keys(new)}) == len(keys(new)) == 5
    assert keys(f"// Why.\n{new}#[test]\nfn t() {{ f(); }}\n") == keys(new)
    assert {*keys(f"{new}fn h() {{}}\n")}.isdisjoint(keys(new))


@pytest.mark.parametrize(
    ("command", "path", "runs"),
    [
        ("sh hook.sh | grep b", "hook.sh", True),
        ('test "$(./bin/greet Al)" = Hello', "bin/greet", True),
        ("python -m shop.cli 3 | diff - expected", "shop/prices.py", True),
        ("python -c 'from shop.prices import f; assert f()'", "shop/prices.py", True),
        ("node cli.js --help | grep -q all", "cli.js", True),
        ("python tests/run_tests.py", "shop/prices.py", True),
        ("python lint.py", "shop/prices.py", False),
        ("python tools/rules.py shop/prices.py", "shop/prices.py", False),
        ("mypy shop && python -m shop", "shop/prices.py", False),
        ("grep -q paid shop/prices.py", "shop/prices.py", False),
        ("bash -n hook.sh", "hook.sh", False),
        ("go build ./...", "a.go", False),
        ("npm test", "cli.js", False),
    ],
)
def test_which_proofs_run_the_code(command, path, runs):
    files = {"package.json": b'{"scripts": {"test": "eslint ."}}', "hook.sh": b"echo b\n"}

    async def read(name):
        return files[name]

    assert asyncio.run(runs_the_file(Tree(frozenset(files), read), command, path)) is runs


def test_which_files_are_tried():
    tried = [
        *("a.py", "src/SpeedTest.java", "q.sql", "templates/a.txt", "a.css", "Dockerfile"),
        *("Makefile", "hooks/pre-push", ".pre-commit-hooks.yaml", "CMakeLists.txt"),
        *("src/history.py", "news/views.py"),
        *("spec/parser.go", "changes/apply.go", "doc/render.go", "docs/build.py"),
        "web/test/client.py",
    ]
    spared = [
        *("README.md", "docs/conf.py", "CHANGES", "changelog.d/1.fix", ".changeset/a.json"),
        *("LICENSE", "a.svg", "uv.lock", "package.json", "setup.py", "a.pyi", "a.d.ts"),
        *("tests/test_a.py", "tests/data/a.json", "a.test.ts", "conftest.py", "pytest.ini"),
        *("spec/a_test.go", "testdata/a.go", "docs/a.css", "changes/1.feature"),
        *("app/test/helpers.py", "app/test/test_a.py", "other/test/helpers.py"),
    ]
    files = [*tried, *spared, "web/__init__.py", "app/__init__.py"]
    assert [path for path in tried + spared if is_tried(path, b"", files)] == tried
    assert not is_tried("a.png", b"\x89PNG\0")
