"""What leads from one queue to another stops at the edge of a role's queues."""

import pytest
from psycopg.errors import InsufficientPrivilege

from support.queries import value
from support.waiting import eventually


@pytest.fixture
def ours(team):
    return team.make("ours", admin="{ours*}")


def refusal(conn, statement, *parameters):
    """The text of the 42501 that the statement raises."""
    with pytest.raises(InsufficientPrivilege) as raised:
        conn.execute(statement, parameters or None)
    return str(raised.value)


def begin(conn, workflow_id, queue):
    return value(
        conn, "SELECT lease FROM capstan.workflow_begin('f', 'w', workflow_id => %s, queue => %s)", workflow_id, queue
    )


def test_forwarding_that_was_set_up_goes_on_whoever_fails_the_job(conn, team, ours):
    conn.execute("SELECT capstan.queue_configure('ours', on_exhausted => 'forward', dead_letter_queue => 'theirs')")
    with team.acting_as(ours):
        conn.execute(
            "SELECT capstan.queue_enqueue('ours', '1');"
            "SELECT capstan.queue_fail(lease) FROM capstan.queue_claim('ours', 'w')"
        )
        assert value(conn, "SELECT count(*) FROM capstan.jobs") == 0
    assert value(conn, "SELECT queue FROM capstan.jobs") == "theirs"


def test_a_family_is_followed_only_within_the_roles_queues(conn, team, ours):
    lease = begin(conn, "parent", "ours")
    for step, queue in enumerate(["ours", "theirs"]):
        conn.execute(
            "SELECT capstan.workflow_start('f', workflow_id => %s, queue => %s, parent_lease => %s, step_id => %s)",
            [queue, queue, lease, step],
        )
        conn.execute("SELECT capstan.workflow_fork('parent', new_id => %s, queue => %s)", [f"fork {queue}", queue])
    with team.acting_as(ours):
        assert value(conn, "SELECT array_agg(workflow_id) FROM capstan.workflow_descendants('parent')") == ["ours"]
        conn.execute("SELECT capstan.workflow_send('parent', '1', to_forks => true)")
        assert value(conn, "SELECT array_agg(id) FROM capstan.workflow_cancel('{parent}', children => true) AS id") == [
            "parent",
            "ours",
        ]
    assert value(conn, "SELECT array_agg(workflow_id ORDER BY 1) FROM capstan.workflow_messages") in (
        ["parent", "fork ours"],
        ["fork ours", "parent"],
    )
    assert value(conn, "SELECT status FROM capstan.workflows WHERE workflow_id = 'theirs'") == "enqueued"


def test_a_run_starts_and_awaits_where_its_role_is_a_producer(conn, team):
    role = team.make("worker", worker="{ours}", producer="{shared}")
    conn.execute("SELECT capstan.workflow_set_event(%s, 0, 'key', '1')", [begin(conn, "hidden", "theirs")])
    with team.acting_as(role):
        lease = begin(conn, "parent", "ours")
        conn.execute(
            "SELECT capstan.workflow_start('f', workflow_id => 'child', queue => 'shared',"
            " parent_lease => %s, step_id => 0)",
            [lease],
        )
        assert value(conn, "SELECT status FROM capstan.workflow_await(%s, 1, '{child}')", lease) == "pending"
        assert "theirs" not in refusal(conn, "SELECT capstan.workflow_await_event(%s, 2, 'hidden', 'key')", lease)
        with pytest.raises(Exception, match='workflow "hidden" does not exist'):
            conn.execute("SELECT capstan.workflow_await(%s, 2, '{hidden}')", [lease])
        conn.execute("SELECT capstan.workflow_suspend(%s)", [lease])
    with team.acting_as(team.make("other", worker="{shared}")):
        conn.execute("SELECT capstan.workflow_complete(lease, '7') FROM capstan.workflow_claim('shared', 'w')")
    with team.acting_as(role):
        awaited = """SELECT value -> 0 -> 'output'
                     FROM capstan.workflow_claim('ours', 'w'), capstan.workflow_await(lease, 1, '{child}')"""
        assert value(conn, awaited) == 7


