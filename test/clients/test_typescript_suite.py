"""The TypeScript package's own tests, in sdk/typescript/test, as a role that is not a superuser."""

import os
import subprocess

import pytest

from capstan_dev import ROOT, require_node_modules
from capstan_dev.packages import TYPESCRIPT_PACKAGE
from capstan_dev.password import PASSWORD
from capstan_dev.processes import output_of

TESTS = TYPESCRIPT_PACKAGE / "test"
ROLE = "typescript"


@pytest.fixture(scope="module")
def environment(shared_server):
    require_node_modules(TESTS)
    databases = [shared_server.create_database(name) for name in ("typescript_test", "typescript_live")]
    with shared_server.connect() as conn:
        conn.execute(f"CREATE ROLE {ROLE} LOGIN; GRANT SET ON PARAMETER capstan.fake_now TO {ROLE}")
    for database in databases:
        with database.connect() as conn:
            conn.execute("SELECT capstan.grant_access(%s, 'admin')", [ROLE])
    # postgres.js reads no password file.
    yield databases[0].environment(ROLE) | {"PGPASSWORD": PASSWORD, "OTHER_DATABASE": databases[1].name}
    for database in databases:
        database.drop()


def run(environment, *command):
    assert subprocess.run(command, cwd=TESTS, env=environment, timeout=280).returncode == 0


def generate_prisma_client():
    # Told where its migration engine is, Prisma downloads none. Generating a client does not use it.
    offline = {
        "PRISMA_SCHEMA_ENGINE_BINARY": "/bin/false",
        "PRISMA_CLIENT_ENGINE_TYPE": "client",
        "CHECKPOINT_DISABLE": "1",
    }
    run(os.environ | offline, "node_modules/.bin/prisma", "generate", "--no-hints")


@pytest.mark.parametrize("name", sorted(file.name.removesuffix(".test.js") for file in TESTS.glob("*.test.js")))
def test_under_node_test(environment, name):
    if name == "libraries":
        generate_prisma_client()
    run(environment, "node", "--test", "--test-reporter=spec", "--test-timeout=240000", f"{name}.test.js")


def test_the_harness_works_under_vitest(environment):
    run(environment, "node_modules/.bin/vitest", "run")


def test_the_example_agent_streams_is_approved_and_is_cancelled(db):
    require_node_modules(ROOT / "examples/node")
    printed = output_of(["node", ROOT / "examples/node/agent.js"], env=db.environment(), timeout=120)
    assert printed.splitlines() == [
        "I will look into tides and winds.",
        "notes on tides, notes on winds",
        "I will look into sea monsters.",
        "cleaned up",
        "cancelled",
    ]
