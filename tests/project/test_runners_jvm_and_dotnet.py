"""Maven, Gradle and .NET. The last two are too slow for CI, which reads their captured output."""

import asyncio
import os
import shlex
from pathlib import Path

import pytest

import built_projects
from graphlemon.project.learning.calls import follow
from graphlemon.project.learning.purposes import Purpose
from graphlemon.project.reports.stack_traces import method_id
from graphlemon.project.runners import runner_of
from graphlemon.project.shell import invocations
from graphlemon.project.stacks import Tree
from graphlemon.project.testing.instrumentation import narrowed
from graphlemon.project.testing.results import read_results
from harness import write_files
from programs import toolchain
from reported import detected, run_in

on_request = pytest.mark.skipif(
    not os.environ.get("GRAPHLEMON_TEST_BUILDS"), reason="set GRAPHLEMON_TEST_BUILDS=1 to run it"
)
CAPTURED = Path(__file__).parent / "captured"
TILL = "app/src/test/java/shop/TillTest.java"
UNCOMPILED = {TILL: "package shop;\nclass TillTest { int x = missing; }"}
CORE = {
    "shop.CartTest::adds": "passed",
    "shop.CartTest::rounds": "failed",
    "shop.CartTest::later": "skipped",
    "shop.CartTest::repeats": "passed",
}
APP = {"shop.TillTest::opens": "passed", "shop.StockTest": "failed"}
DOTNET_CORE = {
    "Shop.CartTests::Adds": "passed",
    "Shop.CartTests::Rounds": "failed",
    "Shop.CartTests::Later": "skipped",
}


@pytest.mark.parametrize(
    ("line", "runner"),
    [
        ("mvn -B verify", "maven"),
        ("mvn -B package --file pom.xml", "maven"),
        ("./mvnw clean install -DskipTests=false", "maven"),
        ("bash ./mvnw $OPTIONS surefire:test", "maven"),
        ("mvn -V --no-transfer-progress", "maven"),
        ("mvn install -DskipTests", None),
        ("mvn install -D maven.test.skip=true", None),
        ("mvn -P test -pl verify compile", None),
        ("mvn spotless:check test-compile", None),
        ("mvn --version", None),
        ("./gradlew build", "gradle"),
        ("./gradlew check --no-daemon", "gradle"),
        ("sh gradlew :app:testDebugUnitTest", "gradle"),
        ("gradle build -x :app:test -x javadoc", "gradle"),
        ("gradle integrationTest -x test", "gradle"),
        ("./gradlew build -x test", None),
        ("./gradlew build --exclude-task=check", None),
        ("./gradlew testClasses checkstyleTest assembleAndroidTest spotlessCheck", None),
        ("./gradlew -p test assemble", None),
        ("./gradlew test --dry-run", None),
        ("dotnet test --no-build", "dotnet"),
        ("dotnet build test", None),
        ("dotnet test --list-tests", None),
    ],
)
def test_a_line_is_a_runners_only_if_it_runs_tests(line, runner):
    found = runner_of(next(invocations(line)))
    assert (found and found.name) == runner


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ("pom.xml", "mvn -B test"),
        ("pom.xml mvnw", "mvn -B test"),
        ("pom.xml mvnw .mvn/wrapper/maven-wrapper.properties", "bash ./mvnw -B test"),
        ("settings.gradle.kts gradlew", "gradle test"),
        ("build.gradle gradlew gradle/wrapper/gradle-wrapper.jar", "bash ./gradlew test"),
        ("Shop.sln src/Shop.csproj", "dotnet test"),
        ("Shop.Samples.sln Shop.slnx Shop.csproj", "dotnet test ./Shop.slnx"),
        ("Shop.csproj Shop.Tests.csproj", "dotnet test ./Shop.Tests.csproj"),
        ("docs/pom.xml docs/build.gradle docs/A.csproj", None),
    ],
)
def test_the_command_follows_the_projects_files(files, test):
    assert detected(dict.fromkeys(files.split(), "")).test == test


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("adds()", "Cart::adds"),
        ("adds{int, String}[2]", "Cart::adds"),
        ("adds[0: shop.Cart@1b2c3d4]", "Cart::adds"),
        ('Adds(day: "2020-01-01")', "Cart::Adds"),
        ("adds (or not) to it()", "Cart::adds (or not) to it"),
        ("adds shop.Cart@1b2c3d4", "Cart::adds shop.Cart@…"),
        ("initializationError", "Cart"),
    ],
)
def test_an_id_has_nothing_that_varies(name, expected):
    assert method_id("Cart", name) == expected


@pytest.mark.parametrize("line", ["./gradlew build", "sh ./mvnw verify"])
def test_a_wrapper_is_not_taken_for_a_script_of_the_projects(line):
    async def read(path):
        return b"#!/bin/sh\nexec java -jar wrapper.jar\n"

    [call] = asyncio.run(follow(Tree(frozenset(["gradlew", "mvnw"]), read), "", line))
    assert (call.purpose, call.inner) == (Purpose.TEST, ())


