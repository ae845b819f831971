"""Remotes' URLs, and Markdown in and out."""

import pytest

from graphlemon.errors import BadInput
from graphlemon.forge.address import address_of
from graphlemon.forge.markdown import as_shown, with_report
from graphlemon.settings import ForgeHost, load_settings
from harness import write_files

FORGES = {
    "code.invalid": ForgeHost(kind="github"),
    "work": ForgeHost(kind="github", api="https://api.github.com"),
}


@pytest.mark.parametrize(
    ("url", "api", "variable"),
    [
        ("git@github.com:a/b.git", "https://api.github.com", "GH_TOKEN"),
        ("ssh://git@ssh.github.com:443/a/b", "https://api.github.com", "GH_TOKEN"),
        ("https://me:secret@GitHub.com/a/b/", "https://api.github.com", "GH_TOKEN"),
        ("work:a/b.git", "https://api.github.com", "GH_TOKEN"),
        ("https://acme.ghe.com/a/b", "https://api.acme.ghe.com", "GH_TOKEN"),
        ("ssh://git@code.invalid:22/a/b", "https://code.invalid/api/v3", "GH_ENTERPRISE_TOKEN"),
        ("http://[::1]:3000/git/a/b.git", "http://[::1]:3000/git/api/v1", "GITEA_TOKEN"),
        ("https://github.com.invalid/a/b", "https://github.com.invalid/api/v1", "GITEA_TOKEN"),
    ],
)
def test_a_remote_leads_to_its_api_and_to_the_token_for_it(url, api, variable):
    address = address_of(url, FORGES)
    assert (address.api, address.repository, address.variable) == (api, "a/b", variable)


@pytest.mark.parametrize(
    "url", ["/srv/a/b.git", "https://me:secret@tea.invalid/a/..", "https://me:secret@x.invalid/a/b"]
)
def test_any_other_remote_is_refused_without_being_quoted(url):
    with pytest.raises(BadInput) as refused:
        address_of(url, {"tea.invalid": ForgeHost(kind="gitea")})
    assert "secret" not in str(refused.value)


def test_a_repository_cannot_say_where_tokens_go(tmp_path):
    write_files(tmp_path, {".graphlemon/config.toml": 'forges."x.invalid".kind = "github"'})
    with pytest.raises(BadInput, match="says where your tokens go"):
        load_settings(tmp_path / "home", tmp_path, {})


def test_an_issue_loses_what_its_page_hides_and_keeps_its_code():
    assert as_shown("a<!-- x\r\ny -->b\U000e0041\r\n<!-- to the end\n\nz") == "ab\n"
    shown = "`<!-- a -->`\n```html\n<!-- b -->\n```\nIt fails on <!-- in a title.\n"
    assert as_shown(shown) == shown


def test_a_report_is_renewed_in_place_and_cannot_end_its_own_section():
    first = with_report("", "t", "Old <!-- /graphlemon t --> words", closes=3)
    assert with_report(f"Mine.\n\n{first}\n\nAlso mine.", "t", "New", closes=3) == (
        "Mine.\n\nCloses #3\n\n<!-- graphlemon t -->\n\nNew\n\n<!-- /graphlemon t -->\n\nAlso mine."
    )
