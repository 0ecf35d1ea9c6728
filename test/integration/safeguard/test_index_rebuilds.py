"""Indexes that are rebuilt, replaced or missing never hide a row."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.load import DEADLOCK, MixedLoad, assert_indexes_match_tables
from support.queries import value
from support.waiting import eventually

MISSING = psycopg.errors.ObjectNotInPrerequisiteState
CLAIM = "SELECT payload FROM capstan.queue_claim('q', 'w')"
WAITING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.mark.parametrize("storage", ["as installed", "extended"])
@pytest.mark.parametrize("rebuild", ["REINDEX SCHEMA capstan", "VACUUM FULL capstan.workflow_message, capstan.entry"])
def test_rows_near_the_size_at_which_toast_begins_are_found_after_a_rebuild(conn, rebuild, storage):
    if storage == "extended":
        conn.execute("ALTER TABLE capstan.workflow_message ALTER unread_place SET STORAGE EXTENDED")
    texts = [random.Random(size).randbytes(size).hex() for size in range(860, 1020, 2)]
    lease = value(conn, "SELECT lease FROM capstan.workflow_begin('f', 'w', workflow_id => 'f')")
    for n, text in enumerate(texts):
        conn.execute("SELECT capstan.workflow_send('f', to_jsonb(%s::text))", [text])
        conn.execute(
            "SELECT capstan.queue_enqueue('q', to_jsonb(%s::text), dedup_key => %s, partition_key => 'p')",
            [text, str(n)],
        )
    compressed = value(conn, "SELECT count(pg_column_compression(unread_place)) FROM capstan.workflow_message")
    conn.execute(rebuild)
    for n, text in enumerate(texts):
        assert value(conn, "SELECT value FROM capstan.workflow_recv(%s, %s::int)", lease, n) == text
        assert value(conn, "SELECT capstan.queue_find('q', %s)", str(n))
        assert value(conn, CLAIM) == text
    assert (compressed > 0) == (storage == "extended")


def test_a_missing_index_is_named_and_a_half_built_one_is_not_read(db, conn):
    conn.execute("SELECT capstan.queue_enqueue('q', to_jsonb(n)) FROM generate_series(1, 3) n")
    assert value(conn, CLAIM) == 1
    conn.execute("DROP INDEX capstan.entry_place")
    for call in (CLAIM, "SELECT capstan.verify_schema()"):
        with pytest.raises(MISSING, match="entry_place") as refusal:
            conn.execute(call)
    assert not value(conn, "SELECT ok FROM capstan.health() WHERE check_name = 'tables'")
    create = refusal.value.diag.message_hint.split("run: ")[1].replace("INDEX", "INDEX CONCURRENTLY")

    with db.connect() as writer, db.connect() as builder, ThreadPoolExecutor() as pool:
        with writer.transaction():
            writer.execute("SELECT capstan.queue_enqueue('q', '4')")
            build = pool.submit(builder.execute, create)
            eventually(lambda: value(conn, WAITING), "the build to wait for the writer")
            with pytest.raises(MISSING, match="entry_place"):
                conn.execute(CLAIM)
        build.result()
    assert [value(conn, CLAIM) for _ in range(3)] == [2, 3, 4]
    conn.execute("SELECT capstan.verify_schema()")


@pytest.mark.parametrize(
    "definition",
    ["(place DESC)", "(id)", "(place) WHERE priority > 0", "USING hash (place)", "(place) INCLUDE (worker)"],
)
def test_an_index_of_the_right_name_and_another_definition_is_not_used(conn, definition):
    conn.execute("SELECT capstan.queue_enqueue('q', '1')")
    conn.execute(f"DROP INDEX capstan.entry_place; CREATE INDEX entry_place ON capstan.entry {definition}")
    with pytest.raises(MISSING, match="entry_place"):
        conn.execute(CLAIM)


def test_verify_schema_misses_no_index(conn):
    indexes = """SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class ON oid = indrelid
                 WHERE relnamespace = 'capstan'::regnamespace
                   AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)"""
    names = [name for name, in conn.execute(indexes)]
    assert len(names) > 20
    for name in names:
        with pytest.raises(MISSING, match=name), conn.transaction():
            conn.execute(f"DROP INDEX {name}; SELECT capstan.verify_schema()")


def test_an_index_is_replaced_under_load_without_one_failed_call(new_server):
    db = new_server().create_database()
    with MixedLoad(db.dsn) as load, db.connect() as conn:
        for step in [
            "CREATE INDEX CONCURRENTLY replacement ON capstan.entry (place)",
            "DROP INDEX CONCURRENTLY capstan.entry_place",
            "ALTER INDEX capstan.replacement RENAME TO entry_place",
        ]:
            load.make_progress(acks=10, workflows=1)
            conn.execute(step)
        load.make_progress()
        assert load.drain_and_check() == []
    assert_indexes_match_tables(db)


def test_an_index_is_dropped_and_built_again_under_load_and_nothing_is_lost(new_server):
    db = new_server(deadlock_timeout="100ms").create_database()
    with MixedLoad(db.dsn, tolerated=["55000", DEADLOCK]) as load, db.connect() as conn:
        load.make_progress()
        conn.execute("DROP INDEX capstan.entry_place")
        conn.execute("CREATE INDEX CONCURRENTLY entry_place ON capstan.entry (place)")
        load.make_progress()
        assert load.drain_and_check() == []
    assert_indexes_match_tables(db)


@pytest.mark.parametrize("call", ["queue_ack(%(lease)s)", "queue_cancel(1)", "worker_recover('{w}')"])
def test_a_call_that_waits_for_a_row_does_not_hold_up_vacuum(db, conn, call):
    conn.execute("SELECT capstan.queue_enqueue('q', '1')")
    lease = value(conn, "SELECT lease FROM capstan.queue_claim('q', 'w')")
    # VACUUM skips the page of the row that is waited for, and visits the indexes only for dead rows on others.
    conn.execute("SELECT capstan.queue_enqueue('other', '1') FROM generate_series(1, 200)")
    conn.execute("SELECT capstan.queue_purge('other')")
    report = []
    conn.add_notice_handler(lambda notice: report.append(notice.message_primary))
    with db.connect() as holder, db.connect() as waiter, ThreadPoolExecutor() as pool:
        with holder.transaction():
            holder.execute("SELECT capstan.queue_heartbeat(%s)", [lease])
            waiting = pool.submit(waiter.execute, f"SELECT capstan.{call}", {"lease": lease})
            eventually(lambda: value(conn, WAITING), "the call to wait")
            conn.execute("SET statement_timeout = '20s'")
            conn.execute("VACUUM (VERBOSE, INDEX_CLEANUP on) capstan.entry")
        waiting.result()
    assert any('capstan.entry": index scans: 1' in line for line in report)
    assert value(conn, "SELECT count(*) FROM capstan.queue_leases('q', 'w')") == 0


def test_toast_tables_have_the_vacuum_options_of_their_tables(conn):
    options = """SELECT main.reloptions, toast.reloptions FROM pg_class main
                 JOIN pg_class toast ON toast.oid = main.reltoastrelid
                 WHERE main.relnamespace = 'capstan'::regnamespace
                   AND 'vacuum_truncate=false' = ANY (main.reloptions)"""
    rows = conn.execute(options).fetchall()
    assert len(rows) >= 2 and all({each for each in main if "vacuum" in each} == set(toast) for main, toast in rows)
