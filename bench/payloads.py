"""Payloads of a given size that do not compress."""

import base64
import functools
import json
import random


@functools.cache
def payload(size: int) -> str:
    frame = {"user": 48151623, "template": "welcome", "body": ""}
    length = size - len(json.dumps(frame))
    body = base64.b64encode(random.Random(size).randbytes(length)).decode()[:length]
    return json.dumps({**frame, "body": body})


def parameter(size: int, batch: int) -> str:
    """What a client sends: one payload, or for a batch an array of them."""
    if batch == 1:
        return payload(size)
    return "{" + ",".join([json.dumps(payload(size))] * batch) + "}"
