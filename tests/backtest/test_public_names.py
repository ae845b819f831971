"""Which names a task gives, in each language."""

import asyncio

import pytest

from graphlemon.factory.backtest.changed_files import changed_files
from graphlemon.factory.backtest.public_names import public_names
from stores import store_of


def names(tmp_path, code, old, new, test, written, others=None):
    """`code` goes from `old` to `new`, and the new file `test` has what is `written`."""
    before = (others or {}) | ({} if old is None else {code: old})
    return names_in(tmp_path, before, before | {code: new, test: written}, test)


def names_in(tmp_path, before, after, test):
    store, parent, commit = store_of(tmp_path, before, after)

    async def read():
        return await public_names(store, parent, await changed_files(store, parent, commit, [test]))

    return asyncio.run(read())


CART = "class Cart:\n    def add(self, item): pass\n"
PYTHON = {
    "a function has only the parameters that are passed, and its helpers are not told": (
        "def _round(x): pass\ndef unused(): pass\ndef total(items, tax=0, *, exact=False): pass",
        "from shop.cart import total\ntotal([], exact=True)  # not _round",
        ["`total(items, exact=)`, a function in `shop.cart`"],
    ),
    "arguments from a table may be any": (
        "def clamp(value, low, high): pass",
        "from shop import cart\ncart.clamp(*row)",
        ["`clamp(value, low, high)`, a function in `shop.cart`"],
    ),
    "members and constants": (
        "    def clear(self): self.size = self.cleared = 0\nLIMIT = 3",
        "from shop.cart import Cart, LIMIT\nc = Cart()\nc.add(1)\nc.clear()\nassert c.size == 0",
        [
            "`clear()`, a method of `Cart` in `shop.cart`",
            "`size`, an attribute of `Cart` in `shop.cart`",
            "`LIMIT`, a value in `shop.cart`",
        ],
    ),
    "a class that the tests do not name is not told": (
        "class Receipt:\n    def lines(self): pass",
        "pay().lines()",
        ["`lines()`, a method of an object from `shop.cart`"],
    ),
    "a test's own variable is no use of a namesake": (
        "def result(): pass\ndef _helper(): pass",
        "def _helper(): pass\nresult = _helper()\nassert result",
        [],
    ),
    "a keyword is told with the function that the test gives it to": (
        "class Layout:\n    def __init__(self, compact): pass\n"
        "def options(given): return Layout(given.get('compact'))",
        "render('x', compact=True)\nsorted([], key=len)",
        ["`compact`, a keyword of `render`"],
    ),
    "options, variables and settings": (
        "def main():\n    p.add_argument('--dry-run', '--unused')\n"
        "    return os.environ['SHOP_TAX'], config.get('max_items'), config['currency']",
        "run('shop --dry-run')\nsetenv('SHOP_TAX', '1')\nwrite('max_items = 3\\ncurrency = 1')",
        [
            "`SHOP_TAX`, a key or setting",
            "`max_items`, a key or setting",
            "`--dry-run`, a command-line option",
        ],
    ),
    "a value in a table is the solution": (
        "KEYWORDS = {'QUALIFY': 1}",
        "assert parse('QUALIFY')",
        [],
    ),
}


@pytest.mark.parametrize(("added", "test", "told"), PYTHON.values(), ids=PYTHON)
def test_a_task_gives_what_python_tests_need(tmp_path, added, test, told):
    others = {"src/shop/money.py": "unit = settings['currency']"}
    found = names(tmp_path, "src/shop/cart.py", CART, CART + added, "test_a.py", test, others)
    assert (list(found.public), found.private) == (told, [])


@pytest.mark.parametrize(
    ("test", "told"),
    [
        ("Cart().add(1, count=2)", ["`count`, a parameter of `add` of `Cart` in `cart`"]),
        ("Cart().add(1, 2)", ["`count`, parameter 2 of `add` of `Cart` in `cart`"]),
        ("Cart().add(1)", []),
    ],
)
def test_a_new_parameter_is_told_if_it_is_passed(tmp_path, test, told):
    new = CART.replace("item", "item, count=1, note=None")
    assert list(names(tmp_path, "cart.py", CART, new, "test_a.py", test).public) == told


@pytest.mark.parametrize(
    ("code", "new", "test", "written", "private"),
    [
        ("a.py", "def _cut(): pass", "test_a.py", "from a import _cut", "_cut"),
        ("a.py", "def _cut(): pass", "test_a.py", "patch('a._cut')", "_cut"),
        ("a.py", "class A:\n  def f(self): self._n = 1", "test_a.py", "x._n", "_n"),
        ("p/_impl.py", "def cut(): pass", "test_a.py", "from p._impl import cut", "p._impl"),
        ("a.js", "exports._cut = () => 1", "a.test.js", "require('./a')._cut()", "_cut"),
        ("a.go", "package a\nfunc cut() {}", "a_test.go", "package a\nfunc T() { cut() }", "cut"),
    ],
)
def test_a_private_name_that_the_tests_need_is_found(tmp_path, code, new, test, written, private):
    assert names(tmp_path, code, None, new, test, written).private == [private]


@pytest.mark.parametrize(
    ("files", "test", "written", "told"),
    [
        (
            {"shop/__init__.py": "from .cart import Cart", "shop/cart.py": CART},
            "test_a.py",
            "from shop import Cart\nassert Cart.__name__",
            ["`Cart`, a type in `shop`"],
        ),
        (
            {"src/index.ts": "export { sum } from './cart';", "src/cart.ts": "export let sum = 1"},
            "a.test.ts",
            "import { sum } from './src';",
            ["`sum`, a value in `src/cart`", "`sum`, exported by the top package"],
        ),
    ],
)
def test_a_name_is_told_where_the_tests_take_it_from(tmp_path, files, test, written, told):
    assert list(names_in(tmp_path, {}, files | {test: written}, test).public) == told


