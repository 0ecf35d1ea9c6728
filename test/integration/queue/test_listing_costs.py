"""A page, or a view with a condition, reads what it returns and not what lies beside it. And actions under races."""

from support.queries import buffers, column, value
from support.waiting import eventually, in_background

JOBS = """
SELECT capstan.queue_configure(queue, done_retention => '1 day') FROM unnest('{small,large}'::text[]) queue;
SELECT count(*) FROM capstan.queue_enqueue_batch('small', array_fill('1'::jsonb, '{400}'));
SELECT count(*) FROM capstan.queue_enqueue_batch('large', array_fill(to_jsonb(repeat('x', 400)), '{40000}'));
SELECT count(capstan.queue_fail(lease)) FROM capstan.queue_claim('small', 'w', 100);
SELECT count(capstan.queue_ack(lease)) FROM capstan.queue_claim('small', 'w', 100);
SELECT count(*) FROM capstan.queue_claim('small', 'w', 100);
"""

WORKFLOWS = """
SELECT count(capstan.workflow_start('rare', queue => 'rare', app_version => 'rare')) FROM generate_series(1, 180);
SELECT count(capstan.workflow_fail(lease, '"no"')) FROM capstan.workflow_claim('rare', 'w', 60, app_version => 'rare');
SELECT count(*) FROM capstan.workflow_claim('rare', 'w', 60, app_version => 'rare');
SELECT count(capstan.workflow_start('common', queue => 'common')) FROM generate_series(1, 9000);
SELECT count(capstan.workflow_fail(lease, '"no"')) FROM capstan.workflow_claim('common', 'w', 4000);
"""


def warm_buffers(conn, query, rows):
    buffers(conn, query, rows)
    return buffers(conn, query, rows)


def test_jobs_are_read_by_queue_and_state(conn):
    conn.execute(JOBS)
    conn.execute("VACUUM ANALYZE capstan.entry")
    assert warm_buffers(conn, "SELECT id FROM capstan.jobs WHERE payload = '1'", 400) > 2000
    for state in ("pending", "processing", "dead", "done"):
        assert warm_buffers(conn, f"SELECT * FROM capstan.queue_jobs('small', '{state}')", 50) < 130, state
        assert warm_buffers(conn, f"SELECT * FROM capstan.jobs WHERE queue = 'small' AND state = '{state}'", 100) < 50
    assert warm_buffers(conn, "SELECT * FROM capstan.jobs WHERE queue = 'small'", 400) < 100
    assert warm_buffers(conn, "SELECT * FROM capstan.jobs WHERE state = 'dead'", 100) < 50
    assert warm_buffers(conn, "SELECT * FROM capstan.jobs WHERE id = 20000 AND queue = 'large'", 1) < 10

    far = value(conn, "SELECT cursor FROM capstan.queue_jobs('large', 'pending', NULL, NULL, 20000, 0) OFFSET 19999")
    assert warm_buffers(conn, f"SELECT * FROM capstan.queue_jobs('large', 'pending', after => '{far}')", 50) < 80


def test_a_kept_plan_finds_jobs_that_have_moved_to_a_group(conn):
    conn.execute("SELECT capstan.queue_enqueue('q', '1'); SET enable_seqscan = off")
    conn.execute("PREPARE counted AS SELECT count(*) FROM capstan.jobs WHERE queue = 'q'")
    assert value(conn, "EXECUTE counted") == 1
    conn.execute("SELECT capstan.queue_subscribe('q', 'a')")
    assert value(conn, "EXECUTE counted") == 1


def test_workflows_are_read_by_status_and_by_what_the_filter_names(conn):
    conn.execute(WORKFLOWS)
    conn.execute("VACUUM ANALYZE")
    for status in ("all", "active", "settled", "failed", "enqueued", "running"):
        for column_name in (None, "name", "queue", "app_version"):
            search = f'{{"{column_name}": "rare"}}' if column_name else "{}"
            query = f"SELECT * FROM capstan.workflow_list('{status}', '{search}')"
            assert warm_buffers(conn, query, 50) < 900, query
    for search in ('{"schedule": "none"}', '{"parent_id": "none"}', '{"finished_before": "2020-01-01"}'):
        assert warm_buffers(conn, f"SELECT * FROM capstan.workflow_list(filter => '{search}')", 0) < 30, search
    assert warm_buffers(conn, "SELECT * FROM capstan.workflows WHERE status = 'running'", 60) < 900


def act_while_another_commits(db, conn, change, action):
    with db.connect() as other, db.connect() as actor:
        with other.transaction():
            other.execute(change)
            affected = in_background(value, actor, f"SELECT affected FROM capstan.{action}")
            eventually(lambda: value(conn, "SELECT count(*) FROM pg_locks WHERE NOT granted"), "the action to wait")
        return affected.result(20)


def test_a_job_that_stops_matching_while_a_step_waits_for_it_is_left_alone(db, conn):
    conn.execute("SELECT capstan.queue_enqueue_batch('q', '{1,2}')")
    conn.execute("SELECT capstan.queue_fail(lease) FROM capstan.queue_claim('q', 'w', 2)")
    redrive = "SELECT capstan.queue_redrive('q', max_jobs => 1)"
    assert act_while_another_commits(db, conn, redrive, "queue_purge_all('q', '{}', '{dead}')") == 1
    assert column(conn, "SELECT state FROM capstan.jobs") == ["pending"]


def test_a_workflow_that_is_resumed_while_a_step_waits_for_it_is_not_deleted(db, conn):
    conn.execute("SELECT capstan.workflow_start('n', workflow_id => id) FROM unnest('{a,b}'::text[]) id")
    conn.execute("SELECT capstan.workflow_cancel('{a,b}')")
    assert (
        act_while_another_commits(db, conn, "SELECT capstan.workflow_resume('{a}')", "workflow_delete_all('{}')") == 1
    )
    assert column(conn, "SELECT workflow_id FROM capstan.workflows") == ["a"]
