"""A pass over a run and a leaf job are each a workflow with one activity.

Only an id passes through Temporal. The activity reads the journal first and leaves its result
there, so it is safe to retry for ever.
"""

import asyncio
import logging
from datetime import timedelta
from functools import cache

from temporalio import workflow
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client, WorkflowHandle
from temporalio.common import Priority, RetryPolicy, WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError

from graphlemon.errors import BadInput, Fault
from graphlemon.fleet.temporal_errors import explained
from graphlemon.settings import Fleet

RUNS, JOBS = "graphlemon-runs", "graphlemon-jobs"
"""Each names a task queue and its one activity."""

_CONNECT_SECONDS = 15
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=30))


@workflow.defn(name="graphlemon-errand", sandboxed=False)
class OneActivity:
    @workflow.run
    async def run(self, queue: str, subject: str, lost_after: float) -> None:
        await workflow.execute_activity(
            queue,
            subject,
            task_queue=queue,
            start_to_close_timeout=timedelta(days=365),
            heartbeat_timeout=timedelta(seconds=lost_after),
            retry_policy=_RETRIES,
        )


def retry_error(why: str) -> ApplicationError:
    """Hands an activity back to Temporal, with no traceback in the log."""
    return ApplicationError(why, category=ApplicationErrorCategory.BENIGN)


@cache
def _quiet_runtime() -> Runtime:
    """Temporal warns of every retry and cancelled activity, and both are routine here."""
    logging.getLogger("temporalio").setLevel(logging.ERROR)
    errors_only = LoggingConfig(filter=TelemetryFilter(core_level="ERROR", other_level="ERROR"))
    return Runtime(telemetry=TelemetryConfig(logging=errors_only))


async def connect(fleet: Fleet, *, lazy: bool = False) -> Client:
    """The namespace, TLS and API key are those of Temporal's own variables and `temporal.toml`."""
    key = None
    try:
        options = ClientConfig.load_client_connect_config()
        options["target_host"] = fleet.temporal
        if key := options.get("api_key", "").strip():
            options["api_key"] = key  # With a file's last newline, it would silently not be sent.
        async with asyncio.timeout(_CONNECT_SECONDS):
            client = await Client.connect(**options, lazy=lazy, runtime=_quiet_runtime())
            if not lazy:  # Connecting proves neither the key nor the namespace.
                request = DescribeNamespaceRequest(namespace=client.namespace)
                await client.workflow_service.describe_namespace(request)
    except (RPCError, RuntimeError, ValueError, OSError) as error:
        raise BadInput(explained(error, fleet.temporal, key)) from None
    return client


async def start(
    client: Client, fleet: Fleet, queue: str, subject: str, priority: int = 0
) -> WorkflowHandle[OneActivity, None]:
    """Starts the workflow, or finds it under way."""
    try:
        return await client.start_workflow(
            OneActivity.run,
            args=(queue, subject, fleet.lost_after),
            id=f"{queue}/{subject}",
            task_queue=RUNS,
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            task_timeout=timedelta(seconds=min(fleet.lost_after, 10)),
            priority=Priority(priority_key=3 - max(-2, min(2, priority))),
        )
    except (RPCError, RuntimeError) as error:  # The second is a lazy client's failure to connect.
        raise Fault(explained(error, fleet.temporal, client.api_key)) from None
