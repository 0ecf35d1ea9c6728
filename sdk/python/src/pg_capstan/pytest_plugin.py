"""The fixture `capstan`. pytest finds this module by itself."""

from collections.abc import Iterator

import pytest

from .app import Capstan
from .loading import load_app
from .testing import Harness


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("capstan_app", "the application of the fixture capstan, such as tasks:app")
    parser.addini("capstan_any_database", "let it empty a database that has no 'test' in its name", type="bool")


@pytest.fixture
def capstan_app(pytestconfig: pytest.Config) -> Capstan:
    """The application under test. Override this fixture, or set capstan_app in pytest's configuration."""
    if not (target := pytestconfig.getini("capstan_app")):
        raise pytest.UsageError(
            "set capstan_app = MODULE:NAME in pytest's configuration, or define a fixture capstan_app"
        )
    return load_app(target)


@pytest.fixture
def capstan(capstan_app: Capstan, pytestconfig: pytest.Config) -> Iterator[Harness]:
    """A Harness on an empty database."""
    with Harness(capstan_app, any_database=bool(pytestconfig.getini("capstan_any_database"))) as harness:
        yield harness
