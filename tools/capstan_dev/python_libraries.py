"""A recent Python with the libraries that the Python package works with. Debian's are too old."""

import fcntl
import shutil
import sys
from pathlib import Path

from .packages import micromamba
from .processes import BUILD, ROOT, DevError

PACKAGE = ROOT / "sdk/python"
PACKAGE_SOURCE = PACKAGE / "src"

_PREFIX = BUILD / "python-libraries"
_LIBRARIES = (
    *(
        "python=3.13",
        "psycopg=3.2",
        "psycopg-pool=3",
        "asyncpg",
        "sqlalchemy=2",
        "greenlet",
        "django=6.0",
        "pydantic=2",
    ),
    *("opentelemetry-sdk=1", "pytest=9", "pytest-timeout", "mypy=1.20", "hatchling", "pip"),
)


def require_python_libraries() -> Path:
    """Returns the interpreter. Test files run side by side, so only one of them installs it."""
    BUILD.mkdir(exist_ok=True)
    installed = _PREFIX / "libraries.txt"
    with (BUILD / "python-libraries.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text().split() != list(_LIBRARIES):
            if not shutil.which("micromamba"):
                raise DevError("the Python libraries come from conda-forge, which needs micromamba on the PATH")
            print(f"Installing Python libraries from conda-forge in {_PREFIX}", file=sys.stderr)
            shutil.rmtree(_PREFIX, ignore_errors=True)
            micromamba("create", _PREFIX, "--channel=conda-forge", "--override-channels", *_LIBRARIES)
            installed.write_text("\n".join(_LIBRARIES))
    return _PREFIX / "bin/python"
