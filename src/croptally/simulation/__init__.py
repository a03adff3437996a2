"""Rendered rows with known truth."""
