import pytest

CRASH = [{"error": 400}]


def plan(*sources):
    return [{"answer": [{"inquiry": f"Line {n}?", "source": s} for n, s in enumerate(sources)]}]


def found(*claims, gaps="", **turn):
    cited = [{"claim": claim, "source": "notes.txt:1", "quote": "as written"} for claim in claims]
    return [{"answer": {"claims": cited, "gaps": gaps}, **turn}]


def vote(category, **turn):
    return [{"answer": {"category": category, "detail": f"Seen as {category}."}, **turn}]


def tools(request):
    claude_codes_own = {"StructuredOutput", "DeferredToolPlaceholder"}
    return {tool["name"] for tool in request.get("tools", ())} - claude_codes_own


@pytest.mark.slow
def test_only_claims_that_survive_their_sceptics_reach_the_answer(cook, called):
    writer = {"expect": ["Is sound", "No dates."], "forbid": ["Is invented", "Is disputed"]}
    script = {
        "plan": plan("files", "web", "web"),
        "inquiries[0]/in_files": found("Is sound", "Is invented", expect=["Line 0?", "-Why?"]),
        "inquiries[1]/on_web": found("Is disputed", gaps="No dates."),
        "inquiries[2]/on_web": CRASH,
        "inquiries[0]/claims[0]/*": vote("holds", expect=["as written"], forbid=["Is invented"]),
        "inquiries[0]/claims[1]/*": vote("refuted"),
        "inquiries[1]/*/quotation": vote("holds"),
        "inquiries[1]/*/contradiction": vote("refuted"),
        "inquiries[1]/*/overreach": vote("unsupported"),
        "answer": [{"say": "Because [1].", **writer}],
    }
    result = cook("research", script, question="-Why?").result
    claims = [
        [one["claim"] for one in result[key]] for key in ("claims", "dismissed", "unverified")
    ]
    assert claims == [["Is sound"], ["Is invented"], ["Is disputed"]]
    assert (result["unresearched"], result["complete"]) == (["Line 2?"], False)
    assert result["report"].startswith("Because [1].\n\n## Claims that held\n[1] Is sound (notes")
    for path, request in called().items():
        wanted = {"WebSearch", "WebFetch"} if "on_web" in path else {"Read", "Grep", "Glob"}
        assert tools(request) == {"plan": {"Glob"}, "answer": set()}.get(path, wanted)


def test_sources_binds_the_planner_and_no_claims_means_no_answer(cook, called):
    script = {"plan": plan("web", "web"), "inquiries[0]/in_files": found(gaps="Not there.")}
    result = cook("research", script, question="Why?", sources="files", breadth="1").result
    assert called().keys() == script.keys()
    assert (result["answer"], result["gaps"], result["complete"]) == (None, ["Not there."], False)
