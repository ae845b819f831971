"""The promises. Each check gives its figures, and what is wrong."""

from collections import Counter, defaultdict
from contextlib import suppress

import psutil

from graphlemon.journal import Journal
from harness import git
from watching import alive, working_in

MOST_GROWTH = 2 * 2**20  # What SQLite may cache as the journal grows.
_ROUNDING_USD = 1e-9
_OUR_KILLS = ("was silent", "was deleted")


def delivered_once(soak):
    wrong = []
    with Journal(soak.home) as journal:
        for task in soak.tasks:
            run = journal.run(task.id)
            if run.status != "done":
                wrong.append(f"{task.id} is {run.status}: {run.failures or run.waits}")
            elif problem := _misdelivery(task):
                wrong.append(f"{task.id} {problem}")
    merged = sum(task.merges for task in soak.tasks)
    return f"{len(soak.tasks) - len(wrong)} of {len(soak.tasks)}; {merged} were for main", wrong


def _misdelivery(task):
    """Read from the repository alone. A branch's reflog also has what was delivered and undone."""
    trailer = f"--grep=^Graphlemon-Run: {task.id}$"
    commits = git(task.repository, "rev-list", "--all", "--reflog", trailer).split()
    if len(commits) != 1:
        return f"is in {len(commits)} commits"
    holders = git(task.repository, "branch", "--format=%(refname:short)", "--contains", commits[0])
    if task.branch not in holders.split():
        return f"is not on {task.branch}"
    held = git(task.repository, "ls-tree", "-r", "--name-only", task.branch).split()
    for name, text in task.files.items():
        if name not in held or git(task.repository, "show", f"{task.branch}:{name}") != text[:-1]:
            return f"lacks its {name}"
    return git(task.repository, "status", "--porcelain") and "has left its checkout dirty"


def none_ran_twice(soak):
    wrong, done = [], {}
    with Journal(soak.home) as journal:
        for event in (event for task in soak.tasks for event in journal.events(task.id)):
            node = event.run_id, event.path
            if event.type == "node_start" and node in done:
                wrong.append(f"{' '.join(node)} started again")
            elif event.type == "node_completed":
                done.setdefault(node, event.at)
    for call in soak.calls:
        if call.at > done.get((call.run_id, call.path), call.at):
            wrong.append(f"{call.run_id} {call.path} reached the API when it was done")
    return f"{len(done):,} nodes", wrong


def no_process_left(soak):
    service, wrong = soak.service, []
    for process in {*alive(service.doomed), *working_in(soak.root)}:
        with suppress(psutil.NoSuchProcess):
            wrong.append(f"{process.pid} is left: {' '.join(process.cmdline()):.100}")
    wrong += [f"{process.pid} was slow to end" for process in service.lingered]
    if soak.exit_code:
        wrong.append(f"On SIGTERM the service exited with {soak.exit_code}")
    return f"{len(wrong)} left, of {len(service.doomed):,} that lost their service", wrong


def ledger_is_true(soak):
    """Node by node, so that errors cannot cancel out."""
    bills, ledger, excuses = defaultdict(list), Counter(), Counter()
    ours = {task.id for task in soak.tasks}
    for call in (call for call in soak.calls if call.usd and call.run_id in ours):
        bills[call.run_id, call.path].append(call.usd)
        excuses[call.run_id, call.path] += call.trouble not in (None, "pings")
    broken = excuses.total()
    with Journal(soak.home) as journal:
        for row in (row for task in soak.tasks for row in journal.nodes(task.id)):
            ledger[row.run_id, row.path] += row.cost_usd
            excuses[row.run_id, row.path] += row.kind == "agent" and _was_killed(row)
    wrong = []
    for node in sorted({*bills, *ledger}):
        billed = sum(bills[node])
        least = billed - excuses[node] * max(bills[node], default=0)
        if not least - _ROUNDING_USD <= ledger[node] <= billed + _ROUNDING_USD:
            bounds = f"${least:.4f} to ${billed:.4f}"
            wrong.append(f"{' '.join(node)} has ${ledger[node]:.4f}, and should have {bounds}")
    served = [usd for bill in bills.values() for usd in bill]
    short = sum((sum(bill) - ledger[node]) / max(bill) for node, bill in bills.items() if bill)
    return (
        f"${ledger.total():.2f} of ${sum(served):.2f}: short by {short:.0f} of {len(served)} "
        f"responses, with {excuses.total() - broken} killed agents and {broken} broken streams"
    ), wrong


