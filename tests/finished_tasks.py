"""Finished tasks put straight into a journal, for the tests of what shows them."""

import time
from dataclasses import asdict

import sqlalchemy as sa

from graphlemon.factory.concerns import Kind
from graphlemon.factory.reporting.report import report_of
from graphlemon.journal import Journal, NodeRecord, RunRecord, tables

TASK = (
    "naturalsize(999_999) gives '1000.0 kB'.\n\nIt should roll over to '1.0 MB', as it does one "
    "byte later. The same happens at each larger unit, and with binary=True."
)
REQUIREMENTS = [
    "A size that rounds up to the base of its unit is given in the next unit, so that "
    "naturalsize(999_999) is '1.0 MB'.",
    "The same holds with binary=True and with gnu=True, where the base is 1024, for every unit "
    "but the largest.",
    "Sizes that do not round up to the base, and negative ones, are given exactly as before.",
]
PRD = {
    "title": "Roll naturalsize over to the next unit when rounding reaches it",
    "summary": "naturalsize chose its unit before it rounded, so sizes just under a boundary came "
    "out as 1000.0 kB. It now rounds first, and moves to the next unit if that reaches the base.",
    "interface": "",
    "risk": "low",
    "requirements": [
        {"id": f"R{n}", "proof": "test", "text": text} for n, text in enumerate(REQUIREMENTS, 1)
    ],
    "assumptions": [
        "The largest unit has none to roll over to, so it may still show 1000.0.",
        "A custom format decides the rounding, so that '%.3f' keeps 999.999 kB in kilobytes, as "
        "it does today.",
    ],
}
SHOWN = {
    "title": "The issue's example",
    "command": "python -c 'import sizes; print(sizes.naturalsize(999_999))'",
    "before": {"code": 0, "output": "1000.0 kB\n"},
    "after": {"code": 0, "output": "1.0 MB\n"},
}
REVIEW = (
    "The change rounds with the caller's format before it picks the unit, which is what the "
    "requirements ask. The new rows of the existing table cover all three bases and the largest "
    "unit. Nothing else that calls naturalsize depends on the old result."
)
NOT_RUN = [
    {"what": f"`{line}`", "source": ".github/workflows/ci.yml", "why": why}
    for line, why in {
        "docker build .": "it needs Docker",
        "codecov upload": "it needs a secret",
        "tox -e pypy3": "it needs another Python",
    }.items()
]
CONCERNS = [
    {"path": "sizes/__init__.py", "line": 41, "reason": "It still gives -1000.0 kB for -999_999."},
    {"path": "sizes/__init__.py", "line": 44, "reason": "No test fails if `>=` becomes `>`."},
]


def trials(**fates):
    place = {"path": "sizes/__init__.py", "line": 44, "last_line": 44, "change": "it is dropped"}
    return [place | {"key": "k", "fate": fate} for fate, n in fates.items() for _ in range(n)]


def delivered(concerns=(), **validated):
    """The outputs of a small task's stations, by their paths."""
    met = {one["id"]: True for one in PRD["requirements"]}
    passed = {"status": "passed"}
    gates = {
        "acceptance": passed | {"tests": 9, "requirements": met},
        "suite": passed | {"tests": 744, "skipped": 2},
        "guard": passed,
        "checks": passed,
    }
    measured = {"suite": {"code": 0, "output": ""}, "checks": [], "recent_commits": []}
    return {
        "baseline": {"verdict": "measured", "project": {"not_run": NOT_RUN}, **measured},
        "planner@1": {"verdict": "planned", "commit": "a", "prd": PRD},
        "coder@1": {"verdict": "built", "commit": "b", "account": "It is done."},
        "validator@1": {
            "verdict": "passed",
            "commit": "c",
            "gates": gates,
            "review": {"category": "pass", "detail": REVIEW},
            "changed": ["sizes/__init__.py", "tests/test_sizes.py"],
            "mutation": {"trials": trials(killed=12)},
            "demonstrations": [SHOWN],
            "doubts": [{"kind": Kind.QUESTION, "concern": one} for one in concerns],
            **validated,
        },
        "landing": {"verdict": "landed"},
    }


def already_so():
    shown = {key: SHOWN[key] for key in ("title", "command")} | {"before": SHOWN["after"]}
    found = {"shown_by": ["R1, R2, R3: `pytest` gave 9 passed."], "demonstrations": [shown]}
    baseline, plan, *_ = delivered().values()
    return {"baseline": baseline, "planner@1": plan | {"verdict": "nothing_to_do", **found}}


def rows_of(visits, id="t"):
    at = time.time() - 1000
    for path, output in visits.items():
        station, at = path.partition("@")[0], at + 70
        done = {"status": "done", "stamp": path, "ended_at": at + 65}
        inputs = {"station": station, "round": 1}
        yield NodeRecord(id, path, 1, "station", "", at, inputs=inputs, output=output, **done)
        if "@" in path:
            yield NodeRecord(id, f"{path}/agent", 1, "agent", "", at, cost_usd=0.14, **done)


def store(home, id, visits, *, without=()):
    """Its `result` lacks the keys in `without`."""
    rows, now = list(rows_of(visits, id)), time.time()
    result = report_of(TASK, rows).model_dump(exclude={*without})
    run = RunRecord(id, "task", TASK.splitlines()[0], now, False, status="done", ended_at=now)
    run.result, run.repo = result, "/home/ada/sizes"
    run.branch = f"graphlemon/{id}" if "landing" in visits else None
    spec = {"task": {"text": TASK}, "settings": {}, "folder": str(home)}
    Journal(home).__exit__()
    engine = sa.create_engine(f"sqlite:///{home}/journal.db", poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.execute(tables.runs.insert(), asdict(run) | {"spec": spec})
        connection.execute(tables.nodes.insert(), list(map(asdict, rows)))
        connection.execute(tables.events.insert(), {"run_id": id, "type": "run_done", "at": now})


def store_one_of_each(home):
    store(home, "unsure", delivered(concerns=CONCERNS))
    store(home, "idle", already_so())
    store(home, "good", delivered())
    store(home, "old", delivered(mutation=None), without=("readiness", "concerns", "shown_by"))
