"""No way out of the journal shows a known secret, whoever reads, and stored settings hold none."""

import html
import json
import shlex
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest
from click.testing import CliRunner
from starlette.testclient import TestClient

import graphlemon
from graphlemon.cli import main
from graphlemon.errors import BadInput
from graphlemon.journal import Journal, RunRecord
from graphlemon.journal.stored_secrets import StoredSecrets
from graphlemon.library import Library
from graphlemon.redaction import KEY_FILE, Secrets, fingerprint, secrets_of_run
from graphlemon.runs.spec import Spec
from graphlemon.settings import Settings
from graphlemon.web.event_stream import _Follower
from graphlemon.web.replies import Readers
from graphlemon.web.server import _app
from harness import write_files
from terminals import Terminal

# Every secret here holds this, in whichever form it is escaped.
MARK = "0a1b2c3d"
ODD = f'é<it\'s>&"{MARK}"/\\end'


def printed(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def files_that_hold(text, home):
    files = (file for file in home.rglob("*") if file.is_file())
    return [file.name for file in files if text.encode() in file.read_bytes()]


@pytest.mark.parametrize("by_fingerprint", [False, True])
def test_a_secret_is_hidden_in_each_form_and_place(by_fingerprint):
    secrets = Secrets([ODD, f"other-{MARK}", "4111111111111111"])
    if by_fingerprint:
        secrets = Secrets((), [fingerprint(value, "salt") for value in secrets.values])
    forms = [ODD, json.dumps(ODD), json.dumps(json.dumps(ODD)), json.dumps(ODD, ensure_ascii=False)]
    for form in (*forms, html.escape(ODD), quote(ODD, safe=""), shlex.quote(ODD)):
        assert secrets.hide(f"ü {form} and {form}").count("[hidden]") == 2
    data = {ODD: 1, f"other-{MARK}": [4111111111111111, 4111111111111112, True, None, ODD[:-1]]}
    assert secrets.hide_in(data) == {
        "[hidden]": 1,
        "[hidden] 1": ["[hidden]", 4111111111111112, True, None, ODD[:-1]],
    }


def test_no_reader_shows_what_only_the_runs_own_process_knew(lemon, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", token := f"of-the-shell-{MARK}-and-more")
    settings = 'sandbox = "off"\ncopy = [".env"]\nenv = ["SHOP_TOKEN"]'
    lemon.repository({".gitignore": ".env", ".graphlemon/config.toml": settings})
    write_files(lemon.folder, {".env": f"PAY_KEY=of-a-file-{MARK}\n"})
    prints = 'cat .env; echo "$SHOP_TOKEN $OWN_KEY" | tee out; printf "%.25s…" "$SHOP_TOKEN"'
    nodes = [
        {"node_id": "a", "run": prints, "env": {"OWN_KEY": f"of-a-node-{MARK}"}, "writes": ["out"]},
        {"node_id": "each", "for_each": "nodes.a.lines", "value": "{item: inputs.word}"},
        {"node_id": "q", "ask": "Is it {{ nodes.a.stdout }}", "depends_on": ["each"]},
    ]
    manifest = {"name": f"Uses {token}", "inputs": {"word": {"type": "string"}}, "nodes": nodes}
    ran = lemon.run(manifest, "--id", "r", "--input", f"word={token}")
    assert (ran.code, ran["title"]) == (3, "Uses [hidden]"), ran
    monkeypatch.delenv("SHOP_TOKEN")
    (lemon.folder / ".env").unlink()

    page = lemon.root / "page.html"
    seen = {"run": ran.stdout + ran.stderr}
    for line in ("show r --nodes", "ls", "logs r", "events r", "report"):
        seen[line] = printed(*line.split()) + printed(*line.split(), "--json")
    printed("show", "r", "--html", page)
    seen["page"] = page.read_text()
    of_run = ("", "/events", "/tree", "/documents", "/node?path=a", "/node?path=q", "/diff?path=a")
    with closing(Readers(lemon.home)) as readers, TestClient(_app(readers)) as client:
        for path in ("runs", "board", "listing", *(f"runs/r{rest}" for rest in of_run)):
            seen[path] = client.get(f"/api/{path}").raise_for_status().text
        seen["cancel"] = client.post("/api/runs/r/cancel").raise_for_status().text
    with Journal(lemon.home) as journal:
        seen["stream"] = _Follower(None, 0).look(journal)[0].data
    assert [name for name, text in seen.items() if MARK in text] == []
    unmarked = [name for name, text in seen.items() if "[hidden]" not in text]
    assert unmarked == ["runs/r/documents"]
    assert "+[hidden] [hidden]" in seen["runs/r/diff?path=a"]
    assert graphlemon.show("r").node("a").output["lines"][1] == f"{token} of-a-node-{MARK}"


def test_a_queued_run_gets_the_values_that_its_stored_settings_lack(lemon):
    env = [f"API_TOKEN=of-a-setting-{MARK}", f"DB=postgres://me:{MARK}@localhost/db"]
    settings = f"sandbox = 'off'\nenv = {env}\nchecks = ['lint https://me:in-a-line-{MARK}@host']"
    lemon.repository({"README.md": "Hello.\n"})
    write_files(lemon.folder, {".graphlemon/config.toml": settings})
    nodes = [
        {"node_id": "a", "agent": "Look.", "tools": ["Bash"]},
        {"node_id": "b", "run": f"grep -o 'of-a-setting-\\w*' {lemon.folder}/.graphlemon/*.toml"},
        {"node_id": "q", "ask": "Go on?", "depends_on": ["b"]},
        {"node_id": "c", "depends_on": ["q"], "value": "nodes.b.lines[0] | upper"},
    ]
    turns = [{"bash": "echo $API_TOKEN $DB | tr a-z A-Z"}, {"answer": "", "expect": [":0A1B2C3D@"]}]
    graph = lemon.save({"isolate": True, "nodes": nodes, "result": "[nodes.b.lines[0], nodes.c]"})
    options = ("--id", "r", "--repo", lemon.folder, "--script", lemon.save({"nodes": {"a": turns}}))
    with Journal(lemon.home):  # While this is open, the write-ahead log stays.
        printed("submit", "--graph", graph, *options)
        assert files_that_hold(MARK, lemon.home) == []
    assert (lemon.home / KEY_FILE).stat().st_mode & 0o777 == 0o600
    assert graphlemon.resume("r").status == "waiting"
    graphlemon.answer("r", {"approved": True})
    view, token = graphlemon.resume("r"), f"of-a-setting-{MARK}"
    assert (view.result, token.upper() in printed("logs", "r", "a")) == (
        [token, token.upper()],
        True,
    )
    assert json.loads(printed("show", "r", "--json"))["result"][0] == "[hidden]"
    with closing(sqlite3.connect(lemon.home / "journal.db")) as database:
        assert MARK not in database.execute("SELECT spec FROM work_graph_run").fetchone()[0]


def test_a_machine_without_the_key_takes_its_own_value_or_says_what_to_set(lemon, monkeypatch):
    settings = Settings(env=["MODE=fast", f"API_TOKEN=of-a-setting-{MARK}"])
    spec = Spec(folder=lemon.folder, settings=settings, library=Library.load(lemon.folder))
    (worker := lemon.root / "worker").mkdir()
    with Journal(lemon.home) as journal:
        stored = json.dumps(
            StoredSecrets(journal._database, lemon.home, in_fleet=True).sealed(spec.frozen())
        )
        there = StoredSecrets(journal._database, worker, in_fleet=True)

    def arrived():
        return Spec.model_validate(there.opened(json.loads(stored))).settings

    assert MARK not in stored
    with pytest.raises(BadInput, match=r'add "API_TOKEN=VALUE" to `env` in .*worker/config'):
        secrets_of_run(worker, arrived(), lemon.folder)
    monkeypatch.setenv("API_TOKEN", "exported")
    assert arrived().env == ["MODE=fast", "API_TOKEN=exported"]
    write_files(worker, {"config.toml": "env = ['API_TOKEN=configured']"})
    assert arrived().env == ["MODE=fast", "API_TOKEN=configured"]


def test_a_run_that_was_stored_whole_is_shown_hidden_and_encrypted_when_trimmed(lemon):
    settings = Settings(env=[f"API_TOKEN={(token := f'of-a-setting-{MARK}')}"])
    spec = Spec(folder=lemon.folder, settings=settings, library=Library.load(lemon.folder)).frozen()
    record = RunRecord("old", "graph", "Old", 1.0, False, status="done", result=token, ended_at=2.0)
    with Journal(lemon.home) as journal, journal.create(record, {}):
        with closing(sqlite3.connect(lemon.home / "journal.db", isolation_level=None)) as database:
            database.execute("UPDATE work_graph_run SET spec = ?", [json.dumps(spec)])
            database.execute("DELETE FROM memo")
            for line in ("show old --json", "ls --json"):
                assert '"result": "[hidden]"' in printed(*line.split())
            journal.history.trim("old", journal.spec("old"))
            assert MARK not in database.execute("SELECT spec FROM work_graph_run").fetchone()[0]
        assert journal.spec("old") == spec


def test_a_question_on_the_terminal_is_hidden(lemon, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", f"of-the-shell-{MARK}")
    nodes = [{"node_id": "a", "run": "echo $SHOP_TOKEN"}]
    nodes.append({"node_id": "q", "ask": "Is it {{ nodes.a.lines[0] }}?"})
    terminal, command = Terminal(), ("run", lemon.save({"nodes": nodes}), "--json")
    with terminal.showing(lemon.start, *command, streams=("stdin", "stderr")) as process:
        terminal.reply("q asks:\nIs it [hidden]?\nApprove? [y/n]", b"\x04")
        terminal.expect("waiting")
        assert json.load(process.stdout)["waiting"] == [{"path": "q", "reason": "Is it [hidden]?"}]
