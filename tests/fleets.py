"""A fleet on one machine: real PostgreSQL and Temporal, and workers with a home each."""

import os
import signal
import uuid
from contextlib import suppress

import psutil
import psycopg

from graphlemon.journal import Journal, JournalError
from graphlemon.workspace.exchange import folder_of
from harness import git
from serving import configure
from watching import alive, descendants, until


def new_database(postgres):
    name = f"fleet_{uuid.uuid4().hex}"
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return postgres.url.removesuffix("postgres") + name


class Worker:
    def __init__(self, fleet, name, jobs):
        self.name, self.home = name, fleet.lemon.root / name / "state"
        self.home.mkdir(parents=True)
        (self.home / "config.toml").write_text(fleet.settings)
        self._log, place = self.home.parent / "log", self.home.parent
        env = os.environ | {"HOME": str(place), "GRAPHLEMON_HOME": str(self.home), "WORKER": name}
        with self._log.open("w") as log:
            options = {"stdout": log, "stderr": log, "cwd": place, "env": env}
            self.process = fleet.lemon.start("worker", "--jobs", jobs, **options)
        self._frozen = []

    @property
    def log(self):
        return self._log.read_text()

    def tree(self):
        return alive([psutil.Process(self.process.pid), *descendants(self.process)])

    def freeze(self, processes=None):
        while fresh := set(processes or self.tree()).difference(self._frozen):
            self._frozen += fresh
            _signal(fresh, signal.SIGSTOP)

    def thaw(self):
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = []

    def crash(self):
        """As a machine does: nothing of it gets to tidy up."""
        self.freeze()
        _signal(self._frozen, signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log


class Fleet:
    def __init__(self, lemon, postgres, temporal, settings="", lost_after=30):
        self.lemon, self.postgres, self.temporal, self.workers = lemon, postgres, temporal, []
        self.exchange = lemon.root / "exchange.git"
        git(lemon.root, "init", "-q", "--bare", "-b", "main", self.exchange)
        self.settings = (
            f'{settings}\n[fleet]\ndatabase = "{new_database(postgres)}"\n'
            f'temporal = "{temporal.address}"\nexchange = "{self.exchange}"\n'
            f"lost_after = {lost_after}\n"
        )
        configure(lemon, self.settings)

    def __enter__(self):
        self.journal = Journal(self.lemon.home).__enter__()
        return self

    def __exit__(self, *_):
        self.journal.__exit__()
        for worker in self.workers:
            if worker.process.poll() is None:
                worker.crash()
            print(f"== {worker.name}\n{worker.log[-6000:]}")

    def hire(self, count, jobs=2):
        hired = [Worker(self, f"w{len(self.workers) + n}", jobs) for n in range(count)]
        self.workers += hired
        for one in hired:
            until(lambda one=one: "Working" in one.log or one.process.poll() is not None, 60, 0.1)
            assert one.process.poll() is None, one.log
        return hired

    def until(self, condition, seconds=120):
        def safely():
            with suppress(JournalError):
                return condition()

        return until(safely, seconds, every=0.2)

    def reaches(self, id, status, seconds=120):
        def stopped():
            return (run := self.journal.run(id)).status in (status, "done", "failed") and run

        assert (run := self.until(stopped, seconds)).status == status, run

    def processes(self, word):
        """Those of any worker with this word in their command lines."""
        found = []
        for process in (one for worker in self.workers for one in descendants(worker.process)):
            with suppress(psutil.NoSuchProcess):
                found += [process] * (word in " ".join(process.cmdline()))
        return found

    def git(self, *args):
        return git(self.exchange, *args)

    def refs_of(self, id):
        return self.git("for-each-ref", folder_of(id)).splitlines()


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
