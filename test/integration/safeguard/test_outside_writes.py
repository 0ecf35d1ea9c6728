"""Rows and files that change behind the library's back: restores, logical replication, and the audit of the hints."""

import pytest

from support.load import MixedLoad, assert_indexes_match_tables
from support.queries import value
from support.waiting import PATIENCE, eventually, in_background

CLAIMS = "SELECT array_agg(payload) FROM capstan.queue_claim('q', 'w', 100)"
FAULTS = "SELECT hint_faults FROM capstan.maintenance_status()"
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type ~ 'capstan'"
# What no DDL can do: the safeguard turns the triggers on again.
SILENCE_TRIGGERS = """
UPDATE pg_trigger SET tgenabled = 'D' WHERE tgrelid = 'capstan.entry'::regclass;
UPDATE pg_class SET relname = relname WHERE oid = 'capstan.entry'::regclass
"""


@pytest.mark.parametrize("options", [[], ["--disable-triggers"], ["--disable-triggers", "--column-inserts"]])
def test_a_data_only_restore_into_a_database_in_use_can_be_claimed(new_server, options):
    server = new_server()
    source, target = server.create_database(), server.create_database()
    with source.connect() as conn:
        conn.execute("CREATE ROLE app; SELECT capstan.grant_access('app', 'worker')")
        conn.execute("SELECT capstan.queue_enqueue('q', to_jsonb(n)) FROM generate_series(1, 3) n")
        conn.execute("SELECT capstan.workflow_start('f'), capstan.queue_pause('paused'), capstan.refresh_queue_stats()")
    server.run("pg_dump", "--data-only", *options, "--file=dump", source.name)
    with target.connect() as conn:
        conn.execute("SELECT capstan.grant_access('app', 'worker'), capstan.refresh_queue_stats()")
        conn.execute("SELECT capstan.queue_claim('paused', 'w'), capstan.workflow_claim('default', 'w')")
        assert value(conn, CLAIMS) is None
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", target.name)
        assert value(conn, CLAIMS) == [1, 2, 3]
        assert value(conn, "SELECT count(*) FROM capstan.workflow_claim('default', 'w')") == 1
        assert value(conn, "SELECT reason FROM capstan.queue_explain('paused')") == "paused"
        assert value(conn, "SELECT array_agg(DISTINCT tgenabled::text) FROM pg_trigger WHERE NOT tgisinternal") == ["A"]


@pytest.mark.parametrize("table", ["stats_refresh", "stats_snapshot", "id_checkpoint"])
def test_a_restore_wins_over_a_row_that_this_database_is_just_writing(new_server, table):
    server = new_server(capstan__maintenance=False)
    source, target = server.create_database(), server.create_database()
    chores = "SELECT capstan.sweep_expired(), capstan.refresh_queue_stats()"
    with source.connect() as conn:
        conn.execute(f"SELECT capstan.queue_enqueue_batch('q', '{{1,2,3}}'); COMMIT; {chores}")
        (row,) = conn.execute(f"SELECT kept::text FROM capstan.{table} AS kept").fetchone()
    with target.connect() as conn, target.connect(autocommit=False) as busy:
        conn.execute("SELECT capstan.queue_enqueue('q', '1')")
        busy.execute(chores)
        restore = in_background(conn.execute, f"INSERT INTO capstan.{table} SELECT (%s::capstan.{table}).*", [row])
        eventually(lambda: value(busy, "SELECT pg_blocking_pids(%s)", conn.info.backend_pid), "the restore to wait")
        busy.commit()
        restore.result(PATIENCE)
        assert value(conn, f"SELECT kept::text FROM capstan.{table} AS kept") == row


def test_statistics_are_refreshed_under_a_key_that_was_rebuilt_by_hand(conn):
    conn.execute("CREATE UNIQUE INDEX twin ON capstan.stats_refresh (only_row)")
    conn.execute(
        "ALTER TABLE capstan.stats_refresh DROP CONSTRAINT stats_refresh_pkey, ADD PRIMARY KEY USING INDEX twin"
    )
    times = [value(conn, "SELECT capstan.refresh_queue_stats()") for _ in range(2)]
    assert times[0] < times[1]


def test_a_restore_brings_history_of_buckets_that_this_database_has_begun(new_server):
    server = new_server(shared_preload_libraries="pg_capstan", capstan__stats_interval="100ms")
    source, target = server.create_database(), server.create_database()
    enqueued = "SELECT sum(enqueued) FROM capstan.history WHERE seconds = (SELECT max(seconds) FROM capstan.history)"
    with source.connect() as theirs, target.connect() as own:
        theirs.execute("SELECT capstan.queue_enqueue_batch('q', '{1,2,3}')")
        own.execute("SELECT capstan.queue_enqueue('q', '1'); SELECT capstan.queue_purge('q')")
        eventually(lambda: value(theirs, enqueued) == 3 and value(own, enqueued) == 1, "both histories")
        server.run("pg_dump", "--data-only", "--file=dump", source.name)
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", target.name)
        assert value(own, enqueued) >= 3


