"""An ack leaves no trace, and neither does an id that never became a committed job's. Only the first is `done`."""

import random

import psycopg
import pytest

from support.queries import column, value
from support.waiting import PATIENCE, eventually, in_background


@pytest.fixture
def unswept(new_server):
    return new_server(capstan__maintenance=False).create_database()


def enqueue(conn, queue="q"):
    return value(conn, "SELECT capstan.queue_enqueue(%s, '1')", queue)


def succeed(conn):
    job = enqueue(conn, "acked")
    assert value(conn, "SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('acked', 'w')")
    return job


def roll_back(conn):
    with conn.transaction(force_rollback=True):
        return enqueue(conn)


def states(conn, *ids):
    return column(conn, "SELECT state FROM unnest(%s::bigint[]) AS id, capstan.queue_result(id)", list(ids))


def sweep(conn):
    conn.execute("SELECT capstan.sweep_expired()")


def test_a_rolled_back_job_is_unknown_and_its_neighbours_are_done(unswept):
    with unswept.connect() as conn:
        ids = succeed(conn), roll_back(conn), succeed(conn)
        for _ in range(3):
            assert states(conn, *ids) == ["done", "unknown", "done"]
            with pytest.raises(psycopg.Error, match="is unknown"):
                conn.execute("SELECT capstan.queue_enqueue('q', '2', depends_on => %s::bigint[])", [list(ids)])
            sweep(conn)
    unswept.server.restart("immediate")
    with unswept.connect() as conn:
        assert states(conn, *ids) == ["done", "unknown", "done"]
        assert states(conn, succeed(conn), *ids) == ["done", "done", "unknown", "done"]


def test_a_savepoint_takes_only_its_own_jobs_with_it(conn):
    with conn.transaction():
        before = succeed(conn)
        with conn.transaction(force_rollback=True):
            with conn.transaction():
                inner = enqueue(conn)
            outer = enqueue(conn)
        with conn.transaction():
            released = succeed(conn)
        assert states(conn, before, inner, outer, released) == ["done", "unknown", "unknown", "done"]
    assert states(conn, before, inner, outer, released) == ["done", "unknown", "unknown", "done"]


def test_a_session_that_is_ended_takes_its_jobs_with_it(db, conn):
    with db.connect() as doomed:
        doomed.execute("BEGIN")
        ids = enqueue(doomed), succeed(conn), enqueue(doomed)
        assert value(conn, "SELECT pg_terminate_backend(%s, 30000)", doomed.info.backend_pid)
        doomed.close()
    assert states(conn, *ids) == ["unknown", "done", "unknown"]


def test_a_sweep_that_is_rolled_back_forgets_nothing(unswept):
    with unswept.connect() as conn:
        job = roll_back(conn)
        with conn.transaction(force_rollback=True):
            sweep(conn)
        assert states(conn, job) == ["unknown"]
        sweep(conn)
        sweep(conn)
        assert states(conn, job) == ["unknown"]


@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize("ending, state", [("COMMIT", "done"), ("ROLLBACK", "unknown")])
def test_a_prepared_enqueue_goes_by_how_it_ends(unswept, ending, state, crashes):
    with unswept.connect() as conn:
        conn.execute("BEGIN")
        job = enqueue(conn)
        conn.execute("PREPARE TRANSACTION 'enqueue'")
        succeed(conn)
        sweep(conn)
    if crashes:
        unswept.server.restart("immediate")
    with unswept.connect() as conn:
        sweep(conn)
        conn.execute(f"{ending} PREPARED 'enqueue'")
        conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w')")
        for _ in range(3):
            assert states(conn, job) == [state]
            sweep(conn)


def test_a_crash_takes_open_enqueues_with_it(unswept):
    with unswept.connect() as conn, unswept.connect() as open_at_crash:
        done = succeed(conn)
        open_at_crash.execute("BEGIN")
        lost, survivor = enqueue(open_at_crash), enqueue(conn)
        sweep(conn)
        not_swept = roll_back(conn)
        late_survivor = enqueue(conn)
        unswept.server.restart("immediate")
        open_at_crash.close()
    with unswept.connect() as conn:
        assert states(conn, done, lost, not_swept) == ["done", "unknown", "unknown"]
        conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w', 2)")
        for _ in range(3):
            assert states(conn, done, survivor, late_survivor) == ["done"] * 3
            assert states(conn, lost, not_swept, late_survivor + 1) == ["unknown"] * 3
            sweep(conn)


