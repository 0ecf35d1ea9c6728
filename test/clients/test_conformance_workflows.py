"""The history that a worker of any language writes for a workflow."""

from datetime import timedelta

import pytest
from conformance import VALUES, new_key
from psycopg.types.json import Jsonb


def test_each_call_takes_one_position_under_the_agreed_name(served):
    flow = served.start("arithmetic", {"n": 1})
    served.send(flow, "bonus", 100)
    assert served.output(flow) == 104
    assert [step[:2] for step in served.steps(flow)] == list(
        enumerate("increment first capstan.start capstan.await second capstan.sleep capstan.recv third".split())
    )
    assert served.entries(flow) == ["first", "second", "third"]


def test_values_events_streams_messages_patches_and_jobs_are_recorded_alike(served):
    flow = new_key()
    served.start("tour", {"peer": flow}, workflow_id=flow)
    served.suspended_after(flow, 8)
    served.send(flow, "go", VALUES)
    assert served.output(flow) == [VALUES, "touring", VALUES]
    built_in = [f"capstan.{name}" for name in ("set_event", "write_stream", "close_stream", "send", "patch")]
    assert served.step_names(flow) == ["values", *built_in, "enqueue:double", "capstan.await_event", "capstan.recv"]
    job_id = served.steps(flow)[6][3]
    assert isinstance(job_id, str) and served.ended_job(int(job_id)).result == 2


@pytest.mark.parametrize("failures, output, tries", [(2, 3, 3), (9, "failure 4", 4)])
def test_a_step_is_tried_again_and_a_replay_gets_its_last_outcome(served, failures, output, tries):
    flow = served.start("flaky", {"failures": failures, "attempts": 4, "backoff": 0.01})
    served.suspended_after(flow, 1)
    served.send(flow, "go")
    assert served.output(flow) == output
    assert len(served.notes(flow)) == tries


def test_a_long_pause_gives_the_run_back_and_the_count_of_tries_goes_on(served):
    flow = served.start("flaky", {"failures": 9, "attempts": 3, "backoff": 3600})
    for tries in (1, 2):
        served.noted(flow, "try", tries)
        assert served.workflow_when(flow, "delayed").run_at > served.call("now") + timedelta(minutes=25)
        assert served.steps(flow) == [] and len(served.notes(flow)) == tries
        assert served.call("workflow_set_delay", flow, delay="0")
    served.send(flow, "go")
    assert served.output(flow) == "failure 3"


def test_an_error_of_any_text_is_recorded_and_can_be_caught(served):
    flow = served.start("garbled")
    assert served.output(flow) == "caught"
    error = served.steps(flow)[0][4]
    assert error["message"].startswith("a\ufffdb\ufffdxxx") and len(error["message"]) <= 8000


def test_a_steps_timeout_stops_it(served):
    assert served.output(served.start("slow_step")) == "TimeoutError"


def test_an_uncaught_step_error_becomes_the_workflows(served):
    flow = served.start("failing")
    error = served.workflow_when(flow, "failed").error
    assert (error["name"], error["message"]) == ("PermanentError", "boom") and error["stack"]
    assert error == served.steps(flow)[0][4]


DOUBLING = {"name": "doubling", "input": {"n": 2}, "queue": "default"}
FAILING = {"name": "failing", "input": {}, "queue": "default"}
UNSERVED = {**DOUBLING, "queue": "unserved"}


@pytest.mark.parametrize(
    "mode, children, output",
    [
        ("all", [DOUBLING, {**DOUBLING, "input": {"n": 3}}], [4, 6]),
        ("all", [DOUBLING, FAILING], {"failed": "boom"}),
        ("all_settled", [FAILING, DOUBLING], ["failed", "succeeded"]),
        ("first", [UNSERVED, DOUBLING], 4),
    ],
)
def test_children_are_awaited_at_one_position(served, mode, children, output):
    flow = served.start("family", {"mode": mode, "children": [{**child, "id": new_key()} for child in children]})
    assert served.output(flow) == output
    assert served.step_names(flow) == ["capstan.start", "capstan.start", "capstan.await"]


