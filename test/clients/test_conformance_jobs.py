"""What a worker of any language does with a job."""

from datetime import timedelta

import pytest
from conformance import VALUES, new_key

NEARLY_AN_HOUR = timedelta(minutes=50)


def steered(served, how, **options):
    return served.enqueue("steer", {"key": new_key(), "how": how}, **options)


def put_off(served, job_id):
    return served.job_when(job_id, lambda job: job.state == "pending" and job.due_in > NEARLY_AN_HOUR, "a long delay")


def test_a_result_is_stored(served):
    job = served.ended_job(served.enqueue("double", {"n": 21}))
    assert (job.state, job.result, job.attempts) == ("done", 42, 1)


def test_a_worker_registers_itself(served):
    worker = served.row("SELECT * FROM capstan.workers")
    assert worker.queues == ["default"] and worker.metadata["sdk"] == served.language
    assert worker.worker.startswith(f"{worker.metadata['host']}-{worker.metadata['pid']}-")


def test_what_json_would_change_is_tagged(served):
    assert served.ended_job(served.enqueue("values", {})).result == VALUES


@pytest.mark.parametrize(
    "value",
    [
        VALUES,
        [0.1, -7, 2**53 - 1, True, None, {}, []],
        "é😀\"\\\n'; --",
        {"__proto__": {"a": 1}},
        "1234567890123456789",
    ],
    ids=["tags", "plain", "text", "prototype", "digits"],
)
def test_a_value_comes_back_as_it_went(served, value):
    assert served.ended_job(served.enqueue("echo", {"value": value})).result == value


def test_a_long_integer_from_sql_keeps_its_digits(served):
    assert served.ended_job(served.enqueue("echo", {"value": 2**53 + 1})).result == VALUES["big"]


@pytest.mark.parametrize(
    "name, payload, start, mention",
    [("unstorable", {}, "EncodingError: ", "ratio"), ("double", {"n": "many"}, "ValidationError: ", "n")],
)
def test_a_refused_payload_or_result_is_dead_at_once(served, name, payload, start, mention):
    job = served.ended_job(served.enqueue(name, payload))
    assert (job.state, job.attempts) == ("dead", 1)
    assert job.last_error.startswith(start) and mention in job.last_error.splitlines()[0].removeprefix(start)


def test_an_error_is_retried(served):
    assert served.ended_job(steered(served, "error")).result == 2


def test_a_permanent_error_is_not_retried_and_keeps_its_stack(served):
    job = served.ended_job(steered(served, "permanent"))
    summary, *stack = job.last_error.splitlines()
    assert (job.state, job.attempts, summary) == ("dead", 1, "PermanentError: boom") and stack


def test_an_error_of_any_text_is_stored(served):
    job = served.ended_job(steered(served, "garbled"))
    assert job.attempts == 1 and job.last_error.startswith("PermanentError: a\ufffdb\ufffdxxx")


@pytest.mark.parametrize("how, attempts", [("retry_after", 1), ("snooze", 0), ("rate_limited", 0)])
def test_a_handler_chooses_its_delay_and_whether_the_attempt_is_spent(served, how, attempts):
    assert put_off(served, steered(served, how)).attempts == attempts


def test_a_rate_limit_pauses_only_its_partition(served):
    put_off(served, steered(served, "rate_limited", partition_key="limited"))
    held = served.enqueue("double", {"n": 1}, partition_key="limited")
    assert served.ended_job(served.enqueue("double", {"n": 1}, partition_key="other")).result == 2
    assert (served.job(held).state, served.job(held).attempts) == ("pending", 0)


@pytest.mark.parametrize("fail, state, entries", [(False, "done", ["job"]), (True, "dead", [])])
def test_a_handlers_writes_commit_with_its_ack_or_not_at_all(served, fail, state, entries):
    key = new_key()
    assert served.ended_job(served.enqueue("booked", {"key": key, "fail": fail})).state == state
    assert served.entries(key) == entries


def test_a_long_job_keeps_its_own_lease_duration_and_renews_it(served):
    key = new_key()
    job_id = served.enqueue("gated", {"key": key}, lease_duration="4 seconds")
    served.noted(key, "at the gate")
    first = served.job(job_id)
    renewed = served.job_when(job_id, lambda job: job.lease_expires_at > first.lease_expires_at, "a renewal")
    assert renewed.lease_expires_at - served.value("SELECT capstan.now()") <= timedelta(seconds=4)
    served.open_gate(key)
    job = served.ended_job(job_id)
    assert (job.result, job.attempts) == ("passed", 1)


def test_a_timeout_reaches_the_handler_and_spends_the_attempt(served):
    key = new_key()
    job_id = served.enqueue("stoppable", {"key": key}, timeout="1500 ms", max_attempts=1)
    served.noted(key, "timeout")
    served.until(lambda: served.call("sweep_expired") >= 0 and served.job(job_id).state == "dead", "the job to die")


def test_progress_is_stored_and_a_cancel_reaches_the_handler(served):
    key = new_key()
    job_id = served.enqueue("stoppable", {"key": key})
    served.noted(key, "started")
    served.job_when(job_id, lambda job: job.progress == {"done": 1}, "the progress")
    served.call("queue_cancel", job_id)
    served.noted(key, "cancelled")


def test_a_lost_lease_reaches_the_handler(served):
    key = new_key()
    served.enqueue("stoppable", {"key": key}, max_attempts=1)
    served.noted(key, "started")
    served.value("SELECT capstan.worker_recover(ARRAY(SELECT worker FROM capstan.workers))")
    served.noted(key, "lease_lost")
