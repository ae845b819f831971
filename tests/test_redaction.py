"""Secrets stay out of logs, errors and reports, and nodes' outputs stay whole."""

import json

import pytest

import graphlemon
import shop
from graphlemon.jobs.logs import Log, log_file
from graphlemon.jobs.protocol import JobKey
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets, secrets_of_run
from graphlemon.settings import Settings
from graphlemon.text import head, tail
from harness import write_files
from serving import configure

SECRET = "s3crét-0123456789-abcdefghij"


def test_which_values_are_hidden(lemon, monkeypatch):
    variables = {
        "ANTHROPIC_API_KEY": "secret-of-the-model",
        "GITEA_TOKEN": "secret-of-the-forge",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Team: plain-name-of-us\nAuthorization: Bearer secret-header",
        "DATABASE_URL": "postgres://plain-name-of-user:secret-in-a-url@localhost/db",
        "GIT_AUTHOR_NAME": "plain-name-of-author",
        "SSH_AUTH_SOCK": str(lemon.folder),
        "POSTGRES_PASSWORD": "postgres",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    configure(lemon, "notify = ['json://plain.example.invalid/secret-of-the-hook']")
    dotenv = "\ufeffexport A_KEY='secret with spaces'\r\nB_SECRET=secret-of-dotenv # Ours\r\n"
    files = {
        ".env": dotenv + "SITE=plain-name-of-site\r\n",
        "keys/app.json": '{"apiKey": "secret-of-json", "host": "plain-name-of-host"}',
        "keys/prod/eu/.env": "DB_PASSWORD=secret-deep-inside\n",
        "keys/lib/app.js": "key = plain_name_of_code\n",
        "keys/id": "-----BEGIN PRIVATE KEY-----\nsecret/line/of/pem\n-----END PRIVATE KEY-----\n",
    }
    write_files(lemon.folder, files)
    passed = ["PAY_TOKEN=secret-of-a-setting", "MODE=plain-name-of-mode", "UNSET_TOKEN"]
    settings = Settings(copy=[".env", "keys", "absent"], env=passed)
    secrets = secrets_of_run(lemon.home, settings, lemon.folder)
    text = "\n".join([*variables.values(), *files.values(), *passed])
    hidden = secrets.hide(f"{text}\nplain.example.invalid refuses secret-of-the-hook")
    assert "secret" not in hidden
    assert hidden.count("plain") == text.count("plain") + 1
    assert (str(lemon.folder) in hidden, hidden.count("postgres")) == (True, 2)


def test_a_secret_is_hidden_wherever_a_chunk_ends_or_a_text_is_shortened(tmp_path):
    secrets, data = Secrets([SECRET]), f"s3 {SECRET}{SECRET} s3c".encode()
    for size in range(1, len(data)):
        with Log(tmp_path, key := JobKey("r", "a", size), secrets) as log, log.stream() as write:
            for start in range(0, len(data), size):
                write(data[start : start + size])
        assert log_file(tmp_path, key).read_text() == "s3 [hidden][hidden] s3c"
    assert secrets.hide(head(f"It is {SECRET}", 25)) == "It is [hidden]…"
    assert secrets.hide(tail(f"{SECRET} it is", 25)) == "…[hidden] it is"
    assert secrets.hide(json.dumps([SECRET])) == '["[hidden]"]'


def test_logs_errors_and_the_report_hide_what_edges_carry_whole(lemon, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    logged = f"until grep -rqx noise {lemon.home}/runs/r/logs; do sleep 0.02; done"
    torn = f"printf %s ${{SHOP_TOKEN%-*}}; echo noise >&2; {logged}; echo -${{SHOP_TOKEN##*-}}"
    uses = {"env": {"GOT": "{{ nodes.a.lines[0] }}"}, "run": 'echo "$GOT" | tee got; false'}
    nodes = [{"node_id": "a", "run": torn}, {"node_id": "b", **uses}]
    nodes.append({"node_id": "q", "ask": "Is it {{ nodes.a.stdout }}"})
    view = graphlemon.run_graph({"nodes": nodes}, cwd=lemon.folder, id="r")
    assert (lemon.folder / "got").read_text() == view.node("a").output["stdout"] == f"{SECRET}\n"
    assert view.failures == [{"path": "b", "error": "exited with 1:\n[hidden]"}]
    with Journal(lemon.home) as journal:
        said = repr([journal.run("r"), journal.events("r"), [n.error for n in journal.nodes("r")]])
    monkeypatch.delenv("SHOP_TOKEN")  # Whoever reads the report may not have it.
    logs, report = lemon("logs", "r").stdout, lemon("report").stdout
    assert ("noise\n[hidden]\n" in logs, "Is it [hidden]" in report) == (True, True)
    assert "0123456789" not in said + logs + report


def test_an_input_that_fills_a_variable_named_like_a_secret_is_hidden(lemon):
    env = {"API_TOKEN": "{{ inputs.given }}", "PLACE": "{{ inputs.place }}"}
    node = {"node_id": "a", "env": env, "run": 'echo "$API_TOKEN $PLACE"; false'}
    graph = {"inputs": {"given": {}, "place": {}}, "nodes": [node]}
    inputs = {"given": SECRET, "place": "a-long-plain-value"}
    graphlemon.run_graph(graph, inputs, cwd=lemon.folder, id="r")
    for command in (["logs", "r"], ["show", "r", "--json"]):
        shown = lemon(*command).stdout
        assert ("[hidden] a-long-plain-value" in shown, "0123456789" in shown) == (True, False)


@pytest.mark.slow
def test_a_task_whose_agents_repeat_a_copied_secret(lemon):
    lemon.repository(
        shop.FILES | {".gitignore": ".env", ".graphlemon/config.toml": "copy=['.env']"}
    )
    (lemon.folder / ".env").write_text(f"PAY_KEY={SECRET}\n")
    nodes = {
        "planner@1/:draw": shop.small(assumptions=[f"The key is {SECRET}."]),
        "coder@1/writer": [{"bash": "cat .env"}, *shop.codes(expect=["0123456789"])],
    }
    ran = shop.do(lemon, nodes)
    assert (ran.code, ran["result"]["assumptions"]) == (0, ["The key is [hidden]."]), ran
    page, logs, report = (lemon(*line.split()).stdout for line in ("show t", "logs t", "report"))
    assert ("The key is [hidden]." in page, "PAY_KEY=[hidden]" in logs) == (True, True)
    assert "0123456789" not in page + logs + ran.stderr
    assert f"Waiting to be merged in {ran['repo']}" in report
    assert "Prices can be lowered by a percentage.\n    Branch graphlemon/t, for main" in report
