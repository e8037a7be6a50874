"""Launching one job, a sweep, or the resumption of stored runs."""
