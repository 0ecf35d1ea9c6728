from contextlib import closing

import pytest
from conformance import LANGUAGES, Stage

from capstan_dev import ROOT


@pytest.fixture
def stage(db):
    """A database of the test's own, with no process yet."""
    with closing(Stage(db)) as stage:
        yield stage


@pytest.fixture(scope="module", params=LANGUAGES)
def served(request, shared_server):
    """A database that one worker serves for a whole file. Its tests must leave each other's work alone."""
    database = shared_server.create_database()
    with closing(Stage(database)) as stage:
        stage.language = request.param
        stage.worker(stage.language)
        yield stage
    database.drop()


# TEMPORARY: until the server has queue_result and queue_lost_leases.
def pytest_collection_modifyitems(items):
    api = (ROOT / "sdk/api.json").read_text()
    for item in items:
        if any(it in item.name for it in ("cancel_reaches", "lost_lease_reaches", "_a_client_")):
            item.add_marker(pytest.mark.skipif('"queue_result"' not in api, reason="the server lacks queue_result"))
