# A batch finishes once, and only when no job is left or on its way. No step here waits.

setup {
    DO $$ BEGIN
        PERFORM capstan.batch_create('b', 'finish');
        PERFORM capstan.queue_enqueue_batch('q', ARRAY['1', '2']::jsonb[], batch => 'b');
        PERFORM capstan.queue_claim('q', 'a'), capstan.queue_claim('q', 'b');
    END $$;
}
teardown { DO $$ BEGIN PERFORM capstan.queue_drop('q'), capstan.batch_cancel('b'), capstan.batch_delete('b'), capstan.queue_drop('finish'); END $$; }

session a
setup { BEGIN; }
step a_ack { SELECT capstan.queue_ack(lease) FROM capstan.queue_leases('q', 'a'); }
step a_add { SELECT capstan.queue_enqueue('q', '3', batch => 'b') > 0 AS added; }
step a_redrive { SELECT capstan.queue_redrive('q'); }
step a_sweep { DO $$ BEGIN PERFORM capstan.sweep_expired(); END $$; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_ack { SELECT capstan.queue_ack(lease) FROM capstan.queue_leases('q', 'b'); }
step b_fail_all { SELECT count(capstan.queue_fail(lease)) FROM unnest(ARRAY['a', 'b']) AS w, capstan.queue_leases('q', w); }
step b_seal { SELECT capstan.batch_seal('b'); }
step b_cancel { SELECT capstan.batch_cancel('b'); }
step b_look {
    DO $$ BEGIN PERFORM capstan.sweep_expired(); END $$;
    SELECT total, unfinished, succeeded, failed, cancelled, (SELECT count(*) FROM capstan.jobs WHERE queue = 'finish') AS finishing
    FROM capstan.batches;
}

# The last two acks do not wait for each other, and count only if they commit.
permutation b_seal a_ack b_ack b_look a_commit b_look
permutation b_seal a_ack b_ack a_rollback b_look

# An open transaction that adds or redrives a job holds the batch open.
permutation a_add b_fail_all b_seal b_look a_commit b_look
permutation a_add b_fail_all b_seal b_look a_rollback b_look
permutation b_fail_all a_redrive b_seal b_look a_commit b_look

# A job that was on its way during a cancel is cancelled too.
permutation a_add b_cancel b_look a_commit b_look

# Of two sweeps, one finishes it.
permutation b_seal b_fail_all a_sweep b_look a_commit b_look
permutation b_seal b_fail_all a_sweep b_look a_rollback b_look
