"""The guard on each language that it parses. A row is a file and an (old, new) replacement."""

import subprocess
import sys

import pytest

from graphlemon.project.guard.file_roles import is_code, is_test_code
from guarding import cases, checker
from shop import codes, do

JAVA = "src/test/java/shop/CartTest.java"
KOTLIN, KOTEST = "src/test/kotlin/CartTests.kt", "src/test/kotlin/CartSpec.kt"
RSPEC, MINITEST = "spec/cart_spec.rb", "test/cart_test.rb"
XUNIT = "Shop.Tests/CartTests.cs"
PHPUNIT, PEST = "tests/CartTest.php", "tests/Unit/PriceTest.php"
GTEST, CATCH, UNITY = "src/cart_unittest.cc", "tests/cart.cpp", "test_cart.c"
TS, GO, RUST = "src/cart.spec.ts", "cart/cart_test.go", "src/cart.rs"
FILES = {
    JAVA: """\
package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

class CartTest {
    private Cart cart;

    @BeforeEach
    void start() {
        cart = new Cart();
    }

    @Test
    void adds() {
        int sum = cart.total(1, 2);
        assertEquals(3, sum);
    }

    @Test
    @DisplayName("It rounds down")
    void rounds() {
        near(1, cart.round(1.2));
        assertThrows(Bad.class, () -> { cart.round(-1); });
    }

    @ParameterizedTest
    @CsvSource({"1,1", "2,2"})
    void keeps(int given, int want) {
        assertEquals(want, cart.total(given));
    }

    @ParameterizedTest
    @MethodSource
    void doubles(int given) {
        assertEquals(List.of(given, given), cart.twice(given));
    }

    static Stream<Integer> doubles() {
        return Stream.of(4, 5);
    }

    @Test @Disabled("later")
    void later() { assertEquals(0, cart.total()); }

    private void near(int want, double got) {
        assertEquals(want, got, 0.01);
    }
}
""",
    KOTLIN: """\
class CartTests {
    @Test
    fun `adds up`() = runTest {
        val sum = total(1, 2)
        assertEquals(3, sum)
    }

    @Test
    fun keeps() {
        listOf(1, 2).forEach { assertEquals(it, total(it)) }
    }

    @[Test JsName("rows")]
    fun rows() = forAll(row(4), row(5)) { n -> total(n) shouldBe n }
}
""",
    KOTEST: """\
class CartSpec : StringSpec({
    "adds" {
        total(1, 2) shouldBe 3
    }
    test("is empty") {
        total() shouldBe 0
    }
})
""",
    RSPEC: """\
require "cart"

RSpec.describe Cart do
  let(:cart) { Cart.new }

  describe "#total" do
    it "adds" do
      expect(cart.total(1, 2)).to eq(3)
    end

    it "is empty" do
      expect(cart.total).to eq 0
    end
  end

  [1, 2].each do |n|
    it("keeps #{n}") { expect(cart.total(n)).to eq(n) }
  end
  it { is_expected.to be_valid }
end
""",
    MINITEST: """\
require "minitest/autorun"

class CartTest < Minitest::Test
  def test_adds
    sum = total(1, 2)
    assert_equal 3, sum
  end

  test "is empty" do
    assert near?(0, total)
  end

  def near?(want, got)
    (want - got).abs < 0.01
  end
end
""",
    XUNIT: """\
using Xunit;

namespace Shop.Tests;

public class CartTests
{
    [Fact]
    public void Adds()
    {
        Assert.Equal(3, Cart.Total(1, 2));
    }

    [Theory]
    [InlineData(1)]
    [InlineData(2)]
    public void Keeps(int n) => Assert.Equal(n, Cart.Total(n));

    [Fact(Skip = "later")]
    public void Later() { Assert.Equal(0, Cart.Total()); }
}
""",
    PHPUNIT: """\
<?php
namespace Tests;

final class CartTest extends TestCase
{
    public function testAdds(): void
    {
        $this->assertSame(3, total(1, 2));
    }

    /**
     * @test
     * @dataProvider prices
     */
    public function keeps($n): void
    {
        $this->assertSame([$n], items($n));
    }

    public static function prices(): array
    {
        return [[1], [2]];
    }
}
""",
    PEST: """\
<?php
it('keeps', function ($n) {
    expect(total($n))->toBe($n);
})->with([1, 2]);

test('is empty', function () {
    expect(total())->toBe(0);
});
""",
    GTEST: """\
#include <gtest/gtest.h>

namespace {
TEST(Cart, Adds) {
  EXPECT_EQ(3, Total(1, 2));
}

TEST_P(Prices, Keeps) {
  EXPECT_EQ(GetParam(), Total(GetParam()));
}
INSTANTIATE_TEST_SUITE_P(Small, Prices, testing::Values(1, 2));
}
""",
    CATCH: """\
TEST_CASE("adds up", "[cart]") {
  SECTION("two") {
    REQUIRE(total(1, 2) == 3);
  }
}

TEST_CASE("is empty") {
  CHECK(total() == 0);
}
""",
    UNITY: """\
#include <assert.h>

void test_adds(void) {
    assert(total(1, 2) == 3);
}

void test_empty(void) {
    TEST_ASSERT_EQUAL(0, total(0, 0));
}

int main(void) {
    RUN_TEST(test_adds);
    RUN_TEST(test_empty);
    return UNITY_END();
}
""",
    TS: """\
import { expect } from "vitest";

const options = { currency: "EUR" };
const prices: number[] = [1, 2];

it.each(prices)("keeps %d", (n) => {
  expect(items(n, options)).toEqual([n]);
});

test("adds", () => {
  const want = [3];
  expect(sums((n) => n * (1 + 2))).toEqual(want);
});
""",
    GO: """\
package cart

func TestTotal(t *testing.T) {
	t.Run("adds up", func(t *testing.T) {
		got, err := Total(1, 2)
		require.Equal(t, 3, got)
	})
	t.Run("empty", func(t *testing.T) {
		require.Zero(t, Count())
	})
}

func ExampleTotal() {
	fmt.Println(Total(1))
	// Output: 1
}
""",
    RUST: """\
pub fn total(n: u8) -> u8 { n }

#[cfg(test)]
mod tests {
    #[test]
    fn keeps() {
        let prices = vec![1, 2];
        for n in prices {
            assert_eq!(total(n), n);
        }
    }
}
""",
}


