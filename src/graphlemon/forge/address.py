"""From a remote's URL to its forge, which decides where a token may go."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote, urlsplit

from graphlemon.errors import BadInput
from graphlemon.settings import FORGE_TOKENS, ForgeHost

_API_PATHS = {"github": "/api/v3", "gitea": "/api/v1"}
_RUN_BY_GITHUB = re.compile(r"(?:www\.|ssh\.)?(github\.com)|([a-z0-9-]+\.ghe\.com)")
_SCP = re.compile(r"((?:[^/]*@)?(?:\[[^/]+\]|[^/:]+)):(?!//)(.+)")
# By "HOST/PATH". Companies tend to name a server of their own after the product.
_UNSUPPORTED = {
    "GitLab": r"[^/]*gitlab|(salsa\.debian\.org|invent\.kde\.org|framagit\.org|jihulab\.com)/",
    "Bitbucket": r"[^/]*bitbucket",
    "Azure DevOps": r"([^/]*\.)?(dev\.azure|visualstudio)\.com/|.*/_git/[^/]+/?$",
    "AWS CodeCommit": r"git-codecommit[.-]",
    "Google Cloud's git service": r"(source\.developers\.google\.com|[^/]*\.sourcemanager\.dev)/",
    "Gerrit": r"[^/]*(gerrit|\.googlesource\.com/)",
    "SourceHut": r"git\.sr\.ht/",
    "SourceForge": r"git\.code\.(sf|sourceforge)\.net/",
    "Launchpad": r"git\.launchpad\.net/",
    "Gitee": r"gitee\.com/",
}
WITHOUT_A_FORGE = (
    "Use --land branch, then push the branch and open its pull request yourself. In place of "
    "--issue, give the issue's text as the task."
)


@dataclass(frozen=True)
class Address:
    kind: Literal["github", "gitea"]
    host: str
    api: str
    repository: str
    """It is written as `owner/name`."""
    guessed: bool = False
    """Whether nothing says what runs on this host, so that it must show itself to be Gitea."""

    @property
    def clone_url(self) -> str:
        """It is made from the API's address, so that git shows the token to no other server."""
        server_url = self.api.removesuffix(_API_PATHS[self.kind])
        if server_url == self.api and self.kind == "github":
            server_url = server_url.replace("://api.", "://", 1)
        return f"{server_url}/{self.repository}.git"

    @property
    def variable(self) -> str:
        is_enterprise = self.api.endswith(_API_PATHS["github"])
        names = FORGE_TOKENS["enterprise" if is_enterprise else self.kind]
        return next((name for name in names if os.environ.get(name, "").strip()), names[0])

    def token(self) -> str:
        token = os.environ.get(self.variable, "").strip()
        if not token:
            fix = f" If it is not Gitea: {how_to_name(self.host)}" if self.guessed else ""
            raise BadInput(f"There is no token for {self.host}. Set {self.variable}.{fix}")
        if not re.fullmatch(r"[!-~]+", token):
            raise BadInput(f"{self.variable} holds spaces or other stray characters. Set it again.")
        return token


def address_of(url: str, forges: Mapping[str, ForgeHost]) -> Address:
    """No message quotes `url`, which may hold a password."""
    scp = _SCP.fullmatch(url)
    try:
        parts = urlsplit(f"ssh://{scp[1]}/{scp[2]}" if scp else url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    not_a_forge = "its URL is not that of a forge, such as https://HOST/OWNER/NAME.git."
    if not host:
        raise BadInput(f"{not_a_forge} {WITHOUT_A_FORGE}")
    server = parts.netloc.rpartition("@")[2].lower()
    named = {key.lower(): forge for key, forge in forges.items()}
    forge, own = named.get(server) or named.get(host), _RUN_BY_GITHUB.fullmatch(host)
    if not (forge or own):
        _refuse_unsupported(host, parts.path)

    names = [name for name in parts.path.split("/") if name]
    if len(names) < 2:
        raise BadInput(not_a_forge)
    *prefix, owner, name = names
    repository = unquote(f"{owner}/{name.removesuffix('.git')}")
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", repository, re.ASCII):
        raise BadInput("its URL does not end in OWNER/NAME. Mend it with `git remote set-url`.")

    if own and not (forge and forge.api):
        return Address("github", host, f"https://api.{own[1] or own[2]}", repository)
    if not forge and any(one.kind == "gitea" for one in forges.values()):
        raise BadInput(f"{host} is not one of your forges. {how_to_name(host)}")
    if parts.scheme in ("http", "https"):
        server_url = "/".join([f"{parts.scheme}://{server}", *prefix])
    else:  # An ssh port and path say nothing of the web server's.
        server_url = f"https://[{host}]" if ":" in host else f"https://{host}"
    kind = forge.kind if forge else "gitea"
    api = forge.api.rstrip("/") if forge and forge.api else server_url + _API_PATHS[kind]
    return Address(kind, host, api, repository, guessed=forge is None)


def _refuse_unsupported(host: str, path: str) -> None:
    for product, pattern in _UNSUPPORTED.items():
        if re.match(pattern, host + path):
            raise BadInput(
                f"{product} is not supported, only GitHub and Gitea. {WITHOUT_A_FORGE} If {host} "
                "does run one of those two, name it under [forges] in the home's config.toml."
            )


def how_to_name(host: str) -> str:
    return (
        f'Add forges."{host}" = {{kind = "github"}} to config.toml in graphlemon\'s home, '
        'or {kind = "gitea"}, with api = "URL" if its API is elsewhere. '
        f"Other forges are not supported. {WITHOUT_A_FORGE}"
    )
