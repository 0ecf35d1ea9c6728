"""Here `db` is on a server that runs handlers."""

import pytest

from capstan_dev import Server
from support.handlers import SET_UP
from support.maintenance import PRELOAD


@pytest.fixture(scope="module")
def server():
    # With no periodic look, only a wake-up can start a job in time.
    with Server(PRELOAD, autovacuum=False, capstan__recheck_interval="1min", capstan__max_sql_workers=3) as server:
        with server.create_database("model").connect() as conn:
            conn.execute(SET_UP)
            conn.execute("CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN")
            conn.execute("SELECT capstan.grant_access(role, 'admin') FROM unnest('{ann,bob}'::text[]) role")
        yield server


@pytest.fixture
def db(server):
    start = len(server.log())
    database = server.create_database(extension=False, options="TEMPLATE model STRATEGY file_copy")
    yield database
    database.drop()
    print(server.log()[start:])
    assert "terminated by signal" not in server.log()[start:], "the server crashed"
