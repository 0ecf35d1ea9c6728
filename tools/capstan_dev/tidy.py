"""Runs clang-tidy on every core, leaving out the files that passed before and have not changed."""

import hashlib
import json
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import cmake
from .processes import BUILD, CORES, ROOT, DevError, output_of

PASSED = BUILD / "clang-tidy"


def _fingerprint(command: str, linter_version: str) -> str:
    """Covers the compiler's flags, the source, the project's headers that it includes, and the checks."""
    words = shlex.split(command)
    del words[words.index("-o") : words.index("-o") + 2]
    inputs = shlex.split(output_of([*words, "-MM"]).replace("\\\n", " "))[1:]
    contents = b"".join(Path(file).read_bytes() for file in [*inputs, f"{ROOT}/.clang-tidy"])
    return hashlib.sha256((command + linter_version).encode() + contents).hexdigest()


def findings(files: Sequence[Path]) -> list[str]:
    cmake.configure()
    PASSED.mkdir(exist_ok=True)
    version = output_of(["clang-tidy", "--version"])
    wanted = {ROOT / file for file in files}
    units = json.loads((cmake.CMAKE_BUILD / "compile_commands.json").read_text())

    def check(unit: dict[str, str]) -> str:
        try:
            stamp = PASSED / _fingerprint(unit["command"], version)
            if not stamp.exists():
                output_of(["clang-tidy", "--quiet", "-p", cmake.CMAKE_BUILD, unit["file"]])
                stamp.touch()
        except DevError as error:
            return str(error)
        return ""

    with ThreadPoolExecutor(CORES) as pool:
        return [text for text in pool.map(check, (unit for unit in units if Path(unit["file"]) in wanted)) if text]