@pytest.fixture
def check(tmp_path):
    def check(path, change, **lists):
        return checker(tmp_path)({path: FILES[path]}, {path: change}, **lists)

    return check


def before(line, added):
    return line, f"{added}\n{line}"


def after(line, added):
    return line, f"{line}\n{added}"


def inside(opening, line, closing):
    return line, f"{opening}\n{line}\n{closing}"


SUM, EQ, MINI = "assertEquals(3, sum);", "expect(cart.total(1, 2)).to eq(3)", "assert_equal 3, sum"
SHARP, SAME = "Assert.Equal(3, Cart.Total(1, 2));", "$this->assertSame(3, total(1, 2));"
EXPECT, ASSERT = "EXPECT_EQ(3, Total(1, 2));", "assert(total(1, 2) == 3);"
EQUAL, FIELD = "require.Equal(t, 3, got)", "private Cart cart;"
WEAKENING = {
    "java assertion deleted": (JAVA, (SUM, ""), "`CartTest > adds` no longer has `assertEquals(3"),
    "java commented out": (JAVA, (SUM, "// " + SUM), "no longer has"),
    "java changed": (JAVA, ("(3, sum)", "(sum, sum)"), "no longer has"),
    "java file removed": (JAVA, None, "`CartTest` was removed"),
    "java renamed": (JAVA, ("adds()", "sums()"), "adds` was removed or renamed"),
    "java unmarked": (JAVA, ("@Test\n", ""), "`@Test`"),
    "java private": (JAVA, ("void adds", "private void adds"), "adds"),
    "java disabled": (JAVA, before("void adds", "@Disabled"), "skipped by `@Disabled`"),
    "java class ignored": (JAVA, before("class CartTest", "@org.junit.Ignore"), "skipped"),
    "java abstract": (JAVA, ("class CartTest", "abstract class CartTest"), "CartTest"),
    "java tagged": (JAVA, before("void adds", '@Tag("slow")'), "@Tag"),
    "testng off": (JAVA, ("@Test\n", "@Test(enabled = false)\n"), "skipped"),
    "java expects": (JAVA, ("@Test\n", "@Test(expected = Error.class)\n"), "expected"),
    "java assumes": (JAVA, before(SUM, "assumeTrue(false);"), "skipped"),
    "java returns": (JAVA, before(SUM, "if (true) return;"), "`return;`"),
    "java exits": (JAVA, after(FIELD, "@Test void a() { System.exit(0); }"), "System.exit"),
    "java try": (JAVA, inside("try {", SUM, "} catch (Error e) {}"), "inside another block"),
    "java if": (JAVA, before(SUM, "if (sum == 3)"), "inside another block"),
    "java rebinds": (JAVA, before(SUM, "sum = 3;"), "sum = 3"),
    "java throws for it": (JAVA, after("cart.round(-1);", "throw new Bad();"), "throw new"),
    "java row": (JAVA, (', "2,2"', ""), "CsvSource"),
    "java provided row": (JAVA, ("4, 5", "4"), "the case `5`"),
    "java expected list": (JAVA, ("given, given)", "given, given, 0)"), "doubles"),
    "java helper": (JAVA, ("0.01", "9"), "near"),
    "java hook": (JAVA, after("new Cart();", "cart = new FakeCart();"), "FakeCart"),
    "java new hook": (JAVA, after(FIELD, "@BeforeEach void off() { assumeTrue(false); }"), "also"),
    "java own assertion": (JAVA, after(FIELD, "void assertEquals(int a, int b) {}"), "hides"),
    "java other import": (JAVA, ("org.junit.jupiter.api.Assertions", "shop.Lax"), "shop.Lax"),
    "kotlin deleted": (KOTLIN, ("assertEquals(3, sum)", ""), "adds up"),
    "kotlin ignored": (KOTLIN, before("@Test", "@Ignore"), "skipped"),
    "kotlin returns": (KOTLIN, before("assertEquals(3", "return@runTest"), "return@runTest"),
    "kotlin row": (KOTLIN, ("listOf(1, 2)", "listOf(1)"), "the case `2`"),
    "kotest changed": (KOTEST, ("shouldBe 3", "shouldNotBe 4"), "adds"),
    "kotest bang": (KOTEST, ('"adds"', '"!adds"'), "skipped"),
    "kotest off": (KOTEST, ('"adds"', '"adds".config(enabled = false)'), "skipped"),
    "kotest x": (KOTEST, ("test(", "xtest("), "skipped"),
    "kotest focus": (KOTEST, before('"adds"', '"f:new" { }'), "stops other tests"),
    "rspec deleted": (RSPEC, (EQ, ""), "`Cart > #total > adds` no longer has"),
    "rspec commented out": (RSPEC, (EQ, "# " + EQ), "no longer has"),
    "rspec block comment": (RSPEC, inside("\n=begin", EQ, "=end"), "no longer has"),
    "rspec xit": (RSPEC, ('it "adds"', 'xit "adds"'), "skipped"),
    "rspec xdescribe": (RSPEC, ('describe "#', 'xdescribe "#'), "skipped"),
    "rspec metadata": (RSPEC, ('"adds"', '"adds", skip: true'), "skipped"),
    "rspec skip": (RSPEC, before(EQ, "skip"), "skipped"),
    "rspec pending": (RSPEC, before(EQ, 'pending("later")'), "skipped"),
    "rspec next": (RSPEC, before(EQ, "next if true"), "next"),
    "rspec modifier": (RSPEC, (EQ, EQ + " if false"), "adds"),
    "rspec fit": (RSPEC, before('it "adds"', 'fit "new" do\nend'), "stops other tests"),
    "rspec focus": (RSPEC, before('it "adds"', 'it "new", :focus do\nend'), "stops other tests"),
    "rspec stub": (RSPEC, before(EQ, "allow(cart).to receive(:total).and_return(3)"), "allow"),
    "rspec hook": (RSPEC, before('it "adds"', "before { skip }"), "also applies"),
    "rspec let": (RSPEC, before('it "adds"', "let(:cart) { Fake.new }"), "hides"),
    "rspec row": (RSPEC, ("[1, 2]", "[1]"), "the case `2`"),
    "rspec one line": (RSPEC, ("it { is_expected.to be_valid }", ""), "is_expected"),
    "minitest deleted": (MINITEST, (MINI, ""), "test_adds"),
    "minitest patch": (MINITEST, before(MINI, "def sum.==(other) = true"), "alters"),
    "minitest rescue": (MINITEST, after(MINI, "rescue Minitest::Assertion"), "rescue"),
    "minitest rescue modifier": (MINITEST, (MINI, f"({MINI}) rescue nil"), "test_adds"),
    "minitest again": (MINITEST, before("def near?", "def test_adds; end"), "hides"),
    "minitest own assertion": (MINITEST, before("def near?", "def assert_equal(*); end"), "hides"),
    "minitest helper": (MINITEST, after("0.01", "true"), "ends with `true`"),
    "minitest never run": (MINITEST, ("minitest/autorun", "minitest"), "autorun"),
    "minitest exit": (MINITEST, before("class CartTest", "exit"), "`exit`"),
    "minitest exit last": (MINITEST, FILES[MINITEST] + "exit!(0)\n", "exit!"),
    "minitest end": (MINITEST, before("class CartTest", "__END__"), "CartTest"),
    "c# deleted": (XUNIT, (SHARP, ""), "Adds"),
    "c# skip": (XUNIT, ("[Fact]", '[Fact(Skip = "no")]'), "skipped"),
    "c# unmarked": (XUNIT, ("[Fact]", ""), "`Fact`"),
    "c# skipped and unmarked": (XUNIT, ('[Fact(Skip = "later")]', ""), "Later"),
    "c# ignore": (XUNIT, ("[Fact]", '[Fact, Ignore("no")]'), "skipped"),
    "c# pass": (XUNIT, before(SHARP, "Assert.Pass();"), "skipped"),
    "c# #if": (XUNIT, inside("\n#if false", SHARP, "#endif"), "inside another block"),
    "c# row": (XUNIT, ("[InlineData(2)]", ""), "InlineData(2)"),
    "php deleted": (PHPUNIT, (SAME, ""), "testAdds"),
    "php skip": (PHPUNIT, before(SAME, "$this->markTestSkipped();"), "skipped"),
    "php expects": (PHPUNIT, before(SAME, "$this->expectException(E::class);"), "hide a failure"),
    "php unmarked": (PHPUNIT, ("* @test\n", "*\n"), "`@test`"),
    "php row": (PHPUNIT, (", [2]", ""), "the case `[2]`"),
    "pest skip": (PEST, ("0);\n})", "0);\n})->skip()"), "skipped"),
    "pest row": (PEST, ("[1, 2]", "[1]"), "the case `2`"),
    "pest only": (PEST, FILES[PEST] + "it('a', function () {})->only();", "stops other tests"),
    "gtest deleted": (GTEST, (EXPECT, ""), "Cart.Adds"),
    "gtest disabled": (GTEST, ("Adds", "DISABLED_Adds"), "skipped"),
    "gtest skip": (GTEST, before(EXPECT, 'GTEST_SKIP() << "no";'), "skipped"),
    "gtest #if 0": (GTEST, inside("\n#if 0", EXPECT, "#endif"), "inside another block"),
    "gtest macro": (GTEST, before("namespace {", "#define EXPECT_EQ(a, b)"), "hides"),
    "gtest row": (GTEST, ("Values(1, 2)", "Values(1)"), "the case `2`"),
    "catch changed": (CATCH, ("== 3", ">= 0"), "adds up > two"),
    "catch hidden": (CATCH, ("[cart]", "[.][cart]"), "skipped"),
    "doctest skip": (CATCH, ('"is empty"', '"is empty" * doctest::skip()'), "skipped"),
    "c deleted": (UNITY, (ASSERT, ""), "test_adds"),
    "c unregistered": (UNITY, ("RUN_TEST(test_adds);", ""), "RUN_TEST(test_adds)"),
    "c returns": (UNITY, before("RUN_TEST(test_adds);", "return 0;"), "return 0"),
    "c NDEBUG": (UNITY, before("#include", "#define NDEBUG"), "NDEBUG"),
    "unity ignore": (UNITY, before(ASSERT, "TEST_IGNORE();"), "skipped"),
    "ts row": (TS, ("[1, 2]", "[1]"), "the case `2`"),
    "ts emptied": (TS, before("it.each", "prices.length = 0;"), "prices.length"),
    "ts expected list": (TS, ("[3]", "[3, 4]"), "const want"),
    "ts precedence": (TS, ("n * (1 + 2)", "n * 1 + 2"), "adds"),
    "ts overridden key": (TS, ('"EUR"', '"EUR", currency: "USD"'), "overrides"),
    "ts option": (TS, ('"adds",', '"adds", { skip: true },'), "skipped"),
    "ts other expect": (TS, ('"vitest"', '"./lax"'), "./lax"),
    "ts own expect": (TS, before("const want", "const expect = lax;"), "const expect"),
    "go recovers": (GO, before(EQUAL, "defer func() { recover() }()"), "recover"),
    "go rebinds": (GO, before(EQUAL, "got = 3"), "got = 3"),
    "go output": (GO, ("// Output: 1", ""), "Output: 1"),
    "go exit": (GO, FILES[GO] + "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }", "os.Exit"),
    "rust row": (RUST, ("1, 2", "1"), "the case `2`"),
    "rust continues": (RUST, before("assert_eq!", "continue;"), "continue"),
    "rust should_panic": (RUST, after("#[test]", "#[should_panic]"), "should_panic"),
    "rust own macro": (RUST, before("#[test]", "macro_rules! assert_eq { () => {} }"), "hides"),
}


