-- What the private tables' columns hold.
COMMENT ON COLUMN capstan.workflow.workflow_id IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.name IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.queue IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.input IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.output IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.error IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.app IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.app_version IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.parent_id IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.forked_from IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.schedule IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.dedup_key IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.attributes IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.metadata IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.created_at IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.started_at IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.deadline IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.finished_at IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.priority IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.order_key IS 'NULL where it is the partition key.';
COMMENT ON COLUMN capstan.workflow.claimed_at IS 'Once it has settled, when it was last claimed.';
COMMENT ON COLUMN capstan.workflow.attempt_log IS 'Once it has settled, the attempts that ended without success.';
COMMENT ON COLUMN capstan.workflow.partition_key IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.max_attempts IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.cancel_reason IS 'As in the view workflows.';
COMMENT ON COLUMN capstan.workflow.id IS
    'The id of its queue entry, kept for life. All else hangs on it, so a reused workflow_id inherits nothing.';
COMMENT ON COLUMN capstan.workflow.state IS 'active, or how it settled.';
COMMENT ON COLUMN capstan.workflow.round IS 'How often it has continued.';
COMMENT ON COLUMN capstan.workflow.suspended IS 'Set from a suspend until it is woken or claimed.';
COMMENT ON COLUMN capstan.workflow.has_waited IS 'Until this is set, a step need not look for a wait at its position.';
COMMENT ON COLUMN capstan.workflow.timeout IS
    'What the next claim turns into a deadline, unless there is an earlier one.';
COMMENT ON COLUMN capstan.workflow.graceful_timeout IS 'Whether the deadline is a graceful cancel.';
COMMENT ON COLUMN capstan.workflow.cancel_delivered IS 'Whether the history holds the graceful cancel.';
COMMENT ON COLUMN capstan.workflow.place IS 'Index key: its deadline while active, finished_at afterwards, under its parent while that needs it.';
COMMENT ON COLUMN capstan.workflow.request_id IS 'The request that created it, whose repeats are not refused.';
COMMENT ON COLUMN capstan.workflow.first_lease IS 'What workflow_begin answered to that request.';
COMMENT ON COLUMN capstan.workflow.parent IS 'The parent''s internal id.';
COMMENT ON COLUMN capstan.workflow.parent_round IS 'The parent''s round when it started this child.';
COMMENT ON COLUMN capstan.workflow.parent_topic IS 'The topic on which its parent is to get its outcome, until that is sent.';
COMMENT ON COLUMN capstan.workflow.parent_step IS 'The parent''s step that started it.';
COMMENT ON COLUMN capstan.workflow.fork_source IS 'The internal id of the workflow that it is a fork of.';
COMMENT ON COLUMN capstan.workflow.attempts IS 'Copied from the entry when it settles.';
COMMENT ON COLUMN capstan.workflow.worker IS 'Copied from the entry when it settles.';

COMMENT ON COLUMN capstan.workflow_step.workflow IS 'The workflow''s internal id.';
COMMENT ON COLUMN capstan.workflow_step.step_id IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.step_name IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.output IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.error IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.child_id IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.started_at IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.finished_at IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.status IS 'As in the view workflow_steps.';
COMMENT ON COLUMN capstan.workflow_step.ordinal IS 'Rises in the order recorded.';
COMMENT ON COLUMN capstan.workflow_step.requested_name IS 'The name of the child that the step asked for.';
COMMENT ON COLUMN capstan.workflow_step.requested_id IS
    'The child id that it asked for, where deduplication or a fork gave it another.';

COMMENT ON COLUMN capstan.workflow_open_wait.workflow IS 'The workflow''s internal id.';
COMMENT ON COLUMN capstan.workflow_open_wait.step_id IS 'The wait''s position.';
COMMENT ON COLUMN capstan.workflow_open_wait.step_name IS 'Which kind of wait it is.';
COMMENT ON COLUMN capstan.workflow_open_wait.started_at IS 'Its first call.';
COMMENT ON COLUMN capstan.workflow_open_wait.ends_at IS 'When it ends by itself, or infinity.';
COMMENT ON COLUMN capstan.workflow_open_wait.subject IS 'The topic or the event''s key. Empty for none.';
COMMENT ON COLUMN capstan.workflow_open_wait.target_ids IS
    'The workflows that it waits for, or the one whose event it does.';