def test_a_receive_that_loses_a_race_takes_no_message(served):
    flow = served.start("racing", {"seconds": 0.05})
    served.suspended_after(flow, 2)
    assert [step[2] for step in served.steps(flow)] == ["abandoned", "ready"]
    served.send(flow, "a", "late")
    served.send(flow, "go")
    assert served.output(flow) == ["slept", "late"]


def test_the_winner_of_a_race_wins_every_replay(served):
    flow = served.start("racing", {"seconds": 3600})
    served.workflow_when(flow, "suspended")
    served.send(flow, "a", "early")
    served.suspended_after(flow, 1)
    served.send(flow, "a", "late")
    served.send(flow, "go")
    assert served.output(flow) == ["early", "late"]


def test_a_graceful_cancel_is_not_swallowed_by_the_loser_of_a_race(served):
    flow = served.start("racing", {"seconds": 3600})
    served.workflow_when(flow, "suspended")
    served.send(flow, "a", "early")
    served.suspended_after(flow, 1)
    served.call("workflow_cancel", [flow], graceful=True)
    served.workflow_when(flow, "cancelled")


def test_a_wait_that_times_out_can_be_caught(served):
    assert served.output(served.start("impatient")) == "timed out"


def test_a_graceful_cancel_takes_the_place_of_the_next_step_in_every_replay(served):
    flow = served.start("careful")
    served.noted(flow, "at the gate")
    served.call("workflow_cancel", [flow], graceful=True)
    served.open_gate(flow)
    served.suspended_after(flow, 3)
    served.send(flow, "go")
    served.workflow_when(flow, "cancelled")
    assert served.step_names(flow) == ["gate", "capstan.cancel", "undo", "capstan.recv"]
    assert served.entries(flow) == ["undo"]


def test_a_graceful_cancel_ends_a_wait(served):
    flow = served.start("careful")
    served.open_gate(flow)
    served.suspended_after(flow, 2)
    served.call("workflow_cancel", [flow], graceful=True)
    served.send(flow, "go")
    served.workflow_when(flow, "cancelled")
    assert served.entries(flow) == ["undo", "work"]


def test_a_retried_step_marks_where_its_stream_begins_again(served):
    flow = served.start("streaming")
    served.output(flow)
    entries = "SELECT value, replaces_from FROM capstan.workflow_read_stream(%s, 'words') WHERE NOT ended"
    assert served.conn.execute(entries, [flow]).fetchall() == [("a", None), ("b", None), ("a", 0), ("b", None)]
    assert served.step_names(flow) == ["talk"]


def test_continuing_empties_the_history(served):
    flow = served.start("counting", {"n": 2})
    assert served.output(flow) == "done"
    assert served.notes(flow) == ["round"] * 3 and served.step_names(flow) == ["count"]


def begun_by_older_code(served, name):
    begin = "SELECT workflow_id, lease FROM capstan.workflow_begin(%s, 'older code', input => '{}')"
    return served.row(begin, name)


def test_a_patch_is_false_for_a_workflow_that_has_passed_it(served):
    old, lease = begun_by_older_code(served, "patched")
    served.call("workflow_recv", lease, 0, topic="go")
    served.call("workflow_suspend", lease)
    new = served.start("patched")
    for flow in (old, new):
        served.send(flow, "go", 1)
    assert (served.output(old), served.output(new)) == ([False, 1], [True, 1])


def test_code_that_does_not_fit_the_history_gives_the_run_back_unseen(served):
    flow, lease = begun_by_older_code(served, "held")
    served.call("workflow_record_step", lease, 0, "renamed", output=Jsonb(1))
    served.call("queue_release", lease)
    served.until(lambda: served.workflow(flow).attempts >= 2, "a second claim")
    assert served.workflow(flow).status not in ("failed", "succeeded")
    assert served.notes(flow) == [] and served.step_names(flow) == ["renamed"]
    served.call("workflow_cancel", [flow])
