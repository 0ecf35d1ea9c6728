"""What a workflow can catch or raise, and how errors are stored."""

from typing import Any

import psycopg


class Failure(Exception):
    """A step or a child failed. It is the same on a replay, so catching it is safe."""

    def __init__(self, stored: dict[str, Any]) -> None:
        super().__init__(stored.get("message", stored))
        self.name: str = stored.get("name", "Failure")


class Cancelled(Exception):
    """A wait raises this once after a graceful cancel. Catch it to compensate."""


class RetryLater(Exception):
    """Raised in a step, has it run again after the queue's backoff, unrecorded."""


class Interruption(BaseException):
    """Ends the run but not the workflow, so `except Exception` must not see it.

    Its cause, if it has one, is the error that the run could not go on from.
    """


class Suspended(Interruption):
    """The workflow waits, and has given up its lease."""


class Shutdown(Interruption):
    """The process is stopping."""


def describe(error: BaseException | None) -> dict[str, str]:
    name = error.name if isinstance(error, Failure) else type(error).__name__
    return {"name": name, "message": str(error)}


def sqlstate(error: BaseException | None) -> str:
    return (error.sqlstate or "") if isinstance(error, psycopg.Error) else ""
