-- Creating and deleting handlers, and what stops one.
\ir ../helpers/queue.psql

CREATE SCHEMA "My App";
CREATE FUNCTION "My App".resize(payload jsonb) RETURNS jsonb RETURN payload;
CREATE FUNCTION public.refresh() RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION public.wants_text(text) RETURNS text RETURN $1;
CREATE FUNCTION public.many(jsonb) RETURNS SETOF jsonb LANGUAGE sql AS 'SELECT $1';
CREATE FUNCTION pg_temp.fleeting(jsonb) RETURNS jsonb RETURN $1;
CREATE PROCEDURE public.commits(jsonb) LANGUAGE sql AS '';

SELECT handler_create('images', '"My App".resize(jsonb)', 'resize', 4), handler_create('images', 'refresh');
SELECT results_eq($$ SELECT name COLLATE "default", function COLLATE "default", concurrency, state, running FROM handlers ORDER BY 1 $$,
  $$ VALUES ('resize', '"My App".resize(jsonb)', 4, 'idle', 0), (NULL, 'public.refresh()', 1, 'idle', 0) $$,
  'a signature or a bare name is stored with its schema');
SELECT handler_create('images', 'refresh()', 'resize');
SELECT is((SELECT function || concurrency FROM handlers WHERE name = 'resize'), 'public.refresh()1', 'creating it again replaces it');
SELECT throws_ok($$ SELECT queue_drop('images') $$, 'QC007', 'queue "images" is used by a handler');
SELECT is(ARRAY[handler_delete('images'), handler_delete('images')], '{t,f}', 'a delete says whether there was one');
SELECT is(ARRAY(SELECT name FROM handlers), '{resize}', 'and without a name leaves those that have one');
SELECT ok(current_job() IS NULL, 'outside a handler there is no current job');

SELECT throws_ok(format('SELECT handler_create(%L, %L)', 'q', signature), '22023', message)
FROM (VALUES
  ('missing(jsonb)', 'invalid function: function "missing(jsonb)" does not exist'),
  ('wants_text', 'function "wants_text" must take one jsonb argument or none'),
  ('many', 'function "many" must return one value or none'),
  ('pg_temp.fleeting', 'function "pg_temp.fleeting" is temporary'),
  ('commits', 'function "commits" is a procedure, which could commit apart from its job')
) AS refused (signature, message);
SELECT throws_ok($$ SELECT handler_create('q', 'refresh(); DROP TABLE t') $$, '22023');
SELECT throws_ok($$ SELECT handler_create('capstan.sql', 'refresh') $$, '22023');

CREATE ROLE handler_owner LOGIN;
CREATE ROLE handler_admin LOGIN;
SELECT grant_access('handler_admin', 'admin');
SELECT throws_ok($$ SELECT handler_create('q', 'refresh', run_as => 'handler_owner') $$, 'QC007',
  'role "handler_owner" has no worker access to queue "q"');
SELECT grant_access('handler_owner', 'worker');
SELECT throws_ok($$ SELECT handler_create('q', '"My App".resize', run_as => 'handler_owner') $$, 'QC007',
  'role "handler_owner" may not execute "My App".resize(jsonb)');
SELECT schedule_create('tidy', '@daily', sql => 'VACUUM', run_as => 'handler_owner');

SET ROLE handler_admin;
SELECT throws_ok($$ SELECT handler_create('q', 'refresh', run_as => 'handler_owner') $$, '42501',
  'permission denied to run SQL as role "handler_owner"');
SELECT throws_ok($$ SELECT schedule_update('tidy', sql => 'ANALYZE', run_as => 'handler_owner') $$, '42501');
SELECT schedule_update('tidy', cron => '@weekly');
SELECT is((SELECT run_as FROM schedules), 'handler_owner', 'a change of time leaves a schedule''s role');
SELECT schedule_update('tidy', sql => 'ANALYZE');
SELECT is((SELECT run_as FROM schedules), 'handler_admin', 'whoever changes its SQL becomes the role');
RESET ROLE;
GRANT handler_owner TO handler_admin;
SET ROLE handler_admin;
SELECT lives_ok($$ SELECT handler_create('q', 'refresh', run_as => 'handler_owner'), schedule_update('tidy', run_as => 'handler_owner') $$,
  'a member may name the role');
RESET ROLE;

CREATE FUNCTION pg_temp.reason_after(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  found text;
BEGIN
  EXECUTE change;
  SELECT reason INTO found FROM handlers WHERE queue = 'q' AND state = 'stopped';
  RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
  RETURN found;
END $$;
SELECT is(pg_temp.reason_after(change), reason, change) FROM (VALUES
  ('ALTER ROLE handler_owner RENAME TO renamed_owner', NULL),
  ('ALTER ROLE handler_owner NOLOGIN', 'role "handler_owner" may not log in'),
  (format('REVOKE CONNECT ON DATABASE %I FROM PUBLIC', current_database()), 'role "handler_owner" may not connect to the database'),
  ($$SELECT revoke_access('handler_owner')$$, 'role "handler_owner" has no worker access to queue "q"'),
  ($$SELECT revoke_access('handler_owner'), grant_access('handler_owner', 'worker', '{other}')$$,
   'role "handler_owner" has no worker access to queue "q"'),
  ($$SELECT revoke_access('handler_owner'), grant_access('handler_owner', 'worker', '{q}')$$, NULL),
  ('DROP FUNCTION refresh', 'function public.refresh() does not exist'),
  ($$SELECT queue_subscribe('q', 'g')$$, 'the queue has consumer groups, and the handler names none')
) AS changes (change, reason);

SELECT revoke_access('handler_owner');
DROP ROLE handler_owner;
CREATE ROLE handler_owner LOGIN;
SELECT grant_access('handler_owner', 'worker'), schedule_update('tidy', cron => '@daily');
SELECT is((SELECT reason FROM handlers WHERE queue = 'q'), 'role "handler_owner" has been dropped, or was missing at a restore',
  'a new role of the same name inherits no handler');
SELECT throws_ok($$ SELECT schedule_trigger('tidy') $$, 'QC007', 'role "handler_owner" has been dropped, or was missing at a restore');
SELECT is((SELECT ok FROM health() WHERE check_name = 'handlers'), false, 'a stopped handler is unhealthy');

SELECT * FROM finish();
ROLLBACK;
