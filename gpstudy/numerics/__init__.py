"""Arithmetic in three precisions, and dense linear algebra in each."""
