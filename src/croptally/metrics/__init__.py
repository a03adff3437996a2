"""Detection, tracking and count scores."""
