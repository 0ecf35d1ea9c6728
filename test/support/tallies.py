"""Makes claims count a queue's few leases as they would count very many."""

# A tally outlives the leases that it was made for, so these are rolled back.
MAKE_TALLIES = """
DO $$ BEGIN
    PERFORM capstan.queue_configure('{queue}', concurrency => 9999, partition_concurrency => 9999,
                                    if_exists => 'replace');
    PERFORM capstan.queue_enqueue('{queue}', '1', priority => 1000, partition_key => key)
    FROM generate_series(1, 40), unnest('{{{partitions}}}'::text[]) AS key;
    PERFORM capstan.queue_claim('{queue}', 'tally', 35 * {count});
    PERFORM capstan.queue_claim('{queue}', 'tally', {count});
    RAISE no_data_found;
EXCEPTION WHEN no_data_found THEN
END $$"""

# A write that bypasses the library.
FORGET_TALLIES = "SELECT capstan.queue_enqueue('wipe', '1'); DELETE FROM capstan.entry WHERE queue = 'wipe'"


def make_tallies(queue, partitions):
    return MAKE_TALLIES.format(queue=queue, partitions=",".join(partitions), count=len(partitions))