def test_more_rollbacks_than_memory_lists_are_all_unknown(unswept):
    with unswept.connect() as conn:
        early = roll_back(conn)
        sweep(conn)
        conn.execute("CREATE TABLE drawn (id bigint, is_kept boolean)")
        conn.execute(
            """
            DO $$ DECLARE id bigint; BEGIN
                FOR n IN 1..6000 LOOP
                    BEGIN
                        id := capstan.queue_enqueue('q', '1');
                        PERFORM 1 / (n % 2);
                    EXCEPTION WHEN division_by_zero THEN END;
                    INSERT INTO drawn VALUES (id, n % 2 = 1);
                END LOOP;
            END $$"""
        )
        seen = "SELECT DISTINCT is_kept, state FROM drawn, capstan.queue_result(id) ORDER BY 1"
        assert conn.execute(seen).fetchall() == [(False, "unknown"), (True, "pending")]
        sweep(conn)
        conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w', 3000)")
        assert conn.execute(seen).fetchall() == [(False, "unknown"), (True, "done")]
        assert states(conn, early) == ["unknown"]


def test_the_background_worker_writes_it_down(new_server):
    db = new_server().create_database()
    with db.connect() as conn:
        ids = roll_back(conn), succeed(conn)
        written = "SELECT count(*) FROM capstan.id_checkpoint WHERE id >= %s"
        eventually(lambda: value(conn, written, ids[1]), "the worker's checkpoint")
    db.server.restart("immediate")
    with db.connect() as conn:
        assert states(conn, *ids) == ["unknown", "done"]


def test_a_rolled_back_job_is_still_unknown_when_its_week_is_over(unswept):
    with unswept.connect() as conn:
        job = roll_back(conn)
        sweep(conn)
        conn.execute("SELECT set_config('capstan.fake_now', (now() + '8 days')::text, false)")
        sweep(conn)
        assert value(conn, "SELECT count(*) FROM capstan.tombstone WHERE is_horizon IS NULL") == 0
        assert states(conn, job, succeed(conn)) == ["unknown", "done"]


def test_an_old_rollback_costs_its_successors_nothing_when_memory_is_full(unswept):
    with unswept.connect() as conn, unswept.connect() as old:
        roll_back(conn)
        old.execute("BEGIN")
        lost, done = enqueue(old), succeed(conn)
        for _ in range(1100):
            roll_back(conn)
            enqueue(conn)
        old.execute("ROLLBACK")
        assert states(conn, lost, done) == ["unknown", "done"]


@pytest.mark.parametrize("has_checkpoint", [True, False])
def test_a_data_only_restore_into_a_database_in_use_brings_its_doubts(unswept, has_checkpoint):
    server, target = unswept.server, unswept.server.create_database()
    with unswept.connect() as conn:
        done = succeed(conn)
        if has_checkpoint:
            sweep(conn)
        ids = done, roll_back(conn), enqueue(conn, "acked")
    server.run("pg_dump", "--data-only", "--file=dump", unswept.name)
    with target.connect() as conn:
        sweep(conn)
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", target.name)
        first = "done" if has_checkpoint else "unknown"
        assert states(conn, *ids) == [first, "unknown", "pending"]
        conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('acked', 'w')")
        for _ in range(3):
            assert states(conn, *ids) == [first, "unknown", "done"]
            sweep(conn)


def test_ids_are_not_given_out_again_below_the_checkpoint(conn):
    done = succeed(conn)
    sweep(conn)
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="cannot be set back"):
        conn.execute("ALTER SEQUENCE capstan.entry_id_seq RESTART")
    with conn.transaction():
        conn.execute("SET LOCAL session_replication_role = replica")  # As a subscription does.
        conn.execute("UPDATE capstan.id_checkpoint SET id = id + 1000")
    assert enqueue(conn) == done + 1001


