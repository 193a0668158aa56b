"""Recommenders by alternating least squares."""

from .estimator import ALS

__all__ = ["ALS"]
