"""Frozen data types, box geometry, the model card and errors."""
