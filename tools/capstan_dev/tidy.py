"""Runs clang-tidy on every core, a folder at a time, leaving out those that passed before and have not changed."""

import hashlib
import json
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cmake
from .processes import BUILD, CORES, ROOT, DevError, output_of

PASSED = BUILD / "clang-tidy"


def _fingerprint(compiler: Sequence[str], linter_version: str) -> str:
    """Covers the compiler's flags, the sources, the project's headers that they include, and the checks."""
    inputs = shlex.split(output_of([*compiler, "-MM"]).replace("\\\n", " "))[1:]
    contents = b"".join(Path(file).read_bytes() for file in [*inputs, f"{ROOT}/.clang-tidy"])
    return hashlib.sha256(" ".join([*compiler, linter_version]).encode() + contents).hexdigest()


def _unit_of(source: Path) -> Path:
    """The Makefile compiles a folder as one unit. A unit test is one by itself."""
    return source.parent if source.is_relative_to(ROOT / "src") else source


def findings(files: Sequence[Path]) -> list[str]:
    cmake.configure()
    PASSED.mkdir(exist_ok=True)
    version = output_of(["clang-tidy", "--version"])
    listed = json.loads((cmake.CMAKE_BUILD / "compile_commands.json").read_text())
    commands = {Path(each["file"]): shlex.split(each["command"]) for each in listed}

    def check(unit: Path) -> str:
        *others, last = sorted(source for source in commands if _unit_of(source) == unit)
        includes = [word for source in others for word in ("-include", str(source))]
        compiler = commands[last] + includes
        del compiler[compiler.index("-o") : compiler.index("-o") + 2]
        try:
            stamp = PASSED / _fingerprint(compiler, version)
            if not stamp.exists():
                extra = [f"--extra-arg={word}" for word in [*includes, "-Wno-unknown-warning-option"]]
                output_of(["clang-tidy", "--quiet", "-p", cmake.CMAKE_BUILD, *extra, last])
                stamp.touch()
        except DevError as error:
            return str(error)
        return ""

    units = sorted({_unit_of(ROOT / file) for file in files if ROOT / file in commands})
    with ThreadPoolExecutor(CORES) as pool:
        return [text for text in pool.map(check, units) if text]
