import pytest

from harness import write_files

ODD = 'app/[id]/naïve "file".py'
CRASH = [{"error": 400}]
LOW = [{"answer": {"risk": "low", "reason": "It is local."}}]


def finding(line, title, severity="major"):
    texts = {"title": title, "scenario": "add(1, 1) gives 0.", "fix": "Use +."}
    return {"file": "calc.py", "line": line, "kind": "logic", "severity": severity, **texts}


def vote(category, **turn):
    return [{"answer": {"category": category, "detail": f"I say {category}."}, **turn}]


@pytest.fixture
def change(lemon):
    lemon.repository({"calc.py": "def add(a, b):\n    return a + b\n", ".gitignore": ".env\n"})
    return lambda files: write_files(lemon.folder, files)


def test_an_empty_diff_calls_no_agent(change, cook, called):
    result = cook("review", {}).result
    assert (result["depth"], result["findings"], called()) == ("none", [], {})
    assert result["report"].startswith("Nothing to review against main.")


def test_a_small_safe_change_gets_one_reviewer_who_sees_all_of_it(lemon, change, cook, called):
    lemon.git("branch", "-m", "trunk")
    lemon.git("switch", "-qc", "ahead")
    change({"theirs.py": "landed_meanwhile\n"})
    lemon.git("add", "-A")
    lemon.git("commit", "-qm", "Land something else")
    lemon.git("update-ref", "refs/remotes/origin/production", "HEAD")
    lemon.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/production")
    lemon.git("switch", "-qc", "feature", "trunk")
    change({"calc.py": "committed\n"})
    lemon.git("commit", "-qam", "Rework the sum")
    change({"calc.py": "committed\nunstaged\n", ODD: "untracked\n", ".env": "hunter2\n"})
    change({"uv.lock": "pinned_version\n", "logo.png": "\0", "dump.sql": "x\n" * 2**20})
    for setting in ("diff.noprefix", "color.ui", "diff.mnemonicPrefix"):
        lemon.git("config", setting, "always" if setting == "color.ui" else "true")
    before = lemon.git("status", "--porcelain")
    seen = {
        "expect": ["+committed", "+unstaged", "+untracked", ODD, "Rework the sum", "--be fast"],
        "forbid": ["landed_meanwhile", "hunter2", "pinned_version"],
    }
    script = {"triage": LOW, "review[0]": [{"answer": [], **seen}]}
    result = cook("review", script, intent="--be fast").result
    assert called().keys() == {"triage", "review[0]"}
    assert "haiku" in called()["triage"]["model"]
    assert (result["base"], result["depth"]) == ("origin/production", "quick")
    assert (result["complete"], result["skipped"]) == (True, ["dump.sql", "logo.png", "uv.lock"])
    assert lemon.git("status", "--porcelain") == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "triage", "why"),
    [
        ({"auth.py": "x\n"}, None, "it touches auth.py"),
        ({"calc.py": "x\n" * 201}, None, "it is large"),
        ({"calc.py": "x\n"}, [{"answer": {"risk": "high", "reason": "Money."}}], "Money."),
        ({"calc.py": "x\n"}, CRASH, "the triage failed"),
    ],
)
def test_size_risk_or_doubt_brings_three_reviewers(change, cook, called, files, triage, why):
    change(files)
    lenses = ("Yours is correctness", "Yours is security", "Yours is what the change breaks")
    script = {f"review[{n}]": [{"answer": [], "expect": [lens]}] for n, lens in enumerate(lenses)}
    script |= {"triage": triage} if triage else {}
    assert f"Depth: deep ({why})" in cook("review", script).result["report"]
    assert called().keys() == script.keys()


@pytest.mark.slow
def test_findings_are_sorted_by_their_juries_and_nothing_unchecked_is_hidden(change, cook):
    change({"calc.py": "def add(a, b):\n    return a - b\n"})
    real, wrong, lost = (
        finding(2, "Subtracts", "blocker"),
        finding(3, "Imagined"),
        finding(4, "Lost"),
    )
    script = {
        "review[0]": [{"answer": [lost, wrong, real]}],
        "review[1]": [{"answer": [finding(2, "The same again", "minor")]}],
        "review[2]": CRASH,
        "judged[0]/jury/intent": vote("false_alarm"),
        "judged[0]/*": vote("real", expect=["Subtracts", "+    return a - b"], forbid=["Imagined"]),
        "judged[1]/*": vote("false_alarm"),
        "judged[2]/*": CRASH,
    }
    result = cook("review", script, small="0").result
    titles = [
        [one["title"] for one in result[key]] for key in ("findings", "dismissed", "unverified")
    ]
    assert titles == [["Subtracts"], ["Imagined"], ["Lost"]]
    assert (result["complete"], result["unreviewed"]) == (False, ["calc.py"])
    for text in ("## blocker: Subtracts\ncalc.py:2", "A juror disagrees", "UNVERIFIED: Lost"):
        assert text in result["report"]
    assert "Imagined" not in result["report"]


@pytest.mark.slow
def test_a_huge_diff_is_cut_into_parts_with_risky_files_first(change, cook, called):
    change({"big.py": "".join(f"line_{n} = {n}\n" for n in range(20_000)), "z/auth.py": "key\n"})
    turn = {"answer": [], "expect": ["+key", "+line_0 "], "forbid": ["line_19999"]}
    result = cook("review", {"review[*]": [turn]}, max_parts="1").result
    assert len(called()) == 3
    assert (result["complete"], result["unreviewed"]) == (False, ["big.py"])
    assert "Files not fully reviewed: 1" in result["report"]


def test_a_diff_past_the_limit_is_refused_with_its_likely_cause(change, cook):
    change({f"build/{n}.js": "generated\n" * 80_000 for n in range(5)})
    error = cook("review", {}, status="failed").failures[0]["error"]
    assert "over 4 MB" in error
    assert "% build/" in error


def test_a_review_with_no_reviewer_left_fails(change, cook):
    change({"calc.py": "x\n"})
    assert cook("review", {"triage": LOW, "review[0]": CRASH}, status="failed").result is None


@pytest.mark.parametrize("base", ["--output=made", "$(touch made)", "mian"])
def test_a_base_is_only_ever_a_name(lemon, change, cook, base):
    view = cook("review", {}, status="failed", base=base)
    assert f"There is no commit '{base}'" in view.failures[0]["error"]
    assert lemon.git("status", "--porcelain") == ""


def test_the_report_says_what_narrowed_the_diff(lemon, change, cook):
    lemon.git("branch", "-m", "unusual")
    change({"calc.py": "x\n", "web/yarn.lock": "x\n"})
    result = cook("review", {}, cwd=lemon.folder / "web").result
    assert result["skipped"] == ["yarn.lock"]
    assert "No default branch was found" in result["report"]
    assert "Only changes under web/ count" in result["report"]
