"""What works for roles that are not superusers: the database's owner, and applications beside their own sequences."""

import psycopg
import pytest

from support.queries import value
from support.waiting import eventually

LEVELS = "SELECT role, level FROM capstan.access_grants ORDER BY 1, 2"


def test_the_owner_can_dump_the_database_and_drop_it_by_force(new_server):
    server = new_server()
    with server.connect() as conn:
        conn.execute("CREATE ROLE shop LOGIN")
    db = server.create_database(options="OWNER shop")
    with db.connect() as conn:
        conn.execute("SELECT capstan.grant_access('shop', 'producer'), capstan.queue_enqueue('q', '1')")
        eventually(lambda: value(conn, "SELECT in_use FROM capstan.maintenance_status()"), "the worker")
    server.run("pg_dump", "--file=dump", db.name, user="shop")
    with server.connect(user="shop") as conn:
        conn.execute(f"DROP DATABASE {db.name} WITH (FORCE)")

    copy = server.create_database(extension=False)
    server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump", copy.name)
    with copy.connect() as conn:
        assert value(conn, "SELECT payload FROM capstan.queue_claim('q', 'w')") == 1
        assert conn.execute(LEVELS).fetchall() == [("shop", "producer")]


def test_lastval_stays_the_caller_s_own(db, conn):
    role = f"{db.name}_producer"
    conn.execute(f"CREATE ROLE {role}; SELECT capstan.grant_access('{role}', 'producer')")
    conn.execute(f"CREATE SEQUENCE own START 700; GRANT USAGE ON own TO {role}; SET ROLE {role}")
    conn.execute("SELECT capstan.queue_enqueue('q', '1')")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="lastval is not yet defined"):
        conn.execute("SELECT lastval()")
    conn.execute("SELECT nextval('own'), capstan.queue_enqueue('q', '2')")
    conn.execute("SELECT capstan.workflow_send(capstan.workflow_start('f'), '1')")
    assert value(conn, "SELECT lastval()") == 700


@pytest.mark.parametrize(
    "enqueue",
    [
        "SELECT capstan.queue_enqueue('q', '1') FROM generate_series(1, %s)",
        "SELECT capstan.queue_enqueue_batch('q', array_fill('1'::jsonb, ARRAY[%s]))",
    ],
    ids=["singly", "in_batches"],
)
def test_ids_are_never_given_twice_through_checkpoints_crashes_and_nextval(new_server, enqueue):
    server = new_server()
    db = server.create_database()
    ids = []
    for count in (1, 31, 32, 33, 70):
        with db.connect() as conn:
            for step in ("CHECKPOINT", "SELECT nextval('capstan.entry_id_seq')", "SELECT"):
                conn.execute(step)
                ids += [job for job, in conn.execute(enqueue, [count])]
        server.restart("immediate")
    assert ids == sorted(set(ids))


def test_levels_follow_roles_and_not_their_names(db, conn):
    role = f"{db.name}_app"
    conn.execute(f"CREATE ROLE {role}")
    for level in ("producer", "worker", "producer", "monitor"):
        conn.execute("SELECT capstan.grant_access(%s, %s)", [role, level])
    conn.execute(f"ALTER ROLE {role} RENAME TO {role}2")
    assert conn.execute(LEVELS).fetchall() == [(f"{role}2", level) for level in ("monitor", "producer", "worker")]
    conn.execute(f"DROP OWNED BY {role}2; SELECT capstan.grant_access('{role}2', 'producer')")
    assert conn.execute(LEVELS).fetchall() == [(f"{role}2", "producer")]
    conn.execute(f"DROP OWNED BY {role}2; DROP ROLE {role}2; CREATE ROLE {role}; CREATE ROLE {role}2")
    assert conn.execute(LEVELS).fetchall() == []


def test_a_dump_is_restored_without_privileges_where_its_roles_do_not_exist(new_server):
    source = new_server().create_database()
    with source.connect() as conn:
        conn.execute("CREATE ROLE app; SELECT capstan.grant_access('app', 'worker'), capstan.queue_enqueue('q', '1')")
    source.server.run("pg_dump", "--no-privileges", "--file=dump", source.name)
    copy = new_server().create_database(extension=False)
    copy.server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={source.server.directory}/dump", copy.name)
    with copy.connect() as conn:
        assert conn.execute(LEVELS).fetchall() == []
        assert value(conn, "SELECT payload FROM capstan.queue_claim('q', 'w')") == 1


@pytest.mark.parametrize(
    "call",
    [
        r"queue_configure('q', on_exhausted => 'forward', dead_letter_queue => E'dl\x81')",
        r"queue_enqueue(E'q\x81', '1')",
        r"queue_enqueue('q', '1', name => E'\x81')",
        r"queue_subscribe('q', E'\x81')",
        r"schedule_create('s', '@daily', E'\x81')",
    ],
)
def test_a_name_that_has_no_unicode_form_is_refused(shared_server, call):
    db = shared_server.create_database(options="TEMPLATE template0 ENCODING WIN1252 LOCALE 'C'")
    with db.connect(client_encoding="UTF8") as conn, pytest.raises(
        psycopg.errors.InvalidParameterValue, match="Unicode"
    ):
        conn.execute(f"SELECT FROM capstan.{call}")
    db.drop()
