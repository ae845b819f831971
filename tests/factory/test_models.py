"""`[models]` decides the model and effort of every request, as the real binary sends them."""

import os
from fnmatch import fnmatchcase

import pytest

import shop
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.agents.scripted.request import ApiError
from graphlemon.factory.lessons.corrections import Correction, Corrections
from graphlemon.journal import Journal
from harness import write_files

pytestmark = pytest.mark.slow

ARN = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
MODELS = f"""
[models]
planner = {{model = "gw/planner:1[1m]", effort = "max"}}
tester = {{model = "{ARN}", effort = "low"}}
coder = {{model = "--model={{{{ 1 + 1 }}}}", effort = "medium"}}
fixer = {{model = "gw/fixer", effort = "xhigh"}}
reviewer = {{model = "gw/reviewer", effort = "high"}}
juror = [
  {{model = "gw/a", effort = "low"}},
  {{model = "gw/b", effort = "medium"}},
  {{model = "gw/c", effort = "max"}},
]
"""
PLANNER, TESTER, CODER = ("gw/planner:1", "max"), (ARN, "low"), ("--model={{ 1 + 1 }}", "medium")
REVIEWER = ("gw/reviewer", "high")
JURORS = [("gw/a", "low"), ("gw/b", "medium"), ("gw/c", "max")]


def chosen(body):
    return body["model"], body.get("output_config", {}).get("effort")


def assert_asked(lemon, wanted):
    """Each request is as the first pattern that fits its path says, and each pattern has one."""
    seen = {}
    for request in lemon.requests():
        fits = (pattern for pattern in wanted if fnmatchcase(request["path"], pattern))
        seen.setdefault(next(fits, request["path"]), set()).add(chosen(request["body"]))
    assert seen == {pattern: {choice} for pattern, choice in wanted.items()}


def jury(path, *seats):
    return {f"{path}/{seat}": choice for seat, choice in zip(seats, JURORS, strict=True)}


def test_a_task_asks_for_no_model_but_those_that_are_set(lemon):
    write_files(lemon.home, {"config.toml": MODELS})
    own = {".graphlemon/stations/coder.yaml": "nodes: [{node_id: fixer, model: haiku}]"}
    nodes = shop.large(shop.module("prices", ["shop/prices.py"]), shop.module("docs", ["docs/"]))
    plan = [shop.node("notes", "facts"), shop.node("prd", model="haiku", depends_on=["facts"])]
    modules = [shop.node("module", "prices", model="opus"), shop.node("module", "docs")]
    nodes |= {
        "planner@1/:draw": shop.draws(*plan, shop.node("sdd"), shop.node("benchmark")),
        "planner@1/facts": [{"say": "It is a shop."}],
        "coder@1/:draw": [{"answer": {"nodes": modules}}],
        "coder@1/prices": shop.codes(shop.WRONG),
        "coder@1/docs": [shop.DONE],
        "coder@2/fixer": shop.codes(),
    }
    ran = shop.do(lemon, nodes, files=own, settings={"risky_paths": ["shop/*"]})
    assert ran["status"] == "done", ran
    assert_asked(
        lemon,
        {
            "planner@1/prd/:verify*": REVIEWER,
            **jury("planner@1/sdd/:verify*", "coverage", "compatibility", "safety"),
            "planner@1/benchmark": TESTER,
            "planner@1/*": PLANNER,
            "coder@1/:draw": PLANNER,
            "coder@1/*": CODER,
            **jury("jury@1/*", "correctness", "requirement_completeness", "skill_defect"),
            "coder@2/fixer": ("gw/fixer", "xhigh"),
            "*/fold_tests": TESTER,
            **jury("*/review_jury", "correctness", "security", "compatibility"),
        },
    )


def test_nor_does_a_backlogs_plan_a_lessons_reader_or_a_merge(lemon):
    write_files(lemon.home, {"config.toml": MODELS + 'reader = {effort = "low"}'})
    shop.repository(lemon, settings={"test": "true"})
    write_files(lemon.root, {"todo.md": "- Add a cart\n- Add tax\n"})
    script = lemon.script({"nodes": {"planner@1/backlog": [{"answer": {}}]}})
    assert lemon("submit", "--backlog", lemon.root / "todo.md", "--dry-run", *script).code == 0
    with Journal(lemon.home) as journal:
        note = Correction(key="k", kind="review", cites="a", text="Be brief.")
        Corrections(journal.memos, str(lemon.folder), scripted=True).add(note)
    nodes = shop.news("a") | {"baseline/corrections/reader": [{"answer": {"lessons": []}}]}
    assert lemon("do", "Announce a.", "--id", "a", *lemon.script({"nodes": nodes})).code == 0
    write_files(lemon.folder, {"NEWS.md": "b\n"})
    lemon.git("add", "NEWS.md")
    lemon.git("commit", "-qm", "Announce b")
    resolved = {"answer": {"resolved": True, "note": "Both are kept."}}
    nodes = {"*:resolve*": [{"bash": "printf 'a\\nb\\n' > NEWS.md"}, resolved]}
    nodes["*:review*"] = [{"answer": {"detail": "Both are there.", "concerns": []}}]
    merged = lemon("merge", "a", "--json", *lemon.script({"nodes": nodes}))
    assert merged.code == 0, merged
    assert_asked(
        lemon,
        {
            "planner@1/backlog": PLANNER,
            "planner@1/:draw": PLANNER,
            "baseline/corrections/reader": (PLANNER[0], "low"),
            "coder@1/writer": CODER,
            "validator@1/review": REVIEWER,
            "*:resolve*": CODER,
            "*:review*": REVIEWER,
        },
    )


