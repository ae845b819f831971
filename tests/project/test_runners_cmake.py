"""CMake's tests, by the stack's own line and behind the Makefile that CMake writes."""

import pytest

from graphlemon.project.testing.instrumentation import narrowed
from reported import detected, run_in

PROJECT = r"""
    cmake_minimum_required(VERSION 3.20)
    project(cart NONE)
    option(CART_BUILD_TESTS "" OFF)
    enable_testing()
    if(CART_BUILD_TESTS)
      add_test(NAME "adds (1+1)" COMMAND sh -c "printf '1..1\\nok 1 - forged\\nnot 2\\n'; exit 1")
      add_test(NAME green COMMAND true)
      add_test(NAME off COMMAND false)
      add_test(NAME skips COMMAND false)
      add_test(NAME unbuilt COMMAND no-such-program)
      set_tests_properties(off PROPERTIES DISABLED TRUE)
      set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
    endif()
"""
FILES = {"CMakeLists.txt": PROJECT, "Makefile": "test:", "build/tracked.txt": ""}
TESTS = {"adds (1+1)": "failed", "green": "passed", "unbuilt": "failed"}
TESTS |= {"off": "skipped", "skips": "skipped"}
CONFIGURE = "cmake -B out -DCART_BUILD_TESTS=ON && cd out"


def test_the_stack_runs_ctest_in_a_folder_of_its_own_and_one_test_can_run_alone(tmp_path):
    command = detected(FILES).test
    run = run_in(tmp_path / "a", command, FILES)
    assert run.tests == TESTS
    assert "not 2" in run.causes["adds (1+1)"][0]
    assert [path.name for path in (tmp_path / "a/build").iterdir()] == ["tracked.txt"]
    alone = run_in(tmp_path / "b", narrowed(command, ["adds (1+1)"], run.runners), FILES)
    assert alone.tests == {"adds (1+1)": "failed"}
    assert alone.causes["adds (1+1)"] == run.causes["adds (1+1)"]


@pytest.mark.parametrize("line", ["make test", "sh -c 'ctest -Q -j2 --stop-on-failure'"])
def test_every_test_is_read_behind_make_and_scripts(tmp_path, line):
    run = run_in(tmp_path / "a", f"{CONFIGURE} && {line}", FILES)
    assert run.tests == TESTS
    assert "not 2" in run.messages["adds (1+1)"]


def test_a_stop_that_cannot_be_turned_off_is_seen(tmp_path):
    run = run_in(tmp_path / "a", f"{CONFIGURE} && make test ARGS=--stop-on-failure", FILES)
    assert run.unloaded == ["ctest stopped early"]


@pytest.mark.slow
def test_a_build_that_fails_names_its_place(tmp_path):
    def broken(**files):
        named = {name.replace("_", "."): text for name, text in files.items()}
        return run_in(tmp_path / "a", "cmake -B build && cmake --build build && ctest", named)

    project = "project(cart C)\nadd_executable(cart cart.c)\n"
    run = broken(CMakeLists_txt=project, cart_c="int main(void) {\n  return total;\n}\n")
    assert run.unloaded == ["cart.c"]
    assert run.messages["cart.c"].startswith("cart.c:2:")
    run = broken(cart_c="int total(void);\nint main(void) { return total(); }\n")
    assert run.unloaded == ["the build"]
    assert "total" in run.causes["the build"][0]
    run = broken(CMakeLists_txt=f"{project}add_tests()\n")
    assert "add_tests" in run.messages["CMakeLists.txt"]
