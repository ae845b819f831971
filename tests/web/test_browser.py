"""The dashboard in a real Chromium, over a real service. Only the model is scripted."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import shop
from backlogs import plan, writes
from backtest.stored import store_backtest
from dashboard import chromium, dashboard
from finished_tasks import CONCERNS, delivered, store, store_one_of_each
from graphlemon.journal import Cause, Journal
from programs import program
from serving import reaches
from watching import until

pytestmark = pytest.mark.slow

HOSTILE = "</script><img src=x onerror=alert(1)>[a](javascript:alert(2)) &amp; <!--"
PATIENCE = 120_000
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    expect.set_options(timeout=PATIENCE)
    with chromium(program("chromium"), tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """Any error in the page fails the test, as does any breach of its policy."""
    troubles = []

    def said(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            troubles.append(message.text)

    page = browser.new_page(viewport={"width": 1100, "height": 700}, reduced_motion="reduce")
    page.set_default_timeout(PATIENCE)
    page.on("console", said)
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    yield page
    page.close()
    assert troubles == []


def box(page, path):
    return page.locator(f'main [data-path="{path}"]')


def click(within, name, role="link"):
    within.get_by_role(role, name=name, exact=True).click()


def open_tab(within, name):
    """Until it is the current one, the last tab's text is still there to be found."""
    click(within, name)
    expect(within.locator(".tabs [aria-current]")).to_have_text(name)


def eventually(condition):
    until(condition, PATIENCE / 1000, every=0.1)


def fits(page):
    eventually(lambda: page.evaluate("document.documentElement.scrollWidth <= innerWidth"))


@contextmanager
def held_demo(lemon):
    """Its first agent waits out a usage limit, which lasts for the block. Then it runs through."""
    with Journal(lemon.home) as journal:
        limit = None, Cause.LIMIT, "Limit reached", 4102444800
        hold = journal.holds.begin(*limit)
        # A foreground run tries a limit once. We play the agent that does so, and meets it again.
        release = journal.locks.try_turn("probe", hold.key)
        with lemon.start("demo", "--id", "demo") as demo:
            try:
                eventually(lambda: journal.holds.all() != [hold])
                journal.holds.begin(*limit)
                yield
            finally:
                release()
                journal.memos.set("hold/", None)
            _, said = demo.communicate()
    assert demo.returncode == 0, said


def rests(lemon, id, status):
    """No process has the run, and the service will not take it up again for an earlier answer."""
    with Journal(lemon.home) as journal:
        eventually(
            lambda: (
                not any(entry.answered for entry in journal.queue.entries())
                and journal.run(id).status == status
                and not journal.is_owned(id)
            )
        )


