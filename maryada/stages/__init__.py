"""The `Stage` protocol, the stages, and `ensure_run`, which creates every run."""

__lazy_modules__ = ["maryada.stages.protocol"]

from maryada.stages.protocol import Stage, StageContext, StageResult

__all__ = ["Stage", "StageContext", "StageResult"]
