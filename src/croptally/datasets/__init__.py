"""Labelled photos: readers, writers, splits and checks."""
