"""The tasks that a release leaves in its home: how each is started, and where it stops.

Kept archives were made from this table, so add rows but do not change what an old one does.
"""

from dataclasses import dataclass, field

import shop
from release.copies import edited_stations
from shop import DONE, PASS, PRD, RIGHT, TEST, WRONG, codes, module, node


@dataclass(frozen=True)
class KeptTask:
    nodes: dict = field(default_factory=dict)
    """The turns that differ from those of `shop.script`."""
    status: str = "interrupted"
    finished: tuple = ()
    """It is killed once these paths are done, and those of `in_flight` have asked the model."""
    in_flight: tuple = ()
    then_asks: tuple = ()
    """The agents that a resume must ask besides those in flight. It may ask no other."""
    command: tuple = ("do", "--test", TEST)
    files: dict = field(default_factory=lambda: shop.FILES)
    settings: str = ""

    def script(self, *, stall=False):
        """With `stall`, the agents in flight get no reply."""
        stalled = {path: [{"say": "Wait.", "delay": 600}] for path in self.in_flight if stall}
        rest = {path: turns for path, turns in self.nodes.items() if path not in stalled}
        return shop.script(stalled | rest)


def jurors(path, *names):
    return tuple(f"{path}/{name}" for name in names)


def review_jury(round):
    return jurors(f"validator@{round}/review_jury", "correctness", "security", "compatibility")


def labels(**turn):
    return [{"write": "shop/labels.py", "content": LABELS, **turn}, DONE]


def large(risk):
    """Notes, a BRD and two modules, each with a test command."""
    prices = module("prices", ["shop/prices.py"], f"{TEST} tests/test_prices.py")
    others = module("labels", ["shop/labels.py"], "python -c 'import shop.labels'")
    drawn = [node("notes"), node("brd"), node("prd", depends_on=["notes"]), node("sdd")]
    brd = {"why": "Sales.", "for_whom": "Shopkeepers.", "out_of_scope": ["Coupons."]}
    return shop.large(prices, others, prd=PRD | {"risk": risk}) | {
        "planner@1/:draw": shop.draws(*drawn, node("benchmark")),
        "planner@1/notes": [{"say": "Prices are in shop/prices.py."}],
        "planner@1/brd": [{"answer": brd}],
        "coder@1/prices": codes(),
        "coder@1/labels": labels(),
    }


LABELS = 'SALE = "Sale"\n'
SCAFFOLD = {
    "stack": "Python with pytest.",
    "title": "Set up a Python package",
    "setup_command": "",
    "test_command": TEST,
}
SCAFFOLDS = [
    *({"write": path, "content": text} for path, text in shop.FILES.items()),
    {"answer": SCAFFOLD},
]
NO_RUNNER = {"README.md": "A shop.\n"}
FAILS_ONCE = {"coder@1/writer": codes(WRONG), "coder@2/fixer": codes(RIGHT)}
THEIRS = "\n\nTAX = 2\n"
"""What main gains at the end of shop/prices.py while the task `merge` waits for approval."""
RESOLVER = [
    {"write": "shop/prices.py", "content": RIGHT + THEIRS},
    {"answer": {"resolved": True, "note": "Both are kept."}},
]

SMALL_TASK = ("planner@1/:draw", "planner@1/benchmark", "coder@1/writer", "validator@1/review")
MODULES = ("coder@1/:draw", "coder@1/prices", "coder@1/labels")
ROOT_CAUSE = jurors("jury@1/root_cause", "correctness", "requirement_completeness", "skill_defect")

TASKS = {
    "done": KeptTask(status="done"),
    "queued": KeptTask(status="queued", command=("submit", "--test", TEST), then_asks=SMALL_TASK),
    "approval": KeptTask(
        status="waiting", command=("do", "--test", TEST, "--approve-plan"), then_asks=SMALL_TASK[2:]
    ),
    "person": KeptTask(
        FAILS_ONCE | {"coder@2/fixer": codes(WRONG + "# Again.\n"), "coder@3/fixer": codes(RIGHT)},
        status="waiting",
        then_asks=("coder@3/fixer", "validator@3/review"),
    ),
    # The first try has no test, so its check sends it back.
    "scaffold": KeptTask(
        {"scaffold/writer": [SCAFFOLDS[0], SCAFFOLDS[-1]], "scaffold/writer~2": SCAFFOLDS},
        in_flight=("scaffold/writer~2",),
        then_asks=SMALL_TASK,
        command=("do",),
        files=NO_RUNNER,
    ),
    # The baseline has no agent, so it is a check that is in flight, after the scaffold's agent.
    "baseline": KeptTask(
        {"scaffold/writer": SCAFFOLDS},
        finished=("baseline/suite",),
        then_asks=SMALL_TASK,
        command=("do",),
        files=NO_RUNNER,
        settings='checks = ["sleep ${STALL:-0}"]\nenv = ["STALL"]\n',
    ),
    "planner": KeptTask(
        large("low"),
        finished=("planner@1/prd", "planner@1/sdd"),
        in_flight=("planner@1/benchmark",),
        then_asks=(*MODULES, "validator@1/review"),
    ),
    # Juries check the PRD and the SDD. The Benchmark and its check have finished too.
    "risky-planner": KeptTask(
        large("high"),
        finished=("planner@1/benchmark", "planner@1/sdd/:verify[1]/coverage"),
        in_flight=jurors("planner@1/sdd/:verify[1]", "compatibility", "safety"),
        then_asks=(*MODULES, *review_jury(1)),
    ),
    "coder": KeptTask(
        large("low"),
        finished=("coder@1/prices",),
        in_flight=("coder@1/labels",),
        then_asks=("validator@1/review",),
    ),
    "validator": KeptTask(
        finished=review_jury(1)[:1],
        in_flight=review_jury(1)[1:],
        settings='risky_paths = ["shop/*"]\nchecks = ["test -f shop/prices.py"]\n',
    ),
    "jury": KeptTask(
        FAILS_ONCE,
        finished=ROOT_CAUSE[::2],
        in_flight=ROOT_CAUSE[1:2],
        then_asks=("coder@2/fixer", "validator@2/review"),
    ),
    "fixer": KeptTask(FAILS_ONCE, in_flight=("coder@2/fixer",), then_asks=("validator@2/review",)),
    # In the merge queue, a resolver has finished and its work is being reviewed.
    "merge": KeptTask(
        {"*/:resolve*": RESOLVER, "queue[0]/validator/review": PASS},
        in_flight=("queue[0]/validator/review",),
        command=("do", "--test", TEST, "--approve-plan", "--land", "merge"),
    ),
    "copied-stations": KeptTask(
        large("high")
        | {
            "coder@1/labels": labels(expect=["Build the module called labels of"]),
            "validator@1/review_jury/*": shop.votes("pass", expect=["Money is at stake."]),
        },
        finished=("coder@1/prices",),
        in_flight=("coder@1/labels",),
        then_asks=review_jury(1),
        files=shop.FILES | edited_stations(),
    ),
}
