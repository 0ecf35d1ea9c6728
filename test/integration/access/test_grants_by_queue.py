"""Giving a level for some queues, taking it back, and carrying it to another server."""

import pytest
from psycopg.errors import InsufficientPrivilege, InvalidParameterValue, NullValueNotAllowed

from support.queries import value

GRANTS = "SELECT level, queues FROM capstan.access_grants WHERE role = %s ORDER BY 1"


def allowed(conn, role, call, queues="abc"):
    """The queues on which the role may make a call that takes one."""
    found = []
    for queue in queues:
        try:
            with conn.transaction(force_rollback=True):
                conn.execute(f"SET LOCAL ROLE {role}")
                conn.execute(f"SELECT FROM capstan.{call}", [queue])
            found.append(queue)
        except InsufficientPrivilege:
            pass
    return found


def enqueues_on(conn, role, queues="abc"):
    return allowed(conn, role, "queue_enqueue(%s, '1')", queues)


def claims_on(conn, role):
    return allowed(conn, role, "queue_claim(%s, 'w')")


def sees(conn, role, relation="capstan.jobs"):
    with conn.transaction():
        conn.execute(f"SET LOCAL ROLE {role}")
        return value(conn, f"SELECT string_agg(DISTINCT queue, '') FROM {relation}")


@pytest.fixture
def jobs(conn):
    conn.execute("SELECT capstan.queue_enqueue(q, to_jsonb('for ' || q)) FROM unnest('{a,b,c}'::text[]) AS q")


def test_only_the_star_is_special(conn, team):
    role = team.make("app", producer=r'{billing.*, emails, "a_%", "x\\", *.eu.*, é*ü}')
    inside = ["billing.", "billing.a.b", "emails", "a_%", "x\\", "a.eu.b", "éü", "é and ü"]
    outside = ["billing", "billingXa", "Emails", "emails2", "ab%", "a_b", "x", "eu.b", "é", "*"]
    assert enqueues_on(conn, role, inside + outside) == inside
    conn.execute("SELECT capstan.queue_enqueue(unnest(%s::text[]), '1')", [inside + outside])
    viewer = team.make("viewer", viewer=value(conn, "SELECT queues::text FROM capstan.access_grants"))
    with team.acting_as(viewer):
        assert value(conn, "SELECT array_agg(queue ORDER BY id) FROM capstan.jobs") == inside
    conn.execute("SELECT capstan.revoke_access(%s, queues => %s)", [role, ["a_b", "x\\", "*u*"]])
    assert conn.execute(GRANTS, [role]).fetchall() == [("producer", ["a_%", "billing.*", "emails", "é*ü"])]


@pytest.mark.usefixtures("jobs")
def test_each_level_holds_for_its_own_queues(conn, team):
    role = team.make("app", worker="{a}", viewer="{b}", monitor=None)
    assert (enqueues_on(conn, role), claims_on(conn, role), sees(conn, role)) == (["a"], ["a"], "b")
    assert sees(conn, role, "capstan.queue_stats") == "abc"
    assert sees(conn, role, "generate_series(1, 3) AS n, capstan.queue_get(n)") == "ab"
    with team.acting_as(role):
        assert conn.execute("SELECT capstan.queue_cancel(2), capstan.queue_cancel(1)").fetchone() == (False, True)
        assert conn.execute("SELECT * FROM capstan.my_access()").fetchall() == [
            ("monitor", ["*"]),
            ("viewer", ["b"]),
            ("producer", ["a"]),
            ("worker", ["a"]),
        ]
    assert conn.execute("SELECT count(*) FROM capstan.my_access() WHERE queues = '{*}'").fetchone() == (5,)


def test_grants_add_up_and_are_taken_back_one_by_one(conn, team):
    role = team.make("app", producer="{c}", worker="{b}")
    conn.execute("SELECT capstan.grant_access(%s, ' Worker', '{a, b}')", [role])
    assert conn.execute(GRANTS, [role]).fetchall() == [("producer", ["c"]), ("worker", ["a", "b"])]
    conn.execute("SELECT capstan.revoke_access(%s, 'worker', '{b}')", [role])
    assert (claims_on(conn, role), enqueues_on(conn, role)) == (["a"], ["a", "c"])
    conn.execute("SELECT capstan.revoke_access(%s, 'worker')", [role])
    assert (claims_on(conn, role), enqueues_on(conn, role)) == ([], ["c"])
    conn.execute("SELECT capstan.revoke_access(%s, queues => '{c}')", [role])
    conn.execute(f"DROP ROLE {role}")


