"""A workflow runner. A workflow is a function of a Context and an input."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import psycopg
from context import Context
from dispatcher import Connection, Dispatcher, Row
from errors import Interruption, RetryLater, Shutdown, Suspended, describe, sqlstate

Workflow = Callable[[Context, Any], object]

CLAIM = """
    SELECT workflow_id, lease, name, input, steps
    FROM capstan.workflow_claim(%s, %s, lease_duration => %s,
                                app => %s, app_version => %s, wait => '1 second')"""
COMPLETE = "SELECT capstan.workflow_complete(%s, %s)"
FAIL = "SELECT capstan.workflow_fail(%s, %s)"
RETRY = "SELECT capstan.workflow_retry(%s, %s)"

# The lease is lost, or the workflow is cancelled.
NOT_OURS = ("QC001", "QC002")
# A bad value or a refused call: a replay would do the same.
HOPELESS = ("22", "54", "QC003", "QC004", "QC005", "QC007")


def run_workflows(
    dispatcher: Dispatcher,
    workflows: Mapping[str, Workflow],
    app: str | None = None,
    app_version: str | None = None,
) -> None:
    """Works until the dispatcher stops. Steps under way finish first."""

    def run(conn: Connection, claim: Row) -> tuple[str, str]:
        """Runs the workflow, and returns the statement and value that end the run."""
        try:
            if (name := claim["name"]) not in workflows:
                raise RetryLater(f'this runner has no workflow "{name}"')
            if claim["steps"] is None:
                raise OverflowError("the history is too large to load")
            context = Context(conn, claim, dispatcher.queue, dispatcher.stopping)
            return COMPLETE, json.dumps(workflows[name](context, claim["input"]))
        except Exception as error:
            ending = RETRY if isinstance(error, RetryLater) else FAIL
            return ending, json.dumps(describe(error))

    def execute(conn: Connection, claim: Row) -> None:
        lease = claim["lease"]
        try:
            ending, value = run(conn, claim)
            conn.execute(ending, [lease, value])
        except Suspended:
            pass
        except Shutdown:
            conn.execute("SELECT capstan.queue_release(%s)", [lease])
        except (Interruption, psycopg.Error) as stop:
            error = stop.__cause__ if isinstance(stop, Interruption) else stop
            if not sqlstate(error).startswith(NOT_OURS):
                ending = FAIL if sqlstate(error).startswith(HOPELESS) else RETRY
                conn.execute(ending, [lease, json.dumps(describe(error))])

    dispatcher.serve(CLAIM, execute, app, app_version)
