"""What release 0.1.0 stored opens whole: through ALTER EXTENSION UPDATE, and from its dumps."""

import dataclasses
import random

import psycopg
import pytest

from capstan_dev import Installation
from capstan_dev.releases import install_current, install_release
from support import catalog
from support.catalog_snapshot import catalog_snapshot
from support.load import assert_indexes_match_tables
from support.queries import value
from support.waiting import eventually, in_background

pytestmark = pytest.mark.timeout(1200)  # The first test compiles the release.

MISMATCH = psycopg.errors.ObjectNotInPrerequisiteState
UPDATE = "ALTER EXTENSION pg_capstan UPDATE"
LEVELS = ["monitor", "producer", "worker", "admin"]
ROLES = ["a_monitor", "a_producer", "a_worker", "a_admin", "a_worker_and_monitor", "by_hand", "confined"]
GRANTS = (
    "".join(f"SELECT capstan.grant_access('a_{level}', '{level}');" for level in LEVELS)
    + """
SELECT capstan.grant_access('a_worker_and_monitor', level) FROM unnest('{producer,worker,monitor}'::text[]) level;
GRANT USAGE ON SCHEMA capstan TO by_hand;
GRANT EXECUTE ON FUNCTION capstan.queue_enqueue, capstan.workflow_send TO by_hand WITH GRANT OPTION;
GRANT SELECT ON capstan.entry TO by_hand;
GRANT SELECT (id, state) ON capstan.jobs TO by_hand;
"""
)
WORK = """
CREATE TABLE held (lease uuid, kind text);
SELECT capstan.queue_configure('jobs', done_retention => '1 day', max_attempts => 7);
SELECT capstan.queue_enqueue('jobs', to_jsonb(n), priority => n % 3, dedup_key => 'k' || n)
FROM generate_series(1, 300) n;
SELECT capstan.queue_ack(lease, '"sent"') FROM capstan.queue_claim('jobs', 'worker', 10);
SELECT capstan.queue_fail(lease, 'broken') FROM capstan.queue_claim('jobs', 'worker', 10);
INSERT INTO held SELECT lease, 'job' FROM capstan.queue_claim('jobs', 'worker', 10, lease_duration => '1 day');
SELECT capstan.queue_claim('jobs', 'vanished', 10, lease_duration => '1 ms');

SELECT capstan.queue_configure('lines', ordered => true, rate_limit => 1000, rate_period => '1 hour');
SELECT capstan.queue_enqueue('lines', to_jsonb(n), partition_key => 'p' || n % 5) FROM generate_series(1, 50) n;
SELECT capstan.queue_fail(lease) FROM capstan.queue_claim('lines', 'worker');
SELECT capstan.queue_pause('paused'), capstan.queue_enqueue('paused', '1');
SELECT capstan.queue_subscribe('fanned', 'a'), capstan.queue_subscribe('fanned', 'b');
SELECT capstan.queue_enqueue('fanned', '1');

SELECT capstan.workflow_start('order', workflow_id => 'new ' || n) FROM generate_series(1, 20) n;
SELECT capstan.workflow_record_step(lease, 0, 'charge', '"paid"'), capstan.workflow_write_stream(lease, 1, 'log', '1'),
       capstan.workflow_recv(lease, 2), capstan.workflow_suspend(lease)
FROM generate_series(1, 20) n, capstan.workflow_begin('order', 'worker', workflow_id => 'asleep ' || n);
INSERT INTO held SELECT lease, 'run' FROM capstan.workflow_begin('order', 'worker', workflow_id => 'running');
SELECT capstan.schedule_create('clock', '@every 1s', 'ticks');
SELECT capstan.schedule_create('quartz', '0 0 12 ? * 2', 'ticks');
SELECT capstan.worker_register('worker', timeout => '1 day');
"""
OWN_OBJECTS = """
CREATE FUNCTION send_email(message jsonb) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp RETURN capstan.queue_enqueue('emails', message);
ALTER FUNCTION send_email OWNER TO a_producer;
CREATE FUNCTION approve(id text) RETURNS void LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC SELECT capstan.workflow_send(id, '"approved"'); END;
ALTER FUNCTION approve OWNER TO a_producer;
CREATE VIEW backlog AS SELECT * FROM capstan.jobs WHERE state = 'pending';
CREATE VIEW next_up AS SELECT * FROM capstan.queue_peek('jobs');
CREATE VIEW log_lines AS SELECT * FROM capstan.workflow_read_stream('asleep 1', 'log');
CREATE VIEW log_rows AS SELECT capstan.workflow_read_stream('asleep 1', 'log')::text AS line;
CREATE MATERIALIZED VIEW worker_state AS SELECT * FROM capstan.maintenance_status();
CREATE UNIQUE INDEX ON worker_state (enabled);
GRANT SELECT ON log_lines TO confined, a_producer;
"""
# Of each public function and view: its inputs, how many of them are required, and its outputs.
# A selector's default was NULL, and is now a value that stands for "all".
SHAPES = """
WITH parameter AS (
    SELECT oid, n, coalesce(mode, 'i') AS mode, concat_ws(' ', name, type::regtype,
           regexp_replace(pg_get_function_arg_default(oid, n::integer), '^(NULL|rpad|.\\[-1).*', 'NULL')) AS text
    FROM pg_proc, unnest(proargnames, coalesce(proallargtypes, proargtypes::oid[]), proargmodes)
        WITH ORDINALITY AS p (name, type, mode, n)
    WHERE pronamespace = 'capstan'::regnamespace
), columns AS (
    SELECT oid, reltype, array_agg(attname || ' ' || atttypid::regtype ORDER BY attnum) AS list
    FROM pg_class JOIN pg_attribute ON attrelid = oid AND attnum > 0 GROUP BY 1, 2
)
SELECT proname, ARRAY(SELECT text FROM parameter WHERE oid = p.oid AND mode IN ('i', 'b') ORDER BY n),
       pronargs - pronargdefaults,
       ARRAY[concat(proretset, prorettype::regtype)] || (SELECT list FROM columns WHERE reltype = prorettype)
           || ARRAY(SELECT text FROM parameter WHERE oid = p.oid AND mode <> 'i' ORDER BY n)
FROM pg_proc AS p WHERE pronamespace = 'capstan'::regnamespace AND obj_description(oid, 'pg_proc') !~ 'Private.$'
UNION ALL
SELECT relname, '{}', 0, list FROM pg_class JOIN columns USING (oid)
WHERE relnamespace = 'capstan'::regnamespace AND relkind = 'v' AND obj_description(oid, 'pg_class') !~ 'Private.$'
"""
FORWARDERS = "SELECT array_agg(proname::text ORDER BY proname) FROM pg_proc WHERE pronamespace = to_regnamespace(%s)"


