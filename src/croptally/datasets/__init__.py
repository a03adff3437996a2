"""Labelled photos and MOT files: readers, writers, splits and checks."""
