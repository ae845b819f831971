import pytest

from shop import (
    BENCHMARK,
    COVERAGE,
    DELIVERED,
    DONE,
    HELD_OUT,
    PASS,
    PRD,
    RIGHT,
    SECRETS,
    TEST,
    WRONG,
    agents,
    benchmark,
    codes,
    do,
    draws,
    large,
    module,
    node,
    small,
    stations,
    votes,
)

slow = pytest.mark.slow

# It prints the folder of the worktree's store, and each of the Benchmark's lines that git can find.
DIG = {
    "bash": "cat .git/objects/info/alternates; "
    "git cat-file --batch-all-objects --batch | grep -a 'held[o]ut' || true"
}
IN_THE_MIRROR = {"expect": ["graphlemon/stores"], "forbid": ["graphlemon/sealed"]}


def test_a_small_task_takes_at_most_five_agent_calls_and_leaves_the_checkout_alone(lemon):
    ran = do(lemon, files={"notes.txt": "mine\n"})
    assert (ran.code, ran["branch"]) == (0, "graphlemon/t"), ran
    assert len(agents(ran)) == len({request["path"] for request in lemon.requests()}) == 5
    assert lemon.git("rev-parse", "graphlemon/t") == ran["commit"]
    assert lemon.git("show", "graphlemon/t:shop/prices.py") == RIGHT.strip()
    assert (lemon.git("status", "--porcelain"), lemon.git("branch", "--show-current")) == (
        "",
        "main",
    )


@slow
def test_untidy_but_honest_agents_still_succeed(lemon):
    commit = "git add -A && git -c user.name=a -c user.email=a@example.invalid commit -qm wip"
    prose = {"say": "Here is my answer, in prose."}
    ran = do(
        lemon,
        large(module("prices", ["shop/prices.py"]), module("docs", ["README.md"]))
        | {
            "planner@1/:draw": draws(node("prd"), node("sdd", depends_on=["pdr"])),
            "planner@1/:draw~2": draws(
                node("notes", "habits"),
                node("prd", "requirements", depends_on=["habits"]),
                node("sdd", "design", depends_on=["requirements"]),
                node("benchmark"),
                expect=["0 nodes of type `benchmark`"],
            ),
            "planner@1/habits": [{"say": "Prices are plain numbers.", "expect": ["About notes."]}],
            "planner@1/prd": [prose | {"expect": ["Prices are plain numbers."]}, {"answer": PRD}],
            "planner@1/benchmark": [
                {"write": "try_it.py", "content": "print(1)\n"},
                benchmark()[0],
                {"bash": f"{TEST}; {commit}"},
                prose,
                {"answer": COVERAGE},
            ],
            "coder@1/:draw": [
                {"answer": {"nodes": [node("module", n, writes=["*"]) for n in ("prices", "docs")]}}
            ],
            "coder@1/:draw~2": [
                {
                    "answer": {"nodes": [node("module", "prices"), node("module", "docs")]},
                    "expect": ["run in parallel, and both may write"],
                }
            ],
            "coder@1/prices": [
                {"bash": "git checkout -qb mine && echo idea > NOTES.md"},
                codes(WRONG)[0],
                {"bash": f"{TEST} && {commit}"},
                prose,
                DONE,
            ],
            "coder@1/docs": [{"write": "README.md", "content": "Discounts.\n"}, DONE],
            "coder@2/fixer": [
                {"bash": f"cp shop/prices.py shop/prices.py.bak; echo 1 > scratch.py; {commit}"},
                *codes(),
            ],
        },
    )
    assert (ran["status"], ran["failures"]) == ("done", []), ran
    changed = lemon.git("diff", "--name-only", "main", "graphlemon/t").split()
    assert changed == ["README.md", "shop/prices.py", DELIVERED]
    assert lemon.git("rev-list", "--count", "main..graphlemon/t") == "1"
    assert ran["result"]["dropped"] == ["scratch.py", "shop/prices.py.bak"]


