"""Enqueues one job for each address on the command line, and prints their ids."""

import sys

import psycopg
from psycopg.types.json import Jsonb

# The jobs commit with whatever else this transaction writes, or not at all.
with psycopg.connect() as conn:
    payloads = [Jsonb({"to": to}) for to in sys.argv[1:]]
    enqueue = "SELECT capstan.queue_enqueue_batch('emails', %s)"
    for (job_id,) in conn.execute(enqueue, [payloads]):
        print(job_id)