def test_a_name_that_is_taken_elsewhere_tells_nothing_more_and_is_not_taken_over(conn, team, ours):
    conn.execute(
        """SELECT capstan.workflow_start('secret', workflow_id => 'taken', queue => 'theirs'),
                  capstan.schedule_create('taken', '@daily', 'theirs'), capstan.worker_register('taken', '{theirs}'),
                  capstan.workflow_start('f', workflow_id => 'own', queue => 'ours')"""
    )
    with team.acting_as(ours):
        for call in (
            "workflow_start('f', workflow_id => 'taken', queue => 'ours')",
            "workflow_start('secret', workflow_id => 'taken', queue => 'ours')",
            "workflow_fork('own', new_id => 'taken')",
            "schedule_create('taken', '@daily', 'ours', if_exists => 'replace')",
            "schedule_update('taken', queue => 'ours')",
            "worker_register('taken', '{ours}')",
        ):
            said = refusal(conn, f"SELECT capstan.{call}")
            assert "theirs" not in said and "secret" not in said


def test_a_worker_of_the_same_name_does_not_end_leases_in_other_queues(conn, team, ours):
    conn.execute(
        "SET capstan.fake_now = '2100-01-01'; SELECT capstan.queue_enqueue(unnest('{ours,theirs}'::text[]), '1')"
    )
    leases = "SELECT array_agg(queue ORDER BY queue) FROM capstan.jobs WHERE lease_expires_at >= capstan.now()"
    conn.execute("SELECT capstan.queue_claim(unnest('{ours,theirs}'::text[]), 'w')")
    with team.acting_as(ours):
        assert value(conn, "SELECT capstan.worker_deregister(capstan.worker_register('w'))")
        conn.execute("SELECT capstan.worker_register('w')")
        assert value(conn, "SELECT count(*) FROM capstan.workers, capstan.queue_claim('ours', worker)") == 1
    conn.execute("SET capstan.fake_now = '2100-01-01 00:01'; SELECT capstan.sweep_expired()")
    assert value(conn, leases) == ["theirs"]


def test_a_lapsed_workers_metadata_does_not_pass_to_another_team(conn, team, ours):
    conn.execute(
        "SET capstan.fake_now = '2100-01-01'; SELECT capstan.worker_register('w', '{theirs}', metadata => '1')"
    )
    conn.execute("SET capstan.fake_now = '2100-01-02'")
    with team.acting_as(ours):
        conn.execute("SELECT capstan.worker_register('w', '{ours}')")
        assert conn.execute("SELECT worker, metadata FROM capstan.workers").fetchall() == [("w", None)]


def test_an_application_declares_its_own_queues_schedules_and_versions_and_no_others(conn, team, ours):
    conn.execute("SELECT capstan.queue_configure('theirs', app => 'bank'), capstan.app_register_version('bank', 'v1')")
    conn.execute("SELECT capstan.workflow_start('f', queue => 'theirs')")
    with team.acting_as(ours):
        conn.execute(
            "SELECT capstan.queue_configure('ours', app => 'shop'), capstan.app_register_version('shop', 'v1')"
        )
        conn.execute("SELECT capstan.schedule_create('s', '@daily', 'ours'), capstan.schedule_trigger('s')")
        assert value(conn, "SELECT array_agg(app) FROM capstan.app_versions") == ["shop"]
        assert value(conn, "SELECT count(*) FROM capstan.schedule_runs") == 1
        for call in (
            "app_register_version('bank', 'v2')",
            "app_promote_version('bank', 'v1')",
            "app_register_version(NULL, 'v1')",
            "queue_configure('ours.too', app => 'bank')",
        ):
            refusal(conn, f"SELECT capstan.{call}")


def test_health_and_metrics_name_only_the_roles_queues(conn, team):
    conn.execute(
        """SET capstan.fake_now = '2100-01-01';
           SELECT capstan.queue_configure(q, ordered => true), capstan.schedule_create(q, '@daily', q),
                  capstan.queue_enqueue(q, '1', partition_key => 'p'), capstan.queue_enqueue(q, '2')
           FROM unnest('{ours,theirs}'::text[]) AS q;
           SELECT capstan.queue_fail(lease) FROM unnest('{ours,theirs}'::text[]) AS q, capstan.queue_claim(q, 'w');
           SELECT capstan.queue_enqueue_batch(q, array_fill('1'::jsonb, '{100}'), priority => 1)
           FROM unnest('{ours,theirs}'::text[]) AS q;
           SELECT capstan.queue_cancel(id, keep => true) FROM capstan.jobs WHERE priority = 1;
           SET capstan.fake_now = '2100-01-03'; SELECT capstan.refresh_queue_stats()"""
    )
    said = "SELECT concat(string_agg(detail, ' '), capstan.metrics()) FROM capstan.health()"
    assert value(conn, said).count('"theirs"') == value(conn, said).count('"ours"') > 3
    with team.acting_as(team.make("monitor", monitor="{ours}")):
        assert "theirs" not in value(conn, said)
        assert value(conn, "SELECT count(*) FROM capstan.health() WHERE detail ~ 'ours'") == 4


