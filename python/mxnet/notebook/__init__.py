"""Helpers for Jupyter notebooks."""
