"""Which concerns come of caveats, survivors and the reviewer's answer."""

import pytest

from graphlemon.factory.artifacts import Review
from graphlemon.factory.concerns import Concern, Doubt, Kind
from graphlemon.factory.delivered_names import delivered_names, renamed_in
from graphlemon.factory.doubts import findings_of, of_caveats, of_mutation
from graphlemon.factory.mutation_results import Mutation, Trial

CHANGED = ["src/a.py", "src/b.py", "docs/b.py"]


def trial(lines, fate, change="it goes", path="a.py"):
    first, last = lines if isinstance(lines, tuple) else (lines, lines)
    return Trial(key=change, path=path, line=first, last_line=last, change=change, fate=fate)


def review(category="pass", **more):
    return Review.model_validate({"detail": "Seen.", "category": category, **more})


@pytest.mark.parametrize(
    ("trials", "expected"),
    [
        ([trial(3, "killed"), trial(4, "broken")], []),
        ([trial(3, "survived")], [("UNTESTED", "a.py:3: No test fails if it goes.")]),
        (
            [trial(3, "killed"), trial(3, "survived", "`<` becomes `<=`"), trial(3, "survived")],
            [("SURVIVOR", "a.py:3: No test fails if `<` becomes `<=`, or if it goes.")],
        ),
        # That the whole hunk is needed says nothing of one line in it.
        (
            [trial((1, 9), "killed"), trial(3, "survived")],
            [("UNTESTED", "a.py:3: No test fails if it goes.")],
        ),
        # A refactoring can be undone, and its lines are tested all the same.
        (
            [trial((1, 9), "survived"), trial(3, "killed")],
            [("SURVIVOR", "a.py:1: No test fails if it goes.")],
        ),
        (
            [trial((2, 4), "survived"), trial(3, "survived"), trial(5, "survived")],
            [("UNTESTED", "a.py:2: No test notices a change to lines 2 to 5.")],
        ),
        (
            [trial(3, "killed", path="b.py"), trial(3, "survived")],
            [("UNTESTED", "a.py:3: No test fails if it goes.")],
        ),
        ([trial(3, "killed"), trial(3, "untried")], []),
        (
            [trial(7, "untried"), trial(3, "untried"), trial(3, "untried")],
            [
                (
                    "UNTRIED",
                    "a.py:3: The tests were not tried against this line, nor more below. Late.",
                )
            ],
        ),
    ],
)
def test_what_survives_is_a_doubt_at_its_line(trials, expected):
    found = of_mutation(Mutation(trials=trials, why_untried="Late."))
    assert [(one.kind.name, str(one.concern)) for one in found] == expected


@pytest.mark.parametrize(
    ("caveat", "path", "line", "reason"),
    [
        ("src/a.py:12 It is slow.", "src/a.py", 12, "It is slow."),
        ("`a.py:12-14`: It is slow.", "src/a.py", 12, "It is slow."),
        ("/work/tree/src/b.py - It is slow.", "src/b.py", None, "It is slow."),
        ("b.py:3 Which one?", None, None, "b.py:3 Which one?"),
        ("Windows: not tried.", None, None, "Windows: not tried."),
        ("src/a.py", None, None, "src/a.py"),
    ],
)
def test_a_caveat_gets_the_place_that_it_names(caveat, path, line, reason):
    (doubt,) = of_caveats([caveat], CHANGED)
    assert doubt.concern == Concern(path=path, line=line, reason=reason)


@pytest.mark.parametrize("kind", list(Kind))
def test_a_reviewers_word_settles_no_line_that_tests_do_not_pin(kind):
    doubt = Doubt(kind=kind, concern=Concern(reason="Odd."))
    settles = review(settled=[{"id": "D1", "reason": "Harmless."}])
    stays_open = kind in (Kind.UNTESTED, Kind.UNTRIED)
    assert bool(findings_of([settles], [doubt], CHANGED).open) == stays_open
    for reviews in ([], [review()], [settles, settles, review()]):
        assert findings_of(reviews, [doubt], CHANGED).open == [doubt]


def test_the_gravest_concern_comes_first_and_an_outvoted_juror_is_heard():
    doubts = [Doubt(kind=x, concern=Concern(reason=x.name)) for x in (Kind.SURVIVOR, Kind.CAVEAT)]
    asks = review(
        doubts=[{"path": "src/b.py", "reason": "Which unit?"}],
        mends=[{"path": "a.py", "line": 4, "reason": "Off by one."}],
    )
    agrees = review(mends=[{"path": "src/a.py", "line": 4, "reason": "It skips one."}])
    found = findings_of([asks, asks, agrees, review("fail")], doubts, CHANGED)
    assert [str(one.concern) for one in found.open] == [
        *("src/a.py:4: Off by one. Also: It skips one.", "A juror voted to fail it: Seen."),
        *("src/b.py: Which unit?", "CAVEAT", "SURVIVOR"),
    ]


def test_a_kill_that_a_mend_has_lost_cannot_be_settled():
    mutation = Mutation(trials=[trial(3, "killed", "it is 0"), trial(3, "survived")])
    assert [one.can_be_settled for one in of_mutation(mutation)] == [True]
    assert [one.can_be_settled for one in of_mutation(mutation, ["it goes"])] == [False]


@pytest.mark.parametrize(
    ("held_back", "delivered"),
    [
        ("tests/test_acceptance_slug.py", "tests/test_slug.py"),
        ("tests/test_slug_acceptance.py", "tests/test_slug.py"),
        ("tests/test_acceptance_old.py", "tests/test_more_old.py"),
        ("tests/test_acceptance.py", "tests/test_more.py"),
        ("acceptance_test.go", "more_test.go"),
        ("tests/acceptance.rs", "tests/more.rs"),
        ("test/acceptance.test.js", "test/more.test.js"),
        ("slug_acceptance_test.go", "slug_test.go"),
        ("test/slug.acceptance.test.js", "test/slug.test.js"),
        ("test/acceptance-slug.js", "test/slug.js"),
        ("src/test/java/SlugAcceptanceTest.java", "src/test/java/SlugTest.java"),
        ("tests/acceptance/test_slug.py", None),
    ],
)
def test_a_held_back_file_is_delivered_under_a_plain_name_that_is_free(held_back, delivered):
    names = delivered_names([held_back], ["other/test_old.py"], "Add slugs")
    assert names.get(held_back) == delivered
    assert delivered_names([held_back], [], "Show the acceptance rate") == {}


def test_imports_classes_and_commands_follow_a_new_name():
    names = {"t/SlugAcceptanceTest.java": "t/SlugTest.java", "t/acceptance_ü.py": "t/ü.py"}
    text = "class SlugAcceptanceTest; import t.acceptance_ü, my_acceptance_ü"
    assert renamed_in(text, names) == "class SlugTest; import t.ü, my_acceptance_ü"
