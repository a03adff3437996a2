"""The versioned run folder and its corrections."""
