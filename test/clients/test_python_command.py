"""The command pg-capstan: processes, reloading, and what it says when it cannot start."""

import subprocess
import sys
from pathlib import Path

import pytest

from pg_capstan import Capstan, JobError
from support.python_package import running
from support.queries import value
from support.waiting import PATIENCE, eventually

PROGRAMS = Path(__file__).parent / "python"
WORKER = [sys.executable, "-m", "pg_capstan", "worker"]


@pytest.fixture
def client(db):
    with Capstan(db.dsn) as client:
        yield client


def worker(db, *options):
    return running([*WORKER, "troublesome:app", *options], db.environment(), cwd=PROGRAMS)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def pid_in(path):
    return eventually(lambda: path.exists() and path.read_text())


def renewals(conn, job, count):
    deadlines = set()
    query = "SELECT lease_expires_at FROM capstan.jobs WHERE id = %s"
    eventually(lambda: deadlines.add(value(conn, query, job.id)) or len(deadlines - {None}) > count, "heartbeats")


def test_a_child_that_hangs_dies_or_grows_is_replaced(db, conn, client, tmp_path):
    with worker(db, "--processes=1", "--memory-limit=150MB", "--drain-timeout=0") as process:
        assert client.enqueue("pid").result(PATIENCE) == client.start("nap").result(PATIENCE) != process.pid

        client.enqueue("ignore", {"path": str(tmp_path / "timed")}, timeout=1, max_attempts=1)
        eventually(lambda: is_gone(pid_in(tmp_path / "timed")), "the timeout to end the handler")

        crash = client.enqueue("crash", backoff_base=0.01)
        assert crash.result(PATIENCE) == 2
        assert "killed by signal 9" in crash.attempts()[0].error
        with pytest.raises(JobError, match="more than 150 MB"):
            client.enqueue("grow", max_attempts=1).result(PATIENCE)

        stuck = client.enqueue("ignore", {"path": str(tmp_path / "stuck")}, lease_duration=3)
        renewals(conn, stuck, 2)
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert is_gone(pid_in(tmp_path / "stuck"))
    assert conn.execute("SELECT state, attempts FROM capstan.jobs WHERE id = %s", [stuck.id]).fetchone() == (
        "pending",
        0,
    )


def test_a_child_does_not_outlive_a_killed_worker(db, client, tmp_path):
    with worker(db, "--processes=1"):
        client.enqueue("ignore", {"path": str(tmp_path / "pid")})
        child = pid_in(tmp_path / "pid")
    eventually(lambda: is_gone(child), "the child to end")


def test_a_handler_that_blocks_the_event_loop_keeps_its_lease(db, conn, client, tmp_path):
    with worker(db):
        job = client.enqueue("spin", {"until": str(tmp_path / "go")}, lease_duration=3)
        renewals(conn, job, 4)
        (tmp_path / "go").touch()
        assert job.result(PATIENCE) == 1


def test_a_handler_that_holds_the_interpreters_lock_keeps_its_lease(db, conn, client, tmp_path):
    with worker(db, "--timeout=5"):
        job = client.enqueue("ignore", {"path": str(tmp_path / "pid")}, lease_duration=5)
        renewals(conn, job, 3)


def test_reload_picks_up_an_edit_and_survives_a_broken_one(db, client, tmp_path):
    source = "from pg_capstan import Capstan\napp = Capstan()\napp.task(name='answer')(lambda: {})\n"
    (tmp_path / "tasks.py").write_text(source.format(1))
    with running([*WORKER, "tasks.py", "--reload"], db.environment(), cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:
            assert client.enqueue("answer").result(PATIENCE) == 1
            (tmp_path / "tasks.py").write_text(source.format("("))
            next(line for line in process.stderr if "SyntaxError" in line)
            (tmp_path / "tasks.py").write_text(source.format(2))
            assert client.enqueue("answer").result(PATIENCE) == 2
        finally:
            process.terminate()
            assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["troublesome"], "CREATE EXTENSION pg_capstan"),
        (["troublesome:other"], "no Capstan named 'other'"),
        (["absent:app"], "no module 'absent'"),
        (["troublesome", "--memory-limit=1GB"], "needs --processes"),
    ],
)
def test_a_worker_that_cannot_start_says_why_in_one_line(shared_server, arguments, complaint):
    with running([*WORKER, *arguments], shared_server.environment(), cwd=PROGRAMS, stderr=subprocess.PIPE) as process:
        (line,) = process.stderr
        assert complaint in line and process.wait() == 1
