-- Tests of a job: its delay, its retries and its expiry. Two weeks pass in a few milliseconds.
\ir setup.psql
SELECT plan(6);

SELECT sign_up('ann@example.com'), sign_up('bob@example.com');
SELECT is_empty($$ SELECT * FROM capstan.queue_peek('reminders') $$, 'nobody is reminded on the day they sign up');

CALL advance_clock('7 days');
SELECT id, lease, payload FROM capstan.queue_claim('reminders', 'test') \gset ann_
SELECT is(:'ann_payload'::jsonb ->> 'to', 'ann@example.com', 'the reminder is due after a week');

-- Play a worker whose mail server is down.
SELECT capstan.queue_retry(:'ann_lease', 'connection refused');
SELECT ok(run_at - capstan.now() BETWEEN '30 minutes' AND '1 hour', 'a failed reminder is tried again within the hour')
FROM capstan.queue_get(:ann_id);

CALL advance_clock('1 hour');
SELECT id FROM capstan.queue_peek('reminders') \gset bob_
SELECT capstan.queue_retry(lease, 'connection refused') FROM capstan.queue_claim('reminders', 'test', max_jobs => 2);
SELECT is(state, 'dead', 'a second failure is the last') FROM capstan.queue_get(:ann_id);
SELECT is(state, 'pending', 'a first one is not') FROM capstan.queue_get(:bob_id);

-- The background worker cannot see this transaction or its clock, so the test sweeps for itself.
CALL advance_clock('7 days');
SELECT capstan.sweep_expired('reminders');
SELECT is(last_error, 'expired', 'nobody is reminded once the trial is over') FROM capstan.queue_get(:bob_id);

SELECT * FROM finish();
ROLLBACK;