def test_the_demo_is_followed_live_from_the_command_line(lemon, page):
    with dashboard(lemon) as api:
        page.goto(api.origin)
        expect(page.get_by_text("needs its token")).to_be_visible()
        page.goto(f"{api.address}x")
        expect(page.get_by_text("That token does not fit")).to_be_visible()
        page.goto(f"{api.address}#run=gone")
        expect(page.get_by_text("There is no such run")).to_be_visible()
        expect(page.locator(".connection")).to_have_text("Live")
        expect(page).not_to_have_url(re.compile("token"))
        click(page, "Board")
        expect(page.get_by_text("The factory is ready")).to_be_visible()

        with held_demo(lemon):
            expect(page.locator(".ticket")).to_contain_text("usage limit holds its agents. Until")
            page.locator(".floor").get_by_role("link", name="Add slugify").click()
            expect(page.locator('.station[data-status="running"]')).to_be_visible()
            expect(box(page, "planner@1/:draw")).to_have_attribute("data-status", "pending")
        expect(box(page, "validator@1")).to_have_attribute("data-status", "failed")
        expect(page.locator(".status")).to_contain_text("done")
        expect(page.locator(".route")).to_have_text("fast lane")

        box(page, "jury@1").click()
        expect(page.locator(".ballot")).to_have_text(["code defect"] * 2 + ["skill defect"])
        assert len({vote.bounding_box()["y"] for vote in page.locator(".vote").all()}) == 1

        box(page, "coder@1").click()
        expect(page.locator(".canvas .node")).to_have_count(5)
        expect(page.locator(".canvas .edge")).to_have_count(5)
        box(page, "coder@2").click()
        box(page, "coder@2/fixer").get_by_role("link").first.click()
        panel = page.locator(".panel")
        views = {
            "Output": "Accents are now stripped",
            "Activity": "python3 -m unittest discover",
            "Prompt": "Requirement R2 is not met",
            "Inputs": "feedback",
            "Diff": "+import unicodedata",
            "Attempts": "Attempt 1",
        }
        for view, text in views.items():
            open_tab(panel, view)
            expect(panel.locator(".view")).to_contain_text(text)
        expect(panel.locator(".figures")).to_contain_text(re.compile(r"Model\w.*Cost\$0\.\d\d"))
        assert api.read("runs/demo/diff", path="validator@2/review")["patch"] == ""

        click(page, "Timeline")
        expect(box(page, "coder@2/fixer").locator(".bar.critical")).to_be_visible()
        expect(page.locator('[data-path^="jury@1/root_cause/"] .critical')).to_have_count(1)
        page.set_viewport_size(PHONE)
        tabs = {
            "Plan": "Developers who build a blog.*Accented letters.*Two independent modules",
            "Report": (
                "Acceptance3 passing.*The repository's suite.*The model was scripted.*fast lane"
            ),
            "Changes": r"textkit/slug\.py",
            "Timeline": "Critical path",
            "Graph": "Round 2",
        }
        for tab, pattern in tabs.items():
            open_tab(page, tab)
            expect(page.locator(".tab")).to_contain_text(re.compile(pattern))
            fits(page)
        click(page, "Board")
        expect(page.locator(".headline")).to_contain_text("1 done")
        fits(page)

        # Until the service gets to it, what a redo has made stale is not shown as done.
        api.act("pause")
        api.act("runs/demo/resume", from_path="coder@2/fixer")
        visits = [one for one in api.read("runs/demo/tree")["nodes"] if one.get("station")]
        assert [(one["path"], one["status"]) for one in visits[-2:]] == [
            ("jury@1", "done"),
            ("coder@2", "pending"),
        ]


RELEASE = """
nodes:
  - node_id: constructor # A name that every JavaScript object has.
    run: echo ran >> count; echo begun; until [ -e go ]; do sleep 0.3; done
  - {node_id: many, for_each: range(2000) | list, on_error: continue, value: 1 / (item - 1234)}
  - node_id: where
    ask: Which channel?
    depends_on: [constructor, many]
    output_schema:
      type: object
      required: [channel, note]
      properties: {channel: {enum: [beta, stable]}, note: {type: string}}
  - {node_id: sure, ask: Is it late?, depends_on: [many]}
  - {node_id: report, text: "# Notes\\n- **To** {{ nodes.where.channel }}: {{ nodes.where.note }}"}
result: "{'report': nodes.report, 'sure': nodes.sure}"
"""


