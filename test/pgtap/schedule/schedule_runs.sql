-- The options of a schedule's runs, and their history.
\ir ../helpers/queue.psql

SET LOCAL capstan.fake_now = '2030-01-01 00:00Z';
CREATE FUNCTION pg_temp.tick_at(instant timestamptz) RETURNS bigint LANGUAGE sql AS $$
  SELECT set_config('capstan.fake_now', instant::text, true);
  SELECT schedule_tick();
$$;

SELECT schedule_create('report', '@hourly', 'reports', name => 'render', priority => 7, max_attempts => 2, timeout => '1 min',
                       expires_in => '30 min', partition_key => 'acme', metadata => '{"team": "bi", "schedule": "forged"}');
SELECT schedule_create('sync', '@hourly', 'flows', workflow => 'sync', priority => 3, max_attempts => 4, timeout => '5 min',
                       expires_in => '20 min', partition_key => 'acme', metadata => '{"team": "ops"}');
SELECT is(pg_temp.tick_at('2030-01-01 01:00:05Z'), 2::bigint, 'both fire');
SELECT results_eq($$ SELECT name COLLATE "default", priority, max_attempts, timeout, expires_at, partition_key COLLATE "default", metadata FROM jobs $$,
  $$ VALUES ('render', 7, 2, interval '1 min', timestamptz '2030-01-01 01:30:05Z', 'acme',
             '{"team": "bi", "schedule": "report", "scheduled_at": "2030-01-01T01:00:00+00:00"}'::jsonb) $$,
  'a job gets the options, and the schedule''s own metadata wins');
SELECT results_eq($$ SELECT priority, max_attempts, deadline, partition_key COLLATE "default", metadata ->> 'team' FROM workflows $$,
  $$ VALUES (3, 4, timestamptz '2030-01-01 01:20:05Z', 'acme', 'ops') $$, 'so does a workflow, with the expiry as its deadline');

CREATE TEMP VIEW history AS
SELECT schedule COLLATE "default",
       concat_ws(' ', to_char(scheduled_at, 'HH24:MI'), status, to_char(started_at, 'HH24:MI'), to_char(finished_at, 'HH24:MI'), error) AS run
FROM schedule_runs ORDER BY 1, scheduled_at, consumer_group;
CREATE FUNCTION pg_temp.runs_of(wanted text) RETURNS text[] RETURN ARRAY(SELECT run FROM history WHERE schedule = wanted);

SELECT is(pg_temp.runs_of('report'), '{01:00 pending}', 'a run shows from its tick on');
SELECT pg_temp.tick_at('2030-01-01 01:01Z');
SELECT lease AS job FROM queue_claim('reports', 'w') \gset
SELECT lease AS flow FROM workflow_claim('flows', 'w') \gset
SELECT is((SELECT deadline FROM workflows), '2030-01-01 01:06Z', 'a workflow''s timeout counts from its first run');
SELECT is(pg_temp.runs_of('report') || pg_temp.runs_of('sync'), '{01:00 running 01:01,01:00 running 01:01}', 'it runs');
SELECT queue_retry(:'job', 'busy', '0');
SELECT is(pg_temp.runs_of('report'), '{01:00 pending 01:01 busy}', 'it waits for a retry, with the error');
SELECT pg_temp.tick_at('2030-01-01 01:02Z');
SELECT queue_ack(lease) FROM queue_claim('reports', 'w');
SELECT workflow_fail(:'flow', '"no route"');
SELECT is(pg_temp.runs_of('report'), '{01:00 succeeded 01:02 01:02}', 'the outcome outlives a job that is deleted');
SELECT workflow_delete(ARRAY(SELECT workflow_id FROM workflows));
SELECT is(pg_temp.runs_of('sync'), ARRAY['01:00 failed 01:01 01:02 "no route"'], 'and a workflow');
SELECT schedule_delete('sync');
SELECT is(pg_temp.runs_of('sync'), '{}', 'the history goes with its schedule');

