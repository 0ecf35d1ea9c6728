"""Each way of installing, followed outside the checkout and into a private PostgreSQL installation."""

import json
import os
import re
import shutil

import pytest

from capstan_dev import ROOT, Installation
from capstan_dev.processes import BUILD, CORES, DevError, output_of

pytestmark = pytest.mark.timeout(1800)

VERSION = re.search(r"default_version = '(.*)'", (ROOT / "pg_capstan.control").read_text())[1]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository whose only commit is the working tree, so that uncommitted changes are tested too."""
    path = tmp_path_factory.mktemp("repository")
    git = ["git", f"--git-dir={path}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@invalid"]
    output_of(["git", "init", "--bare", path])
    output_of([*git, "add", "--all"], cwd=ROOT)
    output_of([*git, "commit", "--no-gpg-sign", "--message=The working tree"], cwd=ROOT)
    return path.as_uri()


@pytest.fixture
def clone(repository, tmp_path):
    output_of(["git", "clone", repository, tmp_path / "pg_capstan"])
    return tmp_path / "pg_capstan"


@pytest.fixture
def postgresql():
    installation = Installation.without_extension()
    assert not list(installation.path("sharedir").glob("extension/pg_capstan*"))
    return installation


def shell(script, directory, environment):
    # What is under test is the packaging, so the routes share one unoptimised compilation through ccache.
    quick = {
        "PATH": f"/usr/lib/ccache:{environment['PATH']}",
        "CCACHE_DIR": str(BUILD / "ccache"),
        "MAKEFLAGS": f"--jobs={CORES}",
        "OPTIMIZE": "-O0",
        "DEB_CFLAGS_SET": "",
        "DEB_BUILD_OPTIONS": f"nocheck noopt parallel={CORES}",
    }
    return output_of(["sh", "-ec", script], cwd=directory, env=environment | quick)


def run_a_job_and_a_workflow(server):
    with server.create_database().connect() as conn:
        assert conn.execute("SELECT extversion FROM pg_extension WHERE extname = 'pg_capstan'").fetchone() == (VERSION,)
        conn.execute("""SELECT capstan.queue_enqueue('emails', '"hello"')""")
        worked = conn.execute("SELECT payload, capstan.queue_ack(lease) FROM capstan.queue_claim('emails', 'worker')")
        assert worked.fetchall() == [("hello", True)]

        conn.execute("SELECT capstan.workflow_start('greet', workflow_id => 'first')")
        (lease,) = conn.execute("SELECT lease FROM capstan.workflow_claim('default', 'worker')").fetchone()
        conn.execute("SELECT capstan.workflow_record_step(%s, 0, 'count', output => '1')", [lease])
        conn.execute("SELECT capstan.workflow_complete(%s, '2')", [lease])
        result = conn.execute("SELECT status, output FROM capstan.workflow_result('first')")
        assert result.fetchone() == ("succeeded", 2)


def test_a_clone_builds_installs_and_passes_installcheck(clone, postgresql, new_server):
    shell("make && make install", clone, postgresql.environment())
    server = new_server(installation=postgresql)
    run_a_job_and_a_workflow(server)
    assert re.search(r"All \d+ tests passed", shell("make installcheck", clone, server.environment()))
    assert shell("make --silent clean && git status --porcelain --ignored", clone, postgresql.environment()) == ""


def test_a_build_for_an_unverified_version_writes_no_page_itself(clone, postgresql, new_server):
    shell("make COPT=-DCAPSTAN_SERVER_CALLS_ONLY && make install", clone, postgresql.environment())
    imports = output_of(["nm", "--dynamic", "--undefined-only", clone / "pg_capstan.so"]).split()
    assert "index_insert" in imports and "XLogInsert" not in imports
    server = new_server(installation=postgresql)
    run_a_job_and_a_workflow(server)
    assert re.search(r"All \d+ tests passed", shell("make installcheck", clone, server.environment()))


def test_the_pgxn_client_installs_the_archive_from_make_dist(clone, postgresql, new_server, tmp_path):
    shell("make dist && mv ./*.zip ..", clone, postgresql.environment())
    shutil.rmtree(clone)
    postgresql.path("libdir").mkdir(parents=True)  # The client looks here to decide whether it needs sudo.
    shell(f"pgxn install ./pg_capstan-{VERSION}.zip", tmp_path, postgresql.environment())
    run_a_job_and_a_workflow(new_server(installation=postgresql))


def test_the_debian_package_holds_a_working_extension(clone, postgresql, new_server, tmp_path):
    environment = dict(os.environ) | {"PG_SUPPORTED_VERSIONS": str(postgresql.version)}
    shell("pg_buildext updatecontrol && dpkg-buildpackage --build=binary --no-sign", clone, environment)
    (package,) = tmp_path.glob(f"postgresql-{postgresql.version}-capstan_{VERSION}_*.deb")
    assert f"postgresql-{postgresql.version}" in output_of(["dpkg-deb", "--field", package, "Depends"])
    private_root = str(postgresql.bindir).removesuffix(f"/usr/lib/postgresql/{postgresql.version}/bin")
    assert private_root
    output_of(["dpkg-deb", "--extract", package, private_root])
    run_a_job_and_a_workflow(new_server(installation=postgresql))


def test_cmake_links_a_library_that_works_in_place_of_the_makefiles(clone, new_server):
    installation = Installation.build(strict=True)
    options = f"-DPG_CONFIG={installation.program('pg_config')} -DCMAKE_UNITY_BUILD=ON -DBUILD_TESTING=OFF"
    shell(f"cmake -B built {options} && cmake --build built --target pg_capstan", clone, installation.environment())
    shutil.copy(clone / "built/pg_capstan.so", installation.path("pkglibdir"))
    run_a_job_and_a_workflow(new_server(installation=installation))


def test_cmake_refuses_to_overwrite_the_makefile(clone):
    with pytest.raises(DevError, match="would overwrite the Makefile"):
        output_of(["cmake", "."], cwd=clone)
    assert (clone / "Makefile").read_text() == (ROOT / "Makefile").read_text()


def test_the_pgxn_metadata_names_the_version_of_the_control_file():
    meta = json.loads((ROOT / "META.json").read_text())
    assert meta["version"] == meta["provides"]["pg_capstan"]["version"] == VERSION
