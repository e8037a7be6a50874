"""Collecting comments to label, and measuring agreement between annotators."""
