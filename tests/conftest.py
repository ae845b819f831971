import os
import signal
import sys
import time
from contextlib import closing
from pathlib import Path
from shlex import quote

import pytest

from harness import Lemon
from preloaded import Preloaded
from process.sandboxes import machines_problem, suit_this_machine
from servers import stopped_postgres

# What a test may inherit. Above all it gets no model variable and no login of the developer's.
INHERITED = ("PATH", "LANG", "LC_ALL", "TMPDIR", "PYENV_ROOT", "PYENV_VERSION")

# These spend money, so no plain `pytest` may find them.
collect_ignore = [] if os.environ.get("GRAPHLEMON_TEST_LIVE") else ["live"]


def pytest_sessionstart():
    # `&` and `nohup` ignore these. A test's commands would inherit that, but inherit no handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)
    machines_problem()


def pytest_terminal_summary(terminalreporter):
    if problem := machines_problem():
        terminalreporter.line(f"Tests that need a sandbox were left out. {problem}")


@pytest.fixture(scope="session")
def users_programs(tmp_path_factory):
    """The Python and the tools that a test's user has. Our environment is on no agent's PATH."""
    folder = tmp_path_factory.mktemp("programs")
    for program in Path(sys.executable).parent.iterdir():
        if program.name.startswith("python"):  # Through a link it would not find its packages.
            (folder / program.name).write_text(f'#!/bin/sh\nexec {quote(str(program))} "$@"\n')
            (folder / program.name).chmod(0o755)
        else:
            (folder / program.name).symlink_to(program)
    return folder


@pytest.fixture(autouse=True)
def clean_environment(request, monkeypatch, tmp_path_factory, users_programs):
    if request.node.get_closest_marker("live"):
        if not os.environ.get("GRAPHLEMON_TEST_LIVE"):
            pytest.skip("this uses your login and a real model: run `make test-live`")
        monkeypatch.setenv("GRAPHLEMON_HOME", str(tmp_path_factory.mktemp("home")))
        return
    for name in list(os.environ):
        if name not in INHERITED and not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    # So that `python` in a test's repository is this one, which has pytest.
    monkeypatch.setenv("PATH", str(users_programs), prepend=os.pathsep)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GRAPHLEMON_HOME", str(home / "graphlemon"))
    suit_this_machine(home / "graphlemon")
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    # Our own plugins are a fifth of the cost of each pytest run in a test's repository.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture(scope="session", autouse=True)
def preloaded():
    """Two, so that a resume has another hash seed than its run had, as it does for a user."""
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    with closing(Preloaded(env)) as one, closing(Preloaded(env)) as other:
        Lemon.preloaded = one, other
        yield


@pytest.fixture
def lemon(tmp_path, clean_environment):
    return Lemon(tmp_path)


@pytest.fixture
def midday(clean_environment, monkeypatch):
    """A time zone where no day ends, and no day's budget with it, during the test."""
    with monkeypatch.context() as zone:
        zone.setenv("TZ", f"Etc/GMT{time.gmtime().tm_hour - 12:+d}")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="session")
def postgres_server():
    with stopped_postgres() as server:
        server.start()
        yield server
