"""The package as users get it: packed from a fresh copy, and installed outside the checkout."""

import json
import re
import shutil
import subprocess
import urllib.request

import pytest

from capstan_dev import ROOT, require_node_modules
from capstan_dev.packages import TYPESCRIPT_PACKAGE
from capstan_dev.processes import output_of
from support.queries import value
from support.waiting import eventually

PAGES = {"readme": TYPESCRIPT_PACKAGE / "README.md", "guide": ROOT / "docs/typescript.md"}
TEST_MODULES = TYPESCRIPT_PACKAGE / "test/node_modules"
NPM_OPTIONS = ["--no-audit", "--no-fund", "--prefer-offline"]
# node-postgres warns about the password file that the throwaway server's clients use.
COMMAND = ["env", "NODE_OPTIONS=--no-deprecation", "node_modules/.bin/pg-capstan"]
TASKS = """
    const { Capstan } = require("pg-capstan");
    const app = new Capstan();
    app.queue("default", { concurrency: 7 });
    module.exports = { double: app.task("double", (n) => n * 2) };
"""


def code_of(page):
    return "".join(re.findall(r"^```ts\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    clone, project = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("project")
    files = ["LICENSE", "sdk/api.json", "sdk/typescript"]
    for name in output_of(["git", "ls-files", "--cached", "--others", "--exclude-standard", *files], cwd=ROOT).split():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)
    output_of(["npm", "ci", *NPM_OPTIONS], cwd=clone / "sdk/typescript")
    output_of(["npm", "pack"], cwd=clone / "sdk/typescript")
    (project / "package.json").write_text("{}")
    output_of(["npm", "install", *NPM_OPTIONS, *clone.glob("sdk/typescript/*.tgz")], cwd=project)
    shutil.rmtree(clone)
    (project / "tasks.js").write_text(TASKS)
    return project


@pytest.fixture(scope="module")
def compiled(project):
    require_node_modules(TEST_MODULES.parent)
    for name in ("zod", "@types"):
        (project / "node_modules" / name).symlink_to(TEST_MODULES / name)
    for name, page in PAGES.items():
        (project / f"{name}.mts").write_text(code_of(page))
    options = "--strict --skipLibCheck --module nodenext --target es2022 --types node".split()
    output_of([TEST_MODULES / ".bin/tsc", *options, *project.glob("*.mts")], cwd=project)
    return project


def test_it_needs_only_pg_and_its_declarations_need_no_other_package(project):
    package = project / "node_modules/pg-capstan"
    assert list(json.loads((package / "package.json").read_text())["dependencies"]) == ["pg"]
    assert not (project / "node_modules/@opentelemetry").exists() and (package / "LICENSE").exists()
    (project / "bare.cts").write_text('import * as a from "pg-capstan"; import * as b from "pg-capstan/testing";')
    require_node_modules(TEST_MODULES.parent)
    options = ["--strict", "--noEmit", "--module", "nodenext", "--listFilesOnly", "--types", "node"]
    files = output_of(
        [TEST_MODULES / ".bin/tsc", *options, "--typeRoots", TEST_MODULES / "@types", "bare.cts"], cwd=project
    )
    declarations = [line for line in files.splitlines() if line.startswith(str(package))]
    assert declarations and [file for file in declarations if 'from "pg"' in open(file).read()] == []


@pytest.mark.parametrize("name", PAGES)
def test_the_code_on_the_page_compiles_runs_and_prints_what_its_comments_say(compiled, new_server, name):
    database = new_server().create_database(f"{name}_test")
    printed = output_of(["node", f"{name}.mjs"], cwd=compiled, env=database.environment(), timeout=120).splitlines()
    expected = re.findall(r"console\.log\(.*\); // (.*)", code_of(PAGES[name]))
    assert expected and [line for line in expected if line not in printed] == []


def test_the_command_runs_a_worker_with_json_logs_and_a_health_check(project, db, conn):
    command = [*COMMAND, "worker", "./tasks.js", "-c", "2", "--log-format", "json", "--health-port", "0"]
    with subprocess.Popen(command, cwd=project, env=db.environment(), stderr=subprocess.PIPE, text=True) as worker:
        try:
            health, started = (json.loads(worker.stderr.readline()) for _ in range(2))
            assert (health["host"], started["message"], started["concurrency"]) == ("127.0.0.1", "worker started", 2)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert json.load(direct.open(f"http://127.0.0.1:{health['port']}/"))["healthy"]
            job = value(conn, "SELECT capstan.queue_enqueue('default', '21', name => 'double')")
            assert eventually(lambda: value(conn, "SELECT result FROM capstan.queue_get(%s)", job)) == 42
            worker.terminate()
            assert worker.wait(60) == 0
        finally:
            worker.kill()
    assert value(conn, "SELECT concurrency FROM capstan.queues") == 7


def refusal_of(project, environment, *arguments):
    done = subprocess.run(
        [*COMMAND, *arguments], cwd=project, env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode != 0 and len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_a_missing_grant_upgrade_or_extension_gives_one_line_that_says_what_to_run(project, db, conn):
    conn.execute("CREATE ROLE newcomer LOGIN")
    worker = ("worker", "tasks.js")
    assert "grant_access('newcomer', 'worker'" in refusal_of(project, db.environment("newcomer"), *worker)
    conn.execute("SELECT capstan.grant_access('newcomer', 'worker')")
    assert "grant_access('newcomer', 'admin'" in refusal_of(project, db.environment("newcomer"), "declare", "tasks.js")
    conn.execute("UPDATE pg_extension SET extversion = '0.1.0' WHERE extname = 'pg_capstan'")
    assert "ALTER EXTENSION pg_capstan UPDATE" in refusal_of(project, db.environment(), *worker)
    assert "CREATE EXTENSION pg_capstan" in refusal_of(project, db.server.environment(), *worker)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("worker", "expected: pg-capstan worker FILE"),
        ("worker nowhere.js", "there is no file nowhere.js"),
        ("worker tasks.js --concurrency many", "--concurrency must be a whole number"),
        ("worker tasks.js --drain-timeout soon", "--drain-timeout must be a time"),
        ("worker tasks.js --fast", "--fast"),
        ("worker node_modules/pg-capstan/dist/log.js", "must export one Capstan"),
    ],
)
def test_a_wrong_command_line_gives_one_line(project, shared_server, arguments, message):
    assert message in refusal_of(project, shared_server.environment(), *arguments.split())
