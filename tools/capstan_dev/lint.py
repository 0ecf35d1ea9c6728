"""The linters and formatters. Each linter takes the files to check and returns its findings."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from . import tidy
from .layers import wrong_way_includes
from .packages import TYPESCRIPT_PACKAGE, require_node_modules, require_packages
from .processes import ROOT, Command, DevError, output_of
from .python_libraries import PACKAGE, require_python_libraries
from .tally import Tally

CPP = (".cpp", ".h", ".hpp")
JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts", ".mts", ".tsx")
SHELL = ("dev", ".ci/run", "tools/apt-install")
ON_THE_PYTHON_PACKAGE = ("sdk/python", "examples/python", "examples/demo", "examples/django", "bench/peers/python")
ESLINT = ROOT / "tools/eslint"


def _project_files(paths: Sequence[str]) -> list[Path]:
    listed = output_of(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths], cwd=ROOT)
    files = sorted({Path(name) for name in listed.split("\0") if (ROOT / name).is_file()})
    if not files:
        raise DevError(f"there are no files in {' '.join(paths)}")
    return files


def _ending(files: Sequence[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.suffix in suffixes]


def _findings(command: Command, files: Sequence[Path]) -> list[str]:
    try:
        if files:
            output_of([*command, *files], cwd=ROOT)
    except DevError as error:
        return [str(error).partition("\n")[2] or str(error)]
    return []


def _python(module: str, *arguments: str) -> Command:
    return [sys.executable, "-m", module, *arguments]


def _mypy(files: Sequence[Path]) -> list[str]:
    """Checks each program on its own, since the examples reuse module names. Tests need no annotations."""
    sources = [file for file in _ending(files, ".py") if file.parts[0] != "test"]
    programs = sorted({_program_of(file) for file in sources})
    return [finding for program in programs for finding in _findings(_mypy_for(program), [program])]


def _program_of(file: Path) -> Path:
    folder = Path(*file.parts[: 2 if file.parts[0] == "examples" else 1])
    return next((Path(program) for program in ON_THE_PYTHON_PACKAGE if file.is_relative_to(program)), folder)


def _mypy_for(program: Path) -> Command:
    """The Python package and its users need a newer mypy than Debian's, and the libraries that they import."""
    if str(program) not in ON_THE_PYTHON_PACKAGE:
        return _python("mypy")
    return [require_python_libraries(), "-m", "mypy", "--config-file", PACKAGE / "pyproject.toml"]


def _eslint(files: Sequence[Path]) -> list[str]:
    require_node_modules(ESLINT)
    command: Command = [ESLINT / "node_modules/.bin/eslint", "--max-warnings=0", "-c", ESLINT / "eslint.config.mjs"]
    return _findings(command, _ending(files, *JAVASCRIPT))


def _prettier(files: Sequence[Path], option: str) -> list[str]:
    own = [file for file in _ending(files, *JAVASCRIPT, ".css") if "dashboard" in file.parts]
    if own:
        require_node_modules(ROOT / "dashboard")
    return _findings([ROOT / "dashboard/node_modules/.bin/prettier", "--print-width=120", option], own)


def _tsc(files: Sequence[Path]) -> list[str]:
    findings = []
    for project in (file.parent for file in files if file.name == "tsconfig.json"):
        require_node_modules(ROOT / project)
        if ROOT / project == TYPESCRIPT_PACKAGE:
            output_of(["npm", "run", "generate"], cwd=TYPESCRIPT_PACKAGE)
        findings += _findings([ROOT / project / "node_modules/.bin/tsc", "--noEmit", "--strict", "-p"], [project])
    return findings


LINTERS: dict[str, Callable[[Sequence[Path]], list[str]]] = {
    "layers": lambda files: wrong_way_includes(_ending(files, *CPP)),
    "clang-format": lambda files: _findings(["clang-format", "--dry-run", "--Werror"], _ending(files, *CPP)),
    "shellcheck": lambda files: _findings(["shellcheck"], [f for f in files if f.suffix == ".sh" or str(f) in SHELL]),
    "black": lambda files: _findings(_python("black", "--quiet", "--check", "--diff"), _ending(files, ".py")),
    "flake8": lambda files: _findings(_python("flake8"), _ending(files, ".py")),
    "mypy": _mypy,
    "eslint": _eslint,
    "prettier": lambda files: _prettier(files, "--check"),
    "tsc": _tsc,
    "clang-tidy": tidy.findings,
}


def lint(arguments: Sequence[str]) -> Tally:
    """The arguments name linters, paths or both. The default is every linter on every file."""
    require_packages("git", "clang-format", "clang-tidy", "shellcheck", "black", "flake8", "mypy")
    files = _project_files([argument for argument in arguments if argument not in LINTERS])
    tally = Tally()
    for name in [argument for argument in arguments if argument in LINTERS] or LINTERS:
        findings = LINTERS[name](files)
        print(*findings, f"{name}: {'FAILED' if findings else 'ok'}", sep="\n")
        tally += Tally(failed=1) if findings else Tally(passed=1)
    return tally


def format_sources(paths: Sequence[str]) -> None:
    require_packages("git", "clang-format", "black")
    files = _project_files(paths)
    problems = _findings(["clang-format", "-i"], _ending(files, *CPP))
    problems += _findings(_python("black", "--quiet"), _ending(files, ".py"))
    problems += _prettier(files, "--write")
    if problems:
        raise DevError("\n".join(problems))
