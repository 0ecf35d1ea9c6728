"""Filling queues with partitions, and what a claim from them costs."""

from support.queries import buffers


def fill(conn, queue, count, partition, options=""):
    """Adds jobs numbered n, each in the partition that the SQL expression gives."""
    conn.execute(
        f"""SELECT count(*) FROM (
                SELECT capstan.queue_enqueue_batch('{queue}', array_agg('1'::jsonb),
                                                   partition_keys => array_agg(({partition})::text) {options})
                FROM generate_series(0, {count} - 1) AS n GROUP BY n / 50000) AS batches"""
    )


def configure(conn, queue, settings):
    conn.execute(f"SELECT capstan.queue_configure('{queue}', {settings})")


def claim(conn, queue, count=1):
    return [key for key, in conn.execute("SELECT partition_key FROM capstan.queue_claim(%s, 'w', %s)", [queue, count])]


def cycle_cost(conn, queue, cycles=20):
    """The mean cost of a claim and its ack. The first is left out: it may read each partition once."""
    cycle = f"SELECT capstan.queue_ack(lease) FROM capstan.queue_claim('{queue}', 'w')"
    conn.execute(cycle)
    return sum(buffers(conn, cycle, rows=1) for _ in range(cycles)) / cycles
