-- What the private tables' columns hold.
COMMENT ON SEQUENCE capstan.entry_id_seq IS 'The ids of jobs, and the internal ids of workflows. Private.';

COMMENT ON COLUMN capstan.entry.id IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.enqueued_at IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.run_at IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.claimed_at IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.lease_expires_at IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.expires_at IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.finished_at IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.priority IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.attempts IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.queue IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.worker IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.name IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.partition_key IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.dedup_key IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.last_error IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.result IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.metadata IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.payload IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.lease_duration IS 'Copied at enqueue. NULL is the built-in default.';
COMMENT ON COLUMN capstan.entry.backoff_base IS 'Copied at enqueue. NULL is the built-in default.';
COMMENT ON COLUMN capstan.entry.backoff_max IS 'Copied at enqueue. NULL is the built-in default.';
COMMENT ON COLUMN capstan.entry.dead_retention IS 'Copied at enqueue. NULL is the built-in default.';
COMMENT ON COLUMN capstan.entry.done_retention IS 'Copied at enqueue. NULL is the built-in default.';
COMMENT ON COLUMN capstan.entry.max_attempts IS 'Copied at enqueue. NULL is the built-in default.';
COMMENT ON COLUMN capstan.entry.lease_secret IS 'The random half of the current lease.';
COMMENT ON COLUMN capstan.entry.lapsed_at IS 'When a pending entry''s last lease lapsed, if it ended so.';
COMMENT ON COLUMN capstan.entry.debounce_until IS 'The latest that a debounced entry may be put off to.';
COMMENT ON COLUMN capstan.entry.claim_duration IS 'The lease duration that the current claim asked for.';
COMMENT ON COLUMN capstan.entry.state IS 'w: pending, r: processing, d: dead, f: done.';
COMMENT ON COLUMN capstan.entry.key_released IS 'Set once another entry has taken over the deduplication key.';
COMMENT ON COLUMN capstan.entry.consumer_group IS 'Empty for none.';
COMMENT ON COLUMN capstan.entry.place IS 'Index key: its lane by state, in claim, deadline or finishing order.';
COMMENT ON COLUMN capstan.entry.partition_place IS 'Index key: claim order within its partition, while pending.';
COMMENT ON COLUMN capstan.entry.turn_place IS 'Index key: its place in line, while it is live or holds the line.';
COMMENT ON COLUMN capstan.entry.timer_place IS 'Index key: its expiry, or the end of its retention.';
COMMENT ON COLUMN capstan.entry.lapse_place IS 'Index key: lapsed_at.';
COMMENT ON COLUMN capstan.entry.key_place IS 'Index key: the deduplication key, while it holds it.';
COMMENT ON COLUMN capstan.entry.workflow_id IS 'The workflow that this entry runs. NULL for a job.';
COMMENT ON COLUMN capstan.entry.app IS 'The workflow''s app.';
COMMENT ON COLUMN capstan.entry.app_version IS 'The version that the workflow is pinned to.';
COMMENT ON COLUMN capstan.entry.replaced IS 'Set if a newer job replaced it while it ran. That run is its last.';
COMMENT ON COLUMN capstan.entry.cancelled IS 'Whether a dead job was cancelled. Where it is NULL, last_error tells.';
COMMENT ON COLUMN capstan.entry.holds_line IS 'Set while a dead entry holds its partition''s line.';
COMMENT ON COLUMN capstan.entry.timeout IS 'Copied at enqueue. NULL is none.';
COMMENT ON COLUMN capstan.entry.order_key IS 'NULL where it is the partition key.';
COMMENT ON COLUMN capstan.entry.line_place IS 'Index key: its turn in the line that its order key names.';
COMMENT ON COLUMN capstan.entry.batch IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.batch_id IS 'The batch that counts it. NULL if it was redriven after that had finished.';
COMMENT ON COLUMN capstan.entry.batch_place IS 'Index key: its batch''s name, and its id.';
COMMENT ON COLUMN capstan.entry.waiting IS 'Set until every job that it depends on has succeeded.';
COMMENT ON COLUMN capstan.entry.has_dependents IS 'Set some time after another job has come to depend on it.';
COMMENT ON COLUMN capstan.entry.progress IS 'As in the view jobs.';
COMMENT ON COLUMN capstan.entry.attempt_log IS 'The attempts that ended without success.';