def test_nothing_is_widened_or_left_in_place_by_mistake(conn, team):
    role = team.make("app", producer="{a*}")
    for call, error in [
        ("grant_access(%s, 'producer', NULL)", NullValueNotAllowed),
        ("grant_access(%s, 'producer', '{}')", InvalidParameterValue),
        ("revoke_access(%s, NULL)", NullValueNotAllowed),
        ("revoke_access(%s, 'producer', '{ab}')", InvalidParameterValue),
    ]:
        with pytest.raises(error):
            conn.execute(f"SELECT capstan.{call}", [role])
    warnings = []
    conn.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    conn.execute("SELECT capstan.grant_access(%s, 'worker'), capstan.grant_access(%s, 'producer', '{b}')", [role] * 2)
    assert warnings == [f'role "{role}" keeps the level worker for all queues']


def test_an_admin_of_some_queues_changes_no_grant_and_sees_only_those_within_them(conn, team):
    admin = team.make("admin", admin="{a*}")
    inside, across = team.make("inside", worker="{a, ab*}"), team.make("across", worker="{a, b}")
    team.make("everywhere", worker=None)
    with team.acting_as(admin):
        for call in (
            f"grant_access('{admin}', 'admin')",
            f"grant_access('{across}', 'viewer', '{{a}}')",
            f"revoke_access('{across}')",
        ):
            with pytest.raises(InsufficientPrivilege):
                conn.execute(f"SELECT capstan.{call}")
        assert value(conn, "SELECT array_agg(role ORDER BY role) FROM capstan.access_grants") == [admin, inside]


@pytest.mark.usefixtures("jobs")
def test_a_session_hears_of_every_change_even_in_a_prepared_statement(db, conn, team):
    group, member = team.make("group", admin=None), team.make("member", viewer="{a}", producer="{a}")
    with db.connect() as session:
        session.execute(
            f"SET ROLE {member}; PREPARE seen AS SELECT string_agg(queue, '' ORDER BY queue) FROM capstan.jobs"
        )
        for change, queues in [
            ("SELECT", "a"),
            (f"SELECT capstan.grant_access('{member}', unnest('{{viewer,producer}}'::text[]), '{{b}}')", "ab"),
            (f"GRANT {group} TO {member}", "abc"),
            (f"REVOKE {group} FROM {member}", "ab"),
            (f"ALTER ROLE {member} SUPERUSER", "abc"),
            (f"ALTER ROLE {member} NOSUPERUSER", "ab"),
            (f"SELECT capstan.revoke_access('{member}', queues => '{{a}}')", "b"),
            (f"BEGIN; SELECT capstan.grant_access('{member}', 'admin'); ROLLBACK", "b"),
        ]:
            conn.execute(change)
            assert value(session, "EXECUTE seen") == queues, change
            assert enqueues_on(session, member) == list(queues), change
        session.execute("RESET ROLE")
        assert value(session, "EXECUTE seen") == "abc"
        session.execute(f"SET ROLE {member}")
        assert value(session, "EXECUTE seen") == "b"


def test_members_inherit_unless_they_are_told_not_to(conn, team):
    first, second = team.make("first", worker="{a}"), team.make("second", producer="{b}")
    heir, aloof = team.make("heir"), team.make("aloof", producer="{c}")
    conn.execute(f"ALTER ROLE {aloof} NOINHERIT; GRANT {first}, {second} TO {heir}, {aloof}")
    assert (enqueues_on(conn, heir), claims_on(conn, heir), enqueues_on(conn, aloof)) == (["a", "b"], ["a"], ["c"])


@pytest.mark.usefixtures("jobs")
def test_a_wrapper_has_the_queues_of_its_owner(conn, team):
    owner, caller, nobody = team.make("owner", admin="{a}"), team.make("caller", admin="{b}"), team.make("nobody")
    conn.execute(
        f"""CREATE FUNCTION capstan.send(queue text) RETURNS bigint SECURITY DEFINER
            RETURN capstan.queue_enqueue(queue, '1');
            CREATE VIEW owned AS TABLE capstan.jobs;
            CREATE VIEW totals AS SELECT queue, count(*) FROM capstan.jobs GROUP BY 1;
            CREATE VIEW invoked WITH (security_invoker) AS TABLE capstan.jobs;
            CREATE VIEW everything AS TABLE capstan.jobs;
            ALTER FUNCTION capstan.send OWNER TO {owner};
            ALTER VIEW owned OWNER TO {owner}; ALTER VIEW totals OWNER TO {owner}; ALTER VIEW invoked OWNER TO {owner};
            GRANT SELECT ON owned, totals, invoked, everything TO PUBLIC"""
    )
    assert allowed(conn, caller, "send(%s)") == ["a"]
    for role in (caller, nobody):
        assert [sees(conn, role, view) for view in ("owned", "totals", "everything")] == ["a", "a", "abc"]
    assert sees(conn, caller, "invoked") == "b"


