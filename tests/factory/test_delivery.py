"""Whole runs in repositories that sign, filter, keep secrets or have awkward branches."""

import pytest

from graphlemon.journal import Journal
from harness import write_files
from keys import CRYPT, encrypt, every_object, sign_with_ssh, signatures
from shop import BENCHMARK, DONE, FILES, RIGHT, TASK, TEST, benchmark, codes, do, script

KEY = "sk-live-4f9a1c7e2b8d"
CLEAR = "the combination is 1234\n"
COPY = {".graphlemon/config.toml": 'copy = [".env"]\n'}
ENV = {".env": f"API_KEY={KEY}\n"}
LEAKS = [{"bash": "cp .env .env.backup"}, *codes()]


def writes(command):
    return {"nodes": [{"node_id": "a", "run": command, "writes": ["*"]}]}


def branches(lemon):
    return lemon.git("branch", "--format=%(refname:short)").split()


@pytest.mark.slow
def test_a_fixer_removes_a_secret_and_the_rest_is_filtered_signed_and_named_freely(lemon):
    lemon.repository(FILES | CRYPT | COPY | {".gitignore": ".env\n"})
    write_files(lemon.folder, ENV)
    encrypt(lemon.folder)
    sign_with_ssh(lemon.folder, lemon.root / "key")
    lemon.git("branch", "graphlemon")
    fixer = {"bash": "rm .env.backup", "expect": [".env.backup holds a secret"], "forbid": [KEY]}
    nodes = {
        "planner@1/benchmark": benchmark(f"{BENCHMARK}# {KEY}\n"),
        "planner@1/benchmark~2": benchmark(expect=["holds a secret"]),
        "coder@1/writer": [{"write": "vault/new", "content": CLEAR}, *LEAKS],
        "coder@2/fixer": [fixer, DONE],
    }
    ran = do(lemon, nodes)
    assert (ran.code, ran["branch"]) == (0, "graphlemon-t"), ran
    assert "The branch will be graphlemon-t" in ran.stderr
    assert ran["commit"] == lemon.git("rev-parse", "graphlemon-t")
    assert signatures(lemon.folder, "graphlemon-t") == "GN"
    assert lemon.git("cat-file", "--filters", "graphlemon-t:vault/new") == CLEAR.strip()
    objects = every_object(lemon.folder)
    assert (KEY.encode() in objects, CLEAR.encode() in objects) == (False, False)
    assert lemon("resume", "t", "--from", "landing", "--json")["commit"] == ran["commit"]
    assert branches(lemon) == ["graphlemon", "graphlemon-t", "main"]

    lemon.git("config", "user.signingKey", "gone")
    refused = lemon("revise", "t", "More.", *lemon.script(script()))
    assert (refused.code, "cannot sign unattended" in refused.stderr) == (2, True), refused


@pytest.mark.slow
def test_unfinished_work_that_holds_a_secret_gets_no_branch(lemon):
    lemon.repository(FILES | COPY)
    write_files(lemon.folder, ENV)
    ran = do(lemon, {"coder@1/writer": LEAKS, "coder@2/fixer": [DONE]}, "--dirty")
    assert (ran.code, branches(lemon)) == (3, ["main"]), ran
    assert "could not be put on a branch" in ran["waiting"][0]["reason"]
    assert KEY.encode() not in every_object(lemon.folder)


@pytest.mark.slow
def test_a_merge_waits_while_signing_is_broken_and_then_lands_once_through_the_queue(lemon):
    lemon.repository(FILES)
    sign_with_ssh(lemon.folder, key := lemon.root / "key")
    assert do(lemon, {}, "--land", "merge", "--approve-plan").code == 3
    lemon.git("commit", "--allow-empty", "-m", "Meanwhile")
    lemon("answer", "t", "--approve")
    key.rename(away := lemon.root / "away")
    asked, ran = lemon.requests(), lemon("resume", "t", "--json")
    assert (ran.code, lemon.requests()) == (3, asked), ran
    assert "cannot sign unattended" in ran["waiting"][0]["reason"]
    away.rename(key)
    assert lemon("resume", "t", "--json")["status"] == "done"
    assert lemon("resume", "t", "--from", "queue[0]/landing", "--json")["status"] == "done"
    assert signatures(lemon.folder, "main") == "GGN"
    assert (lemon.folder / "shop/prices.py").read_text() == RIGHT


