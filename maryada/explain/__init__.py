"""Algorithms that attribute a prediction to words, and the rendering of their results."""