@pytest.mark.usefixtures("jobs")
def test_a_privilege_granted_by_hand_is_for_all_queues_unless_the_role_is_confined(conn, team):
    plain, columns, reader = team.make("plain"), team.make("columns"), team.make("reader")
    confined = team.make("confined", producer="{a}")
    conn.execute(
        f"""GRANT USAGE ON SCHEMA capstan TO {plain}, {columns}; GRANT pg_read_all_data TO {reader};
            GRANT EXECUTE ON FUNCTION capstan.queue_claim TO {plain}, {confined};
            GRANT SELECT ON capstan.jobs TO {plain}, {confined}; GRANT SELECT (queue) ON capstan.jobs TO {columns}"""
    )
    assert (claims_on(conn, plain), claims_on(conn, confined)) == (["a", "b", "c"], ["a"])
    assert [sees(conn, role) for role in (plain, columns, reader, confined)] == ["abc", "abc", "abc", "a"]


def test_a_dropped_role_leaves_nothing_to_its_namesake(conn, team):
    role = team.make("app", admin="{a, b}")
    conn.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")
    assert enqueues_on(conn, team.make("app")) == []
    conn.execute("SELECT capstan.grant_access(%s, 'admin', '{c}')", [role])
    assert enqueues_on(conn, role) == ["c"]
    conn.execute(f"DROP OWNED BY {role}; SELECT capstan.grant_access('{role}', 'admin', '{{b}}')")
    assert enqueues_on(conn, role) == ["b"]


def test_roles_that_swap_names_keep_their_own_queues(conn, team):
    first, second = team.make("first", producer="{a}"), team.make("second", producer="{b}")
    conn.execute(
        f"""ALTER ROLE {first} RENAME TO {first}2; ALTER ROLE {second} RENAME TO {first};
            ALTER ROLE {first}2 RENAME TO {second}"""
    )
    conn.execute("SELECT capstan.grant_access(%s, 'producer', '{c}')", [first])
    assert (enqueues_on(conn, first), enqueues_on(conn, second)) == (["b", "c"], ["a"])


@pytest.mark.parametrize(
    "sections", [[[]], [["--jobs=2"]], [["--section=pre-data"], ["--section=data", "--section=post-data"]]]
)
def test_a_dump_carries_grants_under_the_names_that_roles_have_now(db, conn, team, sections):
    dropped, renamed = team.make("dropped", admin=None), team.make("renamed", worker="{a}", producer="{b}")
    conn.execute(f"DROP OWNED BY {dropped}; DROP ROLE {dropped}; ALTER ROLE {renamed} RENAME TO {dropped}")
    team.make("renamed")
    db.server.run("pg_dump", "--format=custom", f"--file={db.name}.dump", db.name)
    copy = db.server.create_database(extension=False)
    for options in sections:
        db.server.run("pg_restore", "--exit-on-error", *options, f"--dbname={copy.name}", f"{db.name}.dump")
    with copy.connect() as restored:
        assert restored.execute("TABLE capstan.access_grants ORDER BY level").fetchall() == [
            (dropped, "producer", ["b"]),
            (dropped, "worker", ["a"]),
        ]
        assert (claims_on(restored, dropped), enqueues_on(restored, renamed)) == (["a"], [])
    copy.drop()


def test_a_restore_of_the_schema_alone_opens_no_queue_to_a_confined_role(db, team):
    confined, free = team.make("confined", worker="{a}"), team.make("free", worker=None)
    db.server.run("pg_dump", "--schema-only", f"--file={db.name}.sql", db.name)
    copy = db.server.create_database(extension=False)
    db.server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={db.name}.sql", copy.name)
    with copy.connect() as conn:
        assert (enqueues_on(conn, confined), claims_on(conn, free)) == ([], ["a", "b", "c"])
        conn.execute("SELECT capstan.grant_access(%s, 'producer', '{b}')", [confined])
        assert (enqueues_on(conn, confined), claims_on(conn, confined)) == (["b"], [])
    copy.drop()
