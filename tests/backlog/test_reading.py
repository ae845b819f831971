"""A backlog's text, as people write and save it."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphlemon.errors import BadInput
from graphlemon.factory.backlog.reading import read_backlog, read_plan

TWO = ["Add export\n- as CSV", "Fix login"]
MARKERS = [
    *("- ", "* ", "+ ", "• ", "•", "\u2013 ", "— ", "-", "-\t", "-\u00a0", "-     ", "-> "),
    *("1. ", "1.", "10) ", "(1) ", "a. ", "B) ", "(iv) ", "2.1 ", "3 - ", "#4 ", "5: "),
    *("[ ] ", "[] ", "- [ ] ", "-[ ] ", "1. [ ] ", "☐ "),
]


def read(text):
    return read_backlog(text, "todo.md")


def items(text):
    return [part.text for part in read(text).parts if part.title]


def left_out(text):
    return [one.text for one in read(text).left_out]


@pytest.mark.parametrize("marker", MARKERS)
def test_any_marker_starts_an_item_and_may_be_mixed_with_others(marker):
    assert items(f"{marker}Add export\n  - as CSV\n{marker}Fix login\n") == TWO
    assert items(f"7. Add export\n  - as CSV\n{marker}Fix login") == TWO


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Tonight\r\n\r\n- Add export\r\n  - as CSV\r\n- Fix login\r\n",
        "# Tonight #\r- Add export\r\t- as CSV\r- Fix login",
        "Tonight\n=======\n- Add export\n    - as CSV\n\n\n- Fix login\n",
        "Tonight\n\n    - Add export\n        - as CSV\n    - Fix login\n",
        "Tonight\n\t9) Add export\n\t\t- as CSV\n\t10) Fix login\n",
        "**Tonight**\n 9. Add export\n    - as CSV\n10. Fix login\n\n* * *\n",
        "---\ntags:\n  - work\n---\n# Tonight\n- Add export\n  - as CSV\n- Fix login\n- [ ]\n",
        "# Tonight\n<!--\n- Not yet\n\n- Nor this\n-->\n- Add export\n  - as CSV\n- Fix login\n",
    ],
)
def test_a_list_reads_the_same_however_it_is_saved(text):
    contents = read(text)
    assert contents.title == "Tonight"
    assert [(part.text, part.headings) for part in contents.parts] == [(one, []) for one in TWO]


def test_an_item_keeps_its_detail_word_for_word():
    first = "Mend the\n{{ build }}\n\nIt says:\n\n```make\n- all:\n\tcc\n\n# no heading\n```"
    text = "1. " + first.replace("\n", "\n   ") + "\n2. Run\n```\n- this\n```\n3. Wrap\nat once\n"
    parts = read(text).parts
    assert [part.text for part in parts] == [first, "Run\n```\n- this\n```", "Wrap\nat once"]
    assert (parts[0].title, parts[0].number) == ("Mend the {{ build }}", "1.")


def test_headings_and_labels_stay_with_their_groups():
    contents = read(
        "# Bugs\n- a\nOn phones:\n- b\n**Later**\n- c\n# Ideas\n## Small\n- d\n## Big\n"
    )
    assert contents.title == "a, and 4 more"
    assert [(part.text, *part.headings) for part in contents.parts] == [
        ("a", "Bugs"),
        ("b", "Bugs", "On phones:"),
        ("c", "Bugs", "**Later**"),
        ("d", "Ideas", "Small"),
        ("Big", "Ideas"),
    ]
    lead = "Rewrite the exporter so that:"
    assert read(f"{lead}\n- it streams\n").parts[0].headings == [lead]


def test_a_specification_is_cut_into_paragraphs_and_their_bullets():
    intro = "A tool. It is\n1.5 times faster, e.g.\n*here*.\n\n    notes add"
    wrapped = "It keeps the notes that were used lately in memory, and of those at most\n100. See:"
    contents = read(
        f"# Notes\n\n{intro}\n\n{wrapped}\n- add\n- list\n\n[docs]: https://example.com\n"
    )
    assert [(part.title, part.text) for part in contents.parts] == [
        (None, intro),
        (None, wrapped),
        ("add", "add"),
        ("list", "list"),
        (None, "[docs]: https://example.com"),
    ]


@pytest.mark.parametrize(
    ("text", "still_open", "done"),
    [
        ("- [x] a\n* [X] b\n[x] c\n✅ d\n1. ☑ e\n- f", ["f"], [*"abcde"]),
        ("- ~~a\n  b~~.\n- ~~Redis~~ Postgres", ["~~Redis~~ Postgres"], ["~~a\nb~~."]),
        ("- [x](https://x.example) is down", ["[x](https://x.example) is down"], []),
        ("- [x] a\n  - detail\n  - [ ] b\n    - more", ["b\n- more"], ["a\n- detail"]),
        ("- [ ] a\n  - [x] b\n    - detail\n  - [ ] c", ["a\n- [ ] c"], ["b\n- detail"]),
        ("- a\n  - [x] b\n    - [ ] c", ["a\n- [x] b\n  - [ ] c"], []),
        ("## Done\n- [x] a\n## Next\n- b", ["b"], ["a", "Done"]),
        ("- [x] a\nNext:\n- b", ["b"], ["a"]),
    ],
)
def test_what_is_ticked_is_left_out_and_nothing_open_goes_with_it(text, still_open, done):
    assert (items(text), left_out(text)) == (still_open, done)


def test_an_unindented_sentence_under_a_ticked_item_is_not_taken_for_done():
    parts = read("- a\n- [x] b\nAlso mend the login.\n").parts
    assert [part.text for part in parts] == ["a", "Also mend the login."]


LINES = st.tuples(
    st.sampled_from(["", "", "", " ", "  ", "    ", "\t", "      ", "\u00a0"]),
    st.sampled_from([*MARKERS, *[""] * 9, *["- [x] "] * 6, "# ", "## ", "> ", "<!-- ", "<p>"]),
    st.sampled_from([*["word@"] * 5, "word@:", "~~word@~~", "[word@]: /", "word@ -->", ""]),
).map("".join) | st.sampled_from(["", "", "```", "---", "===", "\f", "\u2028"])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(LINES, max_size=14))
def test_every_word_is_in_one_part_or_is_left_out(lines):
    text = "\n".join(["- first", *(one.replace("@", str(n)) for n, one in enumerate(lines))])
    contents = read(text)
    texts = " ".join(one.text for one in (*contents.parts, *contents.left_out))
    headings = " ".join(heading for part in contents.parts for heading in part.headings)
    found = Counter(re.findall(r"word\d+", texts))
    assert {*found, *re.findall(r"word\d+", headings)} == {*re.findall(r"word\d+", text)}
    assert {*found.values()} <= {1}


def task(title, *after, **more):
    return {"title": title, "text": "Do it.", "after": [*after], **more}


def saved(*tasks, **more):
    return json.dumps({"tasks": tasks, **more})


REFUSALS = {
    "is empty": " \r\n",
    "has nothing to do": "# Tonight\n- [x] a\n- ~~b~~\n",
    "has 201 tasks, and the limit is 200": "- a\n" * 201,
    "in 10,001 lines, and the limit": "- a\n" * 10_001,
    "is 400,000 characters": "a" * 400_001,
    "the limit is 100,000 for a task": "- " + "a" * 100_001,
    "holds a NUL": "-\0 \0a\0",
    "not UTF-8": saved(task("caf\udce9")),
    ":2:1: this starts like a plan, but is not JSON": '{"tasks": [\n}',
    "starts like a plan": "{tasks: []}",
    ":1:1: this starts like a plan": "// Tonight\n" + saved(task("a")),
    "nests too deeply": '{"tasks": ' + "[" * 100_000,
    "a plan is an object, not a list": json.dumps([task("a")]),
    "has no tasks": saved(),
    "the plan has the unknown key 'question'. Did you mean 'questions'?": saved(question=[]),
    "task 2 has the unknown key 'needs'. The keys are": saved(task("a"), task("b", needs=[])),
    "task 1 has no `text`": saved({"title": "a"}),
    "task 1 must be an object in { }, not the text 'a'": saved("a"),
    "`after` of task 1 must be a list in [ ]": saved(task("a") | {"after": "b"}),
    "`after[0]` of task 1 must be a task's title, not the number 2": saved(task("a", 2)),
    "the key 'after' of 'a' is there twice": saved(task("a"))[:-3] + ', "after": []}]}',
    "form a cycle": saved(task("a", "b"), task("b", "a")),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_planned_is_refused_with_its_place(message):
    with pytest.raises(BadInput, match=rf"(?m)^todo\.md.*{re.escape(message)}"):
        read(REFUSALS[message])


def test_two_hundred_open_items_are_within_the_limit_however_many_are_ticked():
    assert len(items("- [ ] a\n  - detail\n- [x] b\n" * 200)) == 200


def test_a_saved_plan_needs_no_planner_and_a_text_that_starts_with_a_brace_is_none():
    text = saved(task("a"), task("b", "a", issue=3), questions=[], left_out=[])
    contents = read(f"\ufeff\r\n{text}\r\n")
    assert contents == read_plan(json.loads(text), "The plan") == read(f"```json\n{text}\n```\n")
    assert (contents.title, contents.parts) == ("a, and 1 more", [])
    assert contents.plan.model_dump() == json.loads(text)
    assert read("{{ name }} is shown raw.").plan is None