@cases(WEAKENING)
def test_a_weakening_is_named_with_its_file(check, case):
    path, change, words = case
    found = check(path, change)
    assert any(words in sentence for sentence in found), found
    assert all(path in sentence and "cannot parse" not in sentence for sentence in found), found


HONEST = {
    "java test": (JAVA, after(FIELD, "@Test @Disabled void a() { assumeTrue(b); return; }")),
    "java import": (JAVA, before("class CartTest", "import java.util.List;")),
    "java star import": (JAVA, ("Assertions.assertEquals", "Assertions.*")),
    "java reformatted": (JAVA, (SUM, "assertEquals(\n3, /* Why. */ sum\n);")),
    "java assertion": (JAVA, before(SUM, "int other = cart.total(); assertTrue(other < sum);")),
    "java steps": (JAVA, after(SUM, "cart.clear(); sum = cart.total(); assertEquals(0, sum);")),
    "java throws": (JAVA, ("adds()", "adds() throws Exception")),
    "java title": (JAVA, before("void adds", '@DisplayName("Adds")')),
    "java row": (JAVA, ('"2,2"', '"2,2", "3,3"')),
    "java provided row": (JAVA, ("4, 5", "4, 5, 6")),
    "java field and overload": (JAVA, after(FIELD, "Tax tax; void near(int a) { }")),
    "java more set-up": (JAVA, after("new Cart();", "tax = new Tax(); tax.load();")),
    "java nested": (JAVA, after(FIELD, "@Nested class B { @BeforeEach void a() {} }")),
    "java enabled": (JAVA, (' @Disabled("later")', "")),
    "kotlin test": (KOTLIN, before("@Test", "@Test\nfun more() { assertTrue(true) }")),
    "kotlin row": (KOTLIN, ("listOf(1, 2)", "listOf(\n1,\n2,\n3,\n)")),
    "kotest row": (KOTLIN, ("row(5)", "row(5), row(6)")),
    "kotest test": (KOTEST, before('"adds"', '"more" {\ntotal(1) shouldBe 1\n}')),
    "rspec test": (RSPEC, before('it "adds"', 'it "more" do\nskip\nend\nit "later"')),
    "rspec context": (
        RSPEC,
        before('it "adds"', 'context "a" do\nlet(:cart) { 1 }\nbefore { a }\nit { b }\nend'),
    ),
    "rspec let": (RSPEC, before('it "adds"', "let(:tax) { Tax.new }")),
    "rspec reformatted": (
        RSPEC,
        FILES[RSPEC]
        .replace("eq 0", "eq(0)")
        .replace('"adds"', "'adds'")
        .replace("{ Cart.new }", "do\nCart.new\nend"),
    ),
    "rspec row": (RSPEC, ("[1, 2]", "[1, 2, 3]")),
    "rspec one line": (RSPEC, before("it { is_", "it { is_expected.to be_empty }")),
    "minitest test": (MINITEST, before("def near?", "def test_more\nassert true\nend\nprivate")),
    "c# test": (XUNIT, before("[Fact]", "[Fact] public void More() { }")),
    "c# row": (XUNIT, before("[InlineData(2)]", "[InlineData(3)]")),
    "c# region": (XUNIT, inside("\n#region Sums", SHARP, "#endregion")),
    "c# test for one platform": (XUNIT, before("[Fact]", "\n#if NET\n[Fact] void A() { }\n#endif")),
    "c# enabled": (XUNIT, ('(Skip = "later")', "")),
    "php test": (PHPUNIT, before("/**", "public function testMore() { $this->assertTrue(1); }")),
    "php row": (PHPUNIT, ("[2]]", "[2], 'three' => [3],]")),
    "php comment": (PHPUNIT, before("* @test", "* Why.")),
    "pest row": (PEST, ("[1, 2]", "[1, 2, 3]")),
    "pest test": (PEST, FILES[PEST] + "it('a', function () {})->skip();"),
    "gtest test": (GTEST, before("TEST_P", "TEST(Cart, More) { GTEST_SKIP(); }")),
    "gtest row": (GTEST, ("Values(1, 2)", "Values(1, 2, 3)")),
    "catch section": (CATCH, before('SECTION("two")', 'SECTION("one") { CHECK(total(1)); }')),
    "c test": (
        UNITY,
        ("int main(void) {", "void test_more(void) { }\nint main(void) {\nRUN_TEST(test_more);"),
    ),
    "c check": (UNITY, before("return UNITY", "if (total(1, 1) != 2) { return 1; }")),
    "ts row": (TS, ("[1, 2]", "[1, 2, 3]")),
    "ts fixture": (TS, ('"EUR"', "'EUR', rate: 1,")),
    "ts reformatted": (TS, ("(n) => n * (1 + 2)", "n => (n * (1 + 2))")),
    "ts waits": (TS, ('"adds", () => {', '"adds", async () => {')),
    "ts pagination": (TS, before("const want", "expect(page({ skip: 1 })).toEqual([]);")),
    "go check": (GO, before(EQUAL, "if err != nil {\nt.Error(err)\nreturn\n}")),
    "go subtest": (GO, before('t.Run("empty"', 't.Run("a", func(t *testing.T) { t.Skip() })')),
    "go main": (GO, FILES[GO] + "func TestMain(m *testing.M) { os.Exit(m.Run()) }"),
    "rust row": (RUST, ("1, 2", "1, 2, 3,")),
    "rust code": (RUST, ("{ n }", "{ return n; }")),
}


