"""The API's long-running functions as coroutines, for programs that have an event loop."""

from graphlemon.api.graphs import run_graph as run_graph
from graphlemon.api.planning import plan_graph as plan_graph
from graphlemon.api.queue import submit as submit
from graphlemon.api.root_cause import judge_root_cause as judge_root_cause
from graphlemon.api.root_cause import (
    judge_root_cause_via_work_graph as judge_root_cause_via_work_graph,
)
from graphlemon.api.runs import cancel as cancel
from graphlemon.api.runs import resume as resume
from graphlemon.api.tasks import revise as revise
from graphlemon.api.tasks import run_task as run_task
