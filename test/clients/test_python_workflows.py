"""Workflows in the Python package, run by its test harness as a role that is not a superuser."""

import asyncio
import json
import os
import sys
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from capstan_dev import ROOT
from capstan_dev.processes import output_of
from pg_capstan import Capstan, CapstanError, ReplayMismatchError, SetupError, StepError, WorkflowError, current_step
from pg_capstan.testing import Harness, replay
from support.queries import column, value
from support.waiting import PATIENCE

DAY = timedelta(days=1)


@dataclass
class Charge:
    cents: int


@pytest.fixture(scope="module")
def tester(shared_server):
    with shared_server.connect() as conn:
        conn.execute("CREATE ROLE python_tester LOGIN")
        conn.execute("GRANT SET ON PARAMETER capstan.fake_now TO python_tester")
    return "python_tester"


@pytest.fixture
def app(db, conn, tester):
    conn.execute("SELECT capstan.grant_access(%s, 'admin')", [tester])
    conn.execute("CREATE TABLE ledger (entry text); GRANT ALL ON ledger TO PUBLIC")
    with Capstan(db.server.dsn(db.name, tester)) as app:
        yield app


@pytest.fixture
def harness(app):
    with Harness(app, any_database=True) as harness:
        yield harness


def names(handle):
    return [step["step_name"] for step in handle.history()["steps"]]


def test_time_is_skipped_through_sleeps_backoffs_and_schedules(app, harness):
    runs = []

    @app.task(backoff_base=DAY)
    def remind(to: str):
        runs.append(to)
        if len(runs) == 1:
            raise OSError("down")

    @app.workflow
    def trial(ctx, to: str) -> Charge:
        ctx.sleep(30 * DAY)
        ctx.enqueue(remind.using(delay=DAY), to=to)
        return ctx.step("charge", Charge, 5)

    handle, began = trial.start("ann"), harness.now()
    harness.advance(29 * DAY)
    assert (handle.status(), harness.started(trial)) == ("suspended", [{"to": "ann"}])
    harness.advance(1.5 * DAY)
    assert (handle.result(0), harness.enqueued(remind), runs) == (Charge(5), [{"to": "ann"}], [])
    other = app.enqueue("another_programs")
    assert harness.run_until_idle(skip_time=True) == 2
    assert runs == ["ann", "ann"] and 31 * DAY < harness.now() - began < 33 * DAY
    assert other.status() == "pending"

    app.schedule("daily", "@daily", remind, {"to": "all"})
    app.enqueue("member", batch=app.create_batch("reused", then=remind, arguments={"to": "nobody"}).name)
    harness.clear()
    app.create_batch("reused")
    assert harness.started(trial) == harness.enqueued("another_programs") == []
    harness.advance(3 * DAY)
    assert runs[2:] == ["all"] * 3


def test_the_harness_spares_a_database_that_is_not_for_tests_and_says_which_grant_it_lacks(db, conn):
    conn.execute("CREATE ROLE python_untimely LOGIN; SELECT capstan.grant_access('python_untimely', 'admin')")
    with Capstan(db.server.dsn(db.name, "python_untimely")) as app:
        job = app.enqueue("precious")
        with pytest.raises(CapstanError, match="not named like a test database"), Harness(app):
            pass
        assert job.status() == "pending"
        with pytest.raises(SetupError, match="GRANT SET ON PARAMETER"), Harness(app, any_database=True) as harness:
            harness.advance(DAY)


def test_a_rollback_and_a_statement_timeout_are_a_transactional_steps_own_errors(app, harness, conn):
    tries = []

    def write(connection, then):
        tries.append(then)
        connection.execute("INSERT INTO ledger VALUES (%s)", [then])
        if then == "rollback":
            raise psycopg.Rollback
        if then == "slow":
            connection.execute("SET LOCAL statement_timeout = 1; SELECT pg_sleep(10)")
        if then == "conflict" and tries.count(then) < 4:
            connection.execute("DO $$ BEGIN RAISE serialization_failure; END $$")

    @app.workflow
    def booking(ctx):
        errors = []
        for then in ("rollback", "slow", "conflict"):
            try:
                ctx.transaction(then, write, then, attempts=2)
            except StepError as error:
                errors.append([error.name, error.code])
        return errors

    handle = booking.start()
    harness.run_until_idle()
    assert handle.result(0) == [["Rollback", None], ["QueryCanceled", "57014"]]
    assert tries == ["rollback"] + ["slow"] * 2 + ["conflict"] * 4
    assert column(conn, "SELECT entry FROM ledger") == ["conflict"]


