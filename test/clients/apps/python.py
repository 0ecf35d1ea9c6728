"""Starts the conformance app in Python, on the oldest Python and psycopg that the package supports."""

import sys

from capstan_dev import ROOT
from support.python_package import ON_THE_PATH


def command():
    return [sys.executable, ROOT / "test/clients/python/conformance.py"], ON_THE_PATH