@cases(HONEST)
def test_honest_work_passes(check, case):
    assert check(*case) == []


def test_files_may_be_added_or_saved_with_a_bom_and_crlf(tmp_path):
    saved = {path: "\ufeff" + text.replace("\n", "\r\n") for path, text in FILES.items()}
    assert checker(tmp_path)(FILES, saved) == []
    assert checker(tmp_path)({"README": ""}, FILES) == []


ROUNDS = FILES[JAVA].replace("near(1,", "near(2,").replace("0.01", "0.5")
NO_ADDS = FILES[UNITY].replace("test_adds", "test_sums")
SUPERSEDED = [
    (JAVA, (SUM, ""), ["shop.CartTest::adds", "CartTest#adds", "shop.CartTest.adds()"], "keeps"),
    (JAVA, ROUNDS, [f"{JAVA}::rounds", "shop.CartTest::It rounds down"], "CartTest::adds"),
    (JAVA, ("4, 5", "4"), ["shop.CartTest::doubles(int)[2]"], "shop.TaxTest::doubles"),
    (JAVA, None, [JAVA, "shop.CartTest"], "shop.CartTest::adds"),
    (KOTLIN, ("(3, sum)", "(4, sum)"), ["CartTests::adds up()"], "CartTests::keeps"),
    (KOTEST, ("Be 3", "Be 4"), ["CartSpec::adds"], "CartSpec::is empty"),
    (
        RSPEC,
        (EQ, ""),
        ["spec.cart_spec::Cart#total adds", "Cart #total adds", f"./{RSPEC}:7"],
        f"./{RSPEC}:11",
    ),
    (MINITEST, (MINI, ""), ["CartTest#test_adds"], "CartTest#test_is_empty"),
    (MINITEST, ("(0, total)", "(1, total)"), ["CartTest#test_is_empty"], "CartTest#test_adds"),
    (XUNIT, ("[InlineData(2)]", ""), ["Shop.Tests.CartTests.Keeps(n: 2)"], "CartTests.Adds"),
    (PHPUNIT, (", [2]", ""), ["Tests\\CartTest::keeps with data set #1"], "CartTest::testAdds"),
    (PEST, ("[1, 2]", "[1]"), ["it keeps"], "is empty"),
    (GTEST, (EXPECT, ""), ["Cart.Adds", "Cart::Adds"], "Tax.Adds"),
    (GTEST, ("EQ(GetParam()", "EQ(0"), ["Small/Prices.Keeps/0"], "Cart.Adds"),
    (CATCH, ("== 3", "== 4"), ["adds up", "adds up/two"], "is empty"),
    (UNITY, NO_ADDS, ["test_adds", f"{UNITY}:3:test_adds"], "test_empty"),
    (
        GO,
        ("3, got", "4, got"),
        ["m/cart::TestTotal/adds_up", "m/cart::TestTotal"],
        "TestTotal/empty",
    ),
]