def test_branches_replay_in_the_order_in_which_their_steps_were_recorded(app, harness):
    orders = []

    @app.workflow
    async def branching(ctx):
        order = []

        async def slow():
            while len(order) < 2:
                await asyncio.sleep(0.001)

        async def branch(name, function):
            for number in (1, 2):
                await ctx.step(f"{name}{number}", function)
                order.append(f"{name}{number}")

        async with asyncio.TaskGroup() as group:
            group.create_task(branch("slow", slow))
            group.create_task(branch("quick", lambda: None))
        orders.append(order)
        await ctx.sleep(DAY)

    handle = branching.start()
    harness.run_until_idle(skip_time=True)
    replay(branching, handle.history())
    assert handle.status() == "succeeded"
    assert orders == [["quick1", "quick2", "slow1", "slow2"]] * 3


def test_the_losers_of_a_race_are_stopped_and_take_no_message(app, harness):
    stopped = []

    async def endless():
        try:
            await asyncio.sleep(3600)
        finally:
            stopped.append(current_step().stop_reason)

    @app.workflow
    async def racing(ctx):
        winner = await ctx.race(ctx.receive("a"), ctx.step("endless", endless), ctx.step("quick", lambda: "quick"))
        await ctx.sleep(DAY)
        return [winner, await ctx.receive("a")]

    handle = racing.start()
    harness.run_until_idle()
    handle.send("a", "kept")
    harness.run_until_idle(skip_time=True)
    assert (handle.result(0), stopped) == (["quick", "kept"], ["cancelled"])


def test_a_suspension_runs_no_step_of_a_finally_block_and_cannot_be_swallowed(app, harness):
    @app.workflow
    async def stubborn(ctx):
        try:
            await ctx.receive("go")
        except BaseException:
            return "swallowed"
        finally:
            await ctx.step("finally", lambda: None)
        return "done"

    handle = stubborn.start()
    harness.run_until_idle()
    assert (handle.status(), names(handle)) == ("suspended", [])
    handle.send("go")
    asyncio.run(harness.arun_until_idle())
    assert (handle.result(0), names(handle)) == ("done", ["capstan.recv", "finally"])


@pytest.mark.parametrize(
    "mistake, complaint",
    [
        (lambda ctx: asyncio.sleep(1), "use ctx.sleep"),
        (lambda ctx: asyncio.Event().wait(), "none of its steps or waits"),
        (lambda ctx: ctx.step("outer", lambda: ctx.sleep(1)), "a step cannot use the workflow's context"),
        (lambda ctx: ctx.step("untyped", lambda: Charge(1)), "returns="),
        (lambda ctx: ctx.step("called", 5), "needs a function"),
        (lambda ctx: ctx.set_event("key", "\0"), "holds a NUL"),
        (lambda ctx: ctx.send("nobody", "topic"), "nobody"),
    ],
)
def test_a_mistake_fails_the_workflow_and_is_named(app, harness, mistake, complaint):
    @app.workflow
    async def mistaken(ctx):
        await mistake(ctx)

    handle = mistaken.start()
    harness.run_until_idle()
    with pytest.raises(WorkflowError, match=complaint):
        handle.result(0)


def test_a_replay_finds_changed_code_unless_it_is_patched(app, harness):
    def version(change):
        @Capstan().workflow
        def order(ctx):
            ctx.step("charge" if change != "renamed" else "bill", pytest.fail)
            if change == "added" or (change == "patched" and ctx.patch("check")):
                ctx.step("check", pytest.fail)
            if change != "removed":
                ctx.receive("paid")

        return order

    @app.workflow
    def order(ctx):
        ctx.step("charge", lambda: 1)
        ctx.receive("paid")

    handle = order.start()
    for _ in range(2):
        harness.run_until_idle()
        history = json.loads(json.dumps(handle.history()))
        replay(version("same"), history)
        replay(version("patched"), history)
        for change in ("renamed", "added", "removed"):
            with pytest.raises(ReplayMismatchError):
                replay(version(change), history)
        handle.send("paid")


def test_a_step_that_ignores_its_timeout_is_left_behind_and_a_short_sleep_needs_no_replay(app, conn):
    runs = []

    @app.workflow
    def hasty(ctx):
        runs.append(ctx.id)
        ctx.sleep(0.05)
        try:
            ctx.step("stuck", time.sleep, 3600, attempts=1, timeout=0.05)
        except StepError as error:
            return error.name

    with app.worker():
        assert hasty.start().result(PATIENCE) == "TimeoutError"
    assert len(runs) == 1 and value(conn, "SELECT count(*) FROM capstan.workers") == 0


def test_asynchronous_workflows_pass_the_conformance_tests_too():
    suite = [Path(__file__).with_name("test_conformance_workflows.py"), "-k", "python", "-p", "no:cacheprovider"]
    output_of([sys.executable, "-m", "pytest", *suite], cwd=ROOT, env=os.environ | {"STYLE": "async"})
