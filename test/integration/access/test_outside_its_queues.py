"""Every function and view, tried from outside a role's queues. A new function fails here until it is given a kind."""

import functools

import psycopg
import pytest

from support import catalog
from support.queries import value
from support.scene import START, Scene

LEVELS = ["monitor", "viewer", "producer", "worker", "admin"]
INSIDE = "{jobs, limited, fanned, flows, reports, default}"
# What the scene holds, but no call names.
SECRETS = ["limited", "flows", "reports", "order", "shipped", "broken"]
QUEUE_ARGUMENTS = {"queue", "queues", "to_queue", "finish_queue", "dead_letter_queue"}

# These raise 42501.
REFUSED = """
    app_promote_version app_rename grant_access revoke_access handler_create handler_delete partition_configure
    queue_cancel_all queue_claim queue_configure queue_debounce queue_drop queue_enqueue queue_enqueue_batch
    queue_explain queue_failures queue_find queue_jobs queue_leases queue_pause queue_peek queue_purge queue_purge_all
    queue_reclaim queue_redrive queue_redrive_all queue_resume queue_subscribe queue_unsubscribe queue_update_all
    queue_wait schedule_backfill schedule_create schedule_delete schedule_pause schedule_resume schedule_trigger
    schedule_update topic_bind topic_publish topic_unbind batch_create worker_describe worker_register
    workflow_begin workflow_claim workflow_debounce workflow_start app_register_version
"""
# These write nothing, and answer as they would in an empty database.
ABSENT = """
    batch_cancel batch_delete batch_seal cron_next current_job my_access now verify_schema queue_ack queue_ack_batch
    queue_attempts queue_cancel queue_fail queue_get queue_heartbeat queue_heartbeat_batch queue_history
    queue_lost_leases queue_read queue_release queue_result queue_retry queue_update schedule_tick sweep_expired
    worker_deregister worker_heartbeat worker_recover workflow_abandon_wait workflow_attempts workflow_await
    workflow_await_event workflow_cancel workflow_cancel_all workflow_check_cancel workflow_check_step
    workflow_close_stream workflow_complete workflow_continue workflow_delete workflow_delete_all workflow_descendants
    workflow_fail workflow_fork workflow_get_event workflow_list workflow_load_steps workflow_patch
    workflow_read_stream workflow_record_step workflow_recv workflow_result workflow_resume workflow_resume_all
    workflow_retry workflow_rewind workflow_send workflow_send_batch workflow_set_attributes workflow_set_delay
    workflow_set_event workflow_sleep workflow_suspend workflow_wait workflow_write_stream
"""
# These are about the whole server, and say nothing of any queue.
SERVER_WIDE = "health maintenance_status metrics refresh_queue_stats"
KINDS = {name: kind for kind in (REFUSED, ABSENT, SERVER_WIDE) for name in kind.split()}
NEED_ALL_QUEUES = {"app_rename", "grant_access", "revoke_access"}

# These depend on no queue, or on what only time or a preloaded server brings. Other files test the second kind.
NOTHING_TO_FIND = """
    access_grants cron_next current_job handlers my_access now queue_history schedule_tick sweep_expired verify_schema
"""

MORE = """
SELECT capstan.queue_configure('flows', app => 'shop'), capstan.topic_bind('news', 'reports');
SELECT capstan.partition_configure('limited', 'a', 1);
SELECT capstan.worker_deregister(capstan.worker_register('gone')), capstan.refresh_queue_stats();
SELECT capstan.batch_create('team'), capstan.queue_enqueue('reports', '1', batch => 'team');
SELECT capstan.schedule_trigger('daily');
SELECT capstan.workflow_start('order', queue => 'flows', parent_lease => lease, step_id => 20)
FROM capstan.queue_leases('flows', 'worker');
SELECT capstan.sweep_expired()
"""
# Where the scene's own arguments would find nothing in any case.
ARGUMENTS = {
    "app_register_version": {"app_version": "'v2'"},
    "batch_cancel": {"batch": "'team'"},
    "batch_create": {"batch": "'team'"},
    "batch_delete": {"batch": "'team'"},
    "batch_seal": {"batch": "'team'"},
    "queue_attempts": {"id": "2"},
    "topic_publish": {"topic": "'news'"},
    "worker_register": {"worker": "'worker'"},
    "workflow_resume_all": {"status": "'active'"},
    "workflow_wait": {"workflow_ids": "'{settled}'"},
    "workflow_attempts": {"workflow_id": "'settled'"},
}


