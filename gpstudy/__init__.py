"""Smoothness estimates for Matérn Gaussian processes, and the study that tests their limits."""