class Gateway(ScriptedApi):
    """It serves no Claude model, and `gw/b` only with little effort."""

    def respond(self, request):
        model, effort = chosen(request.body)
        if not model.startswith("gw/") or (model, effort) == ("gw/b", "max"):
            self.requests.append(request)
            raise ApiError(400, "Bad effort" if model == "gw/b" else "No such model")
        return super().respond(request)


def test_the_planner_draws_for_the_plan_command(lemon):
    write_files(lemon.home, {"config.toml": MODELS})
    drawn = {"answer": {"edges": [], "manifest": {"nodes": [{"node_id": "hi", "run": "true"}]}}}
    assert lemon("plan", "Greet everyone", *lemon.script({"nodes": {"*": [drawn]}})).code == 0
    assert_asked(lemon, {"plan/:draw": PLANNER})


def test_a_run_that_a_mistyped_model_failed_goes_on_with_the_mended_one(lemon):
    nodes = [
        {"node_id": "first", "agent": "Plan.", "role": "planner"},
        {"node_id": "second", "agent": "Code.", "role": "coder", "depends_on": ["first"]},
    ]
    file, models = lemon.home / "config.toml", '[models]\nplanner = "gw/a"\ncoder = "wg/b"'
    write_files(lemon.home, {file.name: models})
    with Gateway(Script(auto=True), models=["gw/a", "gw/b"]) as api:
        assert lemon("run", lemon.save({"nodes": nodes}), "--id", "g", env=at(api)).code == 1
        file.write_text(models.replace("wg/", "gw/"))
        api.requests.clear()
        assert lemon("resume", "g", env=at(api)).code == 0
    assert [(one.path, one.body["model"]) for one in api.requests] == [("second", "gw/b")]


def at(api):
    return os.environ | {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "made-up"}


def live(lemon, models, nodes):
    write_files(lemon.folder, {".graphlemon/config.toml": f"[models]\n{models}"})
    script = Script.model_validate({"nodes": {":doctor": [{"say": "ok"}]} | nodes})
    with Gateway(script, models=["gw/a", "gw/b"]) as api:
        ran = lemon("doctor", "--live", "--json", env=at(api))
    found = [one for one in ran["checks"] if one["name"] in ("model", "live task")]
    asked = [(one.path, *chosen(one.body)) for one in api.requests]
    return ran, [(one["status"], one["detail"]) for one in found], asked


def test_doctor_names_each_model_that_is_refused_with_its_roles_and_the_fix(lemon):
    models = 'coder = "gw/a"\nfixer = "haiku"\njuror = ["gw/a", {model = "gw/b", effort = "max"}]'
    ran, (good, unknown, effort), _ = live(lemon, models, {})
    assert (ran.code, good) == (1, ("ok", "'gw/a', for coder, juror 1, answered."))
    assert (unknown[0], effort[0]) == ("failed", "failed")
    for part in ("'haiku', for fixer", "No such model", "Give fixer a model that your provider"):
        assert part in unknown[1]
    for part in ("'gw/b' at max effort", "Bad effort", "Give juror 2 another effort"):
        assert part in effort[1]


def test_doctors_task_runs_on_the_repositorys_models(lemon):
    models = 'planner = "gw/a"\ncoder = {model = "gw/b", effort = "low"}\nreviewer = "gw/a"'
    ran, found, asked = live(lemon, models, shop.news("shout"))
    assert (ran.code, [status for status, _ in found]) == (0, ["ok"] * 3), ran
    assert {(":doctor", "gw/b", "low"), ("coder@1/writer", "gw/b", "low")} < {*asked}


def test_doctor_stops_at_its_stated_cost(lemon):
    dear = {":doctor": [{"say": "ok", "usage": {"input_tokens": 500_000}}]}
    _, found, asked = live(lemon, 'coder = "gw/a"\nfixer = "gw/b"', dear)
    assert ([status for status, _ in found], len(asked)) == (["ok", "warning", "warning"], 1)
