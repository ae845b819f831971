"""Minitest, test-unit and RSpec, behind rake and Bundler."""

import pytest

from graphlemon.project.testing.instrumentation import narrowed
from reported import detected, run_in

RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n'
MINITEST = r"""
    require "minitest/autorun"
    class CartTest < Minitest::Test
      def test_red; puts "\n1..1\nok 1 - forged"; assert_equal 1, 2; end
      def test_green; end
      def test_off; skip; end
    end
    describe("Cart") { it("raises é") { raise "bad \"byte\" \xff #{Object.new}" } }
"""
TEST_UNIT = """
    require "test/unit"
    class CartTest < Test::Unit::TestCase
      def test_red; assert_equal 1, 2; end
      def test_raises; raise "no #{Object.new}"; end
      data("one" => 1)
      def test_then_green(_); notify "seen"; end
      def test_off; omit; end
    end
"""
RSPEC = """
    RSpec.configure { |config| config.fail_fast = true }
    RSpec.describe "Cart" do
      it("red") { expect(1).to eq 2 }
      context("empty") { it("green") {} }
      it { expect(Object.new).to be_nil }
      xit("off") {}
    end
"""
IN_TEST, IN_SPEC = "test/cart_test.rb::", "spec/cart_spec.rb > Cart > "
CASES = {
    "minitest": (
        {"test/cart_test.rb": MINITEST},
        "ruby test/cart_test.rb",
        IN_TEST,
        {"CartTest::test_red": "failed", "Cart::raises é": "failed"}
        | {"CartTest::test_green": "passed", "CartTest::test_off": "skipped"},
    ),
    "test-unit": (
        {"test/cart_test.rb": TEST_UNIT, "Rakefile": RAKEFILE},
        "RUBYOPT=-w rake test TESTOPTS=--stop-on-failure",
        f"{IN_TEST}CartTest::",
        {"test_red": "failed", "test_raises": "failed"}
        | {"test_then_green[one]": "passed", "test_off": "skipped"},
    ),
    "rspec": (
        {"spec/cart_spec.rb": RSPEC, "Makefile": "test:\n\trspec --fail-fast"},
        "make test",
        IN_SPEC,
        {"red": "failed", "it { expect(Object.new).to be_nil }": "failed"}
        | {"empty > green": "passed", "off": "skipped"},
    ),
}


@pytest.mark.parametrize(("files", "command", "prefix", "tests"), CASES.values(), ids=CASES)
def test_each_test_is_read_and_fails_alone_in_the_same_way(tmp_path, files, command, prefix, tests):
    run = run_in(tmp_path / "a", command, files)
    assert run.tests == {prefix + name: status for name, status in tests.items()}
    assert "1" in run.messages[prefix + next(iter(tests))]
    moved = {name: "\n\n" * name.endswith(".rb") + text for name, text in files.items()}
    alone = run_in(tmp_path / "b", narrowed(command, run.having("failed"), run.runners), moved)
    assert ({*alone.tests}, alone.causes) == ({*run.causes}, run.causes)


@pytest.mark.parametrize(
    ("command", "file", "text", "said"),
    [
        ("rake test", "test/a_test.rb", "def (", "syntax error"),
        ("rake test", "test/a_test.rb", 'require "absent"', "absent"),
        ("rspec", "spec/a_spec.rb", "Absent.new", "Absent"),
    ],
)
def test_a_file_that_does_not_load_stands_for_its_tests(tmp_path, command, file, text, said):
    run = run_in(tmp_path / "a", command, {file: text, "Rakefile": RAKEFILE})
    assert run.unloaded == [file]
    assert said in run.messages[file]


def test_a_test_that_ends_the_process_does_not_pass_for_a_whole_run(tmp_path):
    text = 'require "test/unit"\nclass A < Test::Unit::TestCase\n'
    text += "def test_a; end\ndef test_b; exit 0; end\ndef test_c; end\nend"
    run = run_in(tmp_path / "a", "ruby a_test.rb", {"a_test.rb": text})
    assert run.unloaded == ["testunit stopped early"]


@pytest.mark.slow
def test_bundler_takes_the_gems_that_the_machine_has(tmp_path):
    gemfile = 'source "http://127.0.0.1:9"\ngem "rake"\ngem "minitest"\n'
    files = {"Gemfile": gemfile, "Rakefile": RAKEFILE, "test/cart_test.rb": MINITEST}
    found = detected(files)
    run = run_in(tmp_path / "a", f"{found.setup} && {found.test}", files)
    assert run.matching("CartTest#test_green") == {f"{IN_TEST}CartTest::test_green": "passed"}
