from contextlib import closing

import pytest
from conformance import LANGUAGES, Stage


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
