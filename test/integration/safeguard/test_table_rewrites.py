"""What a database administrator does to tables and indexes leaves a running load correct."""

from support import catalog
from support.load import DEADLOCK, MixedLoad, assert_indexes_match_tables
from support.queries import value

USER_INDEXES = [
    "CREATE INDEX CONCURRENTLY by_token ON capstan.entry ((payload ->> 'token'))",
    "CREATE INDEX CONCURRENTLY by_attempts ON capstan.entry (attempts) WHERE attempts > 0",
    "CREATE INDEX by_payload ON capstan.entry USING gin ((payload - 'padding'))",
    "CREATE INDEX by_range ON capstan.entry USING brin (attempts, id)",
]


def test_rewriting_and_indexing_the_tables_under_load_loses_nothing(new_server):
    db = new_server(deadlock_timeout="100ms", allow_in_place_tablespaces=True).create_database()
    with MixedLoad(db.dsn, tolerated=[DEADLOCK]) as load, db.connect() as conn:
        conn.execute("CREATE TABLESPACE elsewhere LOCATION ''")
        tables = ", ".join(f"capstan.{table}" for table in catalog.relations(conn, "r"))
        for chore in [
            *USER_INDEXES,
            f"VACUUM (FREEZE, ANALYZE) {tables}",
            f"VACUUM FULL {tables}",
            "CLUSTER capstan.entry USING by_token",
            "REINDEX SCHEMA CONCURRENTLY capstan",
            "REINDEX TABLE capstan.entry",
            "DROP INDEX CONCURRENTLY capstan.by_token",
            "ALTER TABLE capstan.entry SET TABLESPACE elsewhere",
            "ALTER INDEX capstan.entry_place SET TABLESPACE elsewhere",
            "ALTER TABLE capstan.entry SET (fillfactor = 70), ALTER payload SET STATISTICS 0, REPLICA IDENTITY FULL",
            "ALTER TABLE capstan.entry ALTER payload SET COMPRESSION pglz, ALTER place SET STORAGE MAIN",
            "CREATE UNIQUE INDEX CONCURRENTLY new_key ON capstan.entry (id, consumer_group)",
            "ALTER TABLE capstan.entry DROP CONSTRAINT entry_pkey, ADD PRIMARY KEY USING INDEX new_key",
            "ALTER TABLE capstan.entry DISABLE TRIGGER ALL",
            "BEGIN; LOCK capstan.entry; SELECT pg_sleep(0.3); COMMIT",
            "BEGIN; TRUNCATE capstan.rate_ledger, capstan.key_hold, capstan.queue; ROLLBACK",
            "SELECT pg_stat_reset(), pg_terminate_backend(pid) FROM capstan.maintenance_status()",
        ]:
            load.make_progress(acks=10, workflows=1)
            conn.execute(chore)
            if "CONCURRENTLY" in chore:  # Before a later rebuild hides what was missed.
                assert_indexes_match_tables(db)
        load.make_progress()
        assert load.drain_and_check() == []
    assert_indexes_match_tables(db)


def test_a_step_finds_its_workflow_after_another_row_has_taken_its_place(conn):
    begin = "SELECT lease FROM capstan.workflow_begin('flow', 'w', workflow_id => %s)"
    leases = {name: value(conn, begin, name) for name in "cba"}
    for step, chore in enumerate(["CLUSTER capstan.workflow USING workflow_pkey", "SELECT"]):
        for name, lease in leases.items():
            conn.execute("SELECT capstan.workflow_record_step(%s, %s, %s)", [lease, step, name])
        conn.execute(chore)
    steps = conn.execute("SELECT workflow_id, step_name FROM capstan.workflow_steps ORDER BY 1").fetchall()
    assert steps == [(name, name) for name in "aabbcc"]


def test_an_index_holds_only_the_rows_that_its_predicate_names(conn):
    conn.execute("CREATE INDEX without_nulls ON capstan.entry (id) WHERE entry IS NOT NULL")
    conn.execute("CREATE INDEX with_metadata ON capstan.entry USING hash (id) WHERE metadata IS NOT NULL")
    conn.execute("SELECT capstan.queue_enqueue('q', '1'), capstan.queue_enqueue('q', '2', metadata => '{}')")
    conn.execute("SET enable_seqscan = off")
    assert value(conn, "SELECT count(*) FROM capstan.entry WHERE entry IS NOT NULL") == 0
    assert value(conn, "SELECT count(*) FROM capstan.entry WHERE metadata IS NOT NULL AND id = 2") == 1
