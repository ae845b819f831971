"""Remotes on forges that graphlemon cannot work with. No test here makes a request."""

import pytest

from graphlemon.errors import BadInput
from graphlemon.forge.address import address_of
from graphlemon.settings import ForgeHost
from shop import FILES, TASK, script


@pytest.mark.parametrize(
    ("url", "product"),
    [
        ("git@gitlab.com:a/b.git", "GitLab"),
        ("https://me:secret@GitLab.com/group/sub/b.git", "GitLab"),
        ("ssh://git@gitlab-eu.corp.invalid:2222/a/b.git", "GitLab"),
        ("git@bitbucket.org:a/b.git", "Bitbucket"),
        ("https://bitbucket.corp.invalid/scm/~me/b.git", "Bitbucket"),
        ("https://me@dev.azure.com/a/My%20Project/_git/My%20Repo", "Azure DevOps"),
        ("git@ssh.dev.azure.com:v3/a/b/c", "Azure DevOps"),
        ("a@vs-ssh.visualstudio.com:v3/a/b/c", "Azure DevOps"),
        ("https://code.invalid/tfs/a/_git/b", "Azure DevOps"),
        ("https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/b", "AWS CodeCommit"),
        ("git@git.sr.ht:~a/b", "SourceHut"),
        ("https://go.googlesource.com/tools", "Gerrit"),
    ],
)
@pytest.mark.parametrize("forges", [{}, {"tea.invalid": ForgeHost(kind="gitea")}])
def test_another_forge_is_named_with_what_to_do_in_its_place(url, product, forges):
    with pytest.raises(BadInput, match=f"{product} is not supported.*--land branch") as refused:
        address_of(url, forges)
    assert "secret" not in str(refused.value)


@pytest.mark.parametrize(
    ("url", "forges", "kind"),
    [
        ("https://github.com/gitlab/bitbucket", {}, "github"),
        ("https://gitlab-fans.ghe.com/a/b", {}, "github"),
        ("https://codeberg.org/a/gitlab.com", {}, "gitea"),
        ("git@gitlab.invalid:a/b", {"gitlab.invalid": ForgeHost(kind="gitea")}, "gitea"),
    ],
)
def test_a_name_alone_does_not_refuse_a_supported_forge(url, forges, kind):
    assert address_of(url, forges).kind == kind


@pytest.mark.parametrize("options", [("--land", "pr"), ("--issue", "3")])
def test_the_task_is_refused_before_any_agent_is_asked(lemon, options):
    lemon.repository(FILES)
    lemon.git("remote", "add", "origin", "https://gitlab.invalid/a/b.git")
    ran = lemon("do", TASK, *options, *lemon.script(script()))
    assert (ran.code, lemon.requests()) == (2, []), ran
    assert "GitLab is not supported" in ran.stderr
    assert "GITEA_TOKEN" not in ran.stderr
