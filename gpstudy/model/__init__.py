"""Kernels, designs and truths."""