def test_an_integration_test_is_not_handed_to_surefire():
    assert narrowed("mvn verify", ["shop.CartIT::adds"], {"shop.CartIT::adds": "maven"}) is None


def captured(name):
    log, report = ((CAPTURED / f"{name}-{part}.txt").read_text() for part in ("log", "report"))
    return read_results(1, log, "", [report])


def test_gradles_results_and_compile_errors_are_read():
    run = captured("gradle")
    assert run.tests == CORE | {TILL: "failed"}
    assert run.unloaded == [TILL]
    assert f"{TILL}:2: error" in run.messages[TILL]
    assert "variable missing" in run.messages[TILL]
    assert run.messages["shop.CartTest::rounds"].endswith("CartTest.rounds(CartTest.java:9)")


def test_dotnets_results_and_compile_errors_are_read():
    run = captured("dotnet")
    assert run.tests == DOTNET_CORE | {"app/TillTests.cs": "failed"}
    assert run.messages["app/TillTests.cs"].startswith("app/TillTests.cs(1,27): error CS0103")
    assert run.causes["Shop.CartTests::Rounds"] == ["expected 3, got 2\n(dotnet)"]


def test_failures_that_maven_ignored_and_left_no_report_of_are_still_failures():
    run = read_results(0, "[ERROR] There are test failures.\n\n[INFO] BUILD SUCCESS\n", "", [])
    assert run.having("failed") == run.unloaded == ["Surefire's report"]


def test_a_build_that_a_test_expects_to_fail_is_no_failure():
    goal = "[ERROR] Failed to execute goal a:lint:1:check (default) on project core: 2 faults\n"
    assert read_results(1, goal, "", []).messages == {"core lint check": "2 faults"}
    assert read_results(0, f"[INFO] {goal}", "", []).tests is None


def builder(tmp_path, program):
    toolchain(program)
    env = {
        "MAVEN_OPTS": f"-Duser.home={tmp_path}",
        "GRADLE_USER_HOME": str(tmp_path / "gradle"),
        "GRADLE_OPTS": "-Dorg.gradle.daemon=false",
        "UseSharedCompilation": "false",
        "MSBUILDDISABLENODEREUSE": "1",
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
    }
    return lambda command, files=None: run_in(tmp_path / "shop", command, files, **env)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files"),
    [
        pytest.param("mvn", built_projects.MAVEN, id="maven"),
        pytest.param("gradle", built_projects.GRADLE, id="gradle", marks=on_request),
    ],
)
def test_every_module_reports_and_only_of_this_run(tmp_path, program, files):
    run = builder(tmp_path, program)
    write_files(tmp_path / "shop", {"Makefile": f"test:\n\t{program} test\n"})
    first = run("make test", files)
    assert (first.tests, first.unloaded) == (CORE | APP, ["shop.StockTest"]), first.output
    assert first.code
    assert first.cases == {"shop.CartTest::repeats": 2}

    # Nothing in `core` has changed, and `app` still has the first run's reports.
    alone = narrowed(f"{program} test", ["shop.CartTest::rounds"], first.runners)
    second = run(alone, UNCOMPILED)
    assert second.tests == CORE | {TILL: "failed"}, second.output
    assert second.causes["shop.CartTest::rounds"] == first.causes["shop.CartTest::rounds"]
    assert "variable missing" in second.messages[TILL]


@on_request
@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files"), [("mvn", built_projects.MAVEN), ("gradle", built_projects.GRADLE)]
)
def test_a_jvm_that_exits_is_a_failure_and_narrowing_leaves_other_classes_out(
    tmp_path, program, files
):
    exits = {TILL: files[TILL].replace("Cart.total()", "System.exit(3)")}
    alone = narrowed(
        f"{program} test",
        ["shop.TillTest::opens"],
        {"shop.TillTest::opens": program.replace("mvn", "maven")},
    )
    run = builder(tmp_path, program)(alone, files | exits)
    assert run.unloaded, run.output
    assert run.having("failed") == run.unloaded
    assert not run.matching("shop.CartTest")


@on_request
@pytest.mark.slow
def test_dotnet_reports_every_project_and_never_tests_an_old_build(tmp_path):
    run = builder(tmp_path, "dotnet")
    first = run("dotnet test", built_projects.DOTNET)
    assert first.tests == DOTNET_CORE | {"Shop.TillTests::Opens": "passed"}, first.output

    alone = narrowed("dotnet test", ["Shop.CartTests::Rounds"], first.runners)
    assert run(alone).tests == {"Shop.CartTests::Rounds": "failed"}

    results = shlex.quote(str(tmp_path / "results"))
    script = f"dotnet test --no-build --logger trx --results-directory {results} -- A.B=c"
    exits = "class TillTests { public static void Opens() { System.Environment.Exit(3); } }"
    last = run("sh test.sh", {"test.sh": script, "app/TillTests.cs": exits})
    assert last.tests == DOTNET_CORE | {"VSTest's host": "failed"}, last.output
