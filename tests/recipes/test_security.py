import pytest

from harness import write_files

ODD = "web/[id]/vüe one.py"
SURVEY = [{"answer": {"threat_model": "Strangers send requests.", "exposed": ["web/"]}}]


def finding(line, title):
    texts = {"title": title, "attack": "Send a quote.", "fix": "Bind it."}
    return {"file": ODD, "line": line, "kind": "injection", "severity": "high", **texts}


def vote(category, *expect):
    return [{"answer": {"category": category, "detail": "Traced."}, "expect": list(expect)}]


def test_a_clean_sweep_covers_the_text_files_that_are_not_ignored(lemon, cook):
    lemon.repository({"app/a.py": "x\n", ".gitignore": ".env\n", "other.py": "x\n"})
    write_files(lemon.folder / "app", {ODD: "x\n", ".env": "x\n", "a.png": "\0", "uv.lock": "x\n"})
    turn = {"answer": {"findings": [], "unread": []}, "expect": ["Strangers", "-behind a VPN", ODD]}
    script = {"survey": SURVEY, "sweep[0]": [turn]}
    result = cook("security", script, cwd=lemon.folder / "app", context="-behind a VPN").result
    assert (result["swept"], result["findings"], result["complete"]) == ([ODD, "a.py"], [], True)


def test_a_sweep_of_nothing_is_not_called_clean(lemon, cook, called):
    write_files(lemon.folder, {"a.py": "x\n"})
    result = cook("security", {}, paths="*.go, *.rs").result
    assert (result["complete"], called()) == (False, {})
    assert result["report"].startswith("Nothing was swept")


@pytest.mark.slow
def test_only_upheld_findings_count_and_every_gap_is_listed(lemon, cook):
    files = [f"m{n:02}.py" for n in range(14)]
    write_files(lemon.folder, dict.fromkeys([*files, ODD], "x\n"))
    found = {"findings": [finding(1, "Injects"), finding(2, "Escaped")], "unread": ["m00.py"]}
    script = {
        "survey": SURVEY,
        "sweep[0]": [{"answer": found, "expect": [ODD], "forbid": ["m11.py"]}],
        "sweep[1]": [{"error": 400}],
        "judged[0]/*": vote("real", "Injects", "Strangers send requests."),
        "judged[1]/*": vote("false_alarm", "Escaped"),
    }
    result = cook("security", script, max_files="14").result
    assert [one["title"] for one in result["findings"]] == ["Injects"]
    assert [one["title"] for one in result["dismissed"]] == ["Escaped"]
    assert sorted(result["unswept"]) == ["m00.py", "m11.py", "m12.py", "m13.py"]
    assert "Files read: 11 of 15" in result["report"]
    assert not result["complete"]