def attempt(conn, role, statement):
    """The rows or the error, and whether it wrote anything."""
    with conn.transaction(force_rollback=True):
        conn.execute(f"SET LOCAL ROLE {role}")
        try:
            answer = conn.execute(statement).fetchall()
        except psycopg.Error as error:
            return error.sqlstate, str(error)
        return answer, value(conn, "SELECT pg_current_xact_id_if_assigned() IS NOT NULL")


@pytest.fixture
def scene(conn):
    scene = Scene(conn)
    conn.execute(MORE)
    return scene


@pytest.fixture
def empty(db):
    other = db.server.create_database()
    with other.connect() as conn:
        conn.execute(f"SET capstan.fake_now = '{START}'; SELECT capstan.queue_claim('none', 'worker')")
        yield conn
    other.drop()


def statements(conn, scene):
    calls = {
        function.name: function.call(scene.valid_arguments(function) | ARGUMENTS.get(function.name, {}))
        for function in catalog.public_functions(conn)
    }
    return calls | {view: f"SELECT * FROM capstan.{view}" for view in catalog.relations(conn, "v")}


def test_every_function_is_known(conn):
    listed = value(conn, "SELECT array_agg(proname::text) FROM pg_proc WHERE pronamespace = 'capstan'::regnamespace")
    assert set(listed) == set(KINDS)


def test_from_outside_each_level_gets_a_refusal_or_finds_nothing(conn, scene, empty, team):
    """The role has its level elsewhere, and for the scene's queues every level that does not include the object."""
    levels_of = catalog.documented_levels()

    @functools.cache
    def role_with(level, lesser):
        role = team.make("_".join(each[0] for each in (level, *lesser)))
        for each in (conn, empty):
            each.execute("SELECT capstan.grant_access(%s, %s, '{elsewhere}')", [role, level])
            each.execute("SELECT capstan.grant_access(%s, unnest(%s::text[]), %s)", [role, list(lesser), INSIDE])
        return role

    for name, statement in statements(conn, scene).items():
        for level in levels_of[name]:
            role = role_with(level, tuple(each for each in LEVELS if each not in levels_of[name]))
            outcome = attempt(conn, role, statement)
            kind = KINDS.get(name, ABSENT)
            if kind == ABSENT:
                assert outcome == attempt(empty, role, statement), (name, level)
                assert outcome[0] != "42501" and outcome[1] is not True, (name, level)
            else:
                assert (outcome[0] == "42501") == (kind == REFUSED), (name, level, outcome)
                assert not [word for word in SECRETS if f'"{word}"' in str(outcome)], (name, level)


def test_from_inside_the_same_calls_find_the_scene(conn, scene, empty, team):
    """Otherwise the test above would prove nothing."""
    role = team.make("inside", admin=INSIDE)
    empty.execute("SELECT capstan.grant_access(%s, 'admin', %s)", [role, INSIDE])
    # As if the role had made them.
    conn.execute("UPDATE capstan.worker SET reach = %s", [INSIDE])
    conn.execute("UPDATE capstan.batch SET reach = %s", [INSIDE])
    refused, blind = set(), set()
    for name, statement in statements(conn, scene).items():
        outcome = attempt(conn, role, statement)
        if outcome[0] == "42501":
            refused.add(name)
        if KINDS.get(name, ABSENT) == ABSENT and outcome == attempt(empty, role, statement):
            blind.add(name)
    assert refused == NEED_ALL_QUEUES
    assert blind == set(NOTHING_TO_FIND.split())


def test_every_argument_that_names_a_queue_is_checked(conn, scene, team):
    role = team.make("inside", admin=INSIDE)
    checked = set()
    for function in catalog.public_functions(conn):
        for argument in QUEUE_ARGUMENTS & set(function.arguments):
            outside = "'{jobs, elsewhere}'" if argument == "queues" else "'elsewhere'"
            outcome = attempt(conn, role, function.call(scene.valid_arguments(function) | {argument: outside}))
            assert outcome[0] == "42501", (function.name, argument, outcome)
            checked.add(argument)
    assert checked == QUEUE_ARGUMENTS
