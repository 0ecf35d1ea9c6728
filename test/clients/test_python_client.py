"""The Python package as a producer, and its worker inside a program."""

import asyncio
import json
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import psycopg
import pytest

import pg_capstan
from capstan_dev import ROOT
from capstan_dev.api import API_JSON
from pg_capstan import Capstan, JobError, current_job
from pg_capstan.sql.call import TYPES
from support.queries import column, value
from support.waiting import PATIENCE, eventually, in_background


@pytest.fixture
def app(db):
    with Capstan(db.dsn) as app:
        yield app


@pytest.fixture
def double(app):
    @app.task(queue="sums")
    def double(n: int) -> int:
        return n * 2

    return double


def test_the_packages_options_and_types_are_the_extensions():
    functions = {it["name"]: it["arguments"] for it in json.loads((ROOT / API_JSON).read_text())["functions"]}
    types = {(it["name"], it["type"]) for arguments in functions.values() for it in arguments}
    assert set(TYPES.items()) <= types
    for options, function in [
        (pg_capstan.JobOptions, "queue_enqueue"),
        (pg_capstan.QueueSettings, "queue_configure"),
        (pg_capstan.WorkflowOptions, "workflow_start"),
    ]:
        assert options.__optional_keys__ - {"connection", "id"} <= {it["name"] for it in functions[function]}


def test_options_reach_the_server(app, double, conn):
    later = double.using(delay=timedelta(hours=1), priority=3, timeout=1.5, metadata={"by": "'"}, partition_key="p")
    job = later.enqueue(1)
    row = conn.execute("SELECT run_at - enqueued_at, priority, timeout, metadata, payload, name FROM capstan.jobs")
    assert row.fetchall() == [(timedelta(hours=1), 3, timedelta(seconds=1.5), {"by": "'"}, {"n": 1}, "double")]
    assert (job.status(), job.cancel(), job.status()) == ("pending", True, "cancelled")
    with pytest.raises(JobError, match="cancelled"):
        job.result()

    jobs = later.enqueue_many([{"n": 2}, {"n": 3}], dedup_keys=["a", None])
    assert column(conn, "SELECT id FROM capstan.jobs WHERE state = 'pending' AND partition_key = 'p' ORDER BY id") == [
        job.id for job in jobs
    ]
    with pytest.raises(pg_capstan.KeyHeldError):
        double.using(dedup_key="a").enqueue(4)
    assert len({double.debounced("d", period=60).enqueue(n).id for n in range(3)}) == 1
    with pytest.raises(TimeoutError, match="has not ended"):
        jobs[0].result(timeout=0.01)


def test_batches_dependencies_and_topics(app, double):
    counts = []

    @app.task
    def finish(label: str):
        counts.append((label, current_job().metadata["batch"]["succeeded"]))

    app.bind("number.*", "sums")
    batch = app.create_batch(then=finish, arguments={"label": "done"})
    first, _ = double.using(batch=batch.name).enqueue_many([{"n": 1}, {"n": 2}])
    batch.seal()
    second = double.using(depends_on=[first]).enqueue(5)
    with app.worker():
        assert second.result(PATIENCE) == 10
        assert app.publish("number.new", {"n": 4}, name="double")["sums"].result(PATIENCE) == 8
        eventually(lambda: app.call("sweep_expired") and counts)
    assert counts == [("done", 2)]
    assert batch.status() == pg_capstan.BatchStatus(True, True, 2, 0, 2, 0, 0)


@pytest.mark.parametrize("commits", [True, False])
def test_an_enqueue_joins_a_transaction_of_psycopg(db, double, conn, commits):
    async def asynchronously():
        async with await psycopg.AsyncConnection.connect(db.dsn) as own:
            with pytest.raises(TypeError, match="aenqueue"):
                double.using(connection=own).enqueue(0)
            await double.using(connection=own).aenqueue(2)
            await (own.commit() if commits else own.rollback())

    with db.connect(autocommit=False, row_factory=psycopg.rows.dict_row) as own:
        double.using(connection=own).enqueue(1)
        assert value(conn, "SELECT count(*) FROM capstan.jobs") == 0
        own.commit() if commits else own.rollback()
    asyncio.run(asynchronously())
    assert value(conn, "SELECT count(*) FROM capstan.jobs") == 2 * commits