def test_a_question_a_redo_and_a_restart_of_the_service(lemon, page):
    with dashboard(lemon) as api:
        api.act("runs", id="r", graph=lemon.save(RELEASE), repo=str(lemon.folder))
        page.goto(f"{api.address}#run=r")
        expect(box(page, "constructor").locator(".doing")).to_have_text("begun")
        expect(box(page, "constructor")).to_have_attribute("data-status", "running")
        expect(box(page, "where")).to_have_attribute("data-status", "pending")
        expect(box(page, "many")).to_contain_text("2,000 of 2,000")
        click(page, "Open many")
        expect(page.locator(".fold .row").first).to_contain_text(re.compile("item 1234.*by zero"))
        assert page.locator("main *").count() < 1000

        # The run goes on meanwhile.
        page.get_by_label("Note for the agents").fill("Very")
        click(page, "Approve", "button")
        expect(page.locator(".question")).to_have_count(0)
        (lemon.folder / "go").touch()
        rests(lemon, "r", "waiting")
        page.keyboard.press("b")
        expect(page).to_have_title("(1) Board · graphlemon")
        page.get_by_label("Note").fill(HOSTILE)  # It outlives all that follows.
        page.evaluate("window.unreloaded = true")
    expect(page.locator(".connection")).to_have_text("Reconnecting")
    lemon.run("nodes: [{node_id: a, value: 1}]", "--id", "meanwhile")

    with dashboard(lemon, "--port", api.port) as api:
        expect(page.locator(".headline")).to_contain_text("1 done")
        expect(page.locator(".connection")).to_have_text("Live")
        page.get_by_label("Channel").select_option("stable")
        click(page, "Answer", "button")
        expect(page.locator(".headline")).to_contain_text("2 done")
        assert api.read("runs/r")["result"]["sure"] == {"approved": True, "note": "Very"}
        assert page.evaluate("window.unreloaded")

        # From here on, by keyboard.
        rests(lemon, "r", "done")
        page.keyboard.press("r")
        page.get_by_label("Search the runs").press_sequentially("file1")
        expect(page.locator(".rows .row")).to_have_count(1)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Result").press("Enter")
        expect(page.locator(".markdown li")).to_have_text(f"To stable: {HOSTILE}")
        page.go_back()
        node = box(page, "constructor").get_by_role("link")
        node.press("Enter")
        expect(page.locator(".panel")).to_be_focused()
        page.keyboard.press("Escape")
        expect(node).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator(".panel")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("Redo constructor?")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Which channel?")).to_be_visible()
        assert (lemon.folder / "count").read_text() == "ran\nran\n"
        assert api.read("runs/r/node", path="many")["attempt"] == 1
        click(page, "Attempts")
        expect(page.locator(".view")).to_contain_text(
            re.compile("Attempt 2.*Attempt 1Redone since")
        )

        click(page, "Cancel", "button")
        click(page, "Cancel the run", "button")
        expect(page.locator(".status")).to_have_text("cancelled")

        background = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(background)
        click(page, "Switch between light and dark", "button")
        page.reload()
        expect(page.locator(".status")).to_have_text("cancelled")
        assert page.evaluate(background) != light


def is_text_everywhere(page):
    def shows(place):
        expect(page.locator(place)).to_contain_text(HOSTILE)
        assert page.locator("#app :is(img, script, [onerror], [href^=javascript])").count() == 0

    shows("h1")
    for tab in ("Plan", "Report", "Changes"):
        open_tab(page, tab)
        shows(".tab")
    click(page, "Timeline")
    box(page, "coder@1/writer").get_by_role("link").click()
    for view in ("Output", "Activity", "Prompt", "Inputs", "Diff"):
        open_tab(page.locator(".panel"), view)
        shows(".view")


