"""Augmentation, losses, the training loop and export."""
