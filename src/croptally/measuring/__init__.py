"""Each organ's place, size and ripeness, from the sightings that a counting method has paired."""