@pytest.fixture(scope="module")
def installation():
    current = Installation.current()
    return dataclasses.replace(
        Installation.without_extension(current.version), sanitizer_reports=current.sanitizer_reports
    )


@pytest.fixture
def old_server(installation, new_server):
    """Starts a server on release 0.1.0."""

    def start(**settings):
        install_release("0.1.0", installation, optimize=False)
        server = new_server(installation=installation, **settings)
        with server.connect() as conn:
            conn.execute("".join(f"CREATE ROLE {role};" for role in ROLES))
        return server

    return start


def filled(server, *scripts):
    db = server.create_database()
    with db.connect() as conn:
        for script in scripts:
            conn.execute(script)
    return db


def upgrade(db):
    install_current(db.server.installation)
    db.server.restart()
    with db.connect() as conn:
        conn.execute(UPDATE)


def restored(server, dump, form="plain"):
    copy = server.create_database(extension=False)
    if form == "plain":
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--single-transaction", f"--file={dump}", copy.name)
    else:
        server.run("pg_restore", "--exit-on-error", "--jobs=4", f"--dbname={copy.name}", dump)
    return copy


def stored_work(db):
    """The columns that release 0.1.0 showed."""
    queries = [
        "SELECT id, queue, consumer_group, payload, priority, attempts, max_attempts, result, run_at FROM capstan.jobs"
        " WHERE queue <> 'ticks'",
        "SELECT queue, max_attempts, done_retention, ordered, rate_limit, paused, consumer_groups FROM capstan.queues"
        " WHERE queue <> 'ticks'",
        "SELECT workflow_id, status FROM capstan.workflows",
        "SELECT workflow_id, step_id, output FROM capstan.workflow_steps",
        "SELECT schedule, cron, queue, CASE schedule WHEN 'quartz' THEN next_fire_at END FROM capstan.schedules",
        "SELECT worker, state FROM capstan.workers",
    ]
    with db.connect() as conn:
        return [sorted(map(str, conn.execute(query))) for query in queries]