def _was_killed(row):
    return row.status == "interrupted" or any(one in (row.error or "") for one in _OUR_KILLS)


def stays_flat(soak):
    (memory, files), (later_memory, later_files) = soak.readings
    wrong = ["Memory grew"] * (later_memory - memory > MOST_GROWTH)
    wrong += ["Open files grew"] * (later_files > files)
    return (
        f"{memory / 2**20:.1f} to {later_memory / 2**20:.1f} MB and {files} to {later_files} "
        f"files, over the last {soak.calm_tasks} tasks"
    ), wrong


def was_troubled(soak):
    made = Counter(call.trouble for call in soak.calls)
    made = Counter({kind: made[kind] for kind in sorted(soak.dealt)}) | soak.night.met
    wrong = [f"There was no {kind}" for kind in (*soak.dealt, *soak.night.met) if not made[kind]]
    service = soak.service
    if service.kills < soak.wanted_kills:
        wrong.append(f"The work ended after {service.kills} kills. Ask for more tasks")
    if "Traceback" in service.log.read_text(errors="replace"):
        wrong.append(f"There is a traceback in {service.log}")
    troubles = ", ".join(f"{count} x {kind}" for kind, count in made.items())
    return (
        f"{service.kills} SIGKILLs ({service.kills_with_runs} of its runs too), {troubles}",
        wrong,
    )


def no_retry_spent(soak):
    """What got past Claude Code's own retries."""
    with Journal(soak.home) as journal:
        rows = [row for task in soak.tasks for row in journal.nodes(task.id) if row.conversation]
    words = {"usage limit": "limit", "trying again in": "back-off", "silent": "watchdog"}
    met = (f"{sum(word in (row.error or '') for row in rows)} x {words[word]}" for word in words)
    continued = len(rows) - len({row.conversation for row in rows})
    wrong = [
        f"{row.run_id} {row.path} failed: {row.error}" for row in rows if row.status == "failed"
    ]
    return f"{', '.join(met)}; a conversation was taken up again {continued} times", wrong


def no_round_spent(soak):
    """Every task's code is right, so no gate may fail."""
    with Journal(soak.home) as journal:
        rows = [row for task in soak.tasks for row in journal.nodes(task.id)]
    gated = [row for row in rows if row.kind == "station" and "validator" in row.path]
    failed = [row for row in gated if (row.output or {}).get("verdict") != "passed"]
    wrong = [f"{row.run_id} {row.path} did not pass: {row.output or row.error}" for row in failed]
    queued = sum(row.path.startswith("queue") for row in gated)
    return (
        f"{len(gated) - len(failed)} of {len(gated)} validations passed; {queued} in the queue",
        wrong,
    )


def stop_stands(soak):
    run_id, stopped_at = soak.night.stopped
    later = sum(call.run_id == run_id and call.at > stopped_at for call in soak.calls)
    wrong = [f"{run_id} went on after Ctrl-C"] * bool(later)
    return f"{later} requests after Ctrl-C, through {soak.service.kills + 1} starts", wrong


CHECKS = {
    "The service met": was_troubled,
    "No trouble spends a retry": no_retry_spent,
    "No trouble costs a round": no_round_spent,
    "What a person stopped stays stopped": stop_stands,
    "Every task is delivered exactly once": delivered_once,
    "No journalled node runs twice": none_ran_twice,
    "No process is left": no_process_left,
    "The ledger matches what the API served": ledger_is_true,
    "Without kills, memory and open files are flat": stays_flat,
}
