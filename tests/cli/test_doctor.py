import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import shop
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.journal import Journal
from graphlemon.settings import Settings
from graphlemon.workspace import layout
from serving import events, service, status
from watching import until

ROOT = Path(__file__).parents[2]


def statuses(ran):
    return {check["name"]: check["status"] for check in ran["checks"] if check["name"] != "sandbox"}


def logged_in(api):
    return os.environ | {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "made-up"}


def test_init_and_doctor_get_a_newcomer_ready_without_a_model_request(lemon):
    suite = (
        "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n"
    )
    lemon.repository({"tests/__init__.py": "", "tests/test_it.py": suite})
    text = Path(lemon("init", "--json")["file"]).read_text()
    assert "unittest" in tomllib.loads(text)["test"]
    uncommented = "\n".join(
        part.splitlines()[-1].removeprefix("# ") for part in text.split("\n\n")[1:]
    )
    assert Settings.model_validate(tomllib.loads(uncommented)).model_fields_set == {
        *Settings.model_fields
    }
    assert (lemon("init").code, Path(lemon.folder, ".graphlemon/config.toml").read_text()) == (
        2,
        text,
    )

    with ScriptedApi(Script()) as api:
        ran = lemon("doctor", env=logged_in(api))
    assert (ran.code, api.requests, lemon("ls", "--json").json) == (0, [], []), ran
    for part in ("billed to the API key", "1 passing", "graphlemon do"):
        assert part in ran.stdout


def test_doctor_lets_a_new_project_start_and_says_which_files_no_task_would_see(lemon):
    lemon.git("init", "-q")
    (lemon.folder / "idea.md").write_text("A shop.")
    assert lemon("init").code == 0
    with ScriptedApi(Script()) as api:
        ran = lemon("doctor", "--json", env=logged_in(api))
    assert (ran["ready"], statuses(ran)["files"]) == (True, "warning"), ran
    assert ran["checks"][-1]["detail"].endswith("sees them: idea.md.")


def test_doctor_names_each_thing_that_is_missing_and_its_fix(lemon):
    with ScriptedApi(Script()) as api:
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url}
        ran = lemon("doctor", "--json", env=env)
        assert (ran.code, statuses(ran)) == (
            1,
            {"settings": "ok", "login": "failed", "git": "failed"},
        )
        assert ("ANTHROPIC_API_KEY" in ran.stdout, "git init" in ran.stdout) == (True, True)

        lemon.repository(shop.FILES | {".graphlemon/config.toml": 'test = "pytset"'})
        ran = lemon("doctor", "--json", env=logged_in(api))
    assert (ran["ready"], statuses(ran)["tests"], "pytset" in ran.stdout) == (False, "failed", True)


def test_doctor_shows_the_last_words_of_tests_that_end_with_no_results(lemon):
    script = {"suite.sh": "echo 'Could not find test/**/*.mjs' >&2; exit 1\n"}
    lemon.repository(script | {".graphlemon/config.toml": 'test = "sh suite.sh"'})
    with ScriptedApi(Script()) as api:
        checks = lemon("doctor", "--json", env=logged_in(api))["checks"]
    [tests] = [one for one in checks if one["name"] == "tests"]
    assert (tests["status"], tests["detail"].count("Could not find test/")) == ("failed", 1), tests


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_doctor_shows_its_progress_and_leaves_no_run_however_it_ends(lemon, number):
    lemon.repository({".graphlemon/config.toml": 'test = "sleep 300"'})
    with (
        ScriptedApi(Script()) as api,
        lemon.start("doctor", "--json", env=logged_in(api)) as doctor,
    ):
        try:
            until(lambda: lemon("ls", "--json").json, every=0.2)
            [id] = [run["id"] for run in lemon("ls", "--json").json]
            until(lambda: len(events(lemon, id, "node_start")) > 1, every=0.05)
            assert (lemon("gc").code, status(lemon, id)) == (0, "running")
        finally:
            doctor.send_signal(number)
        told = doctor.communicate()[1]
    assert ("ok       login" in told, "start     baseline" in told) == (True, True), told
    assert "resume" not in told
    if number == signal.SIGKILL:
        with service(lemon):
            pass
    assert lemon("ls", "--json").json == []
    work = layout.work_folder(lemon.home)
    left = [*lemon.home.glob("runs/*"), *lemon.home.glob("sealed/*")]
    assert [*left, *work.glob("worktrees/sealed/*")] == []


@pytest.mark.slow
def test_no_service_takes_up_a_killed_demo(lemon):
    with lemon.start("demo", "--id", "d") as demo, Journal(lemon.home) as journal:
        until(lambda: journal.has("d") or demo.poll() is not None)
        demo.kill()
    with service(lemon), Journal(lemon.home) as journal:
        assert (journal.run("d").status, journal.queue.entries()) == ("interrupted", [])


@pytest.mark.slow
def test_the_live_tests_pass_against_a_server_on_loopback(tmp_path):
    test = "tests.test_acceptance_shout"
    source = (
        "import unittest\n\nfrom textkit import words\n\n\nclass T(unittest.TestCase):\n"
        "    def test_shout(self):\n        self.assertEqual(words.shout('a'), 'A')\n"
    )
    coverage = {
        "files": ["tests/test_acceptance_shout.py"],
        "command": f"python3 -m unittest -v {test}",
        "tests": [{"requirement": "R1", "ids": [f"{test}.T.test_shout"]}],
    }
    code = "printf '\\n\\ndef shout(text):\\n    return text.upper()\\n' >> textkit/words.py"
    nodes = {
        "planner@1/:draw": shop.small(requirements=shop.PRD["requirements"][:1]),
        "planner@1/benchmark": [
            {"write": coverage["files"][0], "content": source},
            {"answer": coverage},
        ],
        "coder@1/writer": [{"bash": code, "expect": ["Add shout(text)"]}, shop.DONE],
        "validator@1/review": shop.PASS,
        "verdict/*": shop.votes("wrong", delay=2),
    }
    with ScriptedApi(Script.model_validate({"nodes": nodes})) as api:
        argv = ["make", "test-live", f"BIN={Path(sys.executable).parent}", "READY="]
        env = logged_in(api) | {"PYTEST_ADDOPTS": f"--basetemp={tmp_path / 'inner'}"}
        del env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        ran = subprocess.run(argv, cwd=ROOT, env=env, capture_output=True, text=True)
    assert (ran.returncode, "2 passed" in ran.stdout) == (0, True), ran.stdout + ran.stderr
    assert len({request.path for request in api.requests}) == 8