def test_a_task_from_the_form_keeps_hostile_text_as_text_also_when_shared(lemon, page):
    lemon.repository(shop.FILES)
    lesson = lemon("lessons", "add", HOSTILE, "--json")
    done = {"answer": {"status": "done", "summary": HOSTILE}}
    write = {"write": "shop/prices.py", "content": f"{shop.RIGHT}# {HOSTILE}\n"}
    turns = {
        "planner@1/:draw": shop.small(summary=HOSTILE),
        "coder@1/writer": [write, done],
    }
    _, script = lemon.script(shop.script(turns))
    with dashboard(lemon) as api:
        page.goto(api.address)
        expect(page.locator(".connection")).to_have_text("Live")
        page.keyboard.press("n")
        page.get_by_text("More options").click()
        fields = {"Task": HOSTILE, "Repository": str(lemon.root / "gone"), "Id": "t"}
        for label, text in (fields | {"Test command": shop.TEST}).items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_label("Script").fill(script)
        page.get_by_label("approve the plan").check()
        click(page, "Submit", "button")
        expect(page.get_by_role("alert")).to_contain_text("gone")
        page.get_by_label("Repository").fill(str(lemon.folder))
        click(page, "Submit", "button")
        expect(page.locator("h1")).to_have_text(HOSTILE)

        click(page, "Board")
        expect(page.locator(".need .said")).to_contain_text(HOSTILE)
        expect(page.locator(".need .guide")).to_contain_text("Approve to build it")
        rests(lemon, "t", "waiting")
        click(page, "Read the plan")
        expect(page.locator(".paper")).to_contain_text("never below zero")
        click(page, "Approve", "button")
        reaches(lemon, "t", "done")
        expect(page.locator(".status")).to_contain_text("done")
        is_text_everywhere(page)
        click(page, "Report")
        expect(page.get_by_text(f"{lesson['id']}: {lesson['text']}")).to_be_visible()

        click(page, "Pause", "button")
        expect(page.get_by_role("button", name="Paused")).to_be_visible()
        click(page, "Revise", "button")
        page.get_by_label("What should change?").fill("Round to cents")
        page.get_by_label("Script").fill(script)
        click(page, "Submit", "button")
        expect(page.locator("h1")).to_have_text("Round to cents")
        expect(page.locator(".need")).to_have_text("The service is paused.")

    shared = lemon.root / "shared.html"
    assert lemon("show", "t", "--html", shared).code == 0
    assert api.token not in shared.read_text()
    page.context.set_offline(True)
    page.goto(shared.as_uri())
    expect(page.locator(".canvas .node").first).to_be_visible()
    is_text_everywhere(page)
    expect(page.get_by_role("button", name=re.compile("Redo|Revise|New task"))).to_have_count(0)


def test_lists_and_reports_open_with_the_readiness(lemon, page):
    store_one_of_each(lemon.home)
    concerns = [{"reason": HOSTILE}, *CONCERNS * 3]
    caveats = [CONCERNS[0]["reason"], "It is slow."]
    store(lemon.home, "many", delivered(concerns=concerns, caveats=caveats))
    states = ["needs review", "done", "ready", "nothing to do", "needs review"]
    with dashboard(lemon) as api:
        page.goto(api.address)
        expect(page.locator(".headline")).to_contain_text("4 done 2 of them to review 1 already")
        expect(page.get_by_role("button", name="Revise")).to_have_count(4)
        for name, mark in (("Board", ".headline"), ("Runs", ".toolbar")):
            click(page, name)
            expect(page.locator(mark)).to_be_visible()
            expect(page.locator(".row .state")).to_have_text(states)
            expect(page.locator(".gravest").first).to_have_text(f"{HOSTILE} (+6 more)")
        page.set_viewport_size(PHONE)
        page.locator(".row .title").first.click()
        click(page, "Read the report")
        opening = page.locator(".paper").first
        expect(opening).to_contain_text(f"Needs reviewRead these, the gravest first{HOSTILE}")
        expect(opening.locator("li:visible")).to_have_count(6)
        expect(page.locator(".seen")).to_have_text(["Before1000.0 kB", "After1.0 MB"])
        expect(page.locator(".tab")).to_contain_text("The coders' caveatsIt is slow.Evidence")
        fits(page)
        page.goto(f"{api.origin}/#run=idle&tab=report")
        expect(opening).to_contain_text(re.compile("Nothing to do.*already so.*gave 9 passed"))
        expect(page.locator(".seen")).to_have_text(["Now1.0 MB"])


