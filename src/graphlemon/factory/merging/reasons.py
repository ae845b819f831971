"""Why a branch was set aside, and the command that moves it on."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from graphlemon.factory.merging.combining import Resolution
from graphlemon.factory.merging.records import Queued, SetAside
from graphlemon.text import first_line, listed


@dataclass(frozen=True)
class Reasons:
    into: str
    exchange: str | None
    """A fleet's branches are there, and not in the user's repository."""

    def failing(self, one: Queued, objections: Sequence[str], side: str | None) -> SetAside:
        said = " ".join(first_line(each, 300) for each in objections)
        reason = f"Together with {self.into}, " + "\n".join(objections)
        command = ["graphlemon", "revise", one.id, f"Mend what fails now: {said}"]
        return self._made(one, reason, shlex.join(command), side, fails=True)

    def conflicted(self, one: Queued, found: Resolution, side: str | None) -> SetAside:
        where = f"It conflicts with {self.into} in {listed(found.files)}"
        switch, into = ["switch", one.branch], self._ref(self.into)
        if found.rewritten:
            reason = f"{where}, and {self.into} was rewritten under it."
            lines = [switch, ["rebase", "--onto", into, found.rewritten[:12]]]
        elif side:
            concerns = "\n".join(f"- {each.in_a_list()}" for each in found.concerns)
            reason = f"{where}. Read and mend an agent's resolution, on {side}:\n{concerns}"
            there = ["push", "origin", f"{self._ref(side)}:refs/heads/{one.branch}"]
            lines = [there if self.exchange else ["fetch", ".", f"{side}:{one.branch}"]]
        else:
            reason, lines = f"{where}: {found.error}", [switch, ["merge", into]]
        if self.exchange:
            reason += f"\nWork in a clone of {self.exchange}, and push the branch."
        command = " && ".join(shlex.join(["git", *line]) for line in lines)
        if side:
            command += f" && {shlex.join(['graphlemon', 'merge', one.id])}"
        return self._made(one, reason, command, side)

    def containing(self, one: Queued, others: Sequence[str]) -> SetAside:
        reason = f"It contains {listed(others)}, which must be mended first."
        return self._made(one, reason, shlex.join(["graphlemon", "merge", one.id]), None)

    def _ref(self, branch: str) -> str:
        return f"origin/{branch}" if self.exchange else branch

    def _made(
        self, one: Queued, reason: str, command: str, side: str | None, *, fails: bool = False
    ) -> SetAside:
        facts = one.model_dump(include={"id", "branch", "title", "tip"})
        return SetAside(
            **facts, into=self.into, reason=reason, command=command, side_branch=side, fails=fails
        )
