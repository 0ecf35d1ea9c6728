"""Runs the Makefile in a directory of its own under build/, so that several builds coexist and stay incremental."""

from collections.abc import Sequence
from pathlib import Path

from .packages import Release
from .processes import BUILD, CORES, ROOT, DevError, run

SANITIZE = "-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"
SOURCES = ("Makefile", "pg_capstan.control", "src/**/*.cpp", "src/**/*.h", "src/**/*.hpp", "src/**/*.sql")
UPGRADES = ("upgrade/*.sed", "upgrade/**/*.sql")


def _link_sources(directory: Path) -> None:
    links = [link for link in directory.rglob("*") if link.is_symlink()]
    # In a copy of the checkout they still lead to the original.
    stale = [link for link in links if not link.exists() or not link.readlink().is_relative_to(ROOT)]
    for link in stale:
        link.unlink()
    if stale:
        (directory / "pg_capstan.so").unlink(missing_ok=True)  # make does not notice that an object has left the list.
    for pattern in (*SOURCES, *UPGRADES):
        for source in ROOT.glob(pattern):
            link = directory / source.relative_to(ROOT)
            if not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(source)


def build_directory(version: Release, sanitize: bool) -> Path:
    return BUILD / f"pg{version}{'-sanitize' if sanitize else ''}"


def run_make(directory: Path, arguments: Sequence[str]) -> None:
    if (
        run(
            ["make", "--silent", "--keep-going", f"--jobs={CORES}", f"--max-load={CORES + 1}", *arguments],
            cwd=directory,
        )
        != 0
    ):
        raise DevError("the build failed")


def make(directory: Path, arguments: Sequence[str]) -> None:
    _link_sources(directory)
    # conda-forge's PGXS names the compiler that built the server, which is not installed.
    run_make(directory, ["CXX=g++", *arguments])