def test_concurrent_calls_share_commits_and_keep_their_own_errors(double, conn):
    async def burst():
        keyed = [double.using(dedup_key="same").aenqueue(n) for n in range(2)]
        await asyncio.gather(*(double.aenqueue(n) for n in range(500)))
        return await asyncio.gather(*keyed, *(double.aenqueue(n) for n in range(20)), return_exceptions=True)

    before = value(conn, "SELECT txid_current()")
    outcomes = asyncio.run(burst())
    assert value(conn, "SELECT txid_current()") - before < 250
    assert [type(it) for it in outcomes if isinstance(it, Exception)] == [pg_capstan.KeyHeldError]
    assert value(conn, "SELECT count(*) FROM capstan.jobs") == 521


@pytest.mark.parametrize("key", ["tenant\0other", "\ud800"])
def test_an_option_that_cannot_be_stored_is_refused_by_name(double, conn, key):
    with pytest.raises(pg_capstan.EncodingError, match="partition_key holds a NUL"):
        double.using(partition_key=key).enqueue(1)
    with pytest.raises(pg_capstan.EncodingError, match="depends_on holds a NUL"):
        double.using(depends_on=[key]).enqueue(1)
    assert value(conn, "SELECT count(*) FROM capstan.jobs") == 0


def test_a_call_that_waits_for_a_lock_holds_up_no_other(db, double, conn):
    keyed = double.using(dedup_key="key", on_conflict="keep")
    with db.connect(autocommit=False) as own:
        held = keyed.using(connection=own).enqueue(1)
        blocked = in_background(keyed.enqueue, 2)
        eventually(lambda: value(conn, "SELECT count(*) FROM pg_locks WHERE NOT granted"))
        in_background(double.enqueue, 3).result(PATIENCE)
    assert blocked.result(PATIENCE).id == held.id