@pytest.mark.parametrize(
    ("call", "public", "private"),
    [("total(1)", ["`total(tax)`, a function in `src/cart`"], []), ("sum()", [], ["sum"])],
)
def test_rust_tests_may_be_in_the_file_that_they_test(tmp_path, call, public, private):
    text = "pub fn total(tax: u8) -> u8 { sum() }\nfn sum() -> u8 { 0 }\n#[cfg(test)]\n"
    text += f"mod tests {{\nuse super::*;\n#[test]\nfn adds() {{ assert_eq!({call}, 0); }}\n}}\n"
    found = names_in(tmp_path, {}, {"src/cart.rs": text}, "src/cart.rs")
    assert (list(found.public), found.private) == (public, private)


OTHERS = {
    "lib/cart.js": (
        "var app = exports = module.exports = {};\n",
        "var size = 1;\nfunction helper() {}\napp.clear = function clear(force, more) {};\n"
        "function total(items, options) { return options.rounding }\nexports.total = total;",
        "var size = 2; app.clear(true); cart.total([], {rounding: 'up'}); helper()",
        [
            "`clear(force)`, a method of `app` in `lib/cart`",
            "`total(items, options)`, a function in `lib/cart`",
            "`rounding`, a key or setting",
        ],
    ),
    "src/cart.ts": (
        "",
        "export class Cart { constructor(limit: number) {} private sum() {} add(item: Item) {} }\n"
        "export const LIMIT = 3; const hidden = 1;",
        "import { Cart, LIMIT } from '../src/cart'; new Cart(LIMIT).add(x); sum(hidden)",
        [
            "`Cart(limit)`, a type in `src/cart`",
            "`add(item)`, a method of `Cart` in `src/cart`",
            "`LIMIT`, a value in `src/cart`",
        ],
    ),
    "cart/cart.go": (
        "package cart\n",
        "type Cart struct { Limit int; n int }\nfunc (c *Cart) Add(item, note string) {}\n"
        'func sum() {}\nvar ErrFull = errors.New("full")',
        "package cart\nfunc TestA() { c := Cart{Limit: 1}; c.Add(a, b); sum := ErrFull; sum++}",
        [
            "`Cart`, a type in `cart`",
            "`Limit`, an attribute of `Cart` in `cart`",
            "`Add(item, note)`, a method of `Cart` in `cart`",
            "`ErrFull`, a value in `cart`",
        ],
    ),
    "src/cart.rs": (
        "pub struct Cart;\n",
        "impl Cart { pub fn total(&self, tax: u8) -> u8 { 0 } fn sum(&self) {} }\n"
        "pub enum Fault { Full, Other }",
        "#[test] fn a() { assert_eq!(Cart.total(1), Fault::Full); }",
        [
            "`total(tax)`, a method of `Cart` in `src/cart`",
            "`Fault`, a type in `src/cart`",
            "`Full`, an attribute of `Fault` in `src/cart`",
        ],
    ),
    "Cart.java": (
        "",
        "class Cart { Cart(int limit) {} public int total(int tax) {} private int size() {}\n"
        "static final int MOST = 1; }",
        "class T { void a() { new Cart(1).total(Cart.MOST); list.size(); } }",
        [
            "`Cart(limit)`, a type in `Cart`",
            "`total(tax)`, a method of `Cart` in `Cart`",
            "`MOST`, an attribute of `Cart` in `Cart`",
        ],
    ),
    "Cart.kt": (
        "",
        "class Cart {\n fun total(tax: Int) = 0\n}",
        "fun a() { Cart().total(2) }",
        ["`Cart()`, a type in `Cart`", "`total(tax)`, a method of `Cart` in `Cart`"],
    ),
    "Cart.cs": (
        "",
        "public class Cart { public int Total(int tax) => 0; public int Size { get; } }",
        "class T { void A() { var c = new Cart(); c.Total(c.Size); } }",
        [
            "`Cart()`, a type in `Cart`",
            "`Total(tax)`, a method of `Cart` in `Cart`",
            "`Size`, an attribute of `Cart` in `Cart`",
        ],
    ),
    "lib/cart.rb": (
        "",
        "class Cart\n  def total(tax, other = 1)\n  end\nend",
        "Cart.new.total(1)",
        ["`Cart`, a type in `lib/cart`", "`total(tax)`, a method of `Cart` in `lib/cart`"],
    ),
    "src/Cart.php": (
        "<?php\n",
        "class Cart { public function total($tax) {} }",
        "<?php (new Cart())->total(1);",
        ["`Cart()`, a type in `src/Cart`", "`total(tax)`, a method of `Cart` in `src/Cart`"],
    ),
    "cart.c": (
        "",
        "static int sum(void) { return 0; }\nint total(int tax) { return sum(); }",
        "int main() { return total(1) + sum(); }",
        ["`total(tax)`, a function in `cart`"],
    ),
    "cart.lua": (
        "function add(item) end\n",
        "function total_of(cart) return helper(cart) end",
        "assert(total_of(add(1)))",
        ["`total_of`, a name in `cart`"],
    ),
}


@pytest.mark.parametrize("code", OTHERS)
def test_a_task_gives_what_tests_in_other_languages_need(tmp_path, code):
    old, added, written, told = OTHERS[code]
    found = names(tmp_path, code, old, old + added, f"tests/a.{code.split('.')[1]}", written)
    assert (list(found.public), found.private) == (told, [])
