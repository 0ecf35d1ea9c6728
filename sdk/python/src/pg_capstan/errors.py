"""What the package raises, and what a handler raises to steer its retry."""

from typing import Any, Literal

from .durations import Duration, seconds

StopReason = Literal["timeout", "cancelled", "lease_lost", "shutdown"]


class CapstanError(Exception):
    """The base of this package's errors."""


class DatabaseError(CapstanError):
    """The server refused a call, or could not be reached."""

    def __init__(self, message: str, sqlstate: str = "", detail: str | None = None, hint: str | None = None) -> None:
        super().__init__(" ".join([message, *(f"({part})" for part in (detail, hint) if part)]))
        self.sqlstate = sqlstate
        self.detail = detail
        self.hint = hint


class LeaseLostError(DatabaseError):
    """QC001: the lease lapsed, was taken over or was finished."""


class WorkflowCancelledError(DatabaseError):
    """QC002: the workflow was cancelled."""


class KeyHeldError(DatabaseError):
    """QC003: the deduplication key is held."""


class NotFoundError(DatabaseError):
    """QC004: there is no such job, workflow, batch, schedule, group or version."""


class InUseError(DatabaseError):
    """QC005: the name or id is in use."""


class ReplayMismatchError(DatabaseError):
    """QC006: a replay differs from the history."""


class WrongStateError(DatabaseError):
    """QC007: the object's state does not allow this."""


class SetupError(DatabaseError):
    """The extension, an upgrade or a grant is missing. The message says what to run."""


class ConnectionLostError(DatabaseError):
    """There is no connection to the server. `sent` says whether the call may have reached it."""

    def __init__(self, message: str, sent: bool = False) -> None:
        super().__init__(" ".join(message.split()), "08006")
        self.sent = sent


class OutcomeUnknownError(CapstanError):
    """The connection broke during a call that is not safe to repeat. It may or may not have taken effect."""


class PermanentError(CapstanError):
    """Raise this from a task or a step for a failure that no retry will mend."""


class ValidationError(PermanentError):
    """A value does not fit the annotation that it is for."""


class EncodingError(PermanentError):
    """A value would not come back from JSON as it went."""


class _Delay(CapstanError):
    def __init__(self, delay: Duration, message: str | None = None) -> None:
        self.delay = max(0.0, seconds(delay, "delay"))
        super().__init__(message or f"try again in {self.delay:g} s")


class RetryAfter(_Delay):
    """Spends the attempt, and tries again after the delay in place of the backoff."""


class Snooze(_Delay):
    """Runs again after the delay, without spending the attempt."""


class RateLimited(Snooze):
    """As Snooze, and pauses the job's partition for the delay."""


class Stopped(BaseException):
    """A handler was told to stop. Like asyncio's CancelledError, `except Exception` does not catch it."""

    def __init__(self, reason: StopReason) -> None:
        super().__init__(reason)
        self.reason = reason


class CancelledError(CapstanError):
    """A graceful cancel, raised in a workflow in place of a step or a wait. Later steps and waits still work."""


class JobError(CapstanError):
    """The job whose result was asked for is dead or was cancelled."""

    def __init__(self, id: int, state: str, error: str | None) -> None:
        super().__init__(f"job {id} is {state}" + (f": {error}" if error else ""))
        self.id = id
        self.state = state
        self.error = error


class RecordedError(CapstanError):
    """An error as the history has it. `name` is that of the class that was raised."""

    def __init__(self, stored: Any, about: str) -> None:
        fields = stored if isinstance(stored, dict) else {"message": stored}
        self.stored = stored
        self.name = str(fields.get("name") or "Error")
        self.message = str(fields.get("message", stored) or "")
        self.code: str | None = fields.get("code")
        self.stack: str | None = fields.get("stack")
        super().__init__(about + (f": {self.name}: {self.message}" if stored is not None else ""))


class StepError(RecordedError):
    """A step has used up its tries, or failed for good."""

    def __init__(self, step: str, stored: Any) -> None:
        super().__init__(stored, f"step {step!r} failed")
        self.step = step


class WorkflowError(RecordedError):
    """The workflow whose result was asked for did not succeed."""

    def __init__(self, id: str, status: str, stored: Any) -> None:
        super().__init__(stored, f"workflow {id!r} ended as {status}")
        self.id = id
        self.status = status
