"""Factory tasks through `graphlemon serve` and the real agent binary, through a bad night.

    .venv/bin/python benchmarks/soak.py [--tasks 300] [--kills 300] [--seed 0]

It prints a Markdown table, and exits with 1 if a check fails. The model is scripted, on loopback.
The seed fixes the troubles and when kills are due; what each kill hits depends on the machine.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from soaking.checks import CHECKS
from soaking.model import TroubledApi
from soaking.night import Night
from soaking.service import Service, environment
from soaking.tasks import Task

from graphlemon.agents.scripted import server
from graphlemon.journal import ENDED, Journal

_CALM_SHARE = 0.1
_KILLS_PER = {"sleep": 50, "deletion": 15, "rewording": 3}
_LONGEST_STANDSTILL_SECONDS = 400
_AGENTS_AFTER_THE_KILLS = 3


class Soak:
    def __init__(self, root, tasks, kills, seed, timeout):
        self.root, self.home = root, root / "state"
        self.tasks = [Task(number, root) for number in range(tasks)]
        self.calm_tasks, self.wanted_kills = max(1, round(tasks * _CALM_SHARE)), kills
        self.service, self.readings, self.exit_code = Service(root), [], None
        self.night, self._unwanted = Night(self.home, self.service, timeout + 2), Task(10**4, root)
        self._api = TroubledApi(self.tasks, seed, self._unwanted, seconds_of_pings=timeout + 4)
        self.calls, self.dealt, self._rng = self._api.calls, self._api.dealt, random.Random(seed)
        self.home.mkdir()
        (self.home / "config.toml").write_text(
            f"idle_timeout = {timeout}\ntest_timeout = {timeout}\n"
        )

    def play(self):
        stormy, calm = self.tasks[: -self.calm_tasks], self.tasks[-self.calm_tasks :]
        with (
            self._api,
            patch.dict(os.environ, environment(self.root, self._api.url), clear=True),
            patch.object(server, "_stream", self._api.events),
            Journal(self.home) as self._journal,
        ):
            self.night.stop_a_foreground_run(self._unwanted, lambda: self.calls)
            for task in stormy:
                task.submit()
            try:
                self.service.start()
                self._storm(sum(len(task.script().nodes) for task in stormy))
                self._wait(self._is_at_rest)
                self.readings.append(self.service.at_rest())
                for task in calm:
                    task.submit()
                self._wait(self._is_at_rest)
                self.readings.append(self.service.at_rest())
            finally:
                self.exit_code = self.service.stop()

    def _storm(self, agents):
        """Kills are due by progress, so that they fall all through the work on any machine."""
        last = max(1, agents - _AGENTS_AFTER_THE_KILLS)

        def pause(seconds):
            """Near the end there is none, or the work might finish before the last kills."""
            end = time.monotonic() + seconds
            self._wait(lambda: time.monotonic() >= end or self._agents_called() >= last, every=0.02)

        for due in sorted(self._rng.randrange(last) for _ in range(self.wanted_kills)):
            self._wait(lambda: self._agents_called() >= due)  # noqa: B023
            pause(2 * self._rng.random() ** 2)
            if self._is_at_rest():
                return
            if self.service.kills % _KILLS_PER["sleep"] == 1:
                self.night.sleep()
                pause(3 * self._rng.random())
            if self.service.kills % _KILLS_PER["deletion"] == 2:
                self.night.delete_worktrees()
                pause(3 * self._rng.random())
            self.service.kill(with_runs=self.service.kills % 2 == 0)
            if self.service.kills % _KILLS_PER["rewording"] == 1:
                self.service.outwait_the_doomed()
                self.night.reword(self.tasks[int(self._latest_run()[1:])].repository)
            self.service.start()
            ended = sum(run.status in ENDED for run in self._journal.runs())
            print(f"Kill {self.service.kills}; {ended} tasks have ended", file=sys.stderr)

    def _agents_called(self):
        return len({(one.run_id, one.path) for one in self.calls})

    def _latest_run(self):
        ours = (one.run_id for one in reversed(self.calls) if one.run_id != self._unwanted.id)
        return next(ours, self.tasks[0].id)

    def _is_at_rest(self):
        entries = self._journal.queue.entries()
        return all(one.status == "waiting" and not one.parked for one in entries)

    def _wait(self, condition, every=0.2):
        """Gives up when nothing more can happen, and leaves it to the checks to say why."""
        began = time.time()
        while not (condition() or self._is_at_rest()):
            self.service.watch()
            latest = max(began, self.calls[-1].at) if self.calls else began
            if time.time() - latest > _LONGEST_STANDSTILL_SECONDS:
                raise TimeoutError(f"The work stands still. See {self.service.log}")
            time.sleep(every)


def report(soak):
    """Prints the table, and gives the exit code."""
    print("| Check | Result |", "|---|---|", sep="\n")
    problems = []
    for name, check in CHECKS.items():
        figures, wrong = check(soak)
        print(f"| {name} | {'**Failed.** ' * bool(wrong)}{figures} |")
        problems += wrong
    print("", *problems, sep="\n")
    return 1 if problems else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", type=int, default=300)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=20, help="seconds, for agents and tests")
    options = parser.parse_args()
    if options.tasks < 2:
        parser.error("--tasks must be at least 2: one for the kills, and one for the calm.")
    root, began = Path(tempfile.mkdtemp(prefix="soak-")).resolve(), time.monotonic()
    print(f"Working in {root}, which is kept if a check fails", file=sys.stderr)
    soak = Soak(root, **vars(options))
    soak.play()
    code = report(soak)
    print(f"{(time.monotonic() - began) / 60:.1f} minutes on {os.cpu_count()} cores")
    if not code:
        shutil.rmtree(root)
    return code


if __name__ == "__main__":
    sys.exit(main())
