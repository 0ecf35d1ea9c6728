"""Dumps, publications and pg_upgrade carry everything over, and nothing fires meanwhile."""

import pytest

from capstan_dev import Database, Installation
from capstan_dev.packages import system_version
from support import catalog, handlers
from support.maintenance import PRELOAD
from support.queries import value
from support.scene import START, Scene
from support.waiting import eventually

PRIVILEGES = """
SELECT oid::regprocedure::text, has_function_privilege(%(role)s, oid, 'EXECUTE')
FROM pg_proc WHERE pronamespace = 'capstan'::regnamespace
UNION ALL
SELECT relname, has_table_privilege(%(role)s, oid, 'SELECT')
FROM pg_class WHERE relnamespace = 'capstan'::regnamespace AND relkind IN ('r', 'v')
ORDER BY 1
"""
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type ~ 'capstan'"
TICKS = "SELECT count(*) FROM capstan.jobs WHERE queue = 'ticks'"
# Whether the database is in use, which a copy must find out for itself.
NOT_DUMPED = {"activation"}
# Pinned, because the old server must not be a later release than the new one: 15.20 stores the column option
# pg_attver, which 18.6 refuses to restore.
OLD_RELEASE = "15.18"


def contents(db):
    with db.connect() as conn:
        tables = set(catalog.relations(conn, "r")) - NOT_DUMPED
        rows = {table: sorted(conn.execute(f"SELECT t::text FROM capstan.{table} t")) for table in tables}
        for sequence in catalog.relations(conn, "S"):
            rows[sequence] = conn.execute(f"SELECT last_value, is_called FROM capstan.{sequence}").fetchall()
        return rows | {"privileges": conn.execute(PRIVILEGES, {"role": "app"}).fetchall()}


def fill(db):
    """Every state, a grant, and a tick, an expiry, a handler's job and a SQL run that are overdue by the real clock."""
    with db.connect() as conn:
        conn.execute("CREATE ROLE app LOGIN; SELECT capstan.grant_access('app', 'worker')")
        scene = Scene(conn)
        conn.execute("SELECT capstan.refresh_queue_stats()")
        conn.execute("SET capstan.fake_now = '2020-01-01'")
        conn.execute("SELECT capstan.schedule_create('overdue', '0 0 1 1 *', 'ticks')")
        conn.execute("SELECT capstan.queue_enqueue('expiring', '1', expires_in => '1 s')")
        conn.execute(handlers.SET_UP)
        conn.execute("SELECT capstan.handler_create('inside', 'note', run_as => 'app')")
        conn.execute("SELECT capstan.queue_enqueue('inside', '1')")
        conn.execute("SELECT capstan.schedule_create('sql', '@yearly', sql => 'SELECT note(''2'')', run_as => 'app')")
        conn.execute("SELECT capstan.schedule_trigger('sql'), capstan.schedule_pause('sql')")
    return scene


def assert_work_resumes(db, scene):
    with db.connect() as conn:
        highest = value(conn, "SELECT max(id) FROM capstan.jobs")
        conn.execute(f"SET capstan.fake_now = '{START}'; SET ROLE app")
        assert value(conn, "SELECT capstan.queue_enqueue('jobs', '10')") > highest
        assert value(conn, "SELECT capstan.queue_ack(%s)", scene.job_lease)
        claimed = conn.execute("SELECT payload FROM capstan.queue_claim('jobs', 'next', 10)").fetchall()
        assert claimed == [(4,), (5,), (6,), (10,)]
        assert value(conn, "SELECT capstan.queue_find('jobs', 'held')")
        assert value(conn, "SELECT count(*) FROM capstan.queue_claim('limited', 'next', 10)") == 1
        assert value(conn, "SELECT * FROM capstan.workflow_check_step(%s, 0, 'charge')", scene.run_lease) == "paid"
        assert value(conn, "SELECT value FROM capstan.workflow_recv(%s, 3)", scene.run_lease) == "hello"
        conn.execute("SELECT capstan.workflow_complete(%s)", [scene.run_lease])
        conn.execute("RESET ROLE; SET capstan.fake_now = '2030-01-01 02:00+00'")
        woken = conn.execute("SELECT workflow_id FROM capstan.workflow_claim('flows', 'next', 10)").fetchall()
        assert woken == [("waiting",), ("asleep",)]
        assert eventually(lambda: value(conn, TICKS), "the overdue tick") == 1
        eventually(lambda: handlers.effects(conn) == [1, 2], "the handler and the SQL run")
        assert value(conn, "SELECT bool_and(who = 'app') FROM effect")


@pytest.mark.parametrize("form", ["plain", "custom"])
def test_a_restored_dump_matches_and_resumes(new_server, form):
    server = new_server(shared_preload_libraries="pg_capstan", capstan__maintenance=False)
    source = server.create_database()
    scene = fill(source)
    expected = contents(source)
    server.run("pg_dump", f"--format={form}", "--file=dump", source.name)
    source.drop()
    server.configure(capstan__maintenance=True)

    copy = server.create_database(extension=False)
    if form == "plain":
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", copy.name)
    else:
        server.run("pg_restore", "--exit-on-error", "--jobs=4", f"--dbname={copy.name}", "dump")
    # A restart sends the launcher round every database.
    server.restart()
    with copy.connect() as conn:
        assert "inert" in value(conn, "SELECT detail FROM capstan.health() WHERE check_name = 'background_worker'")
        eventually(lambda: not value(conn, WORKERS), "the launcher's look to end")
    assert contents(copy) == expected
    assert_work_resumes(copy, scene)


