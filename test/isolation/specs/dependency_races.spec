# A dependent runs exactly if its parents succeed, whoever commits first. No step here waits.

setup {
    CREATE TABLE parent AS SELECT capstan.queue_enqueue('q', to_jsonb(name)) AS id, name FROM unnest(ARRAY['a', 'b']) AS name;
    DO $$ BEGIN PERFORM capstan.queue_claim('q', 'a'), capstan.queue_claim('q', 'b'); END $$;
}
teardown { DROP TABLE parent; DO $$ BEGIN PERFORM capstan.queue_drop('q'), capstan.queue_drop('next'); END $$; }

session a
setup { BEGIN; }
step a_ack { SELECT capstan.queue_ack(lease) FROM capstan.queue_leases('q', 'a'); }
step a_cancel { SELECT capstan.queue_cancel(id) FROM parent WHERE name = 'a'; }
step a_depend_on_b { SELECT capstan.queue_enqueue('next', '0', depends_on => ARRAY[id]) > 0 AS added FROM parent WHERE name = 'b'; }
step a_hold_child { SELECT capstan.queue_update(id, priority => 1) FROM capstan.jobs WHERE queue = 'next'; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_ack { SELECT capstan.queue_ack(lease) FROM capstan.queue_leases('q', 'b'); }
step b_cancel { SELECT capstan.queue_cancel(id) FROM parent WHERE name = 'b'; }
step b_depend_on_both { SELECT capstan.queue_enqueue('next', '0', depends_on => array_agg(id)) > 0 AS added FROM parent; }
step b_look {
    DO $$ BEGIN PERFORM capstan.sweep_expired(); END $$;
    SELECT state, waiting_for IS NOT NULL AS waits, (SELECT count(*) FROM capstan.queue_peek('next')) AS due
    FROM capstan.jobs WHERE queue = 'next';
}

# The parent ends while the dependent has not been committed.
permutation a_depend_on_b b_ack b_look a_commit b_look
permutation a_depend_on_b b_cancel b_look a_commit b_look

# The dependent comes while the parent's ending has not been committed.
permutation a_ack b_ack b_depend_on_both b_look a_commit b_look
permutation a_ack b_ack b_depend_on_both b_look a_rollback b_look
permutation a_cancel b_depend_on_both b_look a_commit b_look

# The last two parents are acked together.
permutation b_depend_on_both a_ack b_ack b_look a_commit b_look
permutation b_depend_on_both a_ack b_ack b_look a_rollback b_look

# Somebody holds the dependent when it is to be doomed.
permutation b_depend_on_both a_hold_child b_cancel b_look a_commit b_look
