"""Fixtures that give tests a database or a whole server of their own."""

import pytest

from capstan_dev import Database, Server
from capstan_dev.processes import treat_termination_as_interrupt
from capstan_dev.server import PRELOAD

LOG_EXCERPT = 6000
# Each file runs on one core, so a slow one that began last would leave the others idle.
SLOWEST = ["test_upgrade", "test_bench", "test_flow_costs", "test_backups"]

watched_logs = pytest.StashKey[list]()


def pytest_configure():
    treat_termination_as_interrupt()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: SLOWEST.index(item.path.stem) if item.path.stem in SLOWEST else len(SLOWEST))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows what the servers logged during a test that failed."""
    report = (yield).get_result()
    if report.failed:
        for server, start in item.stash.get(watched_logs, []):
            if server.log_file.exists():
                report.sections.append((f"server log, port {server.port}", server.log()[start:][-LOG_EXCERPT:]))


@pytest.fixture(scope="session")
def shared_server():
    with Server(PRELOAD, capstan__maintenance=False) as server:
        server.create_database("capstan_template")
        yield server


@pytest.fixture
def db(request, shared_server):
    """A fresh database with the extension, on a server that runs no maintenance worker."""
    shared_server.start()
    start = len(shared_server.log())
    request.node.stash.setdefault(watched_logs, []).append((shared_server, start))
    database: Database = shared_server.create_database(
        extension=False, options="TEMPLATE capstan_template STRATEGY file_copy"
    )
    yield database
    shared_server.wait_until_ready()
    database.drop()
    assert "terminated by signal" not in shared_server.log()[start:], "the server crashed"


@pytest.fixture
def conn(db):
    """One autocommit connection to db."""
    with db.connect() as connection:
        yield connection


@pytest.fixture
def new_server(request):
    """Starts servers of the test's own, with the arguments of Server."""
    servers = []

    def start(settings=None, **more):
        server = Server(settings, **more)
        servers.append(server)
        request.node.stash.setdefault(watched_logs, []).append((server, 0))
        return server.start()

    yield start
    for server in reversed(servers):
        server.destroy()