def test_batches_dependencies_tiers_and_topics_go_on_after_a_restore(new_server):
    server = new_server(shared_preload_libraries="pg_capstan", capstan__maintenance=False)
    source, copy = server.create_database(), server.create_database(extension=False)
    with source.connect() as conn:
        conn.execute("SELECT capstan.queue_configure('hooks', partition_concurrency => 1)")
        conn.execute("SELECT capstan.partition_configure('hooks', 'gold', concurrency => 3)")
        conn.execute("SELECT capstan.topic_bind('order.*', 'hooks'), capstan.batch_create('import', 'finished')")
        first = value(conn, "SELECT capstan.queue_enqueue('rows', '1', batch => 'import')")
        conn.execute("SELECT capstan.queue_enqueue('rows', '2', batch => 'import', depends_on => %s)", [[first]])
        conn.execute("SELECT capstan.batch_seal('import')")
    server.run("pg_dump", "--file=dump", source.name)
    server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", copy.name)

    with copy.connect() as conn:
        for tenant in ["gold", "free"] * 4:
            conn.execute("SELECT capstan.topic_publish('order.paid', '{}', partition_key => %s)", [tenant])
        claimed = "SELECT array_agg(partition_key ORDER BY partition_key) FROM capstan.queue_claim('hooks', 'w', 8)"
        assert value(conn, claimed) == ["free", "gold", "gold", "gold"]
        for payload in (1, 2):
            acked = conn.execute("SELECT payload, capstan.queue_ack(lease) FROM capstan.queue_claim('rows', 'w', 2)")
            assert acked.fetchall() == [(payload, True)]
            conn.execute("SELECT capstan.sweep_expired()")
        assert value(conn, "SELECT count(*) FROM capstan.queue_claim('finished', 'w', 2)") == 1
        assert value(conn, "SELECT succeeded FROM capstan.batches") == 2


def test_every_function_works_under_a_publication_of_all_tables(new_server):
    db = new_server(PRELOAD, wal_level="logical", capstan__maintenance=False).create_database()
    with db.connect() as conn:
        conn.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        conn.execute("SELECT pg_create_logical_replication_slot('changes', 'pgoutput')")
        scene = Scene(conn)
        conn.execute("SELECT capstan.workflow_sleep(%s, 3, '1 day')", [scene.run_lease])
        for function in catalog.public_functions(conn):
            arguments = scene.valid_arguments(function)
            if "step_id" in arguments and function.name != "workflow_abandon_wait":
                arguments["step_id"] = "4"
            with conn.transaction(force_rollback=True):
                conn.execute(function.call(arguments))
        conn.execute("SET capstan.fake_now = '2031-01-01'; SELECT capstan.sweep_expired(), capstan.schedule_tick()")
        changes = """SELECT array_agg(DISTINCT chr(get_byte(data, 0))) FROM pg_logical_slot_get_binary_changes(
                         'changes', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')"""
        assert set("IUD") <= set(value(conn, changes))


@pytest.fixture(scope="module")
def old_installation():
    """The distribution's PostgreSQL is upgraded to itself, so that testing it needs no conda."""
    current = Installation.current()
    if current.version in (15, system_version()):
        return current
    return Installation.build(OLD_RELEASE, optimize=False)


@pytest.mark.timeout(1200)  # The first run installs the old server, and compiles the extension for it.
@pytest.mark.parametrize("preload", ["", "pg_capstan"])
def test_pg_upgrade_carries_everything_and_fires_nothing(new_server, old_installation, preload):
    old = new_server(installation=old_installation, shared_preload_libraries=preload)
    db = old.create_database()
    with db.connect() as conn:
        conn.execute("SELECT capstan.queue_enqueue('first', '1')")
        eventually(lambda: value(conn, WORKERS), "the background worker")
    old.configure(PRELOAD, capstan__maintenance=False)
    old.restart()
    scene = fill(db)
    with db.connect() as conn:
        conn.execute("CREATE ROLE team; SELECT capstan.grant_access('team', 'viewer', '{fan*}')")
    expected = contents(db)
    new = new_server(shared_preload_libraries=preload)
    for server in (old, new):
        server.stop()
        # From here on only pg_upgrade itself can be what keeps the worker from the overdue tick.
        server.configure(capstan__maintenance=True, shared_preload_libraries=preload)
    if new.installation.version >= 18:
        new.run("pg_checksums", "--disable", "--no-sync", new.data)

    new.run(
        "pg_upgrade",
        *("--no-sync", "--retain", f"--old-port={old.port}", f"--new-port={new.port}"),
        *(f"--old-bindir={old.installation.bindir}", f"--old-datadir={old.data}", f"--new-datadir={new.data}"),
        starts_servers=True,
    )

    upgraded = Database(new, db.name)
    for each in (db, upgraded):
        each.server.configure(capstan__maintenance=False)
        each.server.start()
        assert contents(each) == expected
    with upgraded.connect() as conn:
        conn.execute("SET ROLE team")
        assert value(conn, "SELECT array_agg(DISTINCT queue) FROM capstan.jobs") == ["fanned"]
    new.configure(capstan__maintenance=True)
    new.restart()
    assert_work_resumes(upgraded, scene)
