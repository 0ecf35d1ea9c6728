CREATE VIEW capstan.workers AS
SELECT name AS worker,
       CASE
           WHEN registered_at IS NULL THEN 'unregistered'
           WHEN token IS NOT NULL AND lapses_at >= (SELECT capstan.now()) THEN 'alive'
           ELSE 'lapsed'
       END AS state,
       queues, timeout, metadata, registered_at, last_seen
FROM capstan.worker AS w
WHERE capstan_private.shows('workers', (
    SELECT min(queue) FROM unnest(coalesce(nullif(w.queues, '{}'), w.reach)) AS queue
    WHERE capstan_private.shows('workers', queue)
    HAVING count(*) = cardinality(coalesce(nullif(w.queues, '{}'), w.reach))
));

COMMENT ON VIEW capstan.workers IS
    'Workers that have registered or been described. One that has been lapsed for seven days is forgotten.';
COMMENT ON COLUMN capstan.workers.worker IS 'The name under which the worker claims.';
COMMENT ON COLUMN capstan.workers.state IS 'alive, lapsed, or unregistered if an operator has only described it.';
COMMENT ON COLUMN capstan.workers.queues IS 'The queues that the worker said it serves.';
COMMENT ON COLUMN capstan.workers.timeout IS 'How long after last_seen the worker lapses.';
COMMENT ON COLUMN capstan.workers.metadata IS 'The latest description, from the worker or an operator.';
COMMENT ON COLUMN capstan.workers.registered_at IS 'When the present holder of the name registered.';
COMMENT ON COLUMN capstan.workers.last_seen IS 'The worker''s registration or latest heartbeat.';

INSERT INTO capstan.access_rule VALUES ('workers', 'monitor');

CREATE VIEW capstan_private.subscription AS
SELECT s.subname AS name
FROM pg_subscription AS s JOIN pg_subscription_rel AS r ON r.srsubid = s.oid
WHERE s.subenabled AND r.srrelid = 'capstan.entry'::regclass;
COMMENT ON VIEW capstan_private.subscription IS 'The subscriptions that bring this database its jobs. Private.';