def test_a_topic_reaches_all_its_queues_or_none(conn, team, ours):
    conn.execute("SELECT capstan.topic_bind('all.#', 'theirs')")
    with team.acting_as(ours):
        conn.execute("SELECT capstan.topic_bind('#', 'ours'), capstan.topic_publish('own', '1')")
        assert "theirs" not in refusal(conn, "SELECT capstan.topic_publish('all.news', '2')")
    assert conn.execute("SELECT queue, payload FROM capstan.jobs").fetchall() == [("ours", 1)]


def test_a_job_cannot_depend_on_a_hidden_one_but_releases_hidden_dependents(conn, team, ours):
    own, hidden = (value(conn, "SELECT capstan.queue_enqueue(%s, '1')", queue) for queue in ("ours", "theirs"))
    conn.execute("SELECT capstan.queue_enqueue('later', '1', depends_on => %s)", [[own]])
    with team.acting_as(ours):
        with pytest.raises(Exception, match="in depends_on is unknown"):
            conn.execute("SELECT capstan.queue_enqueue('ours', '1', depends_on => %s)", [[hidden]])
        conn.execute("SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('ours', 'w')")
        conn.execute("SELECT capstan.sweep_expired()")
    assert value(conn, "SELECT count(*) FROM capstan.queue_claim('later', 'w')") == 1


def test_a_batch_is_open_to_its_creators_queues_and_to_whoever_runs_one_of_its_jobs(conn, team, ours):
    add = "SELECT capstan.queue_enqueue(%s, '1', batch => 'b')"
    with team.acting_as(ours):
        conn.execute("SELECT capstan.batch_create('b', 'ours.done')")
        conn.execute(add, ["ours.part"])
    with team.acting_as(team.make("worker", worker="{ours.part}")):
        with pytest.raises(Exception, match='batch "b" does not exist'):
            conn.execute(add, ["ours.part"])
        lease = value(conn, "SELECT lease FROM capstan.queue_claim('ours.part', 'w')")
        conn.execute(add, ["ours.part"])
        conn.execute("SELECT capstan.queue_ack(%s)", [lease])
    with team.acting_as(ours):
        assert value(conn, "SELECT capstan.batch_cancel('b')") == 1
        assert conn.execute("SELECT succeeded, cancelled FROM capstan.batches").fetchall() == [(1, 1)]


def test_ticks_and_sweeps_keep_to_the_roles_queues(conn, team, ours):
    conn.execute(
        """SET capstan.fake_now = '2100-01-01';
           SELECT capstan.schedule_create(q, '@daily', q), capstan.queue_enqueue(q, '1', expires_in => '1 hour')
           FROM unnest('{ours,theirs}'::text[]) AS q;
           SET capstan.fake_now = '2100-01-02'"""
    )
    chores = "SELECT capstan.sweep_expired(), capstan.schedule_tick()"
    with team.acting_as(ours):
        assert conn.execute(chores).fetchone() == (1, 1)
    assert conn.execute(chores).fetchone() == (1, 1)


def test_history_sums_only_the_roles_queues(new_server):
    with new_server(capstan__stats_interval="100ms").create_database().connect() as conn:
        conn.execute("CREATE ROLE team; SELECT capstan.grant_access('team', 'monitor', '{ours}')")
        conn.execute("SELECT capstan.queue_enqueue(unnest('{ours,theirs,theirs}'::text[]), '1')")
        enqueued = "SELECT sum(enqueued) FROM capstan.queue_history()"
        eventually(lambda: value(conn, enqueued) == 3, "the history")
        conn.execute("SET ROLE team")
        assert value(conn, enqueued) == 1
