"""A worker that is stopped, killed or cut off loses nothing, and doubles nothing that is transactional."""

from contextlib import closing

import pytest
from conformance import CROSSINGS, ROLE, Stage, each_language, new_key

crossing = pytest.mark.parametrize("first, second", CROSSINGS)


class Load:
    """Workflows and jobs whose effects must each happen once."""

    def __init__(self, stage, count):
        self.stage = stage
        self.flows = [stage.start("arithmetic", {"n": n}) for n in range(count)]
        self.jobs = [stage.enqueue("booked", {"key": f"job {n}", "fail": False}, max_attempts=20) for n in range(count)]

    def pay_bonuses(self):
        for flow in self.flows:
            self.stage.send(flow, "bonus", 100)

    def check(self):
        assert [self.stage.output(flow) for flow in self.flows] == [2 * n + 102 for n in range(len(self.flows))]
        assert {self.stage.ended_job(job).state for job in self.jobs} == {"done"}
        counts = self.stage.row("SELECT count(*) AS entries, count(DISTINCT (key, entry)) AS different FROM ledger")
        assert counts == (5 * len(self.flows),) * 2


@each_language
def test_sigterm_drains_until_the_deadline_and_gives_back_the_rest(stage, language):
    worker = stage.worker(language, drain_timeout=3)
    keys = quick, stubborn, stoppable = new_key(), new_key(), new_key()
    jobs = [stage.enqueue(name, {"key": key}) for name, key in zip(("gated", "gated", "stoppable"), keys)]
    stage.until(lambda: all(stage.notes(key) for key in keys), "all three to start")
    worker.terminate()
    stage.open_gate(quick)
    assert worker.wait(60) == 0
    assert [(job.state, job.attempts) for job in map(stage.job, jobs)] == [("done", 1), ("pending", 0), ("pending", 0)]
    assert stage.notes(stoppable) == ["started", "shutdown"] and stage.notes(stubborn) == ["at the gate"]
    assert stage.column("SELECT worker FROM capstan.workers") == []


@each_language
def test_an_unknown_name_is_logged_and_given_back_with_no_attempt_spent(stage, language, tmp_path):
    job_id, flow = stage.enqueue("newer task", {}), stage.start("newer workflow")
    with (tmp_path / "log").open("w") as log:
        worker = stage.worker(language, stderr=log)
    stage.job_when(job_id, lambda job: job.state == "pending" and job.run_at > job.enqueued_at, "a delay")
    stage.workflow_when(flow, "delayed")
    stage.stop(worker)
    assert (stage.job(job_id).attempts, stage.workflow(flow).attempts) == (0, 0)
    assert all(name in (tmp_path / "log").read_text() for name in ("newer task", "newer workflow"))


@each_language
def test_a_cancelled_workflow_runs_no_further_step_not_even_in_finally(stage, language):
    worker = stage.worker(language)
    flow = stage.start("held")
    stage.noted(flow, "at the gate")
    stage.call("workflow_cancel", [flow])
    stage.open_gate(flow)
    stage.stop(worker)
    assert stage.entries(flow) == ["before"] and stage.notes(flow) == ["at the gate"]


@crossing
def test_the_work_of_a_killed_worker_runs_elsewhere_after_its_timeout(stage, first, second):
    victim = stage.worker(first, worker_timeout=2)
    key = new_key()
    job_id, flow = stage.enqueue("gated", {"key": key}, lease_duration="1 hour"), stage.start("held")
    for each in (key, flow):
        stage.noted(each, "at the gate")
    victim.kill()
    stage.worker(second)
    for each in (key, flow):
        stage.open_gate(each)
    # The background worker would do this sweep.
    stage.until(lambda: stage.call("sweep_expired") >= 0 and stage.job(job_id).state == "done", "the job to be done")
    assert stage.output(flow) == ["before", "passed", "after"]
    assert stage.ledger(flow) == [("after", second), ("before", first)]
    assert stage.notes(flow).count("finally") == 1


@each_language
def test_nothing_is_lost_or_doubled_when_workers_are_killed_under_load(stage, language):
    load = Load(stage, 40)
    load.pay_bonuses()
    for _ in range(3):
        booked = stage.value("SELECT count(*) FROM ledger")
        worker = stage.launch(language, "worker", {})
        stage.until(lambda: stage.value("SELECT count(*) FROM ledger") >= min(booked + 15, 200), "some work")
        worker.kill()
        stage.until(lambda: not stage.column("SELECT 1 FROM pg_stat_activity WHERE usename = %s", ROLE), "its end")
        stage.value("SELECT capstan.worker_recover(ARRAY(SELECT worker FROM capstan.workers))")
    stage.worker(language)
    load.check()


@each_language
def test_a_worker_and_a_client_ride_out_a_crash_of_the_server(new_server, language):
    server = new_server()
    with closing(Stage(server.create_database())) as stage:
        client, key = stage.client(language), new_key()
        gated = client("enqueue", name="gated", payload={"key": key})
        load = Load(stage, 30)
        worker = stage.worker(language)
        stage.noted(key, "at the gate")
        server.restart("immediate")
        stage.reconnect()
        stage.open_gate(key)
        load.pay_bonuses()
        assert client("job_result", id=gated) == "passed"
        load.check()
        assert stage.job(int(gated)).attempts == 1
        stage.stop(worker)


@each_language
def test_a_worker_rides_out_a_failover_and_an_upgrade(new_server, language):
    primary = new_server()
    with closing(Stage(primary.create_database())) as stage:
        worker = stage.worker(language, worker_timeout=6)
        standby = primary.standby()
        load = Load(stage, 10)
        primary.stop()
        standby.port = primary.port
        standby.configure()
        standby.restart()
        stage.until(lambda: "read-only transaction" in standby.log(), "the worker to meet the standby")
        standby.promote()
        stage.reconnect()

        set_version = "UPDATE pg_extension SET extversion = %s WHERE extname = 'pg_capstan'"
        version = stage.call("verify_schema")
        stage.conn.execute(set_version, ["0.1.0"])
        stage.column("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = %s", ROLE)
        stage.until(lambda: "ALTER EXTENSION" in standby.log(), "the worker to meet the old version")
        stage.conn.execute(set_version, [version])

        load.pay_bonuses()
        load.check()
        stage.stop(worker)


@each_language
def test_a_worker_and_a_client_work_through_pgbouncer_in_transaction_mode(stage, language):
    load = Load(stage, 20)
    with stage.behind_pgbouncer(connections=6):
        worker, client = stage.worker(language), stage.client(language)
        for n in range(8):
            assert client("job_result", id=client("enqueue", name="double", payload={"n": n})) == 2 * n
        load.pay_bonuses()
        load.check()
        stage.stop(worker)