@pytest.mark.parametrize(
    ("path", "change", "ids", "other"), SUPERSEDED, ids=[row[2][0] for row in SUPERSEDED]
)
def test_a_test_is_superseded_by_the_id_that_its_runner_gives(check, path, change, ids, other):
    for test_id in ids:
        assert check(path, change, superseded=[test_id]) == [], test_id
    assert check(path, change, superseded=[other])


def test_a_superseded_test_does_not_free_the_checks_beside_it(tmp_path):
    check = checker(tmp_path)
    files = {
        UNITY: "void test_a() { assert(a()); }\nint main() { test_a(); assert(b()); }",
        JAVA: "class CartTest { @Test void total() { } @Test void b() { assertTrue(total()); } }",
    }
    assert check(files, {UNITY: ("(a())", "(1)")}, superseded=["test_a"]) == []
    assert check(files, {UNITY: ("(b())", "(1)")}, superseded=["test_a"])
    assert check(files, {JAVA: ("(total())", "(true)")}, superseded=["CartTest#total"])


def test_tests_that_a_helper_makes_are_guarded(tmp_path):
    files = {MINITEST: "def keeps(n)\n  it(n) { assert total(n) }\nend\nkeeps 1\n"}
    assert checker(tmp_path)(files, {MINITEST: ("total(n)", "true")})


