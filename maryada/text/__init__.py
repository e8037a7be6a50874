"""Text normalisation, word splitting, script detection and label spelling."""
