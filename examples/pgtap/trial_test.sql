-- Tests of a workflow that waits for a message with a timeout.
\ir setup.psql
SELECT plan(4);

SELECT sign_up('ann@example.com'), sign_up('bob@example.com');
CALL run_trials();
SELECT is(status, 'suspended', 'a trial holds no worker while it waits')
FROM capstan.workflows WHERE workflow_id = 'trial:ann@example.com';

CALL advance_clock('13 days 23:59:59');
SELECT pay('ann@example.com');
CALL run_trials();
SELECT is(array_agg(plan ORDER BY email), '{paid,trial}', 'a payment in the last second counts') FROM account;

CALL advance_clock('1 second');
CALL run_trials();
SELECT is(array_agg(plan ORDER BY email), '{paid,ended}', 'an unpaid trial ends after 14 days') FROM account;
SELECT is(status, 'succeeded', 'and so does its workflow') FROM capstan.workflow_result('trial:bob@example.com');

SELECT * FROM finish();
ROLLBACK;