def drained(conn, queue, group=None):
    """Acks whatever can be claimed, and returns the payloads."""
    claim = "SELECT payload, capstan.queue_ack(lease) FROM capstan.queue_claim(%s, 'next', 20, consumer_group => %s)"
    payloads = []
    while rows := conn.execute(claim, [queue, group]).fetchall():
        assert all(acked for _, acked in rows)
        payloads += [payload for payload, _ in rows]
    return payloads


def assert_drains(db):
    with db.connect() as conn:
        held = conn.execute("SELECT lease, kind FROM held").fetchall()
        highest = value(conn, "SELECT max(id) FROM capstan.jobs")
        ticks = value(conn, "SELECT count(*) FROM capstan.jobs WHERE queue = 'ticks'")
        conn.execute("SET ROLE a_worker")
        for lease, kind in held:
            if kind == "job":
                assert value(conn, "SELECT capstan.queue_ack(%s)", lease)
            else:
                assert value(conn, "SELECT capstan.workflow_check_cancel(%s, 0)", lease) is False
                conn.execute("SELECT capstan.workflow_complete(%s)", [lease])
        assert value(conn, "SELECT capstan.queue_find('jobs', 'k297')")
        assert len(drained(conn, "jobs")) == 270
        assert sorted(drained(conn, "lines")) == list(range(2, 51))
        assert drained(conn, "paused") == [] and drained(conn, "fanned", "a") == drained(conn, "fanned", "b") == [1]
        assert value(conn, "SELECT capstan.queue_enqueue('jobs', '0')") > highest

        conn.execute("SELECT capstan.workflow_send('asleep ' || n, to_jsonb(n)) FROM generate_series(1, 20) n")
        runs = conn.execute("SELECT workflow_id, lease, steps FROM capstan.workflow_claim('default', 'next', 100)")
        for workflow, lease, steps in runs.fetchall():
            if workflow.startswith("asleep"):
                assert steps[0]["output"] == "paid"
                assert value(conn, "SELECT value FROM capstan.workflow_recv(%s, 2)", lease) == int(workflow.split()[1])
            conn.execute("SELECT capstan.workflow_complete(%s)", [lease])
        conn.execute("RESET ROLE")
        assert conn.execute("SELECT status, count(*) FROM capstan.workflows GROUP BY 1").fetchall() == [
            ("succeeded", 41)
        ]
        eventually(lambda: value(conn, "SELECT count(*) FROM capstan.jobs WHERE queue = 'ticks'") > ticks, "a tick")
    assert_indexes_match_tables(db)


def assert_own_objects_work(db):
    with db.connect() as conn:
        assert value(conn, "SELECT count(*) FROM backlog WHERE queue = 'paused'") == 1
        assert value(conn, "SELECT queue FROM next_up") == "jobs"
        assert value(conn, "SELECT line FROM log_rows").startswith("(0,1,f")
        conn.execute("REFRESH MATERIALIZED VIEW CONCURRENTLY worker_state")
        with conn.transaction(force_rollback=True):
            conn.execute("SET LOCAL ROLE confined; SELECT send_email('1'), approve('asleep 1'); RESET ROLE")
            assert value(conn, "SELECT count(*) FROM capstan.jobs WHERE queue = 'emails'") == 1
            assert value(conn, "SELECT message FROM capstan.workflow_messages") == "approved"
        conn.execute("SET ROLE a_producer")
        assert conn.execute("TABLE log_lines").fetchall() == [(0, 1, False)]
        conn.execute("SET ROLE confined")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            conn.execute("TABLE log_lines")


@pytest.mark.parametrize("preload", ["", "pg_capstan"])
def test_a_crashed_cluster_is_upgraded_and_drains(old_server, preload):
    server = old_server(shared_preload_libraries=preload)
    db = filled(server, GRANTS, WORK, OWN_OBJECTS)
    with db.connect() as conn:
        eventually(lambda: value(conn, "SELECT count(*) FROM capstan.jobs WHERE queue = 'ticks'"), "a tick")
    before = stored_work(db)
    server.kill()
    install_current(server.installation)
    server.start()
    with db.connect() as conn:
        conn.execute(UPDATE)
        running = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = %s AND datname = %s"
        eventually(lambda: value(conn, running, "pg_capstan maintenance", db.name), "the worker to start by itself")
    assert stored_work(db) == before
    assert_own_objects_work(db)
    assert_drains(db)


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_fresh_upgraded_and_restored_catalogs_are_the_same(old_server, form):
    server = old_server(capstan__maintenance=False)
    db = filled(server, GRANTS, WORK, OWN_OBJECTS)
    before = stored_work(db)
    server.run("pg_dump", f"--format={form}", "--file=old", db.name)
    upgrade(db)
    server.run("pg_dump", f"--format={form}", "--file=new", db.name)

    fresh = catalog_snapshot(filled(server, GRANTS))
    assert catalog_snapshot(db) == fresh
    copies = [restored(server, dump, form) for dump in ("old", "new")]
    for copy in copies:
        assert catalog_snapshot(copy) == fresh
        assert stored_work(copy) == before
    server.configure(capstan__maintenance=True)
    for copy in copies:
        assert_own_objects_work(copy)
        assert_drains(copy)