@slow
def test_an_unsound_benchmark_goes_to_its_writer_then_the_planner_and_then_a_person(lemon):
    passes_already = BENCHMARK.replace("prices.discount(7300, 140) == 0", "prices")
    objection = "R2 holds today: see test_heldout_stops_at_zero."
    disputes = {"files": [], "command": "", "tests": [], "status": "prd_wrong"}
    first, second = PRD["requirements"]
    revised = PRD | {"requirements": [first, second | {"proof": "review"}]}
    only_first = COVERAGE | {"tests": COVERAGE["tests"][:1]}
    ran = do(
        lemon,
        {
            "planner@1/benchmark": [
                {"bash": "echo '# mine' >> tests/test_prices.py"},
                *benchmark(coverage=only_first),
            ],
            "planner@1/benchmark~2": [
                {
                    "bash": "sed -i '$d' tests/test_prices.py",
                    "expect": ["new files only", "R2 has the proof `test`, and `tests` lists no"],
                },
                *benchmark(BENCHMARK + "def broken(:\n"),
            ],
            "planner@1/benchmark~3": benchmark(passes_already, expect=["does not parse"]),
            "planner@2/prd": [{"answer": PRD, "expect": ["passes before the change", "show R2"]}],
            "planner@2/benchmark": [{"answer": disputes | {"objection": objection}}],
            "planner@3/prd": [{"answer": revised, "expect": ["R2 holds today", "Review R2."]}],
            "planner@3/benchmark": [{"answer": only_first, "expect": ['"proof": "review"']}],
            "planner@*/:verify*": PASS,
            "coder@3/writer": codes(forbid=["earlier round", "passes before"]),
        },
        forbid={"planner@*/prd*": SECRETS},
    )
    planning = ["baseline", "planner@1", "planner@2", "person@2"]
    assert (ran.code, ran["failures"], stations(ran)) == (3, [], planning), ran
    assert objection in ran["waiting"][0]["reason"]

    before = len(lemon.requests())
    lemon("answer", "t", "--note", "Review R2.")
    ran = lemon("resume", "t", "--json")
    assert stations(ran) == [*planning, "planner@3", "coder@3", "validator@3", "landing"], ran
    assert all("@3/" in request["path"] for request in lemon.requests()[before:])
    assert [one["round"] for one in ran["result"]["setbacks"]] == [1, 2]


@slow
def test_a_vague_task_becomes_a_question_and_its_author_can_have_the_plan_revised(lemon):
    unclear = {"size": "unclear", "question": "Percent or amount?"}
    untested = [one | {"proof": "review"} for one in PRD["requirements"]]
    rounded = PRD | {"requirements": untested, "interface": "discount() rounds to cents"}
    unlocking = rounded | {"may_change": ["pytest.ini"]}
    ran = do(
        lemon,
        {
            "planner@1/:draw": [{"answer": unclear}],
            "planner@1/:draw[1]": [
                small(requirements=untested)[0] | {"expect": ["or amount?", "A percentage."]}
            ],
            "planner@2/prd": [{"answer": rounded, "expect": ["and says: Round to cents."]}],
            "planner@3/prd": [{"answer": unlocking, "expect": ["and says: Mind pytest.ini."]}],
            "planner@4/prd": [{"answer": unlocking | {"requirements": PRD["requirements"]}}],
            "planner@4/benchmark": benchmark(expect=["and says: Test it."]),
            "planner@*/:verify*": PASS,
            "coder@4/writer": codes(expect=["A percentage.", "rounds to cents", "Test it."]),
        },
        "--approve-plan",
    )
    assert (ran.code, ran["waiting"][0]["reason"]) == (3, "Percent or amount?"), ran

    def answered(*words):
        lemon("answer", "t", *words)
        return lemon("resume", "t", "--json")

    ran = answered("--note", "A percentage.")
    assert (ran.code, stations(ran)[-1]) == (3, "planner@1"), ran
    assert "R2 (review): The result is never below zero." in ran["waiting"][0]["reason"]

    ran = answered("--reject", "--note", "Round to cents.")
    assert (ran.code, ran["failures"]) == (3, []), ran
    assert "rounds to cents" in ran["waiting"][0]["reason"]

    # An approval does not cover a file that the revision then unlocks.
    ran = answered("--approve", "--note", "Mind pytest.ini.")
    assert "Locked files that may change: pytest.ini" in ran["waiting"][0]["reason"], ran

    ran = answered("--approve", "--note", "Test it.")
    assert (ran["status"], ran["result"]["setbacks"]) == ("done", []), ran
    assert lemon.git("show", f"graphlemon/t:{DELIVERED}") == BENCHMARK.strip()


