"""Work that one language starts, another runs or finishes."""

import pytest
from conformance import CROSSINGS, PAIRS, VALUES, new_key


@pytest.mark.parametrize("caller, runner", PAIRS)
def test_a_client_starts_and_follows_work_by_name(stage, caller, runner):
    client = stage.client(caller)
    stage.worker(runner)
    value = {"text": "é😀", "list": [1, 2.5, None]}
    assert client("job_result", id=client("enqueue", name="echo", payload={"value": value})) == value
    dead = client("enqueue", name="steer", payload={"key": new_key(), "how": "permanent"})
    assert client("job_result", id=dead) == {"error": "JobError"}

    assert [client("start", name="arithmetic", input={"n": n}, id="sum") for n in (1, 2)] == ["sum", "sum"]
    client("send", id="sum", topic="bonus", message=100)
    assert client("workflow_result", id="sum") == 104
    assert client("start", name="doubling", input={"n": 1}, id="sum") == {"error": "InUseError"}
    client("start", name="failing", input={}, id="doomed")
    assert client("workflow_result", id="doomed") == {"error": "WorkflowError"}

    client("start", name="streaming", input={}, id="talk")
    entries = [[0, "a", None], [1, "b", None], [2, "a", 0], [3, "b", None]]
    assert [client("read_stream", id="talk", key="words", offset=offset) for offset in (0, 2)] == [entries, entries[2:]]


@pytest.mark.parametrize("first, second", CROSSINGS)
def test_one_language_replays_what_another_has_recorded(stage, first, second):
    worker = stage.worker(first)
    tour = stage.start("tour", {"peer": "tour"}, workflow_id="tour")
    arithmetic = stage.start("arithmetic", {"n": 1})
    flaky = stage.start("flaky", {"failures": 9, "attempts": 2, "backoff": 0.01})
    lost, won = stage.start("racing", {"seconds": 0.05}), stage.start("racing", {"seconds": 3600})
    stage.send(won, "a", "early")
    careful, held = stage.start("careful"), stage.start("held")
    for flow in (careful, held):
        stage.noted(flow, "at the gate")
    stage.call("workflow_cancel", [careful], graceful=True)
    stage.open_gate(careful)
    for flow, steps in {tour: 8, arithmetic: 6, flaky: 1, lost: 2, won: 1, careful: 3}.items():
        stage.suspended_after(flow, steps)
    worker.terminate()
    stage.open_gate(held)
    assert worker.wait(60) == 0

    stage.send(arithmetic, "bonus", 100)
    for flow in (lost, won):
        stage.send(flow, "a", "late")
    for flow in (tour, flaky, lost, won, careful):
        stage.send(flow, "go", "gone")
    stage.worker(second)
    assert stage.output(tour) == [VALUES, "touring", "gone"]
    assert stage.output(arithmetic) == 104
    assert stage.ledger(arithmetic) == [("first", first), ("second", first), ("third", second)]
    assert stage.output(flaky) == "failure 2"
    assert (stage.output(lost), stage.output(won)) == (["slept", "late"], ["early", "late"])
    stage.workflow_when(careful, "cancelled")
    assert stage.ledger(careful) == [("undo", first)]
    assert stage.output(held) == ["before", "passed", "after"]
    assert stage.notes(held) == ["at the gate", "finally"], "a stopping worker records the step under way"


@pytest.mark.parametrize("parents, childs", CROSSINGS)
def test_a_workflow_awaits_a_child_in_another_language(stage, parents, childs):
    stage.worker(parents)
    held = {"name": "held", "input": {}, "id": "held", "queue": "children"}
    failing = {**held, "name": "failing", "id": "failing"}
    flows = [stage.start("family", {"mode": "all", "children": [child]}) for child in (held, failing)]
    for flow in flows:
        stage.suspended_after(flow, 1)
    stage.open_gate("held")
    stage.worker(childs, queue="children")
    assert [stage.output(flow) for flow in flows] == [[["before", "passed", "after"]], {"failed": "boom"}]
    assert stage.ledger("held") == [("after", childs), ("before", childs)]
