"""What needs newer libraries than Debian's: drivers, Pydantic, OpenTelemetry, Django and mypy."""

import os
import subprocess
from pathlib import Path

import pytest

from capstan_dev import ROOT
from capstan_dev.processes import DevError, output_of
from capstan_dev.python_libraries import PACKAGE, require_python_libraries
from support.python_package import ON_THE_PATH, running, write_files
from support.queries import column, value
from support.waiting import PATIENCE, eventually

PROGRAMS = Path(__file__).parent / "python"
MANAGE = ROOT / "examples/django/manage.py"


@pytest.fixture(scope="module")
def python():
    return require_python_libraries()


@pytest.fixture(scope="module")
def developer(shared_server):
    """A role that may create databases and no more, as docs/django.md sets it up."""
    with shared_server.connect() as conn:
        conn.execute("CREATE ROLE developer LOGIN CREATEDB; GRANT SET ON PARAMETER capstan.fake_now TO developer")
        conn.execute("ALTER DATABASE capstan_template IS_TEMPLATE true")
    with shared_server.connect("capstan_template") as conn:
        conn.execute("SELECT capstan.grant_access('developer', 'admin')")
    return "developer"


def site(server, name, developer, options):
    database = server.create_database(name, extension=False, options=f"OWNER {developer} {options}")
    return database, database.environment(developer) | ON_THE_PATH


def test_drivers_models_and_tracing(python):
    output_of([python, "-m", "pytest", "-p", "no:cacheprovider", PROGRAMS / "check_libraries.py"], cwd=ROOT)


def test_a_wrong_argument_is_a_type_error(python):
    output_of([python, "-m", "mypy", "--config-file", PACKAGE / "pyproject.toml", PROGRAMS / "typed.py"], cwd=ROOT)


def test_djangos_test_runner_works_for_a_plain_role(python, shared_server, developer):
    _, environment = site(shared_server, "tested", developer, "")
    environment["PYTHONPATH"] += os.pathsep + str(PROGRAMS)
    command = [python, MANAGE, "test", "importer", "django_backend"]
    done = subprocess.run(command, env=environment, cwd=MANAGE.parent, capture_output=True, text=True)
    assert done.returncode == 0 and "Ran 0 tests" not in done.stderr, done.stderr
    with shared_server.connect() as conn:
        assert value(conn, "SELECT count(*) FROM pg_database WHERE datname = 'test_tested'") == 0


def test_the_django_guides_code_runs(python, shared_server, developer, tmp_path):
    database, environment = site(shared_server, "guide", developer, "")
    databases = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": database.name}}
    (tmp_path / "settings.py").write_text(f"INSTALLED_APPS = ['shop']\nDATABASES = {databases}\n")
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/__init__.py").touch()
    (tmp_path / "shop/models.py").write_text("from django.db import models\nclass Order(models.Model): pass\n")
    write_files(ROOT / "docs/django.md", tmp_path)
    command = [python, "-m", "django", "test", "--settings=settings"]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Ran 1 test " in done.stderr, done.stderr


def test_a_migration_without_the_extension_says_what_to_run(python, shared_server, developer):
    _, environment = site(shared_server, "bare", developer, "")
    with pytest.raises(DevError, match=r"grant_access\('developer', 'admin'\)"):
        output_of([python, MANAGE, "migrate"], env=environment)


@pytest.mark.parametrize("mode", ["--concurrency=3", "--processes=1"])
def test_djangos_worker_imports_a_file_and_closes_its_handlers_connections(python, shared_server, developer, mode):
    database, environment = site(shared_server, None, developer, "TEMPLATE capstan_template")
    upload = """
from importer.tasks import start_import
start_import("email,name\\n" + "".join(f"user{n}@example.com,User {n}\\n" for n in range(450)))"""
    output_of([python, MANAGE, "migrate"], env=environment)
    output_of([python, MANAGE, "shell", "--command", upload], env=environment)
    with running([python, MANAGE, "capstan_worker", mode], environment) as worker, database.connect() as conn:
        finished = "SELECT capstan.sweep_expired() >= 0 AND finished_at IS NOT NULL FROM importer_import"
        eventually(lambda: value(conn, finished), "the import to finish", 60)
        assert value(conn, "SELECT count(*) FROM importer_contact") == 450
        users = "SELECT DISTINCT application_name FROM pg_stat_activity WHERE usename = %s AND datname = %s"
        eventually(lambda: column(conn, users, developer, database.name) == ["pg_capstan"], "connections to close")
        worker.terminate()
        assert worker.wait(PATIENCE) == 0
