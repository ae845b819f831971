"""Has pytest and unittest report every test, however they were started.

Each Python of a test command imports this as it starts, so it keeps to what Python 3.7 has.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False  # Importing `typing` would slow down the start of every Python.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from unittest import TestCase, TestResult, TestSuite, TextTestRunner

    import pytest

HERE = __file__.rpartition("/")[0]
RUNNER = "GRAPHLEMON_RUNNER"  # Set under a runner, so that what its tests start does not report.


class Report:
    """One run's file, and the marks around what the run prints."""

    def __init__(self, runner: str) -> None:
        self.paths = {
            name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ
        }
        for name, value in self.paths.items():  # Tests get the user's own.
            own = [one for one in value.split(":") if not one.startswith(HERE.rpartition("/")[0])]
            os.environ[name] = ":".join(own)
            if not own:
                del os.environ[name]
        os.environ[RUNNER] = runner
        place = os.environ.get("TOX_ENV_NAME") or os.environ.get("NOX_CURRENT_SESSION", "")
        path = f"{HERE}/../../{time.time_ns()}-{os.getpid()}"
        self.start = f"# graphlemon: {os.getpid()} starts {runner} {os.getcwd()}/ {place}\n"  # noqa: PTH109
        self.end = f"# graphlemon: {os.getpid()} ends\n"
        # Opened once, since tests may mock `open` or the whole file system.
        self.file = open(path, "w", encoding="utf-8", errors="replace")  # noqa: PTH123, SIM115
        self.add(self.start)
        self.note = open(f"{path}.running", "wb", buffering=0)  # noqa: PTH123, SIM115
        self.running: dict[str, None] = {}

    def track(self, name: str, running: bool) -> None:
        """Keeps a note of the tests that are under way, in case one of them hangs."""
        self.running.pop(name, None)
        if running:
            self.running[name] = None
        text = "\n".join(["graphlemon was running these tests:", *self.running, ""])
        try:
            self.note.seek(0)
            self.note.truncate(self.note.write(text.encode(errors="replace")))
        except (OSError, ValueError):  # A test has closed it, which must not fail the test.
            pass

    def add(self, text: str) -> None:
        self.file.write(text)
        self.file.flush()

    def mark(self, line: str) -> None:
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                print(line, end="", file=stream, flush=True)

    def close(self, complete: bool) -> None:
        self.add("\n" + self.end * complete)
        self.file.close()
        self.note.close()
        os.environ.pop(RUNNER, None)
        os.environ.update(self.paths)


class Plugin:
    """Writes JUnit XML of its own, beside any that the project asks for."""

    def __init__(self) -> None:
        self.report = Report("pytest")
        self.xml = f"{HERE}/{os.getpid()}.xml"
        self.complete = False

    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        """Takes out the flags that are meant for a pytest without this plugin.

        A test may parse `sys.argv`, so none of ours stays there.
        """
        for words, last in ((args, "--junit-prefix="), (sys.argv, "--maxfail=0")):
            for at in reversed(range(len(words))):
                if words[at].startswith("--junitxml=") and "/.pipe/" in words[at]:
                    del words[at : words.index(last, at) + 1]

    def pytest_configure(self, config: pytest.Config) -> None:
        from copy import copy

        from _pytest.junitxml import LogXML

        config.option.maxfail, config.option.continue_on_collection_errors = 0, True
        if getattr(config.option, "tbstyle", "") in ("no", "line"):
            config.option.tbstyle = "short"

        class WithSubtests(LogXML):
            def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
                subtest = getattr(report, "context", None)
                if hasattr(subtest, "kwargs") and subtest:
                    if not report.failed:
                        return  # One that is skipped would make the whole test look skipped.
                    values = " ".join(f"{name}={value}" for name, value in subtest.kwargs.items())
                    report = copy(report)
                    report.longrepr = f"{report.longrepr}\nSubtest: {subtest.msg or ''} {values}"
                super().pytest_runtest_logreport(report)

        config.pluginmanager.register(WithSubtests(self.xml, None, family="xunit1"))

    def pytest_cmdline_main(self) -> None:
        self.complete = True  # Its settings have loaded.

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.complete &= exitstatus in (0, 1, 5)  # All passed, some failed, or there are none.

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        if terminal and not session.config.option.collectonly:
            summary = terminal.summary_stats

            def summary_stats() -> None:  # Scripts look for the summary in the last line.
                self.report.mark(self.report.end)
                summary()

            self.report.mark(self.report.start)
            terminal.summary_stats = summary_stats

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.report.track(nodeid, True)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.report.track(nodeid, False)

    def pytest_keyboard_interrupt(self) -> None:
        self.complete = False

    def finish(self) -> None:
        from pathlib import Path

        if Path(self.xml).exists():
            self.report.add(Path(self.xml).read_text(encoding="utf-8"))
            Path(self.xml).unlink()
        self.report.close(self.complete)


