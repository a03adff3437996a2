"""Random views of the training photos."""