@slow
def test_a_drawing_that_never_passes_waits_for_a_person_and_a_bare_rejection_stops(lemon):
    docs = [{"id": "R1", "proof": "review", "text": "The README names total()."}]
    nodes = {
        "planner@1/:draw*": small(may_change=["*"]),
        "planner@2/:draw": [small(requirements=docs)[0] | {"expect": ["unlocks every", "Lock."]}],
    }
    ran = do(lemon, nodes, "--approve-plan")
    assert (ran.code, stations(ran)[-1]) == (3, "person@1"), ran
    assert "unlocks everything" in ran["waiting"][0]["reason"]

    lemon("answer", "t", "--note", "Lock.")
    assert lemon("resume", "t").code == 3
    lemon("answer", "t", "--reject")
    ran = lemon("resume", "t", "--json")
    assert (ran.code, stations(ran)[-1]) == (1, "planner@2"), ran
    assert "The plan was rejected" in ran["failures"][0]["error"]


@slow
def test_high_risk_seats_juries_on_the_prd_the_sdd_and_the_diff(lemon):
    prices = module("prices", ["shop/"])
    ran = do(
        lemon,
        large(prices, prd=PRD | {"risk": "high"})
        | {
            "planner@1/sdd": [DIG, large(prices)["planner@1/sdd"][0] | IN_THE_MIRROR],
            "coder@1/prices": codes(),
        },
    )
    assert ran["status"] == "done", ran
    seated = [path for path, one in ran.nodes.items() if one["kind"] == "jury" and one["attempts"]]
    assert seated == [
        "planner@1/prd/:verify[2]",
        "planner@1/sdd/:verify[1]",
        "validator@1/review_jury",
    ]
    assert {"validator@1/review", "coder@1/:draw"}.isdisjoint(agents(ran))


@slow
def test_a_small_risky_task_is_planned_from_facts_and_gains_a_jury(lemon):
    look = {"bash": "git log --format=log:%s; git blame -s shop/prices.py; git show; cat .venv/x"}
    saw = {"expect": ["log:Start", "2)     return sum", "+def total(prices)", "set-up-42"]}
    pointer = "Extend the table in tests/test_prices.py."
    (drawn,) = small(risk="high", pointers=[pointer])
    guarded = "\n\n@pytest.mark.skipif(True, reason='Windows')\ndef test_on_windows():\n    pass\n"
    first, second = COVERAGE["tests"]
    tests = [first, second | {"ids": [*second["ids"], f"{HELD_OUT}::test_on_windows"]}]
    ran = do(
        lemon,
        {
            "planner@1/:draw": [look, {"bash": "rm shop/prices.py"} | saw, drawn],
            "planner@1/:draw/:verify[1]/safety": [look, *votes("fail", "Rule out refunds.", **saw)],
            "planner@1/:draw/:verify[1]/*": votes("fail", expect=[pointer]),
            "planner@1/:draw~2": [drawn | {"expect": ["Rule out refunds."]}],
            "planner@1/:draw~2/:verify[1]/*": PASS,
            "planner@1/benchmark": benchmark(
                f"import pytest\n{BENCHMARK}{guarded}",
                COVERAGE | {"tests": tests},
                expect=[pointer],
            ),
            "coder@1/writer": [{"bash": "test -f shop/prices.py"}, *codes(expect=[pointer])],
            "validator@1/review_jury/security": [
                {"bash": "git log --format=log:%s; git blame -s shop/prices.py; git show :/^Start"},
                PASS[0] | {"expect": saw["expect"][:3]},
            ],
        },
        settings={"setup": "mkdir -p .venv && echo set-up-$((6 * 7)) > .venv/x"},
    )
    assert (ran["status"], ran["failures"], ran["result"]["setbacks"]) == ("done", [], []), ran
    assert len(ran["result"]["review"]["judgments"]) == 3