def enqueue_keys(conn, keys, on_conflict):
    call = "SELECT capstan.queue_enqueue_batch('q', %s::jsonb[], dedup_keys => %s, on_conflict => %s)"
    return column(conn, call, [str(n) for n in range(len(keys))], keys, on_conflict)


def ids_that_are_done(conn):
    conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w', 100)")
    return column(conn, "SELECT id FROM generate_series(1, 100) id, capstan.queue_result(id) WHERE state = 'done'")


@pytest.mark.parametrize("on_conflict", ["keep", "replace"])
def test_an_item_that_goes_to_its_keys_holder_uses_no_id(conn, on_conflict):
    assert enqueue_keys(conn, ["m", "c"], on_conflict) == [1, 2]
    assert enqueue_keys(conn, ["z", "c", None, "z", "m", "a", None, "c"], on_conflict) == [3, 2, 4, 3, 1, 5, 6, 2]
    assert ids_that_are_done(conn) == [1, 2, 3, 4, 5, 6]


def test_an_item_whose_key_outlives_its_job_uses_no_id(conn):
    conn.execute("SELECT capstan.queue_enqueue('q', '1', dedup_key => 'k', dedup_for => '1 hour')")
    assert ids_that_are_done(conn) == [1]
    assert enqueue_keys(conn, ["k", "new"], "keep") == [1, 2]


def test_an_id_that_a_batch_drew_for_a_key_taken_meanwhile_is_unknown(db, conn):
    conn.execute(
        """
        CREATE FUNCTION stall(key text) RETURNS integer LANGUAGE plpgsql IMMUTABLE
        AS $$ BEGIN IF key = 'a' THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN 0; END $$;
        CREATE INDEX stalling ON capstan.entry (public.stall(dedup_key));
        SELECT pg_advisory_lock(1)"""
    )
    with db.connect() as other:
        batch = in_background(enqueue_keys, other, ["a", "b", "c"], "keep")
        try:
            eventually(
                lambda: value(conn, "SELECT count(*) FROM pg_locks WHERE NOT granted AND objid = 1"), "the stall"
            )
            assert states(conn, 1, 2, 3) == ["unknown"] * 3, "drawn, and not yet stored"
            with pytest.raises(psycopg.Error, match="is unknown"):
                conn.execute("SELECT capstan.queue_enqueue('q', '2', depends_on => '{3}')")
            assert enqueue_keys(conn, ["b"], "keep") == [4]
        finally:
            conn.execute("SELECT pg_advisory_unlock(1)")
        assert batch.result(PATIENCE) == [1, 4, 3]
    for _ in range(3):
        assert ids_that_are_done(conn) == [1, 3, 4]
        sweep(conn)


def test_a_finished_workflow_is_no_job(conn):
    first = enqueue(conn)
    conn.execute("SELECT capstan.workflow_complete(lease) FROM capstan.workflow_begin('f', 'w')")
    last = enqueue(conn)
    assert ids_that_are_done(conn) == [first, last] == [1, 3]


def test_answers_are_right_while_others_enqueue_roll_back_and_ack(db, conn):
    def work(seed):
        rng, acked = random.Random(seed), set()
        with db.connect() as own:
            for _ in range(300):
                with own.transaction(force_rollback=rng.random() < 0.3):
                    own.execute("SELECT capstan.queue_enqueue_batch('q', array_fill('1'::jsonb, '{20}'))")
                ids = column(own, "SELECT id, capstan.queue_ack(lease) FROM capstan.queue_claim('q', 'w', 50)")
                assert set(states(own, *ids)) <= {"done"}
                acked.update(ids)
        return acked

    workers, said_done = [in_background(work, seed) for seed in (1, 2)], set()
    around = "generate_series(greatest(last_value - 60, 1), last_value + 40) AS id"
    ask = f"SELECT id FROM capstan.entry_id_seq, {around}, capstan.queue_result(id) WHERE state = 'done'"
    while not all(worker.done() for worker in workers):
        said_done.update(column(conn, ask))
        sweep(conn)
    assert said_done and said_done <= set().union(*(worker.result() for worker in workers))
