"""The run directory: its record, predictions and metrics."""