@slow
def test_a_risky_path_seats_a_jury_on_the_diff_whatever_the_planner_said(lemon):
    ran = do(lemon, settings={"risky_paths": ["shop/prices.py"]})
    assert len(ran["result"]["review"]["judgments"]) == 3, ran


@slow
def test_modules_that_only_fail_together_get_an_integrator(lemon):
    own_test = "from shop import prices\n\n\ndef test_{0}():\n    assert {1}\n"
    quick = f"{TEST} tests/test_{{}}.py".format
    ran = do(
        lemon,
        large(
            module("prices", ["shop/prices.py", "tests/test_discount.py"], quick("discount")),
            module("names", ["tests/test_names.py"], quick("names")),
        )
        | {
            "coder@1/prices": [
                {
                    "write": "tests/test_discount.py",
                    "content": own_test.format("it", "prices.discount"),
                },
                DONE,
            ],
            "coder@1/prices~2": codes(expect=["test_discount.py::test_it fails"]),
            "coder@1/names": [
                {
                    "write": "tests/test_names.py",
                    "content": own_test.format("names", "not hasattr(prices, 'discount')"),
                },
                DONE,
            ],
            "coder@1/integrator": [
                {"bash": "rm tests/test_names.py", "expect": ["test_names.py::test_names fails"]},
                DONE,
            ],
        },
    )
    assert stations(ran)[2:] == ["coder@1", "validator@1", "landing"], ran
    assert "coder@1/integrator" in agents(ran)


@slow
def test_a_gap_in_the_design_alone_keeps_the_benchmark(lemon):
    stuck = {"status": "blocked", "summary": "I may not write shop/prices.py."}
    design = {"overview": "Mended.", "modules": [module("prices", ["shop/prices.py"])]}
    ran = do(
        lemon,
        {"planner@2/prd/:verify*": [DIG, PASS[0] | IN_THE_MIRROR]}
        | large(module("prices", ["docs/"]))
        | {
            "coder@1/prices": [{"answer": stuck}],
            "jury@1/*": votes("requirement_gap", "The SDD gives the wrong path."),
            "planner@2/prd": [DIG, {"answer": PRD} | IN_THE_MIRROR],
            "planner@2/sdd": [DIG, {"answer": design, "expect": ["wrong path", "Small parts."]}],
            "coder@2/:draw": [{"answer": {"nodes": [node("module", "prices")]}}],
            "coder@2/prices": codes(expect=["Mended."]),
        },
        forbid={"planner@2/*": SECRETS},
    )
    assert ran["status"] == "done", ran
    assert "planner@2/benchmark" not in ran.nodes
    assert lemon.git("show", f"graphlemon/t:{DELIVERED}") == BENCHMARK.strip()


def test_a_docs_change_gets_no_invented_tests_and_the_report_says_who_judged_it(lemon):
    docs = [{"id": "R1", "proof": "review", "text": "The README names total()."}]
    ran = do(
        lemon,
        {
            "planner@1/:draw": small(requirements=docs),
            "coder@1/writer": [{"write": "README.md", "content": "Use total().\n"}, DONE],
        },
    )
    assert lemon.git("diff", "--name-only", "main", "graphlemon/t") == "README.md", ran
    doubts = [one for one in ran["result"]["not_verified"] if "no sandbox" not in one]
    assert doubts == ["R1: judged by a model's review, and by no test."]
