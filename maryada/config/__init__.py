"""Composition, the typed schema, and a run's identity."""
