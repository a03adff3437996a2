"""Correcting a count, labelling frames, and fine-tuning from both."""
