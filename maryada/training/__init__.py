"""Fitting one model: the Lightning trainer, distributed ranks, checkpoint files and the classical fit."""
