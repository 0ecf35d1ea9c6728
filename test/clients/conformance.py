"""What the conformance tests work with: the apps of README.md as processes, and a database that they share."""

import json
import runpy
import subprocess
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psycopg
import pytest
from psycopg.types.json import Jsonb

from capstan_dev import free_port, scratch_directory, unprivileged
from capstan_dev.password import PASSWORD, password_file, private_file
from support.queries import column, value
from support.waiting import eventually

APPS = {
    file.stem: file
    for file in sorted((Path(__file__).parent / "apps").glob("*.py"))
    if "\ndef command(" in file.read_text()
}
LANGUAGES = list(APPS)
PAIRS = [(first, second) for first in LANGUAGES for second in LANGUAGES]
# With one language there is nothing to cross, and it meets itself.
CROSSINGS = [(first, second) for first, second in PAIRS if first != second] or PAIRS

ROLE = "conformance"
PATIENCE = 60
SETTLED = ("succeeded", "failed", "cancelled", "dead")
VALUES = {
    "date": {"$capstan": "date", "value": "2030-01-02T03:04:05.678Z"},
    "big": {"$capstan": "bigint", "value": "9007199254740993"},
    "bytes": {"$capstan": "bytes", "value": "AP8="},
}

each_language = pytest.mark.parametrize("language", LANGUAGES)


@cache
def command_of(language):
    return runpy.run_path(str(APPS[language]))["command"]()


def new_key():
    return uuid.uuid4().hex