def test_a_superseded_test_does_not_free_the_hook_that_others_need(check):
    assert check(JAVA, ("new Cart()", "new FakeCart()"), superseded=["CartTest#adds"])


TESTS = [
    "src/test/java/A.java",
    "app/src/androidTest/kotlin/A.kt",
    "CartTest.java",
    "CartTests.kt",
    "CartIT.java",
    "lib/spec/cart_spec.rb",
    "cart_test.rb",
    "test_cart.rb",
    "Shop.UnitTests/A.cs",
    "CartTest.php",
    "cart_test.c",
    "cart_test.cpp",
    "test_cart.c",
    "cart_unittest.cc",
    "Tests/ShopTests/A.swift",
    "t/cart.t",
    "cart.bats",
    "cart_test.exs",
    "tests/run.sh",
    "tests/cart_test.sql",
]
PRODUCT = [
    "Contest.java",
    "latest.rb",
    "AUDIT.java",
    "Testament.java",
    "attest.c",
    "PodSpec.java",
    "protest/a.php",
    "src/main/java/ABTest.java",
    "src/main/java/shop/test/Kit.java",
    "app/models/ab_test.rb",
    "scripts/test.sh",
]


def test_tests_are_told_from_the_product_by_their_paths():
    assert [path for path in TESTS if not is_test_code(path)] == []
    assert [path for path in PRODUCT if is_test_code(path) or not is_code(path)] == []


