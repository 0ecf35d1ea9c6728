"""A standby answers questions, stays quiet, and takes over without losing anything."""

import contextlib
import re

import psycopg
import pytest

from capstan_dev import Database
from support import catalog
from support.load import MixedLoad, assert_indexes_match_tables
from support.queries import value
from support.scene import START, Scene
from support.waiting import eventually

READ_ONLY = {
    *("now", "current_job", "cron_next", "health", "maintenance_status", "metrics", "verify_schema"),
    *("my_access", "queue_attempts", "queue_failures", "queue_history", "queue_jobs", "queue_lost_leases"),
    *("queue_result", "workflow_attempts", "workflow_list"),
    *("queue_explain", "queue_find", "queue_get", "queue_leases", "queue_peek", "queue_read"),
    *("workflow_descendants", "workflow_get_event", "workflow_read_stream", "workflow_result", "workflow_wait"),
}
# These describe the server that they run on.
OF_THIS_SERVER = {"health", "maintenance_status", "metrics", "queue_counters", "queue_histograms"}


def catch_up(primary, standby):
    position = value(primary, "SELECT pg_current_wal_flush_lsn()")
    eventually(lambda: value(standby, "SELECT pg_last_wal_replay_lsn() >= %s", position), "the standby to catch up")


@pytest.mark.parametrize("preload", ["", "pg_capstan"])
def test_failover_to_a_synchronous_standby_loses_nothing(new_server, preload):
    primary = new_server(shared_preload_libraries=preload)
    db = primary.create_database()
    standby = Database(primary.standby("standby"), db.name)
    primary.configure(synchronous_standby_names="standby")
    with db.connect() as conn:
        eventually(lambda: value(conn, "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'"), "sync")
        conn.execute("SELECT capstan.queue_enqueue('held', '1')")
        lease = value(conn, "SELECT lease FROM capstan.queue_claim('held', 'patient', lease_duration => '1 hour')")
    with MixedLoad(db.dsn) as load:
        load.make_progress()
        load.see_a_tick()
        with standby.connect() as conn:
            conn.execute("SELECT capstan.queue_peek('plain'), capstan.metrics()")
            assert not value(conn, "SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'capstan'")
        assert not re.findall(r".*(?:WARNING|ERROR|capstan[^-]).*", standby.server.log())

        primary.kill()
        standby.server.promote()
        load.dsn = standby.dsn
        load.make_progress()
        load.see_a_tick()
        with standby.connect() as conn:
            assert not conn.execute("SELECT * FROM capstan.queue_claim('held', 'other')").fetchall()
            assert value(conn, "SELECT capstan.queue_ack(%s)", lease)
            job = value(conn, "SELECT capstan.queue_enqueue('held', '2', expires_in => '10 ms')")
            eventually(lambda: value(conn, "SELECT state = 'dead' FROM capstan.queue_get(%s)", job), "a sweep")
            conn.execute("SELECT capstan.queue_drop('held')")
        assert load.drain_and_check() == []
    assert_indexes_match_tables(standby)


@pytest.fixture
def pair(new_server):
    """A scene on a primary, and connections to it and to its standby."""
    db = new_server(shared_preload_libraries="pg_capstan", capstan__maintenance=False).create_database()
    with db.connect() as primary:
        scene = Scene(primary)
        primary.execute("SELECT capstan.refresh_queue_stats()")
        with db.server.standby().connect(db.name) as standby:
            standby.execute(f"SET capstan.fake_now = '{START}'")
            catch_up(primary, standby)
            yield scene, primary, standby


def test_a_standby_reads_like_its_primary_and_refuses_to_write(pair):
    scene, primary, standby = pair
    reads = {view: f"SELECT * FROM capstan.{view}" for view in catalog.relations(primary, "v")}
    functions = catalog.public_functions(primary)
    calls = {function.name: function.call(scene.valid_arguments(function)) for function in functions}
    reads |= {name: calls.pop(name) for name in READ_ONLY}
    for name, query in reads.items():
        rows = sorted(map(str, standby.execute(query)))
        assert name in OF_THIS_SERVER or rows == sorted(map(str, primary.execute(query))), name

    assert value(standby, calls.pop("queue_wait")) == ["jobs"]
    not_refused = []
    for name, statement in calls.items():
        with contextlib.suppress(psycopg.errors.ReadOnlySqlTransaction):
            standby.execute(statement)
            not_refused.append(name)
    assert not_refused == []


def test_a_standby_sees_work_that_arrives_below_what_it_has_read(pair):
    _, primary, standby = pair
    peek = "SELECT count(*) FROM capstan.queue_peek('late', 10)"
    assert value(standby, peek) == 0
    primary.execute("SELECT capstan.queue_enqueue('late', '1', run_at => '2000-01-01')")
    primary.execute("SELECT capstan.workflow_cancel('{asleep}')")
    assert value(standby, "SELECT status FROM capstan.workflow_result('asleep', '30 s')") == "cancelled"
    assert value(standby, peek) == 1
