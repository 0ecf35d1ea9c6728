"""Calls to the extension, and the connections that carry them."""
