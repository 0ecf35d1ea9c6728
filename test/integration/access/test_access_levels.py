"""Every object in the catalog is open to exactly the levels that the manual lists for it."""

import psycopg
import pytest

from support import catalog
from support.queries import value
from support.scene import Scene

LEVELS = ["monitor", "viewer", "producer", "worker", "admin"]
WRITES = "INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER"
SECRET = "s3cr3t"


@pytest.fixture
def roles(db, conn):
    """A role for each level, and one with no level that can nevertheless see the schema."""
    roles = {level: f"{db.name}_{level}" for level in [*LEVELS, "none"]}
    for level, role in roles.items():
        conn.execute(f"CREATE ROLE {role}; GRANT USAGE ON SCHEMA capstan TO {role}")
        if level in LEVELS:
            conn.execute("SELECT capstan.grant_access(%s, %s)", [role, level])
    return roles


def is_permitted(conn, role, statement):
    """Tries it for real, since a privilege on a view says nothing about what the view calls."""
    try:
        with conn.transaction(force_rollback=True):
            conn.execute(f"SET LOCAL ROLE {role}")
            conn.execute(statement)
    except psycopg.errors.InsufficientPrivilege:
        return False
    except psycopg.Error as error:
        assert error.sqlstate == "QC007", statement
    return True


def usable(conn, roles):
    scene = Scene(conn)
    statements = {function.name: function.call(scene.valid_arguments(function)) for function in catalog.functions(conn)}
    statements |= {name: f"SELECT * FROM capstan.{name}" for name in catalog.relations(conn, "rvS")}
    found = {
        name: {level for level, role in roles.items() if is_permitted(conn, role, statement)}
        for name, statement in statements.items()
    }
    return {name: levels for name, levels in found.items() if levels}


def test_each_level_can_use_what_the_manual_lists_and_nothing_else(conn, roles):
    assert usable(conn, roles) == catalog.documented_levels()


def test_revoking_takes_everything_away(conn, roles):
    for level in LEVELS:
        conn.execute("SELECT capstan.revoke_access(%s)", [roles[level]])
        assert not value(conn, "SELECT has_schema_privilege(%s, 'capstan', 'USAGE')", roles[level])
        conn.execute(f"GRANT USAGE ON SCHEMA capstan TO {roles[level]}")
    assert usable(conn, roles) == {}


def test_no_level_can_write_to_a_table_view_or_sequence_or_create_in_the_schema(conn, roles):
    for role in roles.values():
        for name in catalog.relations(conn, "rv"):
            assert not value(conn, "SELECT has_table_privilege(%s, %s, %s)", role, f"capstan.{name}", WRITES), name
        for name in catalog.relations(conn, "S"):
            assert not value(conn, "SELECT has_sequence_privilege(%s, %s, 'USAGE, UPDATE')", role, f"capstan.{name}")
        assert not value(conn, "SELECT has_schema_privilege(%s, 'capstan', 'CREATE')", role)


OPEN_TO = """
SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text ~ '^capstan'
   AND has_function_privilege(%(role)s, oid, 'EXECUTE')
UNION ALL
SELECT relname FROM pg_class WHERE relnamespace::regnamespace::text ~ '^capstan' AND relkind IN ('r', 'v', 'S')
   AND has_table_privilege(%(role)s, oid, 'SELECT, INSERT, UPDATE, DELETE')
"""


def test_nothing_is_granted_to_public(conn):
    assert conn.execute(OPEN_TO, {"role": "public"}).fetchall() == []


def test_default_privileges_of_the_installing_role_open_nothing(conn, roles):
    role = roles["none"]
    for kind in ("TABLES", "FUNCTIONS", "SEQUENCES"):
        conn.execute(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {role}")
    conn.execute("DROP EXTENSION pg_capstan; CREATE EXTENSION pg_capstan")
    assert conn.execute(OPEN_TO, {"role": role}).fetchall() == []


def test_a_grant_holds_in_its_own_database_only(db, roles):
    other = db.server.create_database()
    with other.connect() as conn:
        assert conn.execute(OPEN_TO, {"role": roles["admin"]}).fetchall() == []
    other.drop()


def test_the_monitor_level_sees_no_payload_and_no_view_shows_a_lease(conn, roles):
    scene = Scene(conn)
    payload = f'{{"card": "{SECRET}"}}'
    conn.execute("SELECT capstan.queue_enqueue('jobs', %s, priority => 9, metadata => %s)", [payload] * 2)
    conn.execute("SELECT capstan.workflow_start('order', %s)", [payload])
    conn.execute("SELECT capstan.schedule_create('secret', '@daily', 'jobs', %s)", [payload])
    conn.execute("SELECT capstan.refresh_queue_stats()")
    views = {view: f"SELECT * FROM capstan.{view}" for view in catalog.relations(conn, "v")}
    shown = {view: str(conn.execute(query).fetchall()) for view, query in views.items()}
    assert SECRET in shown["jobs"]
    for secret in (scene.job_lease, scene.run_lease, scene.token):
        assert not [view for view, text in shown.items() if str(secret) in text]

    calls = {function.name: function.call(scene.valid_arguments(function)) for function in catalog.functions(conn)}
    for name, statement in (views | calls).items():
        if is_permitted(conn, roles["monitor"], statement):
            assert SECRET not in str(conn.execute(statement).fetchall()), name


def test_functions_that_run_as_their_owner_fix_their_search_path(conn):
    loose = """SELECT proname FROM pg_proc WHERE pronamespace::regnamespace::text ~ '^capstan' AND prosecdef
               AND NOT coalesce(proconfig @> '{"search_path=pg_catalog, pg_temp"}', false)"""
    assert conn.execute(loose).fetchall() == []


def test_the_extension_does_not_move_into_a_schema_that_a_plain_role_owns(conn, roles):
    conn.execute(f"DROP EXTENSION pg_capstan; DROP SCHEMA capstan; CREATE SCHEMA capstan AUTHORIZATION {roles['none']}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="schema"):
        conn.execute("CREATE EXTENSION pg_capstan")
