"""The package installs as its README says, and the code in its manual runs."""

import shutil
import sys

import pytest

from capstan_dev import ROOT, require_packages
from capstan_dev.processes import output_of
from capstan_dev.python_libraries import PACKAGE, require_python_libraries
from support.python_package import running, write_files
from support.waiting import PATIENCE


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the package where the project has it."""
    require_packages("python3-pip", "python3-venv", "python3-hatchling")
    root = tmp_path_factory.mktemp("clone")
    shutil.copytree(PACKAGE, root / "sdk/python", ignore=shutil.ignore_patterns("__pycache__"))
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit --message=Package"):
        output_of(["git", *command.split()], cwd=root)
    return root


def install(source, directory):
    """Into a new environment, which gets psycopg, hatchling and pytest from Debian."""
    output_of([sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", directory / "venv"])
    output_of([directory / "venv/bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation", source])
    return directory / "venv/bin"


@pytest.fixture(scope="module")
def wheel(clone):
    output_of([require_python_libraries(), "-m", "hatchling", "build", "--target=wheel"], cwd=clone / "sdk/python")
    (wheel,) = (clone / "sdk/python/dist").glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def from_git(clone, tmp_path):
    return install(f"git+file://{clone}#subdirectory=sdk/python", tmp_path)


def isolated(database):
    return database.environment() | {"PYTHONPATH": ""}


@pytest.mark.parametrize("route", ["from_wheel", "from_git"])
def test_the_readmes_example_runs_on_the_installed_package(db, tmp_path, request, route):
    programs = request.getfixturevalue(route)
    write_files(PACKAGE / "README.md", tmp_path)
    assert list(programs.parent.glob("lib/*/site-packages/pg_capstan/py.typed"))
    command = ["env", "PYTHONPATH=", programs / "pg-capstan", "worker", "tasks:app"]
    with running(command, db.environment(), cwd=tmp_path) as worker:
        assert output_of([programs / "python", "main.py"], cwd=tmp_path, env=isolated(db)) == "42\n"
        worker.terminate()
        assert worker.wait(PATIENCE) == 0


def test_the_guides_code_runs_and_its_tests_pass_with_the_plugin(new_server, tmp_path, from_wheel):
    database = new_server().create_database("guide_test")  # Dependencies need the background worker.
    write_files(ROOT / "docs/python.md", tmp_path)
    (tmp_path / "pytest.ini").write_text("[pytest]\ncapstan_app = shop:app\npythonpath = .\n")
    with database.connect() as conn:
        conn.execute("CREATE TABLE ledger (entry text, cents integer)")
    output_of([from_wheel / "python", "main.py"], cwd=tmp_path, env=isolated(database), timeout=120)
    output = output_of([from_wheel / "python", "-m", "pytest"], cwd=tmp_path, env=isolated(database))
    assert "3 passed" in output