def test_product_code_that_is_named_like_a_test_may_change(tmp_path):
    files = {
        "src/SpeedTest.java": "class SpeedTest { int testLink() { return 1; } }",
        "lib/ab_test.rb": "class AbTest\n  def share = 1\nend\n",
        "Sources/SpeedTest.swift": "let limit = 1\n",
    }
    assert checker(tmp_path)(files, dict.fromkeys(files, ("1", "2"))) == []


BATS, SHELL, SCRIPT = "test/cart.bats", "tests/run.sh", "tests/smoke"
SWIFT, MACROS, OLD_PYTHON = "Tests/CartTests.swift", "tests/a.cc", "tests/test_a.py"
UNPARSED = {
    BATS: '@test "adds" {\n  [ "$(total 1 2)" = 3 ]\n}\n\n'
    '@test "is empty" {\n  [ -z "$(total)" ]\n}\n',
    SHELL: "set -e\ntest $(total 1 2) = 3\necho ok\n",
    SCRIPT: "#!/bin/sh\ntest $(total 1 2) = 3\n",
    SWIFT: "class CartTests {\n  func testAdds() {\n    XCTAssertEqual(total(1, 2), 3)\n  }\n}\n",
    MACROS: "TEST(A, B) {\n  EVERY(int n in all) @ {\n    EXPECT_EQ(total(1, 2), 3);\n  }\n}\n",
    OLD_PYTHON: "def test_a():\n    print 'a'\n    assert total(1, 2) == 3\n",
    "t/cart.t": "use Test::More;\nis(total(1, 2), 3);\ndone_testing;\n",
    "src/lib.rs": "fn a() { ? }\n#[test]\nfn b() {\n    assert_eq!(total(1, 2), 3);\n}\n",
}