def test_a_task_that_retention_has_trimmed_still_shows_its_report(lemon, page):
    assert shop.do(lemon)["status"] == "done"
    assert lemon("gc", "--older-than", "0s").code == 0
    shared = lemon.root / "shared.html"
    assert lemon("show", "t", "--html", shared).code == 0

    with dashboard(lemon) as api:
        for address in (f"{api.address}#run=t", shared.as_uri()):
            page.goto(address)
            main = page.locator("main")
            open_tab(main, "Timeline")
            open_tab(main, "Report")
            expect(main).to_contain_text(shop.PRD["requirements"][0]["text"])
            open_tab(main, "Plan")
            expect(main).to_contain_text("Retention has kept only the summary")


def test_a_backlog_from_the_api_shows_its_tasks_also_when_shared(lemon, page):
    lemon.repository({"README.md": "A shop.\n"})
    question = {"task": "help", "question": HOSTILE}
    tasks = plan("cart", "coupons", "refunds coupons", "help", questions=[question])
    tasks["tasks"][2]["title"] = HOSTILE
    runs = {"b-1": writes("cart"), "b-2": {"*": [{"error": 400}]}}
    script = lemon.script({"runs": runs, "nodes": {"planner@1/backlog": [{"answer": {}}]}})[1]
    given = {"repo": str(lemon.folder), "script": script, "test": "true"}
    with dashboard(lemon) as api:
        (private := lemon.root / "private.md").write_text("- Not for a client")
        dry = api.act("runs", id="dry", backlog=f"- {private}", dry_run=True, **given)
        assert (dry["kind"], dry["status"], dry["result"]) == ("backlog", "queued", None)
        assert len(api.act("runs", id="b", backlog=tasks, **given)["result"]["tasks"]) == 4
        page.goto(f"{api.address}#run=b")
        rows = page.get_by_role("list", name="Tasks").get_by_role("listitem")
        expect(rows).to_contain_text(["graphlemon/b-1", "failed", HOSTILE, "waiting"])
        reaches(lemon, "b", "waiting")
        with_tasks = api.read("runs/b")["result"]["cost_usd"]
        expect(page.locator("dl.figures")).to_contain_text(f"${with_tasks:.2f}")
        for tab in ("Graph", "Timeline", "Result", "Tasks"):
            open_tab(page.locator("main"), tab)
        click(page, "1. cart")
        expect(page.get_by_role("heading", level=1)).to_have_text("cart")
        [task] = api.read("runs/dry")["result"]["tasks"]
        assert (task["text"], api.get("runs/dry-1").status_code) == (str(private), 404)
        assert "dry" in {one["id"] for one in api.read("board")["finished"]}
    shown = lemon("show", "b", "--follow", "--html", "page.html")
    assert ("failed    b-2  coupons" in shown.stderr, "show b-2" in shown.stdout) == (True, True)
    page.goto((lemon.folder / "page.html").as_uri())
    expect(rows).to_contain_text(["ready", "failed", "blocked", "waiting"])


def test_a_backtest_leads_to_its_page_and_to_sides_that_take_no_action(lemon, page):
    store_backtest(lemon, text=HOSTILE)
    with dashboard(lemon) as api:
        page.goto(api.address)
        expect(page.locator("li.row")).to_contain_text(["Solved: Factory 1, Plain agent 0."])
        click(page, "Title of past")
        with page.expect_popup() as opened:
            click(page, "Open the table, the plot and the diffs")
        expect(opened.value.locator("main")).to_contain_text(HOSTILE)
        assert opened.value.evaluate("[origin, document.scripts.length]") == ["null", 0]
        assert api.get("runs/past/page", headers={"Authorization": ""}).status_code == 401
        assert api.get("runs/past-1-plain/page").status_code == 404

        click(page, "Factory: stopped")
        expect(page.locator(".notice")).to_contain_text("This is a side of the backtest past")
        expect(page.locator(".need")).to_contain_text("that is its result")
        expect(page.locator("main").get_by_role("button")).to_have_count(0)
