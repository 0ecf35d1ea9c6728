-- The log of a workflow's attempts.
BEGIN;
\ir ../helpers/workflow.psql
SELECT * FROM no_plan();
SELECT set_clock(0);

CREATE FUNCTION history(id text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(concat(attempt, ':', outcome, ':' || error::text), ' ') FROM workflow_attempts(id)
$$;

SELECT run('w'), workflow_retry(lease('w'), '{"code": 1}', '0'), claim('w'), set_clock(400), claim('w');
SELECT is(history('w'), '1:retried:{"code": 1} 2:lapsed 3:running', 'a workflow has attempts as a job has');
SELECT workflow_sleep(lease('w'), 0, '10 s'), workflow_suspend(lease('w')), set_clock(410), claim('w'), set_clock(411),
       workflow_complete(lease('w'), '1');
SELECT is(history('w'), '1:retried:{"code": 1} 2:lapsed 1:succeeded', 'they outlast its end, and a suspension is none');
SELECT is((worker, started_at, finished_at), ('w'::text, t(410), t(411)), 'the last has its times')
FROM workflow_attempts('w') WHERE outcome = 'succeeded';

SELECT workflow_start('flow', workflow_id => 'dies', queue => 'dies', max_attempts => 1), claim('dies'),
       workflow_retry(lease('dies'), '"boom"');
SELECT workflow_resume('{dies}');
SELECT claim('dies');
SELECT workflow_cancel('{dies}');
SELECT is(reason, 'cancelled', 'a runner can learn of a cancel') FROM queue_lost_leases(ARRAY[lease('dies')]);
SELECT workflow_resume('{dies}');
SELECT claim('dies'), workflow_fail(lease('dies'), '"fatal"');
SELECT is(history('dies'), '1:failed:"boom" 1:cancelled 1:failed:"fatal"', 'they survive a resume');

SELECT run('long'), workflow_retry(lease('long'), jsonb_build_object('trace', repeat('"', 20000)));
SELECT alike(error #>> '{}', '{"trace": "%', 'a long error becomes a string of its start') FROM workflow_attempts('long');
SELECT is(history('unknown'), NULL, 'an unknown workflow has none');

SELECT * FROM finish();
ROLLBACK;
