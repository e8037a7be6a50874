"""Reading and writing tabular files."""
