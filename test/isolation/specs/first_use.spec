# A queue needs no set-up: its first producers do not wait for each other, and racing first settings both hold.

teardown { DO $$ BEGIN PERFORM capstan.queue_drop('new'); END $$; }

session a
setup { BEGIN; }
step a_enqueue { SELECT capstan.queue_enqueue('new', '"a"') > 0 AS enqueued; }
step a_configure { SELECT max_attempts, backoff_base FROM capstan.queue_configure('new', max_attempts => 7); }
step a_forward { SELECT dead_letter_queue FROM capstan.queue_configure('new', on_exhausted => 'forward', dead_letter_queue => 'old'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_enqueue { SELECT capstan.queue_enqueue('new', '"b"') > 0 AS enqueued; }
step b_configure { SELECT max_attempts, backoff_base FROM capstan.queue_configure('new', backoff_base => '9 s'); }
step b_forward { SELECT dead_letter_queue FROM capstan.queue_configure('old', on_exhausted => 'forward', dead_letter_queue => 'new'); }
step b_claim { SELECT payload, max_attempts FROM capstan.queue_claim('new', 'b', 9); }

permutation a_enqueue b_enqueue b_claim a_commit b_claim
permutation a_configure b_configure a_commit
permutation a_configure b_configure a_rollback

# New settings reach the jobs that are enqueued once they have committed.
permutation a_configure b_enqueue a_commit b_enqueue b_claim

# Two halves of a forwarding cycle cannot both get in.
permutation a_forward b_forward a_commit
