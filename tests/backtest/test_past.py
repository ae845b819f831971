"""What keeps later commits from a side, part by part."""

import asyncio
import io
import tarfile
import zipfile

import pytest

from backtest.histories import commit
from graphlemon.addresses import Address
from graphlemon.agents.protocol import Extensions
from graphlemon.factory.backtest.later_copies import Search, SolvedFile
from graphlemon.jobs import offline
from graphlemon.jobs.delivery import deliver
from graphlemon.jobs.job_folders import AccessGrant
from graphlemon.project.fetching import fetching_line
from graphlemon.project.steps import AGENT, Project, Step
from graphlemon.redaction import Secrets
from graphlemon.retention.private_repositories import drop
from graphlemon.runs.backtest.past import private_source
from graphlemon.workspace import Export, Identity, Repository, Store
from harness import contents, git, write_files

OLD = b"import decimal\n\n\ndef total(prices):\n    return sum(map(decimal.Decimal, prices))\n"
NEW = OLD.replace(b"    return", b"    if not prices:\n        return None\n    return")
SOLVED = SolvedFile.of("src/shop/prices.py", OLD, NEW)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sha256", "shallow", "partial", "linked", "submodule"])
def test_a_side_has_only_what_its_commit_reaches_and_delivers_without_the_user(
    lemon, monkeypatch, kind
):
    if kind == "sha256":
        lemon.git("init", "-q", "-b", "main", "--object-format=sha256")
    lemon.repository({"a.txt": "first\n"})
    if kind == "submodule":
        (inner := lemon.root / "inner").mkdir()
        git(inner, "init", "-q")
        git(inner, "commit", "-q", "--allow-empty", "-m", "Inner")
        lemon.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner))
    parent = commit(lemon, "Second", {"a.txt": "second\n"})
    lemon.git("tag", "v1")
    if kind == "submodule":
        git(lemon.folder / "inner", "commit", "-q", "--allow-empty", "-m", "the future")
    commit(lemon, "the future", {"a.txt": "the future\n"})
    lemon.git("tag", "-a", "-m", "the future", "v2")
    lemon.git("config", "uploadpack.allowFilter", "true")
    users, url = lemon.root / "copy", lemon.folder.as_uri()
    makes = {
        "shallow": ("clone", "-q", "--depth=2", url),
        "partial": ("clone", "-q", "--filter=blob:none", url),
        "linked": ("worktree", "add", "-q", "--detach"),
    }
    if kind in makes:
        lemon.git(*makes[kind], str(users))
    else:
        users = lemon.folder
    signing = "[commit]\ngpgSign = true\n[gpg]\nprogram = false\n"
    write_files(lemon.root, {"gitconfig": signing})
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(lemon.root / "gitconfig"))

    def files():  # Git touches a pack in which it finds an object that it was about to write.
        return {path: text for path, (_, text) in contents(users, lemon.folder).items()}

    async def side():
        for _ in range(2):
            private, source = await private_source(lemon.home, Repository(users), "b", "s", parent)
        store, author = Store(source.mirror), Identity(*source.author)
        work = await store.with_files(parent, {"b": "b"}, message="B", author=author, pin="s/b")
        await deliver(Export(private, store, parent, Secrets()), work, "s", "done")
        return private.root

    before = files()
    private = asyncio.run(side())
    assert git(private, "show", "done:b", "main:a.txt") == "bsecond"
    assert git(private, "tag") == "v1"
    everything = asyncio.run(
        Repository(private).git.output("cat-file", "--batch-all-objects", "--batch")
    )
    assert b"the future" not in everything
    assert (b"Inner" in everything) == (kind == "submodule")
    assert files() == before
    asyncio.run(drop(lemon.home, "b", "s"))
    assert not (private.exists())
    assert not ([*(lemon.home / "stores").iterdir()])


@pytest.mark.parametrize(
    ("content", "is_copy"),
    [
        (NEW, True),
        (NEW.replace(b"\n", b"\r\n") + b"def later():\n    pass\n", True),
        (OLD, False),
        (b"def cheapest(prices):\n    if not prices:\n        return None\n", False),
    ],
)
def test_a_copy_has_the_added_lines_and_is_the_same_file(content, is_copy):
    assert SOLVED.is_in(content) == is_copy


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, NEW)
    return content.getvalue()


def tarred(name):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(NEW)
        archive.addfile(member, io.BytesIO(NEW))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("other/_vendor/shop/prices.py", NEW, "{}"),
        ("shop-2.0-py3-none-any.whl", zipped("shop/prices.py"), "shop/prices.py in {}"),
        ("pip/http-v2/0a1b.body", zipped("shop/prices.py"), "shop/prices.py in {}"),
        ("npm/content-v2/0a1b", tarred("package/prices.js"), "package/prices.js in {}"),
        ("npm/content-v2/0a1b", tarred("package/prices.js")[:40], None),
        ("hidden/prices.py", NEW, None),
    ],
    ids=["vendored", "wheel", "pip", "npm", "cut", "hidden"],
)
def test_a_copy_is_found_vendored_or_packed(tmp_path, name, content, place):
    (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    found = Search([SOLVED]).under(tmp_path, {str(tmp_path / "hidden")}, is_cache=True)
    assert found == (place and place.format(file))


def test_of_the_named_hosts_only_this_machine_s_services_stay(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://localhost:3128")
    named = ["*", "github.com", "db.internal:5432", *(f"localhost:{x}" for x in (5432, 3128, 4873))]
    mirror = AccessGrant(reachable=(Address("localhost", 4873),))
    kept = offline.services_among(map(Address.parse, named), [mirror])
    assert kept == (Address("localhost", 5432),)


def test_hooks_and_servers_outside_the_sandbox_are_left_out():
    both = {"far": {"type": "http", "url": "https://example.invalid"}, "near": {"command": "x"}}
    given = {"mcpServers": both, "hooks": {"Stop": [{"hooks": [*both.values()]}]}}
    kept = offline.confined_only(Extensions.model_validate(given))
    assert [*kept.servers.values()] == kept.hooks["Stop"][0].hooks
    assert [*kept.servers] == ["near"]


@pytest.mark.parametrize(
    ("setup", "test", "source", "is_run"),
    [
        ("", "tox -e py", "tox.ini", True),
        ("uvx tox -e py --notest", "uvx tox -e py", "tox.ini", False),
        ("", "uv run pytest", "ci.yml", True),
        ("", "uv run pytest", AGENT, False),
        ("mvn dependency:go-offline", "bash ./mvnw -B test", "pom.xml", True),
        ("cargo fetch", "cargo test", "Cargo.toml", False),
        ("npm ci", "npx --no-install eslint .", "package.json", False),
        ("pip install -e .", "pytest -c tox.ini", "tox.ini", False),
    ],
)
def test_only_the_project_s_own_commands_that_download_run_online(setup, test, source, is_run):
    steps = Step(role="setup", line=setup, source="x"), Step(role="test", line=test, source=source)
    assert fetching_line(Project(steps=steps)) == (test if is_run else "")