def test_many_handlers_and_waiters_need_few_connections(app, conn):
    everyone = threading.Barrier(41)

    @app.task
    def meet() -> bool:
        return everyone.wait(PATIENCE) >= 0

    jobs = meet.enqueue_many([{}] * 40)
    with app.worker(concurrency=40), ThreadPoolExecutor(40) as threads:
        results = threads.map(lambda job: job.result(PATIENCE), jobs)
        eventually(lambda: everyone.n_waiting == 40)
        assert value(conn, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pg_capstan'") <= 7
        everyone.wait()
        assert all(results)


def test_a_forked_child_leaves_its_parents_connections_alone(double, conn):
    asyncio.run(double.aenqueue(0))
    backends = column(conn, "SELECT pid FROM pg_stat_activity WHERE application_name = 'pg_capstan'")
    if (child := os.fork()) == 0:
        try:
            for n in range(50):
                asyncio.run(double.aenqueue(n))
        finally:
            os._exit(0)
    ids = [double.enqueue(n).id for n in range(50)]
    os.waitpid(child, 0)
    assert len(set(ids)) == 50 and value(conn, "SELECT count(*) FROM capstan.jobs") == 101
    assert value(conn, "SELECT count(*) FROM pg_stat_activity WHERE pid = ANY(%s)", backends) == len(backends)


def test_a_connection_that_broke_while_idle_is_replaced_and_one_that_breaks_in_a_call_is_reported(db, double, conn):
    end = "SELECT count(pg_terminate_backend(pid, 20000)) FROM pg_stat_activity WHERE application_name = 'pg_capstan'"
    double.enqueue(1)
    assert value(conn, end) == 1
    double.enqueue(2)
    with db.connect(autocommit=False) as own:
        double.using(dedup_key="key", connection=own).enqueue(3)
        blocked = in_background(double.using(dedup_key="key").enqueue, 4)
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND waitstart < clock_timestamp() - interval '0.3 s'"
        eventually(lambda: value(conn, waiting))
        value(conn, end)
        with pytest.raises(pg_capstan.OutcomeUnknownError):
            blocked.result(PATIENCE)


def test_async_handlers_run_on_the_callers_loop_and_learn_why_they_are_stopped(app, double):
    reasons, loops = [], []

    @app.task(max_attempts=1)
    async def hang():
        loops.append(asyncio.get_running_loop())
        try:
            await current_job().aprogress("started")
            await asyncio.sleep(3600)
        finally:
            reasons.append(current_job().stop_reason)

    async def until(probe):
        await asyncio.to_thread(eventually, probe)

    async def main():
        worker = app.worker(drain_timeout=0)
        async with worker:
            assert await (await double.aenqueue(2)).aresult(PATIENCE) == 4
            await hang.using(timeout=1).aenqueue()
            await until(lambda: reasons)
            cancelled = await hang.aenqueue()
            await until(cancelled.progress)
            await cancelled.acancel()
            await until(lambda: len(reasons) == 2)
            interrupted = await hang.aenqueue()
            await until(interrupted.progress)
        assert await interrupted.astatus() == "pending"
        assert set(loops) == {asyncio.get_running_loop()}

    asyncio.run(main())
    assert reasons == ["timeout", "cancelled", "shutdown"]


def test_a_handler_that_exits_or_returns_too_much_costs_only_its_own_job(db, conn):
    conn.execute(f"ALTER DATABASE {db.name} SET capstan.max_payload_size = '64kB'")
    with Capstan(db.dsn) as app:

        @app.task(max_attempts=1)
        async def odd(how: str):
            if how == "exit":
                raise SystemExit(3)
            return "x" * 100_000 if how == "large" else how

        exits, large, fine = odd.enqueue_many([{"how": how} for how in ("exit", "large", "fine")])
        with app.worker():
            assert fine.result(PATIENCE) == "fine"
            for job, complaint in ((exits, "SystemExit: 3"), (large, "result")):
                with pytest.raises(JobError, match=complaint):
                    job.result(PATIENCE)


def test_a_busy_queue_does_not_starve_another(app):
    @app.task(queue="busy")
    def again():
        again.enqueue()

    @app.task(queue='odd "name" {,}')
    def other() -> str:
        return "ran"

    again.enqueue_many([{}] * 10)
    with app.worker(concurrency=2):
        assert [other.enqueue().result(PATIENCE) for _ in range(3)] == ["ran"] * 3


def test_middleware_surrounds_enqueues_and_runs(app, double):
    seen = []

    class Tenant(pg_capstan.Middleware):
        @contextmanager
        def enqueue(self, work):
            work.metadata["tenant"] = "acme"
            yield

        @contextmanager
        def run(self, work):
            yield
            seen.append((work.name, work.metadata["tenant"], work.attempt))

    app.use(Tenant())
    with app.worker():
        double.enqueue(1).result(PATIENCE)
    assert seen == [("double", "acme", 1)]


def test_declarations_are_applied_if_the_role_may(db, conn, caplog):
    conn.execute("CREATE ROLE python_declarer LOGIN")
    app = Capstan(db.server.dsn(db.name, "python_declarer"), name="shop", version="v1")
    task = app.task(name="report", priority=2)(lambda kind: None)
    app.queue("default", concurrency=3, backoff_base=timedelta(seconds=2))
    app.schedule("nightly", "0 2 * * *", task, {"kind": "pdf"}, time_zone="Europe/Berlin")
    with app:
        with pytest.raises(pg_capstan.SetupError, match="grant_access"):
            app.worker().start()
        conn.execute("SELECT capstan.grant_access('python_declarer', 'worker')")
        with caplog.at_level(logging.WARNING), app.worker():
            assert "schedule 'nightly' is left as it is" in caplog.text
        conn.execute("SELECT capstan.grant_access('python_declarer', 'admin')")
        with app.worker():
            pass
    conn.execute("SELECT capstan.schedule_trigger('nightly')")
    assert conn.execute("SELECT name, payload, priority FROM capstan.jobs").fetchall() == [
        ("report", {"kind": "pdf"}, 2)
    ]
    assert value(conn, "SELECT concurrency FROM capstan.queues WHERE queue = 'default'") == 3
    assert value(conn, "SELECT app_version FROM capstan.app_versions WHERE app = 'shop'") == "v1"
