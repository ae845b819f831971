"""Keeping lessons: twins, lapses, forgetting, limits, and several writers."""

import subprocess
import sys

import pytest

from graphlemon.errors import BadInput
from graphlemon.factory.lessons import store
from graphlemon.factory.lessons.store import Lessons, Source
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets
from harness import write_files

TEXT = "Changelog entries go in changelog.d."
TOKEN = "tok-0123456789abcdef"
ADDED = Source(kind="added", cites="test")
WRITER = """
import sys, pathlib
from graphlemon.factory.lessons.store import Lessons, Source
from graphlemon.journal import Journal
from graphlemon.redaction import Secrets
with Journal(pathlib.Path(sys.argv[1])) as journal:
    lessons = Lessons(journal.memos, "/repo", Secrets(), scripted=False)
    print("ready", flush=True)
    input()
    for number in range(15):
        lessons.add(f"Rule {number}", [], [Source(kind="note", cites=sys.argv[2])])
"""


def review(name):
    return [Source(kind="review", cites=name)]


def opened(journal, repo="/repo", *, scripted=False):
    return Lessons(journal.memos, repo, Secrets([TOKEN]), scripted=scripted)


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path / "home") as found:
        yield found


@pytest.fixture
def lessons(journal):
    return opened(journal)


def test_the_same_words_merge_and_keep_both_sources_and_paths(lessons):
    first = lessons.add(TEXT, ["src/"], review("a"))
    lessons.add("changelog entries go\n  in `changelog.d`", ["lib/", "src/"], review("b"))
    [one] = lessons.all()
    assert (one.id, one.paths) == (first.id, ("src/", "lib/"))
    assert [source.cites for source in one.sources] == ["a", "b"]


def test_a_merge_rewords_a_drawn_lesson_but_not_a_persons(lessons):
    drawn, own = lessons.add(TEXT, [], review("a")), lessons.add("Use cents.", [], [ADDED])
    assert lessons.merge(drawn.id, review("b"), text="Name them by issue.").id == drawn.id
    assert lessons.merge(own.id, review("b"), text="Use floats.").text == "Use cents."
    assert lessons.add("Name them by issue", [], review("c")).id == drawn.id
    assert len(lessons.all()) == 2


@pytest.mark.parametrize("end", ["lapse", "forget"])
def test_an_ended_lesson_comes_back_only_for_a_new_source(lessons, end):
    id = lessons.add(TEXT, ["src/"], review("a")).id
    lessons.lapse(id, "Contradicted by b.") if end == "lapse" else lessons.forget(id)
    assert lessons.add(TEXT, ["src/"], review("a")) is None
    assert lessons.merge(id, review("a")) is None
    assert ([one.id for one in lessons.all()], lessons.active()) == ([id], [])
    back = lessons.add(TEXT, ["lib/"], review("c"))
    assert (back.state, back.why, back.paths) == ("active", "", ("lib/",))


def test_a_forgotten_lessons_source_does_not_teach_it_in_other_words(lessons):
    lessons.forget(lessons.add(TEXT, [], review("a")).id)
    assert lessons.add("Put news in changelog.d.", [], review("a")) is None
    assert lessons.add(TEXT, [], [ADDED]).state == "active"


def test_a_script_reads_real_lessons_and_changes_none(journal, lessons):
    scripted = opened(journal, scripted=True)
    real = lessons.add(TEXT, [], [ADDED])
    made_up = scripted.add("Made up.", [], review("a"))
    assert scripted.active() == [real, made_up]
    scripted.lapse(real.id, "The script says so.")
    assert (lessons.all(), scripted.active()) == ([real], [made_up])
    lessons.add(TEXT, [], review("b"))
    assert len(scripted.active()) == 2
    lessons.forget(made_up.id)
    assert [one.id for one in scripted.active()] == [real.id]
    assert opened(journal, "/rep").all() == []


def test_secrets_are_hidden_and_control_codes_spelled_out(journal, lessons):
    one = lessons.add(f"Send {TOKEN} \x1b[31mfirst", [], review(f"https://x/?t={TOKEN}"))
    assert one.text == r"Send [hidden] \x1b[31mfirst"
    lessons.lapse(one.id, f"Not {TOKEN}.")
    assert TOKEN not in str(journal.memos.under(""))


@pytest.mark.parametrize(
    ("text", "paths", "error"),
    [
        (" \n.", [], "has no words"),
        ("x" * 301, [], "301 characters, and may have 300"),
        (TEXT, [f"p{n}" for n in range(11)], "11 paths, and may have 10"),
        (TEXT, ["x" * 201], "over 200 characters"),
        (TEXT, [""], "can match no file"),
        (TEXT, ["src/[a"], "can match no file"),
        (TEXT, ["src/../x"], "can match no file"),
        (TEXT, ["a\nb"], "can match no file"),
        (TEXT, ["!docs/"], "only leaves files out"),
        (TEXT, [f"keys/{TOKEN}"], "holds a secret"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_lesson_is_refused_and_nothing_is_kept(lessons, text, paths, error):
    with pytest.raises(BadInput, match=error):
        lessons.add(text, paths, [ADDED])
    assert lessons.all() == []


def test_a_full_store_drops_the_least_backed_and_never_a_persons(lessons, monkeypatch):
    monkeypatch.setattr(store, "MOST_ACTIVE", 3)
    monkeypatch.setattr(store, "MOST_INACTIVE", 2)
    lessons.forget(lessons.add("Forgotten", [], review("f")).id)
    lessons.add("Twice", [], review("a") + review("b"))
    for text in ("Old", "New", "Newest"):
        lessons.add(text, [], review(text))
    assert [one.text for one in lessons.active()] == ["Twice", "New", "Newest"]
    for text in "ABC":
        lessons.add(text, [], [ADDED])
    with pytest.raises(BadInput, match="3 lessons that people added"):
        lessons.add("D", [], [ADDED])
    assert lessons.add("Drawn", [], review("d")).state == "lapsed"
    assert [one.text for one in lessons.all()] == ["Forgotten", "A", "B", "C", "Drawn"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgresql", marks=pytest.mark.fleet)])
def test_writers_in_several_processes_lose_nothing(tmp_path, request, kind):
    if kind == "postgresql":
        from fleets import new_database

        url = new_database(request.getfixturevalue("postgres_server"))
        settings = f'[fleet]\ndatabase = "{url}"\ntemporal = "127.0.0.1:1"\nexchange = "/unused"'
        write_files(tmp_path, {"config.toml": settings})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, x], **pipes) for x in "abc"
    ]
    assert [one.stdout.readline() for one in writers] == ["ready\n"] * 3
    for one in writers:
        print(file=one.stdin, flush=True)
    assert [(one.communicate(), one.returncode)[1] for one in writers] == [0] * 3
    with Journal(tmp_path) as journal:
        assert [len(one.sources) for one in opened(journal).all()] == [3] * 15
