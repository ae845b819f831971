"""What reaches the user's repository: filtered and signed by their git, and with no secret."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from graphlemon.errors import BadInput, Fault
from graphlemon.jobs.delivery import deliver, exported
from graphlemon.redaction import Secrets
from graphlemon.workspace import (
    CannotCommit,
    Export,
    InTheWay,
    Refused,
    Repository,
    exchange,
    filters,
    signing,
)
from graphlemon.workspace.branch_names import free_name
from graphlemon.workspace.fleet_repository import FleetRepository
from keys import (
    CRYPT,
    configure,
    encrypt,
    every_object,
    run,
    sign_with_gpg,
    sign_with_ssh,
    sign_with_x509,
    signatures,
)

KEY = "sk-live-4f9a1c7e2b8d"
CLEAR = "the combination is 1234\n"


async def worked(project, *steps):
    """An export, and the last of a commit for each step."""
    store, commit = await project.mirror()
    repository = Repository(project.root)
    repository = replace(repository, committer=await repository.identity("COMMITTER"))
    export = Export(repository, store, commit, Secrets([KEY]))
    for files in steps:
        commit = await project.work(store, commit, files)
    return export, commit


async def delivered(project, *steps):
    export, commit = await worked(project, *steps)
    assert await export.objections(commit) == []
    return await deliver(export, commit, "run", "graphlemon/run")


async def refusal(project, *steps, error=Refused):
    export, commit = await worked(project, *steps)
    before = project.fingerprint()
    with pytest.raises(error) as refused:
        await deliver(export, commit, "run", "graphlemon/run")
    assert project.fingerprint() == before
    # A fixer hears of what it can mend, and only of that.
    objections = await export.objections(commit)
    assert objections == (str(refused.value).splitlines()[1:] if error is Refused else [])
    return str(refused.value)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({".env.backup": f"API_KEY={KEY}\n"}, ".env.backup"),
        ({"a.txt": f"a\nurl = 'https://x/?key={KEY}'\n"}, "a.txt"),
        ({"dump.bin": f"\0\1{KEY}\0"}, "dump.bin"),
        ({f"cache/{KEY}.json": "{}"}, "cache/[hidden].json"),
        ({".gitattributes": "*.bin filter=lfs -text\n", "big.bin": KEY}, "big.bin"),
    ],
)
async def test_a_known_secret_is_refused_by_its_file_and_never_shown(project, files, named):
    said = await refusal(project, files)
    assert f"\n{named} holds a secret" in said
    assert KEY not in said


async def test_a_value_that_the_base_holds_is_no_leak_and_hides_no_other(project):
    project.commit({".env.example": f"API_KEY={KEY}\n"})
    export, commit = await worked(project, {"README": KEY, "other": "a-second-secret"})
    assert await export.objections(commit) == []
    [said] = await replace(export, secrets=Secrets([KEY, "a-second-secret"])).objections(commit)
    assert said.startswith("other holds")


async def test_code_may_hold_the_frame_of_a_key_and_a_local_address(project):
    frame, address = "-----BEGIN PRIVATE KEY-----", "http://localhost:3000"
    export, commit = await worked(project, {"code": f"{frame} {address}", "key": KEY})
    [said] = await replace(export, secrets=Secrets([f"{frame}\n{KEY}", address])).objections(commit)
    assert said.startswith("key holds")


@pytest.mark.parametrize(
    ("address", "is_secret"),
    [
        ("https://accounts.example.com/oauth2/v1/token", False),
        ("https://hooks.example.com/services/T01/B02/x9Kq27LmPz", True),
        ("https://en4k2x9q7a1b.example.net", True),
        ("https://example.com/hook?key=open", True),
    ],
)
async def test_an_address_of_plain_words_is_no_secret(project, address, is_secret):
    export, commit = await worked(project, {".env.example": f"AUTH_URL={address}\n"})
    assert bool(await replace(export, secrets=Secrets([address])).objections(commit)) == is_secret


@pytest.mark.parametrize(
    ("content", "is_secret"),
    [
        ("STRIPE=sk_live_4f9a1c7e2b8d\n", True),
        ("DB_PASSWORD=hunter2abc\n", True),
        ("\0a key store", True),
        ("DEBUG=true\nPORT=3000\n", False),
    ],
)
async def test_a_whole_copy_of_a_copy_file_is_refused_whatever_its_names(
    project, content, is_secret
):
    export, commit = await worked(project, {"backup": content, "other": "PORT=1\n"})
    project.write({".env": content})
    export = replace(export, repository=replace(export.repository, copied=(".env", "src", "gone")))
    found = [said.split()[0] for said in await export.objections(commit)]
    assert found == ["backup"] * is_secret


async def test_a_secret_that_was_taken_out_is_not_in_the_delivered_history(project):
    branch, _ = await delivered(project, {"x": KEY, "y": "1"}, {"x": None, "z": "2"})
    assert project.git("diff", "--name-only", "main", branch).split() == ["y", "z"]
    assert project.git("rev-parse", f"{branch}~1") == project.git("rev-parse", "main")
    assert KEY.encode() not in every_object(project.root)


async def test_a_secret_in_a_message_is_hidden(project):
    export, work = await worked(project, {"n": "1"})
    commit = await export.store.squash(
        work, export.start, message=f"Use {KEY}", author=project.author, pin="run/tidy"
    )
    branch, _ = await deliver(export, commit, "run", "result")
    assert project.git("log", "-1", "--format=%s", branch) == "Use [hidden]"


async def test_a_fleet_sends_no_known_secret_to_its_exchange(project, tmp_path):
    project.git("clone", "--bare", ".", url := tmp_path / "exchange.git")
    store, base = await project.mirror()
    exchange.join(store.path, str(url))
    exchange.withhold("guarded", Secrets([KEY]))
    how = {"message": "Work", "author": project.author, "pin": "guarded/node"}
    honest = await store.with_files(base, {"n": "1"}, **how)
    with pytest.raises(Fault, match="x holds a secret"):
        await store.with_files(honest, {"x": KEY}, **how)
    assert project.git("show", f"{honest}:n", cwd=url) == "1"
    assert KEY.encode() not in every_object(url)


@pytest.fixture
def vault(project):
    encrypt(project.root)
    project.commit(CRYPT | {"vault/old": "an old secret\n"})
    return project


def decrypted(project, branch, path):
    assert CLEAR.encode() not in every_object(project.root)
    return project.git("cat-file", "--filters", f"{branch}:{path}") + "\n"


def stored(project):
    return project.git("show", "main:vault/old") + "\n"


@pytest.mark.parametrize("required", ["true", "false"])
async def test_new_and_replaced_files_go_through_the_users_filter(vault, required):
    vault.git("config", "filter.crypt.required", required)
    first = {"vault/new": CLEAR, "vault/old": CLEAR, "vault/key": KEY}
    branch, _ = await delivered(vault, first, {"plain": "1"})
    assert [decrypted(vault, branch, f"vault/{name}") for name in ("new", "old")] == [CLEAR] * 2
    assert vault.git("show", f"{branch}:plain") == "1"
    assert KEY.encode() not in every_object(vault.root)


async def test_a_salted_file_is_the_same_in_each_commit_and_on_a_redo(vault):
    export, work = await worked(vault, {"vault/new": CLEAR}, {"plain": "1"})
    branch, commit = await deliver(export, work, "run", "result")
    assert vault.git("diff", "--name-only", f"{branch}~1", branch) == "plain"
    assert await deliver(export, work, "run", "result") == (branch, commit)


@pytest.mark.parametrize("place", [".git/info/attributes", "../shared", "sub/.gitattributes"])
async def test_a_rule_counts_wherever_the_users_git_reads_it(vault, place):
    vault.git("config", "core.attributesFile", vault.root / "../shared")
    vault.write({place: "*.pin filter=crypt\n"})
    branch, _ = await delivered(vault, {"sub/my.pin": CLEAR})
    assert decrypted(vault, branch, "sub/my.pin") == CLEAR


async def test_a_rule_counts_that_the_work_adds_or_that_the_checkout_lacks(vault):
    rules = CRYPT[".gitattributes"] + "*.pin filter=crypt\n"
    export, work = await worked(vault, {".gitattributes": rules, "a.pin": CLEAR, "vault/b": CLEAR})
    vault.write({".gitattributes": None})
    vault.git("rm", "--cached", ".gitattributes")
    branch, _ = await deliver(export, work, "run", "result")
    vault.write({".gitattributes": rules})
    assert [decrypted(vault, branch, path) for path in ("a.pin", "vault/b")] == [CLEAR] * 2


PROCESS = """\
import sys
def read():
    while size := int(sys.stdin.buffer.read(4) or sys.exit(), 16):
        yield sys.stdin.buffer.read(size - 4)
