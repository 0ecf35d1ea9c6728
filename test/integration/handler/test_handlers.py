"""Jobs whose handler is a function in the server."""

from support.handlers import SQL_WORKERS, at_the_gate, close_gate, drained, effects, enqueue, handle, health, open_gate
from support.queries import column, refusal, value
from support.waiting import eventually


def job(conn, id, columns):
    return conn.execute(f"SELECT {columns} FROM capstan.jobs WHERE id = %s", [id]).fetchone()


def test_a_handler_gets_its_job_and_gives_its_result(conn):
    handle(
        conn, "echo", "BEGIN RETURN to_jsonb(capstan.current_job()) || jsonb_build_object('p', payload); END", "jsonb"
    )
    handle(conn, "twice", "BEGIN RETURN 2 * payload::integer; END", "integer")
    (echoed,) = enqueue(conn, "echo", [7], ", name => 'n', metadata => '[1]', partition_key => 'k', timeout => '1h'")
    (doubled,) = enqueue(conn, "twice", [21], ", delay => '100 ms'")
    drained(conn)
    (seen,) = job(conn, echoed, "result")
    expected = {"id": echoed, "p": 7, "payload": 7, "name": "n", "metadata": [1], "partition_key": "k", "attempt": 1}
    assert seen.items() >= expected.items() and seen["timeout_at"] > seen["enqueued_at"]
    assert job(conn, doubled, "state, result") == ("done", 42)


