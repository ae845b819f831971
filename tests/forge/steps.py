"""What several of these tests do."""

import asyncio

from graphlemon.forge.address import address_of
from graphlemon.forge.connection import connect
from graphlemon.settings import ForgeHost
from harness import write_files
from shop import FILES
from watching import until


def clone_of(lemon, hosted, files=None):
    """The shop, pushed. Its remote carries no password, so git needs the token."""
    lemon.repository(FILES | (files or {}))
    lemon.git("remote", "add", "origin", hosted.url)
    lemon.git("push", "-q", hosted.url_for("owner"), "main")
    until(lambda: not hosted.ask("owner", "GET", "")["empty"], 120, every=0.1)


def over_ssh(lemon, monkeypatch):
    """git@127.0.0.1:NAME is then a folder of the test's. Gives the file that logs each call."""
    write_files(lemon.root, {"ssh": f'cd "{lemon.root}" && echo "$2" >> ssh.log && eval "$2"\n'})
    monkeypatch.setenv("GIT_SSH_COMMAND", f"sh {lemon.root}/ssh")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    return lemon.root / "ssh.log"


def on_forge(url, action, kind="gitea", cache=None):
    async def act():
        async with connect(address_of(url, {"127.0.0.1": ForgeHost(kind=kind)}), cache) as forge:
            return await action(forge)

    return asyncio.run(act())


def on_github(github, action, cache=None):
    return on_forge(f"{github.url}/acme/shop.git", action, "github", cache)


def files_holding(secret, *folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert any(file.name == "journal.db" for file in files)
    return [file for file in files if secret.encode() in file.read_bytes()]
