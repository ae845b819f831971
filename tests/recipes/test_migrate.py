import pytest

ODD, DASH = "app/[id]/pägé one.py", "-dash.py"
OLD, NEW = "old_log()\n", "new_log()\n"
JOB = {"change": "Use new_log.", "paths": "*.py", "containing": "old_log"}
TEST = "! grep -rn --include='*.py' broken ."


def port(file, content=NEW, **turn):
    return [{"write": file, "content": content, **turn}, answer("migrated")]


def answer(status, **turn):
    return {"answer": {"status": status, "note": f"It is {status}."}, **turn}


def files(rows):
    return [row["file"] for row in rows]


@pytest.fixture(autouse=True)
def repository(lemon):
    lemon.repository({DASH: OLD, ODD: OLD, "done.py": NEW, "notes.txt": OLD})


@pytest.mark.slow
def test_each_file_passes_its_own_test_and_all_land_on_one_branch(lemon, cook):
    script = {
        "port[0]": port(DASH, expect=["Use new_log.", DASH]),
        "port[1]": port(ODD, "new_log(\n"),
        "port[1]~2": port(ODD, expect=["SyntaxError"]),
    }
    view = cook("migrate", script, **JOB, test=TEST, file_test='python -m py_compile "$FILE"')
    assert (files(view.result["migrated"]), view.result["complete"]) == ([DASH, ODD], True)
    assert view.node("mend").status == "skipped"
    assert lemon.git("grep", "-l", "old_log", view.branch) == f"{view.branch}:notes.txt"


@pytest.mark.slow
def test_files_that_were_not_migrated_are_listed_whatever_their_agents_claim(cook):
    script = {
        "port[0]": [answer("migrated")],
        "port[0]~2": [answer("blocked", expect=["but changed nothing"])],
        "port[1]": [{"error": 400}],
    }
    result = cook("migrate", script, **JOB, test=TEST).result
    assert [row["status"] for row in result["left"]] == ["blocked", "failed"]
    assert (result["still_containing"], result["complete"]) == ([DASH, ODD], False)


@pytest.mark.slow
def test_a_red_gate_is_mended_and_a_migration_undone_to_pass_it_shows(lemon, cook):
    script = {
        "port[0]": port(DASH, "broken()\n"),
        "port[1]": port(ODD, "broken()\n"),
        "mend": [
            {"write": ODD, "content": NEW, "expect": [f"{ODD}:1:broken()"]},
            {"write": DASH, "content": OLD},
            {"say": "A wrong name."},
        ],
    }
    view = cook("migrate", script, **JOB, test=TEST)
    assert [(row["file"], row["status"]) for row in view.result["left"]] == [(DASH, "undone")]
    assert lemon.git("show", f"{view.branch}:{ODD}") == NEW.strip()
    assert "A wrong name." in view.result["report"]


@pytest.mark.slow
def test_a_gate_that_stays_red_delivers_nothing(lemon, cook):
    script = {
        "port[0]": port(DASH, "broken()\n"),
        "port[1]": port(ODD),
        "mend*": [{"say": "Done."}],
    }
    view = cook("migrate", script, **JOB, test=TEST, status="failed")
    assert "broken()" in view.failures[0]["error"]
    assert lemon.git("branch", "--format=%(refname:short)") == "main"


def test_tests_that_fail_at_the_start_stop_it_before_any_agent(cook, called):
    view = cook("migrate", {}, **JOB, test="echo no such module; exit 5", status="failed")
    assert "no such module" in view.failures[0]["error"]
    assert "failing_at_start=true" in view.failures[0]["error"]
    assert called() == {}


def test_a_migration_may_be_what_mends_the_tests(cook):
    job = JOB | {"paths": DASH, "test": f"grep new_log ./{DASH}", "failing_at_start": "true"}
    assert cook("migrate", {"port[0]": port(DASH)}, **job).result["complete"]


def test_text_to_search_for_is_never_an_option_or_a_command(cook):
    job = JOB | {"containing": "--open-files-in-pager=$(false)", "test": "false"}
    result = cook("migrate", {}, **job).result
    assert result["report"].startswith("Nothing was migrated")
    assert not result["complete"]
