"""Waiting for something that another process brings about."""

import time


def eventually(probe, what, seconds=60):
    """Return the first true result of `probe`, or fail naming `what`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def value(conn, query, *params):
    return conn.execute(query, params or None).fetchone()[0]
