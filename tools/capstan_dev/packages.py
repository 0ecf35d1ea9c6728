"""Installs what a command needs from Debian's archive, npm and conda-forge."""

import fcntl
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .processes import BUILD, ROOT, DevError, output_of, run

SUPPORTED_VERSIONS = (15, 16, 17, 18)
DEBIAN_SERVERS = Path("/usr/lib/postgresql")
TYPESCRIPT_PACKAGE = ROOT / "sdk/typescript"

# A major version, or one of conda-forge's minor releases, such as "15.18".
Release = int | str


def require_packages(*names: str) -> None:
    """Installs the missing ones of these Debian packages. `{pg}` stands for the distribution's PostgreSQL version."""
    if run([ROOT / "tools/apt-install", *(name.format(pg=system_version()) for name in names)]) != 0:
        raise DevError("the packages could not be installed")


@contextmanager
def _alone_in(directory: Path) -> Iterator[None]:
    """Test files run in parallel, and several may need the same installation."""
    with (directory / "package.json").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _is_stale(product: Path, *sources: Path) -> bool:
    return not product.exists() or any(product.stat().st_mtime < source.stat().st_mtime for source in sources)


def require_node_modules(directory: Path) -> None:
    """Brings a directory's node_modules up to date with its package-lock.json, and builds pg-capstan if they use it."""
    require_programs(node="nodejs", npm="npm")
    with _alone_in(directory):
        if _is_stale(directory / "node_modules/.package-lock.json", directory / "package-lock.json"):
            print(f"Installing npm packages in {directory}", file=sys.stderr)
            output_of(["npm", "ci", "--no-audit", "--no-fund"], cwd=directory)
    if (directory / "node_modules/pg-capstan").is_symlink():
        require_typescript_package()


def require_typescript_package() -> None:
    """Brings sdk/typescript/dist up to date with its source and with sdk/api.json."""
    require_node_modules(TYPESCRIPT_PACKAGE)
    sources = [ROOT / "sdk/api.json", *TYPESCRIPT_PACKAGE.glob("scripts/*"), *TYPESCRIPT_PACKAGE.glob("src/**/*.ts")]
    with _alone_in(TYPESCRIPT_PACKAGE):
        if _is_stale(TYPESCRIPT_PACKAGE / "dist/index.js", *sources):
            output_of(["npm", "run", "build"], cwd=TYPESCRIPT_PACKAGE)


def build_node_package(directory: Path, last_product: str) -> None:
    """Builds a package that has only its own sources to follow."""
    require_node_modules(directory)
    sources = [directory / "package-lock.json", *directory.glob("scripts/*"), *directory.glob("src/**/*")]
    with _alone_in(directory):
        if _is_stale(directory / last_product, *sources):
            output_of(["npm", "run", "build"], cwd=directory)


def require_programs(**package_of_program: str) -> None:
    """Installs Debian's package for each program that is not on the PATH in some other way."""
    if missing := [package for program, package in package_of_program.items() if not shutil.which(program)]:
        require_packages(*missing)


def system_version() -> int:
    """The newest supported server that apt has installed, or else the one that the distribution offers."""
    installed = [version for version in SUPPORTED_VERSIONS if (DEBIAN_SERVERS / f"{version}/bin/postgres").exists()]
    if installed:
        return installed[-1]
    run([ROOT / "tools/apt-install", "postgresql-client-common"])  # Also fetches the package lists on a new machine.
    offered = re.search(
        r"Depends: postgresql-(\d+)", output_of(["env", "LC_ALL=C", "apt-cache", "depends", "postgresql"])
    )
    if not offered or int(offered[1]) not in SUPPORTED_VERSIONS:
        raise DevError("this distribution offers none of PostgreSQL 15 to 18; use Debian 12, Ubuntu 24.04 or newer")
    return int(offered[1])


def micromamba(action: str, prefix: Path, *arguments: str | Path) -> None:
    output_of(["micromamba", *action.split(), "--yes", "--prefix", prefix, *arguments])


def require_postgresql(version: Release) -> Path:
    """Returns the pg_config of this version, which comes from conda-forge unless it is the distribution's own."""
    require_packages("g++", "make", "procps", "libboost-dev", "postgresql-{pg}", "postgresql-server-dev-{pg}")
    if version == system_version():
        return DEBIAN_SERVERS / f"{version}/bin/pg_config"
    prefix = BUILD / f"postgresql-{version}"
    if not (prefix / "bin/pg_config").exists():
        if not shutil.which("micromamba"):
            raise DevError(f"PostgreSQL {version} comes from conda-forge, which needs micromamba on the PATH")
        print(f"Installing PostgreSQL {version} from conda-forge in {prefix}", file=sys.stderr)
        micromamba("create", prefix, "--channel=conda-forge", "--override-channels", f"postgresql={version}")
    # conda-forge configures against an old glibc, so the server's headers include one that has since been removed.
    if not (removed_header := prefix / "include/xlocale.h").exists():
        removed_header.write_text("#include <locale.h>\n")
    return prefix / "bin/pg_config"
