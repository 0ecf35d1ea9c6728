"""Handlers and SQL schedules through crashes, failover, dumps, and servers that would not bring them back."""

import os
import signal

import psycopg
import pytest

from capstan_dev import Database
from support.handlers import SET_UP, at_the_gate, close_gate, effects, enqueue, handle, health
from support.maintenance import PRELOAD, running_worker
from support.queries import column, value
from support.waiting import eventually


def set_up(server):
    db = server.create_database()
    with db.connect() as conn:
        conn.execute(SET_UP)
    return db


def test_each_job_takes_effect_once_through_a_crash_and_a_failover(new_server):
    primary = new_server(PRELOAD, wal_retrieve_retry_interval="50ms")
    db = set_up(primary)
    standby = Database(primary.standby("standby"), db.name)
    primary.configure(synchronous_standby_names="standby")
    # Jobs from the barrier on wait there. After a restart the test makes no call that would start a worker.
    body = """BEGIN
        PERFORM note(payload);
        WHILE payload::integer >= (TABLE barrier) LOOP PERFORM pg_sleep(0.01); END LOOP;
    END"""
    with db.connect() as conn:
        conn.execute("CREATE TABLE barrier (first) AS SELECT 100")
        handle(conn, "work", body, options=", concurrency => 3")
        enqueue(conn, "work", range(600), ", max_attempts => 5")
        eventually(lambda: len(effects(conn)) == 100, "the jobs before the barrier")
        conn.execute("UPDATE barrier SET first = 400")
    primary.kill()
    primary.start()
    with db.connect() as conn:
        eventually(lambda: len(effects(conn)) >= 400, "work to go on after the crash")
    primary.kill()
    standby.server.configure(synchronous_standby_names="")
    standby.server.promote()
    with standby.connect() as conn:
        conn.execute("DELETE FROM barrier")
        eventually(lambda: len(effects(conn)) >= 600, "work to go on after the failover")
        assert effects(conn) == list(range(600))
        assert value(conn, "SELECT count(*) FROM capstan.jobs") == 0


def test_a_job_that_crashes_the_server_spends_its_attempts_even_with_commits_unflushed(new_server):
    server = new_server(PRELOAD, synchronous_commit="off", wal_writer_delay="10s")
    db = set_up(server)
    with db.connect(options="-c synchronous_commit=on") as conn:
        handle(conn, "crash", "BEGIN PERFORM pg_sleep(600); END")
        enqueue(conn, "crash", [1], ", max_attempts => 2")
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    for crashes in (1, 2):
        with db.connect() as conn:
            (pid,) = eventually(lambda: column(conn, sleeping), "an attempt")
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: server.log().count("reinitializing") == crashes, "crash recovery")
        server.wait_until_ready()
    with db.connect() as conn:
        eventually(lambda: value(conn, "SELECT (state, attempts) = ('dead', 2) FROM capstan.jobs"), "its death")


def test_sql_needs_preloading_and_health_says_when_that_is_lost(new_server):
    server = new_server()
    db = set_up(server)
    registrations = ["handler_create('q', 'gated')", "schedule_create('s', '@yearly', sql => 'VACUUM')"]
    with db.connect() as conn:
        for call in registrations:
            with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState) as refused:
                conn.execute(f"SELECT capstan.{call}")
            assert "shared_preload_libraries = 'pg_capstan'" in refused.value.diag.message_hint
        assert health(conn, "preloaded")[0]

    # The two launchers and the background worker leave one process.
    server.configure(PRELOAD, max_worker_processes=4)
    server.restart()
    with db.connect() as conn:
        conn.execute("SELECT capstan.handler_create('q', 'gated', concurrency => 2)")
        assert health(conn, "preloaded")[:2] == (True, "preloaded")
        close_gate(conn)
        enqueue(conn, "q", [1, 2])
        at_the_gate(conn)
        eventually(lambda: health(conn, "sql_workers")[2] == "Raise max_worker_processes.", "the shortage to show")
        server.configure(shared_preload_libraries="")
        eventually(lambda: not health(conn, "preloaded")[0], "the reload")
    server.restart()
    with db.connect() as conn:
        assert health(conn, "preloaded")[:2] == (False, "not preloaded")


def test_a_dump_names_the_role_as_it_is_now_and_not_one_that_took_its_name(new_server):
    server = new_server(PRELOAD, capstan__recheck_interval="50ms")
    source = set_up(server)
    with source.connect() as conn:
        for role in ("old", "dropped"):
            conn.execute(f"CREATE ROLE {role} LOGIN; SELECT capstan.grant_access('{role}', 'worker')")
            conn.execute(f"SELECT capstan.handler_create('{role}', 'note', run_as => '{role}')")
        running_worker(conn)
        conn.execute("ALTER ROLE old RENAME TO renamed; SELECT capstan.revoke_access('dropped'); DROP ROLE dropped")
        conn.execute("CREATE ROLE old SUPERUSER LOGIN; CREATE ROLE dropped SUPERUSER LOGIN")
        noted = "SELECT bool_and(run_as = 'renamed' OR role_id = 0) FROM capstan.handler"
        eventually(lambda: value(conn, noted), "the background worker to notice")
    server.run("pg_dump", "--file=dump", source.name)
    source.drop()
    with server.connect() as conn:
        conn.execute("DROP ROLE renamed; CREATE ROLE renamed LOGIN")
    copy = server.create_database(extension=False)
    server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", copy.name)
    with copy.connect() as conn:
        restored = conn.execute("SELECT run_as, state FROM capstan.handlers ORDER BY queue").fetchall()
        assert restored == [("dropped", "stopped"), ("renamed", "idle")]
