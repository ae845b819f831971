"""An answer that only probes the schema is no answer, and a corrected or short one is."""

import json

import pytest

from graphlemon.agents.placeholder_answers import why_a_placeholder
from graphlemon.agents.protocol import Ending
from graphlemon.engine.kinds.jury import vote_schema
from shop import do

VOTE = vote_schema(["pass", "fail"])
FAULT = "discount() in shop/prices.py has no floor, so 140 percent gives a negative price (R2)."
SOUND = "discount() clamps at zero in shop/prices.py line 5, and both requirements have tests."
SECOND_LOOK = "I misread discount(): line 5 of prices.py wraps the result in max, which is a floor."
TEXT, FLAG = {"type": "string"}, {"type": "boolean"}
FINDINGS = {"type": "array", "items": {"type": "object", "properties": {"claim": TEXT}}}


def vote(category, detail):
    return {"category": category, "detail": detail}


def record(**fields):
    return {"type": "object", "required": list(fields), "properties": fields}


MISSHAPEN_FAILS = [
    {"verdict": "fail", "reason": FAULT},
    vote("FAIL", FAULT),
    vote("rejected", FAULT),
    vote("not ok", "R2"),
    vote("fail", [FAULT]),
    vote(["fail"], FAULT),
    {"category": "fail"},
    {"passed": False},
    {"review": vote("fail", FAULT)},
    {"input": json.dumps(vote("fail", FAULT))},
    {"detail": f"{FAULT}</detail>\n<category>fail</category>"},
    {"detail": f"FAIL: {FAULT}"},
]
STAND_INS = [
    *("test", "", "ok", "banana", "テスト", "Looks good to me.", FAULT),
    "The change is correct and meets every one of the stated requirements, so I approve it.",
    "Sending a shorter payload now, to find out whether the tool accepts these two fields at all.",
]


@pytest.mark.parametrize("refused", MISSHAPEN_FAILS, ids=json.dumps)
def test_a_fail_never_becomes_a_pass_with_nothing_behind_it(refused):
    for detail in STAND_INS:
        probe = vote("pass", detail)
        for tries in ([refused], [refused] * 2, [refused, probe], [refused, probe | {"x": 1}]):
            assert why_a_placeholder(probe, VOTE, tries), (detail, tries)
    assert why_a_placeholder(vote("fail", FAULT), VOTE, [refused, vote("pass", "test")]) is None


@pytest.mark.parametrize(
    ("schema", "tries", "answer"),
    [
        (VOTE, [], vote("pass", "This is a test.")),
        (VOTE, [{}], vote("pass", "Sample text")),
        (VOTE, [vote("fail", [FAULT])], vote("fail", "banana")),
        (VOTE, [vote("pass", [SOUND])], vote("pass", "qwerty")),
        (VOTE, [vote("fail", [FAULT])], vote("fail", STAND_INS[-1])),
        (VOTE, [vote("fail", ["折扣没有下限，价格会变成负数"])], vote("fail", "测试")),
        (record(summary=TEXT), [{"text": SOUND}], {"summary": "Test summary to isolate it."}),
        (record(findings=FINDINGS), [{"findings": FAULT}], {"findings": []}),
        (record(findings=FINDINGS), [{"findings": FAULT}], {"findings": [{"claim": "a"}]}),
        (
            record(summary=TEXT, findings=FINDINGS),
            [{"summary": SOUND, "findings": FAULT}],
            {"summary": SOUND, "findings": [{"claim": "test claim"}]},
        ),
        (record(safe=FLAG), [{"safe": "no"}], {"safe": True}),
        ({"enum": ["keep", "drop"]}, ["Keep"], "drop"),
    ],
)
def test_a_stand_in_is_no_answer_under_any_schema(schema, tries, answer):
    assert why_a_placeholder(answer, schema, tries)


@pytest.mark.parametrize(
    ("schema", "tries", "answer"),
    [
        (VOTE, [], vote("pass", "ok")),
        (VOTE, [], vote("pass", "")),
        (VOTE, [], vote("fail", "No test.")),
        (VOTE, [{"category": "pass"}], vote("pass", "Fine.")),
        (VOTE, [{"verdict": "ok"}], vote("pass", "It does what was asked.")),
        (VOTE, [vote("approve", SOUND)] * 2, vote("pass", SOUND)),
        (VOTE, [vote("pass", [SOUND])], vote("pass", "LGTM")),
        (VOTE, [vote("pass", SOUND) | {"blocking": False}], vote("pass", SOUND)),
        (VOTE, [{"detail": SOUND, "blocking": False}], vote("pass", SOUND)),
        (VOTE, [vote("fail", [FAULT])], vote("fail", "discount() has no floor.")),
        (VOTE, [vote("fail", [FAULT])], vote("pass", SECOND_LOOK)),
        (VOTE, [{"category": "pass"}], vote("fail", FAULT)),
        (VOTE, [vote("fail", [FAULT]), {"category": "pass"}], vote("fail", FAULT)),
        (record(ok=FLAG, urgent=FLAG), [{"ok": True}], {"ok": True, "urgent": False}),
        (record(folder=TEXT), [], {"folder": "test"}),
        (record(folder=TEXT), [{"folder": ["test"]}], {"folder": "test"}),
        (record(kind={"enum": ["code", "test"]}), [{}], {"kind": "test"}),
        (record(n={"type": "integer"}), [{"n": "I counted seven source files"}], {"n": 7}),
        (record(city=TEXT), [{"text": "The capital of France is Paris."}], {"city": "Paris"}),
        (record(id=TEXT | {"pattern": "^R"}), [{"id": "first requirement listed"}], {"id": "R1"}),
        (record(findings=FINDINGS), [{"findings": "None found in any file"}], {"findings": []}),
    ],
)
def test_a_corrected_or_short_answer_stands(schema, tries, answer):
    assert why_a_placeholder(answer, schema, tries) is None


REFUSED = {"answer": {"verdict": "fail", "reason": FAULT}}
PROBE = {"answer": vote("pass", "banana")}


def test_an_agent_that_probes_is_asked_for_its_true_answer(bench):
    true = {"answer": vote("fail", FAULT), "expect": ["your refused answer said `fail`"]}
    result = bench.run([REFUSED, REFUSED, PROBE, true], output_schema=VOTE)
    assert (result.ending, result.output) == (Ending.DONE, vote("fail", FAULT))


@pytest.mark.parametrize("first", [REFUSED, {"say": f"Verdict: fail. {FAULT}"}])
def test_repeating_a_probe_does_not_make_it_an_answer(bench, first):
    result = bench.run([first, PROBE], output_schema=VOTE)
    assert (result.ending, result.output) == (Ending.FAULT, None)
    assert "your refused answer said `fail`" in result.error


def test_a_resumed_agent_is_held_to_its_earlier_tries(bench):
    assert bench.run([REFUSED, {"error": 529}], output_schema=VOTE).ending is Ending.OUTAGE
    result = bench.run([REFUSED, PROBE], output_schema=VOTE, resume=True)
    assert result.ending is Ending.FAULT
    assert FAULT not in "".join(bench.logged("tool"))


@pytest.mark.slow
def test_a_reviewer_that_probes_delivers_nothing(lemon):
    turns = [REFUSED, REFUSED, {"answer": vote("pass", "test")}]
    ran = do(lemon, {"*validator*/review*": turns})
    assert (ran.code, ran["branch"]) == (1, None), ran
    assert "placeholder" in ran["failures"][0]["error"]
