import pytest

from forge.gitea_server import running_gitea
from forge.github_server import TOKEN, running_github
from serving import configure


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def gitea(gitea_server, clean_environment, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", gitea_server.tokens["writer"])
    return gitea_server


@pytest.fixture
def github(lemon, monkeypatch):
    """As GitHub Enterprise, so that the home's settings can lead to it."""
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    with running_github() as server:
        configure(lemon, f'forges."127.0.0.1" = {{kind = "github", api = "{server.url}/api/v3"}}\n')
        yield server