def hook_pytest(module: ModuleType) -> None:
    original = module.get_config

    def get_config(*args: object, **options: object) -> pytest.Config:
        config: pytest.Config = original(*args, **options)
        if RUNNER not in os.environ:
            plugin = Plugin()
            config.pluginmanager.register(plugin)
            config.add_cleanup(plugin.finish)
        return config

    vars(module)["get_config"] = get_config


def hook_unittest(module: ModuleType) -> None:
    original: Callable[[TextTestRunner, TestSuite], TestResult] = module.TextTestRunner.run

    def run(runner: TextTestRunner, test: TestSuite) -> TestResult:
        if RUNNER in os.environ:
            return original(runner, test)
        report, stream = Report("unittest"), runner.stream
        if sys.argv[1:2] == ["-vv"]:  # It is ours, and a test may parse `sys.argv`.
            del sys.argv[1]

        class Copy:
            def __getattr__(self, name: str) -> object:
                return getattr(stream, name)

            def write(self, text: str) -> None:
                if text.startswith("Ran "):  # Scripts look for the summary in the last lines.
                    stream.flush()
                    report.mark(report.end)
                report.add(text)
                stream.write(text)

        def make_result() -> TestResult:
            result = make()
            start, stop = result.startTest, result.stopTest

            def start_test(test: TestCase) -> None:
                report.track(id_of(test), True)
                start(test)

            def stop_test(test: TestCase) -> None:
                stop(test)
                report.track(id_of(test), False)

            vars(result).update(startTest=start_test, stopTest=stop_test)
            return result

        make, vars(runner)["_makeResult"] = runner._makeResult, make_result
        if "GRAPHLEMON_ONLY_UNITTEST" in os.environ:
            from json import loads

            keep_only(test, loads(os.environ["GRAPHLEMON_ONLY_UNITTEST"]))
        runner.verbosity, runner.failfast = 2, False
        runner.stream = module._WritelnDecorator(Copy())
        report.mark(report.start)
        result = original(runner, test)
        runner.stream = stream
        del vars(runner)["_makeResult"]
        report.close(not result.shouldStop)
        return result

    module.TextTestRunner.run = run


def keep_only(suite: TestSuite | TestCase, ids: list[str]) -> bool:
    """An id may be that of a class or a module. Modules that did not load are always kept."""
    inner = getattr(suite, "_tests", None)
    if isinstance(inner, list):
        inner[:] = [one for one in inner if keep_only(one, ids)]
        return bool(inner)
    own = id_of(suite)
    return not own or f"{own}.".startswith(("unittest.loader.", *(f"{id}." for id in ids)))


def id_of(test: object) -> str:
    """Empty if it has none. Tests keep values of their own in `self.id`, so ask the classes."""
    for kind in type(test).__mro__:
        if kind.__module__.partition(".")[0] in ("unittest", "doctest") and "id" in vars(kind):
            try:
                return str(vars(kind)["id"](test))
            except Exception:  # A subclass may lack what its base needs.
                break
    return ""


def hook_environments(module: ModuleType) -> None:
    """Tox and nox give their commands an environment of their own making."""
    from subprocess import Popen

    original = Popen.__init__

    def start(process: Popen[bytes], *args: object, **options: object) -> None:
        env = options.get("env")
        if isinstance(env, dict):
            path = os.pathsep.join(filter(None, [HERE, env.get("PYTHONPATH")]))
            reports = {"GRAPHLEMON_REPORTS": HERE.rsplit("/", 2)[0]}
            reports.update(one for one in os.environ.items() if "GRAPHLEMON_ONLY_" in one[0])
            flags = "-o verbosity_assertions=2 " + env.get("PYTEST_ADDOPTS", "")
            flags += " " + reports.get("GRAPHLEMON_ONLY_PYTEST", "")
            options["env"] = {**env, **reports, "PYTHONPATH": path, "PYTEST_ADDOPTS": flags}
        original(process, *args, **options)  # type: ignore[call-overload]

    if RUNNER not in os.environ:
        Popen.__init__ = start  # type: ignore[method-assign, assignment]


HOOKS = {
    "_pytest.config": hook_pytest,
    "unittest.runner": hook_unittest,
    "tox": hook_environments,
    "nox": hook_environments,
}


def specs(name: str, path: Sequence[str] | None) -> Iterator[ModuleSpec]:
    later = sys.meta_path[sys.meta_path.index(FINDER) + 1 :]
    finders = (finder for finder in later if hasattr(finder, "find_spec"))
    return filter(None, (finder.find_spec(name, path) for finder in finders))


class Finder:
    """Calls a module's hook as soon as the module is imported."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = next(specs(name, path), None) if name in HOOKS else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                load(module)
                if module.__name__ == name:
                    HOOKS[name](module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


FINDER = Finder()


def install() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    sys.meta_path.insert(0, FINDER)
    # This file stands in front of any that the project or its Python has.
    spec = next(specs("sitecustomize", None), None)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = theirs = module_from_spec(spec)
        spec.loader.exec_module(theirs)


if __name__ == "sitecustomize":
    install()
