"""Tasks and durable workflows on PostgreSQL, with the pg_capstan extension."""

from .app import Capstan
from .client import Client
from .definitions import Task, Workflow
from .durations import Duration
from .errors import (
    CancelledError,
    CapstanError,
    InUseError,
    ConnectionLostError,
    DatabaseError,
    KeyHeldError,
    EncodingError,
    WrongStateError,
    JobError,
    LeaseLostError,
    ReplayMismatchError,
    NotFoundError,
    OutcomeUnknownError,
    PermanentError,
    RateLimited,
    RetryAfter,
    SetupError,
    Snooze,
    StepError,
    Stopped,
    StopReason,
    ValidationError,
    WorkflowCancelledError,
    WorkflowError,
)
from .handles import Attempt, BatchHandle, BatchStatus, JobHandle, StreamEntry, WorkflowHandle
from .middleware import Incoming, Middleware, Outgoing
from .options import JobOptions, QueueSettings, StepOptions, WorkflowOptions
from .running.job import Job, current_job
from .version import __version__
from .worker.worker import Worker
from .workflow.async_context import AsyncContext
from .workflow.context import Context
from .workflow.requests import Child, Settled
from .workflow.steps import StepTry, current_step

__all__ = [
    "AsyncContext",
    "Attempt",
    "BatchHandle",
    "BatchStatus",
    "CancelledError",
    "Capstan",
    "CapstanError",
    "Child",
    "Client",
    "InUseError",
    "ConnectionLostError",
    "Context",
    "DatabaseError",
    "KeyHeldError",
    "Duration",
    "EncodingError",
    "Incoming",
    "WrongStateError",
    "Job",
    "JobError",
    "JobHandle",
    "JobOptions",
    "LeaseLostError",
    "Middleware",
    "ReplayMismatchError",
    "NotFoundError",
    "OutcomeUnknownError",
    "Outgoing",
    "PermanentError",
    "QueueSettings",
    "RateLimited",
    "RetryAfter",
    "Settled",
    "SetupError",
    "Snooze",
    "StepError",
    "StepOptions",
    "StepTry",
    "StopReason",
    "Stopped",
    "StreamEntry",
    "Task",
    "ValidationError",
    "Worker",
    "Workflow",
    "WorkflowCancelledError",
    "WorkflowError",
    "WorkflowHandle",
    "WorkflowOptions",
    "__version__",
    "current_job",
    "current_step",
]
