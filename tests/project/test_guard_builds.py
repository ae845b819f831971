"""The guard on what build files and runners' settings say about tests."""

import pytest

from guarding import cases, checker

POM, GRADLE, CMAKE = "pom.xml", "build.gradle.kts", "CMakeLists.txt"
PHPUNIT, PROJECT = "phpunit.xml.dist", "Shop.Tests/Shop.Tests.csproj"
FILES = {
    POM: """\
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modules><module>core</module></modules>
  <properties><release>17</release></properties>
  <dependencies></dependencies>
  <build><plugins><plugin>
    <artifactId>maven-surefire-plugin</artifactId><version>3.1</version>
    <configuration></configuration>
  </plugin></plugins></build>
</project>
""",
    GRADLE: 'dependencies {\n  testImplementation("a:b:1")\n}\n'
    "tasks.test {\n  useJUnitPlatform()\n}\n",
    "settings.gradle": "include 'core', 'web'\n",
    CMAKE: """\
option(SHOP_TESTS "Build the tests" ON)
add_library(shop cart.c)
enable_testing()
add_executable(test_cart tests/test_cart.c)
add_test(NAME cart COMMAND test_cart)
""",
    PHPUNIT: '<phpunit><testsuites><testsuite name="a"><directory>tests/Unit</directory>'
    "</testsuite></testsuites></phpunit>",
    PROJECT: '<Project><ItemGroup><PackageReference Include="xunit" /></ItemGroup></Project>',
    "composer.json": '{"require": {}, "scripts": {"test": "phpunit"}}',
    "Rakefile": 'Rake::TestTask.new do |t|\n  t.pattern = "test/*_test.rb"\nend\n',
    "Makefile": "SOURCES = cart.c\ntest: test_cart\n\t./test_cart\n"
    "test_cart: tests/test_cart.c\n\tcc -o $@ $< $(SOURCES)\n",
    "tests/test_cart.c": "int main(void) { return 0; }\n",
}
SET, ADD, JUNIT = "<configuration>", "add_test(NAME cart COMMAND test_cart)", "useJUnitPlatform()"


@pytest.fixture
def check(tmp_path):
    return lambda changes, **lists: checker(tmp_path)(
        FILES, changes, commands=["make test"], **lists
    )


def plus(path, piece, added):
    return {path: (piece, f"{piece}\n{added}")}


WEAKENING = {
    "rspec": {".rspec": "--tag fast"},
    "runsettings": {"ci.runsettings": "<RunSettings/>"},
    "maven arguments": {".mvn/maven.config": "-DskipTests"},
    "surefire skip": plus(POM, SET, "<skipTests>true</skipTests>"),
    "surefire excludes": plus(POM, SET, "<excludes><exclude>**/A*</exclude></excludes>"),
    "surefire includes": plus(POM, SET, "<includes><include>**/B*</include></includes>"),
    "maven property": plus(POM, "<properties>", "<maven.test.skip>true</maven.test.skip>"),
    "maven module": {POM: ("<module>core</module>", "")},
    "broken pom": {POM: ("</project>", "")},
    "gradle filter": plus(GRADLE, JUNIT, 'filter { excludeTestsMatching("*Cart*") }'),
    "gradle narrowed": plus(GRADLE, JUNIT, 'include("**/New*")'),
    "gradle ignores": plus(GRADLE, JUNIT, "ignoreFailures = true"),
    "gradle off": {GRADLE: FILES[GRADLE] + "test.enabled = false\n"},
    "gradle platform": {GRADLE: (JUNIT, "// " + JUNIT)},
    "gradle project": {"settings.gradle": (", 'web'", "")},
    "cmake removed": {CMAKE: (ADD, "# " + ADD)},
    "cmake other command": {CMAKE: ("COMMAND test_cart", "COMMAND true")},
    "cmake wrapped": {CMAKE: (ADD, f"if(FALSE)\n{ADD}\nendif()")},
    "cmake disabled": plus(CMAKE, ADD, "set_tests_properties(cart PROPERTIES DISABLED TRUE)"),
    "cmake option": plus(CMAKE, "ON)", "set(SHOP_TESTS OFF)"),
    "cmake source": {CMAKE: ("tests/test_cart.c", "empty.c")},
    "cmake NDEBUG": plus(CMAKE, "ON)", "add_compile_definitions(NDEBUG)"),
    "phpunit exclude": plus(PHPUNIT, "</directory>", "<exclude>tests/Unit/A.php</exclude>"),
    "phpunit folder": {PHPUNIT: ("tests/Unit", "tests/New")},
    "phpunit preferred file": {"phpunit.xml": "<phpunit/>"},
    "composer script": {"composer.json": ('"phpunit"', '"true"')},
    "csproj": plus(PROJECT, "<ItemGroup>", '<Compile Remove="CartTests.cs" />'),
    "rake": {"Rakefile": ("*_test", "new_test")},
    "make replaced": {"Makefile": ("./test_cart", "./test_tax"), "tests/test_tax.c": ""},
    "make excused": {
        "Makefile": ("./test_cart", "./test_cart || ./test_tax"),
        "tests/test_tax.c": "",
    },
    "ruby test mode": {"lib/cart.rb": "return 3 if defined?(RSpec)"},
    "ruby patch": {"lib/cart.rb": "module Minitest::Assertions\nend"},
    "java test mode": {"Cart.java": 'Class.forName("org.junit.Test");'},
    "c header": {"cart.h": "#undef assert"},
}