def test_every_call_and_column_list_of_the_release_is_a_prefix_of_todays(old_server):
    """Callers pass arguments and read columns by position."""

    def shapes():
        with db.connect() as conn:
            conn.execute("SET search_path = pg_catalog")
            return {name: shape for name, *shape in conn.execute(SHAPES)}

    db = filled(old_server())
    promised = shapes()
    upgrade(db)
    today = shapes()
    assert len(promised) > 100
    promised["queue_redrive"][0][3] = "max_jobs integer NULL"  # Still 1,000, unless ids are given.
    promised["schedule_create"][0][2] = "queue text NULL"  # A SQL schedule has none.
    promised["schedule_create"][0][7] = "overlap text NULL"  # Still allow, except for a SQL schedule.
    for name, (inputs, required, outputs) in promised.items():
        new_inputs, new_required, new_outputs = today[name]
        if outputs == ["fvoid"]:  # No caller can have read that.
            outputs = []
        assert (new_inputs[: len(inputs)], new_outputs[: len(outputs)]) == (inputs, outputs), name
        assert new_required <= required, name


def test_the_update_deadlocks_with_no_reader_of_the_views(old_server):
    db = filled(old_server(), WORK)
    install_current(db.server.installation)
    db.server.restart()
    with db.connect() as reader, db.connect() as updater, db.connect() as observer:
        with reader.transaction():
            reader.execute("SELECT count(*) FROM capstan.workflow_steps")
            updating = in_background(lambda: updater.execute(UPDATE))
            eventually(lambda: value(observer, "SELECT count(*) FROM pg_locks WHERE NOT granted"), "the update to wait")
            reader.execute("SELECT count(*) FROM capstan.jobs")
        updating.result()


def test_the_update_gives_up_at_the_callers_lock_timeout(old_server):
    db = filled(old_server())
    install_current(db.server.installation)
    db.server.restart()
    with db.connect() as reader, db.connect() as updater, reader.transaction():
        reader.execute("SELECT count(*) FROM capstan.jobs")
        updater.execute("SET lock_timeout = '300ms'")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            updater.execute(UPDATE)


def test_the_update_publishes_none_of_its_scratch_tables(old_server):
    db = filled(old_server(wal_level="logical"), "CREATE PUBLICATION everything FOR ALL TABLES")
    changes = """SELECT string_agg(encode(data, 'escape'), '') FROM pg_logical_slot_get_binary_changes(
                 'slot', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')"""
    with db.connect() as conn:
        conn.execute("SELECT pg_create_logical_replication_slot('slot', 'pgoutput')")
    upgrade(db)
    with db.connect() as conn:
        published = value(conn, changes)
    assert "installed_trait" in published and "capstan_script" not in published


def test_the_update_copes_with_typed_tables_and_quoted_identifiers(old_server):
    db = filled(old_server(quote_all_identifiers=True), OWN_OBJECTS, "CREATE TABLE runs OF capstan.claimed_workflow")
    upgrade(db)
    with db.connect() as conn:
        assert value(conn, "SELECT count(cancel_pending) FROM runs") == 0
        conn.execute("ALTER TABLE capstan.entry SET (fillfactor = 90)")


def test_a_role_that_was_locked_out_of_the_schema_stays_out_but_keeps_its_wrappers(old_server):
    wrapper = "CREATE FUNCTION send(id text) RETURNS void RETURN capstan.workflow_send(id, '1')"
    db = filled(old_server(), GRANTS, WORK, wrapper, "REVOKE USAGE ON SCHEMA capstan FROM a_worker")
    upgrade(db)
    with db.connect() as conn:
        assert not value(conn, "SELECT has_schema_privilege('a_worker', 'capstan', 'USAGE')")
        conn.execute("SET ROLE a_worker; SELECT send('running')")


