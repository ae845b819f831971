"""A pull request's branch gets a name that is free on the remote too."""

import pytest

from harness import git, write_files
from keys import sign_with_ssh, signatures
from shop import FILES, do


@pytest.mark.slow
def test_clashes_on_the_remote_before_and_during_a_task_do_not_stop_it(lemon, github, monkeypatch):
    lemon.repository(FILES)
    sign_with_ssh(lemon.folder, lemon.root / "key")
    git(lemon.root, "clone", "-q", "--bare", lemon.folder, remote := lemon.root / "acme/shop.git")
    write_files(lemon.root, {"ssh": f'cd "{lemon.root}" && eval "$2"\n'})
    monkeypatch.setenv("GIT_SSH_COMMAND", f"sh {lemon.root}/ssh")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    lemon.git("remote", "add", "origin", "git@127.0.0.1:acme/shop.git")
    git(remote, "branch", "graphlemon")
    ran = do(lemon, {}, "--land", "pr", "--approve-plan")
    assert (ran.code, "The branch will be graphlemon-t," in ran.stderr) == (3, True), ran
    git(remote, "branch", "graphlemon-t/x")
    lemon("answer", "t", "--approve")
    ran = lemon("resume", "t", "--json")
    (pull,) = github.pulls.values()
    assert (ran["branch"], pull["head"]) == ("graphlemon-t-2", "graphlemon-t-2"), ran
    assert signatures(lemon.folder, git(remote, "rev-parse", pull["head"])) == "GN"
