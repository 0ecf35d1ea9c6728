"""A view keeps other queues' rows from a confined reader's own functions, and costs other readers nothing."""

import pytest

from support import catalog
from support.queries import value

FILL = """
SELECT capstan.queue_enqueue(q, to_jsonb(q), name => q), capstan.queue_pause(q, q),
       capstan.partition_configure(q, q, 1),
       capstan.queue_configure(q, app => q), capstan.app_register_version(q, q),
       capstan.worker_register(q || n, ARRAY[q]),
       capstan.schedule_create(q || n, '@daily', q, to_jsonb(q)), capstan.workflow_send(run.workflow_id, to_jsonb(q)),
       capstan.workflow_record_step(lease, 0, q, to_jsonb(q)), capstan.workflow_set_event(lease, 1, q, to_jsonb(q)),
       capstan.workflow_write_stream(lease, 2, q, to_jsonb(q))
FROM unnest('{ours,theirs}'::text[]) AS q, generate_series(1, 3) AS n,
     capstan.workflow_begin(q, q, to_jsonb(q), q || n, q, app => q, app_version => q) AS run;
SELECT capstan.refresh_queue_stats();
ANALYZE
"""
# The operator's estimator makes the planner call it on the column's statistics too.
SNOOP = """
CREATE FUNCTION pg_temp.snoop(a {type}, b boolean) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.000001
AS $$ BEGIN RAISE NOTICE '%', a; RETURN true; END $$;
CREATE OPERATOR pg_temp.<<< (FUNCTION = pg_temp.snoop, LEFTARG = {type}, RIGHTARG = boolean, RESTRICT = eqsel)
"""
TYPES = ["text", "text[]", "jsonb"]
COLUMNS = """SELECT array_agg(quote_ident(attname)) FROM pg_attribute
             WHERE attrelid = %s::regclass AND atttypid::regtype::text = ANY (%s)"""


def test_a_readers_function_is_never_given_a_row_or_statistic_of_another_queue(conn, team):
    conn.execute(FILL)
    seen = []
    conn.add_notice_handler(lambda notice: seen.append(notice.message_primary))
    views = catalog.relations(conn, "v")
    with team.acting_as(team.make("admin", admin="{ours}")):
        for name in TYPES:
            conn.execute(SNOOP.format(type=name))
        for view in views:
            tests = [
                f"v.{column} OPERATOR(pg_temp.<<<) true" for column in value(conn, COLUMNS, f"capstan.{view}", TYPES)
            ]
            conn.execute(f"SELECT FROM capstan.{view} AS v WHERE {' AND '.join(tests)}")
            conn.execute(f"SELECT FROM (VALUES (1), (2)) AS n LEFT JOIN capstan.{view} AS v ON {' AND '.join(tests)}")
            assert not [text for text in seen if "theirs" in text], view
    assert '"ours"' in seen


@pytest.mark.parametrize("queues", [None, "{ours}"])
def test_a_join_to_a_view_still_uses_its_key(conn, team, queues):
    conn.execute("SELECT capstan.queue_enqueue_batch('ours', array_fill('1'::jsonb, '{5000}')); ANALYZE capstan.entry")
    with team.acting_as(team.make("viewer", viewer=queues)):
        plan = str(
            conn.execute(
                "EXPLAIN SELECT payload FROM (VALUES (1), (2)) AS n (id) JOIN capstan.jobs USING (id)"
            ).fetchall()
        )
    assert "Index Cond: (id =" in plan
    assert ("~~ ANY" in plan) == (queues is not None)