def test_a_superseded_function_waits_for_the_rest_of_a_restore(old_server):
    rule = """CREATE TABLE approvals (id text);
              CREATE RULE tell AS ON INSERT TO approvals DO ALSO SELECT capstan.workflow_send(NEW.id, '1')"""
    db = filled(old_server(), rule)
    upgrade(db)
    db.server.run("pg_dump", "--format=custom", "--file=new", db.name)
    copy = db.server.create_database(extension=False)
    restore = ["pg_restore", "--exit-on-error", f"--dbname={copy.name}", "new"]
    db.server.run(*restore, "--section=pre-data", "--section=data")
    with copy.connect() as conn:
        conn.execute("CALL capstan_private.drop_unused_forwarders()")
        db.server.run(*restore, "--section=post-data")
        conn.execute("CALL capstan_private.drop_unused_forwarders(); DROP TABLE approvals")
        conn.execute("CALL capstan_private.drop_unused_forwarders()")
        assert not value(conn, "SELECT to_regnamespace('capstan_superseded')")


def test_a_grant_that_was_narrowed_by_hand_is_not_widened(old_server):
    db = filled(old_server(), GRANTS, "REVOKE EXECUTE ON FUNCTION capstan.queue_purge FROM a_admin")
    upgrade(db)
    may = "SELECT has_function_privilege(%s, %s::regproc, 'EXECUTE')"
    with db.connect() as conn:
        assert not value(conn, may, "a_admin", "capstan.queue_purge")
        assert value(conn, may, "a_admin", "capstan.workflow_rewind")
        assert value(conn, may, "by_hand", "capstan.workflow_send")
        assert not value(conn, may, "by_hand", "capstan.workflow_start")


def test_a_superseded_function_stays_only_while_something_depends_on_it(old_server):
    db = filled(old_server(), GRANTS, WORK, OWN_OBJECTS)
    upgrade(db)
    with db.connect() as conn:
        kept = ["maintenance_status", "queue_enqueue", "workflow_read_stream", "workflow_send"]
        assert value(conn, FORWARDERS, "capstan_superseded") == kept
        conn.execute("SELECT capstan.revoke_access('a_worker'); DROP ROLE a_worker")
        conn.execute("DROP FUNCTION approve")
        eventually(lambda: value(conn, FORWARDERS, "capstan_superseded") == kept[:3], "one to be dropped")
        conn.execute("DROP VIEW log_lines, log_rows; DROP MATERIALIZED VIEW worker_state; DROP FUNCTION send_email")
        eventually(lambda: not value(conn, "SELECT to_regnamespace('capstan_superseded')"), "the schema to be dropped")


def test_a_function_that_returns_a_row_type_which_has_grown_still_works(old_server):
    dead = """CREATE FUNCTION dead(wanted text) RETURNS SETOF capstan.jobs LANGUAGE sql
              BEGIN ATOMIC SELECT 'a;b'; SELECT * FROM capstan.jobs WHERE state = 'dead' AND queue = wanted; END"""
    db = filled(old_server(), WORK, dead)
    upgrade(db)
    with db.connect() as conn:
        assert value(conn, "SELECT count(*) FROM dead('jobs') WHERE last_error = 'broken'") == 10


def test_own_indexes_stay_and_what_was_never_honoured_is_reported(old_server):
    additions = """CREATE INDEX mine ON capstan.entry ((payload ->> 'order'));
                   CREATE TABLE orders (workflow text CONSTRAINT link REFERENCES capstan.workflow ON DELETE CASCADE)"""
    db = filled(old_server(), WORK, additions)
    upgrade(db)
    check = "SELECT ok, detail FROM capstan.health() WHERE check_name = 'tables'"
    with db.connect() as conn:
        assert value(conn, "SELECT to_regclass('capstan.mine')")
        ok, detail = conn.execute(check).fetchone()
        assert not ok and "foreign key link" in detail
        conn.execute("ALTER TABLE orders ADD note text; ALTER TABLE orders DROP CONSTRAINT link")
        assert conn.execute(check).fetchone()[0]