def test_a_subscriber_follows_a_load_and_takes_over(new_server):
    publisher = new_server(wal_level="logical", shared_preload_libraries="pg_capstan").create_database()
    subscriber = new_server(shared_preload_libraries="pg_capstan", wal_retrieve_retry_interval="50ms").create_database()
    with publisher.connect() as source, subscriber.connect() as target:
        # A role that the subscriber lacks, and a first poll that starts its worker.
        source.execute("CREATE ROLE app; SELECT capstan.grant_access('app', 'worker')")
        target.execute("SELECT capstan.queue_claim('plain', 'w')")
        eventually(lambda: value(target, "SELECT count(*) FROM capstan.stats_refresh"), "the subscriber's worker")
        with MixedLoad(publisher.dsn) as load:
            source.execute("ALTER TABLE effect REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES")
            target.execute("CREATE TABLE effect (queue text, consumer_group text, token text)")
            load.make_progress()
            dsn = publisher.dsn.replace("'", "''")
            target.execute(f"CREATE SUBSCRIPTION copy CONNECTION '{dsn}' PUBLICATION everything")
            synced = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
            load.wait_until(lambda: value(target, synced), "the first sync")
            load.make_progress()
            load.see_a_tick()
            check = "SELECT detail FROM capstan.health() WHERE check_name = 'background_worker'"
            assert "subscription" in value(target, check)

            publisher.server.configure(capstan__maintenance=False, default_transaction_read_only=True)
            load.tolerated.add("25006")
            others = "FROM pg_stat_activity WHERE backend_type ~ 'client|maintenance' AND pid <> pg_backend_pid()"
            eventually(lambda: value(source, "SHOW transaction_read_only") == "on", "the reload")
            source.execute(f"SELECT pg_terminate_backend(pid, 10000) {others}")
            source.execute("BEGIN READ WRITE; INSERT INTO effect VALUES ('end', '', ''); COMMIT")
            eventually(lambda: value(target, "SELECT count(*) FROM effect WHERE queue = 'end'"), "the last change")
            target.execute("DROP SUBSCRIPTION copy")
            load.dsn = subscriber.dsn
            publisher.server.stop()
            load.make_progress()
            load.see_a_tick()
            assert load.drain_and_check() == []
    assert "duplicate key" not in subscriber.server.log()
    assert_indexes_match_tables(subscriber)


def test_a_subscriber_does_not_become_in_use_with_its_publisher(new_server):
    publisher, subscriber = (
        new_server(wal_level="logical", wal_retrieve_retry_interval="50ms").create_database() for _ in range(2)
    )
    with publisher.connect() as source, subscriber.connect() as target:
        source.execute("SELECT capstan.queue_enqueue('q', '1')")
        eventually(lambda: value(source, "SELECT in_use FROM capstan.maintenance_status()"), "the worker")
        source.execute("CREATE PUBLICATION activation FOR TABLE capstan.activation")
        dsn = publisher.dsn.replace("'", "''")
        target.execute(f"CREATE SUBSCRIPTION copy CONNECTION '{dsn}' PUBLICATION activation")
        eventually(lambda: value(target, "SELECT srsubstate IN ('s', 'r') FROM pg_subscription_rel"), "the sync")
        assert value(target, "SELECT count(*) FROM capstan.activation") == 0


def test_the_audit_finds_rows_that_the_hints_hide(new_server):
    db = new_server().create_database()
    with db.connect() as conn:
        conn.execute("SELECT capstan.queue_enqueue('q', to_jsonb(n)) FROM generate_series(1, 3) n")
        conn.execute("CREATE TABLE saved AS TABLE capstan.entry; SELECT capstan.queue_purge('q')")
        assert value(conn, CLAIMS) is None
        conn.execute(SILENCE_TRIGGERS)
        with conn.transaction():
            conn.execute("INSERT INTO capstan.entry TABLE saved")
            assert value(conn, CLAIMS) is None
        eventually(lambda: value(conn, FAULTS), "the audit")
        assert value(conn, CLAIMS) == [1, 2, 3]
        assert not value(conn, "SELECT ok FROM capstan.health() WHERE check_name = 'hints'")
    assert "rows that its hints hid" in db.server.log()


def test_the_audit_opens_a_partition_that_the_hints_keep_blocked(new_server):
    db = new_server().create_database()
    with db.connect() as conn:
        conn.execute("SELECT capstan.queue_configure('q', ordered => true, fair => true)")
        conn.execute(
            "SELECT capstan.queue_enqueue('q', to_jsonb(n), partition_key => 'p') FROM generate_series(1, 2) n"
        )
        assert value(conn, CLAIMS) == [1]
        assert value(conn, CLAIMS) is None
        conn.execute(SILENCE_TRIGGERS)
        with conn.transaction():
            conn.execute("DELETE FROM capstan.entry WHERE id = 1")
            assert value(conn, CLAIMS) is None
        assert eventually(lambda: value(conn, CLAIMS), "the audit") == [2]
        assert value(conn, FAULTS) == 1


def test_a_database_made_anew_under_its_old_oid_strands_nothing(new_server):
    server = new_server()
    template = server.create_database()
    first = server.create_database(extension=False, options=f"TEMPLATE {template.name} OID 70000")
    with first.connect() as conn:
        assert value(conn, CLAIMS) is None
    first.drop()
    with template.connect() as conn:
        conn.execute("SET capstan.maintenance = off; SELECT capstan.queue_enqueue('q', '1')")
    second = server.create_database(extension=False, options=f"TEMPLATE {template.name} OID 70000")
    with second.connect() as conn:
        assert eventually(lambda: value(conn, CLAIMS), "the job") == [1]