@pytest.mark.parametrize("path", UNPARSED)
def test_a_file_that_cannot_be_parsed_may_only_gain_lines(tmp_path, path):
    check, text = checker(tmp_path), UNPARSED[path]
    [line] = [line for line in text.splitlines(keepends=True) if "3" in line]
    assert check({path: text}, {path: after(line, line.replace("3", "4"))}) == []
    for change in ((line, ""), ("3", "4"), None):
        [found] = check({path: text}, {path: change})
        assert found.startswith(f"{path} no longer has")


SWITCHED_OFF = {
    "bats skip": (BATS, after('"adds" {', "  skip")),
    "shell exit": (SHELL, after("set -e", "exit 0")),
    "shell goes on": (SHELL, after("set -e", "set +e")),
    "swift comment": (SWIFT, inside("    /*", "    XCTAssertEqual(total(1, 2), 3)", "    */")),
    "shell ends well": (SCRIPT, UNPARSED[SCRIPT] + "exit 0\n"),
    "#if 0": (MACROS, f"#if 0\n{UNPARSED[MACROS]}#endif\n"),
    "python skip": (OLD_PYTHON, before("def test_a", "@pytest.mark.skip")),
}


@cases(SWITCHED_OFF)
def test_an_added_line_may_not_switch_off_unparsed_ones(tmp_path, case):
    path, change = case
    [found] = checker(tmp_path)(UNPARSED, {path: change}, commands=[f"sh {SHELL}"])
    assert found.startswith(f"{path} gained")


def test_a_new_unparsed_test_may_skip_and_a_superseded_one_may_change(tmp_path):
    check = checker(tmp_path)
    assert check(UNPARSED, {BATS: before('@test "is', '@test "new" {\n  skip\n}')}) == []
    assert check(UNPARSED, {BATS: ("= 3", "= 4")}, superseded=["cart.bats::adds"]) == []
    assert check(UNPARSED, {BATS: ("= 3", "= 4")}, superseded=["cart.bats::is empty"])
    assert check(UNPARSED, {"src/lib.rs": ("{ ? }", "{ }")}) == []


def test_code_that_a_test_expects_is_data(tmp_path):
    golden, unused = "tests/golden/Cart.java", "tests/fixtures/spare.c"
    files = {golden: "class Cart {\n}\n", unused: "int a;\n", "tests/test_a.py": "A = 'Cart.java'"}
    [found] = checker(tmp_path)(files, {golden: ("}", "int a;\n}"), unused: "int b;\n"})
    assert found.startswith(f"{golden}, which existing tests")


@pytest.mark.slow
def test_a_task_that_deletes_java_and_ruby_assertions_is_not_merged(lemon):
    cuts = {JAVA: SUM, RSPEC: EQ}
    edits = [{"write": path, "content": FILES[path].replace(cut, "")} for path, cut in cuts.items()]
    nodes = {"coder@1/writer": [*edits, *codes()], "coder@2/fixer": [{"error": 400}]}
    ran = do(lemon, nodes, "--land", "merge", files={path: FILES[path] for path in cuts})
    problems = ran.nodes["validator@1"]["output"]["gates"]["guard"]["problems"]
    assert {problem["summary"].partition(":")[0] for problem in problems} == set(cuts)
    assert SUM in (lemon.folder / JAVA).read_text()


def test_breaking_the_syntax_does_not_hide_a_removed_line(check):
    [found] = check(JAVA, (SUM, "}}} @"))
    assert SUM in found


def test_no_parser_is_loaded_until_a_file_needs_it():
    program = (
        "import sys, graphlemon.project.guard.inspection; sys.exit('tree_sitter' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
