"""The map method: crops stand still, so the count is the organs on a map of the row."""