SELECT pg_temp.tick_at('2030-01-01 02:00Z');
SELECT queue_fail(lease, 'broken') FROM queue_claim('reports', 'w');
SELECT is((pg_temp.runs_of('report'))[2], '02:00 failed 02:00 02:00 broken', 'a dead job has failed');
SELECT queue_redrive('reports');
SELECT queue_ack(lease) FROM queue_claim('reports', 'w');
SELECT is((pg_temp.runs_of('report'))[2], '02:00 succeeded 02:00 02:00', 'until it is redriven');
SELECT pg_temp.tick_at('2030-01-01 03:00Z');
SELECT pg_temp.tick_at('2030-01-01 03:45Z'), sweep_expired();
SELECT queue_cancel(job_id) FROM schedule_trigger('report');
SELECT queue_configure('reports', on_exhausted => 'drop');
SELECT pg_temp.tick_at('2030-01-01 04:00Z');
SELECT queue_fail(lease, 'gone') FROM queue_claim('reports', 'w');
SELECT is((pg_temp.runs_of('report'))[3:],
  '{03:00 failed 03:45 expired,03:45 cancelled 03:45,04:00 failed 04:00 04:00 gone}', 'every ending is noted');

SELECT queue_enqueue('other', '1', metadata => '{"schedule": "report"}');
SELECT queue_ack(lease) FROM queue_claim('other', 'w');
SELECT is(cardinality(pg_temp.runs_of('report')), 5, 'metadata does not make a job a run');

SELECT queue_subscribe('fanned', 'a'), queue_subscribe('fanned', 'b');
SELECT schedule_create('fan', '@daily', 'fanned'), schedule_trigger('fan');
SELECT queue_ack(lease) FROM queue_claim('fanned', 'w', consumer_group => 'b');
SELECT is(pg_temp.runs_of('fan'), '{04:00 pending,04:00 succeeded 04:00 04:00}', 'each consumer group has a row');

SET LOCAL capstan.schedule_history = 3;
SELECT schedule_backfill('report', '2029-12-01', '2029-12-02');
SELECT is(pg_temp.runs_of('report'), '{21:00 pending,22:00 pending,23:00 pending}', 'only the latest runs are kept');

SELECT schedule_update('report', priority => 9);
SELECT results_eq($$ SELECT name COLLATE "default", priority, timeout FROM schedules WHERE schedule = 'report' $$,
  $$ VALUES ('render', 9, interval '1 min') $$, 'an update changes what it names');
SELECT schedule_create('report', '@hourly', 'reports', if_exists => 'replace');
SELECT is((SELECT num_nonnulls(name, priority, max_attempts, timeout, expires_in, partition_key, metadata) FROM schedules
           WHERE schedule = 'report'), 0, 'a replacement drops the rest');

SELECT schedule_create('tidy', '@hourly', sql => 'VACUUM');
SELECT results_eq($$ SELECT queue COLLATE "default", overlap, run_as COLLATE "default" FROM schedules WHERE schedule = 'tidy' $$,
  $$ VALUES ('capstan.sql', 'skip', current_user::text COLLATE "default") $$, 'SQL runs as its creator, and does not overlap');
SELECT schedule_backfill('tidy', '2029-12-01', '2029-12-02');
SELECT is(cardinality(pg_temp.runs_of('tidy')), 24, 'a SQL run is kept for as long as it is unfinished');

SELECT throws_ok(format('SELECT schedule_create(%L, %L, %s)', 'bad', '@daily', arguments), code, message)
FROM (VALUES
  ($$ payload => '1' $$, '22004', 'queue must not be null, unless sql is given'),
  ($$ 'q', sql => 'SELECT' $$, '22023', 'queue does not apply to sql'),
  ($$ 'capstan.sql' $$, '22023', 'queue "capstan.sql" is for schedules with sql'),
  ($$ workflow => 'w', sql => 'SELECT' $$, '22023', 'sql and workflow cannot both be given'),
  ($$ 'q', workflow => 'w', name => 'n' $$, '22023', 'name does not apply to sql or a workflow'),
  ($$ 'q', run_as => 'postgres' $$, '22023', 'run_as needs sql'),
  ($$ 'q', metadata => '[]' $$, '22023', 'metadata must be a JSON object'),
  ($$ sql => 'VACUM' $$, '22023', 'sql is not valid: syntax error at or near "VACUM"'),
  ($$ sql => ' ; -- nothing' $$, '22023', 'sql must have a statement'),
  ($$ sql => 'COPY t FROM stdin' $$, '22023', 'sql has no client to copy from or to'),
  ($$ sql => 'SELECT', run_as => 'nobody at all' $$, 'QC004', 'role "nobody at all" does not exist'),
  ($$ sql => 'SELECT', run_as => 'pg_monitor' $$, 'QC007', 'role "pg_monitor" may not log in')
) AS refused (arguments, code, message);

SELECT * FROM finish();
ROLLBACK;
