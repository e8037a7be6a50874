"""Collecting YouTube comments into a sheet for labelling, and erasing them after the retention period."""