@pytest.mark.slow
def test_signing_that_cannot_work_is_refused_by_each_command_that_would_commit(lemon):
    lemon.repository(FILES | {".graphlemon/config.toml": f'test = "{TEST}"'})
    sign_with_ssh(lemon.folder, lemon.root / "key", "a passphrase")
    task = (TASK, "--test", TEST, *lemon.script(script()))
    for command in (("do", *task), ("submit", *task), ("run", lemon.save(writes("touch n")))):
        ran = lemon(*command)
        assert (ran.code, "cannot sign unattended" in ran.stderr) == (2, True), ran
    assert lemon.requests() == []
    checks = {one["name"]: one["status"] for one in lemon("doctor", "--json")["checks"]}
    assert (checks["signing"], checks["tests"]) == ("failed", "ok")
    assert lemon.run({"isolate": True, "nodes": [{"node_id": "a", "run": "ls"}]}).code == 0


def test_a_graph_waits_for_its_filter_and_delivers_uncommitted_changes_signed(lemon):
    lemon.repository(CRYPT | COPY)
    sign_with_ssh(lemon.folder, lemon.root / "key")
    write_files(lemon.folder, ENV | {"notes": "Mine.\n"})
    ran = lemon.run(writes(f"mkdir vault; printf '{CLEAR}' > vault/new"), "--dirty", "--id", "g")
    assert (ran.code, branches(lemon)) == (3, ["main"]), ran
    assert "git settings do not define it" in ran["waiting"][0]["reason"]
    encrypt(lemon.folder)
    lemon.git("branch", "graphlemon/g/x")
    assert lemon("resume", "g", "--json")["branch"] == "graphlemon-g"
    assert signatures(lemon.folder, "graphlemon-g") == "GGN"
    assert lemon.git("diff", "--name-only", "main", "graphlemon-g").split() == [
        "notes",
        "vault/new",
    ]
    assert CLEAR.encode() not in every_object(lemon.folder)


@pytest.mark.parametrize(
    ("files", "said"),
    [(ENV | {"notes": KEY}, "notes holds a secret"), ({"vault/mine": CLEAR}, "vault/mine must go")],
)
def test_uncommitted_changes_that_cannot_be_delivered_are_refused_at_once(lemon, files, said):
    lemon.repository(CRYPT | COPY)
    lemon.git("config", "filter.crypt.clean", "false")
    write_files(lemon.folder, files)
    ran = lemon("run", lemon.save(writes("touch n")), "--dirty")
    assert (ran.code, said in ran.stderr, KEY in ran.stderr) == (2, True, False), ran


@pytest.mark.parametrize(
    ("clean", "rule", "task", "code", "said"),
    [
        ("false", "vault/**", "Add `vault/new.txt`.", 2, "does not work"),
        (None, "vault/**", "Add vault/new.txt.", 2, "do not define it"),
        ("false", "*", TASK, 2, "does not work"),
        ("false", "vault/**", "Log the size of vault/old.", 0, "does not work"),
        ("grep 1234", "vault/**", "Add vault/new.txt.", 0, ""),
        ("grep 1234", "*.ipynb", "Add notes/first.ipynb.", 0, "does not work"),
    ],
)
def test_a_broken_filter_is_known_at_once_and_refuses_only_a_task_that_needs_it(
    lemon, clean, rule, task, code, said
):
    lemon.repository(FILES | {".gitattributes": f"{rule} filter=crypt\n", "vault/old": CLEAR})
    if clean:
        lemon.git("config", "filter.crypt.clean", clean)
    ran = lemon("submit", task, "--test", TEST, "--id", "t", *lemon.script(script()))
    assert ran.code == code, ran
    with Journal(lemon.home) as journal:
        told = ran.stderr if code else " ".join(journal.spec("t")["submission"]["notices"])
    assert (said in told, "'crypt'" in told) == (True, bool(said)), told


def test_a_queued_run_whose_name_is_taken_meanwhile_gets_another(lemon):
    lemon.repository(FILES)
    assert lemon("submit", "--graph", lemon.save(writes("touch n")), "--id", "g").code == 0
    later = ("--after", "g", "--base", "graphlemon/g", "--test", TEST, "--budget", "0", "--id", "t")
    assert lemon("submit", TASK, *later, "--script", "auto").code == 0
    lemon.git("branch", "graphlemon/g")
    ran = lemon("resume", "g", "--json")
    assert (ran["branch"], lemon.git("diff", "main", "graphlemon/g")) == ("graphlemon-g", ""), ran
    lemon("resume", "t")
    with Journal(lemon.home) as journal:
        assert journal.spec("t")["source"]["base"] == ran["commit"]