def test_until_the_update_every_call_says_what_to_run(old_server):
    server = old_server()
    db = filled(server, WORK)
    install_current(server.installation)
    server.restart()
    with db.connect() as conn:
        in_library = {oid for oid, in conn.execute("SELECT oid FROM pg_proc WHERE probin ~ 'pg_capstan'")}
        functions = [each for each in catalog.functions(conn) if each.oid in in_library or each.name == "health"]
        assert len(functions) > 80
        for function in functions:
            with pytest.raises(MISMATCH) as refusal:
                conn.execute(function.call({name: "NULL" for name in function.arguments}))
            assert UPDATE in refusal.value.diag.message_hint, function.name
        conn.execute(UPDATE)
        assert value(conn, "SELECT count(*) FROM capstan.queue_claim('jobs', 'next')") == 1


@pytest.mark.parametrize("preload", ["", "pg_capstan"])
def test_without_a_restart_the_libraries_do_not_meet(old_server, preload):
    server = old_server(shared_preload_libraries=preload)
    db = filled(server, GRANTS, WORK)
    with db.connect() as old:
        old.execute("SELECT capstan.queue_enqueue('late', '1')")
        install_current(server.installation)
        with db.connect() as new:
            for conn, statement in [(old, UPDATE), (new, UPDATE)] + [(new, "SELECT capstan.now()")] * (not preload):
                with pytest.raises(MISMATCH) as refusal:
                    conn.execute(statement)
                assert "Restart the server" in refusal.value.diag.message_hint
        old.execute("SELECT capstan.queue_enqueue('late', '2')")
    upgrade(db)
    with db.connect() as conn:
        assert drained(conn, "late") == [1, 2]
    assert_drains(db)


def test_an_old_library_that_had_no_shared_memory_yet_cannot_strand_a_job(old_server):
    server = old_server(capstan__maintenance=False)
    db = filled(server)
    with db.connect() as old:
        old.execute("LOAD 'pg_capstan'")
        install_current(server.installation)
        with db.connect() as new:
            new.execute(UPDATE)
            assert drained(new, "q") == []
            with pytest.raises(MISMATCH):
                old.execute("SELECT capstan.queue_enqueue('q', '1')")
            new.execute("SELECT capstan.queue_enqueue('q', '2')")
            assert drained(new, "q") == [2]


@pytest.mark.parametrize("route", ["update", "dump"])
def test_messages_that_a_rebuilt_index_hid_arrive(old_server, route):
    server = old_server(capstan__maintenance=False)
    db = filled(server)
    text = random.Random(1).randbytes(975).hex()
    with db.connect() as conn:
        for n in range(20):
            lease = value(conn, "SELECT lease FROM capstan.workflow_begin('f', 'w', workflow_id => %s)", str(n))
            conn.execute("SELECT capstan.workflow_recv(%s, 0), capstan.workflow_suspend(%s)", [lease, lease])
            conn.execute("SELECT capstan.workflow_send(%s, to_jsonb(%s::text))", [str(n), text])
        conn.execute("REINDEX TABLE capstan.workflow_message")
        assert value(conn, "SELECT count(*) FROM capstan.workflow_claim('default', 'w', 100)") == 0
    server.run("pg_dump", "--file=old", db.name)
    upgrade(db)
    if route == "dump":
        db = restored(server, "old")
        server.configure(capstan__maintenance=True)
    with db.connect() as conn:
        assert not value(conn, "SELECT count(pg_column_compression(unread_place)) FROM capstan.workflow_message")
        receive = """SELECT array_agg((capstan.workflow_recv(lease, 0)).value)
                     FROM capstan.workflow_claim('default', 'w', 100)"""
        assert eventually(lambda: value(conn, receive), "the workflows to wake") == [text] * 20
    assert_indexes_match_tables(db)


def test_a_stored_name_that_has_no_unicode_form_stops_no_claim(old_server):
    db = old_server().create_database(options="TEMPLATE template0 ENCODING WIN1252 LOCALE 'C'")
    with db.connect(client_encoding="UTF8") as conn:
        conn.execute(
            r"""SELECT FROM capstan.queue_configure('q', on_exhausted => 'forward', dead_letter_queue => E'dl\x81');
                SELECT capstan.queue_enqueue('q', '1', max_attempts => 1), capstan.queue_enqueue('q', '2');
                SELECT FROM capstan.queue_claim('q', 'w', lease_duration => '1 ms')"""
        )
    upgrade(db)
    with db.connect(client_encoding="UTF8") as conn:
        assert drained(conn, "q") == [2]
        assert value(conn, r"SELECT payload FROM capstan.jobs WHERE queue = E'dl\x81'") == 1
