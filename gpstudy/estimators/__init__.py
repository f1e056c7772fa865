"""Objectives, their minimisation, and prediction."""