class Client:
    def __init__(self, process):
        self.process = process

    def __call__(self, op, **arguments):
        """The value, or {"error": the name of its class}."""
        print(json.dumps({"op": op, **arguments}), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        return answer.get("value", answer)


class Stage:
    """A database with the tables of README.md, and the processes that were started on it."""

    def __init__(self, database):
        self.database = database
        self.environment = {}
        self.processes = []
        self.reconnect()
        if not self.column("SELECT 1 FROM pg_roles WHERE rolname = %s", ROLE):
            self.conn.execute(f"CREATE ROLE {ROLE} LOGIN")
        self.conn.execute(
            f"""CREATE TABLE trace (key text, note text, language text);
                CREATE TABLE ledger (key text, entry text, language text);
                CREATE TABLE gate (key text);
                GRANT ALL ON trace, ledger, gate TO {ROLE};
                SELECT capstan.grant_access('{ROLE}', 'worker');
                SELECT capstan.queue_configure('default', backoff_base => '10 ms', done_retention => '1 day')"""
        )

    def reconnect(self):
        self.conn = self.database.connect()

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        self.conn.close()

    def launch(self, language, mode, settings, **options):
        arguments, more = command_of(language)
        environment = self.database.environment(ROLE) | more | self.environment
        environment |= {name.upper(): str(it) for name, it in settings.items()}
        self.processes.append(subprocess.Popen([*arguments, mode], env=environment, text=True, **options))
        return self.processes[-1]

    def worker(self, language, stderr=None, **settings):
        """Returns once it has registered."""
        process = self.launch(language, "worker", settings, stderr=stderr)
        registered = "SELECT 1 FROM capstan.workers WHERE metadata->>'pid' = %s"
        self.until(lambda: process.poll() is not None or self.column(registered, str(process.pid)), "a registration")
        assert process.poll() is None
        return process

    def client(self, language):
        return Client(self.launch(language, "client", {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE))

    def stop(self, worker):
        worker.terminate()
        assert worker.wait(PATIENCE) == 0

    def until(self, probe, what):
        return eventually(probe, what, PATIENCE)

    def value(self, query, *parameters):
        return value(self.conn, query, *parameters)

    def column(self, query, *parameters):
        return column(self.conn, query, *parameters)

    def row(self, query, *parameters):
        return self.conn.cursor(row_factory=psycopg.rows.namedtuple_row).execute(query, parameters).fetchone()

    def call(self, function, *arguments, **options):
        places = ["%s"] * len(arguments) + [f"{name} => %s" for name in options]
        return self.value(f"SELECT capstan.{function}({', '.join(places)})", *arguments, *options.values())

    def enqueue(self, name, payload, **options):
        return self.call("queue_enqueue", "default", Jsonb(payload), name=name, **options)

    def job(self, job_id):
        return self.row("SELECT *, run_at - capstan.now() AS due_in FROM capstan.jobs WHERE id = %s", job_id)

    def job_when(self, job_id, holds, what):
        return self.until(lambda: holds(job := self.job(job_id)) and job, what)

    def ended_job(self, job_id):
        return self.job_when(job_id, lambda job: job.state in ("done", "dead"), "the job to end")

    def start(self, name, given=None, **options):
        return self.call("workflow_start", name, Jsonb(given or {}), **options)

    def send(self, workflow_id, topic, message=None):
        self.call("workflow_send", workflow_id, Jsonb(message), topic=topic)

    def workflow(self, workflow_id):
        query = """SELECT status, output, error, attempts, nullif(run_at, 'infinity') AS run_at
                   FROM capstan.workflows WHERE workflow_id = %s"""
        return self.row(query, workflow_id)

    def workflow_when(self, workflow_id, *statuses):
        def probe():
            workflow = self.workflow(workflow_id)
            assert workflow.status in statuses or workflow.status not in SETTLED, workflow
            return workflow.status in statuses and workflow

        return self.until(probe, f"the workflow to be {' or '.join(statuses)}")

    def output(self, workflow_id):
        return self.workflow_when(workflow_id, "succeeded").output

    def steps(self, workflow_id):
        """(position, name, status, output, error) for each."""
        query = """SELECT step_id, step_name, status, output, error FROM capstan.workflow_steps
                   WHERE workflow_id = %s ORDER BY step_id"""
        return self.conn.execute(query, [workflow_id]).fetchall()

    def step_names(self, workflow_id):
        return [step[1] for step in self.steps(workflow_id)]

    def suspended_after(self, workflow_id, steps):
        self.until(lambda: len(self.steps(workflow_id)) >= steps, f"{steps} steps")
        self.workflow_when(workflow_id, "suspended")

    def notes(self, key):
        return self.column("SELECT note FROM trace WHERE key = %s ORDER BY ctid", key)

    def noted(self, key, note, times=1):
        self.until(lambda: self.notes(key).count(note) >= times, f"the note {note!r}")

    def ledger(self, key):
        return sorted(self.conn.execute("SELECT entry, language FROM ledger WHERE key = %s", [key]).fetchall())

    def entries(self, key):
        return [entry for entry, _ in self.ledger(key)]

    def open_gate(self, key):
        self.conn.execute("INSERT INTO gate VALUES (%s)", [key])

    @contextmanager
    def behind_pgbouncer(self, connections):
        """Processes that are started meanwhile share this many server connections, in transaction mode."""
        directory, port, server = scratch_directory("pgbouncer"), free_port(), self.database.server
        server.give_password(ROLE)
        users = private_file(f'"{ROLE}" "{PASSWORD}"\n')
        (directory / "pgbouncer.ini").write_text(
            f"""[databases]
{self.database.name} = host={server.host} port={server.port}
[pgbouncer]
listen_addr = {server.host}
listen_port = {port}
unix_socket_dir =
auth_type = plain
auth_file = {users}
pool_mode = transaction
default_pool_size = {connections}
server_round_robin = 1
"""
        )
        dsn = f"host={server.host} port={port} dbname={self.database.name} user={ROLE} passfile={password_file()}"
        with subprocess.Popen(
            ["/usr/sbin/pgbouncer", "-q", "pgbouncer.ini"], cwd=directory, **unprivileged()
        ) as pooler:
            try:
                self.until(lambda: psycopg.pq.PGconn.ping(dsn.encode()) == psycopg.pq.Ping.OK, "PgBouncer to listen")
                self.environment = {"PGPORT": str(port)}
                yield
            finally:
                self.environment = {}
                pooler.kill()
