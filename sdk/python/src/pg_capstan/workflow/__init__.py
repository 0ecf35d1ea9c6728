"""Runs a workflow function against its history."""
