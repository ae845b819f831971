"""Jobs and outcomes as they lie in the journal. A store is named by its kind, not by a path."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from graphlemon.errors import BadInput, Fault
from graphlemon.graph.data import Json
from graphlemon.jobs.protocol import AgentJob, CommandJob, JobKey, Outcome, SetupFailed
from graphlemon.process.command import CannotStart, TooMuchOutput
from graphlemon.process.limits import LimitExceeded
from graphlemon.workspace import Store

# The most particular first.
_KINDS = (SetupFailed, CannotStart, TooMuchOutput, LimitExceeded, BadInput, Fault)
_ERRORS = {one.__name__: one for one in _KINDS}


@dataclass(frozen=True)
class StoredJob:
    key: JobKey
    job: AgentJob | CommandJob
    sandboxed: bool
    """Whether the run says that it is. A worker with no sandbox must then leave the job."""

    async def store_under(self, mirror: Path | None) -> Store | None:
        if mirror is None or self.job.workspace.store is None:
            return None
        is_sealed = self.job.workspace.store == "sealed"
        return await Store(mirror).sealed(self.key.run_id) if is_sealed else Store(mirror)

    def job_in(self, store: object | None) -> AgentJob | CommandJob:
        workspace = replace(self.job.workspace, store=str(store) if store else None)
        return replace(self.job, workspace=workspace)


_JOB, _OUTCOME = TypeAdapter(StoredJob), TypeAdapter(Outcome)


def pack(stored: StoredJob, mirror: Path | None) -> Json:
    store = stored.job.workspace.store
    kind = store and ("mirror" if store == str(mirror) else "sealed")
    return _JOB.dump_python(replace(stored, job=stored.job_in(kind)))


def unpack(packed: Json) -> StoredJob:
    return _JOB.validate_python(packed)


def pack_end(end: Outcome | BaseException) -> Json:
    if isinstance(end, Outcome):
        return _OUTCOME.dump_python(end)
    kind = next((name for name, one in _ERRORS.items() if isinstance(end, one)), "Fault")
    details = vars(end) if isinstance(end, SetupFailed) else {}
    return {"raised": kind, "message": str(end) or repr(end), "details": details}


def unpack_end(packed: Json) -> Outcome:
    """Raises what the job raised."""
    if "raised" in packed:
        raise _ERRORS[packed["raised"]](packed["message"], **packed.get("details", {}))
    return _OUTCOME.validate_python(packed)