def say(*lines):
    sys.stdout.buffer.write(b"".join(b"%04x" % (len(one) + 4) + one for one in lines) + b"0000")
    sys.stdout.flush()
list(read()), say(b"git-filter-server", b"version=2")
list(read()), say(b"capability=clean")
while list(read()):
    text = b"".join(read())
    say(b"status=success"), say(text.hex().encode()), say()
"""


async def test_a_long_running_filter_process_is_run_too(project):
    project.commit({".gitattributes": "*.pin filter=hex\n", "filter.py": PROCESS})
    project.git("config", "filter.hex.process", f"{sys.executable} filter.py")
    branch, _ = await delivered(project, {"a.pin": CLEAR})
    assert project.git("show", f"{branch}:a.pin") == CLEAR.encode().hex()


async def test_a_moved_cipher_text_is_not_encrypted_twice_and_one_may_be_deleted(vault):
    branch, _ = await delivered(vault, {"vault/old": None, "vault/moved": stored(vault)})
    assert decrypted(vault, branch, "vault/moved") == "an old secret\n"


async def test_an_edit_of_a_cipher_text_is_refused(vault):
    said = await refusal(vault, {"vault/old": stored(vault) + CLEAR})
    assert "vault/old is the output of the git filter 'crypt'" in said


async def test_a_file_under_a_filter_that_only_tidies_can_be_edited(project):
    project.git("config", "filter.trim.clean", "sed 's/ *$//'")
    project.commit({".gitattributes": "*.md filter=trim\n", "a.md": "The first line.\n"})
    branch, _ = await delivered(project, {"a.md": "The first line.\nMore.  \nEnd.\n"})
    assert project.git("show", f"{branch}:a.md") == "The first line.\nMore.\nEnd."


@pytest.mark.parametrize(
    "rules",
    [
        {".gitattributes": None},
        {".gitattributes": "vault/** filter=lfs\n"},
        {"vault/.gitattributes": "new -filter\n"},
    ],
)
async def test_work_cannot_take_its_file_from_a_filter(vault, rules):
    export, commit = await worked(vault, rules | {"vault/new": CLEAR})
    with pytest.raises(Refused, match="vault/new must go through the git filter 'crypt'"):
        await exported(export, commit, "run")
    assert await export.objections(commit, may_change=list(rules))


async def test_only_a_plan_that_says_so_lets_a_rule_go(vault):
    export, commit = await worked(vault, {".gitattributes": "*.png binary\n"})
    assert "vault/old must go through" in (await export.objections(commit))[0]
    assert await export.objections(commit, may_change=[".gitattributes"]) == []


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (("filter.crypt.clean", "echo no key >&2; false"), "no key"),
        (("--remove-section", "filter.crypt"), "git settings do not define it"),
    ],
)
async def test_a_filter_that_fails_or_is_not_defined_stops_only_its_own_files(vault, setting, said):
    vault.git("config", *setting)
    assert said in await refusal(vault, {"vault/new": CLEAR}, error=CannotCommit)
    assert await delivered(vault, {"plain": "1"})


async def test_an_agents_edit_of_the_filters_script_is_never_run(vault, tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w')\nprint(input())\n"
    export, work = await worked(vault, {"tools/cipher.py": script, "vault/new": CLEAR})
    branch, commit = await deliver(export, work, "run", "result")
    assert decrypted(vault, branch, "vault/new") == CLEAR
    with pytest.raises(InTheWay, match=r"changes tools/cipher\.py, which your git runs"):
        await export.repository.advance(export.store, commit, "main", export.start)
    assert not (tmp_path / "ran").exists()

    export, work = await worked(vault, {"tools/cipher.pyi": "", "vault/new": CLEAR})
    commit = await exported(export, work, "run")
    assert await export.repository.advance(export.store, commit, "main", export.start)
    assert (vault.root / "vault/new").read_text() == CLEAR


async def test_a_filters_programs_include_the_scripts_that_its_script_names(project):
    project.commit(
        {"bin/run.sh": ". bin/keys.sh; python -m lib.crypt # See README.md", "bin/keys.sh": ""}
    )
    project.commit({"lib/crypt.py": "import rounds\n", "lib/rounds.py": ""})
    project.git("config", "filter.x.smudge", '"$(git rev-parse --show-toplevel)"/bin/run.sh %f')
    run_by_git = ["bin/run.sh", "bin/keys.sh", "lib/crypt.py", "lib/rounds.py"]
    others = ["README.md", "bin/other.sh", "src/rounds.py", "a.txt"]
    found = await filters.programs_among(Repository(project.root).git, run_by_git + others)
    assert found == run_by_git


@pytest.fixture
def gnupg(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # Short enough for a socket's path.
        monkeypatch.setenv("GNUPGHOME", folder)
        yield Path(folder)
        run("gpgconf", "--kill", "all")


@pytest.mark.parametrize("kind", ["ssh", "openpgp", "x509"])
async def test_each_commit_is_signed_once_as_the_users_git_would(project, tmp_path, gnupg, kind):
    {
        "ssh": lambda: sign_with_ssh(project.root, tmp_path / "key"),
        "openpgp": lambda: sign_with_gpg(project.root),
        "x509": lambda: sign_with_x509(project.root, gnupg),
    }[kind]()
    export, work = await worked(project, {"n": "1"}, {"n": "2"})
    assert await signing.rehearse(export.repository, export.store)
    branch, commit = await deliver(export, work, "run", "result")
    assert signatures(project.root, branch) == "GGN"
    assert await export.store.tree(commit) == await export.store.tree(work)
    project.git("config", "gpg.program", "false")
    project.git("config", f"gpg.{kind}.program", "false")
    assert await deliver(export, work, "run", "result") == (branch, commit)


@pytest.mark.parametrize("trouble", ["no key", "ssh passphrase", "gpg passphrase", "hang"])
async def test_signing_that_needs_a_person_is_found_out(
    project, tmp_path, gnupg, monkeypatch, trouble
):
    if trouble == "gpg passphrase":
        sign_with_gpg(project.root, "a passphrase")
    else:
        sign_with_ssh(project.root, tmp_path / "key", "pass" * (trouble == "ssh passphrase") * 2)
    if trouble == "no key":
        (tmp_path / "key").unlink()
    if trouble == "hang":
        project.write({"../hang": "#!/bin/sh\nsleep 600\n"})
        (tmp_path / "hang").chmod(0o755)
        project.git("config", "gpg.ssh.program", tmp_path / "hang")
        monkeypatch.setattr(signing, "SECONDS", 0.2)
    export, _ = await worked(project)
    with pytest.raises(CannotCommit, match="cannot sign unattended"):
        await signing.rehearse(export.repository, export.store)
    assert "user.signingKey" in await refusal(project, {"n": "1"}, error=CannotCommit)


async def test_a_worker_signs_with_its_own_key_for_a_user_who_signs(project, tmp_path):
    project.git("clone", "--bare", ".", url := tmp_path / "exchange.git")
    export, work = await worked(project, {"n": "1"})
    stand_in, _ = await FleetRepository.made(project.home, str(url), None, like=work)
    export = replace(export, repository=replace(stand_in, signed=True))
    project.git("config", "--global", "gpg.format", "ssh")
    with pytest.raises(CannotCommit):
        await signing.rehearse(export.repository, export.store)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    project.git("config", "--global", "user.signingKey", tmp_path / "key")
    project.git("branch", "graphlemon", "main", cwd=url)
    branch, _ = await deliver(export, work, "run", "graphlemon/run")
    assert branch == "graphlemon-run"
    assert "SSH SIGNATURE" in project.git("cat-file", "commit", branch, cwd=url)


async def test_the_committer_is_the_one_that_the_users_git_names(project, monkeypatch):
    configure(project.root, {"user.name": "Ada", "committer.email": "desk@example.com"})
    monkeypatch.setenv("GIT_COMMITTER_NAME", "Désk")
    branch, _ = await delivered(project, {"n": "1"})
    people = project.git("log", "-1", "--format=%an, %cn <%ce>", branch)
    assert people == "Test Author, Désk <desk@example.com>"


@pytest.mark.parametrize(
    ("refs", "name"),
    [
        (["heads/graphlemon/tt", "heads/graphlemons", "tags/graphlemon"], "graphlemon/t"),
        (["heads/graphlemon"], "graphlemon-t"),
        (["heads/graphlemon/t/x"], "graphlemon-t"),
        (["tags/graphlemon/t"], "graphlemon-t"),
        (["remotes/graphlemon/t"], "graphlemon-t"),
        (["heads/graphlemon", "tags/graphlemon-t", "heads/graphlemon-t-2/x"], "graphlemon-t-3"),
    ],
)
def test_a_name_that_would_clash_or_be_ambiguous_is_not_chosen(refs, name):
    assert free_name("graphlemon/t", [f"refs/{ref}" for ref in refs]) == name


async def test_a_renamed_branch_is_found_again_whatever_happens_meanwhile(project):
    project.git("branch", "graphlemon/t-round1")
    export, first = await worked(project, {"n": "1"})
    second = await project.work(export.store, first, {"n": "2"})

    async def put(commit):
        return (await deliver(export, commit, "t", "graphlemon/t-round1"))[0]

    # As after a kill between moving the branch and recording it.
    await export.repository.deliver(
        export.store, await exported(export, first, "t"), "graphlemon-t-round1"
    )
    assert await put(first) == "graphlemon-t-round1"
    assert project.git("rev-parse", "graphlemon/t-round1") == export.start
    project.git("branch", "-D", "graphlemon/t-round1")
    assert await put(second) == "graphlemon-t-round1"
    project.git("switch", "graphlemon-t-round1")
    theirs = project.commit({"n": "3"})
    assert await put(second) == "graphlemon-t-round1"
    assert project.git("branch", "--format=%(objectname)", "--list", "graphlemon*") == theirs


async def test_a_base_that_names_two_commits_is_refused(project):
    repository = Repository(project.root)
    project.git("tag", "main")
    old = await repository.resolve("main")
    new = project.commit({"n": "1"})
    for ambiguous in ("main", "main~0"):
        with pytest.raises(BadInput, match="refs/heads/main, refs/tags/main"):
            await repository.resolve(ambiguous)
    names = ("refs/tags/main", "refs/heads/main", "HEAD")
    assert [await repository.resolve(name) for name in names] == [old, new, new]