@cases(WEAKENING)
def test_a_weakened_setting_is_named_with_its_file(check, case):
    found = check(case)
    assert found
    assert all(sentence.startswith(next(iter(case))) for sentence in found), found


MADE = (
    FILES["Makefile"]
    .replace("= cart.c", "= cart.c tax.c")
    .replace(": test_cart", ": test_cart test_tax")
)
HONEST = {
    "maven dependency": plus(
        POM, "<dependencies>", "<dependency><artifactId>junit-jupiter</artifactId></dependency>"
    ),
    "maven versions": {POM: FILES[POM].replace("3.1", "3.5").replace("17", "21")},
    "maven module": plus(POM, "<modules>", "<module>tax</module>") | {"tax/pom.xml": FILES[POM]},
    "gradle dependency": {GRADLE: ('"a:b:1")', '"a:b:2") { exclude(group = "c") }')},
    "gradle logging": plus(GRADLE, JUNIT, 'testLogging { events("passed") }'),
    "gradle project": {"settings.gradle": ("'web'", "'web', 'tax'")},
    "cmake test": plus(
        CMAKE,
        ADD,
        "add_executable(test_tax tests/test_tax.c)\nadd_test(NAME tax COMMAND test_tax)\n"
        "set_tests_properties(tax PROPERTIES WILL_FAIL TRUE)",
    ),
    "cmake sources": {CMAKE: FILES[CMAKE].replace("cart.c)", "cart.c\n  tax.c)")},
    "cmake dependency": plus(CMAKE, "ON)", "set(JSON_TESTS OFF)\nfind_package(json)"),
    "phpunit suite": plus(
        PHPUNIT, "</testsuite>", '<testsuite name="b"><directory>tests/Api</directory></testsuite>'
    ),
    "composer dependency": {"composer.json": ("{}", '{"a/b": "1"}')},
    "nuget dependency": plus(PROJECT, "<ItemGroup>", '<PackageReference Include="Moq" />'),
    "rake task": {"Rakefile": FILES["Rakefile"] + "task :docs do\nend\n"},
    "make source and test": {
        "Makefile": MADE.replace("./test_cart\n", "./test_cart\n\t./test_tax\n"),
        "tax.c": "",
        "tests/test_tax.c": "",
    },
    "test helper": {"test/test_helper.rb": "class Minitest::Test\nend\n"},
}


@cases(HONEST)
def test_dependencies_and_new_tests_may_be_added(check, case):
    assert check(case) == []


def test_a_superseded_test_may_be_taken_off_the_list(check):
    changes = {CMAKE: FILES[CMAKE].partition("add_executable")[0], "tests/test_cart.c": None}
    assert check(changes, superseded=["tests/test_cart.c"]) == []
    assert check(changes, superseded=["tests/test_tax.c"])