COMMENT ON COLUMN capstan.dependency.parent IS 'The job that must succeed.';
COMMENT ON COLUMN capstan.dependency.child IS 'The job that waits for it.';

COMMENT ON COLUMN capstan.partition_pause.queue IS 'The queue.';
COMMENT ON COLUMN capstan.partition_pause.partition_key IS 'The partition.';
COMMENT ON COLUMN capstan.partition_pause.paused_until IS 'When the pause ends.';

COMMENT ON COLUMN capstan.key_hold.place IS 'Index key: the queue, the key, the hold''s end and the job''s id.';
COMMENT ON COLUMN capstan.key_hold.timer_place IS 'Index key: the hold''s end.';
COMMENT ON COLUMN capstan.key_hold.dedup_key IS 'The key.';

COMMENT ON COLUMN capstan.rate_ledger.place IS 'Index key: the queue group, the partition, the time and a running total.';
COMMENT ON COLUMN capstan.rate_ledger.timer_place IS 'Index key: when the row leaves its window.';
COMMENT ON COLUMN capstan.rate_ledger.claims IS 'How many entries the claim took.';


COMMENT ON COLUMN capstan.job_review.id IS 'The job.';
COMMENT ON COLUMN capstan.job_review.first_child IS 'The first of its dependents to look at.';
COMMENT ON COLUMN capstan.job_review.last_child IS 'The last of them.';
COMMENT ON COLUMN capstan.job_review.tries IS 'How often it has been put off.';
COMMENT ON COLUMN capstan.job_review.cause IS 'As in src/queue/store/reviews.hpp.';
COMMENT ON COLUMN capstan.job_review.place IS 'Index key: when it is due.';

COMMENT ON COLUMN capstan.tombstone.id IS 'The job.';
COMMENT ON COLUMN capstan.tombstone.lease_secret IS 'That of the lease which it had, or else any number.';
COMMENT ON COLUMN capstan.tombstone.cancelled IS 'Whether it was cancelled, purged or replaced. Otherwise it failed.';
COMMENT ON COLUMN capstan.tombstone.is_horizon IS 'Set on the highest id that is past its week. What is missing up to there is unknown.';
COMMENT ON COLUMN capstan.tombstone.queue IS 'Its queue.';
COMMENT ON COLUMN capstan.tombstone.consumer_group IS 'Empty for none.';
COMMENT ON COLUMN capstan.tombstone.attempt_outcome IS 'How the attempt under that lease ended.';
COMMENT ON COLUMN capstan.tombstone.timer_place IS 'Index key: the end of its week.';
COMMENT ON COLUMN capstan.tombstone.error IS 'Why it did not succeed.';
COMMENT ON COLUMN capstan.tombstone.void_from IS 'If set, the row is of no job: the ids from here up to id are not known to have been committed.';

COMMENT ON COLUMN capstan.id_checkpoint.only_row IS 'Always true, so that there is one row at most.';
COMMENT ON COLUMN capstan.id_checkpoint.id IS 'Every id up to this one was committed, or has a tombstone.';

COMMENT ON COLUMN capstan.batch.batch_id IS 'Tells it from an earlier batch of the same name.';
COMMENT ON COLUMN capstan.batch.created_at IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.total IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch.succeeded IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch.failed IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch.cancelled IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch.retention IS 'How long it is kept once it has finished.';
COMMENT ON COLUMN capstan.batch.sealed_at IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.cancelled_at IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.finished_at IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.finish_job_id IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.batch IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.finish_queue IS 'As in the view batches.';
COMMENT ON COLUMN capstan.batch.finish_name IS 'The name of the finishing job.';
COMMENT ON COLUMN capstan.batch.timer_place IS 'Index key: the end of its retention.';
COMMENT ON COLUMN capstan.batch.finish_payload IS 'The payload of the finishing job.';

COMMENT ON COLUMN capstan.batch_change.batch_id IS 'The batch.';
COMMENT ON COLUMN capstan.batch_change.total IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch_change.succeeded IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch_change.failed IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch_change.cancelled IS 'A part of that count in the view batches.';
COMMENT ON COLUMN capstan.batch_change.place IS 'Index key: when it was written.';
COMMENT ON COLUMN capstan.batch.reach IS 'The queue patterns of the role that created it. It belongs to all of those queues.';
