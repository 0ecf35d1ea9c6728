-- What the private tables' columns hold.
COMMENT ON COLUMN capstan.activation.database IS 'The database that was marked. A copy of it has another OID.';

COMMENT ON COLUMN capstan.worker.name IS 'The worker''s name.';
COMMENT ON COLUMN capstan.worker.registered_at IS 'As in the view workers.';
COMMENT ON COLUMN capstan.worker.last_seen IS 'As in the view workers.';
COMMENT ON COLUMN capstan.worker.timeout IS 'As in the view workers.';
COMMENT ON COLUMN capstan.worker.queues IS 'As in the view workers.';
COMMENT ON COLUMN capstan.worker.metadata IS 'As in the view workers.';
COMMENT ON COLUMN capstan.worker.token IS
    'What heartbeats quote. NULL before registration, and once the leases of a lapsed worker have been ended.';
COMMENT ON COLUMN capstan.worker.lapses_at IS 'The last instant at which it is alive.';
COMMENT ON COLUMN capstan.worker.reach IS
    'The queue patterns of the role that registered or first described it, or NULL for all. Its lapse ends no other lease.';
