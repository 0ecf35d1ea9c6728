"""A database with something in every state, and a valid call of every function on it."""

from support.queries import value

START = "2030-01-01 00:00:00+00"

SET_UP = """
SELECT capstan.queue_configure('jobs', done_retention => '1 day');
SELECT capstan.queue_enqueue('jobs', to_jsonb(n)) FROM generate_series(1, 2) n;
SELECT capstan.queue_ack(lease, '"sent"') FROM capstan.queue_claim('jobs', 'worker');
SELECT capstan.queue_fail(lease, 'broken') FROM capstan.queue_claim('jobs', 'worker');
SELECT capstan.queue_enqueue('jobs', to_jsonb(n)) FROM generate_series(3, 6) n;
SELECT capstan.queue_enqueue('jobs', '7', delay => '1 hour', dedup_key => 'held',
                             expires_in => '1 day');

SELECT capstan.queue_configure('limited', concurrency => 2, partition_concurrency => 1,
                               rate_limit => 5, rate_period => '1 minute', fair => true);
SELECT capstan.queue_enqueue('limited', '8', partition_key => key)
FROM unnest('{a,a,b,c}'::text[]) key;
SELECT capstan.queue_claim('limited', 'other');
SELECT capstan.queue_pause('limited', 'c');
SELECT capstan.queue_subscribe('fanned', 'a'), capstan.queue_subscribe('fanned', 'b');
SELECT capstan.queue_enqueue('fanned', '9');
SELECT capstan.batch_create('import', 'jobs'), capstan.batch_create('over'), capstan.batch_seal('over');

SELECT capstan.app_register_version('shop', 'v1');
SELECT capstan.workflow_complete(lease, '"shipped"')
FROM capstan.workflow_begin('order', 'worker', workflow_id => 'settled', queue => 'flows');
SELECT capstan.workflow_sleep(lease, 0, '1 hour'), capstan.workflow_suspend(lease)
FROM capstan.workflow_begin('order', 'worker', workflow_id => 'asleep', queue => 'flows');
SELECT capstan.workflow_record_step(lease, 0, 'charge', '"paid"'),
       capstan.workflow_set_event(lease, 1, 'key', '"packing"'),
       capstan.workflow_write_stream(lease, 2, 'key', '"line"')
FROM capstan.workflow_begin('order', 'worker', workflow_id => 'running', queue => 'flows');
SELECT capstan.workflow_send('running', '"hello"');
SELECT capstan.workflow_start('order', workflow_id => 'waiting', queue => 'flows');

SELECT capstan.schedule_create('daily', '0 3 * * *', 'reports', '{}');
"""

PLAUSIBLE_BY_TYPE = {
    "text": "'key'",
    "text[]": "'{key}'",
    "capstan.stats_snapshot[]": "'{}'",
    "jsonb": "'{}'",
    "jsonb[]": "ARRAY['{}'::jsonb]",
    "integer": "3",
    "bigint": "3",
    "bigint[]": "'{3}'",
    "boolean": "true",
    "interval": "'1 ms'",
    "timestamp with time zone": f"'{START}'",
    "regrole": "'pg_monitor'",
    "name": "'pg_monitor'",
    "oid[]": "'{}'",
    "oid": "0",
}
PLAUSIBLE_BY_NAME = {
    "queue": "'jobs'",
    "queues": "'{jobs}'",
    "worker": "'worker'",
    "workers": "'{worker}'",
    "workflow_id": "'running'",
    "workflow_ids": "'{running}'",
    "schedule": "'daily'",
    "batch": "'import'",
    "cron": "'0 * * * *'",
    "app": "'shop'",
    "old_app": "'shop'",
    "app_version": "'v1'",
    "level": "'monitor'",
    "role": "'pg_monitor'",
    "id": "4",
}
# What a call needs besides, or instead of, plausible values for its required arguments.
PARTICULAR = {
    "batch_create": {"batch": "'new'"},
    "batch_delete": {"batch": "'over'"},
    "schedule_create": {"schedule": "'new'", "queue": "'jobs'"},
    "handler_create": {"function": "'jsonb_typeof(jsonb)'"},
    "schedule_backfill": {"since": "'2029-12-30'"},
    "worker_register": {"worker": "'new'"},
    "workflow_rewind": {"workflow_id": "'settled'", "from_step": "0"},
    "workflow_sleep": {"duration": "'1 s'"},
    "workflow_set_delay": {"delay": "'1 s'"},
    "workflow_await": {"workflow_ids": "'{waiting}'"},
    "queue_unsubscribe": {"queue": "'fanned'", "consumer_group": "'a'"},
    "queue_wait": {"ready": "NULL"},
}


class Scene:
    """Fills the database, and leaves the connection's clock frozen at START."""

    def __init__(self, conn):
        conn.execute(f"SET capstan.fake_now = '{START}'")
        conn.execute(SET_UP)
        self.token = value(conn, "SELECT capstan.worker_register('worker')")
        self.job_lease = value(conn, "SELECT lease FROM capstan.queue_claim('jobs', 'worker')")
        self.run_lease = value(conn, "SELECT lease FROM capstan.queue_leases('flows', 'worker')")

    def plausible(self, function, argument):
        """A SQL expression for the argument that gets past the function's checks."""
        kind = function.arguments[argument]
        if argument in PARTICULAR.get(function.name, {}):
            return PARTICULAR[function.name][argument]
        if argument == "token":
            return f"'{self.token}'"
        if kind.startswith("uuid"):
            is_run = function.name.startswith("workflow")
            lease = self.run_lease if is_run else self.job_lease
            return f"'{lease}'" if kind == "uuid" else f"'{{{lease}}}'"
        return PLAUSIBLE_BY_NAME.get(argument) or PLAUSIBLE_BY_TYPE[kind]

    def valid_arguments(self, function):
        names = [*function.required, *PARTICULAR.get(function.name, {})]
        return {name: self.plausible(function, name) for name in names}
