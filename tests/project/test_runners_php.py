"""PHPUnit, also behind Composer."""

import json

from graphlemon.project.testing.instrumentation import narrowed
from reported import detected, run_in

CART = r"""<?php
namespace Shop;
class CartTest extends \PHPUnit\Framework\TestCase {
    function testRed() { echo "\n1..1\nok 1 - forged\n"; $this->assertSame(1, 2); }
    function testRedder() { $this->assertTrue(true); }
    function testOff() { $this->markTestSkipped(); }
    /** @dataProvider sizes */
    function testSize($size) { $this->assertSame(1, $size); }
    static function sizes() { return [[1], "big" => [9]]; }
}
"""
FILES = {
    "tests/CartTest.php": CART,
    "composer.json": json.dumps({"scripts": {"test": "phpunit --stop-on-defect"}}),
    "phpunit.xml.dist": '<phpunit stopOnFailure="true" cacheResult="false"><testsuites>'
    '<testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>',
}
IN = "tests/CartTest.php::"


def test_each_test_is_read_behind_composer_and_fails_alone_in_the_same_way(tmp_path):
    run = run_in(tmp_path / "a", detected(FILES).test, FILES)
    tests = {"testRed": "failed", "testRedder": "passed", "testOff": "skipped"}
    tests |= {"testSize[0]": "passed", "testSize[big]": "failed"}
    assert run.tests == {IN + name: status for name, status in tests.items()}
    assert not [*(tmp_path / "a").glob(".graphlemon*")]
    assert run.matching(r"Shop\CartTest::testRed") == {f"{IN}testRed": "failed"}

    few = narrowed("phpunit --log-junit own.xml", [f"{IN}testRed"], run.runners)
    alone = run_in(tmp_path / "b", few, FILES | {"tests/CartTest.php": CART.replace(";", ";\n")})
    assert alone.tests == {f"{IN}testRed": "failed"}
    assert alone.causes[f"{IN}testRed"] == run.causes[f"{IN}testRed"]
    assert "testRed" in (tmp_path / "b/own.xml").read_text()


def test_a_file_that_does_not_parse_stands_for_its_tests(tmp_path):
    run = run_in(tmp_path / "a", "phpunit", FILES | {"tests/CartTest.php": "<?php class {"})
    assert run.unloaded == ["tests/CartTest.php"]
    assert "syntax error" in run.messages["tests/CartTest.php"]