def test_an_error_undoes_its_own_job_and_no_other(conn):
    conn.execute("CREATE SEQUENCE calls; CREATE TABLE once (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    body = """BEGIN
        PERFORM note(payload), nextval('calls');
        IF payload = '3' OR (payload = '5' AND (capstan.current_job()).attempt = 1) THEN PERFORM 1 / 0; END IF;
        IF payload = '7' THEN INSERT INTO once VALUES (1), (1); END IF;
    END"""
    handle(conn, "flaky", body)
    ids = enqueue(conn, "flaky", range(10), ", backoff_base => '0'")
    drained(conn)
    assert effects(conn) == [0, 1, 2, 4, 5, 6, 8, 9]
    assert value(conn, "SELECT last_value FROM calls") == 10 + 2 + 1 + 2
    assert job(conn, ids[3], "state, attempts, last_error") == ("dead", 3, "division by zero (SQLSTATE 22012)")
    attempts = conn.execute("SELECT outcome, error LIKE '%%22012%%' FROM capstan.queue_attempts(%s)", [ids[3]])
    assert attempts.fetchall() == [("retried", True), ("retried", True), ("failed", True)]
    assert "(SQLSTATE 23505)\nDETAIL: Key (n)=(1)" in job(conn, ids[7], "last_error")[0]


def test_a_batch_and_dependencies_run_through_handlers_alone(conn):
    handle(conn, "rows", "BEGIN PERFORM note(payload), 1 / payload::integer; END", options=", concurrency => 2")
    handle(conn, "report", "BEGIN PERFORM note(coalesce((capstan.current_job()).metadata -> 'batch', payload)); END")
    with conn.transaction():
        conn.execute("SELECT capstan.batch_create('import', 'report')")
        ids = enqueue(conn, "rows", range(4), ", batch => 'import', max_attempts => 1")
        enqueue(conn, "report", [9], f", depends_on => ARRAY[{ids[1]}, {ids[2]}]")
        conn.execute("SELECT capstan.batch_seal('import')")
    eventually(lambda: len(effects(conn)) == 5, "the finishing job and the dependent one")
    *numbers, counts = effects(conn)
    assert numbers == [1, 2, 3, 9] and (counts["succeeded"], counts["failed"]) == (3, 1)


def test_nothing_leaks_from_one_job_to_the_next(conn):
    conn.execute("CREATE SEQUENCE numbers")
    body = """BEGIN
        INSERT INTO public.effect (payload) SELECT jsonb_build_array(
            current_user, current_setting('work_mem'), coalesce(current_setting('app.tenant', true), ''),
            (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 77),
            (SELECT count(*) FROM pg_cursors WHERE name = 'held'), (SELECT count(*) FROM pg_prepared_statements));
        CREATE TEMP TABLE scratch ();
        SET work_mem = '77MB'; SET app.tenant = 'acme'; SET search_path = ''; SET default_transaction_read_only = on;
        PERFORM pg_advisory_lock(77);
        EXECUTE 'PREPARE kept AS SELECT'; EXECUTE 'DECLARE held CURSOR WITH HOLD FOR SELECT';
        SET ROLE ann;
        IF payload = '1' THEN RAISE 'after all that'; END IF;
    END"""
    handle(conn, "messy", body)
    enqueue(conn, "messy", range(4), ", max_attempts => 1")
    drained(conn)
    assert effects(conn) == [["postgres", "4MB", "", 0, 0, 0]] * 3
    assert value(conn, "SELECT count(DISTINCT pid) FROM effect") == 1
    eventually(lambda: value(conn, "SELECT pg_try_advisory_lock(77)"), "an idle worker to hold no lock")


def test_code_runs_as_whoever_registered_it_and_cannot_leave_that_role(db, conn):
    body = "BEGIN EXECUTE (capstan.current_job()).name; PERFORM note(to_jsonb(session_user)); END"
    handle(conn, "obey", body, options=", run_as => 'ann'")
    allowed = ["RESET ROLE", "RESET SESSION AUTHORIZATION"]
    for statement in [*allowed, "SET ROLE postgres", "SET SESSION AUTHORIZATION postgres", "TABLE capstan.entry"]:
        enqueue(conn, "obey", [0], f", name => '{statement}', max_attempts => 1")
    drained(conn)
    assert conn.execute("SELECT payload, who FROM effect").fetchall() == [("ann", "ann")] * 2
    assert column(conn, "SELECT last_error LIKE '%42501%' FROM capstan.jobs") == [True] * 3


def test_each_name_of_a_queue_has_its_own_handler_and_role(db, conn):
    for role in ("ann", "bob"):
        with db.connect(user=role) as own:
            own.execute("SELECT capstan.handler_create('shared', 'note', %s)", [role])
    conn.execute(
        """SELECT capstan.queue_enqueue('shared', to_jsonb(name), name => name)
           FROM unnest('{ann,eve,bob,ann,bob}'::text[]) name"""
    )
    eventually(lambda: len(effects(conn)) == 4, "the four that have a handler")
    assert value(conn, "SELECT bool_and(payload = to_jsonb(who)) FROM effect")
    waiting = "SELECT state, attempts, last_error FROM capstan.jobs"
    assert conn.execute(waiting).fetchall() == [("pending", 0, 'no handler for the name "eve"')]
    conn.execute("SELECT capstan.handler_create('shared', 'note')")
    drained(conn)
    assert value(conn, "SELECT who FROM effect WHERE payload = '\"eve\"'") == "postgres"


def test_a_role_that_loses_its_access_stops_with_the_job_in_hand(conn):
    conn.execute("SELECT capstan.handler_create('q', 'gated', run_as => 'ann')")
    close_gate(conn)
    enqueue(conn, "q", range(3))
    at_the_gate(conn)
    conn.execute("SELECT capstan.revoke_access('ann')")
    open_gate(conn)
    eventually(lambda: value(conn, "SELECT (state, running) = ('stopped', 0) FROM capstan.handlers"), "it to stop")
    assert effects(conn) == [0]
    assert column(conn, "SELECT attempts FROM capstan.jobs WHERE state = 'pending'") == [0, 0]
    assert 'role "ann" has no worker access' in health(conn, "handlers")[1]
    conn.execute("SELECT capstan.grant_access('ann', 'worker')")
    enqueue(conn, "q", [3])
    drained(conn)
    assert effects(conn) == [0, 1, 2, 3]


def test_a_handler_runs_only_while_its_role_has_its_queue(conn):
    conn.execute("CREATE ROLE team LOGIN; SELECT capstan.grant_access('team', 'admin', '{q, other}')")
    conn.execute("SET ROLE team; SELECT capstan.handler_create('q', 'note'); RESET ROLE")
    enqueue(conn, "q", [1])
    drained(conn)
    conn.execute("SELECT capstan.revoke_access('team', queues => '{q}')")
    assert 'role "team" has no worker access to queue "q"' in value(conn, "SELECT reason FROM capstan.handlers")
    assert effects(conn) == [1]


def test_concurrency_limits_order_pauses_and_groups_apply(conn):
    conn.execute("SELECT capstan.handler_create('q', 'gated', concurrency => 2)")
    close_gate(conn)
    enqueue(conn, "q", range(6))
    at_the_gate(conn, 2)
    assert value(conn, "SELECT running FROM capstan.handlers") == 2
    conn.execute("SELECT capstan.queue_pause('q')")
    open_gate(conn)
    eventually(lambda: value(conn, "SELECT state = 'idle' FROM capstan.handlers"), "the pause to hold")
    assert effects(conn) == [0, 1]
    conn.execute("SELECT capstan.queue_resume('q')")
    drained(conn)

    conn.execute("TRUNCATE effect; ALTER TABLE effect ADD ordinal serial")
    conn.execute("SELECT capstan.queue_configure('lines', ordered => true), capstan.queue_subscribe('lines', 'g')")
    assert refusal(conn.execute, "SELECT capstan.handler_create('lines', 'note')") == "22023"
    conn.execute("SELECT capstan.handler_create('lines', 'note', concurrency => 3, consumer_group => 'g')")
    enqueue(conn, "lines", range(300), ", partition_key => (p %% 3)::text")
    drained(conn)
    done = column(conn, "SELECT payload FROM effect ORDER BY payload::integer % 3, ordinal")
    assert done == sorted(range(300), key=lambda n: n % 3)


def test_a_job_outlasts_its_lease_but_not_its_timeout_or_a_cancel(conn):
    conn.execute("SELECT capstan.handler_create('q', 'gated', concurrency => 3)")
    close_gate(conn)
    (slow,) = enqueue(conn, "q", [1], ", lease_duration => '3 s'")
    (cancelled,) = enqueue(conn, "q", [2])
    at_the_gate(conn, 2)
    (hung,) = enqueue(conn, "q", [3], ", timeout => '300 ms', max_attempts => 1")
    conn.execute("SELECT capstan.queue_cancel(%s)", [cancelled])
    eventually(lambda: job(conn, slow, "lease_expires_at > claimed_at + '3 s'")[0], "a renewal")
    eventually(lambda: job(conn, hung, "state = 'dead' OR lease_expires_at < now()")[0], "the timeout")
    at_the_gate(conn, 1)
    open_gate(conn)
    eventually(lambda: job(conn, slow, "id") is None, "the slow job to be acked")
    assert effects(conn) == [1]


def test_a_job_that_ignores_its_timeout_or_kills_its_process_spends_its_attempts(conn):
    body = "BEGIN LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END; END LOOP; END"
    handle(conn, "stubborn", body)
    conn.execute("CREATE SEQUENCE calls")
    body = """BEGIN
        PERFORM note(payload), nextval('calls');
        IF payload = '1' THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END IF;
    END"""
    handle(conn, "fatal", body)
    enqueue(conn, "stubborn", [0], ", timeout => '500 ms', max_attempts => 1")
    ids = enqueue(conn, "fatal", range(3), ", max_attempts => 2")
    eventually(lambda: effects(conn) == [0, 2] and job(conn, ids[1], "state, attempts") == ("dead", 2), "both attempts")
    assert value(conn, "SELECT last_value FROM calls") == 4
    eventually(lambda: not column(conn, f"{SQL_WORKERS} AND wait_event = 'PgSleep'"), "the stubborn one to be ended")


def test_work_waits_visibly_for_a_slot_and_a_backlog_makes_room_for_others(server, db, conn):
    handle(
        conn,
        "backlog",
        "BEGIN PERFORM pg_advisory_xact_lock_shared(1), pg_sleep(0.02); END",
        options=", concurrency => 9",
    )
    close_gate(conn)
    conn.execute("SELECT capstan.queue_enqueue_batch('backlog', array_fill('0'::jsonb, '{20000}'))")
    at_the_gate(conn, 3)
    eventually(lambda: not health(conn, "sql_workers")[0], "the shortage to show")
    assert "3 of 3 are running in the server; work has been waiting for a slot" in health(conn, "sql_workers")[1]
    open_gate(conn)

    other = server.create_database(extension=False, options="TEMPLATE model STRATEGY file_copy")
    with other.connect() as there:
        for each in (conn, there):
            each.execute("SELECT capstan.handler_create('urgent', 'note', run_as => 'bob')")
            enqueue(each, "urgent", [1])
        eventually(lambda: effects(conn) == effects(there) == [1], "a turn for each")
    other.drop()
    conn.execute("SELECT capstan.queue_purge('backlog')")
    eventually(lambda: not column(conn, SQL_WORKERS), "idle workers to leave")
    assert health(conn, "sql_workers")[0]


def test_a_running_job_is_handed_back_when_the_database_is_wanted(server, db):
    with db.connect() as conn:
        handle(conn, "long", "BEGIN PERFORM pg_sleep(600); END")
        enqueue(conn, "long", [1])
        eventually(lambda: column(conn, f"{SQL_WORKERS} AND wait_event = 'PgSleep'"), "the job to run")
    copy = server.create_database(extension=False, options=f"TEMPLATE {db.name} STRATEGY file_copy")
    with copy.connect() as conn:
        assert conn.execute("SELECT state, attempts FROM capstan.jobs").fetchall() == [("pending", 0)]
        assert not health(conn, "background_worker")[0]
    copy.drop()
