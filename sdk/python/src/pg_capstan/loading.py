"""What a process does before it can work: find the application, and set up logging."""

import importlib
import inspect
import logging
import os
import sys

from .app import Capstan
from .errors import CapstanError


def load_app(target: str) -> Capstan:
    """The target is MODULE:NAME, or a module with `app`. NAME may be a function that returns the application."""
    path, _, name = target.partition(":")
    module_name = path.removeprefix("./").removesuffix(".py").replace("/", ".")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise CapstanError(f"there is no module {module_name!r} in {os.getcwd()} or on the path") from None
    found = getattr(module, name or "app", None)
    app = found() if inspect.isfunction(found) else found
    if not isinstance(app, Capstan):
        raise CapstanError(f"{module_name} has no Capstan named {name or 'app'!r}; give it as MODULE:NAME")
    return app


def log_to_stderr(level: str) -> None:
    """Adds no handler where the application has set one up."""
    logger = logging.getLogger("pg_capstan")
    if not logger.hasHandlers():
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=level.upper())
    if logger.level == logging.NOTSET:
        logger.setLevel(level.upper())
