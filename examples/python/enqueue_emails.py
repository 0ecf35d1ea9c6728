"""Enqueues one job for each address on the command line, and prints their ids."""

import sys

import psycopg
from send_emails import send_email

# The jobs commit with whatever else this transaction writes, or not at all.
with psycopg.connect() as conn:
    for job in send_email.using(connection=conn).enqueue_many({"to": to} for to in sys.argv[1:]):
        print(job.id)