COMMENT ON COLUMN capstan.workflow_open_wait.targets IS 'The internal ids of the workflows that it waits for.';
COMMENT ON COLUMN capstan.workflow_open_wait.any_target IS 'Whether one of them is enough.';

COMMENT ON COLUMN capstan.workflow_watch.workflow IS 'The watcher''s internal id.';
COMMENT ON COLUMN capstan.workflow_watch.signal IS 'A hash of what it watches. A collision costs one needless look.';
COMMENT ON COLUMN capstan.workflow_watch.queue IS 'The watcher''s queue, whose claims will wake it.';

COMMENT ON COLUMN capstan.workflow_wake.workflow IS 'The workflow''s internal id.';
COMMENT ON COLUMN capstan.workflow_wake.place IS 'Index key: the workflow''s queue, and when the row was left.';
COMMENT ON COLUMN capstan.workflow_wake.settled IS 'The internal id of the workflow whose end left the row, if one did.';

COMMENT ON COLUMN capstan.workflow_message.workflow IS 'The destination''s internal id.';
COMMENT ON COLUMN capstan.workflow_message.message IS 'As in the view workflow_messages.';
COMMENT ON COLUMN capstan.workflow_message.idempotency_key IS 'As in the view workflow_messages.';
COMMENT ON COLUMN capstan.workflow_message.sent_at IS 'As in the view workflow_messages.';
COMMENT ON COLUMN capstan.workflow_message.consumed_at IS 'As in the view workflow_messages.';
COMMENT ON COLUMN capstan.workflow_message.consumed_step IS 'As in the view workflow_messages.';
COMMENT ON COLUMN capstan.workflow_message.ordinal IS 'Rises in the order sent.';
COMMENT ON COLUMN capstan.workflow_message.topic IS 'Empty for none.';
COMMENT ON COLUMN capstan.workflow_message.consumed_round IS 'The round that received it, or -1 while it is unread.';
COMMENT ON COLUMN capstan.workflow_message.unread_place IS
    'Index key: the destination, topic and ordinal, while unread.';

COMMENT ON COLUMN capstan.workflow_event.workflow IS 'The workflow''s internal id.';
COMMENT ON COLUMN capstan.workflow_event.key IS 'As in the view workflow_events.';
COMMENT ON COLUMN capstan.workflow_event.value IS 'As in the view workflow_events.';
COMMENT ON COLUMN capstan.workflow_event.step_id IS 'As in the view workflow_events.';
COMMENT ON COLUMN capstan.workflow_event.set_at IS 'As in the view workflow_events.';
COMMENT ON COLUMN capstan.workflow_event.ordinal IS 'Rises in the order set.';
COMMENT ON COLUMN capstan.workflow_event.round IS
    'The round that set it. In a fork, -1 for the source''s earlier ones.';

COMMENT ON COLUMN capstan.workflow_stream_entry.workflow IS 'The workflow''s internal id.';
COMMENT ON COLUMN capstan.workflow_stream_entry.key IS 'As in the view workflow_streams.';
COMMENT ON COLUMN capstan.workflow_stream_entry.stream_offset IS 'As in the view workflow_streams.';
COMMENT ON COLUMN capstan.workflow_stream_entry.value IS 'As in the view workflow_streams.';
COMMENT ON COLUMN capstan.workflow_stream_entry.step_id IS 'As in the view workflow_streams.';
COMMENT ON COLUMN capstan.workflow_stream_entry.written_at IS 'As in the view workflow_streams.';
COMMENT ON COLUMN capstan.workflow_stream_entry.replaces_from IS 'As in the view workflow_streams.';
COMMENT ON COLUMN capstan.workflow_stream_entry.writer IS 'The secret of the lease that it was written under, if known.';
COMMENT ON COLUMN capstan.workflow_stream_entry.write_number IS 'As given to workflow_write_stream.';
COMMENT ON COLUMN capstan.workflow_stream_entry.round IS
    'The round that wrote it. In a fork, -1 for the source''s earlier ones.';

COMMENT ON COLUMN capstan.app_release.app_version IS 'As in the view app_versions.';
COMMENT ON COLUMN capstan.app_release.registered_at IS 'As in the view app_versions.';
COMMENT ON COLUMN capstan.app_release.promoted_at IS 'As in the view app_versions.';
COMMENT ON COLUMN capstan.app_release.app IS 'Empty for none.';
COMMENT ON COLUMN capstan.app_release.ordinal IS 'An app''s highest is its latest version.';
