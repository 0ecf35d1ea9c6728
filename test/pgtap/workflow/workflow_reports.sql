-- Children that send their outcome to their parent.
BEGIN;
\ir ../helpers/workflow.psql
SELECT * FROM no_plan();

CREATE FUNCTION report(step integer) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', status, value ->> 'workflow_id', value ->> 'status', value ->> 'output')
    FROM workflow_recv(lease('p'), step, 'done')
$$;

CALL given($$run('p')$$,
    $$workflow_start('flow', NULL, 'c' || n, 'kids', max_attempts => 1, parent_lease => lease('p'), step_id => n,
                     parent_topic => 'done') FROM generate_series(1, 4) AS n$$,
    $$claim('kids')$$);
SELECT is(report(10), 'pending', 'a child that runs has sent nothing');
CALL given($$workflow_suspend(lease('p'))$$, $$workflow_complete(lease('c2'), '7')$$);
SELECT is(claim('p'), '{p}', 'a child''s end wakes the parent');
SELECT is(report(10), 'ready c2 succeeded 7', 'with its outcome');

CALL given($$workflow_delete('{c4}')$$, $$workflow_cancel('{c3}')$$, $$workflow_retry(lease('c1'))$$);
SELECT is(ARRAY[report(11), report(12), report(13)], ARRAY['ready c4 deleted', 'ready c3 cancelled', 'ready c1 dead'],
    'every way of ending is reported, in order');
CALL given($$workflow_resume('{c1}')$$, $$claim('kids')$$, $$workflow_complete(lease('c1'))$$, $$workflow_delete('{c2}')$$);
SELECT is(report(14), 'pending', 'and each child only once');

CALL given($$workflow_cancel('{p}')$$, $$workflow_rewind('p', 10)$$, $$claim('p')$$);
SELECT is(report(10), 'ready c2 succeeded 7', 'a parent that is rewound gets the reports again');

SELECT refuses($$workflow_start('flow', parent_topic => 'done')$$, '22023', 'a topic needs a parent');
SELECT refuses($$workflow_start('flow', NULL, 'c1', parent_lease => lease('p'), step_id => 20, parent_topic => 'done')$$,
    'QC007', 'a workflow that exists already would not report');

SELECT * FROM finish();
ROLLBACK;
