"""A backend for django.tasks, with retries and a worker."""

from .application import atomic, get_app
from .backend import CapstanBackend, defaults, using

__all__ = ["CapstanBackend", "atomic", "defaults", "get_app", "using"]
