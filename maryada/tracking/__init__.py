"""Logging a run to its directory and to W&B."""
